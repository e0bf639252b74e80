"""Which folder the agent works in. Editors start a user's servers in the home folder, and name
the open project as an MCP root.
"""

import asyncio
import contextlib
from pathlib import Path
from typing import Any
from urllib.request import url2pathname

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

_WAIT_SECONDS = 5.0


def has_roots(context: ServerRequestContext[Any]) -> bool:
    wanted = types.ClientCapabilities(roots=types.RootsCapability())
    return context.session.check_client_capability(wanted)


async def ask(context: ServerRequestContext[Any]) -> types.ListRootsResult | None:
    """For the protocols in which a server may send a request."""
    with contextlib.suppress(MCPError, ValueError, TimeoutError):
        async with asyncio.timeout(_WAIT_SECONDS):
            return await context.session.send_request(
                types.ListRootsRequest(), types.ListRootsResult
            )
    return None


def folder_in(reply: object, started_in: Path) -> Path:
    """The first root, unless the server was started within one."""
    roots = reply.roots if isinstance(reply, types.ListRootsResult) else []
    local = [root.uri for root in roots if root.uri.host in (None, "", "localhost")]
    paths = (Path(url2pathname(uri.path or "")) for uri in local)
    folders = [path.resolve() for path in paths if path.is_dir()]
    is_within = any(map(started_in.is_relative_to, folders))
    return started_in if is_within or not folders else folders[0]
