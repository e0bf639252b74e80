"""Group commit: the writes that arrive during one commit share the next."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import apsw

from onward.core.refusal import Refusal
from onward.relay.sqlite.schema import BUSY_MS
from onward.relay.store import unavailable

T = TypeVar("T")

_BATCH = 256
_ON_LOOP_SECONDS = 0.003
_CHECKPOINT_BUSY_MS = 50


class _Job(NamedTuple):
    work: Callable[[apsw.Connection], Any]
    slow: bool
    future: asyncio.Future[Any]


def refusal_for(error: apsw.Error) -> Refusal:
    return unavailable("its disk is full" if isinstance(error, apsw.FullError) else str(error))


class Writer:
    """The process's one writing connection. Whatever can block happens on its thread."""

    def __init__(self, db: apsw.Connection, thread: ThreadPoolExecutor) -> None:
        self._db = db
        self._thread = thread
        self._loop = asyncio.get_running_loop()
        self._queue: deque[_Job] = deque()
        self._draining: asyncio.Task[None] | None = None
        self._closed = False

    def write(self, work: Callable[[apsw.Connection], T], slow: bool = False) -> asyncio.Future[T]:
        """The result of `work`, once it is durable.

        Quick work shares a transaction, so it must refuse before it changes anything. Slow work
        gets its own, off the event loop, and is undone if it raises.
        """
        if slow:
            return self._submit(lambda db: _transact(db, work), slow=True)
        return self._submit(work, slow=False)

    def checkpoint(self) -> asyncio.Future[bool]:
        """Whether the write-ahead log could be emptied into the file; a reader can prevent it."""
        return self._submit(_checkpoint, slow=True)

    def write_back(self) -> asyncio.Future[object]:
        """Copy what the write-ahead log holds into the file, as far as no reader prevents it."""
        return self._submit(lambda db: db.wal_checkpoint(), slow=True)

    async def aclose(self) -> None:
        self._closed = True
        if self._draining:
            await asyncio.wait([self._draining])
        await self._loop.run_in_executor(self._thread, self._db.close)
        self._thread.shutdown()

    def _submit(self, work: Callable[[apsw.Connection], T], slow: bool) -> asyncio.Future[T]:
        if self._closed:
            raise unavailable("it is closed")
        future: asyncio.Future[T] = self._loop.create_future()
        self._queue.append(_Job(work, slow, future))
        if self._draining is None:
            self._draining = self._loop.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        queue = self._queue
        try:
            while queue:
                batch = [queue.popleft()]
                while queue and not (batch[0].slow or queue[0].slow) and len(batch) < _BATCH:
                    batch.append(queue.popleft())
                try:
                    outcomes = await self._run(batch)
                except apsw.Error as error:
                    outcomes = [refusal_for(error) for _ in batch]
                except Exception as error:
                    outcomes = [error] * len(batch)
                for job, outcome in zip(batch, outcomes, strict=True):
                    if job.future.cancelled():
                        continue
                    if isinstance(outcome, Exception):
                        job.future.set_exception(outcome)
                    else:
                        job.future.set_result(outcome)
        finally:
            self._draining = None

    async def _run(self, batch: list[_Job]) -> list[Any]:
        db, off_loop = self._db, self._loop.run_in_executor

        def apply(db: apsw.Connection) -> list[Any]:
            return [_outcome(db, job) for job in batch]

        if batch[0].slow:
            return [await off_loop(self._thread, batch[0].work, db)]
        if not self._begin_at_once():
            return await off_loop(self._thread, _transact, db, apply)
        # On a thread each statement would queue for the GIL. Only the commit waits for the disk.
        try:
            outcomes = self._apply_briefly(batch)
        except BaseException:
            _roll_back(db)
            raise
        await off_loop(self._thread, _commit, db)
        return outcomes

    def _apply_briefly(self, batch: list[_Job]) -> list[Any]:
        """Those that the event loop has no time for leave `batch`, and come first in the next."""
        outcomes, until = [], time.monotonic() + _ON_LOOP_SECONDS
        for job in batch:
            outcomes.append(_outcome(self._db, job))
            if time.monotonic() >= until:
                break
        while len(batch) > len(outcomes):
            self._queue.appendleft(batch.pop())
        return outcomes

    def _begin_at_once(self) -> bool:
        self._db.set_busy_timeout(0)
        try:
            self._db.execute("BEGIN IMMEDIATE")
            return True
        except apsw.BusyError:
            return False
        finally:
            self._db.set_busy_timeout(BUSY_MS)


def _outcome(db: apsw.Connection, job: _Job) -> Any:
    try:
        return job.work(db)
    except Refusal as refusal:
        return refusal


def _transact(db: apsw.Connection, work: Callable[[apsw.Connection], T]) -> T:
    db.execute("BEGIN IMMEDIATE")
    try:
        result = work(db)
    except BaseException:
        _roll_back(db)
        raise
    _commit(db)
    return result


def _commit(db: apsw.Connection) -> None:
    try:
        db.execute("COMMIT")
    finally:
        _roll_back(db)


def _roll_back(db: apsw.Connection) -> None:
    # After some errors, such as a full disk, SQLite has already done it.
    if db.in_transaction:
        db.execute("ROLLBACK")


def _checkpoint(db: apsw.Connection) -> bool:
    # Writers are held up while this waits for readers, so it gives up soon and is tried again.
    db.set_busy_timeout(_CHECKPOINT_BUSY_MS)
    try:
        with contextlib.suppress(apsw.BusyError):
            db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
            return True
        return False
    finally:
        db.set_busy_timeout(BUSY_MS)
