"""Which program calls a hook, and which earlier work its session continues."""

import re
from collections.abc import Iterator

from onward.agents import STARTABLE
from onward.agents.program import TerminalProgram
from onward.capture import choosing, resume_prompt
from onward.capture.events import Request, Step
from onward.capture.source import Transcript
from onward.capture.transcripts import Capture
from onward.client import attachments, handoffs
from onward.client.briefing import NAMED
from onward.client.device import Device
from onward.core.exports import Imported
from onward.hooks.sessions import Event, Notes

_NAMED = re.compile(re.escape(NAMED.partition("{}")[0]).encode() + rb"(h[0-9a-f]{11})\b")
_READS = re.compile(r"\bonward\b.* (?:read|resume)\b")
# A session that reads a briefing later than this, or after an edit, has work of its own.
_OPENING_REQUESTS = 3


def program_of(event: Event) -> TerminalProgram | None:
    if event.program:
        return STARTABLE[event.program]
    path = event.transcript
    return next((each for each in STARTABLE.values() if path and each.keeps(path)), None)


def transcript_of(event: Event) -> Transcript | None:
    """None if the program has written none, as when nothing was asked."""
    if (program := program_of(event)) is None:
        return None
    if path := event.transcript:
        if not path.exists():
            return None
        return Transcript(program.reader, path, path.stat().st_mtime, session=event.session)
    found = choosing.find_transcripts(event.folder, program.reader)
    return next((each for each in found if each.session == event.session), None)


def briefed_on(transcript: Transcript, captured: Capture) -> str:
    """The reference of the handoff that the session took up, by `resume` or by reading it."""
    if captured.briefing:
        origin = resume_prompt.origin_of(resume_prompt.briefings() / captured.briefing)
        # A briefing that was made from a transcript names no handoff, though a hook saved one.
        saved = (Notes(each).get("saved", {}).get("reference") for each in reversed(origin.digests))
        return origin.reference or next(filter(None, saved), "")
    reference = ""
    for step in _opening_steps(transcript):
        if step.tool.endswith("read_handoff") or _READS.search(step.command[:2_000]):
            output = step.output.encode() if isinstance(step.output, str) else bytes(step.output)
            if match := _NAMED.search(output):
                reference = match[1].decode()
    return reference


def _opening_steps(transcript: Transcript) -> Iterator[Step]:
    requests = 0
    for event in choosing.events_of(transcript):
        requests += isinstance(event, Request)
        if requests > _OPENING_REQUESTS or (isinstance(event, Step) and event.edits):
            return
        if isinstance(event, Step):
            yield event


async def latest(device: Device, reference: str) -> Imported:
    async with handoffs.reading(device, reference) as reader:
        state = (await reader.snapshot()).state
        contents = await attachments.contents(reader, state.get("attachments", ()))
    return Imported(state, tuple(contents), carried=True)
