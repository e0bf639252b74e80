"""A short look at what my other devices have sent, before a list is shown or work is resumed."""

import time
from pathlib import Path

from onward.client import mine
from onward.client.device import Device
from onward.core.refusal import Refusal
from onward.core.spans import ago

LIST_SECONDS = 4
# Resuming older work costs more than a wait does.
RESUME_SECONDS = 20


async def fetch(device: Device, seconds: float, project: Path | None = None) -> None:
    """It never asks anything or refuses. The device is warned of a view that may be old."""
    keyring = device.keyring
    if not (keyring.on_disk and (own := mine.own(keyring))):
        return
    from onward.actions.sync import choices, exchange  # a device that is alone never loads them
    from onward.checkout.git import Git
    from onward.checkout.projects import place_of

    roster, ways = mine.roster(keyring), choices.chosen(device, own)
    if not roster.has(exchange.me_of(own).key):
        return
    is_clone = project and Git.find(project)
    has_way = None in ways.values() or (project and place_of(project) in own.clones)
    if is_clone and not has_way and (roster.present[1:] or own.restored):
        device.warn(
            "Work from your other devices has no way to this project yet. To use its git remote, "
            "run `onward sync --git` here."
        )
    if not ways:
        return
    try:
        keyring.require_writable()
        report = await exchange.exchange(device, seconds=seconds, only_fetch=True)
        notes, failed = report.notes, report.failed
    except Refusal as refusal:
        notes, failed = [], dict.fromkeys(ways, refusal)
    for note in notes:
        device.warn(note)
    for name, why in failed.items():
        last = choices.last_visit(keyring, name).time
        age = f"was last fetched {ago(time.time() - last)}" if last else "has never been fetched"
        label = choices.label_of(name, ways[name])
        device.warn(f"This may be out of date: your other devices' work {age} from {label}. {why}")
