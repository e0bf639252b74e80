"""`Store` on a pool of connections. Concurrent reads, writes and charges go in batches."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Self

from onward.core.wire import PAGE_BYTES, Access, LogInfo, NewLog, Page, Range, Sealed, Stored
from onward.relay import rules
from onward.relay.batcher import Batcher
from onward.relay.postgres import expiring, logs, schema
from onward.relay.postgres.pool import Pool
from onward.relay.rules import VIEW, Log
from onward.relay.store import Charge, Exceeded, Slot, Timed
from onward.relay.waiters import Waiters


class PostgresStore:
    def __init__(self, url: str) -> None:
        self._waiters = Waiters()
        self._pool = Pool(url, self._waiters)
        self._find = Batcher(partial(logs.find, self._pool))
        self._latest = Batcher(partial(logs.latest, self._pool))
        self._entries = Batcher(partial(logs.entries, self._pool))
        self._add = Batcher(partial(logs.add, self._pool))
        self._count = Batcher(partial(expiring.count, self._pool))

    @classmethod
    async def open(cls, url: str, fingerprint: bytes | None) -> Self:
        await asyncio.to_thread(schema.join, url, fingerprint)
        store = cls(url)
        await store._pool.open()
        return store

    async def create(self, log_id: str, new: NewLog, cap: int) -> LogInfo:
        access = rules.pack_access(new.access)
        while True:
            found = await self._find(log_id)
            if log := found.live():
                if log.hashes != access:
                    raise log.conflict()
                return await logs.resent(self._pool, log_id, log, 1, new.entry)
            if found.log:
                async with self._pool.transaction() as db:
                    await logs.drop_if_expired(db, log_id)
            log = Log(access, new.ttl)
            log.extend(1, found.now, new.entry, cap, found.now)
            if await self._add(logs.Addition(log_id, log, new.entry), log.size):
                return log.info(log.time)

    async def append(self, log_id: str, proof: bytes, seq: int, entry: Sealed, cap: int) -> LogInfo:
        while True:
            found = await self._find(log_id)
            log = found.admit(proof, rules.level_to_append(entry))
            if 1 <= seq <= log.length:
                return await logs.resent(self._pool, log_id, log, seq, entry)
            log.extend(seq, found.now, entry, cap, found.now)
            if await self._add(logs.Addition(log_id, log, entry), rules.size_of(entry)):
                return log.info(log.time)

    async def adopt(
        self, log_id: str, access: Access, ttl: int | None, entries: Iterable[Timed], cap: int
    ) -> LogInfo:
        async with self._pool.transaction() as db:
            return await logs.adopt(db, log_id, access, ttl, entries, cap)

    async def read(self, log_id: str, proof: bytes, span: Range) -> Page:
        if span.first is span.last is None:
            found, head, body = await self._latest((log_id, proof, span.bodies != "none"))
        else:
            found, head, body = await self._find(log_id), None, None
        log = found.admit(proof, VIEW)
        if head is not None:
            return log.page(found.now, [Stored(log.length, log.time, head, body)])
        first, last, bodies_from = log.clip(span)
        entries = []
        if first <= last:
            likely = min(log.size * (last - first + 1) // log.length, PAGE_BYTES)
            asked = logs.Span(log_id, log.hashes, first, last, min(bodies_from, last + 1))
            if not (entries := await self._entries(asked, likely)):
                (await self._find(log_id)).admit(proof, VIEW)  # says why it has just gone
                raise rules.not_found()
        return log.page(found.now, entries)

    async def part(self, log_id: str, proof: bytes, seq: int, index: int) -> bytes:
        log = (await self._find(log_id)).admit(proof, VIEW)
        return await logs.part(self._pool, log_id, log, seq, index)

    async def reserve(self, log_id: str, proof: bytes) -> None:
        async with self._pool.transaction() as db:
            await logs.reserve(db, log_id, proof)

    async def retain(self, log_id: str, proof: bytes, ttl: int | None) -> LogInfo:
        async with self._pool.transaction() as db:
            return await logs.retain(db, log_id, proof, ttl)

    async def delete(self, log_id: str, proof: bytes | None) -> None:
        async with self._pool.transaction() as db:
            await logs.delete(db, log_id, proof)

    def watch(self, log_id: str, woken: asyncio.Event) -> contextlib.AbstractContextManager[None]:
        return self._waiters.watch(log_id, woken)

    async def put_slot(self, slot: Slot) -> int | None:
        return await expiring.put_slot(self._pool, slot)

    async def take_slot(self, key: bytes) -> bytes | None:
        return await expiring.take_slot(self._pool, key)

    async def revoke_slot(self, revoke: bytes) -> bool:
        return await expiring.revoke_slot(self._pool, revoke)

    async def spend(self, charges: Sequence[Charge]) -> Exceeded | None:
        return await self._count((charges, False)) if charges else None

    async def refund(self, charges: Sequence[Charge]) -> None:
        if charges:
            await self._count((charges, True))

    async def stored_bytes(self) -> int:
        [(held,)] = await self._pool.fetch("SELECT sum(bytes) FROM held")
        return int(held or 0)

    async def clock(self) -> int:
        [(now,)] = await self._pool.fetch("SELECT clock()")
        return int(now)

    async def sweep(self, now: int | None = None) -> int:
        return await expiring.sweep(self._pool, now or await self.clock())

    async def aclose(self) -> None:
        await self._pool.aclose()
