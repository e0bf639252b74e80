"""The work on one task: from its packet, through the agents and the check, to a result."""

import time
from collections.abc import Callable
from typing import NamedTuple

from onward.actions import captures
from onward.agents.briefings import Start
from onward.agents.program import TerminalProgram
from onward.checkout.git import Git, named
from onward.checkout.task_trees import TaskTree
from onward.client.waiting import Wait
from onward.core import retries
from onward.core.exports import Imported
from onward.core.refusal import Refusal
from onward.core.space.events import MAX_OUTPUT_CHARS
from onward.core.state import Json
from onward.core.text import counted, excerpt
from onward.worker import answers, materials
from onward.worker.answers import Answer
from onward.worker.bench import Bench, in_thread
from onward.worker.claim import Claim, with_changes
from onward.worker.ledger import Begun, Ledger
from onward.worker.orders import Orders

CHECK_RETRIES = 2
# No program says in a form that can be trusted when its limit ends.
REST_SECONDS = 15 * 60


class AtLimit(Exception):
    """Every program that could do the task is at its usage limit."""


class Finished(NamedTuple):
    """The fields of a `return`, and the handoff with its changes."""

    fields: Json
    work: Imported | None
    is_question: bool


class Resting:
    """The programs that have met a usage limit lately."""

    def __init__(self) -> None:
        self._until: dict[str, float] = {}

    def add(self, start: Start) -> None:
        self._until[start.agent.name] = time.time() + REST_SECONDS

    def left(self, start: Start) -> float:
        return max(self._until.get(start.agent.name, 0) - time.time(), 0)


class Doing:
    def __init__(
        self, claim: Claim, orders: Orders, resting: Resting, say: Callable[[str], None]
    ) -> None:
        self._claim = claim
        self._orders = orders
        self._resting = resting
        self._say = say
        self._news: list[str] = []

    async def run(self, ledger: Ledger, begun: Begun) -> Finished:
        claim, command = self._claim, self._orders.check
        given = await Wait(self._say).outlast(lambda: materials.gather(claim.space, claim.task))
        tree = TaskTree(Git(self._orders.checkout), ledger.worktree(begun), given.changes)
        basis = materials.basis(claim.task, claim.name)
        if begun.basis == basis and tree.exists:
            tree.tidy()
            self._news.append("An earlier run was interrupted. This folder is as it left it.")
        else:
            begun.basis = ""
            ledger.keep(begun)
            self._news += [*given.remarks, *await in_thread(lambda: tree.open(given.commit))]
            begun.basis = basis
            ledger.keep(begun)
        options = captures.options(claim.space.device)
        claim.bench = bench = Bench(tree, given.document, begun.mark, options)

        run, failed = None, 0
        while True:
            answer = await self._answer(bench, begun.failures)
            collected = await in_thread(tree.collect)
            if answer.question or not command:
                run = None
                break
            self._tell("The check is running.")
            run = await bench.check(command, collected.data)
            if not run["exit"] or failed == CHECK_RETRIES:
                break
            failed += 1
            self._tell(f"The check exited with {run['exit']}, and goes back to the agent.")
            output = "\n".join(f"    {line}" for line in run["output"].splitlines())
            self._news.append(
                f"The check ran after an earlier answer, and exited with {run['exit']}. Put that "
                f"right, and answer in full again. The end of its output:\n{output}"
            )
            await self._save()
        is_new = await in_thread(lambda: tree.adds_to(given.asked, collected.data))
        notes = [f"The check failed {counted(failed, 'time')} before this."] if failed else []
        notes += collected.notices if is_new else []
        return self._finished(answer, run, collected.data if is_new else b"", notes)

    async def _answer(self, bench: Bench, failures: int) -> Answer:
        """From the first program that is at no limit. After a failure, another goes first."""
        claim, starts = self._claim, self._usable(bench.tree)
        first = failures % len(starts)
        for start in [*starts[first:], *starts[:first]]:
            if self._resting.left(start):
                continue
            title = start.agent.title
            self._tell(f"{title} is working.")
            briefing = materials.briefing(
                claim.space, claim.to_brief, bench.document, self._news, self._orders.check
            )
            ended, said = await bench.run(start, briefing)
            if not ended.limit:
                if not ended.status and said.strip():
                    return answers.parse(said, len(claim.task.packet.done_when))
                # What it said is for its owner alone.
                self._say(f"{title} said: {ended.complaint or said.strip()[-300:] or 'nothing'}")
                how = f"exited with {ended.status}" if ended.status else "gave no answer"
                raise Refusal("agent_failed", f"{title} {how}.")
            self._resting.add(start)
            self._tell(f"{title} stopped at a usage limit.")
            await self._save()
        raise AtLimit

    def _usable(self, tree: TaskTree) -> list[Start]:
        found = [(start, _danger(start.agent, tree)) for start in self._orders.starts]
        if usable := [start for start, danger in found if not danger]:
            return usable
        raise Refusal("not_allowed", f"Its changes bring {found[0][1]}. Ask again without them.")

    def _finished(
        self, answer: Answer, run: Json | None, data: bytes, notes: list[str]
    ) -> Finished:
        task = self._claim.task
        summary = answer.summary
        if answer.question:
            summary = answer.question
            notes.append("This is a question, and the work is unfinished. To reply, challenge it.")
        elif run and run["exit"]:
            summary = f"The check still fails, with status {run['exit']}. The agent says: {summary}"
        work = None
        if data:
            state = {"objective": f"Changes for task {task.id}: {excerpt(task.packet.task, 150)}"}
            work = with_changes(Imported(state), data)
            # An older release shows this text, and nothing else of the changes.
            notes.append(
                f"`onward task apply {task.id}` shows the changes and applies them. If there is no "
                "such command, upgrade Onward."
            )
        footer = "\n\nFrom the worker: " + excerpt(" ".join(notes), 3_000) if notes else ""
        fields = {
            "summary": summary,
            "output": answers.fitted(answer.text, MAX_OUTPUT_CHARS - len(footer)) + footer,
            "evidence": answer.evidence_for(len(task.packet.done_when)),
            "runs": [run | {"criteria": answer.checked}] if run else [],
        }
        return Finished(fields, work, bool(answer.question))

    def _tell(self, doing: str) -> None:
        self._claim.doing = doing
        self._say(doing)

    async def _save(self) -> None:
        try:
            await self._claim.checkpoint()
        except Refusal as refusal:
            # The work goes on. If the claim is lost, its keeper stops it.
            if refusal.reason not in retries.PASSING:
                self._say(f"No checkpoint. {refusal.message}")


def _danger(program: TerminalProgram, tree: TaskTree) -> str:
    """What in the worktree this program cannot be kept from."""
    if altered := tree.altered(program.project_settings):
        return f"settings that {program.title} would load: {named(altered)}"
    if program.lacks_sandbox() and (links := tree.links_out()):
        return f"links out of the project, which {program.title} might follow: {named(links)}"
    return ""
