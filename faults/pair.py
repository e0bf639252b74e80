"""One person's desk and laptop. Hooks save their sessions, and syncs carry those to the other."""

import itertools
import re

from faults.machines import Machine, make_remote
from onward.actions.contributing import Contribute
from onward.actions.devices import AddDevice, JoinDevices
from onward.actions.ways import ChooseWays
from onward.client import handoffs, known
from onward.core.refusal import Refusal
from tests.hooks.support import Session

# A sync outlasts a short outage by itself. These are for a long one.
_TRIES = 8
_MARK = re.compile(r"<(.+?)>")


class Pair:
    """`way` is `relay` or `git`."""

    def __init__(self, name, way, url, folder, commands, history, random):
        self.name, self.folder = name, folder / name
        self._way = way
        self._url = url
        self._history = history
        self._random = random
        self._marks = (f"{name}.{number}" for number in itertools.count())
        self._machines = [Machine(self.folder / each, commands) for each in ("desk", "laptop")]
        self._sessions = {}

    async def set_up(self):
        desk, laptop = self._machines
        await make_remote(self.folder)
        added = await desk.submit(AddDevice(name=desk.name))
        await laptop.submit(JoinDevices(invitation=added["invitation"], name=laptop.name))
        way = {"remote": "origin"} if self._way == "git" else {"relay": self._url}
        for machine in self._machines:
            await machine.clone()
            await machine.submit(ChooseWays(folder=str(machine.project), **way))
        # By the command, so that it belongs to the project.
        saved = await desk.run("save", "-", "--json", given="# Both add to this")
        self._shared = saved["reference"]
        for machine in laptop, desk, laptop:
            await machine.run("sync", "--json")

    async def play(self, hook_lifetime=0, sync_lifetime=0):
        """Work on one machine, and carry it to the other."""
        here, there = self._random.sample(self._machines, 2)
        if here not in self._sessions or self._random.random() < 0.3:
            self._sessions[here] = Session(None, here.folder, here.project), []
        if self._random.random() < 0.5:
            await self._turn(here, 0)
        await self._turn(here, hook_lifetime)
        if self._random.random() < 0.3:
            # Neither has heard of the other's version, so the sync has to keep both.
            await self._add(here)
            await self._add(there)
        for machine in here, there:
            await self._repeated(self._sync, machine, sync_lifetime)
        for machine in here, there:
            await self._call("look", machine, self._look(machine), lambda held: {"handoffs": held})

    async def _turn(self, machine, lifetime):
        session, marks = self._sessions[machine]
        marks.append(next(self._marks))
        session.asks(f"Mend <{marks[-1]}>").answers()
        await self._repeated(self._hook, machine, lifetime)

    async def _repeated(self, step, machine, lifetime):
        """As the next turn's hook or the next sync would. Only the first try may be killed."""
        for tries in range(1, _TRIES + 1):
            if await step(machine, lifetime if tries == 1 else 0, is_last_try=tries == _TRIES):
                return

    async def _hook(self, machine, lifetime, **fields):
        session, marks = self._sessions[machine]
        what = self._random.choice(("turn", "turn", "end"))

        async def save():
            # The process that saves, without the one that only starts it in the background.
            words = "hook", what, "--as", "claude", "--detached"
            await machine.run(*words, given=session.event().decode(), lifetime=lifetime)
            # A hook always exits with 0.
            if (failures := machine.home / "hooks" / "failures.log").exists():
                reason = failures.read_text().split(maxsplit=1)[1].strip()
                failures.unlink()
                raise Refusal(reason, "The hook failed.", maybeDone=True)
            return True

        return await self._call("hook", machine, save(), marks=marks, **fields)

    async def _sync(self, machine, lifetime, **fields):
        sync = machine.run("sync", "--json", lifetime=lifetime)
        return await self._call(f"sync_by_{self._way}", machine, sync, **fields)

    async def _add(self, machine):
        mark = next(self._marks)

        async def add():
            async with machine.opened() as device:
                base = (await handoffs.read(device, self._shared)).version
            change = [{"op": "add_open_question", "value": f"<{mark}>"}]
            write = Contribute(link=self._shared, base_version=base, note="", operations=change)
            return await machine.submit(write)

        await self._call("add_offline", machine, add(), marks=[mark])

    async def _look(self, machine):
        """The marks in each handoff of the machine."""
        held = []
        async with machine.opened() as device:
            for reference in known.by_reference(device.keyring):
                state = (await handoffs.read(device, reference)).state
                items = [*state.get("requests", ()), *state.get("openQuestions", ())]
                held.append([mark for each in items for mark in _MARK.findall(each["text"])])
        return held

    async def _call(self, operation, machine, call, told=lambda _result: {}, **fields):
        fields |= {"operation": operation, "pair": self.name, "by": machine.name}
        return await self._history.call(call, told, **fields)
