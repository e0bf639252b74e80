"""Moving a space to a new log: to remove a member, to get past an entry, or to a newer format."""

import contextlib
import os
from collections.abc import Callable, Sequence

import msgspec

from onward.client.device import Device
from onward.client.log import Log
from onward.client.spaces.space import Signer, Space, owner_boxes
from onward.core.entry import Actor, Head
from onward.core.keys import Keys
from onward.core.refusal import Refusal
from onward.core.space import chain, events, fold, members
from onward.core.space.events import FORMAT, NEWEST_FORMAT, new_id
from onward.core.space.keys import MemberKey, rekey_purpose, seal_box
from onward.core.space.model import Roster
from onward.core.state import Json
from onward.core.text import excerpt
from onward.core.wire import Relay

SPARE_KEY_SECONDS = 600


async def remove(space: Space, names: Sequence[str], all_but: bool) -> list[str]:
    """Remove members by name, or keys by fingerprint. Gives what was removed.

    With `all_but`, those named stay. The others are worked out anew for each try, so that nobody
    gets to stay by joining meanwhile.
    """

    def meant() -> list[str]:
        roster = space.roster
        named = {key for name in names for key in _keys_meant(roster, name)}
        if not all_but:
            return [key.key for key in roster.keys if key.key in named]
        staying = {roster.creator, *(m.owner for m in map(roster.holding, named) if m)}
        return [key.key for m in roster.members if m.owner not in staying for key in m.keys]

    before = await remove_keys(space, meant, space.position.cursor.format)
    return [
        f"{member.name} (key {key.fingerprint})"
        for member in before.members
        for key in member.keys
        if not space.roster.holding(key.key)
    ]


async def renew(space: Space, upgrade: bool) -> None:
    """Go on in a new log with the same members. With `upgrade`, it is in the newest format.

    The first release follows a space to a new log only by a removal. So the creator adds a spare
    key of their own, and removes that.
    """
    signer, creator = space.signer(ending=True), space.roster.creator
    if signer.name != creator:
        raise Refusal("not_allowed", f"Only the creator can renew a space. Ask {creator}.")
    spare = MemberKey(os.urandom(32))
    await add_own_key(space, signer, spare)
    version = NEWEST_FORMAT if upgrade else space.position.cursor.format
    await remove_keys(space, lambda: [spare.public], version, {"renewal": True})


async def add_own_key(space: Space, signer: Signer, key: MemberKey) -> None:
    """One more key for the person who signs, as for another device."""
    invited = MemberKey(os.urandom(32))
    invite = events.Invite(id=new_id(), key=invited.public, seconds=SPARE_KEY_SECONDS, device=True)
    join = events.Join(id=new_id(), person=signer.name, key=key.public, box=key.box)
    await space.write(signer, lambda: invite)
    joiner = Signer(signer.name, signer.actor._replace(key=invited.signing), ending=signer.ending)
    await space.write(joiner, lambda: join)


async def remove_keys(
    space: Space, meant: Callable[[], list[str]], version: int, extra: Json | None = None
) -> Roster:
    """End the log by removing the keys that are `meant`. Gives the roster just before."""
    signer, keys, before = space.signer(ending=True), Keys.generate(), space.roster
    event_id, log = new_id(), space.position.log

    def build() -> events.Remove | None:
        nonlocal before
        if not (gone := meant()):
            return None
        if space.position.log != log:
            raise Refusal("busy", "Another removal came first. Try again.")
        if space.seat.key.public in gone:
            raise Refusal("not_allowed", "A device cannot remove itself. Use another of yours.")
        before = space.roster
        boxes = [
            events.Box(key=each.key, sealed=seal_box(keys, each.box, rekey_purpose(version)))
            for each in members.without(before, gone).keys
        ]
        return events.Remove(id=event_id, keys=gone, next=keys.id, boxes=boxes)

    if event := build():
        space.checked(signer, event)
        opening = chain.Opening(previous=space.keys.text)
        if version > FORMAT:
            opening = chain.Opening(version, before=space.keys.text)
        owners = {"owner": owner_boxes(keys, members.without(before, event.keys), set())}
        relay = await space.relay_to_create_on()
        await new_log(space.device, relay, keys, signer.actor, opening, owners)
        await space.write(signer, build, extra)
    return before


async def new_log(
    device: Device, relay: Relay, keys: Keys, actor: Actor, body: object, extra: Json | None = None
) -> None:
    head = Head(fold.KIND, extra=extra)
    await Log(relay, keys).create(actor, head, [msgspec.json.encode(body)], None)
    device.keyring.put("owner", keys.id, keys.text)


def invitation_body(space: Space, own_device: bool) -> bytes:
    """A device of the creator's gets the log's owner secret too, so that it can always remove."""
    body = {"secret": space.keys.text}
    if own_device and (owner := space.owner_keys):
        body["owner"] = owner.text
    return msgspec.json.encode(body)


def take_invitation_body(device: Device, body: Json) -> Keys:
    """The keys to the space's present log."""
    keys = Keys.from_text(body["secret"]).at("edit")
    with contextlib.suppress(ValueError):
        owner = Keys.from_text(str(body.get("owner")))
        if owner.level == "owner" and owner.id == keys.id:
            device.keyring.put("owner", keys.id, owner.text)
    return keys


def _keys_meant(space: Roster, who: str) -> list[str]:
    wanted = members.tidy(who).casefold()
    # A device holds the keys that it added too.
    if lost := [key.key for key in space.keys if key.fingerprint == wanted]:
        return [key.key for key in space.keys if lost[0] in (key.key, key.added_by)]
    # Two names can differ in case alone, and each must be within reach.
    alike = (each for each in space.members if each.name.casefold() == wanted)
    if member := space.named(who) or next(alike, None):
        return [key.key for key in member.keys]
    raise members.unknown_member(space, excerpt(who, 40))
