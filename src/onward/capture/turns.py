"""Any reader's events, gathered into the session that is left after every rewind.

Requests, plans and changed files are all kept. Of the rest only the latest is, so that neither
memory nor the time spent on it grows with the transcript.
"""

import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from msgspec import Raw

from onward.capture import injected, shell
from onward.capture.damage import both_ends
from onward.capture.events import (
    About,
    Change,
    Event,
    Given,
    Message,
    Plan,
    Request,
    Step,
    Summary,
    Turn,
)
from onward.capture.paths import combined
from onward.capture.trace import Trace

# At twice these, the older half goes. Between two such moments a session only grows at its end,
# which lets a later save store only the new part.
MAX_STEPS = 1_000
MAX_SAID_CHARS = 1_000_000
_OUTPUT_BYTES = 16_000
_CODE_CHARS = 24_000
# A session that reads a briefing after more requests, or after an edit, has work of its own.
_OPENING_REQUESTS = 3
# Some models put their reasoning at the start of a message, and Markdown can hold an image itself.
_UNWANTED = re.compile(r"\A\s*<(think(?:ing)?)>.*?</\1>\s*|(?<=;base64,)[\w+/=]{200,}", re.S)


class _Turn:
    __slots__ = ("after", "edits", "events", "moves", "plans")

    def __init__(self, after: "_Turn | None") -> None:
        self.after = after
        # By a number that counts through the transcript, so that any can be replaced or dropped.
        self.events: dict[int, Event] = {}
        self.plans: list[Plan] = []
        self.edits: dict[tuple[str, str, bool], Change] = {}
        self.moves: dict[tuple[str, str, bool], str] = {}


class Session(NamedTuple):
    """`edits` and `moves` are by (folder, path, whether a command made it). Nothing is redacted.

    `opening` is the first thing that was ever asked, `briefing` names what `onward resume` gave
    the agent, and `dropped` says whether early steps or messages are missing from `events`.
    """

    about: About
    events: list[Event]
    plans: list[Plan]
    edits: list[tuple[tuple[str, str, bool], Change]]
    moves: dict[tuple[str, str, bool], str]
    opening: str
    briefing: str
    rewound: int
    dropped: bool
    # The reference of the handoff whose briefing it read as it began.
    continues: str = ""


class _Recent:
    """The latest events of one sort, within a bound on their total size."""

    def __init__(self, limit: int) -> None:
        self._limit, self._size = limit, 0
        self._kept: list[tuple[_Turn, int, int]] = []
        self.dropped = False

    def add(self, turn: _Turn, number: int, size: int) -> None:
        self._kept.append((turn, number, size))
        self._size += size
        if self._size <= 2 * self._limit:
            return
        gone = 0
        for old_turn, old_number, old_size in self._kept[:-1]:
            if self._size <= self._limit:
                break
            del old_turn.events[old_number]
            self._size -= old_size
            gone += 1
        del self._kept[:gone]
        self.dropped = True


class Turns:
    def __init__(self, trace: bool = False) -> None:
        self.trace = Trace() if trace else None
        self._about = About()
        self._turn = _Turn(None)
        self._turns: dict[Hashable, _Turn] = {None: self._turn}
        self._steps, self._said = _Recent(MAX_STEPS), _Recent(MAX_SAID_CHARS)
        self._step_numbers: dict[str, int] = {}
        self._last_message = ""
        self._opening = self._briefing = self._continues = ""
        self._requests, self._has_edited = 0, False

    def add(self, events: Iterable[Event]) -> None:
        for number, event in enumerate(events):
            if isinstance(event, Step):
                self._add_step(event, number)
            elif isinstance(event, Turn):
                self._turn = self._turns[event.key] = _Turn(self._turns[event.after])
                self._step_numbers.clear()
            elif isinstance(event, About):
                about = self._about
                about.folder = about.folder or event.folder
                about.model = event.model or about.model
                about.title = event.title or about.title
                about.session = event.session or about.session
            elif not self._add_text(event, number):
                continue
            if self.trace:
                self.trace.add(self._turn, event)

    def _add_text(self, event: Event, number: int) -> bool:
        turn = self._turn
        if isinstance(event, Request):
            self._requests += 1
            self._opening = self._opening or event.text[:2_000]
            self._briefing = self._briefing or injected.briefing_in(event.text)
            event.text, self._last_message = injected.typed(event.text), ""
        elif isinstance(event, Plan):
            if event.whole:
                turn.plans.clear()
            turn.plans.append(event)
        elif isinstance(event, Message | Summary | Given) and (
            "<think" in event.text or ";base64," in event.text
        ):
            event.text = _UNWANTED.sub("", event.text)
        if isinstance(event, Message | Request | Summary | Given):
            if not event.text or event.text.isspace():
                return False
            if isinstance(event, Message):
                # Some formats write a message twice.
                if event.text == self._last_message:
                    return False
                self._last_message = event.text
            if not isinstance(event, Request):
                self._said.add(turn, number, min(len(event.text), _CODE_CHARS) + 200)
        else:
            self._steps.add(turn, number, 1)
        turn.events[number] = event
        return True

    def _add_step(self, step: Step, number: int) -> None:
        turn = self._turn
        if step.outcome == "passed":
            by_shell = bool(step.command)
            edits = shell.command_edits(step.command) if by_shell else step.edits
            for at, (path, change) in enumerate(edits, 1):
                key = (step.folder, path, by_shell)
                if change in ("moved", "deleted"):
                    is_moved = change == "moved" and at < len(edits)
                    turn.moves[key], change = edits[at][0] if is_moved else "", "deleted"
                turn.edits[key] = combined(turn.edits.get(key), change)
                self._has_edited = True
        if step.delegated:
            return
        if self._requests <= _OPENING_REQUESTS and not self._has_edited:
            self._continues = self._continues or injected.handoff_read_by(step)
            self._briefing = self._briefing or injected.briefing_read_by(step)
        self._last_message = ""
        if "<<" in step.command:
            step.command = shell.without_contents(step.command)
        # A copy lets go of the line that the output was in.
        if len(step.output) > _OUTPUT_BYTES:
            step.output = both_ends(step.output, _OUTPUT_BYTES // 2)
        elif isinstance(step.output, Raw):
            step.output = step.output.copy()
        step.code, step.old = step.code[:_CODE_CHARS], step.old[:_CODE_CHARS]
        if step.id and (earlier := self._step_numbers.get(step.id, -1)) in turn.events:
            turn.events[earlier] = step
            return
        self._step_numbers[step.id] = number
        turn.events[number] = step
        self._steps.add(turn, number, 1)

    def live(self) -> list[_Turn]:
        turns = [self._turn]
        while before := turns[-1].after:
            turns.append(before)
        return turns[::-1]

    def session(self) -> Session:
        turns = self.live()
        rewound = set(self._turns.values()) - set(turns)
        return Session(
            self._about,
            [event for turn in turns for event in turn.events.values()],
            [plan for turn in turns for plan in turn.plans],
            [edit for turn in turns for edit in turn.edits.items()],
            {key: path for turn in turns for key, path in turn.moves.items()},
            self._opening,
            self._briefing,
            sum(isinstance(event, Request) for turn in rewound for event in turn.events.values()),
            self._steps.dropped or self._said.dropped,
            self._continues,
        )
