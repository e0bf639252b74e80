"""The memory and time that one worker lets bodies in flight take, requests and answers together."""

import asyncio
from collections import Counter

from onward.core.refusal import Refusal

MAX_BYTES = 128 * 1024 * 1024
# Large bodies leave room for small ones, and no caller's take all that large ones may.
LARGE_BYTES = 112 * 1024 * 1024
CALLER_BYTES = 72 * 1024 * 1024
SMALL_BYTES = 64 * 1024

_RETRY_SECONDS = 2


class Budget:
    def __init__(self) -> None:
        self.used = 0
        self.by_caller: Counter[str] = Counter()
        self._turns = asyncio.Lock()

    async def turn(self) -> None:
        """Awaited before each slice of a large body, and before a hosted call.

        Small requests then wait for one of those at a time, however many are under way.
        """
        async with self._turns:
            await asyncio.sleep(0)


class Share:
    """What one request or connection holds of the budget."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._size = 0
        self._caller = ""
        self._callers_size = 0

    def take(self, size: int, caller: str = "") -> None:
        """Refuses if there is no room. Only a large body is counted against its `caller`."""
        budget = self._budget
        if caller:
            if budget.used + size > LARGE_BYTES or budget.by_caller[caller] + size > CALLER_BYTES:
                raise _no_room()
            budget.by_caller[caller] += size
            self._caller = caller
            self._callers_size += size
        elif budget.used + size > MAX_BYTES:
            raise _no_room()
        budget.used += size
        self._size += size

    def release(self) -> None:
        budget = self._budget
        budget.used -= self._size
        if self._callers_size:
            budget.by_caller[self._caller] -= self._callers_size
            if not budget.by_caller[self._caller]:
                del budget.by_caller[self._caller]
        self._size = self._callers_size = 0


def _no_room() -> Refusal:
    return Refusal(
        "unavailable",
        "The relay has too much data in flight to take this request now, so it did nothing. "
        "Try again in a few seconds.",
        retryAfter=_RETRY_SECONDS,
    )
