"""The one builder: any reader's events in, handoff state out. Nothing is cut to a limit here."""

import ntpath
import posixpath
import re
from collections.abc import Hashable, Iterable

from onward.capture import shell
from onward.capture.damage import last_lines, loosely
from onward.capture.events import (
    About,
    Change,
    Event,
    Message,
    Plan,
    Request,
    Step,
    Stopped,
    Summary,
    Turn,
    string,
)
from onward.capture.long_texts import LongTexts
from onward.capture.trace import Trace
from onward.core.secrets import Finding, redact, redact_all
from onward.core.state import Json
from onward.core.text import excerpt

LAST_COMMANDS = 8
# Opens the captured part of a summary.
CLAIMS = "**The agent's la"
_OUTPUT_CHARS = 1_000
_OBJECTIVE_CHARS = 300
_STATUSES = {"completed": "done", "in_progress": "in_progress", "blocked": "blocked"}
_NOT_RUN = {"refused": "was not allowed to run", "interrupted": "did not finish"}
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_PREAMBLE = re.compile(
    r"\A(?:(?:Command|Chunk ID|Wall time|Exit code|Process|Original).*\n)+Output:\n"
)


class _Turn:
    """The little that is kept of one turn, so that memory does not grow with tools' output."""

    __slots__ = (
        "after",
        "commands",
        "edits",
        "failure",
        "last",
        "message",
        "notable",
        "plans",
        "requests",
        "stopped",
        "summary",
        "test",
    )

    def __init__(self, after: "_Turn | None") -> None:
        self.after = after
        self.requests: list[Request] = []
        self.plans: list[Plan] = []
        self.edits: dict[tuple[str, str, bool], Change] = {}
        self.commands: dict[str, Step] = {}
        self.test: Step | None = None
        self.failure: Step | None = None
        # The later of those two.
        self.notable: Step | None = None
        self.message = self.summary = self.stopped = ""
        # What happened last: one request or message, or the steps that it ended on.
        self.last: list[Event] = []

    def close(self) -> None:
        for step in (*self.commands.values(), *self.last, self.test, self.failure):
            if isinstance(step, Step):
                kept = step is self.test or step is self.failure
                step.output = last_lines(step.output) if kept else ""


class Builder:
    def __init__(self, trace: bool = False) -> None:
        self.about = About()
        self.trace = Trace() if trace else None
        self._turn = _Turn(None)
        self._turns: dict[Hashable, _Turn] = {None: self._turn}

    def add(self, events: Iterable[Event]) -> None:
        turn = self._turn
        for event in events:
            if isinstance(event, Step):
                _add_step(turn, event)
            elif isinstance(event, Message | Request | Summary):
                if not event.text or event.text.isspace():
                    continue
                if isinstance(event, Summary):
                    turn.summary = event.text
                    continue
                if isinstance(event, Message):
                    turn.message = event.text
                else:
                    turn.requests.append(event)
                turn.last, turn.stopped = [event], ""
            elif isinstance(event, About):
                self.about.folder = self.about.folder or event.folder
                self.about.model = event.model or self.about.model
                self.about.title = event.title or self.about.title
            elif isinstance(event, Plan):
                if event.whole:
                    turn.plans.clear()
                turn.plans.append(event)
            elif isinstance(event, Stopped):
                turn.stopped = event.reason
            else:
                turn = self._begin(event)
            if self.trace:
                self.trace.add(turn, event)
        turn.close()

    def _begin(self, event: Turn) -> _Turn:
        self._turn.close()
        self._turn = self._turns[event.key] = _Turn(self._turns[event.after])
        return self._turn

    def live_turns(self) -> list[_Turn]:
        turns = [self._turn]
        while before := turns[-1].after:
            turns.append(before)
        return turns[::-1]

    def rewound(self) -> int:
        """How many requests lie on branches that the user went back from."""
        total = sum(len(turn.requests) for turn in self._turns.values())
        return total - sum(len(turn.requests) for turn in self.live_turns())

    def state(self, agent: str, findings: list[Finding], long: LongTexts) -> Json:
        """Empty if nothing was said or done. Texts are redacted before any is shortened."""
        turns = self.live_turns()
        state: Json = {
            "summary": _claims(turns),
            "tasks": _tasks(turns) + _unfinished(turns, self.about.folder or ""),
            "requests": [
                {"text": request.text, "kind": request.kind, "basis": "user"}
                for turn in turns
                for request in turn.requests
            ],
            "files": _files(turns, self.about.folder or ""),
            "commands": _commands(turns, self.about.folder or ""),
        }
        if not (state := {name: value for name, value in state.items() if value}):
            return {}
        state["capture"] = {"agent": agent, "model": self.about.model, "title": self.about.title}
        state = redact_all(state, findings, clean=long.redacted)
        for command in state.get("commands", ()):
            if len(output := command.get("output", "")) > _OUTPUT_CHARS:
                command["output"] = "…" + output[-_OUTPUT_CHARS:].split("\n", 1)[-1]
        facts = {key: excerpt(text, 200) for key, text in state["capture"].items() if text}
        objective = _objective(state.get("requests", []), facts)
        return {"objective": objective, **state, "capture": facts | {"derivedObjective": objective}}


