"""`onward mcp`: the tools on standard input and output, with the gate's prompt."""

import asyncio
import contextlib
import os
import sys
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any, cast

import anyio
import mcp_types as types
from mcp.os.win32.utilities import rebind_std_handle_to_fd
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from onward.actions import gate, receipts
from onward.client.device import Device
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import printable
from onward.tool_groups import GROUPS
from onward.tools import binding, roots
from onward.tools.replay import Wire
from onward.tools.table import CALL_SECONDS, call, fitted, tools_in
from onward.tools.tool import Session

# A prompt must show the whole change. A longer one waits for `onward approve`, which pages.
MAX_PROMPT_CHARS = 20_000

_ROOTS = "roots"
_FORMS = types.ClientCapabilities(
    elicitation=types.ElicitationCapability(form=types.FormElicitationCapability())
)
# A required field with no default, so a client that accepts empty forms unasked approves nothing.
_QUESTION = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Approve this write"}},
    "required": ["approve"],
}


class _Agent:
    """One connected agent."""

    def __init__(self, device: Device, groups: Sequence[str] | None) -> None:
        self._device = device
        self._session = Session(device)
        self._groups = groups
        self._tools = tools_in(groups or GROUPS)
        self._started_in = Path.cwd()
        self._asked: set[str] = set()
        self.prompts: dict[str, asyncio.Task[Json | None]] = {}

    async def list_tools(self, *_: Any) -> types.ListToolsResult:
        return binding.listing(self._tools.values(), short=bool(self._groups))

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        tool = binding.named(self._tools, params.name, self._groups or GROUPS)
        if params.request_state in self._asked:
            reply = (params.input_responses or {}).get("approval")
            return binding.answer(await self._decide(params.request_state, reply))
        if not self._device.agent and (client := context.session.client_params):
            self._session.device = self._device.acting_as("mcp", client.client_info.name)
        deadline = time.monotonic() + CALL_SECONDS
        if tool.uses_folder and roots.has_roots(context):
            if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                self._enter(await roots.ask(context))
            elif params.request_state == _ROOTS:
                self._enter((params.input_responses or {}).get(_ROOTS))
            else:
                asking: types.InputRequests = {_ROOTS: types.ListRootsRequest()}
                return types.InputRequiredResult(input_requests=asking, request_state=_ROOTS)
        result = await call(tool, self._session, params.arguments or {})
        if tool.read_only or not (prompt := self._prompt(context, result)):
            return binding.answer(result)
        receipt_id = result["receiptId"]
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            self._asked.add(receipt_id)
            form = types.ElicitRequestFormParams(message=prompt, requested_schema=_QUESTION)
            return types.InputRequiredResult(
                input_requests={"approval": types.ElicitRequest(params=form)},
                request_state=receipt_id,
            )
        if receipt_id not in self.prompts:
            self.prompts[receipt_id] = asyncio.create_task(self._ask(context, receipt_id, prompt))
        # The prompt outlives the call: a slow answer still counts, and the receipt tells of it.
        task = self.prompts[receipt_id]
        await asyncio.wait([task], timeout=max(deadline - time.monotonic(), 0))
        return binding.answer((task.done() and task.result()) or result)

    def _enter(self, reply: object) -> None:
        """The process serves one agent, so its working folder can simply follow the agent's."""
        with contextlib.suppress(OSError):
            os.chdir(roots.folder_in(reply, self._started_in))

    def _prompt(self, context: ServerRequestContext[Any], result: Json) -> str:
        if result.get("status") != "pending" or not context.session.check_client_capability(_FORMS):
            return ""
        waiting = gate.held(self._device)
        preview = next((w.preview for w in waiting if w.receipt_id == result.get("receiptId")), "")
        return printable(preview) if len(preview) <= MAX_PROMPT_CHARS else ""

    async def _ask(
        self, context: ServerRequestContext[Any], receipt_id: str, prompt: str
    ) -> Json | None:
        try:
            return await self._decide(
                receipt_id, await context.session.elicit_form(prompt, _QUESTION)
            )
        except (MCPError, ValueError):
            return None
        finally:
            del self.prompts[receipt_id]

    async def _decide(self, receipt_id: str, reply: object) -> Json:
        """A dismissed prompt decides nothing, and a replayed answer finds the write settled."""
        person = self._device.acting_as("human", "")
        if isinstance(reply, types.ElicitResult):
            approve = (reply.content or {}).get("approve") if reply.action == "accept" else None
            try:
                if approve is True:
                    await gate.decide(person, receipt_id, "approve")
                elif approve is False or reply.action == "decline":
                    await gate.decide(person, receipt_id, "reject")
            except Refusal as refusal:
                return refusal.as_result() | {"receiptId": receipt_id}
        return fitted(receipts.find(person.keyring, receipt_id) or {"status": "none"})


async def serve(device: Device, groups: Sequence[str] | None, wire: Wire) -> None:
    """With `groups`, only their tools are listed, and in a shorter form."""
    agent = _Agent(device, groups)
    server: Server[Any] = Server(
        "onward",
        version=version("onward"),
        instructions=binding.instructions(groups or GROUPS),
        on_list_tools=agent.list_tools,
        on_call_tool=agent.call_tool,
    )
    if sys.platform == "win32":
        # Children inherit these handles, which do not follow the descriptors that `wire` moved.
        for descriptor in (0, 1):
            with contextlib.suppress(OSError):
                rebind_std_handle_to_fd(descriptor)
    lines = anyio.wrap_file(cast(IO[str], wire))
    async with stdio_server(lines, lines) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
    for prompt in list(agent.prompts.values()):
        prompt.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await prompt
