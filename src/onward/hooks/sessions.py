"""What the hooks keep of each session: a folder of small files, none with any of its text."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import time
from pathlib import Path
from typing import Any, NamedTuple

from onward.client.files import replacing
from onward.home import find_home

_KEPT_SECONDS = 30 * 86_400
# A program may ask the user before it makes the call that a hook has announced.
_CALL_SECONDS = 3_600
_SAVES = re.compile(r"\bonward\b.* save\b")


class Event(NamedTuple):
    """`program` is empty from a plugin, whose one list of hooks serves several programs."""

    program: str
    session: str
    folder: Path
    transcript: Path | None
    given: dict[str, Any]


def _root() -> Path:
    return find_home() / "hooks" / "sessions-1"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


class Notes:
    def __init__(self, session: str) -> None:
        self.folder = _root() / _digest(session)

    def begin(self) -> None:
        for folder in (find_home(), _root().parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return json.loads((self.folder / name).read_bytes())
        except (FileNotFoundError, ValueError):
            return default

    def put(self, name: str, value: object) -> None:
        with replacing(self.folder / name) as file:
            file.write(json.dumps(value).encode())

    def claim(self, name: str) -> bool:
        """True only for the first process that asks."""
        try:
            (self.folder / name).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True


def note_call(event: Event) -> None:
    """A server is not told which session calls it, so the call is known by its objective."""
    arguments = event.given.get("tool_input", {})
    if "command" not in arguments:
        Notes(event.session).put(f"call-{_digest(arguments.get('objective'))}", event.session)
    elif _SAVES.search(arguments["command"]):
        Notes(event.session).put(f"call-{_digest(_SAVES.pattern)}", event.session)


def take_command_caller(agent: str | None) -> str | None:
    """The session of Gemini CLI that runs this `onward save`. The others set a variable."""
    is_inside = agent in (None, "gemini") and os.environ.get("GEMINI_CLI")
    return take_caller(_SAVES.pattern) if is_inside else None


def take_caller(objective: object) -> str | None:
    """The session that announced a call with this objective, if exactly one did."""
    callers = []
    for file in _root().glob(f"*/call-{_digest(objective)}"):
        with contextlib.suppress(OSError, ValueError):
            if file.stat().st_mtime > time.time() - _CALL_SECONDS:
                callers.append(json.loads(file.read_bytes()))
            file.unlink()
    return callers[0] if len(callers) == 1 else None


def sweep() -> None:
    for folder in _root().iterdir():
        with contextlib.suppress(OSError):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(folder)
