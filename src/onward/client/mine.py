"""What the keyring holds of my devices: this one's place among them, and what they must hear."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from onward.client.device import Device
from onward.client.keyring import Keyring
from onward.client.outlines import Outline
from onward.client.relays import LOCAL_ONLY
from onward.core.entry import Entry, fingerprint, newer_format
from onward.core.results import Version, version_of

if TYPE_CHECKING:
    from onward.core.devices.roster import Roster

KIND = "devices"
ENDS, FORGOTTEN, TTLS = "devices/end", "devices/forgotten", "devices/ttl"

_VERSION = 1
_MOVED = "moved"
_NEWS = "devices/news"
_KEPT = 1_000


class Clone(msgspec.Struct, frozen=True):
    """A clone whose `remote` was chosen as a way, when that named `repository`."""

    folder: str
    remote: str
    repository: str


class Own(msgspec.Struct, frozen=True, rename="camel"):
    """`door` is the seed that it came in by, and `admitted` that another device has listed it.

    `clones` are by their places. With `auto`, automatic saves are sent in the background.
    """

    seed: str
    door: str = ""
    restored: bool = False
    admitted: bool = False
    relay: str = ""
    no_relay: bool = False
    clones: dict[str, Clone] = {}
    auto: bool = False
    version: int = _VERSION

    def __repr__(self) -> str:
        return "<Own>"


class Signer(NamedTuple):
    """The device that has a signing key."""

    name: str
    is_this: bool
    removed: bool

    @property
    def described(self) -> str:
        if self.removed:
            return f"{self.name}, a device that you have removed"
        return f"you, on {self.name}"


def own(keyring: Keyring) -> Own | None:
    """None until this device has paired, or has been prepared for it."""
    if not (record := keyring.get(KIND, "own")):
        return None
    if record["version"] > _VERSION:
        raise newer_format(f"This home's devices are in format {record['version']}")
    return msgspec.convert(record, Own)


def change_own(keyring: Keyring, change: Callable[[Own], Own]) -> Own:
    with keyring.transaction():
        changed = change(msgspec.convert(keyring.get(KIND, "own"), Own))
        keyring.put(KIND, "own", changed)
    return changed


def roster(keyring: Keyring) -> "Roster":
    from onward.core.devices.roster import Roster  # a device that is alone never needs it

    return msgspec.convert(keyring.get(KIND, "roster") or {}, Roster)


def change_roster(keyring: Keyring, change: Callable[["Roster"], "Roster"]) -> "Roster":
    if change(old := roster(keyring)) == old:
        return old
    with keyring.transaction():
        changed = change(roster(keyring))
        keyring.put(KIND, "roster", changed)
    return changed


def signers(device: Device) -> dict[str, Signer]:
    """By fingerprint, the signing keys of all my devices. Unpaired, this one has no name."""
    found: dict[str, Signer] = {}
    name = ""
    if device.keyring.on_disk and (mine := own(device.keyring)):
        from onward.core.devices.roster import Identity

        everyone, key = roster(device.keyring), Identity(bytes.fromhex(mine.seed)).public
        names = everyone.names()
        name = names.get(key, "")
        for card in (*everyone.cards, *everyone.present):
            signer = Signer(names[card.key], False, card.key in everyone.ended)
            found |= dict.fromkeys(card.signers, signer)
    return found | dict.fromkeys(device.signers, Signer(name, True, False))


def versions_of(device: Device, entries: Iterable[Entry]) -> list[Version]:
    """Each says which of my devices signed it, once there are several."""
    mine = signers(device) if device.keyring.on_disk and own(device.keyring) else {}
    found = ((entry, mine.get(fingerprint(entry.author_key))) for entry in entries)
    return [version_of(entry, signer.described if signer else "") for entry, signer in found]


def trusted(device: Device) -> set[str]:
    """The fingerprints of this device's keys, and of those of my others."""
    return {each for each, signer in signers(device).items() if not signer.removed}


def writer(outline: Outline, mine: dict[str, Signer]) -> Signer | None:
    """Which of my devices wrote a version. Only one of them is believed about another."""
    signer = mine.get(outline.signer)
    if signer and outline.first_signer and not signer.removed:
        return mine.get(outline.first_signer)
    return signer


def local_only(keyring: Keyring) -> str:
    """What to say of a link on the embedded relay."""
    if not (keyring.on_disk and keyring.get(KIND, "own")):
        return LOCAL_ONLY
    return (
        "This link works on this machine, and on your other devices once `onward sync` has sent "
        "it. For anyone else, use `onward copy` or `onward pack`."
    )


def note_end(keyring: Keyring, reference: str, last: str) -> None:
    """A handoff is revoked, and `last` was the hash of its last version."""
    if keyring.on_disk and keyring.get(KIND, "own"):
        end = {"reference": reference, "time": int(time.time() * 1000), "hash": last}
        move = moved(keyring, reference)
        keyring.setdefault(ENDS, reference, end | {"next": move.to if move.rotated else ""})


def note_forgotten(keyring: Keyring, reference: str) -> None:
    """Or else the next exchange would bring it back."""
    if keyring.on_disk and keyring.get(KIND, "own"):
        keyring.put(FORGOTTEN, reference, True)
        keyring.trim(FORGOTTEN, _KEPT)


def note_retention(keyring: Keyring, reference: str, ttl: int | None) -> None:
    """The handoff may expire here before the others have heard of it."""
    if keyring.on_disk and keyring.get(KIND, "own"):
        keyring.put(TTLS, reference, [ttl, int(time.time() * 1000)])


def note_news(keyring: Keyring, line: str) -> None:
    """What is learnt only once. It is kept, since nobody may be watching this exchange."""
    keyring.put(_NEWS, line, True)
    keyring.trim(_NEWS, _KEPT)


def take_news(keyring: Keyring) -> list[str]:
    """For a caller that tells the user."""
    lines = list(keyring.all(_NEWS))
    for line in lines:
        keyring.delete(_NEWS, line)
    return lines


class Moved(msgspec.Struct, frozen=True):
    """Where the versions that this device had under a reference are now, and since when.

    They were `rotated`, or else set apart from another device's.
    """

    to: str = ""
    time: float = 0
    rotated: bool = False
    version: int = _VERSION


def moved(keyring: Keyring, reference: str) -> Moved:
    return msgspec.convert(keyring.get(_MOVED, reference) or {}, Moved)


def note_move(keyring: Keyring, old: str, new: str, rotated: bool = False) -> None:
    keyring.put(_MOVED, old, Moved(new, time.time(), rotated))
    keyring.trim(_MOVED, _KEPT)
