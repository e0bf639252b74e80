"""Handoffs in a space: their short codes, and the links that a removed member still has."""

import hashlib
import itertools

from onward.client.device import Device
from onward.client.spaces import finding
from onward.client.spaces.records import Seat, seats
from onward.client.spaces.space import Signer, Space, agent_seed
from onward.core import codes
from onward.core.keys import Keys
from onward.core.links import Link
from onward.core.refusal import Refusal
from onward.core.space.events import Pointer, Share, new_id
from onward.core.space.model import SharedHandoff
from onward.core.state import Json
from onward.core.text import excerpt
from onward.core.wire import LogInfo, Range


def link_in(seat: Seat, record: SharedHandoff | Pointer) -> Link:
    return Link(seat.relay, Keys.from_text(record.secret))


def listed(space: Space) -> list[SharedHandoff]:
    """Newest first."""
    found = (each for each in space.state.handoffs.loaded().values() if each.listed)
    return sorted(found, key=lambda each: -each.time)


async def link_for(device: Device, code: str, to_write: bool) -> Link:
    """In a space that is stuck, a code may still stand for a link that a removed member has."""
    spaces, warnings = await finding.all_spaces(device) if seats(device.keyring) else ([], [])
    having = [s for s in spaces if code in s.state.handoffs and s.state.handoffs[code].listed]
    links = [link_in(space.seat, space.state.handoffs[code]) for space in having]
    if len({(link.relay, link.keys.id) for link in links}) > 1:
        raise Refusal(
            "ambiguous_code",
            "Two of this device's spaces use that code for different handoffs. Use the link.",
        )
    if not links:
        unknown = "No space that this device is in has a handoff with that code."
        advice = "List the handoffs again, or use the link."
        raise Refusal("unknown_code", " ".join([unknown, *warnings, advice]))
    for trouble in (each for space in having for each in space.troubles):
        if to_write:
            raise trouble
        device.warn(trouble.message)
    # One handoff has the same code in every space, but not always the same access.
    return max(links, key=lambda link: link.access == "edit")


def sharer(space: Space) -> Signer:
    """A client that is no agent of the space shares in its owner's name."""
    agent = space.device.agent
    return space.signer(agent if agent_seed(space.seat, agent) else "")


async def share(space: Space, link: Link, title: str, code: str = "") -> str:
    """Put a handoff on the space's relay under a code. With `code`, that code moves to it."""
    secret = link.keys.at("edit" if link.access == "edit" else "view").text
    event_id, chosen = new_id(), code

    def build() -> Share | None:
        nonlocal chosen
        for salt in itertools.count():
            chosen = code or _code_for(link, salt)
            old = space.state.handoffs.get(chosen)
            if old and old.listed and old.secret == secret:
                return None
            if code or old is None or link_in(space.seat, old).keys.id == link.keys.id:
                break
        return Share(id=event_id, code=chosen, secret=secret, title=excerpt(title, 200))

    await space.write(sharer(space), build)
    return chosen


def _code_for(link: Link, salt: int) -> str:
    digest = hashlib.sha256(f"{link.keys.id}/{salt}".encode()).digest()
    return "".join(
        codes.ALPHABET[byte % len(codes.ALPHABET)] for byte in digest[: codes.SPACE_LETTERS]
    )


async def look_up(space: Space, link: Link) -> LogInfo | None:
    """None if the handoff was revoked or has expired."""
    try:
        return await space.relay.read(link.keys.id, link.keys.token("view"), Range())
    except Refusal as refusal:
        if refusal.reason in ("not_found", "revoked"):
            return None
        raise


def uses(space: Space) -> dict[str, SharedHandoff | Pointer]:
    """By code or task id, each record that holds a handoff's secret."""
    every_task = space.state.tasks.loaded() | space.state.tasks.finished()
    pointers = {task.id: task.packet.handoff for task in every_task.values() if task.packet.handoff}
    return {**space.state.handoffs.loaded(), **pointers}


async def exposed(space: Space) -> list[Json]:
    """`handoff` is what `onward space replace` takes.

    Dead links can spend a caller's allowance, so what cannot be looked up counts as still there.
    """
    rows, answering = [], True
    for name, use in uses(space).items():
        link = link_in(space.seat, use)
        if not (access := space.state.exposure(link)):
            continue
        try:
            if answering and await look_up(space, link) is None:
                continue
        except Refusal:
            answering = False
        rows.append({"handoff": name, "title": use.title, "access": access})
    return rows


def hosted_notice(space: Space) -> list[str]:
    hosted = [each.name for each in space.roster.present if each.hosted]
    if not hosted:
        return []
    return [
        f"{space.name} has a hosted member ({excerpt(', '.join(hosted), 200)}), so the relay "
        "sees all of this space during that member's calls."
    ]
