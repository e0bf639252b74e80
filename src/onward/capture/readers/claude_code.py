"""Claude Code: JSON lines that form a tree by `uuid` and `parentUuid`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from onward.capture import events
from onward.capture.damage import loosely, text_of
from onward.capture.events import (
    About,
    Asked,
    Event,
    Given,
    Message,
    Plan,
    Request,
    Step,
    Stopped,
    Turn,
    string,
)
from onward.capture.readers import claude_text
from onward.capture.source import Format, Project, Source, Transcript, newest_first, records_at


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


class _Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    id: str = ""
    name: str = ""
    input: _Input | str | None = None
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Raw = Raw()


class _Message(Struct, gc=False):
    content: str | list[_Block] = ""
    model: str | None = None
    stop_reason: str | None = None


class _Attachment(Struct, gc=False):
    type: str = ""
    prompt: Any = None
    commandMode: str | None = None
    origin: Any = None


class _Record(Struct, gc=False):
    type: str
    uuid: str | None = None
    parentUuid: str | None = "unstated"
    sessionId: str | None = None
    cwd: str | None = None
    entrypoint: str | None = None
    sourceToolUseID: str | None = None
    message: _Message | str | None = None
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


_RECORDS, _EDITED = Decoder(_Record), Decoder(_Edited)
_IGNORED = re.compile(
    "system|progress|summary|queue-operation|last-prompt|file-history-.*|tag|pr-link|.*mode"
    "|agent-.*|attribution-snapshot|worktree-state|content-replacement|.*-title"
    "|api-request.*|atis-latch|tools-used|call-started|cost-state|frame-link|continued-in"
)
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


class _Reader:
    def __init__(self) -> None:
        self.calls: dict[str, _Block] = {}
        self.turn: int | None = None
        self.prompts: set[str] = set()
        # For each record that a prompt could follow, the turn that it would continue. A rewind
        # is a second prompt after the same record. Walking back from the last record instead
        # would lose parallel tool calls, and everything before a missing parent.
        self.forks: dict[str | None, int | None] = {}
        self.last: _Record | None = None
        # The latest record with the user's text, and that text, which the next record may expand.
        self.said: tuple[_Record | None, str] = None, ""
        self.skills: dict[str, str] = {}

    def read(self, record: _Record) -> Iterator[Event]:
        message = record.message
        if record.type == "attachment":
            yield from self._queued(record)
        elif not isinstance(message, _Message):
            return
        elif record.type == "assistant":
            yield from self._assistant(record, message)
        elif isinstance(message.content, str):
            yield from self._user(record, [message.content])
        else:
            for block in message.content:
                if block.type != "tool_result":
                    continue
                if call := self.calls.pop(block.tool_use_id, None):
                    yield from _finished(call, block, record)
                elif not block.is_error:
                    yield from _edit_with_no_call(block, record)
            if texts := [block.text for block in message.content if block.text]:
                yield from self._user(record, texts)

    def _assistant(self, record: _Record, message: _Message) -> Iterator[Event]:
        content = message.content
        for block in [_Block("text", content)] if isinstance(content, str) else content:
            if block.type == "tool_use":
                self.calls[block.id] = block
                if block.name == "Skill":
                    self.skills[block.id] = string(_input(block).skill, _input(block).command)
            elif block.type != "text" or not block.text:
                continue
            elif record.isApiErrorMessage:
                yield Stopped(block.text)
            elif message.model != "<synthetic>":
                self.forks.setdefault(record.uuid, self.turn)
                yield Message(block.text, _CLOSES.get(message.stop_reason))

    def _queued(self, record: _Record) -> Iterator[Request]:
        if (
            (attachment := record.attachment)
            and attachment.type == "queued_command"
            and attachment.commandMode in (None, "prompt")
            and _by_human(attachment.origin)
            and record.uuid not in self.prompts
            and (text := claude_text.typed([text_of(attachment.prompt)]))
        ):
            self.prompts.add(record.uuid or f"prompt {len(self.prompts)}")
            yield Request(text)

    def _user(self, record: _Record, texts: list[str]) -> Iterator[Event]:
        (earlier, before), self.said = self.said, (record, texts[0])
        if record.isCompactSummary:
            yield events.Summary("\n".join(texts))
        elif texts[0].startswith("[Request interrupted by user"):
            yield from self.unanswered()
            yield Stopped("the user interrupted it")
            if texts[1:]:
                yield from self._user(record, texts[1:])
                return
        elif record.isMeta:
            yield from self._loaded(record, "\n".join(texts), earlier, before)
        elif _by_human(record.origin) and (text := claude_text.typed(texts)):
            # Resuming can write earlier records again.
            if record.uuid not in self.prompts:
                yield from self.unanswered()
                yield self._next_turn(record)
                yield Request(text, "plan" if text.startswith(_APPROVED) else "prompt")
            return
        elif aside := claude_text.aside(texts[0], before):
            yield aside
        self.passes(record)

    def _loaded(
        self, record: _Record, text: str, earlier: _Record | None, before: str
    ) -> Iterator[Event]:
        """What a skill or a slash command told the agent to do."""
        name, words = claude_text.slash_command(before)
        if record.sourceToolUseID in self.skills:
            yield Given("instructions", f"skill {self.skills.pop(record.sourceToolUseID)}", text)
        elif name and earlier and earlier is self.last and not text.startswith("<local-command"):
            # Only now is it known that the bare command was a request.
            if not words and earlier.uuid not in self.prompts:
                yield self._next_turn(earlier)
                self.forks[earlier.uuid] = self.turn
                yield Request(name)
            yield Given("instructions", name, text)

    def passes(self, record: _Record) -> None:
        """A record that can lie between the end of one turn and the next prompt."""
        self.forks[record.uuid] = self.forks.setdefault(_parent(record), self.turn)

    def _next_turn(self, record: _Record) -> Turn:
        if self.last and self.last.uuid:
            self.forks.setdefault(self.last.uuid, self.turn)
        after = self.turn
        # Where even a reply has no parent, the records are a plain list.
        unlinked = self.last and self.last.type == "assistant" and not self.last.parentUuid
        if record.uuid and record.parentUuid != "unstated" and not unlinked:
            after = self.forks.setdefault(_parent(record), self.turn)
        self.prompts.add(record.uuid or f"prompt {len(self.prompts)}")
        self.turn = len(self.prompts)
        return Turn(self.turn, after)

    def unanswered(self) -> Iterator[Event]:
        calls, self.calls = self.calls, {}
        for call in calls.values():
            # A plan needs no result to be the agent's last.
            if call.name == "TodoWrite":
                yield events.plan(_input(call).todos, "content")
            if call.name == "AskUserQuestion":
                yield events.asked(_input(call).questions)
            elif call.name == "ExitPlanMode":
                yield Given("plan", "proposed, not approved", string(_input(call).plan))
                yield Asked("Do you approve the plan that the agent proposed?")
            else:
                yield _step(call)


_CLOSES: dict[str | None, bool] = {"end_turn": True, "tool_use": False}
_APPROVED = "Implement the following plan"


def _parent(record: _Record) -> str:
    return record.parentUuid or f"start of {record.sessionId}"


def _by_human(origin: Any) -> bool:
    return not isinstance(origin, dict) or origin.get("kind") == "human"


def _edit_with_no_call(result: _Block, record: _Record) -> Iterator[Step]:
    """The call was on a damaged line or before the file's start, but its result names the file."""
    try:
        edited = _EDITED.decode(record.toolUseResult)
    except (ValueError, RecursionError):
        return
    if edited.structuredPatch or edited.originalFile:
        change: events.Change = "added" if edited.type == "create" else "changed"
        edits = ((edited.filePath, change),)
        yield Step(result.tool_use_id, "Edit", "", "", record.cwd or "", edits, "passed")


