"""What automatic saves cost: an agent's wait after a turn, and the bytes that they store."""

import os
import subprocess
import sys
import venv
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import onward
from bench.harness import Figure, interleaved, seconds
from tests.hooks.support import Session, settle, stored_bytes
from tests.support import Home

SAVES = 200


def _waits(folder: Path) -> Iterator[Figure]:
    # This environment's own packages can slow every start, which would flatter the ratio.
    venv.create(folder / "bare", symlinks=True)
    python = str(folder / "bare" / "bin" / "python")
    paths = [str(Path(onward.__file__).parents[1]), *filter(None, sys.path)]
    home = Home(folder / "waits", PYTHONPATH=os.pathsep.join(paths))
    session = Session(home, folder, folder).takes_a_turn(0)

    def run(*words: str) -> float:
        command, given = [python, *words], session.event()
        taken = seconds(lambda: subprocess.run(command, input=given, env=home.env, check=True))
        settle(home)
        return taken

    times = interleaved(
        31,
        bare=lambda: run("-c", "pass"),
        hook=lambda: run("-P", "-m", "onward.hooks", "turn", "--as", "claude"),
    )
    assert home.json("list")["handoffs"], "The hook saved nothing."
    detail = f"{times['hook'] * 1000:.0f} ms against {times['bare'] * 1000:.0f} ms"
    ratio = times["hook"] / times["bare"]
    yield Figure("the hook after a turn / a bare Python start", ratio, at_most=3, detail=detail)


def _sizes(folder: Path) -> Iterator[Figure]:
    often, once, empty = (Home(folder / name) for name in ("often", "once", "empty"))
    session = Session(often, folder, folder)
    with mock.patch.dict(os.environ, ONWARD_HOME=str(often.folder)):
        for number in range(SAVES):
            session.takes_a_turn(number).save_here()
    with mock.patch.dict(os.environ, ONWARD_HOME=str(once.folder)):
        session.save_here()
    unread = stored_bytes(often)
    often.run("verify", often.json("list")["handoffs"][0]["reference"])
    # What any home costs is no part of either.
    empty.save({"objective": "None"})
    many, one = (
        size - stored_bytes(empty)
        for size in (max(unread, stored_bytes(often)), stored_bytes(once))
    )
    detail = f"{many / 1000:.0f} KB against {one / 1000:.0f} KB"
    yield Figure(f"stored by {SAVES} saves / by one at the end", many / one, 0, 3, detail)


def measure(folder: Path) -> Iterator[Figure]:
    yield from _waits(folder)
    yield from _sizes(folder)
