"""The handoff tools as /mcp offers them, where the relay runs the client for the agent."""

from dataclasses import replace
from typing import Annotated, Any, TypedDict

from onward.client.known import owner_keys
from onward.client.relays import LOCAL_ONLY
from onward.core.links import parse_link
from onward.core.revoke_keys import revoke_key_of
from onward.core.state import Json, about
from onward.tools import arguments, handoffs, reading
from onward.tools.tool import Session, Tool

SEES_KEY = (
    "Here the relay runs the client for you: it sees the key and the text during the call, and "
    "stores only ciphertext."
)
_LOCAL_ONLY = (
    "This link works only on the relay's own machine. For links that others can open, its "
    "operator starts it with --public-url."
)


class Revocable(TypedDict):
    revoke_key: Annotated[
        str, about("For handoff_revoke. Give it to the person, never to a recipient.")
    ]


def hosted(tool: Tool, more: str = "", /, **changes: Any) -> Tool:
    """`tool`'s row for /mcp, whose description says what the relay sees there."""
    description = " ".join(filter(None, [tool.description, more, SEES_KEY]))
    return replace(replace(tool, surfaces=("hosted",), description=description), **changes)


async def stage_handoff(session: Session, given: arguments.StageHandoff) -> Json:
    """No keyring outlives the call, so the right to revoke goes to the caller."""
    result = await handoffs.STAGE_HANDOFF.run(session, given)
    if warnings := result.get("warnings"):
        result["warnings"] = [_LOCAL_ONLY if each == LOCAL_ONLY else each for each in warnings]
    owner = owner_keys(session.device.keyring, parse_link(result["url"]))
    return result | {"revoke_key": revoke_key_of(owner)}


STAGE_HANDOFF = hosted(
    handoffs.STAGE_HANDOFF,
    "The revoke_key deletes it: give that to the person too, apart from the link.",
    results=(*handoffs.STAGE_HANDOFF.results, Revocable),
    run=stage_handoff,
)
_OWN_LINKS = "It opens only this relay's links."
TOOLS = (
    STAGE_HANDOFF,
    hosted(reading.READ_HANDOFF, _OWN_LINKS),
    hosted(handoffs.STAGE_CONTRIBUTION, _OWN_LINKS),
    hosted(reading.GET_HISTORY, _OWN_LINKS),
)
