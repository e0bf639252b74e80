"""An asker and two workers, which race for each task. A shell script plays their agent."""

import asyncio
import itertools
import os

from faults.machines import Machine, make_remote
from onward.actions.asking import Ask
from onward.actions.rules import AddRule
from onward.actions.spaces import AddAgent, CreateSpace, Invite, JoinSpace
from onward.checkout.git import shown
from onward.client import task_work
from onward.client.spaces import finding
from onward.client.waiting import Wait

# It takes the mark from its briefing, notes that it ran, and makes a file of that name.
_AGENT = r"""#!/bin/sh
briefing=$(echo "$@" | grep -o '/[^ ]*handoff\.md' | head -n 1)
mark=$(grep -o 'crew-[0-9]*\.[0-9]*' "$briefing" | head -n 1)
basename "$HOME" >> "$HOME/../$mark.ran"
echo done > "$mark"
echo "I made $mark"
echo 'EVIDENCE 1: It is there.'
"""
_TRIES = 8


class Crew:
    """Each worker's machine has the name of its agent."""

    def __init__(self, name, url, folder, commands, history):
        self.name, self.folder = name, folder / name
        self._url = url
        self._history = history
        self._log = f"{name}/work"
        self._marks = (f"{name}.{number}" for number in itertools.count())
        path = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self._asker, *self._workers = (
            Machine(self.folder / each, commands, PATH=path) for each in ("Ada", "Muse", "Nova")
        )

    async def set_up(self):
        await make_remote(self.folder)
        (self.folder / "bin").mkdir()
        (self.folder / "bin" / "codex").write_text(_AGENT)
        (self.folder / "bin" / "codex").chmod(0o755)
        create = CreateSpace(name="Work", person="Ada", claim_time="1d")
        await self._asker.submit(create, self._url)
        for worker, owner in zip(self._workers, ("Bo", "Cy"), strict=True):
            await worker.clone()
            invitation = (await self._asker.submit(Invite(expires="1d")))["invitation"]
            await worker.submit(JoinSpace(invitation=invitation, person=owner))
            await worker.submit(AddAgent(name=worker.name))
            await worker.submit(AddRule(effect="allow"))
        async with self._asker.opened() as device:
            key = (await finding.one_space(device)).keys.text
        self._history.write("log", log=self._log, kind="work", key=key)

    async def play(self, lifetime=0):
        """Ask for one task, and start both workers until neither has anything left to do."""
        mark = next(self._marks)
        packet = {"task": mark, "deliverable": "code", "doneWhen": ["The file is there"]}
        ask = Ask(to="anyone", packet=packet, request_id=mark)
        asked = await self._history.call(
            _patiently(lambda: self._asker.submit(ask)), operation="ask", log=self._log, mark=mark
        )
        if not asked:
            return
        task = asked["taskId"]
        await asyncio.gather(*(self._work(each, task, lifetime) for each in self._workers))
        ran = self.folder / f"{mark}.ran"
        self._history.write(
            "worked",
            log=self._log,
            task=task,
            asked=mark,
            results=await _patiently(lambda: self._results(task)),
            ran=ran.read_text().split() if ran.exists() else [],
            worktrees=len(list(self.folder.glob("*/project-*"))),
        )

    async def _work(self, worker, task, lifetime):
        words = "task", "work", "--agent", worker.name, "--with", "codex", "--once", "--json"

        def told(result):
            outcomes = [each["outcome"] for each in result["tasks"]]
            return {"outcomes": outcomes} | ({} if "returned" in outcomes else {"mark": None})

        for tries in range(_TRIES):
            done = await self._history.call(
                worker.run(*words, lifetime=0 if tries else lifetime),
                told,
                operation="work",
                log=self._log,
                mark=f"return {task} {worker.name}",
            )
            if done and all(each["outcome"] == "returned" for each in done["tasks"]):
                return

    async def _results(self, task_id):
        found = []
        async with self._asker.opened() as device:
            space = await finding.one_space(device)
            task = space.task(task_id)
            for result in [*task.results, *task.late]:
                changes = result.handoff and (await task_work.read(space, result.handoff))[1]
                files = [shown(file.names[1]) for file in changes.files] if changes else []
                found.append({"by": result.by, "output": result.output, "files": files})
        return found


async def _patiently(call):
    return await Wait(lambda _line: None, 300).outlast(call)
