"""A relay over HTTP. Each call is tried again within one deadline, by `core.retries`."""

import asyncio
import random
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2
import msgspec

from onward.client import answers, network
from onward.client.answers import TurnedAway, Unsent
from onward.client.waiting import call_seconds
from onward.core.entry import newer_format
from onward.core.refusal import Refusal, maybe_done
from onward.core.retries import (
    POLL_SECONDS,
    RETRY_DELAYS,
    SILENCE_SECONDS,
    SLOWEST_BYTES_PER_SECOND,
    asked_pause,
)
from onward.core.text import excerpt
from onward.core.wire import (
    API_VERSION,
    MAX_ENTRY_BYTES,
    OUTAGES,
    PAGE_BYTES,
    LogInfo,
    NewLog,
    NewSlot,
    Page,
    Range,
    Sealed,
    SlotInfo,
    SlotText,
)

T = TypeVar("T")

# An address that has never taken a connection is more likely wrong than restarting.
_RETRIES_TO_CONNECT = 4
_CONNECT_SECONDS = 4.0
_MAX_REDIRECTS = 5
_MAX_REPLY_BYTES = 2 * (MAX_ENTRY_BYTES + PAGE_BYTES)
_PIECE_BYTES = 64 * 1024
# So much of an upload may still be on its way when the last of it has left this process.
_BUFFERED_BYTES = 512 * 1024
_UNSENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_MAYBE_WRITTEN = "It may have been done all the same: check, or repeat the very same call."
_MAYBE_SPENT = "The code may have been spent: if it is unknown next time, ask for a new one."


class _Health(msgspec.Struct):
    service: str
    api: int


@dataclass(repr=False)
class _Call:
    """`hold` is how long the relay may hold it, and `deadline` is on the event loop's clock."""

    method: str
    route: str
    token: str
    body: bytes
    hold: float
    deadline: float


