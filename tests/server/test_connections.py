"""Deadlines and the memory budget, on real sockets. Here time passes only when a test says so."""

import asyncio
import contextlib
import json
import socket
import sys

import msgspec
import pytest
import uvicorn

from onward.core.wire import MAX_ENTRY_BYTES, NewLog, Page
from onward.relay.service import Service
from onward.relay.sqlite import blobs
from onward.server import budget, connections
from onward.server.api import ENTRY_BODY
from onward.server.app import create_app, routes
from onward.server.config import Config
from onward.server.connections import STALL_SECONDS, STEP_BYTES, TICK_SECONDS
from onward.server.large import SLICE_BYTES
from onward.server.metrics import Meter, Table
from tests.relay.support import ACCESS, ALL, DAY, create, entry, new_id, until
from tests.server.support import sent
from tests.support import Server

pytestmark = pytest.mark.anyio

HEALTH = b"GET /api/health HTTP/1.1\r\nHost: relay\r\n\r\n"
LONG = STALL_SECONDS + 3 * TICK_SECONDS


def head(method, path, length=0, caller="192.0.2.1"):
    return (
        f"{method} /api/logs/{path} HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer view\r\n"
        f"X-Forwarded-For: {caller}\r\nContent-Length: {length}\r\n\r\n"
    ).encode()


async def answer(reader):
    lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()
    headers = dict(line.split(": ", 1) for line in lines[1:-1])
    return int(lines[0].split()[1]), await reader.readexactly(int(headers["content-length"]))


async def reason(reader):
    status, body = await answer(reader)
    return status, json.loads(body).get("reason")


class Worker:
    def __init__(self, server, service, port):
        self.connections, self.budget = (
            server.server_state.connections,
            server.lifespan.state["budget"],
        )
        self.service, self.port, self.writers = service, port, []

    async def connect(self, data=b""):
        client = socket.socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65_536)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.connect(("127.0.0.1", self.port))
        reader, writer = await asyncio.open_connection(sock=client)
        self.writers.append(writer)
        writer.write(data)
        return reader, writer

    async def settle(self):
        """What was sent before this has been read."""
        reader, writer = await self.connect(HEALTH)
        await answer(reader)
        writer.close()

    async def pass_time(self, seconds):
        await self.settle()
        for _ in range(int(seconds / TICK_SECONDS)):
            for each in list(self.connections):
                each.look()
            await asyncio.sleep(0)


@pytest.fixture
async def worker(tmp_path):
    config = Config(database=str(tmp_path / "relay.db"))
    async with contextlib.aclosing(await Service.open(config.database)) as service:
        app = create_app(config, service, Meter(Table(routes(config), 1), 0))
        options = {"http": connections.Connection, "log_config": None, "timeout_keep_alive": DAY}
        server = uvicorn.Server(uvicorn.Config(app, lifespan="on", **options))
        listener = socket.create_server(("127.0.0.1", 0))
        serving = asyncio.create_task(server.serve([listener]))
        await until(lambda: server.started)
        worker = Worker(server, service, listener.getsockname()[1])
        yield worker
        for writer in worker.writers:
            writer.transport.abort()
        await until(lambda: not (worker.connections or worker.budget.used))
        assert not worker.budget.by_caller
        server.should_exit = True
        await serving


async def test_a_silent_connection_and_unfinished_headers_are_ended(worker):
    silent, _ = await worker.connect()
    first, dripping = await worker.connect(HEALTH[:-2])
    second, again = await worker.connect(HEALTH)
    await answer(second)
    again.write(HEALTH[:-2])
    await worker.pass_time(STALL_SECONDS / 2)
    dripping.write(b"X-More: " + b"a" * STEP_BYTES)
    await worker.pass_time(LONG - STALL_SECONDS / 2 + TICK_SECONDS)
    assert await silent.read() == b""
    assert await reason(first) == await reason(second) == (408, "too_slow")


async def test_an_idle_connection_and_a_waiting_read_are_left_alone(worker, monkeypatch):
    monkeypatch.setattr("onward.core.wire.MAX_WAIT", DAY)
    log = await create(worker.service)
    waiting, _ = await worker.connect(head("GET", f"{log}?first=2&wait={DAY}"))
    idle, again = await worker.connect(HEALTH)
    await answer(idle)
    await worker.pass_time(2 * LONG)
    again.write(HEALTH)
    await worker.service.append(log, "edit", 2, entry())
    assert (await answer(idle))[0] == (await answer(waiting))[0] == 200


