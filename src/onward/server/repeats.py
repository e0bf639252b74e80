"""Answering a repeated call with the first one's result, on any node and across a restart.

The result is kept in a slot, sealed under the whole call and the relay's secret. The call itself
is not kept, so only someone who repeats it can open the result.
"""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Awaitable, Callable

import msgspec

from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.relay.service import Service
from onward.relay.store import Slot
from onward.tools.table import CALL_SECONDS

KEPT_SECONDS = 3_600
# Longer than a call can last, so a claim lapses by itself only if its node has died.
_CLAIM_SECONDS = int(CALL_SECONDS) + 7


def digest_of(tool: str, arguments: Json, *keys: str) -> str:
    """The same for a call and its repeats. Empty for one that has no request id."""
    if not arguments.get("requestId"):
        return ""
    call = msgspec.json.encode([tool, arguments, *keys], order="deterministic")
    return hashlib.sha256(call).hexdigest()


async def once(service: Service, digest: str, run: Callable[[], Awaitable[Json]]) -> Json:
    """`run`'s result, or the one that it gave for this `digest` before. A refusal is not kept."""
    store, secret = service.store, service.secret
    claim, kept = secret.hash("claim", digest), secret.hash("result", digest)
    deadline, pause = time.monotonic() + CALL_SECONDS, 0.02
    while not await store.put_slot(Slot(claim, claim, b"\0", False, _CLAIM_SECONDS)):
        if time.monotonic() > deadline:
            raise Refusal("busy", "The same call is still running. Repeat it in a moment.")
        await asyncio.sleep(pause)
        pause = min(pause * 2, 0.5)
    try:
        if sealed := await store.take_slot(kept):
            return msgspec.json.decode(secret.open(digest, sealed), type=Json)
        result = await run()
        if result.get("status") != "refused":
            sealed = secret.seal(digest, msgspec.json.encode(result))
            # The write is made, so its result matters more than the record of it.
            with contextlib.suppress(Refusal):
                await store.put_slot(Slot(kept, kept, sealed, False, KEPT_SECONDS))
        return result
    finally:
        with contextlib.suppress(Refusal):
            await store.revoke_slot(claim)
