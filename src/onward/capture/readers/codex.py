"""Codex CLI: lines of `{type, payload}`, in which one fact can be written up to three times."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.json import Decoder

from onward.capture import events
from onward.capture.damage import loosely, text_of
from onward.capture.events import About, Event, Given, Message, Request, Step, Stopped, Turn, string
from onward.capture.readers import codex_files, codex_scripts
from onward.capture.readers.codex_records import (
    Payload,
    Record,
    answers_of,
    command_of,
    edits_of,
    folder_of,
    given_text,
)
from onward.capture.shell import patch_edits
from onward.capture.source import Format, Source

_RECORDS = Decoder(Record, strict=False)
_NEWER = "token_usage_record|additional_tools|retained_context|security_risk_score|realtime_item"
_IGNORED = re.compile(f"world_state|inter_agent_communication.*|{_NEWER}")
_IGNORED_PAYLOADS = re.compile(
    "message|agent_.*|collab_.*|sub_agent.*|task_started|turn_.*|thread_.*|context_compacted"
    "|compaction.*|.*_review_mode|guardian_.*|undo_.*|ghost_snapshot|item_started|plan_update"
    "|(?:dynamic_tool|mcp_tool|tool_search|web_search|view_image|image_generation)_.*|.*_begin"
    "|.*_request|.*warning|stream_error|background_event|session_configured|Reasoning|Extension"
    "|McpToolCall|WebSearch|ContextCompaction|Image(?:View|Generation)|Collab.*|SubAgent.*|HookPrompt"
    f"|{_NEWER}"
)
_SHELLS = ("exec_command", "shell", "shell_command", "container.exec", "local_shell")
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|</?image\b|Warning: (?:apply_patch was|The maximum number)"
    r"|Another language model started|<(?:environment_context|user_instructions|turn_aborted"
    r"|subagent_notification|user_shell_command|user_action|skill)>)"
)
# Codex's own tags have an underscore, unlike most that people type.
_WRAPPED = re.compile(r"\s*<([a-z]++_[a-z_]++)[^>\n]*+>.*</\1>\s*", re.S)
_FROM_EDITOR = re.compile(
    r"\s*# (?:Context from my IDE|Files mentioned)(?>.*?## My request).*?:\n", re.S
)
_OBJECTIVE = re.compile(
    r'<codex_internal_context source="goal">(?>.*?<objective>)(.*?)</objective>', re.S
)
_GIVEN = re.compile(r"\s*<(skill|subagent_notification|user_shell_command)>(.*)</\1>\s*", re.S)
_COMPACTED = re.compile(r"\AAnother language model started[^\n]*\n")
_CLOSES: dict[str | None, bool] = {"final_answer": True, "commentary": False}
_SCRIPT_RESULT = re.compile(r'^(?>.*?(?=\{"))(\{"(?>.*?"output"\s*:).*\})', re.M)
_EXIT = re.compile(rb"(?:exited with code|Exit code:) (-?\d+)|running with session ID (\d+)")
_EXIT_FIELD = re.compile(rb'"exit_code\\?": ?(-?\d+)')
_REFUSED = re.compile(rb"rejected by user|rejected: |aborted by user")


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.turns: list[int | None] = [None]
        self.count = 0
        self.is_sub_agent = False
        # How often each of the three ways has told each prompt since the agent last acted.
        self.told: dict[str, Counter[str]] = {}
        self.calls: dict[str, tuple[Step, dict[str, Any]]] = {}
        self.running: dict[str, Step] = {}
        # Its exit code can be told after its output.
        self.answered = Step("", "")
        self.proposal = self.goal = ""
        # The steps of each script that runs, until an event tells of them.
        self.scripts: dict[str, list[Step]] = {}
        # Held back, since a compaction writes its summary as a message first.
        self.said: Message | None = None

    def prompt(self, way: str, text: str) -> Iterator[Event]:
        if self.is_sub_agent or not text.strip() or _INJECTED.match(text):
            return
        if context := _FROM_EDITOR.match(text):
            text = text[context.end() :]
        told = self.told.setdefault("".join(text.split()), Counter())
        most = max(told.values(), default=0)
        told[way] += 1
        if told[way] > most:
            self.count += 1
            yield Turn(self.count, self.turns[-1])
            self.turns.append(self.count)
            yield Request(text)
            if self.proposal and text.startswith("Implement the plan"):
                yield Request(self.proposal, "plan")

    def user_item(self, item: Payload) -> Iterator[Event]:
        blocks = [string(each.get("text")) for each in events.objects(loosely(item.content))]
        for text in blocks:
            if goal := _OBJECTIVE.match(text):
                yield from self.set_goal(goal[1])
            elif given := _GIVEN.fullmatch(text):
                yield given_text(given[1], given[2].strip())
        typed = [t for t in blocks if t and not (_INJECTED.match(t) or _WRAPPED.fullmatch(t))]
        yield from self.prompt("response", "\n".join(typed))

    def set_goal(self, objective: str) -> Iterator[Event]:
        """Codex repeats a goal at every turn."""
        if (objective := objective.strip()) and objective != self.goal:
            self.goal = objective
            yield from self.prompt("goal", objective)

    def call(self, item: Payload) -> Iterator[Event]:
        self.told.clear()
        name, given = item.name or "local_shell", item.arguments or item.input or item.action
        key = item.call_id or ""
        if name == "exec" and isinstance(given, str) and "tools." in given:
            self.scripts[key] = []
            for number, (tool, arguments) in enumerate(codex_scripts.calls(given)):
                if tool == "update_plan":
                    yield events.plan(arguments["plan"], "step")
                else:
                    self.scripts[key].append(self.step(f"{key} {number}", tool, arguments))
            return
        if isinstance(given, str):
            given = (
                {"input": given} if name == "apply_patch" and given[0] != "{" else loosely(given)
            )
        given = given if isinstance(given, dict) else {}
        if name == "update_plan":
            yield events.plan(given.get("plan"), "step")
        else:
            self.calls[key] = self.step(key, name, given), {} if name == "apply_patch" else given

    def step(self, key: str, name: str, given: dict[str, Any]) -> Step:
        step = Step(key, name)
        if name in _SHELLS:
            step.command = command_of(given.get("cmd") or given.get("command"))
            step.folder = folder_of(string(given.get("workdir")))
        elif name == "apply_patch":
            step.code = string(given.get("input"))
            pieces = self.source.long.pieces(step.code)
            step.edits = tuple(edit for piece in pieces for edit in patch_edits(piece))
        else:
            step.action, step.target = events.action_of(name, {}), string(given.get("url"))
        return step

    def script_ended(self, steps: list[Step], output: str) -> list[Step]:
        """A script prints what it likes, so a status is known only if it printed each result."""
        commands = [step for step in steps if step.command]
        results = events.objects([loosely(each) for each in _SCRIPT_RESULT.findall(output)])
        for step in steps:
            step.outcome = "interrupted" if output.startswith("aborted") else "unknown"
            if step.edits and output.startswith("Script completed"):
                step.outcome = "passed"
        if len(results) == len(commands):
            for step, result in zip(commands, results, strict=True):
                step.outcome = events.exit_outcome(result.get("exit_code"))
                step.output = string(result.get("output"))
        elif len(commands) == 1:
            commands[0].output = output
        for step in steps:
            if step.tool.endswith("read_handoff"):
                step.output = output
        return steps

    def scripted(self, item: Payload) -> Step | None:
        """The step of a running script that this event tells of."""
        command = command_of(item.command)
        for steps in self.scripts.values():
            for step in steps:
                if step.command == command and (command or step.edits):
                    steps.remove(step)
                    return step
        return None

    def output(self, item: Payload) -> Iterator[Event]:
        if steps := self.scripts.pop(item.call_id or "", None):
            yield from self.script_ended(steps, text_of(item.output))
        if not (call := self.calls.pop(item.call_id or "", None)):
            return
        (step, given), view = call, memoryview(item.output)
        if step.tool == "request_user_input":
            yield from answers_of(given, loosely(text_of(item.output)))
            return
        if step.tool in ("wait", "wait_agent"):
            yield given_text("subagent_notification", text_of(item.output))
        elif step.tool == "write_stdin":
            step = self.running.get(str(given.get("session_id")), step)
        opening = bytes(view[:2000]).partition(b"\\nOutput:")[0]
        ended = _EXIT_FIELD.search(bytes(view[-120:])) or _EXIT.search(opening)
        step.output = item.output
        if ended and ended[1]:
            step.outcome = events.exit_outcome(int(ended[1]))
        elif ended:
            step.outcome = "unknown"
            self.running[ended[2].decode()] = step
        elif refusal := _REFUSED.search(opening):
            step.outcome = "interrupted" if refusal[0].startswith(b"aborted") else "refused"
        elif step.edits:
            step.outcome = "passed" if b"Success" in opening else "failed"
        else:
            step.outcome = "unknown"
        self.answered = step
        yield step

    def ended(self, item: Payload) -> Iterator[Event]:
        """A command or a patch, told with its result. It need not have been told as a call."""
        self.told.clear()
        key = item.call_id or item.id or ""
        asked = self.answered if self.answered.id == key else Step(key, "")
        asked = self.calls.pop(key, (self.scripted(item) or asked,))[0]
        if item.type in ("exec_command_end", "CommandExecution"):
            outcome = events.exit_outcome(item.exit_code)
            command, folder = (
                command_of(item.command) or asked.command,
                folder_of(item.cwd or asked.folder),
            )
            step = Step(key, "shell", "", command, folder, (), outcome)
            step.output = item.aggregated_output
        else:
            passed = item.success or (item.success is None and item.status == "completed")
            step = Step(key, "apply_patch", outcome="passed" if passed else "failed")
            listed = tuple(edits_of(item.changes)) if isinstance(item.changes, dict) else ()
            step.edits, step.code = listed or asked.edits, asked.code
        if item.status == "declined":
            step.outcome = "refused"
        yield step

    def other(self, item: Payload) -> Iterator[Event]:
        match item.type:
            case "user_message":
                yield from self.prompt("event", string(item.message))
            case "UserMessage":
                yield from self.prompt("item", text_of(item.content))
            case "message" if item.role == "user":
                yield from self.user_item(item)
            case "message" | "AgentMessage" if item.role in ("assistant", None):
                self.told.clear()
                self.said = Message(text_of(item.content), _CLOSES.get(item.phase))
            case "agent_message" if item.message:
                self.told.clear()
                self.said = Message(string(item.message), _CLOSES.get(item.phase))
            case "Plan":
                self.proposal = string(item.text)
                yield Given("plan", "proposed", self.proposal)
            case "thread_goal_updated" if isinstance(item.goal, dict):
                yield from self.set_goal(string(item.goal.get("objective")))
            case "thread_name_updated":
                yield About(title=item.thread_name)
            case "thread_rolled_back":
                self.calls.clear()
                self.scripts.clear()
                self.told.clear()
                del self.turns[max(len(self.turns) - item.num_turns, 1) :]
                self.count += 1
                yield Turn(self.count, self.turns[-1])
                self.turns[-1] = self.count
            case "task_complete" | "turn_aborted" | "error":
                self.told.clear()
                yield from self.unanswered()
                error = item.error.get("message") if isinstance(item.error, dict) else None
                if reason := string(item.reason, item.message, error):
                    yield Stopped(reason)
            case kind if not _IGNORED_PAYLOADS.fullmatch(kind):
                self.source.skipped["unknown"] += 1

    def unanswered(self) -> Iterator[Event]:
        calls, scripts, self.calls, self.scripts = self.calls, self.scripts, {}, {}
        for step, given in calls.values():
            yield (
                events.asked(given.get("questions")) if step.tool == "request_user_input" else step
            )
        yield from (step for steps in scripts.values() for step in steps)

    def release(self) -> list[Message]:
        said, self.said = self.said, None
        return [said] if said else []


def read(source: Source) -> Iterator[Event]:
    reader, begun = _Reader(source), False
    handlers = {
        **dict.fromkeys(("function_call", "custom_tool_call", "local_shell_call"), reader.call),
        **dict.fromkeys(("function_call_output", "custom_tool_call_output"), reader.output),
        **dict.fromkeys(("exec_command_end", "CommandExecution"), reader.ended),
        **dict.fromkeys(("patch_apply_end", "FileChange"), reader.ended),
    }
    for record in (each for part in codex_files.lineage(source) for each in part.lines(_RECORDS)):
        payload = record.payload
        if record.type in ("response_item", "event_msg"):
            if payload.type == "item_completed" and payload.item:
                payload = payload.item
            if payload.type not in ("token_count", "reasoning"):
                if reader.said:
                    yield from reader.release()
                yield from handlers.get(payload.type, reader.other)(payload)
        elif record.type in ("session_meta", "turn_context"):
            # An older fork goes on with its parent's `session_meta`, so the first is its own.
            is_own = not begun or bool(payload.history_base)
            reader.is_sub_agent |= not begun and codex_files.is_sub_agent(payload.source)
            begun = True
            yield About(
                folder_of(payload.cwd or ""), payload.model, None, payload.id if is_own else None
            )
        elif record.type == "compacted":
            reader.told.clear()
            summary = _COMPACTED.sub("", string(payload.message))
            yield from (said for said in reader.release() if said.text.strip() != summary.strip())
            yield events.Summary(summary)
        elif not _IGNORED.fullmatch(record.type):
            source.skipped["unknown"] += 1
    yield from reader.release()
    yield from reader.unanswered()


FORMAT = Format(
    "codex",
    "Codex CLI",
    rb'"type"\s*:\s*"(?:session_meta|turn_context|response_item|event_msg)"',
    read,
    codex_files.find,
)
