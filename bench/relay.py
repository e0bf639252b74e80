"""One worker's reads and durable creates on SQLite against a bare route, and its idle memory.

wrk keeps 32 connections busy for a second at a time, taking the three in turn; each rate is the
median of 21 rounds. A read fetches the 4 KB entry of one of 1,000 logs, with its token checked.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from bench import load
from bench.harness import Figure, interleaved, listening, megabytes, rate
from tests.relay.support import DAY, Database
from tests.support import ROOT


def against_bare(folder: Path, database: Database, read: float, create: float) -> Iterator[Figure]:
    reads = load.script(folder / "reads.lua", load.READ, load.fill(database.place, [DAY] * 1_000))
    creates = load.script(folder / "creates.lua", load.create())
    with (
        database.server(folder) as relay,
        listening(lambda port: [sys.executable, "-m", "bench.bare", str(port)], ROOT) as bare,
    ):
        yield Figure("idle relay, MB", megabytes(relay.process.pid), at_most=120)
        rates = interleaved(
            21,
            bare=lambda: rate(f"http://127.0.0.1:{bare}", reads, 1),
            reads=lambda: rate(relay.url, reads, 1),
            creates=lambda: rate(relay.url, creates, 1),
        )
    for key, name, target in ("reads", "reads", read), ("creates", "durable creates", create):
        detail = f"{rates[key]:,.0f} against {rates['bare']:,.0f} a second"
        yield Figure(f"{name} / bare route", rates[key] / rates["bare"], target, detail=detail)


def measure(folder: Path) -> Iterator[Figure]:
    return against_bare(folder, Database(folder / "relay.db"), read=0.8, create=0.3)
