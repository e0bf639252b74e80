"""What the topics share: figures, interleaved rounds, load, and servers to compare against."""

import contextlib
import os
import re
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from onward.core.wire import Access, NewLog, Sealed, token_hash
from tests import programs

ENTRY_BYTES = 4_096
CONNECTIONS = 32
TOKEN = "0" * 64
ENTRY = Sealed(os.urandom(512), [os.urandom(ENTRY_BYTES - 512)])
NEW_LOG = NewLog(Access(*[token_hash(TOKEN)] * 3), ENTRY, ttl=86_400)


class Figure(NamedTuple):
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        at_most = self.value if self.at_most is None else self.at_most
        return (self.at_least or 0) <= self.value <= at_most

    def __str__(self) -> str:
        target = f">= {self.at_least:g}" if self.at_least else f"<= {self.at_most:g}"
        verdict = "met" if self.met else "MISSED"
        return f"{self.name:<50} {self.value:>7.2f}  {target:<8} {verdict:<7} {self.detail}"


def interleaved(rounds: int, **measures: Callable[[], float]) -> dict[str, float]:
    """Each measure's median. They take turns, after one unrecorded round, to share the noise."""
    taken = [{name: run() for name, run in measures.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(each[name] for each in taken[1:]) for name in measures}


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def cpu_seconds(action: Callable[[], object]) -> float:
    started = time.process_time()
    action()
    return time.process_time() - started


def megabytes(pid: int) -> float:
    """A process's resident memory."""
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) * 1024 / 1e6


def rate(url: str, script: Path, duration: int = 2) -> float:
    """Requests a second under wrk, whose Lua `script` makes them. Any failure spoils the run."""
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{duration}s", "--timeout=10s", "-s", str(script)]
    report = subprocess.check_output([programs.find("wrk"), *options, url], text=True)
    found = re.search(r"Requests/sec:\s+([\d.]+)", report)
    if not found or "Non-2xx" in report or "Socket errors" in report:
        raise click.ClickException(f"Requests failed under load:\n{report}")
    return float(found[1])


@contextlib.contextmanager
def listening(command: Callable[[int], Sequence[str]], cwd: Path | None = None) -> Iterator[int]:
    """Run `command(port)` for a free loopback port, and yield that once it accepts."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(command(port), cwd=cwd, stdout=subprocess.DEVNULL) as process:
        try:
            while not _accepts(port):
                if process.poll() is not None:
                    raise click.ClickException(f"{command(port)} did not start.")
                time.sleep(0.05)
            yield port
        finally:
            process.terminate()


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
