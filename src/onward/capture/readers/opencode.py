"""OpenCode: an export, or a conversation in its database."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from onward.capture import databases, events
from onward.capture.damage import text_of
from onward.capture.events import About, Event, Given, Message, Request, Step, Stopped, string
from onward.capture.readers import opencode_database as stored
from onward.capture.shell import patch_edits
from onward.capture.source import Conversation, Format, Source


class _Metadata(Struct, gc=False):
    exit: Any = None
    exists: Any = None
    answers: Any = None


class _State(Struct, gc=False):
    status: str = ""
    input: dict[str, Any] = {}
    output: Raw = Raw()
    error: str = ""
    metadata: _Metadata = field(default_factory=_Metadata)


class _Part(Struct, gc=False):
    type: str
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    tool: str = ""
    callID: str = ""
    state: _State = field(default_factory=_State)
    files: list[str] = []
    error: Any = None


class _Info(Struct, gc=False):
    """Of a session or of a message."""

    id: str = ""
    role: str = ""
    title: str | None = None
    directory: str | None = None
    parentID: str | None = None
    modelID: str | None = None
    summary: Any = None
    error: Any = None
    revert: Any = None
    finish: str | None = None


class _Entry(Struct, gc=False):
    info: _Info
    messages: list[Raw] = []
    parts: list[Raw] = []


_PARTS, _INFOS, _ENTRIES = Decoder(_Part), Decoder(_Info), Decoder(_Entry)
_IGNORED = {"text", "reasoning", "file", "step-start", "step-finish", "snapshot", "agent"}
_IGNORED |= {"compaction", "subtask"}
_ACTIONS: dict[str, events.Action] = {"read": "read", "grep": "search", "glob": "search"}
_CLOSES: dict[str | None, bool] = {"stop": True, "tool-calls": False}
# `opencode run` puts quotes around an argument that has a space.
_QUOTED = re.compile(r'"(?=[^"]* )((?:[^"\\]++|\\"?)*+)"\s*')
_TASK_FRAME = re.compile(
    r"\Atask_id: [^\n]*\s*|</?task(?:_result)?\b[^>\n]{0,999}+>|<task_metadata>.*", re.S
)
_FEEDBACK = "with the following feedback: "


def _session(source: Source, session: _Info, messages: Iterable[_Entry]) -> Iterator[Event]:
    yield About(session.directory, title=session.title, session=session.id)
    # What was undone stays stored until the next prompt.
    undone = session.revert.get("messageID") if isinstance(session.revert, dict) else None
    for message in messages:
        info = message.info
        if info.id == undone:
            return
        if info.role not in ("user", "assistant"):
            source.skipped["unknown"] += 1
            continue
        texts: list[str] = []
        for part in source.each(message.parts, _PARTS):
            if part.type == "tool":
                yield from map(Message, texts)
                texts.clear()
                yield from _tool(part)
            elif part.type == "patch":
                edits = tuple((path, "changed") for path in part.files)
                yield Step("", "patch", edits=edits, outcome="passed", delegated=True)  # type: ignore[arg-type]
            elif part.type == "text" and not (part.synthetic or part.ignored):
                texts.append(part.text)
            elif part.type == "retry":
                yield Stopped(f"it was retrying after: {_error(part.error)}")
            elif part.type not in _IGNORED:
                source.skipped["unknown"] += 1
        if info.role != "user":
            yield About(model=info.modelID)
            text = "\n\n".join(texts)
            is_summary = info.summary is True
            yield events.Summary(text) if is_summary else Message(text, _CLOSES.get(info.finish))
        elif not session.parentID:
            quoted = _QUOTED.fullmatch(text := "\n".join(texts))
            yield Request(quoted[1].replace('\\"', '"') if quoted else text)
        if isinstance(info.error, dict):
            yield Stopped(_error(info.error))
        elif info.role == "assistant" and info.modelID and not (message.parts or info.finish):
            # OpenCode 1 stores nothing of the error while it retries.
            yield Stopped("the model did not answer, perhaps at a usage limit")


def _error(error: Any) -> str:
    if not isinstance(error, dict):
        return "an error"
    details = error.get("data")
    return string(details.get("message") if isinstance(details, dict) else None, error.get("name"))


def _tool(part: _Part) -> Iterator[Event]:
    state, given = part.state, part.state.input
    step = Step(part.callID, part.tool, output=state.error or state.output)
    if state.status == "completed":
        step.outcome = events.exit_outcome(state.metadata.exit) if part.tool == "bash" else "passed"
    elif state.status == "error" and "aborted" not in state.error[:40]:
        step.outcome = "refused" if state.error.startswith("The user ") else "failed"
    if part.tool == "bash":
        step.command, step.folder = string(given.get("command")), string(given.get("workdir"))
    else:
        step.target = string(*map(given.get, ("filePath", "pattern", "url", "description")))
        step.action = events.action_of(part.tool, _ACTIONS)
        step.code = string(*map(given.get, ("newString", "content", "patchText")))
        step.old = string(given.get("oldString"))
        # It reads folders too.
        if b"<type>directory" in bytes(memoryview(state.output)[:600]):
            step.action = ""
    if part.tool in ("edit", "multiedit", "write"):
        step.edits = ((step.target, "added" if state.metadata.exists is False else "changed"),)
    elif part.tool in ("patch", "apply_patch"):
        step.edits = patch_edits(string(given.get("patchText")))
    if part.tool == "question" and step.outcome == "interrupted":
        yield events.asked(given.get("questions"))
    elif part.tool != "todowrite":
        yield step
    if step.outcome == "refused":
        yield Request(state.error.partition(_FEEDBACK)[2])
    elif part.tool == "todowrite" and step.outcome == "passed":
        yield events.plan(given.get("todos"), "content")
    elif part.tool == "task":
        yield Given("report", step.target, _TASK_FRAME.sub("", text_of(state.output)).strip())
    elif part.tool == "skill":
        yield Given("instructions", f"skill {string(given.get('name'))}", text_of(state.output))
    elif part.tool == "question" and isinstance(state.metadata.answers, list):
        asked = [each.get("question") for each in events.objects(given.get("questions"))]
        yield from events.answers(zip(asked, state.metadata.answers, strict=False))


def _entries(source: Source, messages: Iterable[stored.Stored]) -> Iterator[_Entry]:
    for message in messages:
        for info in source.each([message.info], _INFOS):
            info.id = message.id
            yield _Entry(info, parts=list(map(Raw, message.parts)))


def _read_database(source: Source, path: Path) -> Iterator[Event]:
    with stored.opened(path) as database:
        sessions = stored.sessions(database)
        tops = [each for each in sessions if not each.parent]
        chosen = tops[source.choose([Conversation(*each[:3]) for each in tops])]
        info = _Info(chosen.id, title=chosen.title, directory=chosen.folder, revert=chosen.revert)
        yield from _session(source, info, _entries(source, stored.messages(database, chosen)))
        if todos := stored.todos(database, chosen):
            yield events.Plan({str(number): row for number, row in enumerate(todos)})
        for child in (each for each in reversed(sessions) if each.parent == chosen.id):
            entries = _entries(source, stored.messages(database, child))
            for event in _session(source, _Info(child.id), entries):
                if isinstance(event, Step):
                    event.delegated = True
                    yield event


def read(source: Source) -> Iterator[Event]:
    if path := databases.path_of(source):
        yield from _read_database(source, path)
        return
    for export in source.each(source.documents(source.whole()), _ENTRIES):
        yield from _session(source, export.info, source.each(export.messages, _ENTRIES))


FORMAT = Format(
    "opencode",
    "OpenCode",
    rb'\ASQLite format 3\x00|"(?:sessionID|id)"\s*:\s*"ses_|"messages"\s*:\s*\[\s*\{\s*"info"\s*:',
    read,
    stored.find,
)
