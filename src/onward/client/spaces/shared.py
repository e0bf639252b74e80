"""Handoffs in a space: their short codes, and the one that a packet points to."""

import asyncio
import contextlib
import hashlib
import itertools

import msgspec

from onward.client import handoffs, known
from onward.client.device import Device
from onward.client.spaces import finding
from onward.client.spaces.membership import require_owner
from onward.client.spaces.records import Seat, seats
from onward.client.spaces.space import Signer, Space, agent_seed
from onward.client.writes import Create
from onward.core import codes
from onward.core.keys import Keys, derive
from onward.core.links import Link
from onward.core.refusal import Refusal
from onward.core.results import Listed, expiry
from onward.core.space.events import Pointer, Share, Unshare, new_id
from onward.core.space.model import SharedHandoff
from onward.core.state import Json, title_of
from onward.core.text import excerpt
from onward.core.wire import LogInfo, Range

# So many of a space's newest handoffs are looked up for a listing.
_REFRESHED = 100


def link_in(seat: Seat, record: SharedHandoff | Pointer) -> Link:
    return Link(seat.relay, Keys.from_text(record.secret))


def listed(space: Space) -> list[SharedHandoff]:
    """Newest first."""
    found = (each for each in space.state.handoffs.loaded().values() if each.listed)
    return sorted(found, key=lambda each: -each.time)


async def refresh_codes(device: Device) -> None:
    """A code may be new, or point to a replacement by now."""
    if seats(device.keyring):
        await finding.all_spaces(device)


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


async def save(device: Device, write: Create, nonce: bytes) -> Json:
    """Make a handoff on its space's relay, and give it a code there."""
    space = await finding.one_space(device, write.space)
    sharer(space)
    alone = msgspec.structs.replace(write, space="", relay=space.seat.creates_on)
    made = await alone.perform(device, nonce)
    link = known.resolve(device.keyring, made["reference"])
    seen = known.recall(device.keyring, link)
    code = await share(space, link, seen.title if seen else "")
    warnings = [*made.get("warnings", ()), *hosted_notice(space)]
    # A hosted agent's references end with the call, and a code serves wherever one does.
    lasting = {"reference": code} if device.origin == "hosted" else {}
    return made | lasting | {"code": code} | ({"warnings": warnings} if warnings else {})


async def share_existing(space: Space, given: str) -> str:
    require_owner(space.device, "share")
    async with handoffs.reading(space.device, given) as reader:
        state = (await reader.snapshot()).state
    if reader.link.relay != space.seat.relay:
        raise Refusal(
            "other_relay",
            f"That handoff is on {reader.link.relay}, and {space.name} is on {space.seat.relay}. "
            "Bring it over with `onward copy`, and share the new link.",
        )
    return await share(space, reader.link, title_of(state))


async def unshare(space: Space, code: str) -> None:
    require_owner(space.device, "unshare")
    event = Unshare(id=new_id(), code=record_of(space, code).code)
    await space.write(
        sharer(space), lambda: event if space.state.handoffs[event.code].listed else None
    )


def record_of(space: Space, code: str) -> SharedHandoff:
    if record := space.state.handoffs.get(codes.normalize(code)):
        return record
    raise Refusal("unknown_code", f"{space.name} has no such code. See `onward space show`.")


async def pointer(
    space: Space, given: str, version: int | None, nonce: bytes
) -> tuple[Pointer, str]:
    """A packet's pointer to a version that will outlive the task, and what was done to that end."""
    device = space.device
    async with handoffs.reading(device, given) as reader:
        entry, state, *_ = await reader.snapshot(version)
    link, number, seal, note = reader.link, entry.seq, entry.seal, ""
    owned = device.keyring.get("owner", link.keys.id)
    expires = reader.log.info.ttl is not None
    if link.relay != space.seat.relay or (expires and not owned):
        made = await copy(space, reader, state, derive(nonce, "space/pointer"))
        link, number, seal = known.resolve(device.keyring, made["reference"]), 1, made["seal"]
        note = "The packet points to a copy of that version, which every member can reach."
    elif expires:
        token = Keys.from_text(owned).token("owner")
        info = await reader.log.relay.retain(link.keys.id, token, None)
        known.remember(device.keyring, link, expires_at=info.expires_at)
        note = "The handoff is now kept until it is revoked, so that it outlives the task."
    secret, title = link.keys.at("view").text, excerpt(title_of(state), 200)
    return Pointer(secret=secret, version=number, seal=seal, title=title), note


async def copy(space: Space, reader: handoffs.Reader, state: Json, nonce: bytes) -> Json:
    wanted = dict.fromkeys(handoffs.attachment_hashes(state))
    attachments = tuple([await reader.attachment(each) for each in wanted])
    relay = space.seat.creates_on
    write = Create(
        state=state, carried=True, attachments=attachments, retention_days=0, relay=relay
    )
    return await write.perform(space.device, nonce)


async def look_up(space: Space, link: Link) -> LogInfo | None:
    """None if the handoff was revoked or has expired."""
    try:
        return await space.relay.read(link.keys.id, link.keys.token("view"), Range())
    except Refusal as refusal:
        if refusal.reason in ("not_found", "revoked"):
            return None
        raise


async def listing(device: Device) -> list[tuple[Link, Listed]]:
    """The handoffs of every space that answers in time."""
    spaces: list[Space] = []
    try:
        async with asyncio.timeout(None if device.origin == "hosted" else 5):
            spaces, _ = await finding.all_spaces(device)
    except TimeoutError:
        pass
    except Refusal:
        if device.origin == "hosted":
            raise
    rows = await asyncio.gather(
        *(
            _row(space, record, index < _REFRESHED)
            for space in spaces
            for index, record in enumerate(listed(space))
        )
    )
    return [row for row in rows if row]


async def _row(space: Space, record: SharedHandoff, refresh: bool) -> tuple[Link, Listed] | None:
    keyring, link = space.device.keyring, link_in(space.seat, record)
    seen = known.recall(keyring, link) or known.Known(link.relay, "", version=1)
    version, expires_at = seen.version, seen.expires_at
    if refresh:
        with contextlib.suppress(TimeoutError, Refusal):
            async with asyncio.timeout(5):
                if (info := await look_up(space, link)) is None:
                    return None
            version, expires_at = info.length, info.expires_at
    return link, Listed(
        reference=record.code,
        title=seen.title or record.title,
        version=version,
        access=link.access,
        owner=bool(keyring.get("owner", link.keys.id)),
        relay=link.relay,
        expires_at=expiry(expires_at),
        code=record.code,
        space=space.name,
    )


def hosted_notice(space: Space) -> list[str]:
    hosted = [each.name for each in space.roster.present if each.hosted]
    if not hosted:
        return []
    return [
        f"{space.name} has a hosted member ({excerpt(', '.join(hosted), 200)}), so the relay "
        "sees all of this space during that member's calls."
    ]
