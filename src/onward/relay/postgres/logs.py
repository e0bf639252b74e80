"""Logs in SQL, always by id.

The hot paths hold no lock between round trips: they find the row, decide by `rules`, and write on
condition that the row is unchanged. Whoever locks several rows takes them in order of id.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from onward.core.wire import PAGE_BYTES, Access, LogInfo, Sealed, Stored
from onward.relay import checks, rules
from onward.relay.postgres.pool import CHANNEL, Connection, Pool, fetch
from onward.relay.rules import Log
from onward.relay.store import Timed
from onward.relay.waiters import topic_of

_COLUMNS = "access, ttl, expires_at, length, size, time"

FIND = f"""
    SELECT clock(), logs.id IS NOT NULL, {_COLUMNS}
    FROM unnest(%b::text[]) WITH ORDINALITY asked (id, place) LEFT JOIN logs USING (id)
    ORDER BY place
"""

# `position` only saves loading an entry for a stranger. A large one would hold up its batch.
LATEST = """
    SELECT clock(), logs.id IS NOT NULL, access, ttl, expires_at, length, size, logs.time,
        head, CASE WHEN with_body THEN body END
    FROM json_to_recordset(%s::json) asked (place int, id text, proof text, with_body boolean)
    LEFT JOIN logs USING (id)
    LEFT JOIN entries ON entries.id = asked.id AND seq = length
        AND position(decode(proof, 'base64') IN access) > 0
        AND length(head) + coalesce(length(body), 0) <= 65536
    ORDER BY place
"""

# The join leaves out a log that was replaced since it was found. Measuring a body does not load it.
ENTRIES = f"""
    SELECT place, seq, page.time, head, body
    FROM json_to_recordset(%s::json)
        asked (place int, id text, access text, first int, last int, bodies_from int)
    JOIN logs ON logs.id = asked.id AND position(decode(asked.access, 'base64') IN logs.access) = 1
    CROSS JOIN LATERAL (
        SELECT *, sum(length(head) + coalesce(length(body), 0)) OVER (ORDER BY seq) AS total
        FROM (
            SELECT seq, time, head, CASE WHEN seq >= bodies_from THEN body END AS body
            FROM entries WHERE id = asked.id AND seq BETWEEN first AND last
        ) span
    ) page
    WHERE total <= {PAGE_BYTES} OR seq = first
    ORDER BY place, seq
"""

# From `start`, `blobs` holds an addition's access, its head and then its parts.
ADD = f"""
    WITH given AS MATERIALIZED (SELECT %b::bytea[] AS blobs),
    new AS MATERIALIZED (
        SELECT new.*, blobs[start] AS access FROM given, json_to_recordset(%s::json) new (
            id text, topic text, start int, part_count int,
            ttl int, expires_at bigint, length int, size bigint, time bigint
        ) ORDER BY id COLLATE "C"
    ),
    created AS (
        INSERT INTO logs SELECT id, {_COLUMNS} FROM new WHERE length = 1
        ON CONFLICT DO NOTHING RETURNING id
    ),
    unchanged AS MATERIALIZED (
        SELECT new.* FROM new CROSS JOIN LATERAL (
            SELECT FROM logs
            WHERE id = new.id AND access = new.access AND length = new.length - 1
                AND ttl IS NOT DISTINCT FROM new.ttl AND (expires_at <= clock()) IS NOT TRUE
            FOR UPDATE
        ) locked WHERE new.length > 1
    ),
    extended AS (
        UPDATE logs
        SET expires_at = new.expires_at, length = new.length, size = new.size, time = new.time
        FROM unchanged new WHERE logs.id = new.id
        RETURNING new.id, pg_notify('{CHANNEL}', topic)
    ),
    won AS (
        SELECT * FROM new
        WHERE id = ANY (ARRAY(SELECT id FROM created UNION ALL SELECT id FROM extended))
    ),
    entry AS (
        INSERT INTO entries
        SELECT id, length, time, blobs[start + 1],
            CASE WHEN part_count > 0 THEN blobs[start + 2] END
        FROM won, given
    ),
    others AS (
        INSERT INTO parts SELECT id, length, number, blobs[start + 2 + number]
        FROM won, given, generate_series(1, part_count - 1) number
    )
    SELECT start FROM won
