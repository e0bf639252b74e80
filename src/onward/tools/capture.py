"""The tools that take an agent's transcript. They are stdio's alone, and take no file name."""

from dataclasses import replace
from typing import Annotated, Required

from msgspec import Meta

from onward.actions.documents import Capture
from onward.capture.agents import AGENTS
from onward.core.results import Receipt
from onward.core.state import Json, Text, about
from onward.hooks import sessions
from onward.tools import arguments, handoffs
from onward.tools.tool import Session, Tool

Agent = Annotated[str, Meta(extra_json_schema={"enum": list(AGENTS)})]


class _Saving(arguments.WithChanges, total=False):
    note: Annotated[Text, about("A line for the history.")]
    space: Annotated[str, about("A space to save it in.")]
    session: Annotated[Text, about("The transcript's session id, if several are at work.")]
    withConversation: Annotated[bool, about("false leaves out the conversation.")]


class CaptureHandoff(_Saving, total=False):
    agent: Required[Annotated[Agent, about("Whose work to take.")]]
    link: Annotated[str, about("A handoff to add this to.")]
    trace: Annotated[bool, about("Attach its last steps, one by one.")]
    retentionDays: arguments.RetentionDays
    requestId: arguments.RequestId


class StageHandoff(arguments.StageHandoff, _Saving, total=False):
    captureFrom: Annotated[
        Agent,
        about(
            "Set this to the program that you run in, if listed. It adds the user's own words, "
            "files and commands from your transcript."
        ),
    ]


def _options(given: CaptureHandoff | StageHandoff) -> Json:
    taken = {"session": given.get("session"), "with_conversation": given.get("withConversation")}
    return handoffs.saving(given) | taken


async def _capture_handoff(session: Session, given: CaptureHandoff) -> Json:
    to, trace = given.get("link", ""), given.get("trace", False)
    return await session.submit(
        Capture(agent=given["agent"], to=to, trace=trace, **_options(given))
    )


async def _stage_handoff(session: Session, given: StageHandoff) -> Json:
    if "captureFrom" not in given:
        return await handoffs.STAGE_HANDOFF.run(session, given)
    agent, authored = given["captureFrom"], handoffs.authored(given)
    options = _options(given)
    options["session"] = options["session"] or sessions.take_caller(given.get("objective"))
    return await session.submit(Capture(agent=agent, authored=authored, **options))


STAGE_HANDOFF = replace(
    handoffs.STAGE_HANDOFF,
    arguments=StageHandoff,
    run=_stage_handoff,
    uses_folder=True,
)
CAPTURE_HANDOFF = Tool(
    "capture_handoff",
    "Take over another agent's work",
    "For \"continue Claude's work\": save an agent's newest transcript for this folder as a "
    "handoff, with secrets removed. Then call read_handoff with the reference as link and "
    "budget 8000. On status pending, the person has to approve first.",
    CaptureHandoff,
    (Receipt, arguments.StaleBase),
    _capture_handoff,
    uses_folder=True,
)
