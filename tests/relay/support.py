"""Logs of opaque bytes, and a way into either database behind the relay's back."""

import asyncio
import contextlib
import itertools
import os
from pathlib import Path

import apsw
import psycopg

from onward.client.http import HttpRelay
from onward.core.keys import to_base32
from onward.core.refusal import Refusal
from onward.core.wire import Access, NewLog, Range, Sealed, token_hash
from tests.support import Server

ACCESS = Access(token_hash("view"), token_hash("edit"), token_hash("owner"))
ALL = Range(first=1, bodies="all")
DAY = 86_400
SECRET = "a secret that the nodes share"


def new_id():
    return to_base32(os.urandom(16))


def entry(*sizes):
    return Sealed(os.urandom(40), [os.urandom(size) for size in sizes or [100]])


async def create(relay, first=None, ttl=DAY):
    log_id = new_id()
    await relay.create(log_id, NewLog(ACCESS, first or entry(), ttl))
    return log_id


async def outcomes(calls):
    """The results of the calls that worked, and the reasons of those refused."""
    results = await asyncio.gather(*calls, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException) and not isinstance(result, Refusal):
            raise result
    reasons = [each.reason for each in results if isinstance(each, Refusal)]
    return [each for each in results if not isinstance(each, Refusal)], reasons


async def until(condition):
    """For what happens without telling. The test's own time limit ends it."""
    while not condition():
        await asyncio.sleep(0.01)


async def waiting(service, log_id, seq):
    """A task for a read that has found nothing and now waits. Only a wake-up ends it."""
    looked, read = asyncio.Event(), service.store.read

    async def watched(*arguments):
        page = await read(*arguments)
        looked.set()
        return page

    service.store.read = watched
    call = service.read(log_id, "view", Range(first=seq, bodies="all", wait=DAY))
    task = asyncio.create_task(call)
    await looked.wait()
    del service.store.read
    assert not task.done()
    return task


class Load:
    """Writers that each extend a log until one call fails, and what they were promised."""

    def __init__(self, relay):
        self.acknowledged = {}
        self.writers = asyncio.gather(*(self._write(relay) for _ in range(16)))

    async def _write(self, relay):
        try:
            sealed = entry(4_000)
            log = await create(relay, sealed)
            for seq in itertools.count(1):
                self.acknowledged[log, seq] = sealed.head, sealed.parts[0]
                sealed = entry(4_000)
                await relay.append(log, "edit", seq + 1, sealed)
        except Refusal as refusal:
            return refusal.reason

    async def check(self, relay):
        stored = {}
        for log in {log for log, _ in self.acknowledged}:
            page = await relay.read(log, "view", ALL)
            assert [each.seq for each in page.entries] == list(range(1, page.length + 1))
            stored |= {(log, each.seq): (each.head, each.body) for each in page.entries}
        assert self.acknowledged and self.acknowledged.items() <= stored.items()


class Database:
    """`place` is what ONWARD_DATABASE would hold."""

    def __init__(self, place):
        self.place = place
        self.is_sqlite = isinstance(place, Path)

    def sql(self, query):
        if self.is_sqlite:
            with contextlib.closing(apsw.Connection(str(self.place))) as db:
                db.set_busy_timeout(30_000)
                return db.execute(query).fetchall()
        with psycopg.connect(self.place, autocommit=True, options="-csearch_path=onward") as db:
            cursor = db.execute(query)
            return cursor.fetchall() if cursor.description else []

    def count(self, table):
        return self.sql(f"SELECT count(*) FROM {table}")[0][0]

    def pass_time(self, seconds):
        for table in "logs", "slots", "counters":
            self.sql(f"UPDATE {table} SET expires_at = expires_at - {seconds * 1000}")

    def server(self, folder, **settings):
        return Server(folder, ONWARD_DATABASE=self.place, **{"ONWARD_SECRET": SECRET} | settings)


def client(server):
    return contextlib.aclosing(HttpRelay(server.url))
