"""A captured transcript, as a new handoff or as the next version of one."""

import contextlib
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, BinaryIO, cast

from onward.actions.handoffs import Contribute
from onward.capture import overflow, resume_prompt, trace
from onward.capture.documents import MAX_FILE_BYTES, decode_text, read_document
from onward.capture.merge import merged
from onward.capture.source import Choice, Progress, Project
from onward.capture.transcripts import (
    AGENTS,
    KNOWN,
    Capture,
    capture_file,
    capture_newest,
    unknown_format,
)
from onward.checkout import workspace
from onward.client import handoffs
from onward.client.device import Device
from onward.core.diff import operations_between
from onward.core.entry import sha256
from onward.core.exports import Imported
from onward.core.refusal import Refusal
from onward.core.revision import revised_state
from onward.core.state import SECTIONS, Json
from onward.core.unknown import keeping_unknown


def read_file(
    stream: IO[bytes],
    path: Path | None,
    conversation: Choice = None,
    trace: bool = False,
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
            file, path, conversation=conversation, trace=trace, progress=progress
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


def take(
    path: Path, agent: str | None, conversation: str | None, trace: bool, inherit: bool
) -> Imported:
    """The transcript at `path` or, if that is a folder, the newest one of work in it."""
    if agent not in (None, *AGENTS):
        raise Refusal("invalid_input", f"No such agent. Name one of these: {', '.join(AGENTS)}.")
    if (path := path.expanduser()).is_dir():
        return as_document(capture_newest(path, agent, trace=trace), path, inherit)
    with path.open("rb") as file:
        if captured := capture_file(file, path, conversation=conversation, trace=trace):
            return as_document(captured, None, inherit)
    raise unknown_format()


def as_document(captured: Capture, folder: Path | None = None, inherit: bool = True) -> Imported:
    """Its remarks name the transcript, and say what was removed or skipped.

    The workspace is that of `folder` or, if the agent worked there, of the current folder.
    With `inherit`, an agent that `onward resume` started adds to what it was briefed on.
    """
    here = folder or Project(Path.cwd()).includes(captured.folder)
    state = workspace.recorded(captured.state, folder or Path.cwd()) if here else captured.state
    document = Imported(state, (), tuple(captured.notices()))
    document = _with(document, captured.attachments)
    if not (briefing := resume_prompt.briefing_of(state)):
        return document
    later = document._replace(state=document.state | {"requests": state["requests"][1:]})
    if not inherit:
        return later
    if earlier := resume_prompt.told(briefing):
        remarks = (*later.remarks, "Included the handoff that this agent was started on.")
        attachments = (*later.attachments, *earlier.attachments)
        return joined(earlier, later._replace(remarks=remarks, attachments=attachments))
    remark = "This agent was started on a handoff that is not here. To keep its rules, use --to."
    return document._replace(remarks=(*document.remarks, remark))


def _with(document: Imported, attachments: Mapping[str, bytes]) -> Imported:
    for name, data in attachments.items():
        media_type = "text/markdown" if name.endswith(".md") else "application/jsonl"
        document = document.attach(name, data, media_type)
    return document


def joined(earlier: Imported, captured: Imported) -> Imported:
    """`earlier` with the captured facts added. Its objective, constraints and decisions stay."""
    state, attachments = overflow.fit(merged(_whole(earlier), _whole(captured)))
    # An earlier trace tells of another transcript.
    listed = {
        item["name"]: item
        for document in (earlier, captured)
        for item in document.state.get("attachments", ())
        if not overflow.section_of(item["name"])
        and not (document is earlier and item["name"] == trace.NAME)
    }
    if workspace.changes_in(earlier.state) and not workspace.changes_in(captured.state):
        commits = {each.get("workspace", {}).get("commit") for each in (earlier.state, state)}
        if len(commits) > 1:
            del listed[workspace.CHANGES]
        remark = workspace.EARLIER_DROPPED if len(commits) > 1 else workspace.EARLIER_KEPT
        captured = captured._replace(remarks=(*captured.remarks, remark))
    state["attachments"] = list(listed.values())
    state = keeping_unknown(earlier.state, keeping_unknown(captured.state, state))
    carried = earlier.carried or captured.carried
    return _with(captured._replace(state=state, carried=carried), attachments)


def _whole(document: Imported) -> Json:
    contents = {sha256(data): data for data in document.attachments}
    spilled = {
        item["name"]: contents[item["sha256"]]
        for item in document.state.get("attachments", ())
        if item.get("sha256") in contents
    }
    return overflow.restored(document.state, spilled)


async def contribution(device: Device, link: str, captured: Imported, note: str) -> Contribute:
    """The version that adds the captured facts to a handoff's latest one."""
    async with handoffs.reading(device, link) as reader:
        reader.link.keys.at("edit")
        entry, base, *_ = await reader.snapshot()
        spilled = [
            await reader.attachment(str(item.get("sha256")))
            for item in base.get("attachments", ())
            if overflow.section_of(item["name"])
        ]
    document = joined(Imported(base, tuple(spilled), carried=True), captured)
    return Contribute(
        link=link,
        base_version=entry.seq,
        note=note or f"Captured from {captured.state['capture']['agent']}",
        operations=operations_between(base, revised_state(base, document.state)),
        rebase=True,
        attachments=document.attachments,
        remarks=document.remarks,
    )


def with_authored(authored: Json, captured: Imported) -> Imported:
    """An agent that is at work knows more than its transcript, so its own account wins."""
    stale = {"summary", "tasks"} & authored.keys()
    facts = {name: value for name, value in captured.state.items() if name not in stale}
    facts["tasks"] = [task for task in facts.get("tasks", ()) if task.get("basis") != "observed"]
    return joined(Imported(authored), captured._replace(state=facts))
