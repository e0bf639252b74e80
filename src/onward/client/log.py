"""A sealed log on a relay: everything read from it is checked, everything written is signed."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

import msgspec

from onward.core.entry import Actor, Entry, Head, check_parent, open_head, seal_entry, tampered
from onward.core.keys import Keys
from onward.core.refusal import Refusal
from onward.core.wire import Bodies, LogInfo, NewLog, Range, Relay, Stored


class Found(NamedTuple):
    entry: Entry
    stored: Stored


class Written(NamedTuple):
    seq: int
    hash: str
    info: LogInfo


class Log:
    """`info` is what the relay last said of the log."""

    info: LogInfo

    def __init__(self, relay: Relay, keys: Keys) -> None:
        self.relay = relay
        self.keys = keys
        self._token = keys.token("view")

    async def walk(
        self,
        first: int | None = None,
        last: int | None = None,
        bodies: Bodies = "none",
        wait: float = 0,
    ) -> AsyncIterator[Found]:
        """The entries of a `Range`, over as many pages as it takes, each chained to the one before.

        The caller ties the first of them to what it already knows.
        """
        parent = None
        while True:
            page = await self.relay.read(
                self.keys.id, self._token, Range(first, last, bodies, wait)
            )
            self.info = page
            end = min(last or page.length, page.length)
            seq = first or end
            for stored in page.entries:
                if stored.seq != seq or seq > end:
                    break
                entry = open_head(self.keys, stored)
                if parent or seq == 1:
                    check_parent(entry, parent)
                yield Found(entry, stored)
                parent, seq = entry.hash, seq + 1
            if seq > end and page.length > 0:
                return
            if seq == (first or end):
                raise tampered(max(seq, 1), "missing", "is missing from the relay's answer")
            first, last, wait = seq, end, 0

    async def latest(self) -> Written:
        [last] = [found.entry async for found in self.walk()]
        return Written(last.seq, last.hash, self.info)

    async def part(self, seq: int, index: int) -> bytes:
        """Still sealed."""
        try:
            return await self.relay.part(self.keys.id, self._token, seq, index)
        except Refusal as refusal:
            if refusal.reason != "not_found":
                raise
        # This is refused if the whole log has just expired.
        await self.relay.read(self.keys.id, self._token, Range())
        raise tampered(seq, "part", "lacks part of its content")

    async def create(
        self, actor: Actor, head: Head, parts: Sequence[bytes], ttl: int | None
    ) -> Written:
        access = self.keys.access()
        head = msgspec.structs.replace(head, access=(access.edit.hex(), access.owner.hex()))
        sealed, entry_hash = seal_entry(self.keys, actor, 1, head, parts)
        self.info = await self.relay.create(self.keys.id, NewLog(access, sealed, ttl))
        return Written(1, entry_hash, self.info)

    async def append(self, actor: Actor, seq: int, head: Head, parts: Sequence[bytes]) -> Written:
        """Refused with `conflict` if someone else took position `seq`."""
        sealed, entry_hash = seal_entry(self.keys, actor, seq, head, parts)
        self.info = await self.relay.append(self.keys.id, self.keys.token("edit"), seq, sealed)
        return Written(seq, entry_hash, self.info)
