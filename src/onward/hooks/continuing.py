"""The session that calls a hook: its program, its transcript, and the work that it belongs to."""

import msgspec

from onward.actions import receipts
from onward.agents import STARTABLE
from onward.agents.program import TerminalProgram
from onward.capture import choosing, resume_prompt
from onward.capture.source import Transcript
from onward.capture.transcripts import Capture
from onward.client import attachments, handoffs
from onward.client.device import Device
from onward.core.exports import Imported
from onward.hooks.sessions import Event, Notes


class Saved(msgspec.Struct, rename="camel"):
    """`updated` is the transcript's time at the last save, and `receipt` is that save's."""

    reference: str = ""
    briefed_on: str = ""
    updated: float = 0
    receipt: str = ""
    has_ended: bool = False


def saved_of(device: Device, session: str) -> Saved:
    saved = msgspec.convert(Notes(session).get("saved", {}), Saved)
    if not saved.reference:
        # A person may have approved its first save since.
        saved.reference = (receipts.find(device.keyring, saved.receipt) or {}).get("reference", "")
    return saved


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


def briefed_on(device: Device, captured: Capture) -> str:
    """The reference of the handoff that the session took up, by `resume` or by reading it."""
    if not captured.briefing:
        return captured.continues
    origin = resume_prompt.origin_of(resume_prompt.briefings() / captured.briefing)
    # A briefing that was made from a transcript names no handoff, though a hook may have saved one.
    saved = (saved_of(device, session).reference for session in reversed(origin.digests))
    return origin.reference or next(filter(None, saved), "")


async def latest(device: Device, reference: str) -> Imported:
    async with handoffs.reading(device, reference) as reader:
        state = (await reader.snapshot()).state
        contents = await attachments.contents(reader, state.get("attachments", ()))
    return Imported(state, tuple(contents), carried=True)
