"""The tools that a Codex script calls. Its default model reaches all of them from JavaScript.

Only literal arguments can be read, since nothing is run.
"""

import re
from typing import Any

from onward.capture.damage import loosely

_STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
_TOKEN = re.compile(
    rf"""//[^\n]*|\btools\.(?P<tool>\w+)\(|(?P<key>\b\w++|"\w++"|'\w++')\s*+[:=]\s*+(?P<value>{_STRING})"""
    # An escaped quote opens no string.
    rf"|(?P<text>{_STRING})|\\.",
    re.S,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def calls(script: str) -> list[tuple[str, dict[str, Any]]]:
    """Each call's tool and arguments, as a direct call would give them."""
    found: list[tuple[str, dict[str, Any]]] = []
    patches: list[str] = []
    # A value can be set in a variable ahead of the call that uses it.
    ahead: dict[str, str] = {}
    steps: list[str] = []
    statuses: list[str] = []
    for token in _TOKEN.finditer(script):
        if token["tool"]:
            found.append((token["tool"], ahead))
            ahead = {}
        elif literal := token["value"] or token["text"]:
            key, text = (token["key"] or "").strip("\"'"), _text(literal)
            if text.lstrip().startswith("*** Begin Patch"):
                patches.append(text)
            elif key in ("step", "status"):
                (steps if key == "step" else statuses).append(text)
            elif key:
                (found[-1][1] if found and key not in found[-1][1] else ahead)[key] = text
    for tool, given in found:
        if tool == "apply_patch" and patches:
            given["input"] = patches.pop(0)
        elif tool == "update_plan":
            pairs = dict(zip(steps, statuses, strict=False))
            given["plan"] = [{"step": step, "status": status} for step, status in pairs.items()]
    return found


def _text(literal: str) -> str:
    if literal[0] == '"' and isinstance(text := loosely(literal), str):
        return text

    def plain(escape: re.Match[str]) -> str:
        code = escape[1]
        return str(loosely(f'"\\{code}"')) if len(code) > 1 else _ESCAPED.get(code, code)

    return _ESCAPE.sub(plain, literal[1:-1])
