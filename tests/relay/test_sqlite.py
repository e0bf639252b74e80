"""What is particular to SQLite: shared commits, erasure, and other processes' locks."""

import asyncio
import contextlib
import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import apsw
import pytest

from onward.core.wire import NewSlot
from onward.relay.service import Service
from onward.relay.sqlite import watcher
from onward.relay.store import SWEEP_BYTES
from tests.refusals import refused
from tests.relay.support import ALL, DAY, client, create, entry, outcomes, until, waiting

pytestmark = pytest.mark.anyio


@pytest.fixture
def database(on_sqlite):
    return on_sqlite


def left_in_files(database, samples):
    """The samples found in the files. Read by another process: closing a file drops our locks."""
    stored = subprocess.check_output(["cat", *database.place.parent.glob("relay.db*")])
    return [sample for sample in samples if sample in stored]


def samples_of(sealed):
    return [
        blob[at : at + 12] for blob in [sealed.head, *sealed.parts] for at in (0, len(blob) - 12)
    ]


def connect(database):
    return contextlib.closing(apsw.Connection(str(database.place)))


async def test_waiting_writes_share_a_durable_commit(relay, monkeypatch):
    monkeypatch.setattr("onward.relay.sqlite.writer._ON_LOOP_SECONDS", DAY)
    db, commits = relay.store._writer._db, []
    assert (db.pragma("journal_mode"), db.pragma("synchronous")) == ("wal", 2)
    db.set_commit_hook(lambda: bool(commits.append(1)))
    log = await create(relay)
    calls = [create(relay) for _ in range(100)] + [relay.append(log, "view", 2, entry())]
    made, refusals = await outcomes(calls)
    assert (len(made), refusals, len(commits)) == (100, ["forbidden"], 2)


async def test_a_failed_commit_acknowledges_none_of_its_writes(relay, database):
    db = relay.store._writer._db
    db.pragma("max_page_count", db.pragma("page_count") + 20)
    made, refusals = await outcomes(create(relay, entry(8_000)) for _ in range(30))
    assert (made, refusals, database.count("logs")) == ([], ["unavailable"] * 30, 0)
    with refused("unavailable") as caught:
        await create(relay, entry(2**20))
    assert "disk is full" in caught.value.message
    await create(relay)


async def test_churn_leaves_no_deleted_ciphertext_in_the_files(relay, database):
    dice, live, gone = random.Random(1), {}, []

    async def make():
        sealed = entry(*dice.choices([20, 200, 900, 5_000], k=dice.randint(1, 2)))
        ttl = dice.choice([600, None])
        live[await create(relay, sealed, ttl)] = ttl, sealed

    for _ in range(5):
        await asyncio.gather(*(make() for _ in range(150)))
        doomed = dice.sample(list(live), 30)
        await asyncio.gather(*(relay.delete(log, "owner") for log in doomed))
        database.pass_time(600)
        expired = [log for log, (ttl, _) in live.items() if ttl and log not in doomed]
        gone += [sample for log in doomed + expired for sample in samples_of(live.pop(log)[1])]
        gone += [log.encode() for log in expired]
        code = (await relay.put_slot(NewSlot("code", "text", 600))).code
        gone.append(database.sql("SELECT sealed FROM slots")[0][0])
        await relay.take_slot(code)
        while await relay.store.sweep():
            pass
    assert left_in_files(database, gone) == []
    kept = [sealed.head for _, sealed in live.values()]
    assert len(left_in_files(database, kept)) > len(kept) // 2


async def test_erasure_is_retried_until_a_reader_lets_go(database, tmp_path):
    sealed = entry(500)
    with database.server(tmp_path) as server, connect(database) as reader:
        async with client(server) as relay:
            log = await create(relay, sealed)
            reader.execute("BEGIN; SELECT count(*) FROM entries").fetchall()
            await relay.delete(log, "owner")
            await create(relay)
        assert left_in_files(database, samples_of(sealed))
        reader.execute("COMMIT")
        await until(lambda: not left_in_files(database, samples_of(sealed)))


async def test_erasure_does_not_wait_for_a_backlog_to_end(node, database, monkeypatch):
    monkeypatch.setattr("onward.relay.service.SWEEP_SECONDS", DAY)
    monkeypatch.setattr("onward.relay.sqlite.store.ERASE_SECONDS", 0)
    relay, first = await node(database), entry(SWEEP_BYTES)
    await create(relay, first, ttl=600)
    await create(relay, ttl=900)
    database.pass_time(900)
    assert await relay.store.sweep() == 1
    assert not left_in_files(database, samples_of(first))


