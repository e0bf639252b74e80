"""wrk's scripts for the relay's API, and databases filled in bulk."""

import os
import re
import signal
import subprocess
from pathlib import Path

import click
import msgspec

from bench.harness import CONNECTIONS, ENTRY, ENTRY_BYTES, NEW_LOG, TOKEN
from onward.core.keys import to_base32
from onward.relay import rules
from onward.relay.bulk import Rows
from onward.relay.postgres import bulk as postgres_bulk
from onward.relay.sqlite import bulk as sqlite_bulk
from tests import programs

# Seeded from the system, or a later round would repeat the requests of an earlier one.
_PRELUDE = f"""
local seed = io.open("/dev/urandom", "rb"):read(4)
math.randomseed(seed:byte(1) + 256 * (seed:byte(2) + 256 * (seed:byte(3) + 256 * seed:byte(4))))
local headers = " HTTP/1.1\\r\\nHost: relay\\r\\nAuthorization: Bearer {TOKEN}\\r\\n"
function send(method, path, body)
  local length = body and "Content-Length: " .. #body .. "\\r\\n" or ""
  return method .. " /api/" .. path .. headers .. length .. "\\r\\n" .. (body or "")
end
function any_of(ids)
  local at = 26 * math.random(#ids / 26)
  return ids:sub(at - 25, at)
end
function new_id()
  local id = {{}}
  for i = 1, 26 do id[i] = string.char(math.random(97, 122)) end
  return table.concat(id)
end
function done(summary, latency) print("p99: " .. latency:percentile(99)) end
"""


def script(path: Path, request: str, ids: list[str] | None = None) -> Path:
    """`request` is the body of a Lua function, which can use `ids` and the prelude above."""
    listed = path.with_suffix(".ids")
    listed.write_text("".join(ids or []))
    path.write_text(
        f'{_PRELUDE}local ids = io.open([[{listed}]]):read("*a")\n'
        f"function request()\n{request}\nend"
    )
    return path


READ = 'return send("GET", "logs/" .. any_of(ids) .. "?bodies=last")'


def create(ttl: int | None = NEW_LOG.ttl) -> str:
    body = msgspec.json.encode(msgspec.structs.replace(NEW_LOG, ttl=ttl)).decode()
    return f"""return send("PUT", "logs/" .. new_id(), '{body}')"""


class Run:
    """wrk, from now until the `with` block ends."""

    def __init__(self, url: str, script: Path, connections: int = CONNECTIONS) -> None:
        options = ["-t1", f"-c{connections}", "-d2h", "--timeout=30s", "-s", str(script)]
        command = [programs.find("wrk"), *options, url]
        self._wrk = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self._wrk.send_signal(signal.SIGINT)
        report = self._wrk.communicate()[0]
        found = re.search(r"(\d+) requests in.*p99: (\d+)", report, re.S)
        if not found or "Non-2xx" in report or "Socket errors" in report:
            raise click.ClickException(f"Requests failed under load:\n{report}")
        self.requests, self.p99_ms = int(found[1]), int(found[2]) / 1000


def fill(database: Path | str, ttls: list[int]) -> list[str]:
    """Store a log of one entry for each ttl, the way a restore does. TOKEN opens them."""
    ids = [to_base32(os.urandom(16)) for _ in ttls]
    now, access = rules.clock(), rules.pack_access(NEW_LOG.access)
    rows = Rows(
        (
            (log_id, access, ttl, rules.expiry(ttl, now), 1, ENTRY_BYTES, now)
            for log_id, ttl in zip(ids, ttls, strict=True)
        ),
        ((log_id, 1, now, ENTRY.head, ENTRY.parts[0]) for log_id in ids),
        (),
    )
    if isinstance(database, Path):
        sqlite_bulk.load(database, rows, journal="delete")
    else:
        postgres_bulk.load(database, rows)
    return ids
