"""`onward task inbox` in a space of 10,000 events against one of 100, and a first sync's growth.

Each space is on a real relay and holds finished tasks of five events each, then five open ones. The
inbox is the whole command, from start to exit, on a device that is up to date. A first sync is
timed in process, from an empty fold, and compared per event.
"""

import asyncio
import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import msgspec

from bench.harness import Figure, interleaved, seconds
from onward.actions import gate
from onward.actions.spaces import AddAgent, CreateSpace
from onward.client.device import Device
from onward.client.log import Log
from onward.client.spaces import finding, records
from onward.core.entry import Head
from onward.core.space import fold
from onward.core.state import Json
from tests.spaces.scenes import DEFAULTS
from tests.support import Home, Server

OPEN_TASKS = 5
LIFE = ("ask", "claim", "checkpoint", "return", "accept")


def _events(count: int) -> Iterator[Json]:
    finished = ((number, kind) for number in itertools.count(OPEN_TASKS) for kind in LIFE)
    still_open = ((number, "ask") for number in range(OPEN_TASKS))
    for number, kind in (*itertools.islice(finished, count - OPEN_TASKS), *still_open):
        yield {"type": kind, "id": f"{kind}{number}", "task": f"t{number:010x}"} | DEFAULTS[kind]


async def fill(home: Home, url: str, events: list[Json]) -> None:
    device = Device.open("human", home=home.folder, relay=url)
    await gate.submit(device, CreateSpace(name="Bench", person="Ada", claim_time="10m"))
    await gate.submit(device, AddAgent(name="Muse"))
    space = await finding.one_space(device)
    asker, worker = space.signer().actor, space.signer("Muse").actor
    log, parent = Log(space.relay, space.keys), space.position.cursor.parent
    for seq, event in enumerate(events, space.position.cursor.seq + 1):
        actor = asker if event["type"] in ("ask", "accept") else worker
        body = msgspec.json.encode(event)
        parent = (await log.append(actor, seq, Head(fold.KIND, parent=parent), [body])).hash
    await space.sync()
    if len(space.state.done) < len(events):
        raise click.ClickException("The fold passed over some of the events.")
    await device.aclose()


def _inbox(home: Home) -> None:
    if len(home.json("task", "inbox", "--agent", "Muse")["toTake"]) != OPEN_TASKS:
        raise click.ClickException("The inbox does not list the open tasks.")


def _first_sync(home: Home) -> float:
    async def sync() -> None:
        await finding.one_space(device)
        await device.aclose()

    device = Device.open("cli", home=home.folder)
    records.drop_fold(device.keyring, finding.one_seat(device))
    return seconds(lambda: asyncio.run(sync()))


def measure(folder: Path) -> Iterator[Figure]:
    with Server(folder / "relay") as relay:
        homes = {count: Home(folder / str(count)) for count in (100, 1_000, 10_000)}
        for count, home in homes.items():
            asyncio.run(fill(home, relay.url, list(_events(count))))
        inbox = interleaved(
            9,
            small=partial(seconds, partial(_inbox, homes[100])),
            large=partial(seconds, partial(_inbox, homes[10_000])),
        )
        sync = interleaved(
            2, small=partial(_first_sync, homes[1_000]), large=partial(_first_sync, homes[10_000])
        )
    yield Figure(
        "task inbox, 10,000 events / 100",
        inbox["large"] / inbox["small"],
        at_most=1.5,
        detail=f"{inbox['large'] * 1000:.0f} ms against {inbox['small'] * 1000:.0f} ms",
    )
    yield Figure(
        "first sync per event, 10,000 events / 1,000",
        sync["large"] / sync["small"] / 10,
        at_most=1.5,
        detail=f"{sync['large']:.2f} s against {sync['small']:.2f} s",
    )
