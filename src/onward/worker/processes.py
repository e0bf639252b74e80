"""The environment of a task's processes, and ending them, also after the worker was killed."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator

import psutil

from onward.agents.program import less_onwards
from onward.agents.running import is_alive
from onward.capture.resume_prompt import WORKING

_GRACE_SECONDS = 5
# Its input ends when the worker does, however that comes about.
_GUARD = f"import sys; sys.stdin.read(); from {__name__} import end; end(sys.argv[1])"


def variables(mark: str) -> dict[str, str]:
    """This process's, less Onward's own and any that holds one of its keys."""
    return less_onwards(os.environ) | {WORKING: mark}


@contextlib.contextmanager
def guarded(mark: str) -> Iterator[None]:
    """If this process is killed meanwhile, another one ends all that has the mark."""
    with subprocess.Popen(
        # With -P it imports nothing from the working folder.
        [sys.executable, "-P", "-c", _GUARD, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as guard:
        try:
            yield
        finally:
            guard.kill()


def end(mark: str) -> None:
    """End what was started with these `variables`, and whatever that started."""
    found: list[psutil.Process] = []
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        # One with no mark of its own may have outlived the parent that led to it.
        found = [*_marked(mark), *filter(is_alive, found)]
        for process in found:
            with contextlib.suppress(psutil.Error):
                stop(process)
        if not found:
            return
        for _ in range(_GRACE_SECONDS * 10):
            if not any(map(is_alive, found)):
                break
            time.sleep(0.1)


def _marked(mark: str) -> list[psutil.Process]:
    """Parents come first, or a script whose command is ended would go on to its next."""
    found: list[psutil.Process] = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process not in found and process.environ().get(WORKING) == mark:
                found += [process, *process.children(recursive=True)]
    return found