def _add_step(turn: _Turn, step: Step) -> None:
    if step.outcome == "passed":
        by_shell = bool(step.command)
        for path, change in shell.command_edits(step.command) if by_shell else step.edits:
            key = (step.folder, path, by_shell)
            turn.edits[key] = combined(turn.edits.get(key), change)
    if step.delegated:
        return
    if step.command:
        if "<<" in step.command:
            step.command = shell.without_contents(step.command)
        turn.commands[step.id or step.command] = step
        if len(turn.commands) > LAST_COMMANDS:
            del turn.commands[next(iter(turn.commands))]
        if step.outcome == "failed":
            turn.failure = turn.notable = step
        if step.outcome != "refused" and shell.is_test(step.command):
            turn.test = turn.notable = step
    if step is not turn.test and step is not turn.failure:
        step.output = ""
    previous = turn.last[-1] if turn.last else None
    if isinstance(previous, Step) and previous.outcome == step.outcome == "interrupted":
        turn.last.append(step)
    else:
        turn.last = [step]
    if step.outcome != "interrupted":
        turn.stopped = ""


def combined(old: Change | None, new: Change) -> Change:
    if new == "changed":
        return old or new
    return "changed" if (old, new) == ("deleted", "added") else new


def relative(path: str, project: str, folder: str = "") -> str:
    """`path`, which starts from `folder`, as the project names it. Outside, it is absolute."""
    windows = re.match(r"[A-Za-z]:|\\\\", project or path)
    paths = ntpath if windows else posixpath
    root, full = (
        # On macOS, /tmp and /var are links into /private.
        re.sub(r"^/private(?=/(?:tmp|var|etc)\b)", "", paths.normpath(each))
        for each in (project, paths.join(project, folder, path))
    )
    root = root.rstrip(paths.sep) + paths.sep
    if project and paths.normcase(full).startswith(paths.normcase(root)):
        full = full[len(root) :]
    return str(full.replace(paths.sep, "/"))


def _files(turns: list[_Turn], project: str) -> list[Json]:
    changes: dict[str, Change] = {}
    names: dict[tuple[str, str], str] = {}
    for turn in turns:
        for (folder, path, by_shell), change in turn.edits.items():
            if not (name := names.get((folder, path))):
                name = names[folder, path] = relative(path, project, folder)
            # What a command writes outside the project is scratch, or /dev/null.
            if path and not (by_shell and re.match(r"/|\.\./|\w:", name)):
                changes[name] = combined(changes.get(name), change)
    return [{"path": name, "change": how, "basis": "observed"} for name, how in changes.items()]


def _commands(turns: list[_Turn], project: str) -> list[Json]:
    test = next((turn.test for turn in reversed(turns) if turn.test), None)
    failure = next((turn.failure for turn in reversed(turns) if turn.failure), None)
    recent = [step for turn in turns for step in turn.commands.values()][-LAST_COMMANDS:]
    later = next((turn.notable for turn in reversed(turns) if turn.notable), None)
    notable = [*(step for step in (test, failure) if step is not later), later]
    older = [step for step in notable if step and not any(step is other for other in recent)]
    return [_command(step, project, step is test or step is failure) for step in older + recent]


