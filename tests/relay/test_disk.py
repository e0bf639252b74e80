"""A server's SQLite reads that need the disk."""

import asyncio
import os
import threading

import pytest

from onward.core.wire import Range
from onward.relay.sqlite import cached, logs
from tests.refusals import refused
from tests.relay.support import ALL, create, entry, new_id

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("no_sweeper")]

LATEST = Range(bodies="last")


async def filled(node, database):
    """A server, and its logs' entries by id. None of them is in the write-ahead log."""
    writer = await node(database)
    sealed = [entry(size, size) for size in [4_000] * 20 + [400_000]]
    stored = {await create(writer, each): each for each in sealed}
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


async def test_a_read_that_waits_for_the_disk_holds_up_no_other(node, on_sqlite, monkeypatch):
    relay, stored = await filled(node, on_sqlite)
    slow, *others = stored
    on_disk, turned = stored[slow].parts[0][-100:], threading.Event()
    read_cached, read_many = cached._read_cached, logs.read_many

    def without_that_page(*arguments):
        if on_disk in (data := read_cached(*arguments)):
            raise cached.NotCached
        return data

    def on_a_stuck_disk(db, reads, *more):
        if reads[0][0] == slow and threading.current_thread() is not threading.main_thread():
            turned.wait()
        return read_many(db, reads, *more)

    monkeypatch.setattr(cached, "_read_cached", without_that_page)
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
