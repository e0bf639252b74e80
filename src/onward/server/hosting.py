"""A hosted agent's call, from its request to its result.

It starts on the worker's event loop, with a small allowance of effort. If it uses that up before it
has written anything, it starts again in a runner.
"""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from msgspec.structs import replace
from starlette.requests import Request

from onward.core import effort
from onward.core.links import parse_relay
from onward.core.refusal import Refusal, maybe_done
from onward.core.state import Json
from onward.core.wire import Page
from onward.relay.metered import Metered
from onward.server import hosted_call, jobs
from onward.server.budget import SMALL_BYTES
from onward.server.fold_cache import FoldCache
from onward.server.forwarding import Forwarding
from onward.server.repeats import digest_of, once
from onward.server.runners import Runners
from onward.server.web import bearer, budget_in, public_url, relay_for
from onward.tools import table
from onward.tools.tool import Tool

T = TypeVar("T")

SPACE_KEY_PREFIX = "onward_sk_"
# Several milliseconds' worth.
ALLOWANCE = 96 * 1024

# Unlike what is read, what is written is also checked and searched for secrets.
_PER_ARGUMENT_BYTE = 3
_REPEATABLE = ("read", "part", "retain")

_spelled = functools.lru_cache(16)(parse_relay)


class _Watched(Forwarding):
    """The relay for one call, which knows whether that call can still start again."""

    def __init__(self, metered: Metered) -> None:
        self.metered = metered
        self.wrote = False
        self._spent = 0

    def spend(self, amount: int) -> None:
        self._spent += amount
        if self._spent > ALLOWANCE and not self.wrote:
            raise effort.Stopped

    async def forward(self, name: str, *arguments: Any) -> Any:
        before = self.wrote
        self.wrote = before or name not in _REPEATABLE
        try:
            answer = await getattr(self.metered, name)(*arguments)
        except Refusal as refusal:
            if refusal.reason == "conflict":
                self.wrote = before
            raise
        if isinstance(answer, Page):
            sizes = (len(each.head) + len(each.body or b"") for each in answer.entries)
            effort.spend(sum(sizes) + effort.PER_ENTRY * len(answer.entries))
        elif isinstance(answer, bytes):
            effort.spend(len(answer))
        return answer


def space_key_of(request: Request) -> str:
    """From a connector URL, or else the bearer token."""
    if (key := request.path_params.get("key")) is not None:
        return str(key).strip()
    token = bearer(request)
    return token if token.startswith(SPACE_KEY_PREFIX) else ""


async def call(request: Request, tool: Tool, arguments: jobs.Arguments, agent: str) -> Json:
    """The tool's result. A refusal is a result too."""
    hosted = _Hosted(request, tool, arguments, agent)
    try:
        if "requestId" in tool.input_schema["properties"] and (digest := await hosted.digest()):
            await relay_for(request).count_repeatable()
            return await once(request.scope["state"]["service"], digest, hosted.result)
        return await hosted.result()
    except Refusal as refusal:
        # Its frames hold the arguments, in a cycle that the collector would be slow to find.
        return refusal.with_traceback(None).as_result()


async def envelope_of(request: Request, body: bytes) -> bytes:
    """A long message without its tool's arguments, which a runner will take from `body`."""
    relay = _Watched(relay_for(request))
    return await _in_runner(request, relay, _deadline(), jobs.envelope, body)


async def _in_runner(
    request: Request,
    relay: _Watched,
    deadline: float,
    job: Callable[..., Awaitable[T]],
    *arguments: object,
) -> T:
    """Once it has begun to write, it goes on without its caller, who may ask again."""
    runners: Runners = request.scope["state"]["runners"]
    run = runners.run(relay.metered.network, deadline, relay, job, *arguments)
    running, left = asyncio.create_task(run), asyncio.create_task(_leaving(request))
    try:
        await asyncio.wait([running, left], return_when=asyncio.FIRST_COMPLETED)
        if not (running.done() or relay.wrote):
            raise Refusal("cancelled", "The caller left, so nothing was done. Call again.")
        return await running
    except TimeoutError:
        raise _too_slow(relay.wrote) from None
    finally:
        running.cancel()
        left.cancel()


