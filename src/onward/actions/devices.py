"""What a person does with their devices: add, join, remove and recover."""

import os
import platform
import time

from msgspec.structs import replace

from onward.actions.action import Immediate
from onward.actions.sync import choices, exchange, seats
from onward.actions.sync.results import devices, outcome
from onward.client import known, mine
from onward.client.device import Device
from onward.client.mine import Own
from onward.core.devices.invitations import (
    INVITATION_MS,
    Invitation,
    new_door,
    parse_phrase,
    phrase_of,
)
from onward.core.devices.roster import Card, Identity, Roster
from onward.core.links import EMBEDDED_RELAY
from onward.core.refusal import Refusal
from onward.core.space import members
from onward.core.space.events import MAX_NAME_CHARS
from onward.core.state import Json
from onward.core.text import excerpt, iso_time

NO_WAY = (
    "Nothing travels until you choose a way, on each device: `onward sync --git` in a project, or "
    "`onward sync --relay URL`."
)
# An exchange that only comes with another command does not hold that up for long.
_SECONDS = 60


class _OfDevices(Immediate, kw_only=True):
    """No tool builds one of these."""

    does = "change your devices"


class AddDevice(_OfDevices, kw_only=True):
    """`name` is for this device, if it has none yet."""

    command = "devices add"

    name: str = ""

    async def perform(self, device: Device, nonce: bytes) -> Json:
        own, door, now = prepared(device, self.name), new_door(), _now()
        card = _own_card(device, own)
        added = door.card("invitation", by=card.key, time=now)
        mine.change_roster(device.keyring, lambda roster: roster.adding([added]))
        return {
            "status": "done",
            "name": card.name,
            "invitation": Invitation(door, card, now, own.relay).text,
            "expiresAt": iso_time(now + INVITATION_MS),
            "warnings": await _exchanged(device),
        }


class JoinDevices(_OfDevices, kw_only=True):
    command = "devices join"

    invitation: str
    name: str = ""

    async def perform(self, device: Device, nonce: bytes) -> Json:
        door, inviter, made, relay = Invitation.parse(self.invitation)
        own = mine.own(device.keyring)
        if own and inviter.key == exchange.me_of(own).key:
            message = "This device made that invitation. Give it to your other device."
            raise Refusal("own_invitation", message)
        if made + INVITATION_MS < _now() and not (own and own.door == door.seed.hex()):
            raise exchange.spent()
        others = Roster(cards=(inviter,), ended=(door.public,))
        joined = await _enter(device, door, others, self.name, relay, restored=False)
        return joined | {"inviter": inviter.name}


class Restore(_OfDevices, kw_only=True):
    command = "devices restore"

    phrase: str
    name: str = ""
    relay: str = ""

    async def perform(self, device: Device, nonce: bytes) -> Json:
        door, relay = parse_phrase(self.phrase), device.relay_or(self.relay) or ""
        others = Roster(cards=(door.card("recovery"),))
        return await _enter(device, door, others, self.name, relay, restored=True)


class MakeRecovery(_OfDevices, kw_only=True):
    """The new phrase takes the place of any earlier one."""

    command = "devices recovery"

    async def perform(self, device: Device, nonce: bytes) -> Json:
        own, door = prepared(device, ""), new_door()
        # Another device may have made a phrase that this one has not heard of.
        await _exchanged(device, tell=False)
        old = [card.key for card in mine.roster(device.keyring).phrases]
        card = door.card("recovery", by=exchange.me_of(own).key, time=_now())
        mine.change_roster(device.keyring, lambda roster: roster.adding([card]).ending(old))
        return {
            "status": "done",
            "phrase": phrase_of(door),
            "relay": own.relay,
            "replaced": bool(old),
            "warnings": await _exchanged(device),
        }


class RemoveDevice(_OfDevices, kw_only=True):
    """It also takes an invitation or the recovery phrase, by the name that the list gives."""

    command = "devices remove NAME"

    name: str

    async def perform(self, device: Device, nonce: bytes) -> Json:
        keyring, own = device.keyring, paired(device)
        # What it has sent so far is still the user's work, and the name may be a new one.
        report = await exchange.exchange(device, seconds=_SECONDS, only_fetch=True)
        before = mine.roster(keyring)
        card, name = _named(before, self.name)
        if card.key == exchange.me_of(own).key:
            raise Refusal("not_allowed", "A device cannot remove itself. Use another of yours.")
        after = mine.change_roster(keyring, lambda roster: roster.ending([card.key]))
        warnings = await seats.shut_out(device, name) if card.kind == "device" else []
        if any(each != card and not after.has(each.key) for each in before.phrases):
            warnings.append(
                "It was restored from your recovery phrase and holds it, so that phrase has ended "
                "too. Make another with `onward devices recovery`."
            )
        if any(each.by == card.key for each in after.phrases):
            warnings.append(
                "Your recovery phrase was made on it, so it may hold that. If so, or if you do not "
                "have the phrase, replace it with `onward devices recovery`."
            )
        warnings += await _exchanged(device)
        if report.failed and card.kind == "device":
            warnings.append("What it had sent there, and this device had not fetched, is left out.")
        if any(each.key != exchange.me_of(own).key for each in after.devices):
            warnings.append("Each of your other devices stops sending to it when it next syncs.")
        # It may have let others in.
        if len(left := [row["name"] for row in devices(device)]) > 1:
            warnings.append(f"These still get your work: {', '.join(left)}.")
        shared = set(keyring.get(mine.KIND, exchange.SHARED) or ())
        held = [
            {"reference": reference, "title": each.title, "live": each.relay != EMBEDDED_RELAY}
            for reference, each in known.by_reference(keyring).items()
            if reference in shared and not (each.gone or each.overdue)
        ]
        return {"status": "done", "removed": name, "stillHeld": held, "warnings": warnings}


