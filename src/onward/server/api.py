"""`wire.Relay` as HTTP routes. docs/protocol/relay.md lists them.

Most requests read or create a log. Those two are plain ASGI and can skip the router, since
Starlette's layers would cost more than the database does. So is a part, which is sent in slices.
"""

import functools
from collections.abc import Awaitable, Callable
from typing import TypeVar
from urllib.parse import parse_qsl

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from onward.core import wire
from onward.relay import checks
from onward.server import large
from onward.server.budget import SMALL_BYTES, Budget
from onward.server.web import (
    NO_STORE,
    bearer,
    budget_in,
    json_response,
    read_body,
    read_json,
    relay_for,
    relay_in,
    token_in,
    unfit,
)

T = TypeVar("T")

SMALL_BODY = 8 * 1024
ENTRY_BODY = wire.MAX_ENTRY_BYTES * 4 // 3 + SMALL_BODY  # in base64
SLOT_BODY = wire.MAX_CODE_BYTES * 6 + SMALL_BODY  # with every byte escaped

_ENTRY_VALUES = 1_000
_encode = msgspec.json.Encoder().encode


def _headers(media_type: str) -> list[tuple[bytes, bytes]]:
    headers = NO_STORE | {"content-type": media_type}
    return [(name.encode(), value.encode()) for name, value in headers.items()]


_JSON_HEADERS = _headers("application/json")
_PART_HEADERS = _headers("application/octet-stream")


async def health(request: Request) -> Response:
    return json_response({"status": "ok", "service": "onward", "api": wire.API_VERSION})


async def _entry_in(request: Request, decode: Callable[[bytes, Budget], Awaitable[T]]) -> T:
    body = await read_body(request, ENTRY_BODY, _ENTRY_VALUES)
    try:
        return await decode(body, budget_in(request.scope))
    except (ValueError, RecursionError) as error:
        raise unfit(error) from None


class _Create:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        new = await _entry_in(Request(scope, receive), large.decode_new_log)
        info = await relay_in(scope, token_in(scope)).create(scope["path_params"]["id"], new)
        await _answer(send, info)


async def append(request: Request) -> Response:
    log, seq = _log(request), _number(request, "seq")
    entry = await _entry_in(request, large.decode_entry)
    return json_response(await relay_for(request).append(*log, seq, entry))


class _Read:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        token, span = token_in(scope), _span(scope["query_string"])
        page = await relay_in(scope, token).read(scope["path_params"]["id"], token, span)
        size = 0
        for entry in page.entries:
            size += len(entry.head) + len(entry.body or b"")
        if size > SMALL_BYTES:
            await large.Answer(large.pieces_of(page), _JSON_HEADERS)(scope, receive, send)
        else:
            await _answer(send, page)


class _Part:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        seq, index = _number(request, "seq"), _number(request, "index")
        data = await relay_for(request).part(*_log(request), seq, index)
        await large.Answer([data], _PART_HEADERS)(scope, receive, send)


async def retain(request: Request) -> Response:
    retention = await read_json(request, wire.Retention, SMALL_BODY)
    return json_response(await relay_for(request).retain(*_log(request), retention.ttl))


async def delete(request: Request) -> Response:
    await relay_for(request).delete(*_log(request))
    return Response(None, 204, NO_STORE)


async def put_slot(request: Request) -> Response:
    new = await read_json(request, wire.NewSlot, SLOT_BODY)
    return json_response(await relay_for(request).put_slot(new))


async def take_slot(request: Request) -> Response:
    asked = await read_json(request, wire.TakeSlot, SMALL_BODY)
    return json_response(await relay_for(request).take_slot(asked.code))


async def revoke_slot(request: Request) -> Response:
    asked = await read_json(request, wire.RevokeSlot, SMALL_BODY)
    await relay_for(request).revoke_slot(asked.revoke_key)
    return Response(None, 204, NO_STORE)


async def _answer(send: Send, info: wire.LogInfo) -> None:
    body = _encode(info)
    headers = [*_JSON_HEADERS, (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


_HOT = {
    "GET": Route("/api/logs/{id}", _Read(), methods=["GET"]),
    "PUT": Route("/api/logs/{id}", _Create(), methods=["PUT"]),
}


def shortcut(scope: Scope, base_path: str) -> ASGIApp | None:
    """For a read or a create, does what the router would, and gives the endpoint."""
    folder, _, log_id = scope["path"].rpartition("/")
    route = _HOT.get(scope["method"])
    if not (route and log_id and folder.removeprefix(base_path) == "/api/logs"):
        return None
    scope["route"], scope["path_params"] = route, {"id": log_id}
    return route.app


ROUTES = [
    *_HOT.values(),
    Route("/api/logs/{id}/entries/{seq}", append, methods=["PUT"]),
    Route("/api/logs/{id}/entries/{seq}/parts/{index}", _Part(), methods=["GET"]),
    Route("/api/logs/{id}", retain, methods=["PATCH"]),
    Route("/api/logs/{id}", delete, methods=["DELETE"]),
    Route("/api/slots", put_slot, methods=["POST"]),
    Route("/api/slots/take", take_slot, methods=["POST"]),
    Route("/api/slots/revoke", revoke_slot, methods=["POST"]),
    Route("/api/health", health),
]


def _log(request: Request) -> tuple[str, str]:
    return request.scope["path_params"]["id"], bearer(request)


def _number(request: Request, name: str) -> int:
    try:
        return int(request.path_params[name])
    except ValueError:
        raise checks.invalid(f"`{name}` must be a whole number") from None


@functools.lru_cache(256)
def _span(query: bytes) -> wire.Range:
    try:
        return msgspec.convert(dict(parse_qsl(query.decode("latin-1"))), wire.Range, strict=False)
    except msgspec.ValidationError as error:
        raise checks.invalid(f"The query does not fit this route ({error})") from None
