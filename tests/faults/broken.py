"""`python -m tests.faults.broken FLAW serve …` is a real relay on a SQLite store with one flaw."""

import asyncio
import sys

from onward.cli.main import main
from onward.core.refusal import Refusal
from onward.core.wire import MAX_NAMEPLATE_TTL
from onward.relay import rules, service
from onward.relay.sqlite import expiring, logs
from onward.relay.sqlite.store import SqliteStore

# The flaws in logs wait for this position, which no team's set-up reaches.
AT = 13
APPEND = logs.append


def _number(db, log_id):
    return db.execute("SELECT number FROM logs WHERE id = ?", (log_id,)).get


def _cut_back(db, log_id, length):
    base = _number(db, log_id) << logs.SEQ_BITS
    keys = base + length + 1, base + (1 << logs.SEQ_BITS) - 1
    db.execute("DELETE FROM entries WHERE key BETWEEN ? AND ?", keys)
    db.execute("UPDATE logs SET length = ? WHERE id = ?", (length, log_id))


def _after_append(flaw):
    def append(db, log_id, proof, seq, entry, cap):
        info = APPEND(db, log_id, proof, seq, entry, cap)
        if seq == AT:
            flaw(db, log_id, lambda: APPEND(db, log_id, proof, seq + 1, entry, cap))
        return info

    logs.append = append


def forgets_a_write():
    _after_append(lambda db, log_id, _again: _cut_back(db, log_id, AT - 1))


def stores_a_write_twice():
    _after_append(lambda _db, _log_id, again: again())


def refuses_a_write_that_it_keeps():
    def refuse(*_):
        raise Refusal("log_full", "This log is full. Carry on in a new one.")

    _after_append(refuse)


def damages_an_old_entry():
    def damage(db, log_id, _again):
        key = _number(db, log_id) << logs.SEQ_BITS | 1
        db.execute("UPDATE entries SET head = zeroblob(200) WHERE key = ?", (key,))

    _after_append(damage)


def keeps_a_code_that_was_read():
    def take_slot(db, key):
        return db.execute("SELECT sealed FROM slots WHERE key = ?", (key,)).get

    expiring.take_slot = take_slot


def forgets_a_code():
    usual = expiring.put_slot

    def put_slot(db, slot):
        is_nameplate = slot.ttl <= MAX_NAMEPLATE_TTL
        return usual(db, slot) if is_nameplate else rules.expiry(slot.ttl, rules.clock())

    expiring.put_slot = put_slot


def lets_the_loser_of_a_race_overwrite():
    usual = SqliteStore.append

    def overwrite(db, log_id, proof, seq, *rest):
        _cut_back(db, log_id, seq - 1)
        return APPEND(db, log_id, proof, seq, *rest)

    async def append(store, log_id, proof, seq, *rest):
        try:
            return await usual(store, log_id, proof, seq, *rest)
        except Refusal:
            if seq < AT:
                raise
            # Meanwhile the winner reads its own entry back, and so believes that it has won.
            await asyncio.sleep(1)
            return await store._change(overwrite, log_id, proof, seq, *rest, slow=False)

    SqliteStore.append = append


def trusts_any_clock():
    service.DOUBT_SECONDS = 0


def holds_to_a_stamp_from_the_future():
    rules.Log.floor = lambda log, _now: log.time


if __name__ == "__main__":
    globals()[sys.argv.pop(1)]()
    main()
