"""Processes for a worker's costly calls.

A thread would share the worker's interpreter lock, and could not be stopped. A runner makes one
call at a time, so it can be killed when that call's caller leaves. It has no database: it asks the
worker for whatever it needs of the relay.
"""

import asyncio
import contextlib
import pickle
import subprocess
import sys
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from onward.core.refusal import Refusal
from onward.server.forwarding import Forwarding

T = TypeVar("T")

MAX_RUNNERS = 2
IDLE_SECONDS = 300
QUEUE_SECONDS = 10
# A runner that is past its deadline stops at its next call to the relay, or is killed after this.
GRACE_SECONDS = 1.5


class _Runner:
    def __init__(self, log_format: str) -> None:
        command = [sys.executable, "-P", "-m", "onward.server.runner", log_format]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._thread = ThreadPoolExecutor(1, "onward-runner")
        self.idle: asyncio.TimerHandle | None = None

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def exchange(self, message: object) -> Any:
        return await asyncio.wrap_future(self._thread.submit(self._exchange, message))

    def _exchange(self, message: object) -> Any:
        assert self._process.stdin and self._process.stdout
        pickle.dump(message, self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def end(self) -> None:
        self._process.kill()
        self._thread.submit(self._reap)
        self._thread.shutdown(wait=False)

    def _reap(self) -> None:
        with contextlib.suppress(OSError), self._process:
            pass


class Runners:
    """They start when needed. Each caller has one at a time, which leaves one for the others."""

    def __init__(self, log_format: str) -> None:
        self._log_format = log_format
        self._idle: list[_Runner] = []
        self._free = asyncio.Semaphore(MAX_RUNNERS)
        self._turns: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def run(
        self,
        caller: str,
        deadline: float,
        relay: Forwarding,
        job: Callable[..., Awaitable[T]],
        *arguments: object,
    ) -> T:
        """`job(relay, *arguments)` in a runner. Raises TimeoutError soon after the loop's time
        passes `deadline`.
        """
        async with contextlib.AsyncExitStack() as held:
            try:
                async with asyncio.timeout(QUEUE_SECONDS):
                    await held.enter_async_context(self._turns.setdefault(caller, asyncio.Lock()))
                    await held.enter_async_context(self._free)
            except TimeoutError:
                raise Refusal(
                    "busy",
                    "The relay is busy with other large calls, so it did nothing. Try again in a "
                    "few seconds.",
                ) from None
            runner = self._take()
            try:
                async with asyncio.timeout_at(deadline + GRACE_SECONDS):
                    outcome = await _follow(runner, deadline, relay, (job, arguments))
            except BaseException:
                runner.end()
                raise
            self._idle.append(runner)
            runner.idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end, runner)
        if isinstance(outcome, Exception):
            raise outcome
        result: T = outcome
        return result

    def _take(self) -> _Runner:
        while self._idle:
            runner = self._idle.pop()
            if runner.idle:
                runner.idle.cancel()
            if runner.alive:
                return runner
            runner.end()
        return _Runner(self._log_format)

    def _end(self, runner: _Runner) -> None:
        self._idle.remove(runner)
        runner.end()

    def close(self) -> None:
        for runner in list(self._idle):
            if runner.idle:
                runner.idle.cancel()
            self._end(runner)


async def _follow(runner: _Runner, deadline: float, relay: Forwarding, job: object) -> Any:
    """Answer the runner's calls to the relay, until it sends its outcome under no name."""
    name, value = await runner.exchange(job)
    while name:
        answer: object = TimeoutError()
        if asyncio.get_running_loop().time() < deadline:
            try:
                answer = await relay.forward(name, *value)
            except Refusal as refusal:
                answer = refusal
        name, value = await runner.exchange(answer)
    return value
