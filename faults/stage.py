"""All who play in a run: teams in their lanes, two pairs of devices and a crew of workers."""

import asyncio
import contextlib
import itertools
import shutil
from random import Random

from faults.crew import Crew
from faults.pair import Pair
from faults.team import Team
from onward.core.refusal import Refusal

# Then new devices take their place, so pairing and joining meet faults too, and nothing grows.
_ROUNDS_PER_TEAM = 250
_USES_OF_MACHINES = 8
_SET_UP_TRIES = 20


class Lane:
    """One team after another. Whoever holds its `turn` has the team between two rounds."""

    def __init__(self, number, plan, url, folder, history):
        self.team = None
        self.turn = asyncio.Lock()
        self.keeps_team = False
        self._names = (f"{number}-{generation}" for generation in itertools.count())
        self._plan = plan
        self._url = url
        self._folder = folder
        self._history = history

    async def play(self, going):
        try:
            while going():
                async with self.turn:
                    if self.team and self._played >= _ROUNDS_PER_TEAM and not self.keeps_team:
                        await self.dismiss()
                    await self.fill()
                    self._played += 1
                    await getattr(self.team, self._rounds.choice(self._plan.rounds))()
        finally:
            await self.dismiss()

    async def fill(self):
        failures = 0
        while not self.team:
            name, seed = next(self._names), self._plan.seed
            # Apart, since how many numbers a round draws depends on how its races end.
            self._rounds, choices = Random(f"{seed} {name}"), Random(f"{seed} {name} choices")
            self.team, self._played = Team(name, self._url, self._folder, self._history, choices), 0
            try:
                await self.team.set_up()
            except Refusal as refusal:
                self._history.write("abandoned", team=name, reason=refusal.reason)
                await self.dismiss()
                if (failures := failures + 1) == _SET_UP_TRIES:
                    raise

    async def dismiss(self):
        if team := self.team:
            self.team = None
            await team.aclose()


class Stage:
    def __init__(self, plan, cluster, folder, commands, history):
        url = cluster.balancer.url
        self.lanes = [Lane(number, plan, url, folder, history) for number in range(plan.teams)]
        self._random = Random(f"{plan.seed} machines")
        self._numbers = itertools.count()
        self._machines = {}
        self._url = cluster.machines_balancer.url
        self._folder = folder
        self._commands = commands
        self._history = history

    @contextlib.asynccontextmanager
    async def paused(self):
        """No team is in a round."""
        async with contextlib.AsyncExitStack() as stack:
            for lane in self.lanes:
                await stack.enter_async_context(lane.turn)
            yield

    @contextlib.asynccontextmanager
    async def same_teams(self):
        """They play on, and none is being set up or replaced."""
        for lane in self.lanes:
            async with lane.turn:
                lane.keeps_team = True
                await lane.fill()
        yield
        for lane in self.lanes:
            lane.keeps_team = False

    async def machines(self, kind):
        """The pair that syncs by `relay` or by `git`, or the `crew`."""
        players, uses = self._machines.get(kind, (None, _USES_OF_MACHINES))
        if uses == _USES_OF_MACHINES:
            if players:
                shutil.rmtree(players.folder)
            players, uses = self._new(kind), 0
            await players.set_up()
        self._machines[kind] = players, uses + 1
        return players

    def _new(self, kind):
        name = f"{kind}-{next(self._numbers)}"
        place = self._url, self._folder, self._commands, self._history
        return Crew(name, *place) if kind == "crew" else Pair(name, kind, *place, self._random)
