"""Slots and counters in SQL, and the sweep of all that expires. Counters lock in key order."""

from collections.abc import Sequence

from onward.relay import rules
from onward.relay.postgres.logs import purge_entries
from onward.relay.postgres.pool import Pool, fetch
from onward.relay.store import SWEEP_BYTES, SWEEP_ROWS, Charge, Exceeded, Slot

_TAKE = """
    WITH spent AS (
        DELETE FROM slots WHERE key = %s AND once AND expires_at > clock() RETURNING sealed
    )
    SELECT sealed FROM spent
    UNION ALL SELECT sealed FROM slots WHERE key = %s AND NOT once AND expires_at > clock()
"""

# A new counter starts expired, so one that is never charged is swept.
_LOCK_COUNTERS = """
    INSERT INTO counters SELECT key, 0, 0 FROM unnest(%b::bytea[]) key ORDER BY key
    ON CONFLICT (key) DO UPDATE SET used = counters.used
    RETURNING key, used, expires_at, clock()
"""
_SET_COUNTERS = """
    UPDATE counters SET used = new.used, expires_at = new.expires_at
    FROM unnest(%b::bytea[], %b::bigint[], %b::bigint[]) new (key, used, expires_at)
    WHERE counters.key = new.key
"""

# Nodes that sweep at once pass over each other's rows.
_DUE = f"WHERE expires_at <= %s ORDER BY expires_at LIMIT {SWEEP_ROWS} FOR UPDATE SKIP LOCKED"
_SWEEP_LOGS = f"""
    DELETE FROM logs WHERE id = ANY (ARRAY(
        SELECT id FROM (
            SELECT id, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before
            FROM (SELECT id, size FROM logs {_DUE}) due
        ) sized WHERE before < {SWEEP_BYTES}
    )) RETURNING id
"""
_FOLD_HELD = """
    WITH folded AS (
        DELETE FROM held WHERE backend = ANY (ARRAY(
            SELECT backend FROM held WHERE backend > 0 FOR UPDATE SKIP LOCKED
        )) RETURNING bytes
    )
    INSERT INTO held SELECT 0, coalesce(sum(bytes), 0) FROM folded
    ON CONFLICT (backend) DO UPDATE SET bytes = held.bytes + excluded.bytes
"""


async def put_slot(pool: Pool, slot: Slot) -> int | None:
    await pool.fetch("DELETE FROM slots WHERE key = %s AND expires_at <= clock()", slot.key)
    rows = await pool.fetch(
        "INSERT INTO slots VALUES (%s, %s, clock() + %s, %s, %s, %s) "
        "ON CONFLICT DO NOTHING RETURNING expires_at",
        *(slot.key, slot.revoke, slot.ttl * 1000, slot.once, slot.sealed, len(slot.sealed)),
    )
    return rows[0][0] if rows else None


async def take_slot(pool: Pool, key: bytes) -> bytes | None:
    rows = await pool.fetch(_TAKE, key, key)
    return rows[0][0] if rows else None


async def revoke_slot(pool: Pool, revoke: bytes) -> bool:
    query = "DELETE FROM slots WHERE revoke = %s AND expires_at > clock() RETURNING once"
    return bool(await pool.fetch(query, revoke))


async def count(pool: Pool, calls: list[tuple[Sequence[Charge], bool]]) -> list[Exceeded | None]:
    """Each call is its charges, and whether they are given back."""
    keys = list({charge.key for charges, _ in calls for charge in charges})
    outcomes: list[Exceeded | None] = []
    async with pool.transaction() as db:
        rows = await fetch(db, _LOCK_COUNTERS, keys)
        counters = {key: (used, expires_at) for key, used, expires_at, _ in rows}
        for charges, refunded in calls:
            if refunded:
                rules.refund(counters, charges)
            outcomes.append(None if refunded else rules.spend(counters, charges, rows[0][3]))
        used, expiries = map(list, zip(*counters.values(), strict=True))
        await fetch(db, _SET_COUNTERS, list(counters), used, expiries)
    return outcomes


async def sweep(pool: Pool, now: int) -> int:
    tables = "logs", "slots", "counters"
    any_due = ", ".join(f"(SELECT min(expires_at) <= %s FROM {table})" for table in tables)
    [(logs, slots, counters)] = await pool.fetch(f"SELECT {any_due}", now, now, now)
    swept = 0
    if logs:
        async with pool.transaction() as db:
            if ids := [log_id for (log_id,) in await fetch(db, _SWEEP_LOGS, now)]:
                await purge_entries(db, ids)
        swept += len(ids)
    for table, due in ("slots", slots), ("counters", counters):
        if due:
            keys = f"ARRAY(SELECT key FROM {table} {_DUE})"
            swept += len(
                await pool.fetch(f"DELETE FROM {table} WHERE key = ANY({keys}) RETURNING 1", now)
            )
    if swept:
        await pool.fetch(_FOLD_HELD)
    return swept
