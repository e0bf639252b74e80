"""A way to my other devices: somewhere that keeps sealed logs. A relay is one."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

import msgspec

from onward.core.entry import Actor, Entry, Head, open_body, open_head, seal_entry
from onward.core.keys import Keys
from onward.core.refusal import Refusal
from onward.core.wire import Access, Bodies, NewLog, Range, Relay, Sealed, Stored, token_hash

_AT_ONCE = 8
_ABSENT = ("not_found", "revoked")


class Way(Protocol):
    """`name` keys what is remembered of it. With a `clone`, it carries only that project's work.

    `fading` are the ids of logs that were read, and that a relay's cap will soon end unless they
    are written again.

    A failure is a `Refusal`, with the reason `conflict` if starting again may help.
    """

    name: str
    clone: Path | None
    fading: set[str]

    async def expect(self, logs: Iterable[Keys]) -> None:
        """These are about to be read, and may be fetched together."""

    async def missing(self, logs: Sequence[Keys]) -> set[str]:
        """The ids of those that are not there."""

    def read(self, keys: Keys, first: int | None, bodies: Bodies) -> AsyncIterator[Stored]:
        """From `first` on, or else the last alone. Nothing if there is no such log."""

    async def part(self, keys: Keys, seq: int, index: int) -> bytes: ...

    async def put(self, keys: Keys, seq: int, sealed: Sealed, ttl: int | None, alone: bool) -> None:
        """With `alone`, nobody will read the earlier entries, which may go."""

    async def delete(self, keys: Keys) -> None: ...

    async def flush(self) -> None:
        """Until this returns, what was put or deleted may not have left this machine."""

    def close(self) -> None: ...


class RelayWay:
    clone: Path | None = None

    def __init__(self, url: str, relay: Relay) -> None:
        self.name = url
        self.fading: set[str] = set()
        self._relay = relay

    async def expect(self, logs: Iterable[Keys]) -> None:
        pass

    async def missing(self, logs: Sequence[Keys]) -> set[str]:
        found = set()
        for start in range(0, len(logs), _AT_ONCE):
            some = logs[start : start + _AT_ONCE]
            lasts = await asyncio.gather(*(self._page(each, Range()) for each in some))
            found |= {each.id for each, (_, length) in zip(some, lasts, strict=True) if not length}
        return found

    async def read(self, keys: Keys, first: int | None, bodies: Bodies) -> AsyncIterator[Stored]:
        while True:
            entries, length = await self._page(keys, Range(first, None, bodies))
            for stored in entries:
                yield stored
            if not entries or not (first or length) <= entries[-1].seq < length:
                return
            first = entries[-1].seq + 1

    async def _page(self, keys: Keys, span: Range) -> tuple[list[Stored], int]:
        try:
            page = await self._relay.read(keys.id, keys.token("view"), span)
        except Refusal as refusal:
            if refusal.reason not in _ABSENT:
                raise
            return [], 0
        if page.ttl and page.expires_at and page.expires_at - page.now < page.ttl * 1000 / 2:
            self.fading.add(keys.id)
        else:
            self.fading.discard(keys.id)
        return page.entries, page.length

    async def part(self, keys: Keys, seq: int, index: int) -> bytes:
        return await self._relay.part(keys.id, keys.token("view"), seq, index)

    async def put(self, keys: Keys, seq: int, sealed: Sealed, ttl: int | None, alone: bool) -> None:
        if seq > 1:
            await self._relay.append(keys.id, keys.token("edit"), seq, sealed)
            return
        # No device keeps what would delete a recovery phrase's log.
        owner = keys if keys.level == "owner" else Keys.generate()
        tokens = keys.token("view"), keys.token("edit"), owner.token("owner")
        await self._relay.create(keys.id, NewLog(Access(*map(token_hash, tokens)), sealed, ttl))

    async def delete(self, keys: Keys) -> None:
        try:
            await self._relay.delete(keys.id, keys.token("owner"))
        except Refusal as refusal:
            if refusal.reason not in _ABSENT:
                raise

    async def flush(self) -> None:
        pass

    def close(self) -> None:
        pass


async def last_entry(way: Way, keys: Keys) -> Entry | None:
    found = [stored async for stored in way.read(keys, None, "none")]
    return open_head(keys, found[-1]) if found else None


async def last_body(way: Way, keys: Keys, author: str) -> tuple[Entry, Any] | None:
    """The last entry, which only `author` may have written."""
    if not (found := [stored async for stored in way.read(keys, None, "last")]):
        return None
    entry = open_head(keys, found[-1])
    if entry.author_key.hex() != author:
        raise Refusal("tampered", "What stands in its name was not signed by it.")
    return entry, open_body(keys, entry, found[-1].body)


async def write(
    way: Way, keys: Keys, actor: Actor, last: Entry | None, kind: str, body: object
) -> None:
    """Add the entry that takes the place of `last`."""
    seq, head = last.seq + 1 if last else 1, Head(kind, parent=last.hash if last else None)
    sealed, _ = seal_entry(keys, actor, seq, head, [msgspec.json.encode(body)])
    await way.put(keys, seq, sealed, None, alone=True)
