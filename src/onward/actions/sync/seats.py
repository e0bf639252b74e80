"""My spaces on all my devices. They share my key in each, and each has its own agents."""

import contextlib
import os

import msgspec
from msgspec.structs import replace

from onward.client import mine
from onward.client.device import Device
from onward.client.spaces import finding, moving, records
from onward.client.spaces.records import Seat
from onward.client.spaces.space import Space
from onward.core.devices.lists import Membership
from onward.core.keys import Keys
from onward.core.links import parse_relay
from onward.core.refusal import Refusal
from onward.core.space.keys import MemberKey

# Each seat that this device has had, so that one which was forgotten does not come back.
_HAD = "devices/seat"
# By device, the public keys that its last list gave for each space.
_KEYS = "devices/keys"


class _Keys(msgspec.Struct, frozen=True):
    person: str
    agents: tuple[str, ...]


def _shared(device: Device) -> list[Seat]:
    """A space on the embedded relay works on this machine only."""
    positions = ((s, records.position_of(device.keyring, s)) for s in records.seats(device.keyring))
    return [seat for seat, at in positions if not (seat.embedded or (at and at.removed))]


def _agents(seat: Seat) -> tuple[str, ...]:
    seeds = (*seat.agents.values(), *seat.hosted.values())
    return tuple(MemberKey(bytes.fromhex(seed)).public for seed in seeds)


def offered(device: Device) -> tuple[Membership, ...]:
    keyring, found = device.keyring, []
    for seat in sorted(_shared(device), key=lambda seat: seat.id):
        keyring.setdefault(_HAD, seat.key.public, True)
        position = records.position_of(keyring, seat)
        present = position.secrets[: position.log + 1][-1] if position else seat.secret
        found.append(
            Membership(
                id=seat.id,
                relay=seat.relay,
                secret=seat.secret,
                seed=seat.seed,
                owner=keyring.get("owner", Keys.from_text(present).id),
                agents=_agents(seat),
            )
        )
    return tuple(found)


async def take(device: Device, sender: str, memberships: tuple[Membership, ...]) -> list[str]:
    """Take a seat where this device has none that works. Gives what to tell the user."""
    keyring, notes, keys = device.keyring, [], {}
    for each in memberships:
        seat = Seat(each.id, parse_relay(each.relay), each.secret, each.seed)
        keys[seat.id] = _Keys(seat.key.public, each.agents)
        if not keyring.get(_HAD, seat.key.public) and await _takes_the_place(device, seat):
            keyring.put(_HAD, seat.key.public, True)
            with contextlib.suppress(Refusal):
                space = await Space.open(device, seat)
                notes.append(f"You are {space.member().name} in {space.name} on this device too.")
        if each.owner and keyring.get("space", seat.id):
            keyring.setdefault("owner", Keys.from_text(each.owner).id, each.owner)
    if keyring.get(_KEYS, sender) != msgspec.json.decode(msgspec.json.encode(keys)):
        keyring.put(_KEYS, sender, keys)
    return notes


async def _takes_the_place(device: Device, seat: Seat) -> bool:
    if record := device.keyring.get("space", seat.id):
        old = msgspec.convert(record, Seat)
        if old.pending or old.seed == seat.seed or not await _is_removed(device, old):
            return False
        seat = replace(seat, agents=old.agents, hosted=old.hosted)
    device.keyring.put("space", seat.id, seat)
    return True


async def _is_removed(device: Device, seat: Seat) -> bool:
    try:
        (await Space.open(device, seat)).member()
    except Refusal as refusal:
        return refusal.reason == "removed"
    return False


async def shut_out(device: Device, name: str) -> list[str]:
    """Replace my key in each space, since a removed device has it. Gives what to tell the user."""
    notes = []
    for seat in _shared(device):
        title = finding.name_of(device, seat) or seat.id
        try:
            notes.append(await _replace_key(device, seat))
        except Refusal as refusal:
            notes.append(
                f"It can still act as you in the space {title}. {refusal.message} To finish, run "
                f"`onward devices remove {name}` again."
            )
    return notes


async def _replace_key(device: Device, seat: Seat) -> str:
    keyring, roster = device.keyring, mine.roster(device.keyring)
    every = msgspec.convert(keyring.all(_KEYS), dict[str, dict[str, _Keys]])
    here = {sender: keys[seat.id] for sender, keys in every.items() if seat.id in keys}
    staying = {key for sender, each in here.items() if roster.has(sender) for key in each.agents}
    staying.update(_agents(seat))
    exposed = {*keyring.all(_HAD), *(each.person for each in here.values()), seat.key.public}
    exposed.update(key for each in here.values() for key in each.agents if key not in staying)
    keyring.setdefault(_HAD, seat.key.public, True)

    space, key = await Space.open(device, seat), MemberKey(os.urandom(32))
    await moving.add_own_key(space, space.signer(), key)
    seat = replace(seat, secret=space.keys.text, seed=key.seed.hex())
    keyring.put("space", seat.id, seat)
    space = await Space.open(device, seat)
    person = space.member().name

    def meant() -> list[str]:
        own = (each for m in space.roster.members if m.owner == person for each in m.keys)
        lost = (each for each in own if exposed & {each.key, each.added_by})
        return [each.key for each in lost if each.key not in staying]

    if person == space.roster.creator:
        await moving.remove_keys(space, meant, space.position.cursor.format)
        return f"It is out of the space {space.name}, but keeps the links that were shared there."
    prints = " ".join(each.fingerprint for each in space.roster.keys if each.key in meant())
    return (
        f"It can still act as you in the space {space.name}. Ask {space.roster.creator} to run "
        f"`onward space remove {prints}`, and then add your agents again."
    )
