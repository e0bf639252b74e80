"""A door's log: where a new device shows itself, and where a restored one finds the others.

A removed device can still append to it. So an entry counts only if the door's own key signed it,
or a device that the entries before it have left in the roster.
"""

from typing import NamedTuple

import msgspec

from onward.actions.sync.ways import Way
from onward.core.devices.lists import FORMAT, DoorEntry, decode
from onward.core.devices.roster import Card, Roster
from onward.core.entry import Actor, Head, open_body, open_head, seal_entry
from onward.core.keys import Keys
from onward.core.refusal import Refusal


class Door(NamedTuple):
    """`came` are the devices that the door's own key let in."""

    length: int
    came: list[Card]
    roster: Roster


async def read_door(way: Way, door: Card) -> Door:
    keys, length, came, roster = door.keys, 0, [], Roster()
    async for stored in way.read(keys, 1, "all"):
        length = stored.seq
        try:
            entry = open_head(keys, stored)
            said = decode(open_body(keys, entry, stored.body), DoorEntry).roster
        except Refusal:
            continue
        author = entry.author_key.hex()
        if author == door.key:
            came += [card for card in said.devices if card.by == door.key]
        if author == door.key or length == 1 or roster.has(author):
            roster = roster.merged(said)
    return Door(length, came[:1] if door.kind == "invitation" else came, roster)


def outline(roster: Roster) -> Roster:
    """What a restored device needs of it."""
    return Roster(cards=tuple(card.bare for card in roster.devices), ended=roster.ended)


async def add(way: Way, keys: Keys, actor: Actor, seq: int, roster: Roster) -> None:
    body = msgspec.json.encode(DoorEntry(format=FORMAT, roster=outline(roster)))
    sealed, _ = seal_entry(keys, actor, seq, Head("devices/door"), [body])
    await way.put(keys, seq, sealed, None, alone=False)
