"""Reads: on the event loop if they are small and need no disk, else on threads."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import apsw

from onward.relay.sqlite import schema
from onward.relay.sqlite.cached import NotCached
from onward.relay.sqlite.writer import refusal_for
from onward.relay.store import around_large_read

T = TypeVar("T")

THREADS = 8
# The system has its own cache, and these connections are many.
_THREAD_CACHE_KIB = 1_024


class Reader:
    """`at_once` is the event loop's connection. With none, every read takes a thread."""

    def __init__(self, path: Path, at_once: apsw.Connection | None) -> None:
        self._path = path
        self._at_once = at_once
        self._threads = ThreadPoolExecutor(THREADS, "onward-reader")
        self._connections: dict[int, apsw.Connection] = {}
        self._large = asyncio.Lock()

    def now(self, query: Callable[..., T], *arguments: Any) -> T:
        """Raises NotCached if it would have to wait."""
        if self._at_once is None:
            raise NotCached
        try:
            return query(self._at_once, *arguments)
        except apsw.Error as error:
            raise refusal_for(error) from None

    async def small(self, query: Callable[..., T], *arguments: Any) -> T:
        try:
            return self.now(query, *arguments)
        except NotCached:
            pass
        return await self._on_thread(query, arguments)

    async def large(self, query: Callable[..., T], *arguments: Any) -> T:
        """One at a time, which bounds the memory of answers that nobody has counted yet."""
        async with around_large_read.get()(), self._large:
            return await self._on_thread(query, arguments)

    async def _on_thread(self, query: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        try:
            return await asyncio.wrap_future(self._threads.submit(self._run, query, arguments))
        except apsw.Error as error:
            raise refusal_for(error) from None

    def _run(self, query: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = schema.connect(self._path)
            self._connections[thread].pragma("cache_size", -_THREAD_CACHE_KIB)
        return query(self._connections[thread], *arguments)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for db in filter(None, [self._at_once, *self._connections.values()]):
            db.close()
