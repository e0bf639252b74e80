"""The client that the relay runs for one call of a hosted agent. No plaintext of it is kept.

A `Call` holds all that the client needs but the relay, so any process can make it.
"""

import contextlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from onward.client.device import Device
from onward.client.keyring import Keyring
from onward.client.spaces.records import POSITION
from onward.core.links import Link, is_loopback
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import excerpt
from onward.core.wire import Relay
from onward.server.fold_cache import Fold, MemberKeyring
from onward.server.mcp import offered
from onward.tools import table
from onward.tools.tool import Session, Tool


class Call(Struct, kw_only=True):
    """`url` is the relay's address in links. `host` and `port` are those that this request used."""

    tool: str
    agent: str
    url: str
    host: str
    port: int
    actor_seed: str
    space_key: str = ""
    fold_secret: bytes = b""
    fold: Fold | None = None

    def __repr__(self) -> str:
        return f"<Call {self.tool}>"


class ThisRelay:
    """`Relays` for a hosted agent: this relay alone."""

    see_keys = True

    def __init__(self, call: Call, relay: Relay) -> None:
        self._call = call
        self._relay = relay

    def places(self, url: str | None) -> list[str | None]:
        return [url]

    async def at(self, url: str | None) -> tuple[str, Relay]:
        own = self._call.url
        if url and url != own and not self._is_alias(url):
            raise Refusal(
                "other_relay",
                f"That is on {excerpt(url, 200)}, and this server opens only what is on "
                f"{own}. Use that relay's own /mcp, or run its /client/onward.py.",
            )
        return own, self._relay

    async def holding(self, link: Link) -> Relay:
        return (await self.at(link.relay))[1]

    async def aclose(self) -> None:
        """The service is the server's to close."""

    def _is_alias(self, url: str) -> bool:
        """Another scheme, the name that this request used, or the relay's own loopback port."""
        call, given = self._call, urlsplit(url)
        names = (urlsplit(call.url).netloc, call.host)
        return given.netloc in names or (is_loopback(url) and given.port == call.port)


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


async def make(call: Call, arguments: Json, relay: Relay) -> Json:
    """The tool's result, made by a device that exists for this call alone."""
    tool = offered("on", bool(call.space_key))[call.tool]
    if call.fold is None:
        keyring = _NoKeyring() if tool.read_only else Keyring(None)
        return await _make_on(keyring, call, tool, arguments, relay)
    synced = bool(call.fold.size)
    keyring = MemberKeyring(call.fold_secret, call.fold)
    result = await _make_on(keyring, call, tool, arguments, relay)
    if synced and result.get("reason") == "tampered":
        # A backup was restored, and no person can reload the space for this member.
        keyring = MemberKeyring(call.fold_secret, call.fold)
        keyring.trim(POSITION, 0)
        result = await _make_on(keyring, call, tool, arguments, relay)
    return result


async def _make_on(keyring: Keyring, call: Call, tool: Tool, arguments: Json, relay: Relay) -> Json:
    device = Device(keyring, ThisRelay(call, relay), "hosted", call.agent, call.url)
    try:
        if not tool.read_only:
            # It is the relay that signs, so every hosted agent here has its fingerprint.
            keyring.put("actor", f"agent:{call.agent}", call.actor_seed)
        result = await table.call(tool, Session(device, space_key=call.space_key), arguments)
    finally:
        await device.aclose()
    # These name records of a keyring that is now gone.
    lapsed = ("receiptId",) if call.space_key else ("receiptId", "reference")
    return {name: value for name, value in result.items() if name not in lapsed}
