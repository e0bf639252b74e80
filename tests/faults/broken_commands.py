"""Flaws for the hook, the sync, the worker and the backup. Each is called in their processes."""

import contextlib
import sqlite3

from onward.actions.sync.taking import Taker
from onward.client import known
from onward.hooks import saving
from onward.relay import admin
from onward.relay.sqlite.logs import SEQ_BITS
from onward.worker import claim


def hook_saves_nothing():
    saving.after_turn = lambda _event: None


def sync_takes_no_automatic_save():
    usual = Taker.take

    async def take(taker, offered):
        # A pair's first sync brings the handoff that both add to.
        return await usual(taker, [] if known.recall_all(taker._device.keyring) else offered)

    Taker.take = take


def worker_leaves_out_the_changes():
    usual = claim.Claim.deliver
    claim.Claim.deliver = lambda self, fields, _work, asks: usual(self, fields, None, asks)


def backup_cuts_a_log_short():
    usual = admin.backup

    def backup(database, file):
        figures = usual(database, file)
        with contextlib.closing(sqlite3.connect(file)) as db, db:
            # The oldest log is the first team's handoff.
            [(oldest,)] = db.execute(f"SELECT key >> {SEQ_BITS} FROM entries ORDER BY time LIMIT 1")
            db.execute(
                f"DELETE FROM entries WHERE key >> {SEQ_BITS} = ? AND key > ?",
                (oldest, oldest << SEQ_BITS | 1),
            )
            db.execute("UPDATE logs SET length = 1 WHERE number = ?", (oldest,))
        return figures

    admin.backup = backup
