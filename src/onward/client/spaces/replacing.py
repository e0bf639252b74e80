"""The handoff links that a removed member still holds, and moving each to a new link."""

from onward.client import handoffs, known
from onward.client.spaces import shared
from onward.client.spaces.membership import require_owner
from onward.client.spaces.space import Space
from onward.client.writes import Revoke
from onward.core import codes
from onward.core.keys import derive
from onward.core.links import Link
from onward.core.refusal import Refusal
from onward.core.space.events import Pointer, Repoint, new_id
from onward.core.space.model import SharedHandoff
from onward.core.state import Json


def _uses(space: Space) -> dict[str, SharedHandoff | Pointer]:
    """By code or task id, each record that holds a handoff's secret."""
    every_task = space.state.tasks.loaded() | space.state.tasks.finished()
    pointers = {task.id: task.packet.handoff for task in every_task.values() if task.packet.handoff}
    return {**space.state.handoffs.loaded(), **pointers}


def _owner(space: Space, name: str) -> str:
    """Who may change a code or a task's pointer, beside the creator."""
    return (space.state.handoffs.get(name) or space.state.tasks[name]).owner


async def exposed(space: Space) -> list[Json]:
    """`handoff` is what `replace` takes."""
    rows = []
    for name, use in _uses(space).items():
        link = shared.link_in(space.seat, use)
        if (access := space.state.exposure(link)) and await shared.look_up(space, link):
            rows.append({"handoff": name, "title": use.title, "access": access})
    return rows


async def replace(space: Space, name: str, revoke: bool) -> Json:
    """Move the code and the packets that use one handoff to links that no removed member has."""
    require_owner(space.device, "replace")
    uses, name = _uses(space), codes.normalize(name)
    if name not in uses:
        raise Refusal(
            "unknown_code",
            f"No handoff in {space.name} has that code or task id. See `onward space show`.",
        )
    old = shared.link_in(space.seat, uses[name])
    result = {"status": "done", "handoff": name}
    if not space.state.exposure(old):
        return result | {"message": "No removed member has this link."}
    me = space.member().name
    if me not in (owner := _owner(space, name), space.roster.creator):
        raise Refusal("not_allowed", f"Only {owner} or the space's creator can do that. Ask them.")
    same = [n for n, use in uses.items() if shared.link_in(space.seat, use).keys.id == old.keys.id]
    left = [n for n in same if me not in (_owner(space, n), space.roster.creator)]
    # The named one goes last, so that a repeat after a failure finds the old link again.
    for each in [*(n for n in same if n != name and n not in left), name]:
        await _move(space, each, uses[each], old)
    return result | {"message": await _end(space, old, left, revoke)}


async def _move(space: Space, name: str, use: SharedHandoff | Pointer, old: Link) -> None:
    """A code gets the latest version, and a packet the one that it points to."""
    async with handoffs.reading(space.device, old) as reader:
        entry, state, *_ = await reader.snapshot(use.version if isinstance(use, Pointer) else None)
    # The same on a repeat, and different for each version and after every removal.
    salt = old.keys.raw_id + space.keys.raw_id + bytes.fromhex(entry.hash)
    nonce = derive(space.seat.key.seed, "space/replace", salt=salt)
    made = await shared.copy(space, reader, state, nonce)
    new = known.resolve(space.device.keyring, made["reference"])
    if isinstance(use, SharedHandoff):
        # Members get no more than they had.
        keys = new.keys.at(shared.link_in(space.seat, use).keys.level)
        await shared.share(space, Link(new.relay, keys), use.title, name)
        if not use.listed:
            await shared.unshare(space, name)
        return
    # Never by a code, which would show the handoff to agents whose owner has not allowed the task.
    pointer = Pointer(
        secret=new.keys.at("view").text, version=1, seal=made["seal"], title=use.title
    )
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
    await Revoke(link=old.url).perform(space.device, b"")
    return "The old link is revoked."
