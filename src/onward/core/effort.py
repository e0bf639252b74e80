"""Costly work says how much it has done, so that whoever asked for it can stop it."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Effort is counted in bytes of plain text to be read and shown. These cost about as much as that.
PER_VALUE = 400
PER_MERGE_STEP = 20
PER_ENTRY = 2_000
PER_POSSIBLE_SECRET = 800

_watcher: ContextVar[Callable[[int], None] | None] = ContextVar("watcher", default=None)


class Stopped(BaseException):
    """Raised by a watcher. Like a cancellation, it is no error for the work to handle."""


def spend(amount: int) -> None:
    if watcher := _watcher.get():
        watcher(amount)


@contextlib.contextmanager
def watched(watcher: Callable[[int], None]) -> Iterator[None]:
    """It also sees the tasks and threads that start here. An outer watcher goes on seeing all."""
    outer = _watcher.get()

    def both(amount: int) -> None:
        if outer:
            outer(amount)
        watcher(amount)

    token = _watcher.set(both)
    try:
        yield
    finally:
        _watcher.reset(token)


async def in_thread(work: Callable[..., T], *arguments: object) -> T:
    """As `asyncio.to_thread`, but if this is cancelled, `work` stops when it next spends."""
    import asyncio  # slow to import, and most who spend never come here

    wanted = True

    def stop_unless_wanted(_: int) -> None:
        if not wanted:
            raise Stopped

    try:
        with watched(stop_unless_wanted):
            return await asyncio.to_thread(work, *arguments)
    finally:
        wanted = False
