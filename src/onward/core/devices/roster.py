"""Who may read what my devices send. Two rosters merge to the same one in either order."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from onward.core.keys import Keys, derive
from onward.core.space.keys import MemberKey
from onward.core.wire import Time

Hex = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Secret = Annotated[str, Meta(pattern=r"^[oev][a-z2-7]{51}[aq]\Z")]
Kind = Literal["device", "invitation", "recovery"]


class Record(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class Card(Record, frozen=True, kw_only=True):
    """A device, or a door: the key of an invitation or a recovery phrase, which lets one in.

    `log` reads a device's pointer, or reads and appends to a door's log. `by` is the key of the
    device that made a door, or of the door that a device came through.
    """

    key: Hex
    box: Hex
    log: Secret
    kind: Kind = "device"
    name: Annotated[str, Meta(max_length=100)] = ""
    by: str = ""
    time: Time = 0
    signers: tuple[str, ...] = ()

    @property
    def keys(self) -> Keys:
        return Keys.from_text(self.log)

    @property
    def bare(self) -> "Card":
        """For a door's log, which a removed device can still read."""
        return Card(key=self.key, box=self.box, log=self.log, by=self.by)


class Identity(MemberKey):
    """All that follows from the seed of a device or a door."""

    def log(self, purpose: str = "log", salt: str = "") -> Keys:
        return Keys("owner", derive(self.seed, f"devices/{purpose}", salt=salt.encode() or None))

    def card(self, kind: Kind, name: str = "", by: str = "", time: int = 0) -> Card:
        log = self.log().at("view" if kind == "device" else "edit").text
        return Card(key=self.public, box=self.box, log=log, kind=kind, name=name, by=by, time=time)


class Roster(Record, frozen=True, kw_only=True):
    """`ended` are the keys that read nothing further. An ended door's card is dropped."""

    cards: tuple[Card, ...] = ()
    ended: tuple[Hex, ...] = ()

    @property
    def present(self) -> list[Card]:
        return [card for card in self.cards if card.key not in self.ended]

    @property
    def devices(self) -> list[Card]:
        return [card for card in self.present if card.kind == "device"]

    @property
    def doors(self) -> list[Card]:
        return [card for card in self.present if card.kind != "device"]

    @property
    def phrases(self) -> list[Card]:
        """There are several only if devices made them apart."""
        return [card for card in self.present if card.kind == "recovery"]

    def has(self, key: str) -> bool:
        return any(card.key == key for card in self.present)

    def ending(self, keys: Iterable[str]) -> Self:
        """A device takes along its invitations, and the recovery phrase that it came by."""
        ended = {*self.ended, *keys}
        gone = [card for card in self.cards if card.kind == "device" and card.key in ended]
        for door in self.doors:
            if door.kind == "invitation" and door.by in ended:
                ended.add(door.key)
            if any(card.by == door.key for card in gone):
                ended.add(door.key)
        kept = (card for card in self.cards if card.kind == "device" or card.key not in ended)
        return replace(self, cards=tuple(kept), ended=tuple(sorted(ended)))

    def adding(self, cards: Iterable[Card]) -> Self:
        """A card that is here already only gains signers, and what it lacked."""
        by_key = {card.key: card for card in self.cards}
        for card in cards:
            old = by_key.setdefault(card.key, card)
            by_key[card.key] = replace(
                old,
                name=old.name or card.name,
                by=old.by or card.by,
                time=old.time or card.time,
                signers=tuple(sorted({*old.signers, *card.signers})),
            )
        return replace(self, cards=tuple(by_key[key] for key in sorted(by_key))).ending(())

    def naming(self, key: str, name: str) -> Self:
        cards = (replace(card, name=name) if card.key == key else card for card in self.cards)
        return replace(self, cards=tuple(cards))

    def merged(self, other: "Roster") -> Self:
        return self.adding(other.cards).ending(other.ended)

    def names(self) -> dict[str, str]:
        """By key, and no two alike. Where two would be, the earlier keeps its name."""
        found: dict[str, str] = {}
        for card in sorted(self.cards, key=lambda c: (c.key in self.ended, c.time or 1 << 62)):
            name = (card.name or "unnamed") if card.kind == "device" else card.kind
            is_taken = name.casefold() in map(str.casefold, found.values())
            found[card.key] = f"{name}-{card.key[:4]}" if is_taken else name
        return found
