"""Reads on SQLite with a million logs stored, and while 100,000 more are swept.

Every log holds one 4 KB entry, which needs 5 GB of disk, and each read picks among all that stay.
The database is read through before each figure, so that the system can cache it. Some systems drop
it again with memory free, so the reads are also measured with that done before each round.
The logs to be swept are every eleventh, so they lie all over the file. Latency is wrk's, under 32
busy connections: for ten seconds before they expire, and from then until the last one is gone.
BENCH_LOGS sets another size.
"""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import load
from bench.harness import Figure, interleaved, rate, seconds
from tests.relay.support import DAY, Database

_ALL_THAT_A_READ_NEEDS = [
    "SELECT count(*) FROM entries WHERE head || body = head",
    "SELECT sum(length(access)) FROM logs",
    # Walks the index of ids.
    "SELECT id FROM logs ORDER BY id LIMIT 1 OFFSET (SELECT count(*) FROM logs)",
]


def _read_from_disk() -> float:
    """Megabytes since the machine started, which shows how much of the database was not cached."""
    counters = dict(line.split() for line in Path("/proc/vmstat").read_text().splitlines())
    return int(counters["pgpgin"]) / 1024


def at_scale(folder: Path, small: Database, large: Database) -> Iterator[Figure]:
    count = int(os.environ.get("BENCH_LOGS", 1_000_000))
    ttls = ([2 * DAY] * 10 + [DAY]) * (count // 10)
    staying = [
        each for each, ttl in zip(load.fill(large.place, ttls), ttls, strict=True) if ttl > DAY
    ]
    many = load.script(folder / "many.lua", load.READ, staying)
    few = load.script(folder / "few.lua", load.READ, load.fill(small.place, [DAY] * 1_000))
    os.sync()

    def read_through() -> None:
        for query in _ALL_THAT_A_READ_NEEDS:
            large.sql(query)

    def sweep() -> None:
        while large.sql("SELECT min(expires_at) FROM logs")[0][0] < time.time() * 1000:
            time.sleep(0.5)

    def compared(how_often: str, prepare: Callable[[], None]) -> Figure:
        from_disk: list[float] = []

        def among_many() -> float:
            prepare()
            before, result = _read_from_disk(), rate(big.url, many)
            from_disk.append(_read_from_disk() - before)
            return result

        rates = interleaved(5, few=lambda: rate(little.url, few), many=among_many)
        detail = f"{rates['many']:,.0f} against {rates['few']:,.0f} a second"
        detail += f"; {sum(from_disk):,.0f} MB came from disk"
        name = f"reads among {count:,} / 1,000, cached {how_often}"
        return Figure(name, rates["many"] / rates["few"], at_least=0.8, detail=detail)

    with small.server(folder / "small") as little, large.server(folder / "large") as big:
        read_through()
        yield compared("once", lambda: None)
        yield compared("each round", read_through)

        read_through()
        # Far enough off for this update to be written out, and for the ten seconds.
        due = time.time() + 25
        large.sql(f"UPDATE logs SET expires_at = {int(due * 1000)} WHERE ttl = {DAY}")
        os.sync()
        time.sleep(max(due - 10.5 - time.time(), 0))
        with load.Run(big.url, many) as calm:
            time.sleep(due - time.time())
        before = _read_from_disk()
        with load.Run(big.url, many) as sweeping:
            took = seconds(sweep)
    detail = f"{sweeping.p99_ms:.1f} against {calm.p99_ms:.1f} ms; the sweep took {took:.0f} s"
    detail += f"; {_read_from_disk() - before:,.0f} MB came from disk"
    name = f"read p99 in a sweep of {count // 10:,} / before it"
    yield Figure(name, sweeping.p99_ms / calm.p99_ms, at_most=2, detail=detail)


def measure(folder: Path) -> Iterator[Figure]:
    return at_scale(folder, Database(folder / "small.db"), Database(folder / "large.db"))
