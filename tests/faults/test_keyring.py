"""Real clients, killed with SIGKILL in the middle of writing to their keyring."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import time

import apsw

from onward.client import known
from onward.client.keyring import Keyring
from onward.core.links import parse_link
from onward.home import KEYRING
from tests.support import ROOT

KILLS_MID_WRITE = 25


def kill_mid_write(forker, journal, chance):
    """The receipts that one client printed before it was killed."""
    print(file=forker.stdin, flush=True)
    client = json.loads(forker.stdout.readline())
    try:
        # With none, the kill falls on the keyring's creation or on the repair after the last kill.
        lines = [forker.stdout.readline() for _ in range(chance.randrange(3))]
        # SQLite keeps a journal only during a write. Sleeping here would miss it.
        while not journal.exists():
            pass
        deadline = time.monotonic() + chance.choice((0, 0.0003, 0.001, 0.003)) * chance.random()
        while time.monotonic() < deadline:
            pass
    finally:
        os.kill(client, signal.SIGKILL)
    while "ended" not in (line := forker.stdout.readline()):
        lines.append(line)
    assert json.loads(line) == {"ended": -signal.SIGKILL}
    return [json.loads(each) for each in lines]


def check(path, receipts):
    with contextlib.closing(Keyring(path)) as keyring:
        for receipt in receipts:
            link = parse_link(receipt["url"])
            assert keyring.get("receipt", receipt["receiptId"]) == receipt
            assert known.recall(keyring, link).version >= receipt["version"]
        # A handoff and its owner secret are stored in one step, even if no receipt followed.
        assert {each.link.keys.id for each in known.recall_all(keyring)} == {*keyring.all("owner")}
        actors = keyring.all("actor")
    with contextlib.closing(apsw.Connection(str(path))) as db:
        assert db.pragma("integrity_check") == "ok"
    return actors


def test_a_kill_in_mid_write_never_damages_the_keyring(alice):
    path, chance = alice.folder / KEYRING, random.Random(1)
    journal = path.with_name(f"{path.name}-journal")
    receipts, actors, interrupted = [], {}, 0
    command, pipe = [sys.executable, "-m", "tests.faults.writer"], subprocess.PIPE
    with subprocess.Popen(
        command, cwd=ROOT, env=alice.env, stdin=pipe, stdout=pipe, text=True
    ) as forker:
        while interrupted < KILLS_MID_WRITE:
            receipts += kill_mid_write(forker, journal, chance)
            interrupted += journal.exists()
            # Otherwise it is the next client that finds what the kill left.
            if chance.random() < 0.5:
                before, actors = actors, check(path, receipts)
                assert before.items() <= actors.items()
    check(path, receipts)
    assert alice.json("verify", receipts[0]["reference"])
    assert alice.json("revoke", receipts[-1]["url"])["status"] == "done"
