"""What the user is told of an exchange, and of their devices."""

from pathlib import Path

from onward.actions.sync import choices, exchange
from onward.checkout.git import Git
from onward.client import mine
from onward.client.device import Device
from onward.client.mine import Clone
from onward.core.devices.invitations import INVITATION_MS
from onward.core.state import Json
from onward.core.text import iso_time


def outcome(device: Device, report: exchange.Report) -> Json:
    own, roster = mine.own(device.keyring), mine.roster(device.keyring)
    assert own
    names, warnings = roster.names(), [*mine.take_news(device.keyring), *report.notes]
    others = [card for card in roster.devices if card.key != exchange.me_of(own).key]
    if report.ways.keys() - report.failed.keys():
        if own.restored and not others:
            warnings.append(
                "Nothing that this recovery phrase opens was found. Choose a way that your devices "
                "used after it was made: `onward sync --git` in a project, or `--relay URL`."
            )
        elif not (others or roster.doors):
            warnings.append("No other device is paired. `onward devices add` invites one.")
        heard = {key for keys in report.heard_from.values() for key in keys}
        if silent := [names[card.key] for card in others if card.key not in heard]:
            warnings.append(nothing_from(silent, choices.chosen(device, own)))
    return {
        "status": "done",
        "ways": [label for name, label in report.ways.items() if name not in report.failed],
        "sent": sorted(report.sent),
        "received": sorted(report.received - report.revoked),
        "revoked": sorted(report.revoked),
        "warnings": warnings,
    }


def no_way_to(device: Device, project: Path) -> list[str]:
    """A warning for a clone whose handoffs stay here, although there are other devices."""
    own, roster = mine.own(device.keyring), mine.roster(device.keyring)
    if not (own and (roster.present[1:] or own.restored) and Git.find(project)):
        return []
    if choices.reaching(choices.chosen(device, own), own, project):
        return []
    return [
        "This project's work has no way to or from your other devices yet. To use its git remote, "
        "run `onward sync --git` here."
    ]


def nothing_from(names: list[str], ways: dict[str, Clone | None]) -> str:
    """Those devices have not chosen any of these ways, or have not synced since."""
    commands = dict.fromkeys(
        "`onward sync --git` in the same project" if clone else f"`onward sync --relay {name}`"
        for name, clone in ways.items()
    )
    return f"Nothing from {', '.join(names)} has come yet. There, run {' or '.join(commands)}."


def devices(device: Device) -> list[Json]:
    """This one first. An open invitation and the recovery phrase can read too, so they are here."""
    if not (own := mine.own(device.keyring)):
        return []
    roster, key = mine.roster(device.keyring), exchange.me_of(own).key
    if not roster.has(key):
        raise exchange.removed()
    names, rows = roster.names(), []
    for card in sorted(roster.present, key=lambda c: (c.key != key, c.kind != "device", c.time)):
        row = {"name": names[card.key], "kind": card.kind, "this": card.key == key}
        if card.time:
            row["since"] = iso_time(card.time)
        if card.kind == "invitation":
            row["expiresAt"] = iso_time(card.time + INVITATION_MS)
        if not exchange.is_late(card):
            rows.append(row)
    return rows
