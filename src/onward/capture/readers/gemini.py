"""Gemini CLI: a header line, messages and patches; or, in older files, one object."""

import hashlib
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from onward.capture import events
from onward.capture.damage import both_ends, loosely, text_of
from onward.capture.events import About, Event, Given, Message, Request, Step, Stopped, string
from onward.capture.source import (
    PREAMBLE,
    Format,
    Project,
    Source,
    Transcript,
    newest_first,
    records_at,
)


class _Arguments(Struct, gc=False):
    command: Any = None
    file_path: Any = None
    dir_path: Any = None
    pattern: Any = None
    todos: Any = None
    questions: Any = None
    is_background: Any = None
    prompt: Any = None
    name: Any = None
    content: Any = None
    old_string: Any = None
    new_string: Any = None


class _Response(Struct, gc=False):
    output: Raw = Raw()
    error: Raw = Raw()


class _Function(Struct, gc=False):
    id: str = ""
    response: _Response = field(default_factory=_Response)


class _Part(Struct, gc=False):
    functionResponse: _Function = field(default_factory=_Function)


class _Call(Struct, gc=False):
    id: str = ""
    name: str = ""
    status: str = ""
    args: _Arguments = field(default_factory=_Arguments)
    result: list[_Part] | _Part | str | None = None


class _Patch(Struct, gc=False):
    removeIds: list[str] = []


class _Record(Struct, gc=False):
    id: str | None = None
    type: str | None = None
    content: Any = None
    displayContent: Any = None
    model: str | None = None
    toolCalls: list[_Call] | None = None
    projectHash: str | None = None
    sessionId: str | None = None
    kind: str | None = None
    summary: str | None = None
    messages: list[Raw] = []
    patch: "_Record | None" = field(name="$set", default=None)
    change: _Patch | None = field(name="$patch", default=None)
    rewind: str | None = field(name="$rewindTo", default=None)


_RECORDS = Decoder(_Record)
_OUTCOMES: dict[str, events.Outcome] = {
    "success": "passed",
    "error": "failed",
    "cancelled": "refused",
}
_INJECTED = (
    "<session_context>",
    "This is the Gemini CLI.",
    "System: Please",
    "- **Workspace Directories:**",
)
_HOOK = re.compile(
    r"(?:(?<!\s)\s*+)?<hook_context>(?:(?!<hook_context>).)*?</hook_context>\s*", re.S
)
_BLOCKED = "Agent execution blocked:"
_THANKS = ("Got it. Thanks for the additional context!", "Got it. Thanks for the context!")
_ACTIONS: dict[str, events.Action] = {
    "read_file": "read",
    "grep_search": "search",
    "search_file_content": "search",
    "glob": "search",
}
_SUB_AGENTS = ("invoke_agent", "delegate_to_agent", "codebase_investigator", "generalist")
_UNTRUSTED = re.compile(r"\A<untrusted_context>\n?|\n?</untrusted_context>\s*\Z")
_CUT_SHORT = re.compile(r"\ACommand was (?:automatically )?cancelled|^Signal: (?!\(none)", re.M)
_IN_BACKGROUND = ("Command moved to background", "Command is running in background")
_ONE_OBJECT = PREAMBLE + rb'(?:\s*\{\s*\n|[^\n]{0,999}"messages"\s*:\s*\[[^\n]*\s*\Z)'
_SLASH = re.compile(r"/[\w:-]+\s*")
_REFERENCED = "--- Content from referenced files ---"
_WRITTEN = re.compile(rb"(new )?file: (.+?)(?:\. | \(\d+ repl| with provided|\.?\"$)")
_EXIT = re.compile(r"^Exit Code: (-?\d+)$", re.M)
_FRAME = re.compile(r"\AOutput: |\n(?:Process Group PGID|Background PIDs|Signal): .*")


