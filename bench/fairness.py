"""Other callers' reads, and a worker's memory, while one caller does its worst.

That caller holds 1,000 stalled connections throughout. It sends each kind of costly request in
turn, on four connections, and at last all kinds together, beside half-sent uploads and downloads
that it never reads. wrk reads 4 KB entries on 32 connections meanwhile, and before each turn too,
which gives the quiet figure. BENCH_SECONDS sets another length for each.
"""

import contextlib
import http.client
import json
import os
import re
import socket
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import click
import msgspec
import psutil

from bench import load
from bench.harness import NEW_LOG, TOKEN, Figure
from onward.core import wire
from onward.core.operations import MAX_OPERATIONS
from onward.core.state import MAX_ITEMS, MAX_MARKDOWN_CHARS
from onward.home import DATABASE
from onward.server.run import allow_many_connections
from tests.hosted.support import call
from tests.relay.support import DAY, new_id
from tests.support import Server

STALLED = 1_000
AT_ONCE = 4
# Among the slowest texts to search for secrets.
_SLOW_TEXT = "mysql -"
_HEADERS = {
    "Authorization": f"Bearer {TOKEN}",
    "Content-Type": "application/json",
    "X-Forwarded-For": "192.0.2.1",
}


class Request(NamedTuple):
    """`done` is in the answer of one that the relay carried out, or refused for what it holds."""

    method: str
    path: str
    body: bytes | None = None
    done: bytes = b""

    def send(self, port: int) -> bool:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 300)) as connection:
            connection.request(self.method, self.path, self.body, _HEADERS)
            response = connection.getresponse()
            answer = response.read(65_536)
            while response.read(65_536):
                pass
            return response.status == 200 and self.done in answer

    @property
    def head(self) -> bytes:
        fields = _HEADERS | {"Host": "127.0.0.1", "Content-Length": str(len(self.body or b""))}
        lines = [f"{self.method} {self.path} HTTP/1.1", *(f"{k}: {v}" for k, v in fields.items())]
        return "\r\n".join([*lines, "", ""]).encode()


def _tool(name: str, done: bytes, **arguments: Any) -> Request:
    params = {"name": name, "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return Request("POST", "/mcp", msgspec.json.encode(message), done)


def _kinds(relay: Server) -> dict[str, Request]:
    largest = wire.Sealed(b"head", [os.urandom(wire.MAX_ENTRY_BYTES - 4)])
    body = msgspec.json.encode(msgspec.structs.replace(NEW_LOG, entry=largest))
    upload, long = Request("PUT", f"/api/logs/{new_id()}", body), f"/api/logs/{new_id()}"
    upload.send(relay.port)
    Request("PUT", long, msgspec.json.encode(NEW_LOG)).send(relay.port)
    entry = msgspec.json.encode(wire.Sealed(b"head", [bytes(wire.PAGE_BYTES // wire.PAGE_ENTRIES)]))
    for seq in range(2, wire.PAGE_ENTRIES + 1):
        Request("PUT", f"{long}/entries/{seq}", entry).send(relay.port)

    marks = [f"<{number}>" for number in range(MAX_OPERATIONS)]
    link = call(relay.url, "stage_handoff", markdown="🧾" + "a " * 950_000 + "".join(marks))["url"]
    # The last finds nothing, so the same call can do all of its work again.
    edits = [{"op": "replace_text", "find": mark, "value": "b"} for mark in [*marks[1:], "<>"]]
    write = {"link": link, "baseVersion": 1, "note": "", "operations": edits}
    slow = _SLOW_TEXT * (MAX_MARKDOWN_CHARS // len(_SLOW_TEXT))
    code = json.dumps({"content": slow[: wire.MAX_CODE_BYTES]}).encode()
    return {
        "the largest upload": upload,
        "the largest entry": Request("GET", f"{upload.path}?bodies=last"),
        "the largest part": Request("GET", f"{upload.path}/entries/1/parts/0"),
        "the fullest page": Request("GET", f"{long}?first=1&bodies=all"),
        "the longest code": Request("POST", "/api/codes", code),
        "the longest document": _tool("stage_handoff", b"created", markdown=slow),
        "the most edits": _tool("stage_contribution", b"does not occur", **write),
        "a search": _tool("read_handoff", b'"isError":false', link=link, query="a b"),
        "the most values": _tool("stage_handoff", b"too_large", tasks=[[]] * 4_000_000),
        "the most items": _tool("stage_handoff", b"created", **_full_state()),
        "small and slow": _tool("stage_handoff", b"created", markdown=slow[:700]),
    }


def _full_state() -> dict[str, Any]:
    items = {"tasks": "title", "decisions": "decision", "ruledOut": "option", "sources": "title"}
    return {"objective": "a"} | {
        name: [{field: f"{number} " * 900} for number in range(MAX_ITEMS)]
        for name, field in items.items()
    }


@contextlib.contextmanager
def _stalled(port: int, starts: list[bytes]) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        for start in starts:
            held.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(start)
        yield


def _keep_sending(port: int, requests: list[Request], seconds: float) -> int:
    """How many were carried out."""
    end = time.monotonic() + seconds

    def repeat(request: Request) -> int:
        done = 0
        while time.monotonic() < end:
            done += request.send(port)
        return done

    with ThreadPoolExecutor(len(requests)) as pool:
        return sum(pool.map(repeat, requests))


def _peak_megabytes(pid: int) -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def measure(folder: Path) -> Iterator[Figure]:
    allow_many_connections()
    seconds = float(os.environ.get("BENCH_SECONDS", 5))
    ids = load.fill(folder / DATABASE, [DAY] * 1_000)
    reads = load.script(folder / "reads.lua", load.READ, ids)
    quiet, loaded, runners = [], {}, 0.0
    with Server(folder, "--trusted-proxies", "127.0.0.1") as relay:
        port, kinds = relay.port, _kinds(relay)
        upload, download = kinds["the largest upload"], kinds["the largest part"]
        assert upload.body
        silent = [b"", upload.head[:-2], Request("PUT", upload.path, b"{}").head, b"GET /"]
        half_sent = [upload.head + upload.body[: len(upload.body) // 2]] * 20
        turns: dict[str, tuple[list[Request], list[bytes]]] = {
            name: ([request] * AT_ONCE, []) for name, request in kinds.items()
        }
        turns["all kinds"] = [*kinds.values()], []
        turns["all kinds, beside half-sent uploads"] = [*kinds.values()], half_sent
        turns["all kinds, beside unread downloads"] = [*kinds.values()], [download.head] * 100
        for name, (requests, stalls) in turns.items():
            with load.Run(relay.url, reads) as calm:
                time.sleep(seconds / 2)
            starts = silent * (STALLED // len(silent)) + stalls
            with load.Run(relay.url, reads) as pressed, _stalled(port, starts):
                done = _keep_sending(port, requests, seconds)
            if not done:
                raise click.ClickException(f"The relay carried out nothing of {name}.")
            quiet.append(calm.p99_ms)
            loaded[name] = pressed.p99_ms, done
            children = psutil.Process(relay.process.pid).children()
            runners = max(runners, sum(_peak_megabytes(each.pid) for each in children))
        worker = _peak_megabytes(relay.process.pid)
    usual = statistics.median(quiet)
    for name, (p99, done) in loaded.items():
        detail = f"{p99:.1f} against {usual:.1f} ms; {done} carried out"
        yield Figure(f"read p99 / quiet: {name}", p99 / usual, at_most=5, detail=detail)
    detail = f"and {runners:.0f} MB in its runner"
    yield Figure("the worker's peak, MB", worker, at_most=400, detail=detail)
