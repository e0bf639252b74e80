"""What a database must do for the relay. All that has to be exact across nodes is behind this.

Input is valid by the time it gets here. Each method is one atomic step, durable before it returns,
and decides by the functions in `rules`. Whatever has expired is treated as absent, swept or not. A
database that cannot be used raises `unavailable()`.
"""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import NamedTuple, Protocol

from onward.core.refusal import Refusal
from onward.core.wire import Access, LogInfo, NewLog, Page, Range, Sealed

SWEEP_ROWS = 25
SWEEP_BYTES = 4 * 1024 * 1024

Timed = tuple[int, int, Sealed]  # seq, time, entry

# Where large reads take turns, each waits inside this, by which a server keeps the turns fair.
around_large_read: ContextVar[Callable[[], AbstractAsyncContextManager[None]]] = ContextVar(
    "around_large_read", default=nullcontext
)


class Slot(NamedTuple):
    """`key` and `revoke` are keyed hashes, of the code and of the revoke key."""

    key: bytes
    revoke: bytes
    sealed: bytes
    once: bool
    ttl: int


class Charge(NamedTuple):
    """`amount` on the counter `key`, which holds `limit` for `window` seconds from first use."""

    key: bytes
    amount: int
    limit: int
    window: int


class Exceeded(NamedTuple):
    charge: Charge
    retry_after: int


class Store(Protocol):
    """`proof` is the hash of the caller's token, and `cap` the most bytes that a log may hold."""

    async def create(self, log_id: str, new: NewLog, cap: int) -> LogInfo: ...

    async def append(
        self, log_id: str, proof: bytes, seq: int, entry: Sealed, cap: int
    ) -> LogInfo: ...

    async def adopt(
        self, log_id: str, access: Access, ttl: int | None, entries: Iterable[Timed], cap: int
    ) -> LogInfo:
        """Consumes `entries` one at a time. If they raise, nothing is kept."""

    async def read(self, log_id: str, proof: bytes, span: Range) -> Page:
        """Never waits."""

    async def part(self, log_id: str, proof: bytes, seq: int, index: int) -> bytes: ...

    async def reserve(self, log_id: str, proof: bytes) -> None:
        """For a while, only entries with `priority` are appended. It takes the owner's proof."""

    async def retain(self, log_id: str, proof: bytes, ttl: int | None) -> LogInfo: ...

    async def delete(self, log_id: str, proof: bytes | None) -> None:
        """Leaves a tombstone. The operator needs no proof."""

    def watch(self, log_id: str, woken: asyncio.Event) -> AbstractContextManager[None]:
        """Sets `woken` after every change to the log on any node, and perhaps at other times."""

    async def put_slot(self, slot: Slot) -> int | None:
        """When the slot expires, or None if its key is in use."""

    async def take_slot(self, key: bytes) -> bytes | None: ...

    async def revoke_slot(self, revoke: bytes) -> bool: ...

    async def spend(self, charges: Sequence[Charge]) -> Exceeded | None:
        """Makes all of the charges, or none and names the first that does not fit."""

    async def refund(self, charges: Sequence[Charge]) -> None: ...

    async def stored_bytes(self) -> int: ...

    async def clock(self) -> int:
        """The time by which it stamps and expires."""

    async def sweep(self, now: int | None = None) -> int:
        """Removes one small batch of what has expired, and counts it. At 0, erases what it can.

        `now` is a time that the caller trusts: the clock may have leapt since it was read.
        """

    async def aclose(self) -> None: ...


def unavailable(cause: str) -> Refusal:
    return Refusal(
        "unavailable",
        f"The relay cannot use its database: {cause}. Try again, and if this goes on, "
        "tell whoever runs the relay.",
    )


def unusable(cause: str) -> Refusal:
    """`unavailable`, for the one who named the database: at start, and in `onward admin`."""
    return Refusal(
        "unavailable",
        f"The relay cannot use its database: {cause}. Check where it is, that this user may "
        "write to it, and that its disk has room.",
    )