def _input(call: _Block) -> _Input:
    return call.input if isinstance(call.input, _Input) else _Input()


def _step(call: _Block) -> Step:
    given = _input(call)
    if call.name in ("Bash", "PowerShell"):
        return Step(call.id, call.name, command=string(given.command))
    path = string(given.file_path, given.notebook_path)
    target = path or string(given.pattern, given.url, given.description, given.query, given.id)
    return Step(call.id, call.name, target, action=events.action_of(call.name, _ACTIONS))


def _above(record: _Record, old: Raw) -> str:
    """The lines before an edit's place. The whole file is in the result, and stays undecoded."""
    details = bytes(record.toolUseResult)
    if len(old) < 3 or not (original := _ORIGINAL.search(details)):
        return ""
    start = original.end()
    if (at := details.find(bytes(old)[1:-1][:300], start)) < 0:
        return ""
    text = details[max(at - _ABOVE_BYTES, start) : at].decode(errors="ignore")
    return text.replace("\\n", "\n").replace("\\t", "\t")


def _finished(call: _Block, result: _Block, record: _Record) -> Iterator[Event]:
    step, given = _step(call), _input(call)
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


def _decided(call: _Block, details: dict[str, Any], result: _Block) -> Iterator[Event]:
    given, text = _input(call), text_of(result.content)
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


def _delegated(sub_agent: _Reader, record: _Record) -> Iterator[Step]:
    for event in sub_agent.read(record):
        if isinstance(event, Step):
            event.delegated = True
            yield event


def read(source: Source) -> Iterator[Event]:
    main, sub_agents = _Reader(), _Reader()
    folder = model = session = None
    for record in source.lines(_RECORDS):
        kind = record.type
        if record.isSidechain:
            yield from _delegated(sub_agents, record)
        elif kind in ("user", "assistant") and not isinstance(record.message, _Message):
            source.skipped["unknown"] += 1
        elif kind in ("user", "assistant", "attachment"):
            if record.cwd and not folder:
                yield About(folder := record.cwd)
            if record.sessionId != session:
                yield About(session=(session := record.sessionId))
            used = record.message.model if isinstance(record.message, _Message) else None
            if used and used not in (model, "<synthetic>"):
                yield About(model=(model := used))
            yield from main.read(record)
            main.last = record
        elif title := record.customTitle or record.aiTitle:
            yield About(title=title)
        elif not _IGNORED.fullmatch(kind):
            source.skipped["unknown"] += 1
        if kind in ("attachment", "system") and record.parentUuid not in (None, "unstated"):
            main.passes(record)
    yield from main.unanswered()
    if source.path:
        for path in sorted((source.path.with_suffix("") / "subagents").glob("**/agent-*.jsonl")):
            for record in records_at(path, _RECORDS):
                yield from _delegated(sub_agents, record)


def find(project: Project) -> Iterator[Transcript]:
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    for transcript in newest_first("claude", home, "projects/*/*.jsonl"):
        if not transcript.path.name.startswith("agent-"):
            first = next((each for each in records_at(transcript.path, _RECORDS) if each.cwd), None)
            if first and project.includes(first.cwd):
                is_scripted = (first.entrypoint or "").startswith("sdk")
                yield transcript._replace(session=transcript.path.stem, scripted=is_scripted)


FORMAT = Format(
    "claude",
    "Claude Code",
    rb'"parentUuid"\s*:|"type"\s*:\s*"(?:user|assistant)"[^\n]{0,999}?"message"\s*:\s*\{',
    read,
    find,
)
