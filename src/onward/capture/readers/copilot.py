"""GitHub Copilot CLI: JSON lines of typed events. Its package has their schema."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.json import Decoder
from msgspec.structs import replace

from onward.capture import databases, events
from onward.capture.events import (
    About,
    Event,
    Given,
    Message,
    Request,
    Step,
    Stopped,
    mapping,
    objects,
    string,
)
from onward.capture.shell import patch_edits
from onward.capture.source import Format, Project, Source, Transcript, newest_first, records_at
from onward.core.refusal import Refusal
from onward.core.state import Json


class _Data(Struct, gc=False):
    """Of any event. One name can have a different type in each."""

    content: Any = None
    context: Any = None
    sessionId: Any = None
    title: Any = None
    name: Any = None
    model: Any = None
    source: Any = None
    isAutopilotContinuation: Any = None
    toolRequests: Any = None
    toolCallId: Any = None
    parentToolCallId: Any = None
    toolName: Any = None
    arguments: Any = None
    success: Any = None
    result: Any = None
    error: Any = None
    fileEdits: Any = None
    kind: Any = None
    summary: Any = None
    summaryContent: Any = None
    message: Any = None
    reason: Any = None
    response: Any = None


class _Record(Struct, gc=False):
    type: str
    data: _Data = field(default_factory=_Data)
    agentId: str | None = None


_RECORDS = Decoder(_Record)
_READ = {
    "session.start",
    "session.title_changed",
    "session.compaction_complete",
    "session.task_complete",
    "session.error",
    "abort",
    "user.message",
    "assistant.message",
    "tool.execution_start",
    "tool.execution_complete",
    "skill.invoked",
    "system.notification",
    "human_response.recorded",
}
# Nearly every release adds bookkeeping to these families.
_IGNORED = {"session", "assistant", "system", "permission", "hook", "subagent", "skill", "tool"}
_IGNORED |= {"mcp", "model", "external_tool", "tool_search"}
_SHELLS = ("bash", "powershell", "local_shell")
_REPORTS = ("task", "read_agent")
_ACTIONS: dict[str, events.Action] = {
    "view": "read",
    "grep": "search",
    "rg": "search",
    "glob": "search",
}
_CHANGES: dict[str, events.Change] = {"create": "added", "edit": "changed", "delete": "deleted"}
_EXITED = re.compile(r"<(?:shellId: (\S+) completed|[^<>\n]*exited) with exit code (-?\d+)>\s*\Z")
_RUNNING = re.compile(r"<command [^<>\n]*?(?:shellId|sessionId): ([^\s>]+)")
_ANSWER = re.compile(r"User (?:selected|responded): ")
_FEEDBACK = "User feedback: "


class _Session:
    def __init__(self) -> None:
        self.calls: dict[str, tuple[Step, Json]] = {}
        # Commands that outlived their call, by the id of their shell.
        self._running: dict[str, Step] = {}

    def events(self, kind: str, data: _Data, delegated: bool) -> Iterator[Event]:
        if kind == "tool.execution_start":
            self._begin(string(data.toolCallId), string(data.toolName), data.arguments, delegated)
        elif kind == "tool.execution_complete":
            if call := self.calls.pop(string(data.toolCallId), None):
                yield from self._end(*call, data)
        elif not delegated:
            yield from self._said(kind, data)

    def unanswered(self) -> Iterator[Event]:
        for step, given in self.calls.values():
            is_question = step.tool == "ask_user" and not step.delegated
            yield events.Asked(_question(given)) if is_question else replace(step)
        self.calls = {key: call for key, call in self.calls.items() if call[0].delegated}

    def _said(self, kind: str, data: _Data) -> Iterator[Event]:
        if kind == "session.start":
            folder = string(mapping(data.context).get("cwd"))
            yield About(folder, session=string(data.sessionId))
        elif kind == "session.title_changed":
            yield About(title=string(data.title))
        elif kind == "user.message":
            # Skills, schedules and other agents send these too, and then name themselves.
            if data.source in (None, "", "user") and not data.isAutopilotContinuation:
                yield from self.unanswered()
                yield Request(string(data.content))
        elif kind == "assistant.message":
            calls = objects(data.toolRequests)
            yield About(model=string(data.model))
            yield Message(string(data.content), not calls)
            for call in calls:
                key, tool = string(call.get("toolCallId")), string(call.get("name"))
                self._begin(key, tool, call.get("arguments"), False)
        elif kind == "session.task_complete":
            yield Message(string(data.summary), data.success is not False)
        elif kind == "session.compaction_complete":
            yield events.Summary(string(data.summaryContent))
        elif kind == "skill.invoked":
            yield Given("instructions", f"skill {string(data.name)}", string(data.content))
        elif kind == "system.notification":
            about = mapping(data.kind)
            step = self._running.get(string(about.get("shellId")))
            if step and about.get("exitCode") is not None:
                yield replace(step, outcome=events.exit_outcome(about["exitCode"]))
        elif kind == "human_response.recorded":
            response = mapping(data.response)
            if response.get("approved"):
                yield Request(string(response.get("planContent"), response.get("summary")), "plan")
            yield Request(string(response.get("feedback")))
        else:
            yield from self.unanswered()
            yield Stopped(string(data.message) or f"aborted: {string(data.reason)}")

    def _begin(self, key: str, tool: str, arguments: Any, delegated: bool) -> None:
        # These only label the display, or repeat another event.
        if tool in ("report_intent", "task_complete"):
            return
        given, step = mapping(arguments), Step(key, tool, delegated=delegated)
        if tool in _SHELLS:
            step.command = string(given.get("command"))
        elif tool == "apply_patch":
            step.code = string(arguments, given.get("input"), given.get("patch"))
            step.edits = patch_edits(step.code)
        else:
            step.target = string(*map(given.get, ("pattern", "path", "url", "description")))
            step.action = events.action_of(tool, _ACTIONS)
            if tool in ("create", "edit"):
                step.edits = ((step.target, _CHANGES[tool]),)
                step.code = string(given.get("file_text"), given.get("new_str"))
                step.old = string(given.get("old_str"))
        self.calls[key] = step, given

    def _end(self, step: Step, given: Json, data: _Data) -> Iterator[Event]:
        result, error = mapping(data.result), mapping(data.error)
        step.output = text = string(result.get("content"), error.get("message"))
        is_refused = error.get("code") in ("denied", "rejected")
        step.outcome = "passed" if data.success else "refused" if is_refused else "failed"
        edits = tuple(
            (string(each.get("path")), _CHANGES.get(string(each.get("kind")), "changed"))
            for each in objects(data.fileEdits)
        )
        if edits and not data.success:
            # A patch that fails part of the way has changed the files before that place.
            yield Step("", step.tool, edits=edits, outcome="passed", delegated=True)
        elif edits:
            step.edits = edits
        if data.success and (step.command or step.tool.removeprefix("read_") in _SHELLS):
            yield from self._ran(step, given, text)
        else:
            # It lists folders too, and shows a listing as a new file.
            if "create file mode" in string(result.get("detailedContent"))[:2_000]:
                step.action = ""
            yield step
        if step.delegated:
            return
        if is_refused:
            yield Request(text.partition(_FEEDBACK)[2])
        elif step.tool == "ask_user" and (answer := _ANSWER.match(text)):
            yield from events.answers([(_question(given), text[answer.end() :])])
        elif step.tool == "exit_plan_mode":
            yield Given("plan", "the agent's plan", string(given.get("summary")))
        elif step.tool in _REPORTS and data.success and given.get("mode") != "background":
            yield Given("report", string(step.target, given.get("agent_id")), text)

    def _ran(self, step: Step, given: Json, text: str) -> Iterator[Step]:
        """A call succeeds whatever its command does. The status is in the output's last line."""
        if not step.command:
            shell = string(given.get("shellId"), given.get("sessionId"))
            if shell not in self._running:
                return
            step = replace(self._running[shell], output=text)
        before, _, last = text.rstrip().rpartition("\n")
        start = max(len(last) - 400, 0)
        if exited := _EXITED.search(last, start):
            step.output = f"{before}\n{last[: exited.start()]}"
            step.outcome = events.exit_outcome(exited[2])
            self._running.pop(exited[1], None)
        else:
            step.outcome = "unknown"
            if running := _RUNNING.search(last, start):
                self._running[running[1]] = replace(step)
        yield step


