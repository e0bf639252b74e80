"""The tools that take an agent's transcript. They are stdio's alone, and take no file name."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Required, TypedDict

from msgspec import Meta

from onward.api import captures
from onward.capture.transcripts import AGENTS, capture_newest
from onward.client.writes import Create
from onward.core.exports import Imported
from onward.core.operations import checked_state
from onward.core.refusal import Refusal
from onward.core.results import Receipt
from onward.core.state import SECTIONS, Json, about
from onward.tools import arguments, handoffs
from onward.tools.tool import Session, Tool

Agent = Annotated[str, Meta(extra_json_schema={"enum": list(AGENTS)})]
InSpace = Annotated[str, about("Save it in the space of this name, where it gets a code.")]
_REMEMBERED = 16


class CaptureHandoff(TypedDict, total=False):
    agent: Required[Annotated[Agent, about("Whose work to take. claude is Claude Code.")]]
    link: Annotated[str, about("Add a version to this handoff instead of making a new one.")]
    retentionDays: arguments.RetentionDays
    space: InSpace
    requestId: arguments.RequestId


class StageHandoff(arguments.StageHandoff, total=False):
    space: InSpace
    captureFrom: Annotated[
        Agent,
        about(
            "The program that you run in. Adds the user's requests word for word, the changed "
            "files and the last commands from its newest transcript for this folder."
        ),
    ]


async def _document(session: Session, agent: str, request_id: str, new: bool = True) -> Imported:
    """A transcript grows with every call, so a repeated request gets what the first one took."""
    if request_id and (earlier := session.captured.get((agent, request_id))):
        return earlier
    try:
        captured = await asyncio.to_thread(capture_newest, Path.cwd(), agent)
    except OSError as error:
        raise Refusal(
            "file_error", f"The transcript cannot be read ({error.strerror}). Tell the person."
        ) from None
    document = await asyncio.to_thread(captures.as_document, captured, Path.cwd(), new)
    if request_id:
        session.captured[agent, request_id] = document
        if len(session.captured) > _REMEMBERED:
            del session.captured[next(iter(session.captured))]
    return document


def _create(session: Session, document: Imported, given: CaptureHandoff | StageHandoff) -> Create:
    return Create.on(
        session.device,
        given.get("retentionDays"),
        state=document.state,
        carried=document.carried,
        attachments=document.attachments,
        remarks=document.remarks,
        space=given.get("space", ""),
        request_id=given.get("requestId", ""),
    )


async def _capture_handoff(session: Session, given: CaptureHandoff) -> Json:
    request_id = given.get("requestId", "")
    document = await _document(session, given["agent"], request_id, not given.get("link"))
    if link := given.get("link"):
        return await session.submit(
            await captures.contribution(session.device, link, document, request_id=request_id)
        )
    return await session.submit(_create(session, document, given))


async def _stage_handoff(session: Session, given: StageHandoff) -> Json:
    if "captureFrom" not in given:
        return await handoffs.STAGE_HANDOFF.run(session, given)
    authored = checked_state({name: value for name, value in given.items() if name in SECTIONS})
    captured = await _document(session, given["captureFrom"], given.get("requestId", ""))
    # This agent is at work, not stopped, and its own account is newer than the transcript's.
    stale = {"summary", "tasks"} & authored.keys()
    facts = {name: value for name, value in captured.state.items() if name not in stale}
    facts["tasks"] = [task for task in facts.get("tasks", ()) if task.get("basis") != "observed"]
    document = captures.joined(Imported(authored), captured._replace(state=facts))
    return await session.submit(_create(session, document, given))


STAGE_HANDOFF = replace(
    handoffs.STAGE_HANDOFF,
    description=f"{handoffs.STAGE_HANDOFF.description} If you run in Claude Code, Codex CLI, "
    "Gemini CLI or OpenCode, set captureFrom too: it adds what summaries lose.",
    arguments=StageHandoff,
    run=_stage_handoff,
    surfaces=("stdio",),
)
CAPTURE_HANDOFF = Tool(
    "capture_handoff",
    "Take over another agent's work",
    "Use this when the person asks you to continue what another agent was doing in this folder, "
    "as in \"continue Claude's work\". It saves that agent's newest transcript for this folder as "
    "a handoff, with secrets removed: the user's requests word for word, the plan, the changed "
    "files and the last commands. Its warnings name the transcript that was taken. On status "
    "created or committed, call read_handoff with the reference as link, and read all the "
    "requests before you act. On status pending, the person has to approve it first.",
    CaptureHandoff,
    (Receipt, arguments.StaleBase),
    _capture_handoff,
    surfaces=("stdio",),
)
