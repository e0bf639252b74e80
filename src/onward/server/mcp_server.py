"""The hosted tools on the MCP SDK's Streamable HTTP transport. It loads on first use."""

import functools
import logging
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any, TypeVar

import jsonschema  # noqa: F401 (else the first call would load it on the event loop)
import mcp_types as types
from mcp.server.caching import CacheHint
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Message, Send

from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import excerpt
from onward.server import hosting, logs
from onward.server.mcp import MAX_BODY_BYTES, MAX_ENVELOPE_BYTES, offered
from onward.server.web import config_of, read_body
from onward.tools import binding
from onward.tools.hosted import SEES_KEY

T = TypeVar("T")

_UNNAMED = "a hosted agent"


@functools.cache
def _listing(setting: str, member: bool) -> types.ListToolsResult:
    return binding.listing(offered(setting, member).values())


async def _list_tools(context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
    request = _request(context)
    return _listing(config_of(request).mcp, bool(hosting.space_key_of(request)))


async def _call_tool(
    context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    # Only the newest protocol names its client in every call.
    client = context.session.client_params
    agent = excerpt(client.client_info.name if client else "") or _UNNAMED
    request = _request(context)
    arguments = request.scope.get("long_message") or params.arguments or {}
    return binding.answer(await _result_of(request, params.name, arguments, agent))


async def _result_of(request: Request, name: str, arguments: Json | bytes, agent: str) -> Json:
    tools = offered(config_of(request).mcp, bool(hosting.space_key_of(request)))
    if name not in tools:
        return _not_offered(request, name, list(tools)).as_result()
    try:
        return await hosting.call(request, tools[name], arguments, agent)
    except Exception as error:
        logs.event("tool_failed", "A tool failed.", logging.ERROR, error, tool=name)
        message = "The relay failed. Try again, or tell whoever runs it."
        return Refusal("unavailable", message).as_result()


def _not_offered(request: Request, name: str, names: list[str]) -> Refusal:
    """A result and not a protocol error, which many clients do not show to the model."""
    if name in offered(config_of(request).mcp, True):
        return Refusal(
            "needs_space_key",
            f"{name} is for a space's members. Ask the person to connect with a Space Key.",
        )
    return Refusal(
        "unknown_tool", f"There is no tool {excerpt(name, 60)} here. Use: {', '.join(names)}."
    )


def _always(result: T) -> Callable[..., Awaitable[T]]:
    async def handler(*_: object) -> T:
        return result

    return handler


def _request(context: ServerRequestContext[Any]) -> Request:
    assert isinstance(context.request, Request)
    return context.request


def manager() -> StreamableHTTPSessionManager:
    server: Server[Any] = Server(
        "onward",
        version=version("onward"),
        instructions=f"{binding.INSTRUCTIONS} {SEES_KEY}",
        cache_hints={"tools/list": CacheHint(300_000)},
        # No argument travels in a header. Without this, each call would list every tool to check.
        get_tool_input_schema=lambda name: None,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        # Clients ask for these whatever a server declares, and some take an error for a fault.
        on_list_prompts=_always(types.ListPromptsResult(prompts=[])),
        on_list_resources=_always(types.ListResourcesResult(resources=[])),
        on_list_resource_templates=_always(
            types.ListResourceTemplatesResult(resource_templates=[])
        ),
    )
    # Its one default is tracing, which would export whatever an error quotes.
    server.middleware.clear()
    return StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=MAX_BODY_BYTES
    )


async def serve(sdk: StreamableHTTPSessionManager, request: Request, send: Send) -> None:
    body = await read_body(request, MAX_BODY_BYTES)
    # The SDK makes a request of its own, which shares only the scope with this one.
    request.scope["receive"] = request.receive
    if len(body) > MAX_ENVELOPE_BYTES:
        request.scope["long_message"] = body
        body = await hosting.envelope_of(request, body)
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    try:
        await sdk.handle_request(request.scope, receive, send)
    finally:
        # The connection keeps its last request's scope for as long as it stays open.
        request.scope.pop("long_message", None)
