"""What a person does in a space: create, invite, join, add agents, remove and renew."""

import contextlib
import os
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from onward.actions.action import Immediate
from onward.client.device import Device
from onward.client.log import Log
from onward.client.spaces import finding, moving, shared
from onward.client.spaces.reads import earlier_logs
from onward.client.spaces.records import Seat, drop_fold, drop_seat, position_of, seats
from onward.client.spaces.space import Signer, Space
from onward.core.entry import Actor, Head, open_body
from onward.core.keys import Keys
from onward.core.links import Link
from onward.core.refusal import Refusal
from onward.core.space import events, members
from onward.core.space.events import FORMAT, new_id
from onward.core.space.keys import Invitation, MemberKey, space_key
from onward.core.space.times import parse_span
from onward.core.state import Json
from onward.core.text import iso_time

_LOCAL_ONLY = (
    "This space works on this machine only. For one that others can join, choose a shared relay "
    "with `onward relay use URL` before you create it."
)


class _OfSpaces(Immediate, kw_only=True):
    """No tool builds one of these."""

    does = "change a space"


class InSpace(_OfSpaces, kw_only=True):
    space: str = ""

    async def perform(self, device: Device, nonce: bytes) -> Json:
        space = await finding.one_space(device, self.space)
        return {"status": "done", "space": space.name} | await self.change(space)

    async def change(self, space: Space) -> Json:
        raise NotImplementedError


class CreateSpace(_OfSpaces, kw_only=True):
    command = "space create"

    name: str
    person: str
    claim_time: str

    async def perform(self, device: Device, nonce: bytes) -> Json:
        return _entered(await _create(device, self.name, self.person, parse_span(self.claim_time)))


class JoinSpace(_OfSpaces, kw_only=True):
    """With no `person`, the invitation must be for a device, and its inviter says whose."""

    command = "space join"

    invitation: str
    person: str = ""

    async def perform(self, device: Device, nonce: bytes) -> Json:
        return _entered(await _join(device, Invitation.parse(self.invitation), self.person))


class Reload(_OfSpaces, kw_only=True):
    command = "space reload"

    space: str = ""

    async def perform(self, device: Device, nonce: bytes) -> Json:
        seat = finding.one_seat(device, self.space)
        drop_fold(device.keyring, seat)
        return _entered(await Space.open(device, seat))


class ForgetSpace(_OfSpaces, kw_only=True):
    command = "space forget"

    space: str

    async def perform(self, device: Device, nonce: bytes) -> Json:
        drop_seat(device.keyring, finding.one_seat(device, self.space))
        return {"status": "done"}


class Invite(InSpace, kw_only=True):
    command = "space invite"

    expires: str
    own_device: bool = False

    async def change(self, space: Space) -> Json:
        invitation, signer = Invitation.generate(space.seat.relay), space.signer()
        key, seconds = invitation.signer.public, parse_span(self.expires)
        event = events.Invite(id=new_id(), key=key, seconds=seconds, device=self.own_device)
        await space.write(signer, lambda: event)
        until = members.invitation_of(space.roster, key, 0).until
        log = Log(await space.relay_to_create_on(), invitation.keys)
        body = moving.invitation_body(space, self.own_device)
        written = await log.create(signer.actor, Head("invitation"), [body], seconds)
        local = f"{_LOCAL_ONLY} Here it needs `onward serve` to be running."
        return {
            "member": signer.name,
            "invitation": invitation.url,
            "expiresAt": iso_time(min(until, written.info.expires_at or until)),
            "warnings": [local] if space.seat.embedded else [],
        }


class AddAgent(InSpace, kw_only=True):
    command = "space agent"

    name: str
    hosted: bool = False

    async def change(self, space: Space) -> Json:
        name, table = members.tidy(self.name), "hosted" if self.hosted else "agents"
        members.check_name(name)
        with contextlib.suppress(Refusal):
            name = finding.member_name(space, name)
        keyring = space.device.keyring
        key = MemberKey(bytes.fromhex(getattr(space.seat, table).get(name, "")))
        if not (key.seed and space.roster.holding(key.public)):
            key, signer = MemberKey(os.urandom(32)), space.signer()
            event = events.Agent(
                id=new_id(), name=name, key=key.public, box=key.box, hosted=self.hosted
            )
            space.checked(signer, event)
            with keyring.transaction():
                seat = keyring.get("space", space.seat.id)
                seat[table][name] = key.seed.hex()
                keyring.put("space", space.seat.id, seat)
            space.seat = msgspec.convert(seat, Seat)
            await space.write(signer, lambda: event)
        if not self.hosted:
            return {"agent": name}
        url, text = f"{space.seat.relay}/mcp", space_key(space.keys, key)
        return {"agent": name, "spaceKey": text, "url": url, "connectorUrl": f"{url}/{text}"}


class Remove(InSpace, kw_only=True):
    command = "space remove"

    members: Sequence[str]
    all_but: bool = False

    async def change(self, space: Space) -> Json:
        if not self.members:
            raise Refusal("invalid_input", "Nobody was removed. Name at least one member.")
        removed = await moving.remove(space, self.members, self.all_but)
        exposed = await shared.exposed(space)
        return {"removed": removed, "stillHeld": exposed, "warnings": space.warnings}


