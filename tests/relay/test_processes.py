"""Racing, killing and filling real relays, on both databases."""

import contextlib
import resource
import subprocess
import sys

import pytest

from onward.core.wire import NewSlot
from tests.postgres import Postgres
from tests.refusals import refused
from tests.relay.support import ALL, Database, Load, client, create, entry, outcomes, until
from tests.support import environment

pytestmark = pytest.mark.anyio

RACERS = """
import asyncio, os, sys
from onward.core.wire import Sealed
from onward.relay.service import Service

async def main():
    relay = await Service.open(sys.argv[1])
    print("ready", flush=True)
    for line in sys.stdin:
        heads = [os.urandom(8) for _ in range(8)]
        calls = [relay.append(line.strip(), "edit", 2, Sealed(head)) for head in heads]
        results = await asyncio.gather(*calls, return_exceptions=True)
        print(*(getattr(r, "reason", head.hex()) for r, head in zip(results, heads)), flush=True)
    await relay.aclose()

asyncio.run(main())
"""


@pytest.fixture(autouse=True)
def _no_retries(monkeypatch):
    monkeypatch.setattr("onward.client.http.RETRY_DELAYS", ())


async def test_of_32_writers_through_one_server_one_wins(database, tmp_path):
    with database.server(tmp_path) as server:
        async with client(server) as relay:
            log = await create(relay)
            for seq in 2, 3, 4:
                won, lost = await outcomes(
                    relay.append(log, "edit", seq, entry()) for _ in range(32)
                )
                assert ([info.length for info in won], lost) == ([seq], ["conflict"] * 31)


async def test_of_32_writers_in_four_embedded_processes_one_wins(on_sqlite, node):
    command = [sys.executable, "-c", RACERS, on_sqlite.place]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with contextlib.ExitStack() as stack:
        # They also race to make the file.
        racers = [
            stack.enter_context(subprocess.Popen(command, env=environment(), **pipes))
            for _ in range(4)
        ]
        assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 4
        relay = await node(on_sqlite)
        for _ in range(10):
            log = await create(relay)
            for racer in racers:
                print(log, file=racer.stdin, flush=True)
            answers = [word for racer in racers for word in racer.stdout.readline().split()]
            winner = (await relay.read(log, "view", ALL)).entries[1].head.hex()
            assert sorted(answers) == sorted([winner] + ["conflict"] * 31)
    assert [racer.returncode for racer in racers] == [0] * 4


async def test_a_killed_relay_loses_no_acknowledged_write(database, tmp_path, node):
    with database.server(tmp_path) as server:
        async with client(server) as relay:
            code = (await relay.put_slot(NewSlot("code", "text", 600))).code
            await relay.take_slot(code)
            load = Load(relay)
            await until(lambda: len(load.acknowledged) > 200)
            server.process.kill()
            assert set(await load.writers) == {"unreachable"}
    survivor = await node(database)
    await load.check(survivor)
    with refused("not_found_or_expired"):
        await survivor.take_slot(code)


async def test_a_crash_of_postgres_loses_no_acknowledged_write(node):
    # The relay overrides this setting, under which a crash would lose the latest commits.
    with Postgres(synchronous_commit="off") as cluster:
        relay = await node(Database(cluster.url()))
        assert await relay.store._pool.fetch("SHOW synchronous_commit") == [("on",)]
        load = Load(relay)
        await until(lambda: len(load.acknowledged) > 200)
        cluster.stop("immediate")
        assert set(await load.writers) == {"unavailable"}
        cluster.start()
        await load.check(relay)
        await relay.aclose()


def limit_files(process, size):
    """Writing past `size` in any file then fails, as on a full disk."""
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


async def test_a_full_disk_under_sqlite_refuses_and_loses_nothing(on_sqlite, tmp_path):
    with on_sqlite.server(tmp_path, TEST_NO_FORK=1) as server:
        async with client(server) as relay:
            code = (await relay.put_slot(NewSlot("code", "text", 600))).code
            limit_files(server.process, 1_000_000)
            load = Load(relay)
            assert set(await load.writers) == {"unavailable"}
            limit_files(server.process, 1)
            with refused("unavailable"):
                await relay.take_slot(code)
            await load.check(relay)
            assert on_sqlite.count("entries") == len(load.acknowledged)
            limit_files(server.process, resource.RLIM_INFINITY)
            assert (await relay.take_slot(code)).text == "text"
            await create(relay)
    assert on_sqlite.sql("PRAGMA integrity_check") == [("ok",)]


async def test_a_full_disk_under_postgres_refuses_and_loses_nothing(node):
    with Postgres() as cluster:
        cluster.stop()
        cluster.start(file_limit=17 * 2**20)
        database = Database(cluster.url())
        relay = await node(database)
        await create(relay, entry(15 * 2**20))
        load = Load(relay)
        assert set(await load.writers) == {"unavailable"}
        await load.check(relay)
        assert database.count("entries") == len(load.acknowledged) + 1
        await relay.aclose()
