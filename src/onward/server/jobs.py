"""What a runner does for a hosted call."""

from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import check_size
from onward.core.wire import Range, Relay
from onward.relay import checks
from onward.server import hosted_call, repeats
from onward.server.fold_cache import Fold
from onward.server.forwarding import Forwarding
from onward.server.mcp import MAX_ENVELOPE_BYTES

# A tool's arguments, or a whole message that holds them and is too long for a worker to parse.
Arguments = Json | bytes
WAIT = "waitSeconds"


class _Params(Struct):
    name: Raw = Raw()
    arguments: Raw = Raw(b"{}")
    meta: Raw = msgspec.field(default=Raw(), name="_meta")


class _Message(Struct):
    jsonrpc: Raw = Raw()
    id: Raw = Raw()
    method: Raw = Raw()
    params: _Params | UnsetType = UNSET


class Made(Struct):
    """With no `result`, the tool would have waited with the read in `wait`."""

    fold: Fold | None
    result: Json | None
    wait: tuple[str, str, Range] | None = None


def _message_in(body: bytes) -> tuple[_Message, _Params]:
    try:
        message = msgspec.json.decode(body, type=_Message)
    except (ValueError, RecursionError) as error:
        raise checks.invalid(f"The body is not one JSON-RPC message ({error})") from None
    return message, message.params or _Params()


def _parsed(arguments: Arguments) -> Json:
    if isinstance(arguments, dict):
        return arguments
    raw = bytes(_message_in(arguments)[1].arguments)
    check_size(raw)
    try:
        return msgspec.json.decode(raw, type=Json | None) or {}
    except (ValueError, RecursionError) as error:
        raise checks.invalid(f"The arguments are not a JSON object ({error})") from None


async def envelope(_: Relay, body: bytes) -> bytes:
    """The message without its tool's arguments."""
    message, params = _message_in(body)
    inner = {"name": params.name, "_meta": params.meta}
    outer = {"jsonrpc": message.jsonrpc, "id": message.id, "method": message.method}
    rest = msgspec.json.encode(_given(outer) | {"params": _given(inner)})
    if len(rest) > MAX_ENVELOPE_BYTES or len(body) - len(params.arguments) > MAX_ENVELOPE_BYTES:
        raise checks.too_large("A message, apart from a tool's arguments,", MAX_ENVELOPE_BYTES)
    return rest


def _given(fields: dict[str, Raw]) -> Json:
    return {name: value for name, value in fields.items() if len(value)}


async def digest(_: Relay, arguments: Arguments, tool: str, *keys: str) -> str:
    return repeats.digest_of(tool, _parsed(arguments), *keys)


class _Waits(BaseException):
    """Ends a call at the read with which it would wait, and so hold a runner."""


class _NeverWaiting(Forwarding):
    def __init__(self, worker: Forwarding) -> None:
        self._worker = worker

    async def forward(self, name: str, *arguments: Any) -> Any:
        if name == "read" and arguments[2].wait:
            raise _Waits(*arguments)
        return await self._worker.forward(name, *arguments)


async def make(worker: Forwarding, call: hosted_call.Call, given: Arguments, waited: bool) -> Made:
    try:
        arguments = _parsed(given)
    except Refusal as refusal:
        return Made(call.fold, refusal.as_result())
    if waited:
        arguments.pop(WAIT, None)
    relay = _NeverWaiting(worker) if WAIT in arguments else worker
    try:
        return Made(call.fold, await hosted_call.make(call, arguments, relay))
    except _Waits as waits:
        return Made(call.fold, None, waits.args)
