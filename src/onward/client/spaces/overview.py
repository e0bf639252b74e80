"""A device's spaces, and who and what is in each, as every surface gives them."""

from msgspec import to_builtins

from onward.client.device import Device
from onward.client.spaces import finding, records, shared
from onward.client.spaces.space import Space
from onward.core.render import UNTRUSTED
from onward.core.state import Json


def listing(device: Device) -> list[Json]:
    """As this device last saw them. `member` is empty where it was removed."""
    rows = []
    for seat in records.seats(device.keyring):
        position = records.position_of(device.keyring, seat)
        me = position and position.space.holding(seat.key.public)
        name = finding.name_of(device, seat)
        rows.append(
            {"id": seat.id, "space": name, "member": me.name if me else "", "relay": seat.relay}
        )
    return rows


async def describe(space: Space) -> Json:
    return {
        "notice": UNTRUSTED,
        "space": space.name,
        "id": space.seat.id,
        "relay": space.seat.relay,
        "creator": space.roster.creator,
        "member": space.member().name,
        "claimSeconds": space.roster.claim_seconds,
        "format": space.position.cursor.format,
        "members": [
            to_builtins(each)
            | {"keys": [key.fingerprint for key in each.keys], "hosted": each.hosted}
            for each in space.roster.present
        ],
        "handoffs": [{"code": h.code, "title": h.title, "by": h.by} for h in shared.listed(space)],
        "stillHeld": await shared.exposed(space),
        "warnings": space.warnings + shared.hosted_notice(space),
    }


def rules_of(space: Space) -> Json:
    return {"space": space.name, "rules": to_builtins(space.member().rules)}