class HttpRelay:
    """`create_token` is for a relay whose operator asks for one."""

    def __init__(self, url: str, create_token: str = "") -> None:
        network.check_host(url)
        self.url = url
        self._create_token = create_token
        self._connected = False
        self._clients: dict[str, httpx2.AsyncClient] = {}

    async def check(self) -> None:
        try:
            health = self._decode(await self._send("GET", "health", retry=False), _Health)
        except Refusal as refusal:
            if refusal.reason in (
                "unreachable",
                "rate_limited",
                "not_a_relay",
                "invalid_environment",
            ):
                raise
            raise answers.no_relay(self.url) from None
        if health.service != "onward":
            raise answers.no_relay(self.url)
        if health.api > API_VERSION:
            raise newer_format(f"The relay at {self.url} speaks version {health.api} of the API")

    async def create(self, log_id: str, new: NewLog) -> LogInfo:
        reply = await self._send("PUT", f"logs/{log_id}", self._create_token, new)
        return self._decode(reply, LogInfo)

    async def append(self, log_id: str, token: str, seq: int, entry: Sealed) -> LogInfo:
        reply = await self._send("PUT", f"logs/{log_id}/entries/{seq}", token, entry)
        return self._decode(reply, LogInfo)

    async def read(self, log_id: str, token: str, span: Range) -> Page:
        wanted = {"first": span.first, "last": span.last, "bodies": span.bodies}
        query = "&".join(f"{name}={value}" for name, value in wanted.items() if value)
        reply = await self._send("GET", f"logs/{log_id}?{query}", token, hold=span.wait)
        return self._decode(reply, Page)

    async def part(self, log_id: str, token: str, seq: int, index: int) -> bytes:
        return await self._send("GET", f"logs/{log_id}/entries/{seq}/parts/{index}", token)

    async def retain(self, log_id: str, token: str, ttl: int | None) -> LogInfo:
        reply = await self._send("PATCH", f"logs/{log_id}", token, {"ttl": ttl})
        return self._decode(reply, LogInfo)

    async def delete(self, log_id: str, token: str) -> None:
        await self._send("DELETE", f"logs/{log_id}", token)

    async def put_slot(self, new: NewSlot) -> SlotInfo:
        return self._decode(await self._send("POST", "slots", self._create_token, new), SlotInfo)

    async def take_slot(self, code: str) -> SlotText:
        # Sent again, it would report a code that the first try spent as unknown.
        reply = await self._send("POST", "slots/take", body={"code": code}, once=True)
        return self._decode(reply, SlotText)

    async def revoke_slot(self, revoke_key: str) -> None:
        await self._send("POST", "slots/revoke", body={"revokeKey": revoke_key})

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    async def _send(
        self,
        method: str,
        path: str,
        token: str = "",
        body: Any = None,
        *,
        hold: float = 0,
        retry: bool = True,
        once: bool = False,
    ) -> bytes:
        """With `once`, it is tried again only while it has not been sent."""
        self._client(self.url)  # Making it takes imports, which must not use up a brief deadline.
        clock = asyncio.get_running_loop().time
        started, content = clock(), b"" if body is None else msgspec.json.encode(body)
        call = _Call(method, f"/api/{path}", token, content, hold, started + call_seconds() + hold)
        delays, unsure = list(RETRY_DELAYS if retry else ()), False
        while True:
            try:
                return await self._try(call)
            except Refusal as refusal:
                undone = isinstance(refusal, Unsent | TurnedAway)
                passing = undone or refusal.reason in OUTAGES
                unsure |= passing and not undone and method != "GET"
                doubtful = len(RETRY_DELAYS) - len(delays) >= _RETRIES_TO_CONNECT
                pause = asked_pause(refusal) + sum(delays[:1]) * random.uniform(0.7, 1.3)
                if call.hold:
                    # Proxies cut and count held requests. One that is not held shows whether
                    # the relay is there, and the caller then waits anew.
                    pause = max(pause, started + min(call.hold, POLL_SECONDS) - clock())
                    call.hold = 0
                hopeless = (doubtful and not self._connected) or clock() + pause >= call.deadline
                if not (passing and delays) or hopeless or (once and unsure):
                    # A conflict shows that other bytes got there, which settles every try.
                    if unsure and refusal.reason != "conflict":
                        advice = _MAYBE_SPENT if once else _MAYBE_WRITTEN
                        raise maybe_done(refusal, advice) from None
                    raise
            del delays[0]
            await asyncio.sleep(pause)

    async def _try(self, call: _Call) -> bytes:
        limit, url = asyncio.timeout_at(call.deadline), self.url

        def moved(size: int) -> None:
            call.deadline += size / SLOWEST_BYTES_PER_SECOND
            if not limit.expired():
                limit.reschedule(call.deadline)

        try:
            async with limit:
                for _ in range(_MAX_REDIRECTS + 1):
                    with network.socks_errors():
                        response, reply = await self._exchange(url, call, moved)
                    if not (target := answers.moved_to(response, call.route)):
                        break
                    network.check_host(url := target)
        except (httpx2.RequestError, httpx2.InvalidURL, OSError) as error:
            self._connected |= not isinstance(error, _UNSENT)
            raise self._unreachable(url, error) from None
        answers.check(self.url, response, reply)
        return reply

    async def _exchange(
        self, url: str, call: _Call, moved: Callable[[int], None]
    ) -> tuple[httpx2.Response, bytes]:
        async def pieces() -> AsyncIterator[bytes]:
            for start in range(0, len(call.body), _PIECE_BYTES):
                yield (piece := call.body[start : start + _PIECE_BYTES])
                moved(len(piece))

        headers = {"Authorization": f"Bearer {call.token}"} if call.token else {}
        if call.body:
            headers["Content-Length"] = str(len(call.body))
        draining = min(len(call.body), _BUFFERED_BYTES) / SLOWEST_BYTES_PER_SECOND
        silence = SILENCE_SECONDS + call.hold + draining
        reply = bytearray()
        async with self._client(url).stream(
            call.method,
            url + call.route + (f"&wait={call.hold}" if call.hold else ""),
            content=pieces() if call.body else None,
            headers=headers,
            timeout=httpx2.Timeout(silence, connect=_CONNECT_SECONDS),
        ) as response:
            self._connected = True
            async for chunk in response.aiter_raw():
                reply += chunk
                moved(len(chunk))
                if len(reply) > _MAX_REPLY_BYTES:
                    raise answers.no_relay(self.url)
        return response, bytes(reply)

    def _client(self, url: str) -> httpx2.AsyncClient:
        if url not in self._clients:
            self._clients[url] = network.client_for(url)
        return self._clients[url]

    def _decode(self, reply: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(reply, type=kind)
        except (ValueError, RecursionError):
            raise answers.no_relay(self.url) from None

    def _unreachable(self, url: str, error: Exception) -> Refusal:
        cause = excerpt(str(error), 160) or type(error).__name__
        if isinstance(error, TimeoutError | httpx2.TimeoutException):
            cause = "no whole answer came in time"
        elif isinstance(error, httpx2.ProxyError):
            cause = f"a proxy refused: {cause}"
        message = f"The relay at {self.url} cannot be reached ({cause}). "
        kind = Unsent if isinstance(error, _UNSENT) else Refusal
        return kind("unreachable", message + network.advice(url, error))
