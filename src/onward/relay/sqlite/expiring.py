"""Slots and counters in SQL, and the sweep of all that expires."""

from collections.abc import Sequence

import msgspec
from apsw import Connection

from onward.relay import rules
from onward.relay.sqlite.logs import owe_erasure, purge
from onward.relay.store import SWEEP_BYTES, SWEEP_ROWS, Charge, Exceeded, Slot


def put_slot(db: Connection, slot: Slot) -> int | None:
    now = rules.clock()
    _delete_slots(db, "key = ? AND expires_at <= ?", slot.key, now)
    expires_at = rules.expiry(slot.ttl, now)
    db.execute(
        "INSERT INTO slots VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        (slot.key, slot.revoke, expires_at, slot.once, slot.sealed),
    )
    return expires_at if db.changes() else None


def take_slot(db: Connection, key: bytes) -> bytes | None:
    sealed: bytes | None = db.execute(
        "SELECT sealed FROM slots WHERE key = ? AND expires_at > ?", (key, rules.clock())
    ).get
    _delete_slots(db, "key = ? AND once", key)
    return sealed


def revoke_slot(db: Connection, revoke: bytes) -> bool:
    return bool(_delete_slots(db, "revoke = ? AND expires_at > ?", revoke, rules.clock()))


def _delete_slots(db: Connection, where: str, *values: bytes | int) -> int:
    db.execute(f"DELETE FROM slots WHERE {where}", values)
    if deleted := db.changes():
        owe_erasure(db)
    return deleted


def spend(db: Connection, charges: Sequence[Charge]) -> Exceeded | None:
    counters = _counters(db, charges)
    if not (exceeded := rules.spend(counters, charges, rules.clock())):
        _save(db, counters)
    return exceeded


def refund(db: Connection, charges: Sequence[Charge]) -> None:
    counters = _counters(db, charges)
    rules.refund(counters, charges)
    _save(db, counters)


def _counters(db: Connection, charges: Sequence[Charge]) -> rules.Counters:
    query = "SELECT used, expires_at FROM counters WHERE key = ?"
    return {each.key: row for each in charges if (row := db.execute(query, (each.key,)).get)}


def _save(db: Connection, counters: rules.Counters) -> None:
    rows = [(key, *counter) for key, counter in counters.items()]
    db.executemany("REPLACE INTO counters VALUES (?, ?, ?)", rows)


def any_expired(db: Connection, now: int) -> bool:
    query = " OR ".join(
        f"EXISTS (SELECT 1 FROM {table} WHERE expires_at <= ?1)"
        for table in ("logs", "slots", "counters")
    )
    return bool(db.execute(f"SELECT {query}", (now,)).get)


def sweep(db: Connection, now: int) -> int:
    batch = now, SWEEP_ROWS
    due = "WHERE expires_at <= ? LIMIT ?"
    sized = f"""
        SELECT number, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS earlier
        FROM (SELECT number, size FROM logs {due})
    """
    query = f"SELECT json_group_array(number) FROM ({sized}) WHERE earlier < {SWEEP_BYTES}"
    numbers = msgspec.json.decode(db.execute(query, batch).get, type=list[int])
    if numbers:
        purge(db, numbers)
    slots = _delete_slots(db, f"rowid IN (SELECT rowid FROM slots {due})", *batch)
    db.execute(f"DELETE FROM counters WHERE key IN (SELECT key FROM counters {due})", batch)
    return len(numbers) + slots + db.changes()
