"""Bringing this device up to date with the lists of my others."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, field

import msgspec

from onward.actions.revoking import drop_revoked
from onward.actions.sync import forks, parcels
from onward.actions.sync.copies import Copy, Retention
from onward.actions.sync.hearing import UNREADABLE
from onward.actions.sync.ways import Way
from onward.checkout.projects import place_of
from onward.client import known, mine
from onward.client.device import Device
from onward.client.handoffs import Whole, reading
from onward.client.keyring import Keyring
from onward.core.devices.lists import MAX_ENDS, End, Item, Parcel
from onward.core.entry import fingerprint
from onward.core.links import EMBEDDED_RELAY, parse_relay
from onward.core.refusal import Refusal
from onward.core.text import excerpt
from onward.core.wire import OUTAGES

_OPENED_AT_ONCE = 8


@dataclass
class Changes:
    """By reference, what an exchange did here. `notes` are for the user."""

    received: set[str] = field(default_factory=set)
    revoked: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def ends_known(keyring: Keyring) -> dict[str, End]:
    """The latest, which are the same on every device that has heard of them all."""
    found = msgspec.convert(list(keyring.all(mine.ENDS).values()), list[End])
    found.sort(key=lambda end: (end.time, end.reference))
    for end in found[:-MAX_ENDS]:
        keyring.delete(mine.ENDS, end.reference)
    return {end.reference: end for end in found[-MAX_ENDS:]}


def note_ends(keyring: Keyring, ends: list[End]) -> None:
    have = ends_known(keyring)
    if new := [end for end in ends if end.reference not in have]:
        with keyring.transaction():
            for end in new:
                keyring.setdefault(mine.ENDS, end.reference, end)


class Taker:
    """Takes what came by one way."""

    def __init__(self, device: Device, way: Way, changes: Changes) -> None:
        self._device, self._keyring, self._way, self._changes = device, device.keyring, way, changes
        self._place = place_of(way.clone) if way.clone else ""
        self._failed: dict[str, tuple[Item, str]] = {}
        self.broken: set[str] = set()

    async def take(self, offered: list[Item]) -> bool:
        """False if some are left for another time."""
        items = sorted(filter(self._is_wanted, offered), key=lambda item: -item.version)
        carried = [item for item in items if item.carried]
        await self._way.expect([each.keys for each in await self._lacking(carried)])
        for item in carried:
            try:
                await self._take_carried(item)
            except Refusal as refusal:
                if refusal.reason not in (*UNREADABLE, "log_full", "not_found"):
                    raise
                why = refusal.message
                if refusal.reason in ("tampered", "not_found") and item.parcels:
                    self.broken.add(item.parcels[0].keys.id)
                    why = "It is damaged or missing there. Sync here, then on the other, then here."
                self._failed.setdefault(known.reference_of(item.link), (item, why))
        linked = iter([item for item in items if not item.carried])
        away: set[str] = set()

        async def take_turns() -> None:
            for item in linked:
                await self._take_link(item, away)

        await asyncio.gather(*(take_turns() for _ in range(_OPENED_AT_ONCE)))
        if len(items) > 1:
            known.put_in_order(self._keyring, [item.link for item in items])
        # Another device's list may have had the same versions.
        missed = [each for each in self._failed.values() if await self._lacking([each[0]])]
        for item, why in missed:
            self._changes.notes.append(f"“{excerpt(item.title, 60)}” did not arrive. {why}")
        return not missed

    def _is_wanted(self, item: Item) -> bool:
        try:
            is_sound = parse_relay(item.relay) == item.relay
        except Refusal:
            is_sound = False
        reference, keyring = known.reference_of(item.link), self._keyring
        if not is_sound or keyring.get(mine.ENDS, reference):
            return False
        seen = known.recall(keyring, item.link)
        if self._is_as_known(item, seen) if seen else keyring.get(mine.FORGOTTEN, reference):
            return False
        # A relay knows better than the sender whether someone has renewed it.
        return not (item.carried and (item.expires_at or 1 << 62) <= time.time() * 1000)

    def _is_as_known(self, item: Item, seen: known.Known) -> bool:
        """Most of a list is, and that must not cost a look at each handoff."""
        keys = item.link.keys
        if keys.level == "owner" and not self._keyring.get("owner", keys.id):
            return False
        # A link that was only read is known, and may still have no copy here.
        if item.carried and not self._keyring.get(mine.TTLS, known.reference_of(item.link)):
            return False
        is_same = (seen.hash, seen.expires_at) == (item.hash, item.expires_at)
        return is_same and not seen.gone and (seen.access == "edit" or keys.level == "view")

    async def _lacking(self, items: list[Item]) -> list[Parcel]:
        found = []
        for item in items:
            if item.parcels and await self._lacks(await Copy.open(self._device, item.link), item):
                found.append(item.parcels[0])
        return found

    async def _lacks(self, copy: Copy, item: Item) -> bool:
        if copy.revoked or await copy.has(item.version, item.hash):
            return False
        if not copy.last:
            return True
        apart = await Copy.open(self._device, forks.link_apart(copy.link, item.hash))
        # One that is stored and in no list was being set apart when an exchange was cut short.
        kinds = ("handoff", mine.FORGOTTEN, mine.ENDS) if apart.last else (mine.ENDS,)
        return not (apart.revoked or any(self._keyring.get(k, apart.reference) for k in kinds))

    async def _take_carried(self, item: Item) -> None:
        copy = await Copy.open(self._device, item.link)
        theirs = Retention(item.ttl, item.ttl_time, item.expires_at)
        ours = copy.retention() or theirs
        if item.parcels and await self._lacks(copy, item):
            await copy.settle()
            wholes = await self._versions(copy, item.parcels[0])
            if not copy.last and ours.merged(theirs, wholes[-1].entry.time).is_over:
                seen = known.recall(self._keyring, copy.link)
                # It was cut short here, and that device did not hear of it in time.
                if seen and seen.hash == item.hash:
                    return mine.note_end(self._keyring, copy.reference, item.hash)
                ours = theirs._replace(chosen=ours.chosen + 1)
            await self._add(copy, wholes, ours)
        if copy.last:
            await copy.catch_up()
            self._note(item)
            await copy.keep_for(ours.merged(theirs, copy.last.time))
        return None

    async def _versions(self, copy: Copy, parcel: Parcel) -> list[Whole]:
        """Those that follow this device's, or else all of them."""
        if copy.last and parcel.version > copy.length:
            wholes = await parcels.unpacked(self._way, parcel, copy.link.keys, copy.length + 1)
            if wholes[0].entry.head.parent == copy.last.hash:
                return wholes
        return await parcels.unpacked(self._way, parcel, copy.link.keys, 1)

    async def _add(self, copy: Copy, wholes: list[Whole], retention: Retention) -> None:
        if wholes[0].entry.seq == copy.length + 1:
            await copy.add(wholes, retention.ttl)
        elif await copy.has(wholes[-1].entry.seq, wholes[-1].entry.hash):
            return
        elif apart := await forks.settle(copy, wholes, retention):
            self._changes.received.add(apart.reference)
            mine.note_news(
                self._keyring,
                f"Two devices added to “{excerpt(self._title(copy), 60)}” apart, and both are "
                f"kept: {copy.reference} and {apart.reference}. Continue the one that you want, "
                "and revoke the other when you no longer need it.",
            )
        self._changes.received.add(copy.reference)

    def _title(self, copy: Copy) -> str:
        seen = known.recall(self._keyring, copy.link)
        return seen.title if seen else ""

    def _note(self, item: Item) -> None:
        """Its secret, which may be stronger than this device's, and its project."""
        link, keyring = item.link, self._keyring
        seen = known.recall(keyring, link)
        facts = {
            "place": self._place,
            "repository": item.repository[:300],
            "title": item.title[:300],
        }
        lacking = {name: fact for name, fact in facts.items() if not getattr(seen, name, "")}
        known.remember(keyring, link, **lacking)
        if link.keys.level == "owner" and not keyring.get("owner", link.keys.id):
            keyring.put("owner", link.keys.id, link.keys.text)

    async def _take_link(self, item: Item, away: set[str]) -> None:
        link, seen = item.link, known.recall(self._keyring, item.link)
        is_newer = not seen or item.version > seen.version
        if seen and seen.gone and not (is_newer or item.expires_at != seen.expires_at):
            return
        self._note(item)
        if not seen:
            known.remember(self._keyring, link, expires_at=item.expires_at)
            self._changes.received.add(known.reference_of(link))
        if link.relay in away or (seen and not is_newer and item.expires_at == seen.expires_at):
            return
        try:
            async with reading(self._device, link) as reader:
                await reader.snapshot()
        except Refusal as refusal:
            if refusal.reason in (*OUTAGES, "rate_limited") and link.relay not in away:
                away.add(link.relay)
                self._changes.notes.append(
                    f"Handoffs on {link.relay} are listed as last seen, since it did not answer."
                )
        else:
            if is_newer:
                self._changes.received.add(known.reference_of(link))


