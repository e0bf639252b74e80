"""What is particular to PostgreSQL: several nodes, their secret, and lost connections."""

import asyncio
import contextlib
import itertools
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from onward.core.wire import MAX_WAIT, NewSlot, Range
from onward.relay import rules
from onward.relay.postgres import schema
from onward.relay.service import Service
from tests.refusals import refused
from tests.relay.support import (
    ALL,
    SECRET,
    Database,
    client,
    create,
    entry,
    outcomes,
    until,
    waiting,
)
from tests.support import Home

pytestmark = pytest.mark.anyio

LISTENERS = "FROM pg_stat_activity WHERE query LIKE 'LISTEN%' AND datname = current_database()"


@pytest.fixture
def database(on_postgres):
    return on_postgres


async def test_two_servers_that_start_at_once_act_as_one(database, tmp_path):
    servers = [database.server(tmp_path / name, ONWARD_LIMITS="team creates=20") for name in "ab"]
    async with contextlib.AsyncExitStack() as stack:
        list(ThreadPoolExecutor().map(stack.enter_context, servers))
        a, b = [await stack.enter_async_context(client(server)) for server in servers]
        log = await create(a)
        waiter = asyncio.create_task(b.read(log, "view", Range(first=2, wait=MAX_WAIT)))
        won, lost = await outcomes(at.append(log, "edit", 2, entry()) for at in [a, b] * 16)
        assert (len(won), lost) == (1, ["conflict"] * 31)
        assert (await waiter).length == 2

        code = (await a.put_slot(NewSlot("code", "text", 600))).code
        won, lost = await outcomes(at.take_slot(code) for at in [b, a] * 8)
        assert (len(won), lost) == (1, ["not_found_or_expired"] * 15)

        won, lost = await outcomes(create(at) for at in [a, b] * 16)
        assert (len(won), lost) == (18, ["rate_limited"] * 14)


async def test_a_node_with_another_secret_does_not_start(relay, database, tmp_path):
    stranger = Home(tmp_path / "stranger", ONWARD_DATABASE=database.place)
    assert "ONWARD_SECRET" in stranger.run("serve", "--port", 0, status=1).stderr
    assert SECRET.encode() not in database.sql("SELECT fingerprint FROM relay")[0][0]


async def test_no_wake_up_is_lost_while_the_listener_is_away(relay, other, database, monkeypatch):
    monkeypatch.setattr("onward.relay.postgres.pool._RECONNECT_SECONDS", 1)
    log = await create(relay)
    await until(lambda: database.sql(f"SELECT count(*) {LISTENERS}") == [(2,)])
    waiter = await waiting(other, log, 2)
    database.sql(f"SELECT pg_terminate_backend(pid, 30000) {LISTENERS}")
    await relay.append(log, "edit", 2, entry())
    assert (await waiter).length == 2
    waiter = await waiting(other, log, 3)
    await relay.append(log, "edit", 3, entry())
    assert (await waiter).length == 3


async def test_a_relay_and_its_waiters_ride_out_a_restart(relay, database, postgres, node):
    log = await create(relay)
    await until(lambda: database.sql(f"SELECT count(*) {LISTENERS}") == [(1,)])
    waiter = await waiting(relay, log, 2)
    postgres.stop()
    connections = relay.store._pool._pool
    patience, connections.timeout = connections.timeout, 0.1
    try:
        with refused("unavailable") as caught:
            await relay.read(log, "view", ALL)
        assert "127.0.0.1" not in caught.value.message
    finally:
        connections.timeout = patience
        postgres.start()
    await (await node(database)).append(log, "edit", 2, entry())
    assert (await waiter).length == 2


async def test_a_nodes_own_clock_counts_for_nothing(relay, monkeypatch):
    log = await create(relay)
    before = rules.clock()
    monkeypatch.setattr(rules, "clock", lambda: 10**13)
    assert abs((await relay.append(log, "edit", 2, entry())).now - before) < 240_000


async def test_waiting_writes_share_a_commit(relay, database):
    await asyncio.gather(*(create(relay) for _ in range(100)))
    assert database.sql("SELECT count(*), count(DISTINCT xmin::text) FROM logs") == [(100, 1)]


async def test_the_bytes_held_are_counted_exactly(relay, other, database):
    logs = await asyncio.gather(
        *(create(at, ttl=ttl) for at in (relay, other) for ttl in (600, None))
    )
    await other.append(logs[1], "edit", 2, entry(60))
    assert await relay.store.stored_bytes() == 4 * 140 + 100
    code = (await relay.put_slot(NewSlot("code", "x" * 1_000, 600))).code
    assert await relay.store.stored_bytes() > 1_660
    await other.take_slot(code)
    await relay.delete(logs[3], "owner")
    database.pass_time(600)
    await relay.store.sweep()
    await until(lambda: database.count("entries") == 2)
    assert await other.store.stored_bytes() == 240


async def test_every_hot_query_goes_by_log_id(postgres, node, tmp_path):
    database = Database(postgres.database())
    options = "-csession_preload_libraries=auto_explain -cauto_explain.log_min_duration=0"
    relay = await node(
        Database(database.place + "?options=" + options.replace("=", "%3D").replace(" ", "%20"))
    )
    start = postgres.log.stat().st_size
    for _ in range(3):
        first, log = entry(5, 5), await create(relay)
        for _ in range(2):
            await relay.append(log, "edit", 2, first)
        await relay.read(log, "view", ALL)
        await relay.read(log, "view", Range(bodies="last"))
        await relay.part(log, "view", 2, 1)
        await relay.retain(log, "owner", None)
        await relay.delete(log, "owner")
    lines = postgres.log.read_bytes()[start:].decode().splitlines()
    scans = [
        (line, following)
        for line, following in itertools.pairwise(lines)
        if "Scan" in line and "logs_by_expiry" not in line
        if any(f" on {table} " in line for table in ("logs", "entries", "parts"))
    ]
    assert len(scans) > 30
    assert [scan for scan in scans if "Index Cond: (id = " not in scan[1].replace("((", "(")] == []


async def test_a_user_who_owns_only_the_schema_can_run_it(database, node):
    database.sql("CREATE ROLE modest LOGIN; CREATE SCHEMA onward AUTHORIZATION modest")
    relay = await node(Database(database.place.replace("postgres@", "modest@")))
    await relay.delete(await create(relay), "owner")
    assert database.count("logs") == 1


async def test_a_bad_url_is_explained_without_its_password(postgres):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        for url, words in [
            (f"postgres://me:hunter2@127.0.0.1:{port}/x", "refused"),
            (postgres.url("absent").replace("@", ":hunter2@"), "does not exist"),
        ]:
            with refused("unavailable") as caught:
                await Service.open(url)
            assert words in caught.value.message and "hunter2" not in caught.value.message


@pytest.mark.parametrize("password", ["hunter2%zz", "a@hunter2", "hunter2/a"])
def test_a_password_that_breaks_the_url_is_not_quoted(password):
    with refused("invalid_setting") as caught:
        schema.conninfo(f"postgresql://me:{password}@127.0.0.1/x")
    assert "percent-encoded" in caught.value.message and "hunter2" not in caught.value.message
