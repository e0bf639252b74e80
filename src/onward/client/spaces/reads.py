"""Reading a space's logs, and telling a damaged read from what the relay really stores."""

import asyncio
import contextlib
from itertools import pairwise

from onward.client.spaces.records import Position
from onward.core.entry import newer_format, sha256
from onward.core.keys import Keys
from onward.core.refusal import Refusal
from onward.core.space import chain
from onward.core.space.events import NEWEST_FORMAT
from onward.core.wire import LEAP_SECONDS, MAX_PARTS, Page, Range, Relay, Sealed, Stored

TRIES = 4
# How many entries of one page are sent back to be confirmed, beside as many at the log's end.
CONFIRMED_PER_PAGE = 32


class Misread(Exception):
    """An answer that cannot be trusted. `changed`: or else the relay's history has changed."""

    def __init__(self, seq: int, changed: bool = False) -> None:
        self.seq = seq
        self.changed = changed

    def refusal(self, space: str = "this space") -> Refusal:
        if self.changed:
            return history_changed()
        return Refusal(
            "damaged",
            f"Entry {self.seq} of {space} keeps arriving damaged or not at all, so what this "
            "device shows may be out of date, and it writes nothing there. Try again; if it "
            "lasts, tell the relay's operator.",
        )


def history_changed() -> Refusal:
    return Refusal(
        "tampered",
        "This space's history differs from what this device saw. Do not rely on it. If the "
        "relay's operator restored a backup, `onward space reload` accepts it.",
    )


async def pause(failures: int) -> None:
    await asyncio.sleep(0.05 * (failures - 1))


async def read(relay: Relay, keys: Keys, span: Range) -> Page:
    try:
        return await relay.read(keys.id, keys.token("view"), span)
    except Refusal as refusal:
        if refusal.reason not in ("not_found", "revoked"):
            raise
        cause = "it was deleted"
        if refusal.reason == "not_found":
            cause = "it expired under the operator's cap, or an earlier backup was restored"
        raise Refusal(
            "gone",
            f"This space is not on its relay: {cause}. Ask its creator, or drop it from this "
            "device with `onward space forget`.",
            deleted=refusal.reason == "revoked",
        ) from None


async def read_on(relay: Relay, keys: Keys, start: Position, wait: float) -> Page:
    """The page after `start`. Unless it waits, it begins with the last known entry, as a check."""
    known = start.cursor.seq
    if known and not wait:
        page = await _page_from(relay, keys, start, Range(known, None, "all"))
        if sha256(page.entries[0].head) != start.anchor:
            raise Misread(known, changed=await is_stored(relay, keys, page.entries[0]))
        # A large entry can fill a page by itself.
        if len(page.entries) > 1 or page.length == known:
            return page
    return await _page_from(relay, keys, start, Range(known + 1, None, "all", wait))


async def _page_from(relay: Relay, keys: Keys, start: Position, span: Range) -> Page:
    try:
        page = await read(relay, keys, span)
    except Refusal as refusal:
        if refusal.details.get("deleted") is False and start.log:
            # Logs expire together. If the first is there, the move to this one was undone.
            await read(relay, Keys.from_text(start.secrets[0]), Range())
            raise history_changed() from None
        raise
    known, first = start.cursor.seq, span.first or 1
    last = first - 1 + len(page.entries)
    if page.length < known:
        raise Misread(known, changed=True)
    if (
        [each.seq for each in page.entries] != list(range(first, last + 1))
        or not max(min(first, page.length), 1) <= last <= page.length
        or not await _stamps_hold(relay, keys, page)
    ):
        raise Misread(known + 1)
    return page


async def _stamps_hold(relay: Relay, keys: Keys, page: Page) -> bool:
    """They fall only where the relay's clock was set back by a leap. Damage can look like that."""
    stamps = [each.time for each in page.entries]
    falls = [a - b for a, b in pairwise([*stamps, page.now]) if a > b]
    if not falls:
        return True
    if min(falls) <= LEAP_SECONDS * 1000:
        return False
    again = await read(relay, keys, Range(page.entries[0].seq, page.entries[-1].seq))
    same_clock = abs(again.now - page.now) < LEAP_SECONDS * 1000
    return same_clock and [each.time for each in again.entries] == stamps


async def is_stored(relay: Relay, keys: Keys, stored: Stored) -> bool:
    """Whether the relay holds exactly these bytes.

    It takes an entry that it already has as a resend, and refuses any other in that place. Unlike
    a second read, that answer cannot be a repeat of the first one's damage.
    """

    async def resend(*parts: bytes) -> bool:
        try:
            await relay.append(
                keys.id, keys.token("edit"), stored.seq, Sealed(stored.head, [*parts])
            )
        except Refusal as refusal:
            if refusal.reason in ("conflict", "invalid_input", "too_large"):
                return False
            raise
        return True

    if stored.body is None:
        return await resend()
    if await resend(stored.body):
        return True
    # A read brings only an entry's first part, and junk may have more.
    others = []
    with contextlib.suppress(Refusal):
        for index in range(1, MAX_PARTS):
            others.append(await relay.part(keys.id, keys.token("view"), stored.seq, index))
    return bool(others) and await resend(stored.body, *others)


class Doubts:
    """Which entries of a page that do not open are known to be stored that way.

    Each must be the same in a second read, and be confirmed by `is_stored`. Confirming is a write,
    so in a flood of junk it is left out for entries that later ones follow. If such an entry was
    an event after all, the next member's entry names it as its parent, which `chain` notices.
    """

    def __init__(self, relay: Relay, keys: Keys, page: Page) -> None:
        self._relay = relay
        self._keys = keys
        self._page = page
        self._again: dict[int, Stored] = {}
        self._confirmed: set[int] = set()

    def settled(self, stored: Stored) -> bool:
        far_from_end = stored.seq <= self._page.length - CONFIRMED_PER_PAGE
        flooded = len(self._confirmed) >= CONFIRMED_PER_PAGE and far_from_end
        return stored.seq in self._confirmed or (flooded and self._again.get(stored.seq) == stored)

    async def settle(self, stored: Stored) -> None:
        if not self._again:
            span = Range(stored.seq, self._page.entries[-1].seq, "all")
            again = await read(self._relay, self._keys, span)
            self._again = {each.seq: each for each in again.entries}
        same = self._again.get(stored.seq) == stored
        if not (same and await is_stored(self._relay, self._keys, stored)):
            raise Misread(stored.seq)
        self._confirmed.add(stored.seq)


async def earlier_logs(relay: Relay, keys: Keys) -> list[str]:
    """The secrets of the space's logs, from its first to this one."""
    secrets = [keys.text]
    while True:
        first = await _first_entry(relay, keys)
        opening = chain.opening(first)
        if first.readable and opening.format > NEWEST_FORMAT:
            raise newer_format(f"This space is in format {opening.format}")
        try:
            keys = Keys.from_text(opening.previous or opening.before)
        except ValueError:
            return secrets
        if keys.text in secrets:
            return secrets
        secrets.insert(0, keys.text)


async def _first_entry(relay: Relay, keys: Keys) -> chain.Opened:
    for failures in range(1, TRIES + 1):
        page = await read(relay, keys, Range(1, 1, "all"))
        for stored in (each for each in page.entries if each.seq == 1):
            if (opened := chain.unseal(keys, stored)).intact:
                return opened
            with contextlib.suppress(Misread):
                await Doubts(relay, keys, page).settle(stored)
                return opened
        await pause(failures)
    raise Misread(1).refusal()
