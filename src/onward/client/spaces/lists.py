"""The handoffs of a device's spaces, each as it is now."""

import asyncio
import contextlib

from onward.client import known
from onward.client.device import Device
from onward.client.log import Log
from onward.client.spaces import finding
from onward.client.spaces.shared import link_in, listed, look_up
from onward.client.spaces.space import Space
from onward.core.entry import open_body
from onward.core.links import Link
from onward.core.refusal import Refusal
from onward.core.results import Listed, expiry
from onward.core.space.model import SharedHandoff
from onward.core.state import is_well_formed, title_of

# So many of a space's newest handoffs are looked up for a listing.
_REFRESHED = 100
_NOT_LISTED = "The handoffs of this device's spaces are not listed."


async def listing(device: Device) -> list[tuple[Link, Listed]]:
    """The handoffs of every space that answers in time."""
    spaces: list[Space] = []
    try:
        async with asyncio.timeout(5):
            spaces = await finding.readable(device)
    except TimeoutError:
        device.warn(f"{_NOT_LISTED} A relay did not answer in time.")
    except Refusal as refusal:
        if refusal.reason not in ("unknown_space", "removed"):
            device.warn(f"{_NOT_LISTED} {refusal.message}")
    return await listing_of(spaces)


async def listing_of(spaces: list[Space]) -> list[tuple[Link, Listed]]:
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
    version, expires_at, title = seen.version, seen.expires_at, seen.title or record.title
    if refresh:
        with contextlib.suppress(TimeoutError, Refusal):
            async with asyncio.timeout(5):
                if (info := await look_up(space, link)) is None:
                    return None
                version, expires_at = info.length, info.expires_at
                if version != seen.version:
                    title = await _latest_title(space, link) or title
    return link, Listed(
        reference=record.code,
        title=title,
        version=version,
        access=link.access,
        owner=bool(keyring.get("owner", link.keys.id)),
        relay=link.relay,
        expires_at=expiry(expires_at),
        code=record.code,
        space=space.name,
    )


async def _latest_title(space: Space, link: Link) -> str | None:
    """Without `handoffs.read`, which would keep the link in the keyring."""
    [(entry, stored)] = [each async for each in Log(space.relay, link.keys).walk(bodies="all")]
    state = open_body(link.keys, entry, stored.body)
    return title_of(state) if is_well_formed(state) else None
