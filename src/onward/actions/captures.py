"""A captured transcript, as a document to save. What a note does not need loads on first use."""

import contextlib
import shutil
import tempfile
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple, cast

from onward.capture import resume_prompt
from onward.capture.agents import AGENTS
from onward.capture.documents import MAX_FILE_BYTES, decode_text, read_document
from onward.capture.source import Choice, Progress, Project
from onward.capture.transcripts import (
    KNOWN,
    USUAL,
    Capture,
    Options,
    capture_file,
    capture_newest,
    capture_transcript,
    unknown_format,
)
from onward.checkout import workspace
from onward.checkout.unfinished import unfinished
from onward.client.device import Device
from onward.core import conversation as conversations
from onward.core.exports import Imported
from onward.core.refusal import Refusal
from onward.core.secrets import redact
from onward.core.state import SECTIONS, Json


class Which(NamedTuple):
    """A transcript's file, or a folder. `calls` is a tool that the session is calling now."""

    path: Path
    agent: str | None = None
    session: str | None = None
    conversation: str | None = None
    calls: str = ""


def options(device: Device, conversation: bool | None = None, trace: bool = False) -> Options:
    """Where the caller did not say, the setting decides."""
    return Options(device.settings.conversation if conversation is None else conversation, trace)


def read_file(
    stream: IO[bytes],
    path: Path | None,
    conversation: Choice = None,
    options: Options = USUAL,
    progress: Progress | None = None,
) -> Capture | Imported:
    """A transcript, or else a note, state or export."""
    with contextlib.ExitStack() as stack:
        file = cast(BinaryIO, stream)
        if not stream.seekable():
            # A pipe can bring more than fits in memory.
            file = cast(BinaryIO, stack.enter_context(tempfile.SpooledTemporaryFile(64 << 20)))
            shutil.copyfileobj(stream, file)
        if captured := capture_file(
            file, path, options, conversation=conversation, progress=progress
        ):
            return captured
        file.seek(0)
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Refusal(
            "too_large",
            f"This file is over {MAX_FILE_BYTES >> 20} MiB, and is none of the {KNOWN}. "
            "Give a smaller one.",
        )
    try:
        document = read_document(decode_text(data))
    except Refusal as refusal:
        if refusal.reason not in ("invalid_input", "unknown_format"):
            raise
        message = f"{refusal.message} Onward also reads {KNOWN}; this is none of them."
        raise Refusal(refusal.reason, message, **refusal.details) from None
    state = document.state
    if not isinstance(state, dict) or (state and not state.keys() & SECTIONS):
        raise unknown_format()
    return document


def take(which: Which, options: Options, inherit: bool) -> Imported:
    from onward.capture import choosing

    path, agent, session, conversation, calls = which
    if agent not in (None, *AGENTS):
        names = ", ".join(AGENTS)
        raise Refusal("invalid_input", f"No such agent. Name one of these: {names}.")
    if calls and agent and not session:
        captured = capture_transcript(choosing.calling(path, agent, calls), options)
        return as_document(captured, path, inherit)
    if path.is_dir():
        return as_document(capture_newest(path, agent, options, session=session), path, inherit)
    if session:
        raise Refusal("invalid_input", "session picks among a folder's transcripts. Give a folder.")
    with path.open("rb") as file:
        if found := capture_file(file, path, options, conversation=conversation):
            return as_document(found, None, inherit)
    raise unknown_format()


def as_document(captured: Capture, folder: Path | None = None, inherit: bool = True) -> Imported:
    """Its remarks name the transcript, and say what was removed or skipped.

    The workspace is that of `folder` or, if the agent worked there, of the current folder.
    With `inherit`, an agent that `onward resume` started adds to what it was briefed on.
    """
    from onward.actions.joining import attached, joined

    here = folder or Project(Path.cwd()).includes(captured.folder)
    state = _with_checkout(captured.state, folder or Path.cwd()) if here else captured.state
    parts = {part.name: part.data for part in conversations.encode(captured.conversation)}
    document = attached(
        Imported(state, (), tuple(captured.notices())), captured.attachments | parts
    )
    if not (captured.briefing and inherit):
        return document
    if earlier := resume_prompt.told(resume_prompt.briefings() / captured.briefing):
        if not parts:
            earlier = earlier._replace(state=conversations.without(earlier.state))
        remarks = (*document.remarks, "Included the handoff that this agent was started on.")
        attachments = (*document.attachments, *earlier.attachments)
        return joined(earlier, document._replace(remarks=remarks, attachments=attachments))
    remark = "This agent was started on a handoff that is not here. To keep its rules, use --to."
    return document._replace(remarks=(*document.remarks, remark))


def _with_checkout(state: Json, folder: Path) -> Json:
    """The checkout knows better than the transcript whether a merge is still unfinished."""
    if (sentence := unfinished(folder)) is not None:
        stop = state["stop"] | {"git": redact(sentence)[0]}
        state = state | {"stop": {key: text for key, text in stop.items() if text}}
    return workspace.recorded(state, folder)


def with_authored(authored: Json, captured: Imported) -> Imported:
    """An agent that is at work knows more than its transcript, so its own account wins."""
    from onward.capture import overflow

    state = dict(captured.state)
    state["tasks"] = [task for task in state.get("tasks", ()) if task.get("basis") != "observed"]
    state["attachments"] = [
        item
        for item in state.get("attachments", ())
        if overflow.section_of(item["name"]) not in authored
    ]
    for name, value in authored.items():
        if SECTIONS[name].shape == "list" and name != "tasks":
            primary = SECTIONS[name].primary
            given = {item[primary] for item in value}
            value = [*(item for item in state.get(name, ()) if item[primary] not in given), *value]
        state[name] = value
    if "objective" in authored:
        state["capture"] = state["capture"] | {"derivedObjective": ""}
    return captured._replace(state=state)
