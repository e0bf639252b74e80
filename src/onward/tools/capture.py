"""The tools that take an agent's transcript. They are stdio's alone, and take no file name."""

from dataclasses import replace
from typing import Annotated, Required

from msgspec import Meta

from onward.actions.documents import Capture
from onward.capture.transcripts import AGENTS
from onward.core.results import Receipt
from onward.core.state import Json, Text, about
from onward.tools import arguments, handoffs
from onward.tools.tool import Session, Tool

Agent = Annotated[str, Meta(extra_json_schema={"enum": list(AGENTS)})]


class _Saving(arguments.WithChanges, total=False):
    note: Annotated[Text, about("A line for the history.")]
    space: Annotated[str, about("Save it in the space of this name, where it gets a code.")]


class CaptureHandoff(_Saving, total=False):
    agent: Required[Annotated[Agent, about("Whose work to take. claude is Claude Code.")]]
    link: Annotated[str, about("Add a version to this handoff instead of making a new one.")]
    trace: Annotated[bool, about("Attach its last steps, one by one.")]
    retentionDays: arguments.RetentionDays
    requestId: arguments.RequestId


class StageHandoff(arguments.StageHandoff, _Saving, total=False):
    captureFrom: Annotated[
        Agent,
        about(
            "The program that you run in. Adds the user's requests word for word, the changed "
            "files and the last commands from its newest transcript for this folder."
        ),
    ]


async def _capture_handoff(session: Session, given: CaptureHandoff) -> Json:
    to, trace = given.get("link", ""), given.get("trace", False)
    return await session.submit(
        Capture(agent=given["agent"], to=to, trace=trace, **handoffs.saving(given))
    )


async def _stage_handoff(session: Session, given: StageHandoff) -> Json:
    if "captureFrom" not in given:
        return await handoffs.STAGE_HANDOFF.run(session, given)
    agent, authored = given["captureFrom"], handoffs.authored(given)
    return await session.submit(Capture(agent=agent, authored=authored, **handoffs.saving(given)))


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
