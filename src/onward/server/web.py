"""What every handler needs: this request's relay, address and body, and ways to answer."""

import io
from typing import Any, TypeVar

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Scope

from onward.core.refusal import Refusal
from onward.relay import checks
from onward.relay.metered import Metered
from onward.server.budget import SMALL_BYTES, Budget, Share
from onward.server.config import Config

T = TypeVar("T")

NO_STORE = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
STATUS = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "not_found_or_expired": 404,
    "no_such_route": 404,
    "method_not_allowed": 405,
    "too_slow": 408,
    "conflict": 409,
    "revoked": 410,
    "too_large": 413,
    "log_full": 413,
    "rate_limited": 429,
    "unavailable": 503,
}


def config_of(request: Request) -> Config:
    config: Config = request.scope["state"]["config"]
    return config


def relay_for(request: Request) -> Metered:
    """The relay as this request's caller may use it: each call is charged to that caller."""
    return relay_in(request.scope, bearer(request))


def relay_in(scope: Scope, token: str) -> Metered:
    address = scope["client"][0] if scope.get("client") else ""
    return Metered(scope["state"]["policy"], address, token)


def public_url(request: Request) -> str:
    """The relay's address as this request's sender reaches it, with no final slash."""
    config = config_of(request)
    return config.public_url or f"{request.url.scheme}://{request.url.netloc}{config.base_path}"


def bearer(request: Request) -> str:
    """The request's token, or nothing."""
    return token_in(request.scope)


def token_in(scope: Scope) -> str:
    for name, value in scope["headers"]:
        if name == b"authorization" and value[:7].lower() == b"bearer ":
            return str(value[7:].strip(), "latin-1")
    return ""


def budget_in(scope: Scope) -> Budget:
    budget: Budget = scope["state"]["budget"]
    return budget


def share_for(scope: Scope) -> Share:
    return Share(budget_in(scope), relay_in(scope, "").network)


def hold(scope: Scope, size: int, large: bool) -> None:
    """Take room for a body until the request ends, or refuse the request."""
    if "share" not in scope:
        scope["share"] = share_for(scope)
    scope["share"].take(size, large)


async def read_body(request: Request, limit: int, most_commas: int | None = None) -> bytes:
    """Refused unread if it is declared to be over `limit`, else as soon as it passes it.

    Where JSON holds no text, `most_commas` bounds its values, and so the time to parse it.
    """
    held = int(request.headers.get("content-length", 0))
    if held > limit:
        raise checks.too_large("This request", limit)
    hold(request.scope, held, large=held > SMALL_BYTES)
    # With room for all of it, or growing would copy what has come so far.
    body, commas = io.BytesIO(bytes(held)), 0
    try:
        async for chunk in request.stream():
            size = body.tell() + len(chunk)
            if size > limit:
                raise checks.too_large("This request", limit)
            if size > held:
                hold(request.scope, size - held, large=size > SMALL_BYTES)
                held = size
            if most_commas and size > SMALL_BYTES:
                commas += chunk.count(b",")
                if commas > most_commas:
                    raise checks.too_large("This request", most_commas, "values")
            body.write(chunk)
            if size > SMALL_BYTES:
                await budget_in(request.scope).turn()
    except ClientDisconnect:
        raise checks.invalid("The request was cut short") from None
    body.truncate()
    return body.getvalue()


async def read_json(request: Request, shape: type[T], limit: int) -> T:
    body = await read_body(request, limit)
    try:
        return msgspec.json.decode(body, type=shape)
    except (ValueError, RecursionError) as error:
        raise unfit(error) from None


def unfit(error: Exception) -> Refusal:
    return checks.invalid(f"The body does not fit this route ({error})")


def json_response(value: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, NO_STORE, "application/json")


def refusal_response(refusal: Refusal) -> Response:
    response = json_response(refusal.as_result(), STATUS.get(refusal.reason, 400))
    if "retryAfter" in refusal.details:
        response.headers["retry-after"] = str(refusal.details["retryAfter"])
    if refusal.reason == "unauthorized":
        response.headers["www-authenticate"] = "Bearer"
    return response
