"""Putting this device's list, and the parcels that it names, on one way."""

import functools
import os
from typing import NamedTuple

from msgspec.structs import replace

from onward.actions.sync import doors, parcels, seats
from onward.actions.sync.copies import Copy
from onward.actions.sync.hearing import Heard
from onward.actions.sync.taking import ends_known
from onward.actions.sync.ways import last_entry, write
from onward.checkout import projects
from onward.client import known, mine
from onward.client.device import Device
from onward.client.listing import Project
from onward.core.devices.lists import BOX_PURPOSE, FORMAT, Box, Item, List, Parcel, Pointer
from onward.core.devices.roster import Card, Roster
from onward.core.entry import Actor, sha256
from onward.core.links import EMBEDDED_RELAY
from onward.core.refusal import Refusal
from onward.core.space.keys import seal_box
from onward.core.text import excerpt

# Only the last list is read, so after this many a new log takes the place of theirs.
_LISTS_IN_A_LOG = 30
# The logs that may be in no list, so that a failure leaves none behind for good. Each has its
# purpose and salt, and a parcel what it is meant for, so that the next attempt goes on with it.
_BEGUN = "devices/begun"


class Outcome(NamedTuple):
    """`sent` and `listed` are references: those that are new there, and all.

    With `refused`, the relay's allowance ran out, and some are left for another time.
    """

    sent: set[str]
    listed: set[str]
    notes: list[str]
    refused: Refusal | None