@contextlib.contextmanager
def checkpoint_under_way(database):
    """Another connection holds the checkpoint lock, for which SQLite lets nobody wait."""
    begun, ended = threading.Event(), threading.Event()

    def pause(_attempts):
        begun.set()
        ended.wait()
        return False

    def checkpoint():
        with connect(database) as db, contextlib.suppress(apsw.BusyError):
            db.set_busy_handler(pause)
            db.execute("SELECT count(*) FROM logs").fetchall()
            db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_FULL)

    with connect(database) as writer, ThreadPoolExecutor() as pool:
        # A full checkpoint takes its own lock first, and then waits for this writer.
        writer.execute("BEGIN IMMEDIATE")
        pool.submit(checkpoint)
        try:
            begun.wait()
            writer.execute("COMMIT")
            yield
        finally:
            ended.set()


async def test_housekeeping_goes_on_while_another_relay_checkpoints(no_sweeper, relay, database):
    sealed = entry(500)
    await create(relay, sealed, ttl=600)
    revoked = await create(relay)
    database.pass_time(600)
    with checkpoint_under_way(database):
        assert await relay.store.sweep() == 1
        assert await relay.store.sweep() == 0
        await relay.delete(revoked, "owner")
    await relay.store.sweep()
    assert left_in_files(database, samples_of(sealed)) == []


async def test_the_next_process_pays_an_erasure_that_is_owed(database, node):
    sealed = entry(500)
    async with contextlib.aclosing(await Service.open(database.place)) as first:
        log = await create(first, sealed)
        reader = apsw.Connection(str(database.place))
        reader.execute("BEGIN; SELECT count(*) FROM entries").fetchall()
        await first.delete(log, "owner")
    with contextlib.closing(reader):
        reader.execute("COMMIT")
        assert left_in_files(database, samples_of(sealed))
        await node(database)
        assert not left_in_files(database, samples_of(sealed))


async def test_reads_go_on_while_another_process_holds_the_lock(relay, database):
    log = await create(relay)
    with connect(database) as holder:
        holder.execute("BEGIN IMMEDIATE")
        write = asyncio.create_task(relay.append(log, "edit", 2, entry()))
        for _ in range(10):
            await asyncio.sleep(0)
            assert (await relay.read(log, "view", ALL)).length == 1
        assert not write.done()
    assert (await write).length == 2


async def test_a_waiter_that_fell_behind_the_changes_is_still_woken(relay, database, monkeypatch):
    log = await create(relay)
    waiter = await waiting(relay, log, 2)
    monkeypatch.setattr(watcher, "KEPT_CHANGES", 4)
    with connect(database) as other, other:
        other.execute("UPDATE logs SET length = 2")
        for each in [log] + ["another"] * 20:
            watcher.announce(other, each)
    assert database.count("changes") <= 8
    assert (await waiter).length == 2


async def test_the_files_are_private_and_a_reader_makes_no_secret(tmp_path):
    folder = tmp_path / "new" / "folder"
    async with contextlib.aclosing(await Service.open(folder / "relay.db")) as relay:
        await relay.read(await create(relay, ttl=DAY), "view", ALL)
        assert not (folder / "relay.secret").exists()
        await relay.put_slot(NewSlot("code", "text", 600))
        assert {file.name: file.stat().st_mode & 0o777 for file in folder.iterdir()} == {
            f"relay.{kind}": 0o600 for kind in ("db", "db-wal", "db-shm", "secret")
        }


async def test_what_is_no_relays_database_is_refused_and_left_alone(database, tmp_path):
    database.sql("CREATE TABLE theirs (x)")
    (tmp_path / "note").write_text("words " * 200)
    before = database.place.read_bytes()
    for place, reason in [
        (database.place, "invalid_setting"),
        ("mysql://user:hunter2@host/db", "invalid_setting"),
        (f"{tmp_path}/x host=db password=hunter2", "invalid_setting"),
        (tmp_path / "note", "unavailable"),
        (tmp_path / "note" / "relay.db", "unavailable"),
        (tmp_path, "unavailable"),
    ]:
        with refused(reason) as caught:
            await Service.open(place)
        assert "hunter2" not in caught.value.message
    assert database.place.read_bytes() == before


async def test_the_files_that_a_read_only_process_needs_stay_and_hold_no_log(tmp_path):
    async with contextlib.aclosing(await Service.open(tmp_path / "relay.db")) as relay:
        await create(relay, ttl=DAY)
    assert (tmp_path / "relay.db-shm").exists()
    assert (tmp_path / "relay.db-wal").stat().st_size == 0
