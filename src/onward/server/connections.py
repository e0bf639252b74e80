"""Deadlines and bounds for a connection, which uvicorn has only between two requests.

One timer looks at all connections, so that a request pays for no timer of its own.
"""

import asyncio
from collections.abc import Iterable
from typing import Any

import msgspec
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from onward.core.refusal import Refusal
from onward.relay import checks
from onward.server.budget import SMALL_BYTES, Budget, Share
from onward.server.web import STATUS, share_for

TICK_SECONDS = 2.0
# Headers must come whole in this time, and a body must move by STEP_BYTES in it.
STALL_SECONDS = 30
STEP_BYTES = 16 * 1024
# Enough for the largest request, at the lowest speed that a client itself puts up with.
BODY_SECONDS = 4_500
MAX_HEADER_BYTES = 64 * 1024
MAX_PIPELINED = 16

# What is parsed between two looks at those two limits.
_SLICE_BYTES = 4 * 1024
_LOOKS_AT_ONCE = 500


class Connection(HttpToolsProtocol):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._budget: Budget = self.app_state["budget"]
        self._unsent: Share | None = None
        self._resuming: asyncio.Task[None] | None = None
        self._header_bytes = 0
        self._moved = 0
        self._backlog = 0
        self._awaited: tuple[str, object] | None = None
        self._stalled = self._waited = 0.0

    def data_received(self, data: bytes) -> None:
        self._moved += len(data)
        for at in range(0, len(data), _SLICE_BYTES):
            if self.transport.is_closing():
                return
            piece, before = data[at : at + _SLICE_BYTES], self.cycle
            super().data_received(piece)
            if self.cycle is before and self._in_headers():
                self._header_bytes += len(piece)
            else:
                self._header_bytes = 0
            if self._header_bytes > MAX_HEADER_BYTES:
                self._refuse(checks.too_large("A request's header", MAX_HEADER_BYTES))
            elif len(self.pipeline) > MAX_PIPELINED:
                self.transport.abort()
        # uvicorn drops the rest of a refused body as fast as it comes, megabytes at one go.
        is_answered = self.cycle is not None and self.cycle.response_complete
        if len(data) >= SMALL_BYTES and is_answered and not self.transport.is_closing():
            self.flow.pause_reading()
            self._resuming = self.loop.create_task(self._resume_in_turn())

    async def _resume_in_turn(self) -> None:
        await self._budget.turn()
        if not self.transport.is_closing():
            self.flow.resume_reading()

    def _in_headers(self) -> bool:
        return self.cycle is None or self.cycle.scope is not self.scope

    def pause_writing(self) -> None:
        super().pause_writing()
        # By the request, since a proxy's connection carries many callers'.
        scope: Any = self.cycle and self.cycle.scope
        self._unsent = share_for(scope) if scope else Share(self._budget, "")
        try:
            self._unsent.take(self.transport.get_write_buffer_size(), large=False)
        except Refusal:
            self.transport.abort()

    def resume_writing(self) -> None:
        if self._unsent:
            self._unsent.release()
        self._moved += STEP_BYTES
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._unsent:
            self._unsent.release()
        super().connection_lost(exc)

    def look(self) -> None:
        """Called at every tick. Ends the connection if its peer has kept it waiting too long."""
        if self.scheme == "https" and self.transport.is_closing():
            return  # TLS has a deadline of its own for that
        backlog = self.transport.get_write_buffer_size()
        self._moved += max(self._backlog - backlog, 0)
        self._backlog = backlog
        awaited = self._awaiting()
        if awaited is None or awaited != self._awaited:
            self._awaited, self._stalled, self._waited, self._moved = awaited, 0, 0, 0
            return
        self._stalled += TICK_SECONDS
        self._waited += TICK_SECONDS
        if self._moved >= STEP_BYTES and awaited[0] != "headers":
            self._stalled, self._moved = 0, 0
        if self._stalled < STALL_SECONDS and self._waited < BODY_SECONDS:
            return
        if backlog:
            self.transport.abort()
        elif self.scope is None:
            self.transport.close()
        else:
            message = "The request came too slowly, so the relay did nothing. Send it again."
            self._refuse(Refusal("too_slow", message))

    def _awaiting(self) -> tuple[str, object] | None:
        """What the peer owes, and after or for which request. None if it owes nothing."""
        cycle = self.cycle
        if self._backlog:
            return "reading", cycle
        if cycle is None or cycle.response_complete:
            # With its timer running, the connection is idle between two requests.
            if self.timeout_keep_alive_task:
                return None
            # A caller may read an early refusal only once it has sent all of its body.
            return "headers" if self._in_headers() else "body", cycle
        if cycle.more_body and not self.flow.read_paused:
            return "body", cycle
        return None

    def _refuse(self, refusal: Refusal) -> None:
        cycle = self.cycle
        unanswered = cycle is not None and not cycle.response_complete
        # An answer must not be taken for that to another request, or fall into the middle of one.
        if self._in_headers() != unanswered and not (unanswered and cycle.response_started):
            body = msgspec.json.encode(refusal.as_result())
            self.transport.write(
                b"%bcontent-type: application/json\r\ncontent-length: %d\r\n"
                b"connection: close\r\n\r\n%b"
                % (STATUS_LINE[STATUS[refusal.reason]], len(body), body)
            )
        if unanswered:
            cycle.disconnected = True
        self.transport.close()


async def keep_deadlines(connections: Iterable[object]) -> None:
    """Counts ticks and not time, so that a pause of the relay's own is held against nobody."""
    while True:
        await asyncio.sleep(TICK_SECONDS)
        for number, connection in enumerate(list(connections), 1):
            if isinstance(connection, Connection) and connection.parser is not None:
                connection.look()
            if number % _LOOKS_AT_ONCE == 0:
                await asyncio.sleep(0)
