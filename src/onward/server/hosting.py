"""The client that the relay runs for one call of a hosted agent. No plaintext of it is kept."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import Request

from onward.client.device import Device
from onward.client.keyring import Keyring
from onward.client.spaces.records import POSITION
from onward.core.links import Link, is_loopback, parse_relay
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import excerpt
from onward.core.wire import Relay
from onward.relay.metered import Metered
from onward.server.fold_cache import FoldCache
from onward.server.repeats import once
from onward.server.web import bearer, public_url, relay_for
from onward.tools import table
from onward.tools.tool import Session, Tool

SPACE_KEY_PREFIX = "onward_sk_"

_spelled = functools.lru_cache(16)(parse_relay)


class ThisRelay:
    """`Relays` for a hosted agent: this relay alone, in process and at the caller's cost."""

    see_keys = True

    def __init__(self, request: Request) -> None:
        self.url = _spelled(public_url(request))
        self._request = request
        self.metered = relay_for(request)

    def places(self, url: str | None) -> list[str | None]:
        return [url]

    async def at(self, url: str | None) -> tuple[str, Relay]:
        if url and url != self.url and not self._is_alias(url):
            raise Refusal(
                "other_relay",
                f"That is on {excerpt(url, 200)}, and this server opens only what is on "
                f"{self.url}. Use that relay's own /mcp, or run its /client/onward.py.",
            )
        return self.url, self.metered

    async def holding(self, link: Link) -> Relay:
        return (await self.at(link.relay))[1]

    async def aclose(self) -> None:
        """The service is the server's to close."""

    def _is_alias(self, url: str) -> bool:
        """Another scheme, the name that this request used, or the relay's own loopback port."""
        given = urlsplit(url)
        names = (urlsplit(self.url).netloc, self._request.url.netloc)
        port = (self._request.scope.get("server") or ("", 0))[1]
        return given.netloc in names or (is_loopback(url) and given.port == port)


class _NoKeyring(Keyring):
    """For a call that only reads a link, and would spend a sixth of its time on a database."""

    remembers = False

    def __init__(self) -> None:
        pass

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        yield

    def close(self) -> None:
        pass

    def sql(self, sql: str, *values: Any) -> list[Any]:
        return []


def space_key_of(request: Request) -> str:
    """From a connector URL, or else the bearer token."""
    if (key := request.path_params.get("key")) is not None:
        return str(key).strip()
    token = bearer(request)
    return token if token.startswith(SPACE_KEY_PREFIX) else ""


async def call(request: Request, tool: Tool, arguments: Json, agent: str) -> Json:
    """The tool's result, made by a device that exists for this call alone."""
    service = request.scope["state"]["service"]
    space_key = space_key_of(request)

    async def run() -> Json:
        if not space_key:
            return await run_on(_NoKeyring() if tool.read_only else Keyring(None))
        folds: FoldCache = request.scope["state"]["folds"]
        keyring = folds.keyring(space_key)
        synced = bool(keyring.fold.size)
        try:
            result = await run_on(keyring)
            if synced and result.get("reason") == "tampered":
                # A backup was restored, and no person can reload the space for this member.
                keyring = folds.keyring(space_key)
                keyring.trim(POSITION, 0)
                result = await run_on(keyring)
        finally:
            folds.keep(space_key, keyring)
        return result

    async def run_on(keyring: Keyring) -> Json:
        relays = ThisRelay(request)
        device = Device(keyring, relays, "hosted", agent, relays.url)
        try:
            if not tool.read_only:
                # It is the relay that signs, so every hosted agent here has its fingerprint.
                seed = service.secret.hash("actor", "hosted").hex()
                keyring.put("actor", f"agent:{agent}", seed)
            result = await table.call(tool, Session(device, space_key=space_key), arguments)
        finally:
            await device.aclose()
        if result.get("status") == "refused":
            await _count_failure(relays.metered, result)
        # These name records of a keyring that is now gone.
        lapsed = ("receiptId",) if space_key else ("receiptId", "reference")
        return {name: value for name, value in result.items() if name not in lapsed}

    try:
        if not (arguments.get("requestId") and "requestId" in tool.input_schema["properties"]):
            return await run()
        await relay_for(request).count_repeatable()
        return await once(service, [tool.name, arguments, space_key, bearer(request)], run)
    except Refusal as refusal:
        return refusal.as_result()


async def _count_failure(metered: Metered, refused: Json) -> None:
    """Past the limit the fault is still named, since the mended call may need no allowance."""
    try:
        await metered.count_failure()
    except Refusal as limited:
        fault = Refusal.from_result(refused)
        message = f"{fault.message} That failure counts as a call. {limited.message}"
        raise Refusal(limited.reason, message, **fault.details | limited.details) from None
