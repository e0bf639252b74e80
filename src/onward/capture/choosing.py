"""Which of a folder's sessions is meant. Two that run side by side must never be mixed up."""

import heapq
import os
import time
from collections.abc import Iterator
from pathlib import Path

from onward.capture import injected
from onward.capture.agents import AGENTS
from onward.capture.events import Event, Request, Step
from onward.capture.readers import FORMATS
from onward.capture.source import Project, Source, Transcript
from onward.core.refusal import Refusal
from onward.core.secrets import redact
from onward.core.spans import DAY
from onward.core.text import excerpt

# What each program tells the commands that it runs.
_OWN_SESSION = {
    "claude": "CLAUDE_CODE_SESSION_ID",
    "codex": "CODEX_THREAD_ID",
    "copilot": "COPILOT_AGENT_SESSION_ID",
    "opencode": "ONWARD_OPENCODE_SESSION",  # by the plugin of `onward setup --auto`
    "pi": "PI_SESSION_ID",
}
# A session that is calling a tool has written to its transcript about this lately.
_ACTIVE_SECONDS = 600
# Copilot CLI can make its first call before it has written anything.
_WRITING_SECONDS = 3


def find_transcripts(folder: Path, agent: str | None = None) -> Iterator[Transcript]:
    """This machine's transcripts of work in `folder` or its git checkout, newest first."""
    project = Project(folder)
    found = [
        each.find(project) for each in FORMATS.values() if each.find and agent in (None, each.agent)
    ]
    return heapq.merge(*found, key=lambda transcript: -transcript.updated)


def likeliest_first(folder: Path, agent: str | None) -> Iterator[Transcript]:
    """The session that runs this command, or else the newest. A person's outranks a script's."""
    own = {name: os.environ.get(key) for name, key in _OWN_SESSION.items() if agent in (None, name)}
    for name, session in own.items():
        if session:
            yield from (each for each in find_transcripts(folder, name) if each.session == session)
    scripted: list[Transcript] = []
    for transcript in find_transcripts(folder, agent):
        # Unless the person's is old, and the script's therefore the work.
        while scripted and scripted[0].updated - transcript.updated > DAY:
            yield scripted.pop(0)
        if transcript.scripted:
            scripted.append(transcript)
        else:
            yield transcript
    yield from scripted


def named(folder: Path, agent: str | None, session: str) -> Transcript:
    """By its id, or by a start of it that no other has."""
    wanted, found, matches = session.strip().lower(), [], dict[str, Transcript]()
    for transcript in find_transcripts(folder, agent):
        if transcript.session.lower() == wanted:
            return transcript
        found.append(transcript)
        if transcript.session.lower().startswith(wanted):
            matches.setdefault(transcript.session, transcript)
    if len(matches) == 1:
        return next(iter(matches.values()))
    if not found:
        raise none_found(folder, agent)
    fault = f"{len(matches) or 'None'} of this folder's sessions have an id that starts so."
    raise _ask_for_one(fault, list(matches.values()) or found)


def calling(folder: Path, agent: str, tool: str) -> Transcript:
    """The session that is calling `tool` now: its transcript ends in that call, unanswered."""
    deadline = time.monotonic() + _WRITING_SECONDS
    while not any(map(opening, active := _active(folder, agent))) and time.monotonic() < deadline:
        time.sleep(0.1)
    if not active:
        raise none_found(folder, agent)
    callers = [each for each in active if _is_calling(each, tool)] if active[1:] else active
    callers = callers or [each for each in active if opening(each)] or active[:1]
    own = os.environ.get(_OWN_SESSION.get(agent, ""))
    callers = [each for each in callers if each.session == own] or callers
    if callers[1:]:
        raise _ask_for_one(
            "Several sessions are at work in this folder; any could be yours.", callers
        )
    return callers[0]


def _active(folder: Path, agent: str) -> list[Transcript]:
    active: list[Transcript] = []
    for transcript in find_transcripts(folder, agent):
        if active and active[0].updated - transcript.updated > _ACTIVE_SECONDS:
            break
        if all(each.session != transcript.session or not each.session for each in active):
            active.append(transcript)
    return active


def events_of(transcript: Transcript) -> Iterator[Event]:
    """As its reader gives them, rewound or not. A file that cannot be read has none."""
    try:
        with (
            transcript.path.open("rb") as file,
            Source(file, transcript.path, transcript.conversation) as source,
        ):
            yield from FORMATS[transcript.agent].read(source)
    except (OSError, Refusal):
        return


def _is_calling(transcript: Transcript, tool: str) -> bool:
    is_calling = False
    for event in events_of(transcript):
        if isinstance(event, Request):
            is_calling = False
        elif isinstance(event, Step) and event.tool.endswith(tool):
            is_calling = event.outcome == "interrupted"
    return is_calling


def opening(transcript: Transcript) -> str:
    """The start of its first request, for a list to pick from. Empty if it has none."""
    for event in events_of(transcript):
        if isinstance(event, Request) and event.text.strip():
            text = injected.typed(event.text).strip() or "(started on a handoff)"
            return excerpt(redact(text[:8_000])[0], 44)
    return ""


def _ask_for_one(fault: str, transcripts: list[Transcript]) -> Refusal:
    return Refusal(
        "choose_session",
        f"{fault} Try again with the id of the right one as session (--session).",
        problems=[
            f"{excerpt(each.session)}: {FORMATS[each.agent].title}, “{opening(each)}”"
            for each in transcripts[:20]
        ],
    )


def none_found(folder: Path, agent: str | None) -> Refusal:
    *others, last = (FORMATS[each].title for each in AGENTS if agent in (None, each))
    names = f"{', '.join(others)} or {last}" if others else last
    return Refusal(
        "no_transcript",
        f"Found no transcript of {names} for {folder}. Try again from the folder where the agent "
        "worked, or give its file to `onward save FILE`.",
    )