class Renew(InSpace, kw_only=True):
    command = "space renew"

    upgrade: bool = False

    async def change(self, space: Space) -> Json:
        await moving.renew(space, self.upgrade)
        return {"format": space.position.cursor.format, "warnings": space.warnings}


def _entered(space: Space) -> Json:
    warnings = space.warnings + shared.hosted_notice(space)
    warnings += [_LOCAL_ONLY] if space.seat.embedded else []
    about = {"space": space.name, "id": space.seat.id, "member": space.member().name}
    return {"status": "done", **about, "warnings": warnings}


async def _create(device: Device, name: str, person: str, claim_seconds: int) -> Space:
    name, person = members.tidy(name), members.tidy(person)
    for seat in seats(device.keyring):
        if finding.name_of(device, seat).casefold() == name.casefold():
            space = await Space.open(device, seat)
            if space.roster.creator == space.member().name == person:
                return space
            raise Refusal("name_taken", f"This device is in a space called {name}. Choose another.")
    key, keys = MemberKey(os.urandom(32)), Keys.generate()
    members.check_name(name)
    members.check_name(person)
    event = events.Create(
        id=new_id(),
        format=FORMAT,
        name=name,
        person=person,
        box=key.box,
        claim_seconds=claim_seconds,
    )
    events.well_formed(event)
    url, relay = await device.relays.at(device.chosen_relay)
    await moving.new_log(device, relay, keys, Actor(person, device.origin, key.signing), event)
    seat = Seat(
        keys.id, url, keys.at("edit").text, key.seed.hex(), embedded=not device.chosen_relay
    )
    device.keyring.put("space", seat.id, seat)
    return await Space.open(device, seat)


async def _join(device: Device, invitation: Invitation, person: str) -> Space:
    known = seats(device.keyring, pending=True)
    seat = next((each for each in known if each.invitation == invitation.keys.id), None)
    seat = seat or await _seat_for(device, invitation)
    try:
        space = await Space.open(device, seat)
        await _take_seat(space, invitation, members.tidy(person))
    except Refusal as refusal:
        if not seat.pending or refusal.reason not in ("removed", "invitation_spent"):
            raise
        drop_seat(device.keyring, seat)
        raise members.spent_invitation() from None
    space.seat = replace(seat, pending=False)
    device.keyring.put("space", seat.id, space.seat)
    # The join has spent it. This only keeps the secret from whoever finds it before it expires.
    with contextlib.suppress(Refusal):
        await space.relay.delete(invitation.keys.id, invitation.keys.token("owner"))
    return space


async def _seat_for(device: Device, invitation: Invitation) -> Seat:
    relay = await device.relays.holding(Link(invitation.relay, invitation.keys))
    try:
        [(entry, stored)] = [each async for each in Log(relay, invitation.keys).walk(1, 1, "all")]
        keys = moving.take_invitation_body(device, open_body(invitation.keys, entry, stored.body))
    except (KeyError, TypeError, ValueError):
        raise members.spent_invitation() from None
    except Refusal as refusal:
        gone = refusal.reason in ("not_found", "revoked")
        raise members.spent_invitation() if gone else refusal from None
    first = Keys.from_text((await earlier_logs(relay, keys))[0])
    for old in seats(device.keyring, pending=True):
        if old.id == first.id:
            await _check_not_in(device, old)
            drop_seat(device.keyring, old)
    seed = os.urandom(32).hex()
    seat = Seat(
        first.id, invitation.relay, keys.text, seed, invitation=invitation.keys.id, pending=True
    )
    # On disk before the join is sent, so that a repeat takes up the same key.
    device.keyring.put("space", seat.id, seat)
    return seat


async def _check_not_in(device: Device, seat: Seat) -> None:
    position = position_of(device.keyring, seat)
    if position and position.removed:
        return
    try:
        space = await Space.open(device, seat)
        name = space.member().name
    except Refusal as refusal:
        if refusal.reason == "removed":
            return
        raise
    device.keyring.put("space", seat.id, replace(seat, pending=False))
    raise Refusal(
        "already_member",
        f"This device is already in {space.name}, as {name}. The invitation is unused: pass it "
        "to whoever it was meant for.",
    )


async def _take_seat(space: Space, invitation: Invitation, person: str) -> None:
    key = space.seat.key
    if space.roster.holding(key.public):
        return
    offer = members.invitation_of(space.roster, invitation.signer.public, space.now)
    if offer.device and person.casefold() in ("", offer.by.casefold()):
        person = offer.by
    if not person:
        raise Refusal("invalid_name", "This invitation is for a new person. Give --as PERSON.")
    members.check_name(person)
    event = events.Join(id=new_id(), person=person, key=key.public, box=key.box)
    actor = Actor(person, space.device.origin, invitation.signer.signing)
    await space.write(Signer(person, actor), lambda: event)
