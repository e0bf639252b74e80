"""Claude Code: JSON lines that form a tree by `uuid` and `parentUuid`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.json import Decoder

from onward.capture import events
from onward.capture.damage import text_of
from onward.capture.events import (
    About,
    Asked,
    Event,
    Given,
    Message,
    Request,
    Step,
    Stopped,
    Turn,
    string,
)
from onward.capture.readers import claude_text
from onward.capture.readers.claude_tools import (
    Block,
    Record,
    Said,
    edit_with_no_call,
    finished,
    input_of,
    step_of,
)
from onward.capture.source import Format, Project, Source, Transcript, newest_first, records_at

_RECORDS = Decoder(Record)
_IGNORED = re.compile(
    "system|progress|summary|queue-operation|last-prompt|file-history-.*|tag|pr-link|.*mode"
    "|agent-.*|attribution-snapshot|worktree-state|content-replacement|.*-title"
    "|api-request.*|atis-latch|tools-used|call-started|cost-state|frame-link|continued-in"
)


class _Reader:
    def __init__(self) -> None:
        self.calls: dict[str, Block] = {}
        self.turn: int | None = None
        self.prompts: set[str] = set()
        # For each record that a prompt could follow, the turn that it would continue. A rewind
        # is a second prompt after the same record. Walking back from the last record instead
        # would lose parallel tool calls, and everything before a missing parent.
        self.forks: dict[str | None, int | None] = {}
        self.last: Record | None = None
        # The latest record with the user's text, and that text, which the next record may expand.
        self.said: tuple[Record | None, str] = None, ""
        self.skills: dict[str, str] = {}

    def read(self, record: Record) -> Iterator[Event]:
        message = record.message
        if record.type == "attachment":
            yield from self._queued(record)
        elif not isinstance(message, Said):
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
                    yield from finished(call, block, record)
                elif not block.is_error:
                    yield from edit_with_no_call(block, record)
            if texts := [block.text for block in message.content if block.text]:
                yield from self._user(record, texts)

    def _assistant(self, record: Record, message: Said) -> Iterator[Event]:
        content = message.content
        for block in [Block("text", content)] if isinstance(content, str) else content:
            if block.type == "tool_use":
                self.calls[block.id] = block
                if block.name == "Skill":
                    self.skills[block.id] = string(input_of(block).skill, input_of(block).command)
            elif block.type != "text" or not block.text:
                continue
            elif record.isApiErrorMessage:
                yield Stopped(block.text)
            elif message.model != "<synthetic>":
                self.forks.setdefault(record.uuid, self.turn)
                yield Message(block.text, _CLOSES.get(message.stop_reason))

    def _queued(self, record: Record) -> Iterator[Request]:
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

    def _user(self, record: Record, texts: list[str]) -> Iterator[Event]:
        (earlier, before), self.said = self.said, (record, texts[0])
        if record.isCompactSummary:
            yield events.Summary(claude_text.summary(texts))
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
        self, record: Record, text: str, earlier: Record | None, before: str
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

    def passes(self, record: Record) -> None:
        """A record that can lie between the end of one turn and the next prompt."""
        self.forks[record.uuid] = self.forks.setdefault(_parent(record), self.turn)

    def _next_turn(self, record: Record) -> Turn:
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
                yield events.plan(input_of(call).todos, "content")
            if call.name == "AskUserQuestion":
                yield events.asked(input_of(call).questions)
            elif call.name == "ExitPlanMode":
                yield Given("plan", "proposed, not approved", string(input_of(call).plan))
                yield Asked("Do you approve the plan that the agent proposed?")
            else:
                yield step_of(call)


_CLOSES: dict[str | None, bool] = {"end_turn": True, "tool_use": False}
_APPROVED = "Implement the following plan"


def _parent(record: Record) -> str:
    return record.parentUuid or f"start of {record.sessionId}"


def _by_human(origin: Any) -> bool:
    return not isinstance(origin, dict) or origin.get("kind") == "human"


def _delegated(sub_agent: _Reader, record: Record) -> Iterator[Step]:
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
        elif kind in ("user", "assistant") and not isinstance(record.message, Said):
            source.skipped["unknown"] += 1
        elif kind in ("user", "assistant", "attachment"):
            if record.cwd and not folder:
                yield About(folder := record.cwd)
            if record.sessionId != session:
                yield About(session=(session := record.sessionId))
            used = record.message.model if isinstance(record.message, Said) else None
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