def _question(given: Json) -> str:
    return string(given.get("question"), given.get("message"))


def _plan(path: Path) -> Iterator[events.Plan]:
    """The agent keeps its to-do list with SQL, in a database beside the events."""
    with (
        contextlib.suppress(Refusal),
        databases.opened(path, lambda why: Refusal("unknown_format", why)) as database,
    ):
        rows = database.execute("SELECT title, status FROM todos ORDER BY rowid")
        items = [(string(title), "completed" if s == "done" else string(s)) for title, s in rows]
        yield events.Plan({str(number): item for number, item in enumerate(items)})


def read(source: Source) -> Iterator[Event]:
    session = _Session()
    for record in source.lines(_RECORDS):
        if record.type in _READ:
            delegated = bool(record.agentId or record.data.parentToolCallId)
            yield from session.events(record.type, record.data, delegated)
        elif record.type.partition(".")[0] not in _IGNORED:
            source.skipped["unknown"] += 1
    yield from session.unanswered()
    if source.path and source.path.name == "events.jsonl":
        yield from _plan(source.path.with_name("session.db"))


def find(project: Project) -> Iterator[Transcript]:
    home = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
    for transcript in newest_first("copilot", home, "session-state/*/events.jsonl"):
        start = next(records_at(transcript.path, _RECORDS), None)
        if start and project.includes(string(mapping(start.data.context).get("cwd"))):
            yield transcript._replace(session=transcript.path.parent.name)


FORMAT = Format(
    "copilot",
    "Copilot CLI",
    rb'"type"\s*:\s*"(?:session\.start|(?:user|assistant)\.message|tool\.execution_complete)"',
    read,
    find,
)