async def apply_ends(device: Device, changes: Changes) -> None:
    """Drop what another device has revoked or rotated. It has told any shared relay itself."""
    keyring, ends = device.keyring, ends_known(device.keyring)
    for reference in keyring.having("handoff", list(ends)):
        link, end = known.resolve(keyring, reference), ends[reference]
        if end.next:
            mine.note_move(keyring, reference, end.next, rotated=True)
        if link.relay == EMBEDDED_RELAY:
            copy = await Copy.open(device, link)
            await copy.settle()
            if await _has_more(copy, end):
                await _keep_apart(copy, end)
            await copy.delete()
        drop_revoked(device, link, b"")
        changes.revoked.add(reference)


async def _keep_apart(copy: Copy, end: End) -> None:
    keyring, retention = copy.device.keyring, copy.retention()
    assert retention
    rival = [end.next or end.reference, (keyring.get("handoff", end.next) or {}).get("hash", "")]
    apart = await forks.set_apart(copy, await copy.wholes(), retention, rival)
    mine.note_move(keyring, end.reference, apart.reference, rotated=True)
    ended = f"replaced by {end.next}" if end.next else "revoked"
    mine.note_news(
        keyring,
        f"{end.reference} was {ended} on another device, without what this one had added. That is "
        f"kept as {apart.reference}.",
    )


async def _has_more(copy: Copy, end: End) -> bool:
    """Whether this device wrote a last version that the end was not meant for."""
    last, device = copy.last, copy.device
    if not last or last.hash == end.hash or fingerprint(last.author_key) not in device.signers:
        return False
    if not end.next:
        return last.time > end.time
    with contextlib.suppress(Refusal):
        successor = await Copy.open(device, known.resolve(device.keyring, end.next))
        if twin := await successor.entry(last.seq):
            return twin.head.parts[0] != last.head.parts[0]
    return True
