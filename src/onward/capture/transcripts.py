"""From a transcript to handoff state. `capture_newest` and `capture_file` are the ways in."""

import heapq
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from onward.capture import archives
from onward.capture import trace as traces
from onward.capture.builder import Builder
from onward.capture.events import Request
from onward.capture.overflow import fit
from onward.capture.readers import FORMATS
from onward.capture.source import PREAMBLE, Choice, Format, Progress, Project, Source, Transcript
from onward.core.refusal import Refusal
from onward.core.secrets import Finding, describe, redact
from onward.core.state import Json
from onward.core.text import counted, excerpt

AGENTS = tuple(agent for agent, each in FORMATS.items() if each.find)
KNOWN = (
    "transcripts of Claude Code, Codex CLI, Gemini CLI and OpenCode, and exports of ChatGPT and "
    "Claude.ai"
)
BUFFER = 1 << 20
_OPENS_AS_JSON = re.compile(
    PREAMBLE + rb'[\s\x00]*(?:\[\s*)?\{\s*"|PK\x03\x04|SQLite format 3\x00'
    # Lines of which the first was cut, as by `tail -c`.
    rb'|[^\n]*\}\r?\n\{"'
)


class Capture(NamedTuple):
    """Redacted state that fits the limits, with the attachments, by name, to store beside it.

    `taken` names the transcript and `folder` is where its agent worked; neither is in the state.
    """

    state: Json
    attachments: dict[str, bytes]
    taken: str
    folder: str | None
    secrets: list[Finding]
    damaged: int
    unknown: int
    rewound: int

    def notices(self) -> list[str]:
        """What the person must be told, a sentence each."""
        lines = [f"Took {self.taken}."]
        if self.secrets:
            lines.append(f"Removed {describe(self.secrets)}.")
        if skipped := self.state["capture"].get("skipped"):
            lines.append(f"Skipped {skipped}; the rest was read.")
        if self.rewound:
            lines.append(f"Left out {counted(self.rewound, 'request')} that had been rewound.")
        return lines


def find_transcripts(folder: Path, agent: str | None = None) -> Iterator[Transcript]:
    """This machine's transcripts of work in `folder` or its git checkout, newest first."""
    project = Project(folder)
    found = [
        each.find(project) for each in FORMATS.values() if each.find and agent in (None, each.agent)
    ]
    return heapq.merge(*found, key=lambda transcript: -transcript.updated)


def capture_newest(
    folder: Path,
    agent: str | None = None,
    *,
    trace: bool = False,
    progress: Progress | None = None,
) -> Capture:
    """The newest transcript for `folder` in which the user asked for something."""
    for transcript in find_transcripts(folder, agent):
        try:
            captured = capture_transcript(transcript, trace=trace, progress=progress)
        except Refusal as refusal:
            if refusal.reason != "empty_transcript":
                raise
        else:
            if "requests" in captured.state:
                return captured
    raise none_found(folder, agent)


def opening(transcript: Transcript) -> str:
    """The start of its first request, for a list to pick from. Empty if it has none."""
    try:
        with transcript.path.open("rb") as file:
            source = Source(file, transcript.path, transcript.conversation)
            for event in FORMATS[transcript.agent].read(source):
                if isinstance(event, Request) and event.text.strip():
                    return excerpt(redact(event.text.strip())[0], 44)
    except (OSError, Refusal):
        pass
    return ""


def none_found(folder: Path, agent: str | None) -> Refusal:
    names = " or ".join(FORMATS[each].title for each in AGENTS if agent in (None, each))
    return Refusal(
        "no_transcript",
        f"Found no transcript of {names} for {folder}. Try again from the folder where the agent "
        "worked, or give its file to `onward save FILE`.",
    )


def capture_transcript(
    transcript: Transcript, *, trace: bool = False, progress: Progress | None = None
) -> Capture:
    with transcript.path.open("rb", BUFFER) as file:
        source = Source(file, transcript.path, transcript.conversation, progress)
        return _capture(source, FORMATS[transcript.agent], trace)


def capture_file(
    file: BinaryIO,
    path: Path | None = None,
    *,
    conversation: Choice = None,
    trace: bool = False,
    progress: Progress | None = None,
) -> Capture | None:
    """None if `file`, which must be seekable, may be something else, such as a note or state."""
    source = Source(file, path, conversation, progress)
    found = _recognise(source)
    return _capture(source, found, trace) if found else None


def _recognise(source: Source) -> Format | None:
    head = source.head()
    if not head.strip() or (head.startswith(b"```") and _goes_on_in_prose(source)):
        return None
    is_zip = head.startswith(archives.ZIP)
    is_lines = bool(source.path and source.path.suffix.lower() == ".jsonl")
    if is_zip:
        head = next(archives.members(source, BUFFER), b"")
    # A file of lines can start in the middle of one. A note that quotes a record is still a note.
    elif not (_OPENS_AS_JSON.match(head) or is_lines):
        return None
    # Within a string every quote is escaped, so what a conversation says cannot match.
    for window in (head[:4096], head, b"" if is_zip else source.tail()):
        matches = [(re.search(each.signature, window), each) for each in FORMATS.values()]
        if places := {match.start(): each for match, each in matches if match}:
            return places[min(places)]
    if is_zip or is_lines:
        raise unknown_format()
    return None


def _goes_on_in_prose(source: Source) -> bool:
    return not source.tail().rstrip().endswith(b"```") or source.head().count(b"\n```") > 1


def unknown_format() -> Refusal:
    return Refusal(
        "unknown_format",
        f"This is not a transcript that Onward knows. It reads {KNOWN} (zip or JSON), as well as "
        "Markdown notes and handoff state as JSON. Give one of those.",
    )


def _capture(source: Source, found: Format, trace: bool) -> Capture:
    builder = Builder(trace)
    builder.add(found.read(source))
    secrets: list[Finding] = []
    state = builder.state(found.title, secrets, source.long)
    damaged, unknown = source.skipped["damaged"], source.skipped["unknown"]
    skipped = " and ".join(
        [counted(damaged, "damaged record")] * (damaged > 0)
        + [f"{counted(unknown, 'record')} of an unknown kind"] * (unknown > 0)
        + [source.unread] * bool(source.unread)
    )
    if not state:
        raise Refusal(
            "empty_transcript",
            f"This {found.title} transcript holds no request, message or change"
            f"{f' (skipped {skipped})' if skipped else ''}. Give another.",
        )
    if skipped:
        state["capture"]["skipped"] = skipped
    state, attachments = fit(state)
    if builder.trace:
        attachments[traces.NAME] = builder.trace.render(builder.live_turns(), secrets)
    title = excerpt(state["capture"].get("title") or state["objective"], 60)
    taken = f"the {found.title} transcript “{title}” from {source.path or 'standard input'}"
    return Capture(
        state,
        attachments,
        taken,
        builder.about.folder,
        secrets,
        damaged,
        unknown,
        builder.rewound(),
    )
