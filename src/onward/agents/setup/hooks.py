"""Onward's hooks in a program's settings, beside the user's own."""

import json
import os
import re
import shlex
import subprocess
import sys
from importlib.resources import files
from typing import Any

from onward.agents.program import TerminalProgram
from onward.agents.setup.edits import OURS, Configuration, Edit, read
from onward.client.keyring import Keyring
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.home import find_home

_KEY = "hooks"
_COMMAND = re.compile(r" -m onward\.hooks \w+ --as ")
_STRING = r'"(?:[^"\\]|\\.)*"'


def saves_changes(keyring: Keyring) -> bool:
    return bool(keyring.get("auto", "withChanges"))


def choose_changes(keyring: Keyring, wanted: bool) -> None:
    keyring.put("auto", "withChanges", wanted)


def groups(program: TerminalProgram, command: str, options: str = "") -> Json:
    """The `hooks` object in which each of the program's events runs `command`."""
    return {
        event: [
            ({"matcher": program.hook_matcher} if what == "call" else {})
            | {"hooks": [{"type": "command", "command": f"{command} {what} {options}".strip()}]}
        ]
        for event, what in program.hook_events.items()
    }


def _words(program: TerminalProgram) -> tuple[list[str], list[str]]:
    """What comes before and after the kind of hook."""
    moved = os.environ.get("ONWARD_HOME") or os.environ.get("XDG_DATA_HOME")
    home = ["--home", str(find_home())] if moved else []
    return [sys.executable, "-P", "-m", "onward.hooks"], ["--as", program.name, *home]


def _line(words: list[str]) -> str:
    if sys.platform == "win32":
        # Any of three shells may run it there, and all of them take this slash.
        return subprocess.list2cmdline(word.replace("\\", "/") for word in words)
    return shlex.join(words)


def python_in(program: TerminalProgram) -> str | None:
    """The interpreter that its hooks run. None if it has none of Onward's."""
    text = (read(program.hooks_file) or b"").decode(errors="replace")
    if match := re.search(rf'({_STRING}), "-P", "-m", "onward\.hooks"', text):
        return str(json.loads(match[1]))
    lines = re.findall(rf'"command"\s*:\s*({_STRING})', text)
    line = next(filter(_COMMAND.search, lines), None)
    return line and shlex.split(json.loads(line))[0]


def is_installed(program: TerminalProgram) -> bool:
    return python_in(program) is not None


def edit(program: TerminalProgram, keyring: Keyring, wanted: bool) -> Edit:
    if not program.hook_events:
        return _plugin(program, wanted)
    file = program.hooks_file
    configuration = Configuration(file)
    present = configuration.found([_KEY])
    before: Json = {
        "version": 1,
        "file": configuration.old is not None,
        "parent": present is not None,
    }
    ours = groups(program, *map(_line, _words(program))) if wanted else {}
    events: Json = {name: [] for name in ours} | (present or {})
    for event, listed in events.items():
        if not isinstance(listed, list):
            if event in ours:
                raise configuration.unusable(f"hooks.{event} is not a list")
            continue
        # Codex keeps the user's trust by a hook's place, so one that is right is not moved.
        missing, had_any = list(ours.get(event, ())), bool(listed)
        for index, group in reversed(list(enumerate(listed))):
            # The user may have put hooks of their own in the same group.
            for place in reversed(_places_of_ours(group)):
                if (alone := group | {_KEY: [group[_KEY][place]]}) in missing:
                    missing.remove(alone)
                elif len(group[_KEY]) == 1:
                    configuration.remove_element([_KEY, event], index)
                else:
                    configuration.remove_element([_KEY, event], index, (_KEY, place))
        for group in missing:
            configuration.append([_KEY, event], group)
        if had_any and configuration.value[_KEY][event] == []:
            configuration.change([_KEY, event], None)
    if wanted:
        return Edit(file, configuration.old, configuration.encoded(), ours, before, _KEY)
    before = keyring.get(_KEY, str(file)) or {"file": True, "parent": True}
    if not before["parent"] and configuration.found([_KEY]) == {}:
        configuration.change([_KEY], None)
    return Edit(file, configuration.old, configuration.remaining(before["file"]), kind=_KEY)


def _places_of_ours(group: Any) -> list[int]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    listed = hooks if isinstance(hooks, list) else []
    return [place for place, hook in enumerate(listed) if _COMMAND.search(str(hook))]


def _plugin(program: TerminalProgram, wanted: bool) -> Edit:
    file = program.hooks_file
    if (old := read(file)) is not None and OURS not in old:
        if wanted:
            raise Refusal("name_taken", f"{file} is your own, and was left as it is. Rename it.")
        return Edit(file, old, old, kind=_KEY)
    script = files(__package__).joinpath(f"{program.name}.js").read_text("utf-8")
    script = script.replace("[[], []]", json.dumps(_words(program)))
    return Edit(file, old, script.encode() if wanted else None, kind=_KEY)