async def test_a_body_must_keep_coming(worker):
    body = msgspec.json.encode(NewLog(ACCESS, entry(4 * STEP_BYTES), DAY))
    steady, steadily = await worker.connect(head("PUT", new_id(), len(body)))
    dripped, dripping = await worker.connect(head("PUT", new_id(), len(body)))
    for at in range(0, len(body), STEP_BYTES):
        await worker.pass_time(STALL_SECONDS - 2 * TICK_SECONDS)
        steadily.write(body[at : at + STEP_BYTES])
        if not at:
            dripping.write(body[:1])
    assert (await answer(steady))[0] == 200
    assert await reason(dripped) == (408, "too_slow")


async def test_a_body_that_keeps_coming_has_an_end_too(worker, monkeypatch):
    monkeypatch.setattr(connections, "BODY_SECONDS", 2 * STALL_SECONDS)
    reader, writer = await worker.connect(head("PUT", new_id(), ENTRY_BODY))
    for _ in range(3):
        writer.write(b" " * STEP_BYTES)
        await worker.pass_time(STALL_SECONDS - 2 * TICK_SECONDS)
    assert await reason(reader) == (408, "too_slow")


@pytest.mark.parametrize("what", ["/entries/1/parts/0", "?bodies=last"])
async def test_readers_that_stop_get_no_more_than_their_share_and_are_ended(worker, what):
    log = await create(worker.service, entry(MAX_ENTRY_BYTES - 100))
    statuses = []
    for _ in range(5):
        reader, _ = await worker.connect(head("GET", log + what))
        statuses.append(int((await reader.readline()).split()[1]))
    assert set(statuses) == {200, 503} and statuses == sorted(statuses)
    assert sum(worker.budget.by_caller.values()) <= budget.CALLER_BYTES
    other, _ = await worker.connect(head("GET", log + what, caller="192.0.2.2"))
    assert len((await answer(other))[1]) >= MAX_ENTRY_BYTES - 100
    while worker.budget.used:
        await worker.pass_time(LONG)


async def test_uploads_share_one_budget_which_leaves_room_for_small_ones(worker):
    async def upload(caller, length=ENTRY_BODY):
        reader, _ = await worker.connect(head("PUT", new_id(), length, f"192.0.2.{caller}"))
        await worker.settle()
        return reader

    for caller in 1, 1, 2:
        await upload(caller)
    status, body = await answer(await upload(3))
    assert (status, json.loads(body)["retryAfter"]) == (503, 2)
    assert "too much data in flight" in json.loads(body)["message"]
    assert await reason(await upload(1, 9 << 20)) == (503, "unavailable")
    await upload(3, budget.LARGE_BYTES - worker.budget.used)
    assert worker.budget.used == budget.LARGE_BYTES
    small = msgspec.json.encode(NewLog(ACCESS, entry(), DAY))
    reader, _ = await worker.connect(head("PUT", new_id(), len(small)) + small)
    assert (await answer(reader))[0] == 200
    await worker.pass_time(LONG)
    await until(lambda: not worker.budget.used)


async def test_small_bodies_leave_room_for_other_callers(worker, monkeypatch):
    monkeypatch.setattr(budget, "CALLER_BYTES", 2 * budget.SMALL_BYTES)
    for _ in range(2):
        await worker.connect(head("PUT", new_id(), budget.SMALL_BYTES))
    await worker.settle()
    small = msgspec.json.encode(NewLog(ACCESS, entry(), DAY))
    for caller, status in ("192.0.2.1", 503), ("192.0.2.2", 200):
        reader, _ = await worker.connect(head("PUT", new_id(), len(small), caller) + small)
        assert (await answer(reader))[0] == status


async def test_a_refused_body_is_dropped_for_as_long_as_it_keeps_coming(worker):
    body = bytes(ENTRY_BODY + 1)
    reader, writer = await worker.connect(head("PUT", new_id(), len(body)))
    assert await reason(reader) == (413, "too_large")
    for _ in range(3):
        writer.write(body[:STEP_BYTES])
        await worker.pass_time(STALL_SECONDS - 2 * TICK_SECONDS)
    writer.write(body[3 * STEP_BYTES :] + HEALTH)
    assert (await answer(reader))[0] == 200


async def test_large_bodies_wait_for_their_turn_and_small_requests_do_not(worker):
    log, large = await create(worker.service, entry(4 << 20)), entry(4 << 20)
    body = msgspec.json.encode(NewLog(ACCESS, large, DAY))
    async with worker.budget._turns:
        refused, dropped = await worker.connect(head("PUT", new_id(), ENTRY_BODY + 1))
        await answer(refused)
        dropped.write(bytes(ENTRY_BODY + 1) + HEALTH)
        upload, _ = await worker.connect(head("PUT", new_id(), len(body)) + body)
        download, _ = await worker.connect(head("GET", f"{log}/entries/1/parts/0"))
        answers = [asyncio.create_task(answer(each)) for each in (refused, upload, download)]
        for _ in range(200):
            await worker.settle()
        assert not any(each.done() for each in answers)
    assert [status for status, _ in await asyncio.gather(*answers)] == [200] * 3