"""

BODY = """
    SELECT body FROM entries JOIN logs USING (id)
    WHERE id = %s AND position(%s IN access) = 1 AND seq = %s
"""
PART = """
    SELECT data FROM parts JOIN logs USING (id)
    WHERE id = %s AND position(%s IN access) = 1 AND seq = %s AND number = %s
"""
SAME = """
    SELECT time FROM entries
    WHERE id = %s AND seq = %s AND head = %s AND body IS NOT DISTINCT FROM %s AND ARRAY(
        SELECT data FROM parts WHERE id = entries.id AND seq = entries.seq ORDER BY number
    ) = %b::bytea[]
"""


class Found(NamedTuple):
    now: int
    log: Log | None
    revoked: bool

    def live(self) -> Log | None:
        if self.revoked:
            raise rules.revoked()
        return None if self.log is None or self.log.expired(self.now) else self.log

    def admit(self, proof: bytes | None, level: int) -> Log:
        if (log := self.live()) is None:
            raise rules.not_found()
        log.authorize(proof, level)
        return log


class Span(NamedTuple):
    id: str
    access: bytes
    first: int
    last: int
    bodies_from: int


class Addition(NamedTuple):
    """`log` is the row as it will be with `entry`."""

    id: str
    log: Log
    entry: Sealed


def _found(now: int, exists: bool, access: bytes | None, *rest: Any) -> Found:
    return Found(now, None, exists) if access is None else Found(now, Log(access, *rest), False)


def _json(rows: list[dict[str, Any]]) -> str:
    return msgspec.json.encode(rows).decode()


async def find(pool: Pool, ids: list[str]) -> list[Found]:
    return [_found(*row) for row in await pool.fetch(FIND, ids)]


async def latest(
    pool: Pool, reads: list[tuple[str, bytes, bool]]
) -> list[tuple[Found, bytes | None, bytes | None]]:
    """Each log, with its latest head and body where they came along."""
    asked = [
        {"place": place, "id": log_id, "proof": proof, "with_body": with_body}
        for place, (log_id, proof, with_body) in enumerate(reads)
    ]
    return [(_found(*row[:8]), row[8], row[9]) for row in await pool.fetch(LATEST, _json(asked))]


async def entries(pool: Pool, spans: list[Span]) -> list[list[Stored]]:
    asked = _json([{"place": place, **span._asdict()} for place, span in enumerate(spans)])
    pages: list[list[Stored]] = [[] for _ in spans]
    for place, seq, stamp, head, body in await pool.fetch(ENTRIES, asked):
        pages[place].append(Stored(seq, stamp, head, body))
    return pages


async def add(pool: Pool, additions: list[Addition]) -> list[bool]:
    """Which of them were stored. The others found their log changed."""
    blobs: list[bytes] = []
    rows: dict[str, dict[str, Any]] = {}
    starts = []
    for log_id, log, entry in additions:
        starts.append(0 if log_id in rows else len(blobs) + 1)
        if starts[-1]:
            blobs += [log.access, entry.head, *entry.parts]
            rows[log_id] = {
                "id": log_id,
                "topic": str(topic_of(log_id)),
                "start": starts[-1],
                "part_count": len(entry.parts),
                "ttl": log.ttl,
                "expires_at": log.expires_at,
                "length": log.length,
                "size": log.size,
                "time": log.time,
            }
    won = {start for (start,) in await pool.fetch(ADD, blobs, _json([*rows.values()]))}
    return [start in won for start in starts]


async def resent(pool: Pool, log_id: str, log: Log, seq: int, entry: Sealed) -> LogInfo:
    body = entry.parts[0] if entry.parts else None
    for (stamp,) in await pool.fetch(SAME, log_id, seq, entry.head, body, entry.parts[1:]):
        return log.info(stamp)
    raise log.conflict()


async def part(pool: Pool, log_id: str, log: Log, seq: int, index: int) -> bytes:
    entry = log_id, log.hashes, seq
    rows = await (pool.fetch(PART, *entry, index) if index else pool.fetch(BODY, *entry))
    if not rows or rows[0][0] is None:
        raise rules.not_found()
    return bytes(rows[0][0])


async def adopt(
    db: Connection, log_id: str, access: Access, ttl: int | None, timed: Iterable[Timed], cap: int
) -> LogInfo:
    log = Log(rules.pack_access(access), ttl)
    await drop_if_expired(db, log_id)
    await fetch(
        db,
        "INSERT INTO logs VALUES (%s, %s, %s, NULL, 0, 0, 0) "
        "ON CONFLICT (id) DO UPDATE SET length = logs.length",
        *(log_id, log.access, ttl),
    )
    found = await _lock(db, log_id)
    log = found.admit(None, rules.OWNER)
    for seq, stamp, entry in timed:
        log.extend(seq, stamp, entry, cap, found.now)
        body = entry.parts[0] if entry.parts else None
        row = log_id, seq, log.time, entry.head, body
        await fetch(db, "INSERT INTO entries VALUES (%s, %s, %s, %s, %s)", *row)
        for index, data in enumerate(entry.parts[1:], 1):
            await fetch(db, "INSERT INTO parts VALUES (%s, %s, %s, %s)", log_id, seq, index, data)
    if not log.length:
        raise checks.invalid("A log needs at least one entry")
    await _update(db, log_id, msgspec.structs.astuple(log))
    return log.info(log.time)


async def reserve(db: Connection, log_id: str, proof: bytes) -> None:
    found = await _lock(db, log_id)
    log = found.admit(proof, rules.OWNER)
    log.reserve(found.now)
    await _update(db, log_id, msgspec.structs.astuple(log))


async def retain(db: Connection, log_id: str, proof: bytes, ttl: int | None) -> LogInfo:
    found = await _lock(db, log_id)
    log = found.admit(proof, rules.OWNER)
    log.ttl, log.expires_at = ttl, rules.expiry(ttl, found.now)
    await _update(db, log_id, msgspec.structs.astuple(log))
    return log.info(max(found.now, log.floor(found.now)))


async def delete(db: Connection, log_id: str, proof: bytes | None) -> None:
    (await _lock(db, log_id)).admit(proof, rules.OWNER)
    await purge_entries(db, [log_id])
    await _update(db, log_id, [None] * len(Log.__struct_fields__))


async def drop_if_expired(db: Connection, log_id: str) -> None:
    if await fetch(
        db, "DELETE FROM logs WHERE id = %s AND expires_at <= clock() RETURNING id", log_id
    ):
        await purge_entries(db, [log_id])


async def purge_entries(db: Connection, ids: list[str]) -> None:
    """Only once their logs are locked, so that this statement sees every entry."""
    await fetch(
        db,
        "WITH gone AS (DELETE FROM parts WHERE id = ANY(%b)) "
        "DELETE FROM entries WHERE id = ANY(%b)",
        *(ids, ids),
    )


async def _lock(db: Connection, log_id: str) -> Found:
    query = f"SELECT clock(), true, {_COLUMNS} FROM logs WHERE id = %s FOR UPDATE"
    for row in await fetch(db, query, log_id):
        return _found(*row)
    raise rules.not_found()


async def _update(db: Connection, log_id: str, row: Iterable[Any]) -> None:
    await fetch(
        db,
        f"UPDATE logs SET ({_COLUMNS}) = (%s, %s, %s, %s, %s, %s) WHERE id = %s "
        f"RETURNING pg_notify('{CHANNEL}', %s) IS NULL",
        *(*row, log_id, str(topic_of(log_id))),
    )