def _message(record: _Record) -> Iterator[Event]:
    text = text_of(record.displayContent or record.content)
    if record.type == "user":
        text = _HOOK.sub("\n", text).strip() if "<hook_context>" in text else text
        if "<state_snapshot>" in text[:2000]:
            yield events.Summary(text)
        elif not (text.lstrip().startswith(_INJECTED) or _SLASH.fullmatch(text)):
            typed, referenced, _ = text.partition(_REFERENCED)
            yield Request(typed.rstrip() if referenced else typed)
    elif record.type == "gemini":
        if text.strip() not in _THANKS:
            yield Message(text, False if record.toolCalls else None)
        for call in record.toolCalls or ():
            yield from _call(call)
    elif record.type == "error" or text.startswith("Request cancelled"):
        yield Stopped(text)


def _call(call: _Call) -> Iterator[Event]:
    given, parts = call.args, call.result if isinstance(call.result, list) else [call.result]
    responses = [each.functionResponse for each in parts if isinstance(each, _Part)]
    # After a resume, each call holds the responses of all the calls of its turn.
    own = [each for each in responses if each.id == call.id] or responses[:1] * (
        len(responses) == 1
    )
    output = (own[0].response.output or own[0].response.error) if own else Raw()
    step = Step(call.id, call.name, outcome=_OUTCOMES.get(call.status, "interrupted"))
    if call.name == "run_shell_command":
        step.command, step.folder = string(given.command), string(given.dir_path)
        text = _UNTRUSTED.sub("", _HOOK.sub("", both_ends(output, 8_000)))
        step.output = _FRAME.sub("", text)
        if step.outcome == "passed":
            step.outcome = _ended(text) if own and not given.is_background else "unknown"
    else:
        step.target = string(given.file_path, given.pattern, given.dir_path, given.prompt)
        step.action = events.action_of(call.name, _ACTIONS)
        if step.action or call.name.endswith("read_handoff"):
            step.output = _UNTRUSTED.sub("", both_ends(output, 8_000))
    if call.name in ("write_file", "replace"):
        written = _WRITTEN.search(bytes(memoryview(output)[:1000]))
        step.edits = ((step.target, "added" if written and written[1] else "changed"),)
        step.code, step.old = string(given.new_string, given.content), string(given.old_string)
        if written:
            step.output = string(loosely(b'"%b"' % written[2]))
    if call.name != "write_todos":
        yield step
    if call.name == "write_todos" and step.outcome == "passed":
        yield events.plan(given.todos, "description")
    elif call.name in (*_SUB_AGENTS, "activate_skill") and step.outcome == "passed":
        text = _UNTRUSTED.sub("", text_of(output))
        if call.name == "activate_skill":
            yield Given("instructions", f"skill {string(given.name)}", text)
        else:
            yield Given("report", call.name, text)
    elif call.name == "ask_user" and isinstance(
        result := loosely(_UNTRUSTED.sub("", text_of(output))), dict
    ):
        answered = result.get("answers")
        yield from events.answers(
            (question.get("question"), answered.get(str(number)))
            for number, question in enumerate(events.objects(given.questions))
            if isinstance(answered, dict)
        )


def _ended(output: str) -> events.Outcome:
    """The tool succeeds whenever the command began. Only a failure states its exit code."""
    if _CUT_SHORT.search(output):
        return "interrupted"
    if codes := _EXIT.findall(output):
        return events.exit_outcome(int(codes[-1]))
    return "unknown" if output.startswith(_IN_BACKGROUND) else "passed"


def _said(told: tuple[Event, ...]) -> str:
    return told[0].text.strip() if told and isinstance(told[0], Request | Message) else ""


def _rewind(messages: dict[str, tuple[Event, ...]], start: str | None) -> None:
    """Gemini itself takes back a request that failed before any answer. That one is still asked."""
    keys = list(messages)
    undone = keys[keys.index(start or "") :]
    kinds = {type(event) for key in undone for event in messages[key]}
    if Stopped not in kinds or kinds - {Stopped, Request}:
        for key in undone:
            del messages[key]


