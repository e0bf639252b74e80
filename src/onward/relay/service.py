"""The relay itself: `wire.Relay` over a store, in a server or in the client's own process."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import msgspec

from onward.core import codes, wire
from onward.core.refusal import Refusal
from onward.core.scrubbing import without_space_keys
from onward.core.wire import (
    Access,
    LogInfo,
    NewLog,
    NewSlot,
    Page,
    Range,
    Sealed,
    SlotInfo,
    SlotText,
    token_hash,
)
from onward.relay import checks, databases, rules
from onward.relay.secret import Secret
from onward.relay.store import Slot, Store, Timed

SWEEP_SECONDS = 1.0
_OPENING_SWEEP_SECONDS = 0.25
_REST_SECONDS = 0.02
# After the clock leaps ahead, what it calls expired is kept this long, in case it is corrected.
DOUBT_SECONDS = 3_600
_CODE_DRAWS = 50

logger = logging.getLogger("onward.relay")


class Service:
    """It belongs to the event loop that opened it. It has no rate limits: see `metered`."""

    def __init__(
        self, store: Store, secret: Secret, max_log_bytes: int, max_ttl: int | None
    ) -> None:
        self.store = store
        self.secret = secret
        self.max_log_bytes = max_log_bytes
        self.max_ttl = max_ttl
        self._waiters: set[asyncio.Event] = set()
        self._released = False
        # What the store's clock, as last trusted, showed when the steady clock showed 0.
        self._clock_start: int | None = None
        self._doubted_since = 0.0
        self._sweeper = asyncio.create_task(self._keep_sweeping())

    @classmethod
    async def open(
        cls,
        database: str | Path,
        *,
        max_log_bytes: int = wire.MAX_LOG_BYTES,
        max_ttl: int | None = None,
        shared: bool = False,
    ) -> Self:
        """A server's is `shared`: one caller's wait for the disk then holds up no other."""
        place = databases.locate(database)
        secret = databases.secret_for(place)
        store = await databases.open_store(place, secret, shared)
        # A backlog or a full disk must not stop a read; the sweeper carries on from here.
        deadline = time.monotonic() + _OPENING_SWEEP_SECONDS
        with contextlib.suppress(Refusal):
            while await store.sweep() and time.monotonic() < deadline:
                pass
        service = cls(store, secret, max_log_bytes, max_ttl)
        with contextlib.suppress(Refusal):
            await service._trusted_time()
        return service

    async def create(self, log_id: str, new: NewLog) -> LogInfo:
        checks.log_id(log_id)
        checks.access(new.access)
        checks.entry(new.entry)
        capped = NewLog(new.access, new.entry, self._capped(new.ttl))
        return await self.store.create(log_id, capped, self.max_log_bytes)

    async def append(self, log_id: str, token: str, seq: int, entry: Sealed) -> LogInfo:
        checks.log_id(log_id)
        checks.entry(entry)
        if entry.priority:
            await self.store.reserve(log_id, token_hash(token))
        return await self.store.append(log_id, token_hash(token), seq, entry, self.max_log_bytes)

    async def adopt(
        self, log_id: str, access: Access, ttl: int | None, entries: Iterable[Timed]
    ) -> LogInfo:
        """Create or extend a log with entries that keep their times, all of them or none.

        It asks for no token, so no route leads here. A log that exists keeps its access and ttl.
        `entries` may be consumed on another thread.
        """
        checks.log_id(log_id)
        checks.access(access)
        return await self.store.adopt(
            log_id, access, self._capped(ttl), checks.timed(entries), self.max_log_bytes
        )

    async def read(self, log_id: str, token: str, span: Range) -> Page:
        checks.log_id(log_id)
        if span.wait:
            checks.span(span)
            return await self._wait(log_id, token_hash(token), span)
        return await self.store.read(log_id, token_hash(token), span)

    async def _wait(self, log_id: str, proof: bytes, span: Range) -> Page:
        deadline = time.monotonic() + min(span.wait, wire.MAX_WAIT)
        woken = asyncio.Event()
        self._waiters.add(woken)
        try:
            # Watching starts before the first read, so no write can fall between them.
            with self.store.watch(log_id, woken):
                while True:
                    woken.clear()
                    page = await self.store.read(log_id, proof, span)
                    left = deadline - time.monotonic()
                    if page.length >= (span.first or 0) or left <= 0 or self._released:
                        return page
                    if page.expires_at is not None:
                        left = min(left, max(page.expires_at - page.now, 10) / 1000)
                    timer = asyncio.get_running_loop().call_later(left, woken.set)
                    try:
                        await woken.wait()
                    finally:
                        timer.cancel()
        finally:
            self._waiters.remove(woken)

    def release_waiters(self) -> None:
        """Answer every waiting read now, and hold no later one: the process is stopping."""
        self._released = True
        for woken in self._waiters:
            woken.set()

    async def part(self, log_id: str, token: str, seq: int, index: int) -> bytes:
        checks.log_id(log_id)
        checks.number("seq", seq, 1, wire.MAX_ENTRIES + wire.SPARE_ENTRIES)
        checks.number("index", index, 0, wire.MAX_PARTS - 1)
        return await self.store.part(log_id, token_hash(token), seq, index)

    async def retain(self, log_id: str, token: str, ttl: int | None) -> LogInfo:
        checks.log_id(log_id)
        return await self.store.retain(log_id, token_hash(token), self._capped(ttl))

    async def delete(self, log_id: str, token: str) -> None:
        checks.log_id(log_id)
        await self.store.delete(log_id, token_hash(token))

    def _capped(self, ttl: int | None) -> int | None:
        checks.number("ttl", ttl, 1, wire.MAX_TTL)
        return ttl if self.max_ttl is None else min(ttl or self.max_ttl, self.max_ttl)

    async def put_slot(self, new: NewSlot) -> SlotInfo:
        checks.slot(new)
        plain = msgspec.json.encode(SlotText(*without_space_keys((new.text, new.label))))
        letters = codes.CODE_LETTERS if new.kind == "code" else codes.NAMEPLATE_LETTERS
        revoke_key = codes.new_revoke_key()
        for _ in range(_CODE_DRAWS):
            code = codes.random_letters(letters)
            slot = Slot(
                key=self.secret.hash("slot", code),
                revoke=self.secret.hash("revoke", revoke_key),
                sealed=self.secret.seal(code, plain),
                once=new.once,
                ttl=min(new.ttl, self.max_ttl or new.ttl),
            )
            if expires_at := await self.store.put_slot(slot):
                return SlotInfo(code, revoke_key, expires_at)
        raise Refusal("unavailable", f"Nearly every {new.kind} is in use. Try again in a while.")

    async def take_slot(self, code: str) -> SlotText:
        code = codes.normalize(code)
        sealed = await self.store.take_slot(self.secret.hash("slot", code))
        if sealed is None:
            raise codes.no_such_code()
        return msgspec.json.decode(self.secret.open(code, sealed), type=SlotText)

    async def revoke_slot(self, revoke_key: str) -> None:
        key = codes.normalize(revoke_key)
        if not await self.store.revoke_slot(self.secret.hash("revoke", key)):
            raise codes.no_such_code()

    async def _trusted_time(self) -> int | None:
        """None after a leap. A laptop's sleep looks like one too, and only puts off erasing."""
        now, steady = await self.store.clock(), time.monotonic()
        start = now - round(steady * 1000)
        if self._clock_start is not None and rules.leapt(start, self._clock_start):
            self._doubted_since = self._doubted_since or steady
            if steady < self._doubted_since + DOUBT_SECONDS:
                return None
        self._clock_start, self._doubted_since = start, 0.0
        return now

    async def _keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            try:
                started = time.monotonic()
                while (now := await self._trusted_time()) and await self.store.sweep(now):
                    # Resting between batches leaves most of the machine to requests.
                    await asyncio.sleep(max(3 * (time.monotonic() - started), _REST_SECONDS))
                    started = time.monotonic()
            except Refusal as refusal:
                logger.debug("The sweep will be tried again: %s", refusal.message)
            except Exception:
                # Were the sweeper to end, what expires would stay on disk with no sign of it.
                logger.exception("A sweep failed.", extra={"fields": {"event": "sweep_failed"}})

    async def aclose(self) -> None:
        self.release_waiters()
        self._sweeper.cancel()
        await asyncio.wait([self._sweeper])
        await self.store.aclose()
