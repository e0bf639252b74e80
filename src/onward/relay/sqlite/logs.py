"""Logs in SQL. Every write refuses before it changes anything, but for `adopt`."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from apsw import Connection, Cursor

from onward.core.refusal import Refusal
from onward.core.wire import MAX_PARTS, Access, LogInfo, NewLog, Page, Range, Sealed, Stored
from onward.relay import checks, rules
from onward.relay.rules import OWNER, VIEW, Log
from onward.relay.sqlite.blobs import BODY, PART, SMALL_BYTES, Column
from onward.relay.sqlite.watcher import announce
from onward.relay.store import Timed

SEQ_BITS = 20
PART_BITS = 6
_FIND = "SELECT number, access, ttl, expires_at, length, size, time FROM logs WHERE id = ?"
# `instr` only saves loading an entry for a stranger; `Log.authorize` decides. Measuring a value
# does not load it.
_FIND_WITH_LATEST = f"""
    SELECT number, access, ttl, expires_at, length, size, logs.time, head, iif(?3, body, NULL)
    FROM (SELECT 1) LEFT JOIN logs ON id = ?1
    LEFT JOIN entries ON key = (number << {SEQ_BITS}) + length AND instr(access, ?2)
        AND length(head) + iif(?3, ifnull(length(body), 0), 0) <= {SMALL_BYTES}"""
# A large body's key stands in its place.
_RANGE = f"""
    SELECT key - ?1, time, head,
        CASE WHEN key < ?1 + ?4 THEN NULL WHEN length(body) > {SMALL_BYTES} THEN key ELSE body END
    FROM entries WHERE key BETWEEN ?1 + ?2 AND ?1 + ?3 ORDER BY key"""
_RANGE_BYTES = (
    "SELECT sum(length(head) + iif(key >= ?1 + ?4, ifnull(length(body), 0), 0)) FROM entries "
    "WHERE key BETWEEN ?1 + ?2 AND ?1 + ?3"
)

Read = tuple[str, bytes, Range]
Answer = Page | Refusal | None


def create(db: Connection, log_id: str, new: NewLog, cap: int) -> LogInfo:
    now = rules.clock()
    number, log = _find_or_start(db, log_id, new.access, new.ttl, now)
    if log.length:
        if log.hashes != rules.pack_access(new.access):
            raise log.conflict()
        return _resent(db, number, log, 1, new.entry)
    log.extend(1, now, new.entry, cap, now)
    _insert_entry(db, _insert_log(db, log_id, log, replacing=number), log, new.entry)
    return log.info(log.time)


def append(db: Connection, log_id: str, proof: bytes, seq: int, entry: Sealed, cap: int) -> LogInfo:
    now = rules.clock()
    number, log = _open(db, log_id, proof, rules.level_to_append(entry), now)
    if 1 <= seq <= log.length:
        return _resent(db, number, log, seq, entry)
    log.extend(seq, now, entry, cap, now)
    _insert_entry(db, number, log, entry)
    _update(db, log_id, number, log)
    return log.info(log.time)


def adopt(
    db: Connection, log_id: str, access: Access, ttl: int | None, entries: Iterable[Timed], cap: int
) -> LogInfo:
    now = rules.clock()
    number, log = _find_or_start(db, log_id, access, ttl, now)
    if not log.length:
        number = _insert_log(db, log_id, log, replacing=number)
    for seq, stamp, entry in entries:
        log.extend(seq, stamp, entry, cap, now)
        _insert_entry(db, number, log, entry)
    if not log.length:
        raise checks.invalid("A log needs at least one entry")
    _update(db, log_id, number, log)
    return log.info(log.time)


def read(db: Connection, asked: Read, large: bool) -> Answer:
    [answer] = read_many(db, [asked], large)
    return answer


def read_many(db: Connection, reads: list[Read], large: bool = False) -> Iterator[Answer]:
    """Unless `large`, None stands for a page of over SMALL_BYTES."""
    now = rules.clock()
    # Most reads want the latest entry, which therefore comes with the log's row.
    asked = [
        (log_id, proof if span.first is span.last is None else None, span.bodies != "none")
        for log_id, proof, span in reads
    ]
    with _snapshot(db) as rows:
        rows.executemany(_FIND_WITH_LATEST, asked)
        for (log_id, proof, span), row in zip(reads, rows, strict=True):
            try:
                number, log = _admit(db, log_id, row if row[0] else None, proof, VIEW, now)
            except Refusal as refusal:
                yield refusal
                continue
            if row[7] is not None:
                yield log.page(now, [Stored(log.length, log.time, row[7], row[8])])
            elif large or log.size <= SMALL_BYTES or _is_small(db, number, *log.clip(span)):
                yield log.page(now, _entries(db, number, *log.clip(span)))
            else:
                yield None


@contextlib.contextmanager
def _snapshot(db: Connection) -> Iterator[Cursor]:
    cursor = db.execute("BEGIN")
    try:
        yield cursor
    finally:
        # Left with rows unread, it would hold on to this snapshot.
        cursor.close(True)
        # A failed read of the file has ended it already.
        if db.in_transaction:
            db.execute("COMMIT")


def _is_small(db: Connection, number: int, first: int, last: int, bodies_from: int) -> bool:
    if first > last:
        return True
    size: int = db.execute(_RANGE_BYTES, (number << SEQ_BITS, first, last, bodies_from)).get or 0
    return size <= SMALL_BYTES


def _entries(db: Connection, number: int, first: int, last: int, bodies_from: int) -> list[Stored]:
    if first > last:
        return []
    rows = db.execute(_RANGE, (number << SEQ_BITS, first, last, bodies_from))
    try:
        return rules.fill_page(
            (seq, stamp, head, BODY.load(db, body) if isinstance(body, int) else body)
            for seq, stamp, head, body in rows
        )
    finally:
        rows.close(True)


def part(
    db: Connection, log_id: str, proof: bytes, seq: int, index: int, large: bool
) -> bytes | None:
    """Unless `large`, None stands for a part of over SMALL_BYTES."""
    with _snapshot(db):
        number, _ = _open(db, log_id, proof, VIEW, rules.clock())
        column, key = _place(number << SEQ_BITS | seq, index)
        if (size := column.size(db, key)) is None:
            raise rules.not_found()
        return column.load(db, key) if large or size <= SMALL_BYTES else None


def _place(key: int, index: int) -> tuple[Column, int]:
    """Where a part of the entry with that key is."""
    return (PART, key << PART_BITS | index) if index else (BODY, key)


def reserve(db: Connection, log_id: str, proof: bytes) -> None:
    now = rules.clock()
    number, log = _open(db, log_id, proof, OWNER, now)
    log.reserve(now)
    db.execute("UPDATE logs SET access = ? WHERE number = ?", (log.access, number))


def retain(db: Connection, log_id: str, proof: bytes, ttl: int | None) -> LogInfo:
    now = rules.clock()
    number, log = _open(db, log_id, proof, OWNER, now)
    log.ttl, log.expires_at = ttl, rules.expiry(ttl, now)
    _update(db, log_id, number, log)
    return log.info(max(now, log.floor(now)))


def reschedule(db: Connection, log_id: str, ttl: int | None, expires_at: int | None) -> None:
    number, log = _open(db, log_id, None, OWNER, rules.clock())
    log.ttl, log.expires_at = ttl, expires_at
    _update(db, log_id, number, log)


def delete(db: Connection, log_id: str, proof: bytes | None) -> None:
    number, _ = _open(db, log_id, proof, OWNER, rules.clock())
    purge(db, [number])
    db.execute("INSERT INTO tombstones VALUES (?)", (log_id,))
    announce(db, log_id)


def purge(db: Connection, numbers: list[int]) -> None:
    # One statement for each table: on the writer's thread, every statement queues for the GIL.
    listed = [str(numbers)]
    for table, bits in ("parts", SEQ_BITS + PART_BITS), ("entries", SEQ_BITS), ("logs", 0):
        db.execute(
            f"DELETE FROM {table} WHERE rowid IN (SELECT t.rowid FROM json_each(?) CROSS JOIN "
            f"{table} t ON t.rowid >= value << {bits} AND t.rowid < (value + 1) << {bits})",
            listed,
        )
    owe_erasure(db)


def owe_erasure(db: Connection) -> None:
    db.execute("UPDATE erasure SET deletions = deletions + 1")


def _open(
    db: Connection, log_id: str, proof: bytes | None, level: int, now: int
) -> tuple[int, Log]:
    return _admit(db, log_id, db.execute(_FIND, (log_id,)).get, proof, level, now)


def _admit(
    db: Connection, log_id: str, row: Any, proof: bytes | None, level: int, now: int
) -> tuple[int, Log]:
    if row is None:
        _refuse_tombstone(db, log_id)
        raise rules.not_found()
    log = Log(*row[1:7])
    if log.expired(now):
        raise rules.not_found()
    log.authorize(proof, level)
    return row[0], log


def _find_or_start(
    db: Connection, log_id: str, access: Access, ttl: int | None, now: int
) -> tuple[int, Log]:
    """The live log, or else an empty one with the number of any expired log in its place."""
    row = db.execute(_FIND, (log_id,)).get
    if row is None:
        _refuse_tombstone(db, log_id)
    elif not (log := Log(*row[1:])).expired(now):
        return row[0], log
    return row[0] if row else 0, Log(rules.pack_access(access), ttl)


def _refuse_tombstone(db: Connection, log_id: str) -> None:
    if db.execute("SELECT 1 FROM tombstones WHERE id = ?", (log_id,)).get:
        raise rules.revoked()


def _resent(db: Connection, number: int, log: Log, seq: int, entry: Sealed) -> LogInfo:
    key = number << SEQ_BITS | seq
    stamp = db.execute("SELECT time FROM entries WHERE key = ? AND head = ?", (key, entry.head)).get
    if stamp is None:
        raise log.conflict()
    # The stored entry must not have one part more.
    for index, data in enumerate([*entry.parts, None][:MAX_PARTS]):
        column, at = _place(key, index)
        if not column.holds(db, at, data):
            raise log.conflict()
    return log.info(stamp)


def _insert_log(db: Connection, log_id: str, log: Log, replacing: int) -> int:
    if replacing:
        purge(db, [replacing])
    db.execute(
        "INSERT INTO logs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (log_id, log.access, log.ttl, log.expires_at, log.length, log.size, log.time),
    )
    return db.last_insert_rowid()


def _insert_entry(db: Connection, number: int, log: Log, entry: Sealed) -> None:
    key = number << SEQ_BITS | log.length
    body = entry.parts[0] if entry.parts else None
    BODY.insert(db, key, log.time, entry.head, data=body)
    for index, data in enumerate(entry.parts[1:], 1):
        PART.insert(db, key << PART_BITS | index, data=data)


def _update(db: Connection, log_id: str, number: int, log: Log) -> None:
    db.execute(
        "UPDATE logs SET ttl = ?, expires_at = ?, length = ?, size = ?, time = ? WHERE number = ?",
        (log.ttl, log.expires_at, log.length, log.size, log.time, number),
    )
    announce(db, log_id)
