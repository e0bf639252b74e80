"""An event loop that also works in an agent's sandbox.

Another thread wakes asyncio's loop by sending on a socket. Codex's sandbox forbids that, asyncio
ignores the error, and so the first result from a thread would be awaited for ever.
"""

import asyncio
import contextlib
import os
import sys
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class _PipeLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__()
        reading, writing = os.pipe()
        if sys.platform != "win32":
            os.set_blocking(writing, False)
        self._woken, self._wake = os.fdopen(reading, "rb", 0), os.fdopen(writing, "wb", 0)
        self.add_reader(self._woken, self._woken.read, 4096)

    def call_soon_threadsafe(
        self, callback: Callable[[*Ts], object], *args: *Ts, context: Context | None = None
    ) -> asyncio.Handle:
        handle = super().call_soon_threadsafe(callback, *args, context=context)
        # The loop may have run the callback and closed already.
        with contextlib.suppress(OSError, ValueError):
            self._wake.write(b"\0")
        return handle

    def close(self) -> None:
        super().close()
        self._wake.close()
        self._woken.close()


def new_loop() -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop() if sys.platform == "win32" else _PipeLoop()


def run(work: Coroutine[Any, Any, T]) -> T:
    """Use this in place of `asyncio.run`."""
    with asyncio.Runner(loop_factory=new_loop) as runner:
        return runner.run(work)