def _command(step: Step, project: str, with_output: bool) -> Json:
    outcome = step.outcome if step.outcome in ("passed", "failed") else "unknown"
    output = _readable(string(step.output)) if with_output and step.outcome not in _NOT_RUN else ""
    command = step.command
    folder = relative(step.folder or ".", project)
    remarks = [f"in {folder}" * (folder != relative(".", project)), _NOT_RUN.get(step.outcome)]
    if remark := "; ".join(filter(None, remarks)):
        command = f"# {remark}\n{command}" if "\n" in command else f"{command}  # {remark}"
    item = {"command": command, "outcome": outcome, "output": output, "basis": "observed"}
    return {key: value for key, value in item.items() if value}


def _readable(output: str) -> str:
    """Without colours, progress bars, or the wrapping that an agent's shell tool adds."""
    if output.startswith('{"output"') and isinstance(wrapped := loosely(output), dict):
        output = string(wrapped.get("output"))
    lines = _PREAMBLE.sub("", output).replace("\r\n", "\n").split("\n")
    return "\n".join(_ESCAPES.sub("", line.rpartition("\r")[2]) for line in lines).strip("\n")


def _claims(turns: list[_Turn]) -> str:
    claims = {
        "last message": next((turn.message for turn in reversed(turns) if turn.message), ""),
        "latest summary": next((turn.summary for turn in reversed(turns) if turn.summary), ""),
    }
    return "\n\n".join(
        f"**The agent's {what} (its own claims, not checked):**\n\n{text.strip()}"
        for what, text in claims.items()
        if text
    )


def _tasks(turns: list[_Turn]) -> list[Json]:
    items: dict[str, tuple[str, str]] = {}
    for plan in (plan for turn in turns for plan in turn.plans):
        if plan.whole:
            items = {}
        for key, (title, status) in plan.items.items():
            old = items.get(key, ("", ""))
            items[key] = (title or old[0], status or old[1])
    return [
        {"title": title, "status": _STATUSES.get(status, "todo")}
        for title, status in items.values()
        if title and status not in ("cancelled", "deleted")
    ]


def _unfinished(turns: list[_Turn], project: str) -> list[Json]:
    """Where the agent was, if it never closed its last turn with a word to the user."""
    if not (turn := next((each for each in reversed(turns) if each.last), None)):
        return []
    last = turn.last[-1]
    reason = excerpt(redact(turn.stopped)[0], 200).rstrip(".")
    why = f" ({reason})" if reason else ""
    if isinstance(last, Step) and last.outcome in _NOT_RUN:
        verb = "Interrupted" if last.outcome == "interrupted" else "Not allowed, so not done"
        steps = [step for step in turn.last if isinstance(step, Step)]
        titles = [f"{verb}: {_named(step, project)}{why}" for step in steps]
    elif isinstance(last, Step):
        titles = [
            f"Finish the latest request: the agent stopped after {_named(last, project)}{why}"
        ]
    elif isinstance(last, Request):
        titles = [f"Act on the latest request: the agent had not begun{why}"]
    else:
        titles = [f"Finish the latest request: the agent was stopped{why}"] if why else []
    return [{"title": title, "status": "in_progress", "basis": "observed"} for title in titles]


def _named(step: Step, project: str) -> str:
    if step.command:
        return f"`{excerpt(redact(step.command)[0], 200)}`"
    targets = [path for path, _ in step.edits] or [step.target]
    names = [relative(t, project) if project and t.startswith(project) else t for t in targets]
    return excerpt(redact(f"{step.tool} {', '.join(names)}")[0], 200)


def _objective(requests: list[Json], facts: Json) -> str:
    """The opening of the first request that is more than a greeting."""
    texts = [request["text"] for request in requests[:5] if request["kind"] != "answer"]
    if not texts:
        return string(facts.get("title")) or f"Continue the work that {facts['agent']} began"
    text = next((text for text in texts if len(text.strip()) >= 12), texts[0])
    line = excerpt(re.sub(r'(?s)\A"(.*)"\Z', r"\1", text.strip()), _OBJECTIVE_CHARS)
    if line.endswith("…") and (whole := re.match(r".{60,}[.!?。](?=\s)", line)):
        return f"{whole[0]} …"
    return line
