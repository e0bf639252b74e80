"""`onward list` and `list_handoffs` with 2,000 handoffs against 20, whole and narrowed.

Each handoff has 300 words of a vocabulary of 20,000. One in ten is of the project that is asked
for, one has the rare word, and all have the common one. The command is timed from start to exit,
and the tool as one call to a running `onward mcp`.
"""

import asyncio
import contextlib
import random
import statistics
import string
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click

from bench.harness import Figure, interleaved, seconds
from onward import Client
from onward.core.state import Json
from tests.mcp_agent import stdio_agent
from tests.support import Home

WAYS: dict[str, Json] = {
    "": {},
    "--here": {"here": True},
    "--search walrus": {"search": "walrus"},
    "--search handoff": {"search": "handoff"},
}
REMOTE = "https://example.org/project{}"


def _filled(folder: Path, count: int) -> Home:
    rng = random.Random(1)
    words = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(20_000)]
    with Client(home=folder) as client:
        for number in range(count):
            summary = " ".join([*rng.sample(words, 300), "" if number else "walrus"])
            workspace = {"remote": REMOTE.format(number % 10), "branch": "main"}
            client.save(
                {"objective": f"Handoff {number}", "summary": summary, "workspace": workspace}
            )
    return Home(folder)


def _command(home: Home, flags: str) -> None:
    if not home.run("list", *flags.split()).stdout:
        raise click.ClickException(f"`onward list {flags}` found nothing.")


async def _calls(small: Home, large: Home) -> dict[str, dict[str, float]]:
    medians = {}
    async with stdio_agent(small) as few, stdio_agent(large) as many:
        for flags, given in WAYS.items():
            taken: dict[str, list[float]] = {"small": [], "large": []}
            for name, agent in [("small", few), ("large", many)] * 31:
                started = time.perf_counter()
                if not (await agent.list_handoffs(**given))["handoffs"]:
                    raise click.ClickException(f"list_handoffs found nothing for {given}.")
                taken[name].append(time.perf_counter() - started)
            medians[flags] = {name: statistics.median(each) for name, each in taken.items()}
    return medians


def _figure(name: str, taken: dict[str, float]) -> Figure:
    return Figure(
        f"{name.strip()}, 2,000 handoffs / 20",
        taken["large"] / taken["small"],
        at_most=2,
        detail=f"{taken['large'] * 1000:.1f} ms against {taken['small'] * 1000:.1f} ms",
    )


def measure(folder: Path) -> Iterator[Figure]:
    small, large = _filled(folder / "small", 20), _filled(folder / "large", 2_000)
    project = folder / "project"
    subprocess.run(["git", "init", "-q", project], check=True)
    subprocess.run(["git", "remote", "add", "origin", REMOTE.format(0)], cwd=project, check=True)
    with contextlib.chdir(project):
        for flags in WAYS:
            taken = interleaved(
                5,
                small=partial(seconds, partial(_command, small, flags)),
                large=partial(seconds, partial(_command, large, flags)),
            )
            yield _figure(f"onward list {flags}", taken)
        for flags, taken in asyncio.run(_calls(small, large)).items():
            yield _figure(f"list_handoffs {flags}", taken)
