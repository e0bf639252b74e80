"""Running agents and the owner's check in one task's worktree."""

import asyncio
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from onward.actions import captures
from onward.agents import briefings, running
from onward.agents.briefings import Briefing, Start
from onward.agents.program import Bounds
from onward.capture import resume_prompt, transcripts
from onward.checkout import runs
from onward.checkout.task_trees import TaskTree
from onward.core.exports import Imported
from onward.core.state import Json
from onward.home import find_home
from onward.worker import processes

T = TypeVar("T")

# Far more than a result holds.
_READ_BYTES = 1 << 20


class Turn(NamedTuple):
    """One run of a program. `said` is its standard output."""

    ended: running.Ended
    said: str


class Bench:
    """`document` is the state of the work: what it began with, and each session that has ended."""

    def __init__(
        self, tree: TaskTree, document: Imported, mark: str, options: transcripts.Options
    ) -> None:
        self.tree = tree
        self.document = document
        self._mark = mark
        self._options = options
        self._session: running.Session | None = None
        self._being_checked: bytes | None = None

    def so_far(self) -> Imported:
        """`document`, with the session that is running."""
        return self._with(self._session.capture() if self._session else None)

    def changes(self) -> bytes:
        """The agent's so far, with nothing that a running check has written."""
        before = self._being_checked
        data = self.tree.collect().data if before is None else before
        # A check may have begun meanwhile.
        after = self._being_checked
        return data if after is None else after

    def _with(self, captured: transcripts.Capture | None) -> Imported:
        return captures.as_document(captured) if captured else self.document

    async def run(self, start: Start, briefing: Briefing) -> Turn:
        program, tree = start.agent, self.tree
        with (
            tempfile.TemporaryDirectory(prefix="onward", ignore_cleanup_errors=True) as name,
            tempfile.TemporaryFile() as output,
        ):
            temporary = Path(name).resolve()
            file = briefings.write(briefing, program, tree.folder, temporary)
            own = resume_prompt.briefings() / file.parent.name
            hidden = find_home().resolve()
            bounds = Bounds(tree.folder, tree.repository, file.parent, hidden, own, start.extra)
            confined = program.confined(resume_prompt.TASK_PROMPT.format(file), bounds)
            launch = running.Launch(
                program,
                start.checked([start.program, *confined.arguments, *start.extra]),
                tree.folder,
                own.name,
                headless=True,
                options=self._options,
                variables=processes.variables(self._mark)
                | tree.variables
                | {"TMPDIR": str(temporary)}
                | confined.variables,
                stdout=output,
                quiet=True,
            )
            self._session, ended = running.Session(launch), None
            try:
                ended = await running.run(launch)
            finally:
                processes.end(self._mark)
                self.document = self._with((ended and ended.captured) or self._session.capture())
                self._session = None
                tree.tidy()
            output.seek(0)
            return Turn(ended, output.read(_READ_BYTES).decode(errors="replace"))

    async def check(self, command: str, changes: bytes) -> Json:
        """The recorded run on these. Files that it makes are no part of them, and are deleted."""
        tree, variables = self.tree, processes.variables(self._mark)
        before, self._being_checked = tree.untracked(), changes
        end = partial(processes.end, self._mark)
        # The shell must stay: by it a command that clears its environment is found, and stopped.
        script = command if os.name == "nt" else f"{command}\nexit $?"
        try:
            run = await in_thread(
                lambda: runs.record(script, tree.folder, lambda _: None, variables, tree.git, end),
                stop=end,
            )
            return run | {"command": command}
        finally:
            end()
            tree.tidy(before)
            self._being_checked = None


async def in_thread(work: Callable[[], T], stop: Callable[[], None] = lambda: None) -> T:
    """If this is cancelled, it still waits for the thread, which may be using the worktree."""
    thread = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(thread)
    except asyncio.CancelledError:
        while not thread.done():
            stop()
            await asyncio.wait([thread], timeout=1)
        thread.exception()
        raise
