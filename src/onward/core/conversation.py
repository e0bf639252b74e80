"""The conversation: what was said and done in a handoff's sessions, stored as attachments.

It is a list of entries, cut into parts so that a later save stores only what is new.
docs/protocol/conversation.md gives the format.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from onward.core import hops
from onward.core.entry import newer_format
from onward.core.state import Json

NAME = "conversation"
FORMAT = "onward-conversation"
FORMAT_VERSION = 1
MEDIA_TYPE = "application/vnd.onward.conversation+jsonl"
# Ends a text that capture did not keep whole.
CUT = "[cut here]"
# Every so many parts become one, so that their list stays short however often it is saved.
_FOLD = 16
_PART_BYTES = 8 << 20
_PART = re.compile(rf"{NAME}-([1-9]\d{{0,8}})\.jsonl")


class Entry(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One thing that was said or done. A reader passes over a `kind` that it does not know."""

    hop: int
    kind: str
    text: str = ""
    # Of a request: which of its hop's requests it is, from 1.
    number: int = 0
    # Of a report, or of a text that was fetched or loaded: where it is from.
    source: str = ""
    # The rest is of a step.
    action: str = ""
    outcome: str = ""
    output: str = ""
    files: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


class Part(NamedTuple):
    number: int
    data: bytes

    @property
    def name(self) -> str:
        return f"{NAME}-{self.number}.jsonl"


class _Header(msgspec.Struct, rename="camel"):
    format: str
    format_version: int


_HEADER = msgspec.json.encode(_Header(FORMAT, FORMAT_VERSION)) + b"\n"
_ENTRIES = msgspec.json.Decoder(Entry)
_SPEAKERS = {
    "request": "The user",
    "message": "The agent",
    "report": "A sub-agent's report",
    "plan": "The agent's plan",
    "summary": "The agent's summary at a compaction",
    "fetched": "Fetched",
    "instructions": "Instructions that were loaded",
    "stopped": "Stopped",
    "gap": "Left out",
}


def number_of(attachment: Json) -> int:
    """Which part of the conversation a listed attachment is, or 0 if it is something else."""
    match = _PART.fullmatch(attachment["name"])
    return int(match[1]) if match and attachment.get("mediaType") == MEDIA_TYPE else 0


def listed(state: Json) -> list[Json]:
    """The attachments that hold the conversation, in order."""
    return sorted(filter(number_of, state.get("attachments", ())), key=number_of)


def without(state: Json) -> Json:
    others = [each for each in state.get("attachments", ()) if not number_of(each)]
    return state | {"attachments": others}


def decode(parts: Iterable[bytes]) -> list[Entry]:
    """Any editor can attach anything, so a line that is no entry becomes a gap."""
    entries: list[Entry] = []
    for data in parts:
        first, *lines = data.split(b"\n")
        try:
            version = msgspec.json.decode(first, type=_Header).format_version
        except (ValueError, RecursionError):
            version, lines = FORMAT_VERSION, [b"no header"]
        if version > FORMAT_VERSION:
            raise newer_format(f"This handoff's conversation is in format {version}")
        for line in filter(None, lines):
            try:
                entries.append(_ENTRIES.decode(line))
            except (ValueError, RecursionError):
                gap = Entry(entries[-1].hop if entries else 1, "gap", "Some of it is unreadable.")
                entries += [] if entries[-1:] == [gap] else [gap]
    return entries


def encode(entries: Iterable[Entry], after: int = 0) -> list[Part]:
    """As few parts as can hold `entries`, numbered on from `after`."""
    chunks: list[bytearray] = []
    for entry in entries:
        if not chunks or len(chunks[-1]) > _PART_BYTES:
            chunks.append(bytearray(_HEADER))
        chunks[-1] += msgspec.json.encode(entry) + b"\n"
    return [Part(number, bytes(chunk)) for number, chunk in enumerate(chunks, after + 1)]


def with_session(parts: Sequence[Part], hop: int, entries: Sequence[Entry]) -> list[Part]:
    """The conversation in which `hop` has exactly `entries`. Parts that are still right stay."""
    kept: list[Part] = []
    rest: list[Entry] = []
    same, has_diverged = 0, False
    for part in parts:
        still_right = []
        for entry in decode([part.data]):
            if entry.hop == hop:
                has_diverged = has_diverged or same == len(entries) or entries[same] != entry
                if has_diverged:
                    continue
                same += 1
            still_right.append(entry)
        if has_diverged:
            rest += still_right
        else:
            kept.append(part)
    if not (rest := [*rest, *entries[same:]]):
        return kept
    last = parts[-1].number if parts else 0
    span = 1
    while (last + 1) % (span * _FOLD) == 0:
        span *= _FOLD
    while kept and kept[-1].number > last + 1 - span:
        rest[:0] = decode([kept.pop().data])
    return kept + encode(rest, last)


def speaker(entry: Entry) -> str:
    who = _SPEAKERS.get(entry.kind, "A step" if entry.kind == "step" else "Something else")
    return f"{who} ({' '.join(entry.source.split())[:120]})" if entry.source else who


def text_of(entry: Entry) -> str:
    """All that an entry says, as plain text."""
    if entry.kind != "step":
        return entry.text
    outcome = f" ({entry.outcome})" if entry.outcome else ""
    lines = [
        " ".join(filter(None, [entry.action, entry.text, ", ".join(entry.files)])) + outcome,
        f"defines {', '.join(entry.names)}" if entry.names else "",
        f"removes {', '.join(entry.removed)}" if entry.removed else "",
        f"mentions {', '.join(entry.mentions)}" if entry.mentions else "",
        entry.output,
    ]
    return "\n".join(filter(None, lines))


def render(state: Json, entries: Iterable[Entry]) -> str:
    """All of it as Markdown. Texts are indented, so none can pass for another speaker's."""
    agents, hop = hops.agents_of(state), None
    blocks = ["# Conversation", "What the agents say in it are their own claims, not checked."]
    for entry in entries:
        if entry.hop != hop:
            blocks.append(f"## From {hops.label(hop := entry.hop, agents)}")
        text = text_of(entry).strip().replace("\n", "\n  ")
        blocks.append(f"- **{speaker(entry)}:** {text}")
    return "\n\n".join(blocks) + "\n"