def paired(device: Device) -> Own:
    if own := mine.own(device.keyring):
        return own
    raise Refusal(
        "no_devices",
        "This device is paired with no other. Run `onward devices add` on one of them, and `onward "
        "devices join` on the other.",
    )


def _named(roster: Roster, typed: str) -> tuple[Card, str]:
    names, wanted = roster.names(), members.tidy(typed).casefold()
    for card in roster.cards:
        if wanted == names[card.key].casefold():
            return card, names[card.key]
    raise Refusal(
        "unknown_device",
        f"None of your devices is called {excerpt(typed)}. Name one as `onward devices list` does.",
        devices=[names[card.key] for card in roster.present],
    )


def _now() -> int:
    return int(time.time() * 1000)


def _own_card(device: Device, own: Own) -> Card:
    key = exchange.me_of(own).key
    return next(card for card in mine.roster(device.keyring).cards if card.key == key)


def _new_card(device: Device, own: Own, name: str, by: str = "") -> Card:
    if name := members.tidy(name):
        members.check_name(name)
    # The person's key and the scripts' are made now, so that the others know them from the start.
    for origin in ("human", "cli"):
        _ = device.acting_as(origin, "").actor
    name = name or platform.node().partition(".")[0][:MAX_NAME_CHARS] or "device"
    return exchange.me_of(own).identity.card("device", name, by, _now())


def prepared(device: Device, name: str) -> Own:
    """This device's place, which is made if it has none. The relay that it uses now is kept."""
    keyring, fresh = device.keyring, Own(os.urandom(32).hex())
    card = _new_card(device, fresh, name)
    with keyring.transaction():
        if not mine.own(keyring):
            keyring.put(mine.KIND, "own", fresh)
            keyring.put(mine.KIND, "roster", Roster(cards=(card,)))
    own = paired(device)
    if (relay := device.chosen_relay) and not (own.relay or own.no_relay):
        own = mine.change_own(keyring, lambda own: replace(own, relay=relay))
    key = exchange.me_of(own).key
    if not mine.roster(keyring).has(key):
        raise exchange.removed()
    if name:
        mine.change_roster(keyring, lambda roster: roster.naming(key, card.name))
    return own


async def _enter(
    device: Device, door: Identity, others: Roster, name: str, relay: str, restored: bool
) -> Json:
    keyring = device.keyring
    old, roster = mine.own(keyring), mine.roster(keyring)
    is_in = bool(old and roster.has(exchange.me_of(old).key))
    if old and is_in and old.door == door.seed.hex():
        own = mine.change_own(keyring, lambda own: replace(own, relay=relay or own.relay))
    else:
        is_waiting = old and old.door and not (old.admitted or old.restored)
        if is_in and roster.devices[1:] and not is_waiting:
            raise Refusal(
                "already_paired",
                "This device is paired already. Run `onward devices add` here, and join on the "
                "other one; or first remove the devices that `onward devices list` shows.",
            )
        if old and is_in and not (roster.devices[1:] or old.door):
            name = name or _own_card(device, old).name
            others = others.merged(replace(roster, cards=tuple(roster.doors)))
            own = old
        else:
            own = replace(old or Own(""), seed=os.urandom(32).hex())
        own = replace(own, door=door.seed.hex(), restored=restored, admitted=False)
        own = replace(own, relay=relay or own.relay, no_relay=own.no_relay and not relay)
        _store(device, own, others.adding([_new_card(device, own, name, door.public)]))
    try:
        warnings = await _exchanged(device)
    except Refusal as refusal:
        if refusal.reason == "invitation_spent":
            _store(device, old, roster)
        raise
    names = mine.roster(keyring).names()
    return {"status": "done", "name": names[exchange.me_of(own).key], "warnings": warnings}


def _store(device: Device, own: Own | None, roster: Roster) -> None:
    keyring = device.keyring
    with keyring.transaction():
        keyring.trim(choices.VISITS, 0)
        keyring.put(mine.KIND, "own", own)
        keyring.put(mine.KIND, "roster", roster)


async def _exchanged(device: Device, tell: bool = True) -> list[str]:
    """Exchange by every way, and give what the user should know of it, or keep that for later."""
    try:
        report = await exchange.exchange(device, seconds=_SECONDS)
    except Refusal as refusal:
        if refusal.reason != "busy":
            raise
        return ["Another sync is running, so this is not sent yet. Run `onward sync`."]
    if not tell:
        return []
    lines = [
        f"{'Some work' if name in report.has_list else 'This'} has not reached "
        f"{report.ways[name]} yet. {why.message} Then run `onward sync`."
        for name, why in report.failed.items()
    ]
    return [*outcome(device, report)["warnings"], *lines] if report.ways else [NO_WAY]
