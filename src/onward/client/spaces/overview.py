"""A device's spaces, and who and what is in each, as every surface gives them."""

from msgspec import to_builtins

from onward.client.device import Device
from onward.client.spaces import finding, lists, records, shared
from onward.client.spaces.space import Space
from onward.core.render import UNTRUSTED
from onward.core.space import rule_edits
from onward.core.space.events import Rule
from onward.core.state import Json

_MOVE = "Add --at {first} to the command that makes rule {number}."
_FLAWS = {
    "never": "Rule {first} fits first, so rule {number} never counts. " + _MOVE,
    "partly": "Rule {first} fits first, and is laxer on some requests that rule {number} names. "
    + _MOVE,
    "folder": "Rule {number} names a folder, but none of the files in it. Add the same rule again.",
}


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
            | {"rules": _shown(each.rules)}
            for each in space.roster.present
        ],
        "handoffs": [
            {"code": row.code, "title": row.title, "by": space.state.handoffs[row.reference].by}
            for _, row in await lists.listing_of([space])
        ],
        "stillHeld": await shared.exposed(space),
        "warnings": space.warnings + shared.hosted_notice(space),
    }


def rules_of(space: Space, rules: list[Rule] | None = None) -> Json:
    """This person's rules, or those that they are about to save."""
    rules = space.member().rules if rules is None else rules
    flaws = rule_edits.flaws(space.roster, rules)
    warnings = [_FLAWS[each.kind].format_map(each._asdict()) for each in flaws]
    return {"space": space.name, "rules": _shown(rules), "warnings": warnings}


def _shown(rules: list[Rule]) -> list[Json]:
    return [to_builtins(rule_edits.as_shown(each)) for each in rules]
