"""A short fault run on each database, by the command that makes the long ones."""

import json
import subprocess
import sys

import pytest

from faults import history
from faults.checker import PROPERTIES
from faults.striking import FAULTS
from tests.support import ROOT, environment

CALLS = {"contribute", "ask", "claim", "return", "accept", "put", "get", "send", "fetch"}
OF_MACHINES = {"hook", "sync_by_relay", "sync_by_git", "look", "work"}
KILLS = ("kill_hook", "kill_sync_by_relay", "kill_sync_by_git", "kill_worker")


def faults(*arguments):
    command = [sys.executable, "-m", "faults", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, env=environment(), capture_output=True, text=True)


@pytest.mark.parametrize("database", FAULTS)
def test_nothing_is_lost_under_every_kind_of_fault(database, tmp_path):
    path, kinds = tmp_path / "history", FAULTS[database]
    size = "--operations", 500, "--teams", 3, "--faults", len(kinds)
    done = faults("run", database, *size, "--history", path)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert done.stdout.count("\nholds ") == len(PROPERTIES)

    records = list(history.read(path))
    evidence = {each["kind"]: each["evidence"] for each in records if each["record"] == "fault"}
    assert evidence.keys() == set(kinds)
    assert evidence.pop("kill_relay") == {"statuses": [-9]}
    assert evidence.pop("kill_both_relays") == {"statuses": [-9, -9]}
    assert evidence.pop("drop_replies")["dropped"] >= 5
    assert all(evidence.pop(kind)["killed"] for kind in KILLS)
    assert evidence.pop("restore_backup")["entries"]
    assert evidence.pop("clock_ahead")["witness"] == "not_found"
    behind = evidence.pop("clock_behind")
    assert behind["seen"] <= behind["seconds"] < 0
    assert all(each["unavailable"] for each in evidence.values())
    [traffic] = [each for each in records if each["record"] == "traffic"]
    assert traffic["answers 1"] > 100 < traffic["answers 2"]

    operations = [each for each in records if each["record"] == "operation"]
    acknowledged = [each for each in operations if each["outcome"] == "acknowledged"]
    assert {each["operation"] for each in acknowledged} >= CALLS | OF_MACHINES
    assert {each.get("reason") for each in operations} >= {"already_claimed", "killed", "tampered"}
    assert len(acknowledged) > len(operations) / 2

    # The check needs the file alone, and fails without one entry of it.
    assert faults("check", path).stdout == done.stdout
    assert "a seed of its own" in faults("check", path, path).stderr
    next(each for each in records if each["record"] == "stored")["entries"].pop()
    records[0]["seed"] += 1
    (other := tmp_path / "other").write_text("".join(json.dumps(each) + "\n" for each in records))
    checked = faults("check", other, path)
    assert f" {2 * len(operations):,} (accept " in checked.stdout
    assert (checked.returncode, "BROKEN every chain is whole" in checked.stdout) == (1, True)