def _deadline() -> float:
    return asyncio.get_running_loop().time() + table.CALL_SECONDS


def _too_slow(wrote: bool) -> Refusal:
    stopped = f"This call took the relay over {table.CALL_SECONDS:.0f} seconds, so it stopped."
    if wrote:
        advice = "The write may have been made. Repeat the same call."
        return maybe_done(Refusal("timeout", stopped), advice)
    return Refusal("timeout", f"{stopped} Nothing was written. Try again, or send less at once.")


def _effort_of(arguments: jobs.Arguments) -> int:
    if isinstance(arguments, bytes):
        return len(arguments) * _PER_ARGUMENT_BYTE
    text = str(arguments)
    return len(text) * _PER_ARGUMENT_BYTE + text.count(",", 0, SMALL_BYTES) * effort.PER_VALUE


class _Hosted:
    def __init__(self, request: Request, tool: Tool, arguments: jobs.Arguments, agent: str) -> None:
        state = request.scope["state"]
        self._request = request
        self._folds: FoldCache = state["folds"]
        self._arguments = arguments
        self._effort = _effort_of(arguments)
        self._relay = _Watched(relay_for(request))
        self._deadline = _deadline()
        seed = b"" if tool.read_only else state["service"].secret.hash("actor", "hosted")
        self._call = hosted_call.Call(
            tool=tool.name,
            agent=agent,
            url=_spelled(public_url(request)),
            host=request.url.netloc,
            port=(request.scope.get("server") or ("", 0))[1],
            actor_seed=seed.hex(),
            space_key=space_key_of(request),
        )

    async def digest(self) -> str:
        """What a repeat of this call has in common with it. Empty if it has no request id."""
        tool, keys = self._call.tool, (self._call.space_key, bearer(self._request))
        if isinstance(self._arguments, dict):
            return digest_of(tool, self._arguments, *keys)
        return await self._run(jobs.digest, self._arguments, tool, *keys)

    async def result(self) -> Json:
        call = self._call
        if call.space_key:
            call.fold_secret, call.fold = self._folds.find(call.space_key)
        try:
            result = await self._here() or await self._apart()
        finally:
            if call.fold:
                self._folds.keep(call.space_key, call.fold)
        if result.get("status") == "refused":
            await _count_failure(self._relay.metered, result)
        return result

    async def _here(self) -> Json | None:
        if isinstance(self._arguments, dict):
            await budget_in(self._request.scope).turn()
            with contextlib.suppress(effort.Stopped), effort.watched(self._relay.spend):
                effort.spend(self._effort)
                return await hosted_call.make(self._call, self._arguments, self._relay)
        return None

    async def _apart(self) -> Json:
        call, waited = self._call, False
        while True:
            # Other calls may change the fold while a thread sends it.
            sent = replace(call, fold=call.fold and call.fold.copy())
            made = await self._run(jobs.make, sent, self._arguments, waited)
            call.fold = made.fold
            if made.result is not None:
                return made.result
            assert made.wait
            # Whatever is wrong, the tool will meet again. It needs a little time to answer.
            with contextlib.suppress(Refusal, TimeoutError):
                async with asyncio.timeout_at(self._deadline - table.CALL_SECONDS / 8):
                    await self._relay.metered.read(*made.wait)
            waited = True

    async def _run(self, job: Callable[..., Awaitable[T]], *arguments: object) -> T:
        return await _in_runner(self._request, self._relay, self._deadline, job, *arguments)


async def _leaving(request: Request) -> None:
    receive = request.scope.get("receive", request.receive)
    while (await receive())["type"] != "http.disconnect":
        pass


async def _count_failure(metered: Metered, refused: Json) -> None:
    """Past the limit the fault is still named, since the mended call may need no allowance."""
    try:
        await metered.count_failure()
    except Refusal as limited:
        fault = Refusal.from_result(refused)
        message = f"{fault.message} That failure counts as a call. {limited.message}"
        raise Refusal(limited.reason, message, **fault.details | limited.details) from None
