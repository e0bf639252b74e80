"""Running an agent program until it ends or meets a usage limit, at a terminal or headless."""

import asyncio
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, NamedTuple

import psutil

from onward.agents import limits
from onward.agents.outputs import Tap, terminal_kept, tidy_screen
from onward.agents.program import TerminalProgram
from onward.capture import choosing, transcripts
from onward.capture.resume_prompt import briefed_now
from onward.capture.source import Transcript
from onward.core.refusal import Refusal
from onward.core.secrets import redact
from onward.core.text import excerpt

_LOOK_SECONDS = 0.5
_GRACE_SECONDS = 5


class Launch(NamedTuple):
    """`briefing` names the folder that the prompt names, by which the session is recognised.

    `variables` take the place of this process's. `stdout` takes a headless program's output.
    `on_screen` says that this process's own output is a terminal. A `quiet` headless program's
    standard error is not passed on.
    """

    program: TerminalProgram
    command: Sequence[str]
    folder: Path
    briefing: str
    headless: bool
    options: transcripts.Options = transcripts.USUAL
    variables: Mapping[str, str] | None = None
    stdout: IO[Any] | None = None
    on_screen: bool = False
    quiet: bool = False


class Ended(NamedTuple):
    """`limit` is what the program said of one. `captured` is its session as it was then, if any.

    `status` is as a shell gives it, and None if the program had to be stopped. `complaint` is the
    end of a quiet program's standard error.
    """

    status: int | None
    limit: str = ""
    captured: transcripts.Capture | None = None
    complaint: str = ""


class Session:
    """The transcript of one launch. Another session in the same folder is never taken for it."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        # A file's time can lag the clock.
        self._since = time.time() - 2
        self._others: set[Transcript] = set()
        self._own: Transcript | None = None

    @property
    def transcript(self) -> Transcript | None:
        if not self._own:
            found = choosing.find_transcripts(self._launch.folder, self._launch.program.reader)
            for each in set(takewhile(lambda each: each.updated >= self._since, found)):
                captured = None if each in self._others else self._read(each)
                if captured and captured.briefing == self._launch.briefing:
                    self._own = each
                self._others.add(each)
        return self._own

    def capture(self) -> transcripts.Capture | None:
        return self._read(own) if (own := self.transcript) else None

    def _read(self, transcript: Transcript) -> transcripts.Capture | None:
        try:
            return transcripts.capture_transcript(transcript, self._launch.options)
        except (Refusal, OSError):
            return None


async def run(launch: Launch) -> Ended:
    """At a limit, or if this is cancelled, the program is stopped with all that it started."""
    program, session = launch.program, Session(launch)
    with contextlib.ExitStack() as stack:
        log = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="onward")), "log")
        variables = {**(os.environ if launch.variables is None else launch.variables)}
        variables |= {"PWD": str(launch.folder)} | briefed_now()
        if program.log_variable:
            variables.setdefault(program.log_variable, str(log))
            log = launch.folder / variables[program.log_variable]
        logged_before = limits.tail(log)
        status = None
        if not launch.headless:
            stack.enter_context(terminal_kept())
            stack.callback(lambda: None if status == 0 else tidy_screen())
        process, tap = _start(launch, variables, stack)
        family = _Family(process)
        stack.callback(family.stop)
        while True:
            family.note()
            if (status := process.poll()) is not None and tap:
                tap.drain()
            logged = limits.tail(log).removeprefix(logged_before)
            signs = limits.Signs(session.transcript, tap.text if tap else "", logged, status)
            # Whoever killed the program did not ask for another.
            if (status or 0) >= 0 and (limit := program.limit(signs)):
                # Before it is stopped, which can make it take back its last turn.
                return Ended(status, excerpt(redact(limit)[0], 200), session.capture())
            if status is not None:
                family.release()
                said = redact(signs.output[-4_000:])[0].strip()[-300:] if launch.quiet else ""
                return Ended(status if status >= 0 else 128 - status, complaint=said)
            await asyncio.sleep(_LOOK_SECONDS)


def _start(
    launch: Launch, variables: dict[str, str], stack: contextlib.ExitStack
) -> tuple[subprocess.Popen[bytes], Tap | None]:
    tap, streams = None, dict[str, Any]()
    if launch.headless:
        tap = stack.enter_context(Tap.on_errors(launch.quiet))
        streams = {"stdin": subprocess.DEVNULL, "stdout": launch.stdout, "stderr": tap.inlet}
    elif launch.program.shows_limit_only_on_screen and sys.platform != "win32" and launch.on_screen:
        tap = stack.enter_context(Tap.on_screen())
        streams = {"stdout": tap.inlet}
    command = launch.command if launch.headless else launch.program.stoppable(launch.command)
    try:
        process = subprocess.Popen(command, cwd=launch.folder, env=variables, **streams)
    except OSError as error:
        raise Refusal(
            "no_agent",
            f"{launch.command[0]} could not be started ({error.strerror}). Install it again.",
        ) from None
    if tap:
        tap.start(process.pid)
    return process, tap


class _Family:
    """A process and its descendants. Agents run commands in process groups of their own."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        self._members = {psutil.Process(process.pid)}

    def note(self) -> None:
        """Once a parent has ended, nothing leads to its children but this memory."""
        self._members = set(filter(is_alive, self._members))
        reached: set[psutil.Process] = set()
        for member in sorted(self._members, key=lambda each: each.create_time()):
            if member not in reached:
                with contextlib.suppress(psutil.Error):
                    reached.update(member.children(recursive=True))
        self._members |= reached

    def release(self) -> None:
        """What a program leaves running when it ends by itself is its own affair."""
        self._members.clear()

    def stop(self) -> None:
        for end in (psutil.Process.terminate, psutil.Process.kill):
            self.note()
            for member in self._members:
                with contextlib.suppress(psutil.Error):
                    end(member)
            deadline = time.monotonic() + _GRACE_SECONDS
            while any(map(is_alive, self._members)) and time.monotonic() < deadline:
                time.sleep(0.05)
        self._process.poll()


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
