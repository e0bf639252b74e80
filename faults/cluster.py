"""Two relays on one database, and the faults that befall them.

Each fault lasts until it has had an effect, and returns the evidence of that.
"""

import asyncio
import contextlib
import resource
import struct
import subprocess
from pathlib import Path
from random import Random

import psycopg

from faults.balancer import Balancer
from tests.postgres import Postgres
from tests.support import ONWARD, Server

# Racing readers guess wrong by the thousand. The counter stays, since it can fail too.
_LIMITS = "team guesses=1G"
_EFFECT_SECONDS = 120
_CLOCK = """
    CREATE OR REPLACE FUNCTION onward.clock() RETURNS bigint STABLE LANGUAGE sql
    AS 'SELECT floor(extract(epoch FROM statement_timestamp()) * 1000)::bigint + {}'
"""


class Cluster:
    """Hooks, syncs and workers have a balancer of their own, which shows when they are at work."""

    def __init__(self, folder, database, random, program=ONWARD):
        self._folder = folder
        self._database = database
        self._random = random
        self._program = program
        self._stack = contextlib.AsyncExitStack()
        self._postgres = None
        self._backup = folder / "backup.db"
        self._clock_error = folder / "clock error"

    async def __aenter__(self):
        async with self._stack as stack:
            if self._database == "postgres":
                self._postgres = stack.enter_context(Postgres())
            self._place = self._empty_place()
            self._clock_error.write_bytes(bytes(8))
            settings = {
                "PYTHONPATH": Path(__file__).with_name("skewed"),
                "FAULTS_CLOCK_ERROR": self._clock_error,
                "ONWARD_DATABASE": self._place,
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
            self.machines_balancer = await stack.enter_async_context(
                Balancer(ports, Random(self._random.random()))
            )
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_):
        await self._stack.aclose()

    def _empty_place(self):
        if self._postgres:
            return self._postgres.database()
        for file in self._folder.glob("relay.db*"):
            file.unlink()
        return self._folder / "relay.db"

    def traffic(self):
        return self.balancer.seen + self.machines_balancer.seen

    async def back_up(self, commands):
        self._backup.unlink(missing_ok=True)
        await self._admin(commands, "backup")

    async def restore(self, commands):
        """The database is lost, and the relays start again on the backup."""
        await _stop(self.relays)
        if self._postgres:
            with psycopg.connect(self._postgres.url(), autocommit=True) as db:
                db.execute(f"DROP DATABASE {self._place.rpartition('/')[2]} (FORCE)")
        self._place = self._empty_place()
        restored = await self._admin(commands, "restore")
        for relay in self.relays:
            relay.env["ONWARD_DATABASE"] = str(self._place)
        await _start(self.relays)
        return {"entries": restored["entries"]}

    async def _admin(self, commands, verb):
        words = "admin", verb, self._backup, "--database", self._place, "--json"
        return await commands.run(*words, folder=self._folder, ONWARD_HOME=self._folder / "admin")

    def set_clock(self, error):
        """Make the clock that the relays go by `error` seconds fast. The machine's stays right."""
        if self._postgres:
            with psycopg.connect(self._place, autocommit=True) as db:
                db.execute(_CLOCK.format(error * 1000))
        else:
            with self._clock_error.open("r+b") as file:
                file.write(struct.pack("q", error))

    async def drop_replies(self):
        before = self.traffic()["dropped"]
        self.balancer.to_drop = self._random.randint(5, 25)
        self.machines_balancer.to_drop = self._random.randint(1, 3)
        await until(lambda: not self.balancer.to_drop)
        return {"dropped": self.traffic()["dropped"] - before}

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
        await until(lambda: seen["unavailable"] > before)
        return {"unavailable": seen["unavailable"] - before}


async def until(condition):
    async with asyncio.timeout(_EFFECT_SECONDS):
        while not condition():
            await asyncio.sleep(0.01)


async def _start(relays):
    await asyncio.gather(*(asyncio.to_thread(relay.start) for relay in relays))


async def _stop(relays):
    for relay in relays:
        relay.process.kill()
    for relay in relays:
        await asyncio.to_thread(relay.stop, kill=True)
        relay.log.clear()


async def _kill(relays):
    await _stop(relays)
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
