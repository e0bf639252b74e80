"""The trace: what was said and done, step by step, within a bound.

It holds no tool's output, which is where files' contents and images are, and no reasoning.
"""

import re
from collections import deque
from collections.abc import Hashable, Iterable

from onward.capture.events import Event, Message, Request, Step, Stopped
from onward.core.secrets import Finding, redact

NAME = "trace.md"
MAX_ENTRIES = 1_000
MAX_ENTRY_CHARS = 1_000
# An agent that shows a file does so in a fenced block.
_CODE = re.compile(r"^ *(```+).*?(?:^ *\1|\Z)", re.M | re.S)
_OUTCOMES = {"unknown": "", "refused": " (not allowed)"}


class Trace:
    def __init__(self) -> None:
        self._entries: deque[tuple[Hashable, str, str]] = deque(maxlen=MAX_ENTRIES)
        self._count = 0

    def add(self, turn: Hashable, event: Event) -> None:
        match event:
            case Request():
                who, text = "User", event.text
            case Message():
                who, text = "Agent", _CODE.sub("[code left out]", event.text)
            case Stopped():
                who, text = "Stopped", event.reason
            case Step(delegated=False):
                who = event.tool + _OUTCOMES.get(event.outcome, f" ({event.outcome})")
                text = event.command or ", ".join(path for path, _ in event.edits) or event.target
            case _:
                return
        # Some formats write a message twice.
        if not self._entries or self._entries[-1] != (turn, who, text):
            self._entries.append((turn, who, text))
            self._count += 1

    def render(self, live: Iterable[Hashable], findings: list[Finding]) -> bytes:
        turns, earlier = set(live), self._count - len(self._entries)
        blocks = ["# Trace"]
        if earlier:
            blocks.append(f"{earlier:,} earlier steps are left out.")
        for turn, who, text in self._entries:
            if turn in turns:
                entry, removed = redact(f"**{who}** {text.strip()}".rstrip(), NAME)
                findings += removed
                is_long = len(entry) > MAX_ENTRY_CHARS
                blocks.append(entry[:MAX_ENTRY_CHARS] + "…" if is_long else entry)
        return ("\n\n".join(blocks) + "\n").encode()
