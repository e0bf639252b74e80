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


async def fetch(
    device: Device, seconds: float, project: Path | None = None, unwatched: bool = False
) -> None:
    """It never asks anything or refuses. The device is warned of a view that may be old.

    If it is `unwatched`, news waits for a later command.
    """
    keyring = device.keyring
    if not (keyring.on_disk and (own := mine.own(keyring))):
        return
    # A device that is alone never loads these.
    from onward.actions.sync import choices, exchange, results

    roster, ways = mine.roster(keyring), choices.chosen(device, own)
    if not roster.has(key := exchange.me_of(own).key):
        return
    for line in results.no_way_to(device, project) if project else ():
        device.warn(line)
    if not ways:
        return
    try:
        keyring.require_writable()
        report = await exchange.exchange(device, seconds=seconds, only_fetch=True)
        notes, failed = report.notes, report.failed
        if not unwatched:
            notes = [*mine.take_news(keyring), *notes]
        others = [roster.names()[card.key] for card in roster.devices if card.key != key]
        to_here = choices.reaching(ways, own, project) if project else {}
        if others and to_here and not to_here.keys() & {*report.heard_from, *failed}:
            notes.append(results.nothing_from(others, to_here))
    except Refusal as refusal:
        notes, failed = [], dict.fromkeys(ways, refusal)
    for note in notes:
        device.warn(note)
    for name, why in failed.items():
        last = choices.last_visit(keyring, name).time
        age = f"was last fetched {ago(time.time() - last)}" if last else "has never been fetched"
        label = choices.label_of(name, ways[name])
        device.warn(f"This may be out of date: your other devices' work {age} from {label}. {why}")
