"""The environment of a task's processes, and ending them, also after the worker was killed."""

import contextlib
import os
import time

import psutil

from onward.agents.running import is_alive
from onward.capture.resume_prompt import WORKING
from onward.core import secrets

_GRACE_SECONDS = 5


def variables(mark: str) -> dict[str, str]:
    """This process's, less Onward's own and any that holds one of its keys."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith("ONWARD_")
        and not any(found.kind == "Onward key" for found in secrets.find(value))
    }
    return kept | {WORKING: mark}


def end(mark: str) -> None:
    """End what was started with these `variables`, and whatever that started."""
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        found = _marked(mark)
        for process in found:
            with contextlib.suppress(psutil.Error):
                stop(process)
        if not found:
            return
        for _ in range(_GRACE_SECONDS * 10):
            if not any(map(is_alive, found)):
                break
            time.sleep(0.1)


def _marked(mark: str) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(WORKING) == mark:
                found.update([process, *process.children(recursive=True)])
    return found