class Sender:
    def __init__(self, device: Device, heard: Heard, roster: Roster, readers: list[Card]) -> None:
        self._device, self._heard, self._roster, self._readers = device, heard, roster, readers
        self._way, self._me = heard.way, heard.me.identity
        self._actor = Actor("", device.origin, self._me.signing)
        self._before = heard.sent.get(self._me.public)
        self._terms = sha256("".join(roster.ended).encode())[:16]
        self._begun: list[list[str]] = device.keyring.get(_BEGUN, self._way.name) or []
        self._notes: list[str] = []
        self._refused: Refusal | None = None

    async def send(self, taken: dict[str, str]) -> Outcome:
        old_list = self._before and self._before.list
        old = _by_reference(old_list) if old_list else {}
        # A removal or a new device must not wait behind parcels. Git takes all in one push.
        if roster_first := not (self._way.clone or self._pointer_can_stay()):
            await self._publish(self._list_of(old))
            await self._heard.read_again(self._me.card("device"))
            self._before = self._heard.sent.get(self._me.public)
            await self._use_doors()
        items = await self._items(old)
        new = self._list_of(items)
        salt = await self._publish(new)
        if not roster_first:
            await self._use_doors()
        # What the list names must be there before anything that the last one named goes.
        await self._way.flush()
        used = {("list", salt), *(("parcel", each.salt) for each in _own(new))}
        had = {("parcel", each.salt) for each in _own(old_list)} if old_list else set()
        self._remember_begun(*had - used)
        for purpose, unused in {(each[0], each[1]) for each in self._begun} - used:
            await self._way.delete(self._me.log(purpose, unused))
        await self._clear_removed(taken, new)
        await self._way.flush()
        self._device.keyring.delete(_BEGUN, self._way.name)
        offered = {
            (ref, i.hash) for each in self._others() for ref, i in _by_reference(each).items()
        }
        offered |= {(reference, item.hash) for reference, item in old.items()}
        sent = {ref for ref, item in items.items() if (ref, item.hash) not in offered}
        return Outcome(sent, set(items), self._notes, self._refused)

    def _list_of(self, items: dict[str, Item]) -> List:
        return List(
            format=FORMAT,
            roster=self._roster,
            handoffs=tuple(items[reference] for reference in sorted(items)),
            ends=tuple(ends_known(self._device.keyring).values()),
            spaces=seats.offered(self._device),
            broken=tuple(sorted(self._heard.broken)),
        )

    def _others(self) -> list[List]:
        return list(self._heard.lists(self._roster).values())

    def _remember_begun(self, *logs: tuple[str, ...]) -> None:
        if logs:
            self._begun += map(list, logs)
            self._device.keyring.put(_BEGUN, self._way.name, self._begun)

    async def _items(self, old: dict[str, Item]) -> dict[str, Item]:
        keyring, others = self._device.keyring, list(map(_by_reference, self._others()))
        live = {r: each for r, each in known.by_reference(keyring).items() if not each.gone}
        if self._way.clone:
            there = {reference for each in (old, *others) for reference in each}
            ours = Project(self._way.clone).own(live)
            live = {ref: each for ref, each in live.items() if ref in ours or ref in there}
        named = [p for each in (old, *others) for i in each.values() for p in i.parcels if p.salt]
        missing = await self._way.missing([parcel.keys for parcel in named])
        missing.update(self._heard.broken, *(each.broken for each in self._others()))

        def made(items: dict[str, Item], reference: str) -> list[Parcel]:
            found = items[reference].parcels if reference in items else ()
            return [each for each in found if each.salt and each.keys.id not in missing]

        items, repository_at = {}, functools.cache(projects.repository_at)
        # The newest first, in case not all fit.
        for reference, seen in reversed(live.items()):
            link = seen.link
            secret = keyring.get("owner", seen.log_id or link.keys.id) or seen.secret
            repository = seen.repository or repository_at(seen.place)
            item = Item(relay=seen.relay, secret=secret, title=seen.title, repository=repository)
            copy = await Copy.open(self._device, link) if seen.relay == EMBEDDED_RELAY else None
            if copy and copy.revoked:
                mine.note_end(keyring, reference, seen.hash)
            elif copy and copy.last:
                theirs = [parcel for each in others for parcel in made(each, reference)]
                if carried := await self._carried(item, copy, made(old, reference), theirs):
                    items[reference] = carried
                elif self._refused and reference in old:
                    items[reference] = old[reference]
            elif not seen.overdue:
                facts = {"version": seen.version, "hash": seen.hash, "expires_at": seen.expires_at}
                items[reference] = replace(item, **facts)
        return items

    async def _carried(
        self, item: Item, copy: Copy, own: list[Parcel], theirs: list[Parcel]
    ) -> Item | None:
        await copy.settle()
        last, retention = copy.last, copy.retention()
        if not (last and retention):
            return None
        own = [p for p in own if p.ttl == retention.ttl and await copy.has(p.version, p.hash)]
        whole = [p for p in (*own, *theirs) if (p.hash, p.ttl) == (last.hash, retention.ttl)]
        try:
            if not whole:
                chosen = [await self._filled(copy, own, retention.ttl)]
            elif whole[0] in own:
                chosen = whole[:1]
            else:
                # Named here too, for a device or a recovery phrase that its maker does not know.
                chosen = [replace(whole[0], salt=""), *own]
        except Refusal as refusal:
            if refusal.reason == "rate_limited":
                self._refused = refusal
            elif refusal.reason in ("too_large", "log_full"):
                self._notes.append(f"“{excerpt(item.title, 60)}” was not sent. {refusal.message}")
            else:
                raise
            return None
        return replace(
            item,
            version=last.seq,
            hash=last.hash,
            carried=True,
            ttl=retention.ttl,
            ttl_time=retention.chosen,
            expires_at=retention.expires_at,
            parcels=tuple(chosen),
        )

    async def _filled(self, copy: Copy, own: list[Parcel], ttl: int | None) -> Parcel:
        way, me, actor = self._way, self._me, self._actor
        meant_for = f"{copy.reference} {self._terms} {ttl}"
        earlier = [each for each in own[:1] if each.terms == self._terms]
        for salt in [each[1] for each in self._begun if each[2:] == [meant_for]][-1:]:
            earlier.append(replace(parcels.begin(me, salt, self._terms, ttl), version=1))
        for parcel in earlier:
            try:
                return await parcels.fill(way, me, actor, parcel, copy.log, copy.length)
            except Refusal as refusal:
                if refusal.reason not in ("fork", "tampered", "revoked"):
                    raise
        if self._refused:
            raise self._refused
        parcel = parcels.begin(me, os.urandom(16).hex(), self._terms, ttl)
        self._remember_begun(("parcel", parcel.salt, meant_for))
        return await parcels.fill(way, me, actor, parcel, copy.log, copy.length)

    def _pointer_can_stay(self) -> bool:
        """Its list is no older, so that need not be checked for fading."""
        if self._me.log().id in self._way.fading:
            return False
        before, terms = self._before, ({card.key for card in self._readers}, self._roster.ended)
        return bool(before and before.list and (before.readers, before.pointer.ended) == terms)

    async def _publish(self, new: List) -> str:
        """Gives the salt of the list's log."""
        way, before, ended = self._way, self._before, self._roster.ended
        if before and self._pointer_can_stay():
            salt, last = before.pointer.salt, before.list_entry
            if before.list == new:
                return salt
            if last and last.seq < _LISTS_IN_A_LOG:
                await write(way, self._me.log("list", salt), self._actor, last, "devices/list", new)
                return salt
        salt = os.urandom(16).hex()
        self._remember_begun(("list", salt))
        if before:
            self._remember_begun(("list", before.pointer.salt))
        keys, own = self._me.log("list", salt), self._me.log()
        await write(way, keys, self._actor, None, "devices/list", new)
        boxes = [Box(key=c.key, sealed=seal_box(keys, c.box, BOX_PURPOSE)) for c in self._readers]
        pointer = Pointer(format=FORMAT, salt=salt, boxes=tuple(boxes), ended=ended)
        # On a git remote, one that was damaged is simply replaced.
        last = before.pointer_entry if before else None
        if not (last or way.clone):
            last = await last_entry(way, own)
        await write(way, own, self._actor, last, "devices/pointer", pointer)
        return salt

    async def _use_doors(self) -> None:
        """Show this device at the door that it came by, and the roster at each recovery's."""
        heard, roster, used = self._heard, self._roster, await self._show_self()
        for card in roster.doors:
            door = heard.doors.get(card.key)
            if card.kind != "recovery" or not door or card.key == used:
                continue
            is_news = door.roster.merged(doors.outline(roster)) != door.roster
            if not (is_news or card.keys.id in self._way.fading):
                continue
            if not door.length or door.roster.has(self._me.public):
                await doors.add(self._way, card.keys, self._actor, door.length + 1, roster)
            elif self._way.clone:
                # No device that it names has used this remote since this one was added.
                await doors.add(self._way, card.keys, self._actor, 1, roster.merged(door.roster))

    async def _show_self(self) -> str:
        """Gives the door's key if it wrote there."""
        me, own = self._heard.me, mine.own(self._device.keyring)
        if not (me.door and own and (door := self._heard.doors.get(me.door.public))):
            return ""
        others = [s for key, s in self._heard.sent.items() if self._roster.has(key)]
        waiting = any(me.door.public in s.readers and me.key not in s.readers for s in others)
        if not me.restored and own.admitted and not waiting:
            if door.length:
                await self._way.delete(me.door.log())
            return ""
        if me.key in (card.key for card in door.came):
            return ""
        if me.restored and me.door.public in self._roster.ended:
            return ""
        cards = tuple(card for card in self._roster.devices if me.restored or card.key == me.key)
        shown = replace(self._roster, cards=cards) if me.restored else Roster(cards=cards)
        actor = self._actor._replace(key=me.door.signing)
        try:
            await doors.add(self._way, me.door.log(), actor, door.length + 1, shown)
        except Refusal as refusal:
            if refusal.reason != "revoked":
                raise
        return me.door.public

    async def _clear_removed(self, taken: dict[str, str], new: List) -> None:
        """On a relay only its owner can delete a log. One with anything untaken is left too."""
        if not self._way.clone:
            return
        removed = [c for c in self._roster.cards if c.key in self._roster.ended and c.key in taken]
        await self._heard.read(removed)
        lists = (new, *self._others())
        used = {p.secret for each in lists for item in each.handoffs for p in item.parcels}
        for card in removed:
            sent = self._heard.sent.get(card.key)
            is_taken = sent and sent.list_entry and sent.list_entry.hash == taken[card.key]
            if is_taken and sent and sent.keys and sent.list:
                unused = [each.keys for each in _own(sent.list) if each.secret not in used]
                for keys in (*unused, sent.keys, card.keys):
                    await self._way.delete(keys)


def _by_reference(found: List) -> dict[str, Item]:
    return {known.reference_of(item.link): item for item in found.handoffs}


def _own(found: List) -> list[Parcel]:
    return [parcel for item in found.handoffs for parcel in item.parcels if parcel.salt]
