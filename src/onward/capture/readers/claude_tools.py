"""Claude Code's records, and what a tool's call and result in them mean."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from onward.capture import events
from onward.capture.damage import loosely, text_of
from onward.capture.events import (
    Event,
    Given,
    Plan,
    Request,
    Step,
    string,
)
from onward.capture.readers import claude_text


class _Input(Struct, gc=False):
    command: Any = None
    file_path: Any = None
    notebook_path: Any = None
    pattern: Any = None
    url: Any = None
    description: Any = None
    run_in_background: Any = None
    todos: Any = None
    plan: Any = None
    subject: Any = None
    taskId: Any = None
    status: Any = None
    skill: Any = None
    questions: Any = None
    id: Any = None
    query: Any = None
    content: Any = None
    new_string: Any = None
    old_string: Raw = Raw()
    edits: Any = None


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    id: str = ""
    name: str = ""
    input: _Input | str | None = None
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Raw = Raw()


class Said(Struct, gc=False):
    content: str | list[Block] = ""
    model: str | None = None
    stop_reason: str | None = None


class _Attachment(Struct, gc=False):
    type: str = ""
    prompt: Any = None
    commandMode: str | None = None
    origin: Any = None


class Record(Struct, gc=False):
    type: str
    uuid: str | None = None
    parentUuid: str | None = "unstated"
    sessionId: str | None = None
    cwd: str | None = None
    entrypoint: str | None = None
    sourceToolUseID: str | None = None
    message: Said | str | None = None
    attachment: _Attachment | None = None
    toolUseResult: Raw = Raw()
    origin: Any = None
    isSidechain: bool | None = None
    isMeta: bool | None = None
    isCompactSummary: bool | None = None
    isApiErrorMessage: bool | None = None
    aiTitle: str | None = None
    customTitle: str | None = None


class _Edited(Struct, gc=False):
    filePath: str
    type: str = ""
    structuredPatch: Raw = Raw()
    originalFile: Raw = Raw()


_EDITED = Decoder(_Edited)
_EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_ACTIONS: dict[str, events.Action] = {
    "Read": "read",
    "NotebookRead": "read",
    "Grep": "search",
    "Glob": "search",
}
_BOOKKEEPING = ("TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet")
_IN_BACKGROUND = (b'"Command running in background', b'"Command was manually backgrounded')
_ORIGINAL = re.compile(rb'"originalFile": ?"')
_ABOVE_BYTES = 12_000
_FEEDBACK = re.compile(
    r"To tell you how to proceed, the user said:\s*(.*?)(?:\n\nNote: The .*)?\Z", re.S
)
_REFUSED = re.compile(
    rb"The user doesn't want to|requested permissions|requires? approval|was blocked"
    rb"|Permission (?:to use|for this)"
)


def edit_with_no_call(result: Block, record: Record) -> Iterator[Step]:
    """The call was on a damaged line or before the file's start, but its result names the file."""
    try:
        edited = _EDITED.decode(record.toolUseResult)
    except (ValueError, RecursionError):
        return
    if edited.structuredPatch or edited.originalFile:
        change: events.Change = "added" if edited.type == "create" else "changed"
        edits = ((edited.filePath, change),)
        yield Step(result.tool_use_id, "Edit", "", "", record.cwd or "", edits, "passed")


def input_of(call: Block) -> _Input:
    return call.input if isinstance(call.input, _Input) else _Input()


def step_of(call: Block) -> Step:
    given = input_of(call)
    if call.name in ("Bash", "PowerShell"):
        return Step(call.id, call.name, command=string(given.command))
    path = string(given.file_path, given.notebook_path)
    target = path or string(given.pattern, given.url, given.description, given.query, given.id)
    return Step(call.id, call.name, target, action=events.action_of(call.name, _ACTIONS))


def _above(record: Record, old: Raw) -> str:
    """The lines before an edit's place. The whole file is in the result, and stays undecoded."""
    details = bytes(record.toolUseResult)
    if len(old) < 3 or not (original := _ORIGINAL.search(details)):
        return ""
    start = original.end()
    if (at := details.find(bytes(old)[1:-1][:300], start)) < 0:
        return ""
    text = details[max(at - _ABOVE_BYTES, start) : at].decode(errors="ignore")
    return text.replace("\\n", "\n").replace("\\t", "\t")


def finished(call: Block, result: Block, record: Record) -> Iterator[Event]:
    step, given = step_of(call), input_of(call)
    step.output, step.folder = result.content, "" if step.command else record.cwd or ""
    opening = bytes(memoryview(result.content)[:400])
    if result.is_error:
        refused = not opening.startswith(b'"Exit code') and _REFUSED.search(opening)
        step.outcome = "refused" if refused else "failed"
        yield step
        if call.name == "ExitPlanMode":
            yield Given("plan", "rejected by the user", string(given.plan))
        if refused and (said := _FEEDBACK.search(text_of(result.content))):
            yield Request(said[1])
        return
    is_running = given.run_in_background or opening.startswith(_IN_BACKGROUND)
    step.outcome = "unknown" if is_running else "passed"
    if call.name in _EDITORS:
        step.edits = ((step.target, "added" if b"File created" in opening else "changed"),)
        several = "\n".join(string(each.get("new_string")) for each in events.objects(given.edits))
        step.code = string(given.new_string, given.content, several)
        replaced = "\n".join(string(each.get("old_string")) for each in events.objects(given.edits))
        step.old = replaced or (text_of(given.old_string) if given.old_string else "")
        step.above = _above(record, given.old_string)
    if call.name not in _BOOKKEEPING:
        yield step
    if call.name == "TodoWrite":
        yield events.plan(given.todos, "content")
    elif call.name in ("Task", "Agent"):
        yield claude_text.report(string(given.description), text_of(result.content))
    elif call.name in ("TaskCreate", "TaskUpdate", "AskUserQuestion", "ExitPlanMode"):
        details = loosely(record.toolUseResult)
        yield from _decided(call, details if isinstance(details, dict) else {}, result)


def _decided(call: Block, details: dict[str, Any], result: Block) -> Iterator[Event]:
    given, text = input_of(call), text_of(result.content)
    if call.name == "AskUserQuestion":
        if isinstance(answered := details.get("answers"), dict):
            yield from events.answers(answered.items())
        elif text:
            yield Request(text, "answer")
    elif call.name == "ExitPlanMode":
        if approved := string(details.get("plan"), given.plan, text.partition("Plan:\n")[2]):
            yield Request(approved, "plan")
    else:
        key = given.taskId
        if isinstance(task := details.get("task"), dict):
            key = task.get("id", key)
        elif not key and (number := re.search(r"#(\d+)", text)):
            key = number[1]
        yield Plan({str(key or call.id): (string(given.subject), string(given.status))}, False)
