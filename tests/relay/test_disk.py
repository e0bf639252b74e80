"""A server's SQLite reads that need the disk."""

import asyncio
import os
import threading

import pytest

from onward.core.wire import Range
from onward.relay.sqlite import cached, logs, writer
from tests.refusals import refused
from tests.relay.support import ALL, create, entry, new_id

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("no_sweeper")]

LATEST = Range(bodies="last")


async def filled(node, database):
    """A server, and its logs' entries by id. None of them is in the write-ahead log."""
    relay = await node(database)
    sealed = [entry(size, size) for size in [4_000] * 20 + [400_000]]
    stored = {await create(relay, each): each for each in sealed}
    database.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return await node(database, shared=True), stored


async def test_what_the_system_has_dropped_is_read_all_the_same(node, on_sqlite):
    relay, stored = await filled(node, on_sqlite)
    # Left open: closing it would drop the relay's locks.
    descriptor = os.open(on_sqlite.place, os.O_RDONLY)
    for span in LATEST, ALL:
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        pages = await asyncio.gather(*(relay.read(log, "view", span) for log in stored))
        assert [page.entries[0].body for page in pages] == [e.parts[0] for e in stored.values()]
    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    for log, sealed in stored.items():
        assert await relay.part(log, "view", 1, 1) == sealed.parts[1]
    with refused("not_found"):
        await relay.read(new_id(), "view", LATEST)


@pytest.mark.parametrize("size", [30_000, 250_000, 400_000])
async def test_a_part_is_read_when_only_its_start_is_in_memory(node, on_sqlite, monkeypatch, size):
    sealed, read_cached = entry(size, size), cached._read_cached
    log = await create(await node(on_sqlite), sealed)

    def without_their_middles(*arguments):
        data = read_cached(*arguments)
        if any(each[at : at + 16] in data for each in sealed.parts for at in (20_000, 20_016)):
            raise cached.NotCached
        return data

    monkeypatch.setattr(cached, "_read_cached", without_their_middles)
    relay = await node(on_sqlite, shared=True)
    assert [await relay.part(log, "view", 1, index) for index in (0, 1)] == sealed.parts
    assert (await relay.read(log, "view", ALL)).entries[0].body == sealed.parts[0]


async def test_an_entry_that_was_read_is_not_read_from_the_file_again(node, on_sqlite, monkeypatch):
    relay, stored = await filled(node, on_sqlite)
    log, reads, read_cached = next(iter(stored)), [], cached._read_cached
    monkeypatch.setattr(cached, "_read_cached", lambda *it: reads.append(it) or read_cached(*it))
    await relay.read(log, "view", LATEST)
    assert reads
    reads.clear()
    await relay.read(log, "view", LATEST)
    assert not reads


def leave_on_disk(monkeypatch, *entries):
    read_cached = cached._read_cached

    def without_their_ends(*arguments):
        data = read_cached(*arguments)
        if any(each.parts[0][-100:] in data for each in entries):
            raise cached.NotCached
        return data

    monkeypatch.setattr(cached, "_read_cached", without_their_ends)


@pytest.mark.parametrize("span", [LATEST, ALL])
@pytest.mark.parametrize("places", [[0], [7, 8, 12], [19]])
async def test_only_the_reads_that_need_the_disk_leave_their_batch(
    node, on_sqlite, monkeypatch, places, span
):
    relay, stored = await filled(node, on_sqlite)
    stored.popitem()
    slow, alone, read = [list(stored)[at] for at in places], set(), logs.read
    leave_on_disk(monkeypatch, *(stored[log] for log in slow))
    monkeypatch.setattr(logs, "read", lambda *it: alone.add(it[1][0]) or read(*it))
    pages = await asyncio.gather(*(relay.read(log, "view", span) for log in stored))
    assert [page.entries[0].body for page in pages] == [e.parts[0] for e in stored.values()]
    # A range ends with a look at the next row, so the log before may need that page too.
    assert set(slow) <= alone <= {list(stored)[max(at - n, 0)] for at in places for n in (0, 1)}
    # No snapshot was left open.
    assert (await relay.read(await create(relay), "view", span)).length == 1


async def test_a_read_that_waits_for_the_disk_holds_up_no_other(node, on_sqlite, monkeypatch):
    relay, stored = await filled(node, on_sqlite)
    slow, *others = stored
    turned, read_many = threading.Event(), logs.read_many

    def on_a_stuck_disk(db, reads, *more):
        if reads[0][0] == slow and threading.current_thread() is not threading.main_thread():
            turned.wait()
        return read_many(db, reads, *more)

    leave_on_disk(monkeypatch, stored[slow])
    monkeypatch.setattr(logs, "read_many", on_a_stuck_disk)
    waiting = asyncio.create_task(relay.read(slow, "view", LATEST))
    try:
        assert all(await asyncio.gather(*(relay.read(log, "view", LATEST) for log in others)))
        assert not waiting.done()
    finally:
        turned.set()
    assert (await waiting).entries[0].body == stored[slow].parts[0]


@pytest.mark.parametrize("lacking", ["file system", "Python"])
async def test_where_nothing_tells_every_read_takes_a_thread(node, on_sqlite, monkeypatch, lacking):
    def unsupported(*_):
        raise OSError("Operation not supported")

    if lacking == "Python":
        monkeypatch.delattr(os, "RWF_NOWAIT")
    else:
        monkeypatch.setattr(os, "preadv", unsupported)
    relay, stored = await filled(node, on_sqlite)
    for log, sealed in stored.items():
        assert (await relay.read(log, "view", LATEST)).entries[0].body == sealed.parts[0]


async def test_writes_that_outlast_their_time_on_the_loop_go_on_in_order(
    node, on_sqlite, monkeypatch
):
    relay, commits, commit = await node(on_sqlite), [], writer._commit
    log = await create(relay)
    monkeypatch.setattr(writer, "_ON_LOOP_SECONDS", 0)
    monkeypatch.setattr(writer, "_commit", lambda db: commits.append(commit(db)))
    infos = await asyncio.gather(*(relay.append(log, "edit", n, entry()) for n in range(2, 7)))
    assert ([each.length for each in infos], len(commits)) == ([2, 3, 4, 5, 6], 5)
