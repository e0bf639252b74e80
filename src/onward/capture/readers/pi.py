"""Pi: JSON lines that form a tree by `id` and `parentId`. Older files have no ids."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from onward.capture import events
from onward.capture.events import About, Event, Given, Message, Request, Step, Stopped, Turn, string
from onward.capture.source import Format, Project, Source, Transcript, newest_first, records_at


class _Arguments(Struct, gc=False):
    command: Any = None
    path: Any = None
    pattern: Any = None
    url: Any = None
    content: Any = None
    oldText: Any = None
    newText: Any = None
    edits: Any = None


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: _Arguments | None = None
    status: str = ""
    error: str = ""


class _Nested(Struct, gc=False):
    calls: list[_Block] = []


class _Message(Struct, gc=False):
    role: str = ""
    content: Raw = Raw(b"[]")
    model: str | None = None
    stopReason: str | None = None
    errorMessage: str | None = None
    toolCallId: str = ""
    isError: bool = False
    nestedCalls: _Nested | None = None
    command: str = ""
    output: str = ""
    excludeFromContext: bool = False


class _Record(Struct, gc=False):
    type: str
    id: str | None = None
    parentId: str | None = None
    cwd: str | None = None
    name: str | None = None
    summary: str = ""
    message: _Message | None = None


_RECORDS = Decoder(_Record)
_CONTENTS: Decoder[str | list[_Block]] = Decoder(str | list[_Block])
_IGNORED = {"model_change", "thinking_level_change", "label", "custom", "custom_message"}
_IGNORED |= {"usage", "context_edit"}
_ACTIONS: dict[str, events.Action] = {"read": "read", "grep": "search", "find": "search"}
_ABORTED = re.compile(rb'(?:Command|Operation)(?: was)? aborted"')
_NESTED: dict[str, events.Outcome] = {"ok": "passed", "error": "failed"}
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]*">\n(.*?)\n</skill>\s*', re.S)


def _step(call: _Block) -> Step:
    given = call.arguments or _Arguments()
    if call.name in ("bash", "powershell"):
        return Step(call.id, call.name, command=string(given.command))
    step = Step(call.id, call.name, string(given.pattern, given.path, given.url))
    if call.name not in ("edit", "write"):
        step.action = events.action_of(call.name, _ACTIONS)
    else:
        step.edits = ((step.target, "changed"),)
        step.code = string(given.content, given.newText) or "\n".join(
            string(each.get("newText")) for each in events.objects(given.edits)
        )
        step.old = string(given.oldText) or "\n".join(
            string(each.get("oldText")) for each in events.objects(given.edits)
        )
    return step


def _blocks(source: Source, message: _Message) -> list[_Block]:
    try:
        content = _CONTENTS.decode(message.content)
    except (ValueError, RecursionError):
        content = next(source.each([message.content], _CONTENTS), "")
    return [_Block("text", content)] if isinstance(content, str) else content


def _nested(call: _Block) -> Step:
    """A call that a script made. Only the script saw its output."""
    step = _step(call)
    step.outcome, step.output = _NESTED.get(call.status, "interrupted"), call.error
    return step


def _prompt(text: str) -> Iterator[Event]:
    """Pi stores `/skill:NAME words` with the skill's text in place of the command."""
    if skill := _SKILL.match(text):
        yield Request(f"/skill:{skill[1]} {text[skill.end() :]}".strip())
        yield Given("instructions", f"skill {skill[1]}", skill[2])
    else:
        yield Request(text)


def _message(source: Source, message: _Message, calls: dict[str, Step]) -> Iterator[Event]:
    if message.role in ("user", "assistant"):
        yield from calls.values()
        calls.clear()
        texts = []
        for block in _blocks(source, message):
            if block.type == "toolCall":
                calls[block.id] = _step(block)
            elif block.type == "text":
                texts.append(block.text)
        if message.role == "user":
            yield from _prompt("\n\n".join(texts))
        elif texts:
            yield Message("\n\n".join(texts), message.stopReason == "stop")
        if message.stopReason in ("aborted", "error"):
            calls.clear()
            yield Stopped(message.errorMessage or message.stopReason)
    elif message.role == "bashExecution":
        if not message.excludeFromContext:
            yield Given("fetched", f"the user ran {message.command}", message.output)
    elif message.role not in ("system", "custom", "hookMessage"):
        source.skipped["unknown"] += 1


def _answered(step: Step, result: _Message) -> Step:
    step.output, step.outcome = result.content, "passed"
    if result.isError:
        is_aborted = _ABORTED.search(bytes(memoryview(result.content)[-80:]))
        step.outcome = "interrupted" if is_aborted else "failed"
    return step


def read(source: Source) -> Iterator[Event]:
    calls: dict[str, Step] = {}
    # Each entry is a turn of its own, since a branch can start at any of them.
    known: set[str] = set()
    last = model = None
    for record in source.lines(_RECORDS):
        if record.type == "session":
            yield About(record.cwd, session=record.id)
            continue
        if record.id and record.id not in known:
            parent = record.parentId
            parent = parent if parent is None or parent in known else last
            yield Turn(record.id, parent)
            known.add(last := record.id)
        if (message := record.message) and message.role == "toolResult":
            if message.nestedCalls:
                yield from map(_nested, message.nestedCalls.calls)
            if step := calls.pop(message.toolCallId, None):
                yield _answered(step, message)
        elif message:
            if message.model and message.model != model:
                yield About(model=(model := message.model))
            yield from _message(source, message, calls)
        elif record.type == "compaction":
            yield events.Summary(record.summary)
        elif record.type == "branch_summary":
            yield Given("report", "a branch that was abandoned", record.summary)
        elif record.type == "session_info":
            yield About(title=record.name)
        elif record.type not in _IGNORED:
            source.skipped["unknown"] += 1
    yield from calls.values()


def find(project: Project) -> Iterator[Transcript]:
    home = Path(os.environ.get("PI_CODING_AGENT_DIR") or Path.home() / ".pi" / "agent")
    moved = os.environ.get("PI_CODING_AGENT_SESSION_DIR")
    folder, pattern = (Path(moved), "*.jsonl") if moved else (home, "sessions/*/*.jsonl")
    for transcript in newest_first("pi", folder.expanduser(), pattern):
        header = next(records_at(transcript.path, _RECORDS), None)
        if header and project.includes(header.cwd):
            yield transcript._replace(session=header.id or "")


FORMAT = Format(
    "pi",
    "Pi",
    rb'"type"\s*:\s*"session"\s*,[^\n]{0,400}"cwd"\s*:|"role"\s*:\s*"toolResult"',
    read,
    find,
)
