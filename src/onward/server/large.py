"""Entries of many megabytes, to and from JSON in slices, between which other requests go on."""

import binascii
import contextlib
import io
from collections.abc import AsyncIterator, Iterator

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from onward.core import wire
from onward.core.refusal import Refusal
from onward.server.budget import SMALL_BYTES, Budget
from onward.server.web import budget_in, hold, relay_for

# A multiple of 3 and of 4, as base64 needs in each direction.
SLICE_BYTES = 192 * 1024

_ESCAPE_BYTES = len(r"\u0041")
_encode = msgspec.json.Encoder().encode


class Base64(Struct):
    """Bytes that an answer holds as base64."""

    data: bytes


class _Entry(Struct):
    head: Raw
    parts: list[Raw] = []
    time: wire.Time | None = None
    priority: bool = False


class _NewLog(Struct):
    access: Raw
    entry: _Entry
    ttl: int | None


async def decode_entry(body: bytes, budget: Budget) -> wire.Sealed:
    if len(body) <= SLICE_BYTES:
        return msgspec.json.decode(body, type=wire.Sealed)
    return await _sealed(msgspec.json.decode(body, type=_Entry), budget)


async def decode_new_log(body: bytes, budget: Budget) -> wire.NewLog:
    if len(body) <= SLICE_BYTES:
        return msgspec.json.decode(body, type=wire.NewLog)
    new = msgspec.json.decode(body, type=_NewLog)
    if len(new.access) > SLICE_BYTES:
        raise ValueError("`access` is too long")
    access = msgspec.json.decode(new.access, type=wire.Access)
    return wire.NewLog(access, await _sealed(new.entry, budget), new.ttl)


async def _sealed(entry: _Entry, budget: Budget) -> wire.Sealed:
    head, *parts = [await _from_base64(each, budget) for each in (entry.head, *entry.parts)]
    return wire.Sealed(head, parts, entry.time, entry.priority)


async def _from_base64(string: Raw, budget: Budget) -> bytes:
    view = memoryview(string)
    if view[0] != ord('"'):
        raise ValueError("a head or a part is not a string")
    left, at, end = "", 1, len(view) - 1
    data = io.BytesIO(bytes(end // 4 * 3))
    while at < end:
        piece = bytes(view[at : min(at + SLICE_BYTES, end)])
        # An encoder may escape any letter, and a slice must not end within the escape.
        if at + len(piece) < end and (cut := piece.rfind(b"\\", -_ESCAPE_BYTES)) > 0:
            piece = piece[:cut]
        at += len(piece)
        text = left + msgspec.json.decode(b'"%b"' % piece, type=str)
        whole = len(text) if at == end else len(text) // 4 * 4
        if data.tell() % 3:
            raise ValueError("base64 goes on after its padding")
        data.write(binascii.a2b_base64(text[:whole], strict_mode=True))
        left = text[whole:]
        await budget.turn()
    data.truncate()
    return data.getvalue()


def pieces_of(page: wire.Page) -> list[bytes | Base64]:
    """Its JSON, with the bytes of its entries yet to be encoded."""
    pieces: list[bytes | Base64] = [_encode(replace(page, entries=[])).removesuffix(b"]}")]
    for number, entry in enumerate(page.entries):
        start = b'%b{"seq":%d,"time":%d,"head":"' % (b"," if number else b"", entry.seq, entry.time)
        pieces += [start, Base64(entry.head)]
        if entry.body is not None:
            pieces += [b'","body":"', Base64(entry.body)]
        pieces.append(b'"}')
    return [*pieces, b"]}"]


@contextlib.asynccontextmanager
async def callers_turn(scope: Scope, receive: Receive) -> AsyncIterator[None]:
    """One caller's large reads queue behind each other, and none is made for a caller who left."""
    request = Request(scope, receive)
    async with budget_in(scope).queue_of(relay_for(request).network):
        if request.method == "GET" and await request.is_disconnected():
            raise Refusal("cancelled", "The caller left, so nothing was read. Ask again.")
        yield


class Answer:
    """An answer that is sent as its reader takes it, and counts against the budget until then."""

    def __init__(self, pieces: list[bytes | Base64], headers: list[tuple[bytes, bytes]]) -> None:
        self._pieces = pieces
        self._headers = headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        length = sum(
            (len(each.data) + 2) // 3 * 4 if isinstance(each, Base64) else len(each)
            for each in self._pieces
        )
        hold(scope, length, large=length > SMALL_BYTES)
        headers = [*self._headers, (b"content-length", b"%d" % length)]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        ready = bytearray()
        for piece in self._slices():
            ready += piece
            if len(ready) >= SLICE_BYTES:
                await send({"type": "http.response.body", "body": bytes(ready), "more_body": True})
                ready.clear()
                await budget_in(scope).turn()
        await send({"type": "http.response.body", "body": bytes(ready)})

    def _slices(self) -> Iterator[bytes | memoryview]:
        for piece in self._pieces:
            view = memoryview(piece.data if isinstance(piece, Base64) else piece)
            for at in range(0, len(view), SLICE_BYTES):
                part = view[at : at + SLICE_BYTES]
                yield _encode(part)[1:-1] if isinstance(piece, Base64) else part
