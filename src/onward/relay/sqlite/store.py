"""`Store` on one file: reads go through the `Reader`, and writes through the `Writer`."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self, TypeVar

import apsw

from onward.core.refusal import Refusal
from onward.core.wire import Access, LogInfo, NewLog, Page, Range, Sealed
from onward.relay import rules
from onward.relay.batcher import Batcher
from onward.relay.rules import size_of
from onward.relay.sqlite import cached, expiring, logs, schema
from onward.relay.sqlite.blobs import SMALL_BYTES
from onward.relay.sqlite.reader import Reader
from onward.relay.sqlite.watcher import Watcher
from onward.relay.sqlite.writer import Writer, refusal_for
from onward.relay.store import Charge, Exceeded, Slot, Timed, unusable

T = TypeVar("T")

ERASE_SECONDS = 5.0


class SqliteStore:
    def __init__(self, db: apsw.Connection, reader: Reader, writer: Writer) -> None:
        """`db` is for the few pages that every write touches, which are therefore in memory."""
        self._db = db
        self._reader = reader
        self._writer = writer
        self._watcher = Watcher(db)
        self._erase_by = time.monotonic() + ERASE_SECONDS
        self._read: Batcher[logs.Read, Page | None] = Batcher(self._read_many)

    @classmethod
    async def open(cls, path: Path, shared: bool = False) -> Self:
        """If it is `shared` by many callers, no read waits for the disk on the event loop."""
        thread = ThreadPoolExecutor(1, "onward-writer")
        try:
            db = await asyncio.wrap_future(thread.submit(schema.prepare, path, serving=True))
            plain = schema.connect(path)
            reader = Reader(path, cached.connect(path) if shared else plain)
            return cls(plain, reader, Writer(db, thread))
        except apsw.Error as error:
            raise unusable(f"{path} did not open ({error})") from None

    async def create(self, log_id: str, new: NewLog, cap: int) -> LogInfo:
        return await self._writer.write(
            lambda db: logs.create(db, log_id, new, cap), size_of(new.entry) > SMALL_BYTES
        )

    async def append(self, log_id: str, proof: bytes, seq: int, entry: Sealed, cap: int) -> LogInfo:
        return await self._change(
            logs.append, log_id, proof, seq, entry, cap, slow=size_of(entry) > SMALL_BYTES
        )

    async def adopt(
        self, log_id: str, access: Access, ttl: int | None, entries: Iterable[Timed], cap: int
    ) -> LogInfo:
        return await self._change(logs.adopt, log_id, access, ttl, entries, cap, slow=True)

    async def read(self, log_id: str, proof: bytes, span: Range) -> Page:
        read = log_id, proof, span
        page: logs.Answer = await self._read(read)
        if page is None:
            page = await self._reader.small(logs.read, read, False)
        if page is None:
            page = await self._reader.large(logs.read, read, True)
        if isinstance(page, Refusal):
            raise page
        assert page
        return page

    async def _read_many(self, reads: list[logs.Read]) -> list[logs.Answer]:
        """None for each that is large or needs the disk, and so must be made by itself."""
        answers: list[logs.Answer] = []

        def go_on(db: apsw.Connection) -> None:
            for answer in logs.read_many(db, reads[len(answers) :]):
                answers.append(answer)

        while len(answers) < len(reads):
            try:
                self._reader.now(go_on)
            except cached.NotCached:
                answers.append(None)
        return answers

    async def part(self, log_id: str, proof: bytes, seq: int, index: int) -> bytes:
        data = await self._reader.small(logs.part, log_id, proof, seq, index, False)
        if data is None:
            data = await self._reader.large(logs.part, log_id, proof, seq, index, True)
        assert data is not None
        return data

    async def reserve(self, log_id: str, proof: bytes) -> None:
        await self._change(logs.reserve, log_id, proof, slow=False)

    async def retain(self, log_id: str, proof: bytes, ttl: int | None) -> LogInfo:
        return await self._change(logs.retain, log_id, proof, ttl, slow=False)

    async def reschedule(self, log_id: str, ttl: int | None, expires_at: int | None) -> None:
        """For an embedded relay, whose copy of a log expires when another device's does."""
        await self._change(logs.reschedule, log_id, ttl, expires_at, slow=False)

    async def delete(self, log_id: str, proof: bytes | None) -> None:
        await self._change(logs.delete, log_id, proof, slow=True)
        await self._erase()

    def watch(self, log_id: str, woken: asyncio.Event) -> contextlib.AbstractContextManager[None]:
        return self._watcher.watch(log_id, woken)

    async def put_slot(self, slot: Slot) -> int | None:
        return await self._writer.write(lambda db: expiring.put_slot(db, slot))

    async def take_slot(self, key: bytes) -> bytes | None:
        return await self._writer.write(lambda db: expiring.take_slot(db, key))

    async def revoke_slot(self, revoke: bytes) -> bool:
        return await self._writer.write(lambda db: expiring.revoke_slot(db, revoke))

    async def spend(self, charges: Sequence[Charge]) -> Exceeded | None:
        return await self._writer.write(lambda db: expiring.spend(db, charges))

    async def refund(self, charges: Sequence[Charge]) -> None:
        await self._writer.write(lambda db: expiring.refund(db, charges))

    async def stored_bytes(self) -> int:
        return self._number(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )

    async def clock(self) -> int:
        return rules.clock()

    async def sweep(self, now: int | None = None) -> int:
        until = now or rules.clock()
        # Asking first keeps an idle relay, and a client that only reads, from taking the lock.
        due = await self._reader.small(expiring.any_expired, until)
        swept = (
            await self._writer.write(lambda db: expiring.sweep(db, until), slow=True) if due else 0
        )
        if swept:
            # Left to pile up, these scattered pages would hold up every read that needs the disk.
            # The sweep is committed even if this fails, as it does while another relay is at it.
            with contextlib.suppress(Refusal):
                await self._writer.write_back()
        # On a busy relay something has always just expired.
        if not swept or time.monotonic() > self._erase_by:
            await self._erase()
        return swept

    async def aclose(self) -> None:
        await self._erase()
        self._reader.close()
        self._db.close()
        await self._writer.aclose()

    def _number(self, sql: str) -> int:
        try:
            return int(self._db.execute(sql).get or 0)
        except apsw.Error as error:
            raise refusal_for(error) from None

    async def _change(self, work: Callable[..., T], log_id: str, *rest: Any, slow: bool) -> T:
        result = await self._writer.write(lambda db: work(db, log_id, *rest), slow)
        self._watcher.wake(log_id)
        return result

    async def _erase(self) -> None:
        """Try once to get deleted bytes out of the files. The debt is stored until it is paid."""
        self._erase_by = time.monotonic() + ERASE_SECONDS
        with contextlib.suppress(Refusal):
            owed = self._number("SELECT deletions FROM erasure WHERE deletions > erased")
            if owed and await self._writer.checkpoint():
                paid = "UPDATE erasure SET erased = max(erased, ?)"
                await self._writer.write(lambda db: db.execute(paid, (owed,)).get)
