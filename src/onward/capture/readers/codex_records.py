"""Codex CLI's records, and the values in them."""

import re
import shlex
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec import Raw, Struct

from onward.capture import events
from onward.capture.damage import loosely
from onward.capture.events import Given, Request, string


class _Change(Struct, gc=False):
    type: str = ""
    move_path: str | None = None
    # Older files name the kind of change by a key.
    add: Raw = Raw()
    delete: Raw = Raw()
    update: "_Change | None" = None


class Payload(Struct, gc=False):
    type: str = ""
    id: str | None = None
    call_id: str | None = None
    role: str | None = None
    name: str | None = None
    cwd: str | None = None
    model: str | None = None
    thread_name: str | None = None
    message: Any = None
    text: Any = None
    reason: Any = None
    goal: Any = None
    history_base: Any = None
    phase: str | None = None
    error: Any = None
    source: Any = None
    status: Any = None
    command: Any = None
    action: Any = None
    arguments: Any = None
    input: Any = None
    success: bool | None = None
    exit_code: int | None = None
    num_turns: int = 0
    changes: dict[str, _Change] | list[Raw] | None = None
    item: "Payload | None" = None
    content: Raw = Raw()
    output: Raw = Raw()
    aggregated_output: Raw = Raw()


class Record(Struct, gc=False):
    type: str
    payload: Payload


_CHANGES: dict[str, events.Change] = {"add": "added", "delete": "deleted"}


def given_text(tag: str, text: str) -> Given:
    if tag == "skill":
        name = re.search(r"<name>([^<\n]*)</name>", text)
        return Given("instructions", f"skill {name[1]}" if name else "a skill", text)
    if tag == "user_shell_command":
        return Given("fetched", "the user ran a command", text)
    answers = re.findall(r'"completed"\s*:\s*("(?:[^"\\]++|\\.)*+")', text)
    return Given("report", "", "\n\n".join(string(loosely(each)) for each in answers))


def folder_of(folder: str) -> str:
    """Newer files give it as a URL."""
    if not folder.startswith("file:"):
        return folder
    url = urlsplit(folder)
    path = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(url.path))
    return f"//{url.netloc}{path}" if url.netloc else path


def command_of(words: Any) -> str:
    if not isinstance(words, list):
        return string(words)
    if len(words) >= 3 and words[-2] in ("-lc", "-c", "-Command"):
        return string(words[-1])
    return shlex.join(map(str, words))


def edits_of(changes: dict[str, _Change]) -> Iterator[tuple[str, events.Change]]:
    for path, change in changes.items():
        kind = "add" if change.add else "delete" if change.delete else change.type
        if moved := (change.update or change).move_path:
            yield from ((path, "moved"), (moved, "added"))
        else:
            yield path, _CHANGES.get(kind, "changed")


def answers_of(given: dict[str, Any], result: Any) -> list[Request]:
    asked = {str(q.get("id")): q.get("question") for q in events.objects(given.get("questions"))}
    answered = result.get("answers") if isinstance(result, dict) else None
    return events.answers(
        (asked.get(key, key), answer.get("answers"))
        for key, answer in (answered.items() if isinstance(answered, dict) else ())
        if isinstance(answer, dict)
    )
