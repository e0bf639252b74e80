"""Waits that outlast sleep, outages and proxies, by the rule in `core.retries`."""

import asyncio
import contextlib
import math
import random
import time
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from onward.core import retries
from onward.core.refusal import Refusal

T = TypeVar("T")

# What a call still gets when its wait is nearly over.
_LAST_CALL_SECONDS = 10

_call_seconds = ContextVar("call_seconds", default=math.inf)


def call_seconds() -> float:
    """The deadline of a call that starts now."""
    return min(_call_seconds.get(), retries.CALL_SECONDS)


@contextlib.contextmanager
def calls_within(seconds: float) -> Iterator[None]:
    """Give each call to a relay a shorter deadline, here and in tasks that start from here."""
    token = _call_seconds.set(min(seconds, _call_seconds.get()))
    try:
        yield
    finally:
        _call_seconds.reset(token)


class Wait:
    """A wait of `seconds`. It will `tell` of each trouble once."""

    def __init__(self, tell: Callable[[str], None], seconds: float = math.inf) -> None:
        self._tell = tell
        self._seconds = seconds
        self._end = time.monotonic() + seconds
        self._failures = 0
        self._told: set[str] = set()

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0)

    async def outlast(self, step: Callable[[], Awaitable[T]]) -> T:
        """What `step` gives, however many tries that takes. It must be safe to repeat.

        If the time runs out in an outage, that is raised: nobody knows that nothing came.
        """
        if not self._seconds:
            return await step()
        while True:
            try:
                with calls_within(max(self.left, _LAST_CALL_SECONDS)):
                    result = await step()
            except Refusal as refusal:
                await self.pause_after(refusal)
            else:
                self.mended()
                return result

    async def pause_after(self, refusal: Refusal) -> None:
        """Raises the refusal instead, unless it can pass in the time that is left."""
        if refusal.reason not in retries.PASSING or retries.asked_pause(refusal) >= self.left:
            raise refusal
        if refusal.reason not in self._told:
            self._told.add(refusal.reason)
            self._tell(f"{refusal.message} Meanwhile, Onward keeps trying.")
        pause = retries.pause(refusal, self._failures, random.random())
        self._failures += 1
        await asyncio.sleep(min(pause, self.left))

    def mended(self) -> None:
        """A call went through, so the next trouble starts with short pauses, and is told."""
        if self._failures:
            self._tell("The relay answers again.")
        self._failures = 0
        self._told.clear()
