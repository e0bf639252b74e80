"""Two relays on one database, and the faults that befall them.

Each fault lasts until it has had an effect, and returns the evidence of that.
"""

import asyncio
import contextlib
import resource
import subprocess
from random import Random

import psycopg

from faults.balancer import Balancer
from tests.postgres import Postgres
from tests.support import ONWARD, Server

FAULTS = {
    "sqlite": ("drop_replies", "kill_relay", "kill_both_relays", "fill_disk"),
    "postgres": (
        "drop_replies",
        "kill_relay",
        "kill_both_relays",
        "fill_disk",
        "restart_database",
        "crash_database",
    ),
}
# Racing readers guess wrong by the thousand. The counter stays, since it can fail too.
_LIMITS = "team guesses=1G"
_EFFECT_SECONDS = 120


class Cluster:
    def __init__(self, folder, database, random, program=ONWARD):
        self._folder = folder
        self._database = database
        self._random = random
        self._program = program
        self._stack = contextlib.AsyncExitStack()
        self._postgres = None

    async def __aenter__(self):
        async with self._stack as stack:
            place = self._folder / "relay.db"
            if self._database == "postgres":
                self._postgres = stack.enter_context(Postgres())
                place = self._postgres.database()
            settings = {
                "ONWARD_DATABASE": place,
                "ONWARD_SECRET": "a secret for this fault run alone",
                "ONWARD_LIMITS": _LIMITS,
                "TEST_NO_FORK": 1,
            }
            self.relays = [
                Server(self._folder / name, program=self._program, **settings)
                for name in ("first", "second")
            ]
            for relay in self.relays:
                stack.callback(_end, relay)
            await _start(self.relays)
            ports = [relay.port for relay in self.relays]
            self.balancer = await stack.enter_async_context(
                Balancer(ports, Random(self._random.random()))
            )
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_):
        await self._stack.aclose()

    async def drop_replies(self):
        before = self.balancer.seen["dropped"]
        self.balancer.to_drop = self._random.randint(5, 25)
        await _until(lambda: not self.balancer.to_drop)
        return {"dropped": self.balancer.seen["dropped"] - before}

    async def kill_relay(self):
        return await _kill([self._random.choice(self.relays)])

    async def kill_both_relays(self):
        return await _kill(self.relays)

    async def restart_database(self):
        return await self._interrupt("fast")

    async def crash_database(self):
        return await self._interrupt("immediate")

    async def fill_disk(self):
        """No file can be written past a few pages, so a write may be cut off halfway."""
        limit = self._random.randint(0, 32_768)
        if self._postgres:
            # It cannot go on without its write-ahead log, so it has to be started again.
            evidence = await self._refusing(lambda: _limit_postgres(self._postgres, limit))
            await asyncio.to_thread(self._postgres.restart, "immediate")
            return evidence
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)

        def allow(size):
            for relay in self.relays:
                resource.prlimit(relay.process.pid, resource.RLIMIT_FSIZE, (size, usual[1]))

        evidence = await self._refusing(lambda: allow(limit))
        await asyncio.sleep(self._random.random())
        allow(usual[0])
        return evidence

    async def _interrupt(self, mode):
        evidence = await self._refusing(lambda: self._postgres.stop(mode))
        await asyncio.to_thread(self._postgres.start)
        return evidence

    async def _refusing(self, cause):
        seen = self.balancer.seen
        before = seen["unavailable"]
        await asyncio.to_thread(cause)
        await _until(lambda: seen["unavailable"] > before)
        return {"unavailable": seen["unavailable"] - before}


async def _until(condition):
    async with asyncio.timeout(_EFFECT_SECONDS):
        while not condition():
            await asyncio.sleep(0.01)


async def _start(relays):
    await asyncio.gather(*(asyncio.to_thread(relay.start) for relay in relays))


async def _kill(relays):
    for relay in relays:
        relay.process.kill()
    for relay in relays:
        await asyncio.to_thread(relay.stop, kill=True)
    statuses = [relay.process.returncode for relay in relays]
    await _start(relays)
    return {"statuses": statuses}


def _end(relay):
    if hasattr(relay, "url"):
        relay.stop(kill=True)


def _limit_postgres(postgres, size):
    with psycopg.connect(postgres.url()) as db:
        query = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
        children = [pid for (pid,) in db.execute(query)]
    owner = postgres.folder.stat()
    for pid in postgres.process.pid, *children:
        # As PostgreSQL's own user, which needs no privilege. A child may have ended since.
        subprocess.run(
            ["prlimit", f"--pid={pid}", f"--fsize={size}"],
            user=owner.st_uid,
            group=owner.st_gid,
            capture_output=True,
            check=pid == postgres.process.pid,
        )
