"""Costly calls on /mcp run in a process of their own, which ends when their caller leaves."""

import asyncio
import json
import socket
import sys

import psutil
import pytest

from onward import Client
from onward.core import effort
from onward.server.hosting import ALLOWANCE
from onward.server.mcp import MAX_ENVELOPE_BYTES
from tests.hosted.support import call, fetch, post
from tests.relay.support import Database
from tests.server.support import BEHIND_A_PROXY, Caller, until
from tests.spaces.support import hosted, launched
from tests.support import Server

pytestmark = pytest.mark.slow

MARKS = [f"<{number}>" for number in range(2_000)]
DOCUMENT = "🧾" + "a" * 1_900_000 + "".join(MARKS)
EDITS = [{"op": "replace_text", "find": mark, "value": "b"} for mark in MARKS]


@pytest.fixture
def relay(tmp_path):
    # No limit ends a call, so a slow machine fails no test.
    patient = (
        "from onward.tools import table; from onward.server import runners;"
        "table.CALL_SECONDS = runners.QUEUE_SECONDS = 3600;"
        "from onward.cli.main import main; main()"
    )
    with Server(tmp_path / "relay", *BEHIND_A_PROXY, program=[sys.executable, "-c", patient]) as it:
        it.worker = psutil.Process(it.process.pid)
        yield it


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def begun(relay, name, arguments, caller="192.0.2.1"):
    """A connection on which the call has been sent."""
    params = {"name": name, "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    connection = socket.create_connection(("127.0.0.1", relay.port))
    connection.sendall(
        f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        f"X-Forwarded-For: {caller}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    )
    return connection


def test_the_worker_spends_next_to_nothing_on_a_costly_call(relay):
    link = call(relay.url, "stage_handoff", markdown=DOCUMENT)["url"]
    [runner] = relay.worker.children()
    before = cpu_seconds(relay.worker), cpu_seconds(runner)
    write = {"link": link, "baseVersion": 1, "note": "", "operations": EDITS, "requestId": "a"}
    assert call(relay.url, "stage_contribution", **write)["version"] == 2
    assert cpu_seconds(relay.worker) - before[0] < (cpu_seconds(runner) - before[1]) / 3
    assert call(relay.url, "read_handoff", link=link, query="bbb")["version"] == 2


def test_a_small_call_needs_no_runner_unless_what_it_reads_expands(relay, tmp_path):
    small = call(relay.url, "stage_handoff", objective="Small")["url"]
    assert call(relay.url, "read_handoff", link=small)["objective"] == "Small"
    assert relay.worker.children() == []
    with Client(home=tmp_path / "home", relay=relay.url) as client:
        link = client.save({"markdown": "a" * 2_000_000}).url
    assert call(relay.url, "read_handoff", link=link)["nextOffset"]
    assert len(relay.worker.children()) == 1


def test_a_long_call_that_is_repeated_creates_once(relay):
    state = {"markdown": "a" * 2 * MAX_ENVELOPE_BYTES, "requestId": "a"}
    assert call(relay.url, "stage_handoff", **state) == call(relay.url, "stage_handoff", **state)


def open_requests(relay):
    """Apart from the one that asks."""
    return Caller(relay.url).metric("onward_open_requests") - 1


@pytest.mark.parametrize("size", [5_000, 100_000], ids=["short", "long"])
def test_a_callers_costly_calls_leave_a_runner_for_others_and_end_when_it_leaves(relay, size):
    costly = {"markdown": "a," * size}
    assert call(relay.url, "stage_handoff", **costly)["status"] == "created"
    [runner] = relay.worker.children()
    # Stopped, it stands for a call that takes for ever.
    runner.suspend()
    with begun(relay, "stage_handoff", costly), begun(relay, "stage_handoff", costly):
        until(lambda: open_requests(relay) == 2)
        assert call(relay.url, "stage_handoff", objective="Small")["status"] == "created"
        assert call(relay.url, "stage_handoff", **costly)["status"] == "created"
    until(lambda: not (open_requests(relay) or runner.is_running()))
    assert Database(relay.folder / "relay.db").count("logs") == 3


def test_a_runner_that_died_is_replaced_and_none_outlives_its_worker(relay):
    costly = {"markdown": "a" * 100_000}
    call(relay.url, "stage_handoff", **costly)
    [runner] = relay.worker.children()
    runner.kill()
    until(lambda: runner.status() == psutil.STATUS_ZOMBIE)
    assert call(relay.url, "stage_handoff", **costly)["status"] == "created"
    [runner] = relay.worker.children()
    relay.process.kill()
    until(lambda: not runner.is_running() or runner.status() == psutil.STATUS_ZOMBIE)


def test_what_would_be_costly_only_to_parse_is_refused(relay):
    result = call(relay.url, "stage_handoff", objective="a", tasks=[[]] * 1_000_000)
    assert result["reason"] == "too_large"
    padding = {"_meta": {"a": "a" * MAX_ENVELOPE_BYTES}}
    assert post(relay.url, "tools/list", padding).json()["reason"] == "too_large"
    broken = fetch(f"{relay.url}/mcp", "POST", content="[" * 2 * MAX_ENVELOPE_BYTES)
    assert broken.json()["reason"] == "invalid_input"


@pytest.mark.anyio
async def test_a_long_first_sync_runs_apart_and_its_wait_holds_no_runner(relay, tmp_path):
    async with launched(tmp_path, relay.url) as team:
        echo = hosted(relay.url, await team.bo.space_key("Echo"))
        for number in range(ALLOWANCE // effort.PER_ENTRY // 2):
            await team.asked(context=str(number))
        waiting = asyncio.create_task(asyncio.to_thread(echo, "task_inbox", waitSeconds=20))
        [runner] = await asyncio.to_thread(until, relay.worker.children)
        made = await asyncio.to_thread(call, relay.url, "stage_handoff", markdown="a" * 100_000)
        assert (made["status"], relay.worker.children()) == ("created", [runner])
        task_id = await team.asked(to="Echo")
        assert "toTake" in await waiting
        # The runner's fold came back, so the worker goes on from there by itself.
        runner.suspend()
        assert echo("task_claim", taskId=task_id)["taskId"] == task_id
        runner.resume()


def test_refused_calls_leave_their_arguments_in_no_process(relay):
    def refuse(times):
        for _ in range(times):
            assert call(relay.url, "stage_handoff", tasks=[[]] * 2_000_000)["reason"] == "too_large"
        return [each.memory_info().rss for each in (relay.worker, *relay.worker.children())]

    # The twenty bodies have 160 MB.
    for before, after in zip(refuse(2), refuse(20), strict=True):
        assert after - before < 80e6
