"""The decisions that every store makes inside its transactions, written once."""

import hmac
import math
import time
from collections.abc import Iterable, Sequence

from msgspec import Struct

from onward.core.refusal import Refusal
from onward.core.wire import (
    LEAP_SECONDS,
    MAX_ENTRIES,
    PAGE_BYTES,
    PAGE_ENTRIES,
    PRIORITY_SECONDS,
    SPARE_BYTES,
    SPARE_ENTRIES,
    Access,
    LogInfo,
    Page,
    Range,
    Sealed,
    Stored,
)
from onward.relay.store import Charge, Exceeded

Counters = dict[bytes, tuple[int, int]]  # by key: how much is used, and until when

HASH_BYTES = 32
VIEW, EDIT, OWNER = 0, HASH_BYTES, 2 * HASH_BYTES  # where each hash starts in `Log.access`


def clock() -> int:
    return time.time_ns() // 1_000_000


def leapt(moment: int, now: int) -> bool:
    """Whether `moment`, which the clock once showed, is too far ahead for both to be right."""
    return moment > now + LEAP_SECONDS * 1000


def expiry(ttl: int | None, now: int) -> int | None:
    return None if ttl is None else now + ttl * 1000


def pack_access(access: Access) -> bytes:
    return access.view + access.edit + access.owner


def size_of(entry: Sealed) -> int:
    return len(entry.head) + sum(map(len, entry.parts))


def level_to_append(entry: Sealed) -> int:
    return OWNER if entry.priority or entry.time is not None else EDIT


class Log(Struct, gc=False):
    """A log's row. `time` is its latest entry's stamp.

    `access` is the three token hashes. Once the owner has asked for priority, the time when that
    ends follows them, which needs no new column and is ignored by earlier releases.
    """

    access: bytes
    ttl: int | None
    expires_at: int | None = None
    length: int = 0
    size: int = 0
    time: int = 0

    @property
    def hashes(self) -> bytes:
        return self.access[: OWNER + HASH_BYTES]

    def reserve(self, now: int) -> None:
        self.access = self.hashes + (now + PRIORITY_SECONDS * 1000).to_bytes(8)

    def reserved(self, now: int) -> bool:
        until = int.from_bytes(self.access[OWNER + HASH_BYTES :])
        return now < until and not leapt(until - PRIORITY_SECONDS * 1000, now)

    def floor(self, now: int) -> int:
        """The earliest time that this log can go on with.

        Held to a stamp from a clock that had leapt ahead, its time would stand still until then.
        """
        return now if leapt(self.time, now) else self.time

    def expired(self, now: int) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def info(self, now: int) -> LogInfo:
        return LogInfo(self.length, self.ttl, self.expires_at, now)

    def page(self, now: int, entries: list[Stored]) -> Page:
        return Page(self.length, self.ttl, self.expires_at, max(now, self.floor(now)), entries)

    def authorize(self, proof: bytes | None, needed: int) -> None:
        """No proof at all stands for the operator, who never comes by a route."""
        if proof is None or self._holds(proof, needed):
            return
        for level in (VIEW, EDIT, OWNER):
            if level > needed and self._holds(proof, level):
                return
        if self._holds(proof, VIEW) or self._holds(proof, EDIT):
            raise Refusal("forbidden", "This link may not do that. Ask whoever created it.")
        raise not_found()

    def _holds(self, proof: bytes, level: int) -> bool:
        return hmac.compare_digest(proof, self.access[level : level + HASH_BYTES])

    def conflict(self) -> Refusal:
        return Refusal(
            "conflict",
            f"The log has {self.length} entries, and this is not the next. Read it and try again.",
            length=self.length,
        )

    def extend(self, seq: int, stamp: int, entry: Sealed, cap: int, now: int) -> None:
        """Count `entry` in as number `seq`, or refuse and change nothing."""
        if seq != self.length + 1 or (self.reserved(now) and not entry.priority):
            raise self.conflict()
        size = self.size + size_of(entry)
        spare_bytes, spare_entries = (SPARE_BYTES, SPARE_ENTRIES) if entry.priority else (0, 0)
        if size > cap + spare_bytes or seq > MAX_ENTRIES + spare_entries:
            raise Refusal(
                "log_full",
                f"One log on this relay holds at most {cap:,} bytes and {MAX_ENTRIES:,} entries. "
                "Carry on in a new one.",
            )
        if entry.time is not None:
            stamp = min(stamp, entry.time)
        self.length, self.size, self.time = seq, size, max(self.floor(now), stamp)
        # A clock that is behind must not end a log early.
        renewed = expiry(self.ttl, now)
        self.expires_at = renewed and max(renewed, self.expires_at or 0)

    def clip(self, span: Range) -> tuple[int, int, int]:
        """The first and last entry that a page may hold, and the first that brings its body."""
        end = self.length if span.last is None else min(span.last, self.length)
        first = max(end if span.first is None else span.first, 1)
        bodies_from = first if span.bodies == "all" else end if span.bodies == "last" else end + 1
        return first, min(end, first + PAGE_ENTRIES - 1), bodies_from


def fill_page(rows: Iterable[tuple[int, int, bytes, bytes | None]]) -> list[Stored]:
    entries: list[Stored] = []
    size = 0
    for seq, stamp, head, body in rows:
        size += len(head) + len(body or b"")
        if size > PAGE_BYTES and entries:
            break
        entries.append(Stored(seq, stamp, head, body))
    return entries


def spend(counters: Counters, charges: Sequence[Charge], now: int) -> Exceeded | None:
    """Make all of the charges, or change nothing and name the first that does not fit."""
    charged: Counters = {}
    for charge in charges:
        used, expires_at = charged.get(charge.key) or counters.get(charge.key, (0, 0))
        if expires_at <= now or leapt(expires_at - charge.window * 1000, now):
            used, expires_at = 0, now + charge.window * 1000
        if used + charge.amount > charge.limit:
            return Exceeded(charge, math.ceil((expires_at - now) / 1000))
        charged[charge.key] = used + charge.amount, expires_at
    counters.update(charged)
    return None


def refund(counters: Counters, charges: Sequence[Charge]) -> None:
    for charge in charges:
        used, expires_at = counters.get(charge.key, (0, 0))
        counters[charge.key] = max(used - charge.amount, 0), expires_at


def not_found() -> Refusal:
    return Refusal(
        "not_found",
        "The relay has nothing there: it expired, or was never on this relay. Ask for a new link.",
    )


def revoked() -> Refusal:
    return Refusal(
        "revoked",
        "Its owner or the relay's operator revoked this, and it is deleted. Ask for a new link.",
    )