def _is_hooks_reason(message: _Record, reasons: set[str]) -> bool:
    """A hook that blocks the end of a turn has its reason shown, and then sent as a prompt."""
    if message.type == "warning":
        reasons.add(text_of(message.content).removeprefix(_BLOCKED).strip())
    if message.type != "user" or not reasons:
        return False
    return _HOOK.sub("", text_of(message.content)).strip() in reasons


def _drop_copies(messages: dict[str, tuple[Event, ...]], removed: list[str]) -> dict[str, str]:
    """A compaction writes the turns that it keeps again, then removes all that came before.

    The originals stay here, since they have the tool calls. Returns the original of each copy.
    """
    originals = {_said(messages[key]): key for key in removed if key in messages}
    gone, copies = set(removed), {}
    for key in list(takewhile(lambda key: key not in gone, reversed(messages))):
        if (text := _said(messages[key])) and text in originals:
            copies[key] = originals[text]
            del messages[key]
    return copies


def _records(source: Source) -> Iterator[_Record]:
    # A line file's header is whole on its line. The older form spreads over many.
    if re.match(_ONE_OBJECT, source.head()):
        return source.each(source.documents(source.whole()), _RECORDS)
    return source.lines(_RECORDS)


def read(source: Source) -> Iterator[Event]:
    # A message is written again whenever it grows, so none is final before the file ends.
    messages: dict[str, tuple[Event, ...]] = {}
    originals: dict[str, str] = {}
    reasons: set[str] = set()
    about, digest, is_sub_agent = About(), "", False
    for outer in _records(source):
        record = outer.patch or outer
        digest, about.title = record.projectHash or digest, record.summary or about.title
        is_sub_agent |= record.kind == "subagent"
        about.session = record.sessionId or about.session
        if (rewind := originals.get(record.rewind or "", record.rewind)) in messages:
            _rewind(messages, rewind)
        if record.change:
            originals |= _drop_copies(messages, record.change.removeIds)
        # A patch that lists messages can follow a compaction: it adds, and never takes away.
        known = set(map(_said, messages.values())) - {""} if outer.patch and record.messages else ()
        for message in [record] if record.type else source.each(record.messages, _RECORDS):
            told = () if _is_hooks_reason(message, reasons) else tuple(_message(message))
            if _said(told) not in known:
                messages[message.id or f"message {len(messages)}"] = told
            about.model = message.model or about.model
            if message.type not in ("user", "gemini", "info", "warning", "error"):
                source.skipped["unknown"] += 1
        is_patch = outer.patch or outer.change or outer.rewind
        if not (is_patch or outer.type or outer.projectHash or outer.messages):
            source.skipped["unknown"] += 1
    told = tuple(event for each in messages.values() for event in each)
    about.folder = _folder(source.path, digest, told)
    yield about
    yield from (event for event in told if not (is_sub_agent and isinstance(event, Request)))


def _digest(folder: str | Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()


def _marked(path: Path) -> str | None:
    try:
        return (path.parent.parent / ".project_root").read_text("utf-8", "replace").strip()
    except OSError:
        return None


def _folder(path: Path | None, digest: str, told: tuple[Event, ...]) -> str | None:
    """The transcript holds only a hash of its folder, but that is a parent of the files in it."""
    written = {
        string(path)
        for e in told
        if isinstance(e, Step) and e.edits
        for path in (e.target, e.output)
    }
    parents = {each[: cut.start()] for each in written for cut in re.finditer(r"[/\\]", each)}
    found = next((folder for folder in parents if _digest(folder) == digest), None)
    return found or (_marked(path) if path else None)


def find(project: Project) -> Iterator[Transcript]:
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    digests = {_digest(project.folder), _digest(project.root)}
    for transcript in newest_first("gemini", home, "tmp/*/chats/session-*.json*"):
        if transcript.path.parts[-3] in digests or project.includes(_marked(transcript.path)):
            header = next(records_at(transcript.path, _RECORDS), _Record())
            yield transcript._replace(session=header.sessionId or transcript.path.stem)


FORMAT = Format("gemini", "Gemini CLI", rb'"projectHash"\s*:|"type"\s*:\s*"gemini"', read, find)
