"""/mcp: who may call it, and which tools it offers. An idle relay never loads the SDK."""

import asyncio
import contextlib
import functools
import gc
import importlib
import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from onward.core.links import is_loopback
from onward.core.refusal import Refusal
from onward.server.web import NO_STORE, config_of

if TYPE_CHECKING:
    from onward.tools.tool import Tool

Handler = Callable[[Request, Send], Awaitable[None]]

# The longest document, at four bytes a character, and the rest of its state.
MAX_BODY_BYTES = 12 * 1024 * 1024
# The SDK parses on the event loop, so it gets a longer message without its tool's arguments.
MAX_ENVELOPE_BYTES = 32 * 1024

_CODE_TOOLS = ("handoff_put", "handoff_get", "handoff_revoke")
_HEADERS = [(name.encode(), value.encode()) for name, value in NO_STORE.items()]


@functools.cache
def offered(setting: str, member: bool = False) -> dict[str, "Tool"]:
    """The tools under the operator's `--mcp` setting, for a caller with or without a Space Key."""
    from onward.tools.table import tools_on

    tools = tools_on("hosted") | (tools_on("member") if member else {})
    allowed = {"on": tools, "codes": _CODE_TOOLS, "off": ()}[setting]
    return {name: tool for name, tool in tools.items() if name in allowed}


class Transport:
    """The SDK's transport, started by the first request. It lives as long as the app."""

    def __init__(self) -> None:
        self._app: Handler | None = None
        self._starting = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None

    async def app(self) -> Handler:
        if self._app is None:
            async with self._starting:
                self._app = self._app or await self._start()
        return self._app

    async def _start(self) -> Handler:
        # The import takes over a second, during which other requests go on.
        module = await asyncio.to_thread(importlib.import_module, "onward.server.mcp_server")
        # Or each full collection would walk all that was loaded, with every request waiting.
        gc.freeze()
        manager, running = module.manager(), asyncio.Event()

        async def run() -> None:
            async with manager.run():
                running.set()
                await asyncio.Future()

        self._task = asyncio.create_task(run())
        await running.wait()
        return functools.partial(module.serve, manager)

    async def aclose(self) -> None:
        if self._task:
            self._task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await self._task


class _Endpoint:
    """A class, because Starlette passes a function the request and not the connection."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_uncached(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        # To HTTP, no Accept header means that any type will do. The SDK takes it to mean none.
        if not any(name == b"accept" and value for name, value in scope["headers"]):
            others = [pair for pair in scope["headers"] if pair[0] != b"accept"]
            scope["headers"] = [*others, (b"accept", b"*/*")]
        request = Request(scope, receive)
        _admit(request)
        app = await scope["state"]["mcp"].app()
        await app(request, send_uncached)


def _admit(request: Request) -> None:
    config, headers = config_of(request), request.headers
    if config.mcp == "off":
        raise Refusal(
            "no_such_route",
            "This relay's operator has switched /mcp off. Run its /client/onward.py instead.",
        )
    public = urlsplit(config.public_url or "").netloc
    host = headers.get("host", "").lower()
    # A web page can point its own name at this machine, and so reach a relay that is private.
    private = config.host == "::1" or _is_local(config.host)
    if private and not (_is_local(host) or (public and _name(host) == _name(public))):
        raise Refusal(
            "forbidden",
            "This relay does not know itself by that host name. Behind a tunnel or a proxy, "
            "start it with --public-url, and have the proxy pass on that URL's Host.",
        )
    origin = headers.get("origin", "").lower().rpartition("//")[2]
    if origin and origin not in (host, public) and not (private and _is_local(origin)):
        raise Refusal("forbidden", "/mcp takes no calls from other sites' pages. Call it directly.")
    if not request.path_params.get("key", "onward_sk_").strip().startswith("onward_sk_"):
        raise Refusal(
            "no_such_route",
            "What follows /mcp/ is not a Space Key. Use /mcp alone, or copy the whole URL again.",
        )


def _name(host: str) -> str:
    """Proxies often drop the port or add one, and only a name can be rebound."""
    return re.sub(r":\d+$", "", host)


@functools.lru_cache(64)
def _is_local(host: str) -> bool:
    try:
        return is_loopback(f"//{host}")
    except ValueError:
        return False


# Stateless, so there is no stream to GET and no session to DELETE.
ROUTES = [Route(path, _Endpoint(), methods=["POST"]) for path in ("/mcp", "/mcp/", "/mcp/{key}")]
