"""From a transcript to handoff state. `capture_newest` and `capture_file` are the ways in.

The readers and the builder load on first use, since saving a note comes through here too.
"""

import re
from pathlib import Path
from typing import BinaryIO, NamedTuple

from onward.capture.source import PREAMBLE, Choice, Format, Progress, Source, Transcript
from onward.core import conversation as conversations
from onward.core.refusal import Refusal
from onward.core.secrets import Finding, describe
from onward.core.state import Json
from onward.core.text import counted, excerpt

KNOWN = (
    "transcripts of Claude Code, Codex CLI, Gemini CLI, OpenCode, Copilot CLI, Copilot in VS Code, "
    "Cursor and Pi, and exports of ChatGPT and Claude.ai"
)
BUFFER = 1 << 20
_OPENS_AS_JSON = re.compile(
    PREAMBLE + rb'[\s\x00]*(?:\[\s*)?\{\s*"|PK\x03\x04|SQLite format 3\x00'
    # Lines of which the first was cut, as by `tail -c`.
    rb'|[^\n]*\}\r?\n\{"'
)


class Options(NamedTuple):
    """What a capture attaches."""

    conversation: bool = True
    trace: bool = False


USUAL = Options()


class Capture(NamedTuple):
    """Redacted state that fits the limits, with the attachments, by name, to store beside it.

    `taken` names the transcript and `folder` is where its agent worked; neither is in the state.
    `briefing` names the folder of the briefing that `onward resume` started the agent on.
    `continues` is the reference of a handoff whose briefing the agent read as it began.
    """

    state: Json
    attachments: dict[str, bytes]
    taken: str
    folder: str | None
    secrets: list[Finding]
    damaged: int
    unknown: int
    rewound: int
    conversation: list[conversations.Entry]
    briefing: str
    continues: str = ""

    def notices(self) -> list[str]:
        """What the person must be told, a sentence each."""
        lines = [f"Took {self.taken}."]
        if self.secrets:
            lines.append(f"Removed {describe(self.secrets)}.")
        if skipped := self.state["capture"].get("skipped"):
            lines.append(f"Skipped {skipped}; the rest was read.")
        if self.rewound:
            lines.append(f"Left out {counted(self.rewound, 'request')} that had been rewound.")
        if said := sum(each.kind != "step" for each in self.conversation):
            lines.append(
                f"The conversation is included ({counted(said, 'message')}, with the agent's "
                "steps); --no-conversation leaves it out."
            )
        return lines


def capture_newest(
    folder: Path,
    agent: str | None = None,
    options: Options = USUAL,
    *,
    session: str | None = None,
    progress: Progress | None = None,
) -> Capture:
    """The named session of `folder`, or else the likeliest in which something was asked."""
    from onward.capture import choosing

    if session:
        return capture_transcript(
            choosing.named(folder, agent, session), options, progress=progress
        )
    for transcript in choosing.likeliest_first(folder, agent):
        try:
            captured = capture_transcript(transcript, options, progress=progress)
        except Refusal as refusal:
            if refusal.reason != "empty_transcript":
                raise
        else:
            if "requests" in captured.state or captured.briefing:
                return captured
    raise choosing.none_found(folder, agent)


def capture_transcript(
    transcript: Transcript,
    options: Options = USUAL,
    *,
    progress: Progress | None = None,
) -> Capture:
    from onward.capture.readers import FORMATS

    with (
        transcript.path.open("rb", BUFFER) as file,
        Source(file, transcript.path, transcript.conversation, progress) as source,
    ):
        return _capture(source, FORMATS[transcript.agent], options)


def capture_file(
    file: BinaryIO,
    path: Path | None = None,
    options: Options = USUAL,
    *,
    conversation: Choice = None,
    progress: Progress | None = None,
) -> Capture | None:
    """None if `file`, which must be seekable, may be something else, such as a note or state."""
    with Source(file, path, conversation, progress) as source:
        found = _recognise(source)
        return _capture(source, found, options) if found else None


def _recognise(source: Source) -> Format | None:
    head = source.head()
    if not head.strip() or (head.startswith(b"```") and _goes_on_in_prose(source)):
        return None
    is_lines = bool(source.path and source.path.suffix.lower() == ".jsonl")
    # A file of lines can start in the middle of one. A note that quotes a record is still a note.
    if not (_OPENS_AS_JSON.match(head) or is_lines):
        return None
    from onward.capture import archives
    from onward.capture.readers import FORMATS

    if is_zip := head.startswith(archives.ZIP):
        head = next(archives.members(source, BUFFER), b"")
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


def _capture(source: Source, found: Format, options: Options) -> Capture:
    from onward.capture import overflow
    from onward.capture import trace as traces
    from onward.capture.builder import build
    from onward.capture.turns import Turns

    turns = Turns(options.trace)
    turns.add(found.read(source))
    session, secrets = turns.session(), list[Finding]()
    state, entries = build(session, found.title, source.long, secrets, options.conversation)
    damaged, unknown = source.skipped["damaged"], source.skipped["unknown"]
    losses = [
        counted(damaged, "damaged record") if damaged else "",
        f"{counted(unknown, 'record')} of an unknown kind" if unknown else "",
        source.unread,
    ]
    skipped = " and ".join(filter(None, losses))
    if not state:
        raise Refusal(
            "empty_transcript",
            f"This {found.title} transcript holds no request, message or change"
            f"{f' (skipped {skipped})' if skipped else ''}. Give another.",
        )
    if skipped:
        state["capture"]["skipped"] = skipped
    state, attachments = overflow.fit(state)
    if turns.trace:
        attachments[traces.NAME] = turns.trace.render(turns.live(), secrets)
    title = excerpt(state["capture"].get("title") or state["objective"], 60)
    taken = f"the {found.title} transcript “{title}” from {source.path or 'standard input'}"
    return Capture(
        state,
        attachments,
        taken,
        session.about.folder,
        secrets,
        damaged,
        unknown,
        session.rewound,
        entries,
        session.briefing,
        session.continues,
    )
