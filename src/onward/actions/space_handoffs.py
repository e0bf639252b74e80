"""A space's handoffs: giving one a code, pointing a packet to one, and replacing a leaked link."""

from onward.actions.handoffs import Create
from onward.actions.revoking import RevokeLink
from onward.actions.spaces import InSpace
from onward.client import handoffs, known
from onward.client.spaces import shared
from onward.client.spaces.space import Space
from onward.core import codes
from onward.core.keys import derive
from onward.core.links import Link
from onward.core.refusal import Refusal
from onward.core.space.events import Pointer, Repoint, Unshare, new_id
from onward.core.space.model import SharedHandoff
from onward.core.state import Json, title_of
from onward.core.text import excerpt


class GiveCode(InSpace, kw_only=True):
    command = "space share"

    link: str

    async def change(self, space: Space) -> Json:
        async with handoffs.reading(space.device, self.link) as reader:
            state = (await reader.snapshot()).state
        if reader.link.relay != space.seat.relay:
            raise Refusal(
                "other_relay",
                f"That handoff is on {reader.link.relay}, and {space.name} is on "
                f"{space.seat.relay}. Bring it over with `onward copy`, and share the new link.",
            )
        return {"code": await shared.share(space, reader.link, title_of(state))}


class Unlist(InSpace, kw_only=True):
    command = "space unshare"

    code: str

    async def change(self, space: Space) -> Json:
        if (code := codes.normalize(self.code)) not in space.state.handoffs:
            message = f"{space.name} has no such code. See `onward space show`."
            raise Refusal("unknown_code", message)
        await _unlist(space, code)
        return {}


class Replace(InSpace, kw_only=True):
    """Moves the code and the packets that use one handoff to links that no removed member has."""

    command = "space replace"

    code: str
    revoke: bool = False

    async def change(self, space: Space) -> Json:
        uses, name = shared.uses(space), codes.normalize(self.code)
        if name not in uses:
            raise Refusal(
                "unknown_code",
                f"No handoff in {space.name} has that code or task id. See `onward space show`.",
            )
        old = shared.link_in(space.seat, uses[name])
        result = {"handoff": name}
        if not space.state.exposure(old):
            return result | {"message": "No removed member has this link."}
        me = space.member().name
        if me not in (owner := _owner(space, name), space.roster.creator):
            message = f"Only {owner} or the space's creator can do that. Ask them."
            raise Refusal("not_allowed", message)
        same = [
            n for n, use in uses.items() if shared.link_in(space.seat, use).keys.id == old.keys.id
        ]
        left = [n for n in same if me not in (_owner(space, n), space.roster.creator)]
        # The named one goes last, so that a repeat after a failure finds the old link again.
        for each in [*(n for n in same if n != name and n not in left), name]:
            await _move(space, each, uses[each], old)
        return result | {"message": await _end(space, old, left, self.revoke)}


async def pointer(
    space: Space, given: str, version: int | None, nonce: bytes
) -> tuple[Pointer, str]:
    """A packet's pointer to a version that will outlive the task, and what was done to that end."""
    keyring = space.device.keyring
    async with handoffs.reading(space.device, given) as reader:
        entry, state, *_ = await reader.snapshot(version)
    link, number, seal, note = reader.link, entry.seq, entry.seal, ""
    expires = reader.log.info.ttl is not None
    if link.relay != space.seat.relay or (expires and not keyring.get("owner", link.keys.id)):
        (link, seal), number = await _copy(space, reader, state, derive(nonce, "space/pointer")), 1
        note = "The packet points to a copy of that version, which every member can reach."
    elif expires:
        info = await reader.log.relay.retain(link.keys.id, known.owner_token(keyring, link), None)
        known.remember(keyring, link, expires_at=info.expires_at)
        note = "The handoff is now kept until it is revoked, so that it outlives the task."
    secret, title = link.keys.at("view").text, excerpt(title_of(state), 200)
    return Pointer(secret=secret, version=number, seal=seal, title=title), note


async def _copy(
    space: Space, reader: handoffs.Reader, state: Json, nonce: bytes
) -> tuple[Link, str]:
    """A new handoff on the space's relay that has this very state, and its seal."""
    attachments, relay = await reader.attachments(state), space.seat.creates_on
    copy = Create(state=state, attachments=attachments, retention_days=0, relay=relay)
    link, receipt = await copy.make(space.device, nonce)
    return link, receipt.seal


async def _unlist(space: Space, code: str) -> None:
    event = Unshare(id=new_id(), code=code)
    await space.write(
        shared.sharer(space), lambda: event if space.state.handoffs[code].listed else None
    )


def _owner(space: Space, name: str) -> str:
    """Who may change a code or a task's pointer, beside the creator."""
    return (space.state.handoffs.get(name) or space.state.tasks[name]).owner


async def _move(space: Space, name: str, use: SharedHandoff | Pointer, old: Link) -> None:
    """A code gets the latest version, and a packet the one that it points to."""
    async with handoffs.reading(space.device, old) as reader:
        entry, state, *_ = await reader.snapshot(use.version if isinstance(use, Pointer) else None)
    # The same on a repeat, and different for each version and after every removal.
    salt = old.keys.raw_id + space.keys.raw_id + bytes.fromhex(entry.hash)
    nonce = derive(space.seat.key.seed, "space/replace", salt=salt)
    new, seal = await _copy(space, reader, state, nonce)
    if isinstance(use, SharedHandoff):
        # Members get no more than they had.
        keys = new.keys.at(shared.link_in(space.seat, use).keys.level)
        await shared.share(space, Link(new.relay, keys), use.title, name)
        if not use.listed:
            await _unlist(space, name)
        return
    # Never by a code, which would show the handoff to agents whose owner has not allowed the task.
    pointer = Pointer(secret=new.keys.at("view").text, version=1, seal=seal, title=use.title)
    event = Repoint(id=new_id(), task=name, handoff=pointer)
    await space.write(space.signer(), lambda: event)


async def _end(space: Space, old: Link, left: list[str], revoke: bool) -> str:
    """Revoke the old link if that is asked for and breaks nothing, and say where it stands."""
    still = "The old link still opens the old versions."
    if left:
        still += f" Another member's {', '.join(left)} uses it: ask them to replace it too."
    if not space.device.keyring.get("owner", old.keys.id):
        return f"{still} Ask its creator to revoke it."
    if left or not revoke:
        return f"{still} End it: onward revoke {known.reference_of(old)}"
    await RevokeLink(link=old.url).perform(space.device, b"")
    return "The old link is revoked."
