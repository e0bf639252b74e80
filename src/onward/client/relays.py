"""Finding the relay for a link: this home's own database, or HTTP."""

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from onward.core.links import EMBEDDED_RELAY, Link, is_loopback
from onward.core.refusal import Refusal
from onward.core.wire import Range, Relay

if TYPE_CHECKING:
    from onward.client.http import HttpRelay
    from onward.relay.service import Service

LOCAL_ONLY = (
    "This link works on this machine only. To reach another, choose a shared relay with "
    "`onward relay use URL` before saving, or send the file that `onward pack LINK` writes."
)


class Relays(Protocol):
    """The relays that a device may reach. With `see_keys`, the relay itself runs the device."""

    see_keys: bool

    def places(self, url: str | None) -> list[str | None]:
        """Where to look, in turn, for a code that names `url`."""

    async def at(self, url: str | None) -> tuple[str, Relay]:
        """The relay to make something on, and its address in links. None is the device's own."""

    async def holding(self, link: Link) -> Relay: ...

    async def aclose(self) -> None: ...


class AnyRelay:
    """Reaches every relay. Each is loaded on first use, since HTTP is slow to import."""

    see_keys = False

    def __init__(self, database: Path) -> None:
        self._database = database
        self._embedded: Service | None = None
        self._opening = asyncio.Lock()
        self._remote: dict[tuple[str, str], HttpRelay] = {}

    async def embedded(self) -> "Service":
        from onward.relay.service import Service

        async with self._opening:
            self._embedded = self._embedded or await Service.open(self._database)
        return self._embedded

    def remote(self, url: str, create_token: str = "") -> "HttpRelay":
        from onward.client.http import HttpRelay

        if (url, create_token) not in self._remote:
            self._remote[url, create_token] = HttpRelay(url, create_token)
        return self._remote[url, create_token]

    def places(self, url: str | None) -> list[str | None]:
        # Like a link, a code of the embedded relay is looked up in this home first.
        return [None, url] if url == EMBEDDED_RELAY else [url]

    async def at(self, url: str | None) -> tuple[str, Relay]:
        if url is None:
            return EMBEDDED_RELAY, await self.embedded()
        return url, self.remote(url, os.environ.get("ONWARD_RELAY_TOKEN", ""))

    async def holding(self, link: Link) -> Relay:
        if is_loopback(link.relay) and self._database.exists():
            embedded = await self._readable()
            try:
                await embedded.read(link.keys.id, link.keys.token("view"), Range())
            except Refusal as refusal:
                if refusal.reason != "not_found":
                    raise
            else:
                return embedded
        return self.remote(link.relay)

    async def _readable(self) -> Relay:
        try:
            return await self.embedded()
        except Refusal as refusal:
            if refusal.reason != "unavailable":
                raise
            from onward.relay.sqlite.frozen import FrozenRelay

            return FrozenRelay(self._database, refusal)

    async def aclose(self) -> None:
        for relay in filter(None, [self._embedded, *self._remote.values()]):
            await relay.aclose()