async def test_large_reads_queue_by_caller_and_end_with_theirs(worker, monkeypatch):
    logs = [await create(worker.service, entry(400_000)) for _ in range(2)]
    loaded, usual = [], blobs.Column.load
    monkeypatch.setattr(blobs.Column, "load", lambda *it: loaded.append(it[2]) or usual(*it))
    monkeypatch.setattr(worker.service.store._reader, "_large", disk := asyncio.Lock())

    async def ask(log, caller):
        connection = await worker.connect(head("GET", f"{log}/entries/1/parts/0", caller=caller))
        await worker.settle()
        return connection

    async with disk:
        first, *leaving, last = [await ask(logs[0], "192.0.2.1") for _ in range(5)]
        other = await ask(logs[1], "192.0.2.2")
        for _, writer in leaving:
            writer.close()
        await worker.settle()
    assert [(await answer(reader))[0] for reader, _ in (first, other, last)] == [200] * 3
    assert len(loaded) == 3 and loaded[0] == loaded[2] != loaded[1]


async def test_a_body_of_no_declared_length_is_counted_as_it_comes(worker, monkeypatch):
    monkeypatch.setattr(budget, "CALLER_LARGE_BYTES", 200_000)
    start = head("PUT", new_id()).replace(b"Content-Length: 0", b"Transfer-Encoding: chunked")
    reader, _ = await worker.connect(start + b"10000\r\n%b\r\n" % (b" " * 0x10000) * 8)
    assert await reason(reader) == (503, "unavailable")


async def test_endless_headers_and_endless_pipelining_are_cut_off(worker):
    reader, _ = await worker.connect(HEALTH[:-2] + b"a: b\r\n" * 12_000)
    assert await reason(reader) == (413, "too_large")
    reader, _ = await worker.connect(HEALTH * 8)
    assert [(await answer(reader))[0] for _ in range(8)] == [200] * 8
    reader, _ = await worker.connect(HEALTH * 1_000)
    with contextlib.suppress(ConnectionResetError):
        assert await reader.read() == b""


@pytest.mark.parametrize("size", [100_000, 589_823, 589_824, 589_825])
@pytest.mark.parametrize("escape", [b"/", rb"\/", rb"\u002f"])
async def test_a_large_entry_comes_back_as_it_was_sent(worker, size, escape):
    log, sealed = new_id(), entry(size, 0, 5, size)
    body = msgspec.json.encode(NewLog(ACCESS, sealed, DAY)).replace(b"/", escape)
    reader, writer = await worker.connect(head("PUT", log, len(body)) + body)
    assert (await answer(reader))[0] == 200
    await worker.service.append(log, "edit", 2, entry())
    writer.write(head("GET", f"{log}?first=1&bodies=all") + head("GET", f"{log}/entries/1/parts/3"))
    page = msgspec.json.decode((await answer(reader))[1], type=Page)
    assert page.entries == (await worker.service.read(log, "view", ALL)).entries
    assert [page.entries[0].body, (await answer(reader))[1]] == sealed.parts[::3]


@pytest.mark.parametrize(
    ("part", "status"),
    [
        (b'"%b=AAAA"' % (b"A" * (SLICE_BYTES - 1)), 400),
        (b'"%b"' % (b"A" * 300_001), 400),
        (b'"%b!AAA"' % (b"A" * 300_000), 400),
        (b"1" + b" " * 300_000, 400),
        (b'"",' * 100_000 + b'""', 413),
    ],
    ids=["padding inside", "cut short", "not base64", "a number", "countless parts"],
)
async def test_a_large_entry_that_is_malformed_is_refused(worker, part, status):
    body = msgspec.json.encode(NewLog(ACCESS, entry(0), DAY)).replace(b'[""]', b"[%b]" % part)
    reader, _ = await worker.connect(head("PUT", new_id(), len(body)) + body)
    assert (await answer(reader))[0] == status


def test_a_real_relay_keeps_these_deadlines_by_itself(tmp_path):
    hurried = (
        "from onward.server import connections as c; c.TICK_SECONDS = c.STALL_SECONDS = 0.05;"
        "from onward.cli.main import main; main()"
    )
    relay = Server(tmp_path, program=[sys.executable, "-c", hurried])
    with relay, sent(relay.port, "") as silent:
        assert silent.recv(1) == b""
