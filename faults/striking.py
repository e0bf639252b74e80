"""Every kind of fault. Each lasts until it has had an effect, and returns the evidence of that."""

import asyncio
import contextlib
import itertools
import os
import time

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from faults.cluster import until
from faults.final import Reading
from onward.client.http import HttpRelay
from onward.client.log import Log
from onward.core.entry import Actor, Head
from onward.core.keys import Keys
from onward.core.refusal import Refusal
from onward.relay.service import SWEEP_SECONDS

_OUTAGES = ("drop_replies", "kill_relay", "kill_both_relays", "fill_disk")
_OUTAGES_OF_POSTGRES = ("restart_database", "crash_database")
_OTHERS = (
    "restore_backup",
    "clock_ahead",
    "clock_behind",
    "kill_hook",
    "kill_sync_by_relay",
    "kill_sync_by_git",
    "kill_worker",
)
FAULTS = {
    "sqlite": (*_OUTAGES, *_OTHERS),
    "postgres": (*_OUTAGES, *_OUTAGES_OF_POSTGRES, *_OTHERS),
}
# Seconds. The protocol calls more than five minutes a leap.
_SLIP, _LEAP = (1, 290), (600, 7_200)
_WITNESS_SECONDS = 500
_OPERATIONS_MEANWHILE = 30


class Striker:
    def __init__(self, cluster, stage, commands, history, random):
        self.reading = Reading(cluster.balancer.url, history)
        self._cluster = cluster
        self._stage = stage
        self._commands = commands
        self._history = history
        self._random = random
        self._on_the_relay = itertools.cycle(("relay", "crew"))
        self._lifetimes = {}

    async def strike(self, kind):
        if kind in _OTHERS:
            return await getattr(self, kind)()
        # A sync or a task is under way as it strikes.
        players = await self._stage.machines(next(self._on_the_relay))
        seen = self._cluster.machines_balancer.seen
        due = seen.total() + self._random.randint(1, 6)

        async def outage():
            await until(lambda: seen.total() >= due)
            return await getattr(self._cluster, kind)()

        return (await asyncio.gather(outage(), players.play()))[0]

    async def kill_hook(self):
        return await self._kill("hook", self._random.choice(("relay", "git")), "hook_lifetime")

    async def kill_sync_by_relay(self):
        return await self._kill("sync by relay", "relay", "sync_lifetime")

    async def kill_sync_by_git(self):
        return await self._kill("sync by git", "git", "sync_lifetime")

    async def kill_worker(self):
        return await self._kill("worker", "crew", "lifetime")

    async def _kill(self, victim, machines, option):
        """The longest lifetime follows what a whole run takes, so kills fall all over its work."""
        before = self._commands.kills
        while self._commands.kills == before:
            longest = self._lifetimes.get(victim, 0.1)
            lifetime = self._random.uniform(0.001, longest)
            await (await self._stage.machines(machines)).play(**{option: lifetime})
            self._lifetimes[victim] = lifetime if self._commands.kills == before else longest * 1.3
        return {"killed": self._commands.kills - before, "cpu_seconds": round(lifetime, 3)}

    async def restore_backup(self):
        """The backup is made while all play, and restored once they have written more."""
        stage, history = self._stage, self._history
        pair = await stage.machines("relay")
        async with stage.same_teams():
            began = history.tick()
            await self._cluster.back_up(self._commands)
            await asyncio.gather(pair.play(), self._some_operations())
            async with stage.paused():
                teams = [lane.team for lane in stage.lanes]
                logs = [log for team in teams for log in team.logs]
                await self.reading.logs(logs, "stored", is_final=False)
                unread = await self.reading.codes()
                evidence = await self._cluster.restore(self._commands)
                await self.reading.logs(logs, "restored", backup_began=began)
                await self.reading.again(unread)
                history.write("restored", pair=pair.name)
                await asyncio.gather(*(team.meet_restore() for team in teams))
                for lane in stage.lanes:
                    await lane.dismiss()
        await pair.play()
        return evidence

    async def clock_ahead(self):
        """A log that seems expired meanwhile has to be there afterwards."""
        players = await self._stage.machines(next(self._on_the_relay))
        async with contextlib.aclosing(HttpRelay(self._cluster.balancer.url)) as relay:
            witness = Log(relay, Keys("owner", os.urandom(32)))
            await witness.create(_someone(), Head("keep"), [b"{}"], _WITNESS_SECONDS)
            async with self._wrong_clock(self._random.randint(*_LEAP)):
                sweeps = asyncio.sleep(2 * SWEEP_SECONDS)
                await asyncio.gather(players.play(), self._some_operations(), sweeps)
                evidence = {"seconds": self._history.clock_error, "witness": await _state(witness)}
            await self._history.call(witness.latest(), operation="outlast")
        return evidence

    async def clock_behind(self):
        players = await self._stage.machines(next(self._on_the_relay))
        error = -self._random.randint(*self._random.choice((_SLIP, _LEAP)))
        async with contextlib.aclosing(HttpRelay(self._cluster.balancer.url)) as relay:
            witness = Log(relay, Keys("owner", os.urandom(32)))
            async with self._wrong_clock(error):
                await asyncio.gather(players.play(), self._some_operations())
                await witness.create(_someone(), Head("keep"), [b"{}"], _WITNESS_SECONDS)
                return {"seconds": error, "seen": round(witness.info.now / 1000 - time.time())}

    @contextlib.asynccontextmanager
    async def _wrong_clock(self, error):
        # A pairing takes a code that lasts for minutes, which a leap would rightly end.
        async with self._stage.same_teams():
            await self._set_clock(error)
            yield
            await self._set_clock(0)
            await self._some_operations()

    async def _set_clock(self, error):
        self._history.note_clock(None)
        await asyncio.to_thread(self._cluster.set_clock, error)
        self._history.note_clock(error)

    async def _some_operations(self):
        due = self._history.operations + _OPERATIONS_MEANWHILE
        await until(lambda: self._history.operations >= due)


def _someone():
    return Actor("Ada", "human", Ed25519PrivateKey.generate())


async def _state(witness):
    try:
        await witness.latest()
    except Refusal as refusal:
        return refusal.reason
    return "there"
