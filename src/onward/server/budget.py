"""The memory and time that one worker lets bodies in flight take, requests and answers together."""

import asyncio
from collections import Counter
from weakref import WeakValueDictionary

from onward.core.refusal import Refusal

MAX_BYTES = 128 * 1024 * 1024
# Large bodies leave room for small ones, and each caller leaves room for another's largest.
LARGE_BYTES = 112 * 1024 * 1024
CALLER_BYTES = 76 * 1024 * 1024
CALLER_LARGE_BYTES = 72 * 1024 * 1024
SMALL_BYTES = 64 * 1024

_RETRY_SECONDS = 2


class Budget:
    def __init__(self) -> None:
        self.used = 0
        self.by_caller: Counter[str] = Counter()
        self._turns = asyncio.Lock()
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def queue_of(self, caller: str) -> asyncio.Lock:
        return self._queues.setdefault(caller, asyncio.Lock())

    async def turn(self) -> None:
        """Awaited before each slice of a large body, and before a hosted call.

        Small requests then wait for one of those at a time, however many are under way.
        """
        async with self._turns:
            await asyncio.sleep(0)


class Share:
    """What one request or connection holds of the budget."""

    def __init__(self, budget: Budget, caller: str) -> None:
        self._budget = budget
        self._caller = caller
        self._size = 0

    def take(self, size: int, large: bool) -> None:
        """Refuses if there is no room."""
        budget = self._budget
        room, callers_room = (
            (LARGE_BYTES, CALLER_LARGE_BYTES) if large else (MAX_BYTES, CALLER_BYTES)
        )
        if budget.used + size > room or budget.by_caller[self._caller] + size > callers_room:
            raise _no_room()
        budget.used += size
        budget.by_caller[self._caller] += size
        self._size += size

    def release(self) -> None:
        budget = self._budget
        budget.used -= self._size
        budget.by_caller[self._caller] -= self._size
        if not budget.by_caller[self._caller]:
            del budget.by_caller[self._caller]
        self._size = 0


def _no_room() -> Refusal:
    return Refusal(
        "unavailable",
        "The relay has too much data in flight to take this request now, so it did nothing. "
        "Try again in a few seconds.",
        retryAfter=_RETRY_SECONDS,
    )
