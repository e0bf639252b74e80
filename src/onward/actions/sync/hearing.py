"""Reading what each of my devices has sent by one way, and learning from it who they are."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from onward.actions.sync.doors import Door, read_door
from onward.actions.sync.ways import Way, last_body, last_entry
from onward.core.devices.lists import BOX_PURPOSE, List, Pointer, decode
from onward.core.devices.roster import Card, Identity, Roster
from onward.core.entry import Entry
from onward.core.keys import Keys
from onward.core.refusal import Refusal

# These are about what one device sent. Any other refusal is about the way.
UNREADABLE = ("tampered", "newer_format")


class Me(NamedTuple):
    """This device, and the door that it came in by. What was sent before that opens only to it."""

    identity: Identity
    door: Identity | None
    restored: bool

    @property
    def key(self) -> str:
        return self.identity.public

    @property
    def door_card(self) -> Card | None:
        return self.door.card("recovery" if self.restored else "invitation") if self.door else None

    def open(self, pointer: Pointer) -> Keys | None:
        boxes = {box.key: box.sealed for box in pointer.boxes}
        for each in (self.identity, self.door):
            if each and each.public in boxes:
                return each.open_box(boxes[each.public], BOX_PURPOSE)
        return None


@dataclass
class Sent:
    """One device's. It has no `keys` if not meant for this one, and no `list` if that is old."""

    pointer_entry: Entry
    pointer: Pointer
    keys: Keys | None
    list_entry: Entry | None = None
    list: List | None = None

    @property
    def readers(self) -> set[str]:
        return {box.key for box in self.pointer.boxes}


@dataclass
class Heard:
    """By key, what one way has shown so far. A list whose hash is in `taken` is not opened."""

    way: Way
    me: Me
    taken: dict[str, str]
    asked: set[str] = field(default_factory=set)
    sent: dict[str, Sent] = field(default_factory=dict)
    doors: dict[str, Door] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    broken: set[str] = field(default_factory=set)

    async def read(self, cards: Iterable[Card]) -> None:
        new = {card.key: card for card in cards if card.key not in self.asked}
        self.asked.update(new)
        await self.way.expect(card.keys for card in new.values())
        for key, card in new.items():
            if card.kind != "device":
                self.doors[key] = await read_door(self.way, card)
                continue
            with self._noting(key):
                if found := await last_body(self.way, card.keys, key):
                    pointer = decode(found[1], Pointer)
                    self.sent[key] = Sent(found[0], pointer, self.me.open(pointer))
        open_to_me = {key: each for key in new if (each := self.sent.get(key)) and each.keys}
        await self.way.expect(each.keys for each in open_to_me.values() if each.keys)
        for key, sent in open_to_me.items():
            with self._noting(key):
                await self._read_list(key, sent)

    async def read_again(self, card: Card) -> None:
        self.asked.discard(card.key)
        await self.read([card])

    async def _read_list(self, key: str, sent: Sent) -> None:
        assert sent.keys
        if key in self.taken:
            sent.list_entry = await last_entry(self.way, sent.keys)
            if sent.list_entry and sent.list_entry.hash == self.taken[key]:
                return
        if not (found := await last_body(self.way, sent.keys, key)):
            raise Refusal("tampered", "Its list is not there. Sync again, here and then on it.")
        sent.list_entry, sent.list = found[0], decode(found[1], List)

    @contextlib.contextmanager
    def _noting(self, key: str) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            if refusal.reason not in UNREADABLE:
                raise
            self.unreadable[key] = refusal.message

    def lists(self, roster: Roster) -> dict[str, List]:
        """Those of my other devices. A removed one's counts for nothing."""
        others = (key for key in self.sent if key != self.me.key and roster.has(key))
        return {key: found for key in others if (found := self.sent[key].list)}


def learned(roster: Roster, everything: list[Heard]) -> Roster:
    """Removals come first, so that a removed device cannot bring in another."""
    pointers = [s.pointer for h in everything for key, s in h.sent.items() if roster.has(key)]
    roster = roster.ending(key for pointer in pointers for key in pointer.ended)
    for heard in everything:
        for key, found in heard.lists(roster).items():
            roster = roster.adding(found.roster.cards)
            for own in (card for card in found.roster.cards if card.key == key):
                roster = roster.naming(key, own.name)
        for card in roster.doors:
            if (door := heard.doors.get(card.key)) and door.came:
                spent = [card.key] if card.kind == "invitation" else []
                roster = roster.adding(door.came).ending(spent)
    return roster
