"""The one table of agent tools, and the one way to call them."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from onward.client.spaces.finding import admit
from onward.core.paging import page_list
from onward.core.refusal import Refusal
from onward.core.schema import checked
from onward.core.state import Json
from onward.tools import capture, channels, codes, handoffs, hosted, reading, tasks
from onward.tools.tool import PAGE_BYTES, Session, Surface, Tool

# Clients give up on a call after 25 seconds.
CALL_SECONDS = 23.0

_HANDOFFS = (
    capture.STAGE_HANDOFF,
    handoffs.GET_RECEIPT,
    reading.READ_HANDOFF,
    handoffs.STAGE_CONTRIBUTION,
    reading.GET_HISTORY,
    reading.LIST_HANDOFFS,
    capture.CAPTURE_HANDOFF,
    handoffs.SETTINGS,
)
TOOLS = (*_HANDOFFS, *hosted.TOOLS, *codes.TOOLS, *tasks.TOOLS, *channels.TOOLS)
# A write of any group can wait at the gate, so each has the tool that checks on it.
_GROUPS = {
    "handoffs": _HANDOFFS,
    "codes": (*codes.TOOLS, handoffs.GET_RECEIPT),
    "channels": (*channels.TOOLS, handoffs.GET_RECEIPT),
    "tasks": (*tasks.TOOLS, handoffs.GET_RECEIPT),
}


def tools_on(surface: Surface) -> dict[str, Tool]:
    return {tool.name: tool for tool in TOOLS if surface in tool.surfaces}


def tools_in(groups: Iterable[str]) -> dict[str, Tool]:
    """Those on stdio that belong to these groups."""
    names = {tool.name for group in groups for tool in _GROUPS[group]}
    return {name: tool for name, tool in tools_on("stdio").items() if name in names}


async def call(tool: Tool, session: Session, arguments: dict[str, Any]) -> Json:
    """The tool's result. A refusal is a result too."""
    warnings: list[str] = []
    if tool.read_only:
        # On a copy, since calls can overlap.
        session = replace(session, device=replace(session.device, warn=warnings.append))
    elif tool is not handoffs.SETTINGS:
        # If this write is refused, the one before it must not pass for it.
        session.last_receipt = ""
    if arguments.get("retentionDays", 0) is None:
        # Handback's spelling of never; any other null means that the argument is absent.
        arguments = arguments | {"retentionDays": 0}
    try:
        async with asyncio.timeout(CALL_SECONDS):
            given = checked(arguments, tool.input_schema, f"the arguments of {tool.name}")
            if session.space_key:
                admit(session.device, session.space_key)
            result = await tool.run(session, given)
    except Refusal as refusal:
        result = refusal.as_result()
    except TimeoutError:
        message = "The relay did not answer in time, so a write may or may not have been made."
        result = Refusal("timeout", f"{message} Repeat the same call.").as_result()
        result |= {} if tool.read_only else {"maybeDone": True}
    except OSError as error:
        message = f"A file cannot be read ({error.strerror}). Tell the person."
        result = Refusal("file_error", message).as_result()
    return fitted(result | {"warnings": warnings} if warnings else result)


def fitted(result: Json) -> Json:
    """A refusal with its lists cut to what a client will show."""
    if result.get("status") != "refused":
        return result
    lists = {key: rows for key, rows in result.items() if isinstance(rows, list)}
    for key, rows in lists.items():
        shown = page_list(rows, PAGE_BYTES // len(lists))
        if len(shown) < len(rows):
            result = result | {key: shown, f"{key}NotShown": len(rows) - len(shown)}
    return result
