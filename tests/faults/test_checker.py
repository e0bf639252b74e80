"""The checker against real relays whose stores are broken, and against histories with one lie."""

import subprocess
import sys

import pytest

from faults import checker, history
from faults.checker.logs import LEAP
from faults.run import Plan, run
from tests.faults import broken_commands
from tests.support import ROOT

FLAWS = [
    ("forgets_a_write", "contribute", "kept"),
    ("forgets_a_code", "pass_code", "kept"),
    ("stores_a_write_twice", "converse", "once"),
    ("refuses_a_write_that_it_keeps", "contribute", "absent"),
    ("damages_an_old_entry", "contribute", "chains"),
    ("keeps_a_code_that_was_read", "pass_code", "codes"),
    ("lets_the_loser_of_a_race_overwrite", "delegate", "tasks"),
]


def broken(records):
    return {violation.property for violation in checker.check(records)}


@pytest.mark.anyio
@pytest.mark.parametrize(("flaw", "round_", "expected"), FLAWS)
async def test_a_broken_store_is_caught(tmp_path, monkeypatch, flaw, round_, expected):
    monkeypatch.chdir(ROOT)
    program = [sys.executable, "-m", "tests.faults.broken", flaw]
    # Some flaws do harm only if a race ends one way, so a run in which they did none is repeated.
    for seed in range(1, 6):
        plan = Plan("sqlite", operations=40, faults=0, seed=seed, teams=1, rounds=(round_,))
        (folder := tmp_path / str(seed)).mkdir()
        await run(plan, folder, folder / "history", program)
        if expected in (found := broken(history.read(folder / "history"))):
            break
    assert expected in found


async def caught_under(kind, tmp_path, **broken_part):
    plan = Plan("sqlite", operations=20, faults=1, teams=1, rounds=("contribute",), kinds=(kind,))
    await run(plan, tmp_path, tmp_path / "history", **broken_part)
    return broken(history.read(tmp_path / "history"))


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("flaw", "kind", "expected"),
    [
        ("trusts_any_clock", "clock_ahead", "leaps"),
        ("holds_to_a_stamp_from_the_future", "clock_ahead", "stamps"),
    ],
)
async def test_a_relay_that_a_clock_misleads_is_caught(tmp_path, monkeypatch, flaw, kind, expected):
    monkeypatch.chdir(ROOT)
    program = [sys.executable, "-m", "tests.faults.broken", flaw]
    assert expected in await caught_under(kind, tmp_path, program=program)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("flaw", "kind", "expected"),
    [
        ("hook_saves_nothing", "kill_hook", "saves"),
        ("sync_takes_no_automatic_save", "kill_sync_by_relay", "syncs"),
        ("sync_takes_no_automatic_save", "kill_sync_by_git", "syncs"),
        ("worker_leaves_out_the_changes", "kill_worker", "workers"),
        ("backup_cuts_a_log_short", "restore_backup", "restores"),
    ],
)
async def test_a_broken_command_is_caught(tmp_path, monkeypatch, flaw, kind, expected):
    monkeypatch.chdir(ROOT)
    assert expected in await caught_under(kind, tmp_path, flaw=getattr(broken_commands, flaw))


def test_the_checker_imports_nothing_of_the_product():
    script = "import sys, faults.checker; sys.exit('onward' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def calls(*operations):
    """One after the other."""
    return [CALL | {"start": 2 * n, "end": 2 * n + 1} | each for n, each in enumerate(operations)]


CALL = {"record": "operation", "outcome": "acknowledged", "seconds": 0, "by": "Muse"}
END = [{"record": "end"}]
UNSURE = {"outcome": "unsure", "reason": "unreachable"}
REFUSED = {"outcome": "refused", "reason": "unreachable"}


def log_of(*marks, state=None):
    entries = [
        {"seq": n, "time": n, "bytes": str(n), "hash": n, "parent": n - 1 or None, "mark": mark}
        for n, mark in enumerate(marks, 1)
    ]
    held = {"length": len(entries), "entries": entries, "state": state}
    return [{"record": "log", "log": "a"}, {"record": "stored", "log": "a"} | held]


@pytest.mark.parametrize(
    ("told", "stored", "expected"),
    [
        ({}, log_of("x"), set()),
        (UNSURE, log_of("x"), set()),
        (UNSURE, log_of(), set()),
        (UNSURE, log_of("x", "x"), {"once"}),
        (REFUSED, log_of("x"), {"absent"}),
        ({}, log_of("x", "y"), {"absent"}),
        ({"place": "another seal"}, log_of("x"), {"kept"}),
        ({}, log_of("x", state=[]), {"kept"}),
        ({}, log_of("x", state=["x", "x"]), {"once"}),
        (REFUSED | {"reason": "tampered"}, log_of(), {"answers"}),
    ],
)
def test_what_a_writer_was_told_decides_what_may_be_stored(told, stored, expected):
    write = {"operation": "contribute", "log": "a", "mark": "x"} | told
    assert broken(calls(write) + stored + END) == expected


@pytest.mark.parametrize("change", [{"parent": 9}, {"time": 0}, {"seq": 3}])
def test_an_entry_out_of_line_breaks_its_chain(change):
    records = log_of("", "")
    records[1]["entries"][1] |= change
    assert broken(records + END) == {"chains"}


def test_a_message_may_come_again_but_not_be_passed_over():
    def fetched(*numbers):
        records = log_of("1", "2")
        for entry in records[1]["entries"]:
            entry["place"] = entry["seq"]
        sent = [{"operation": "send", "mark": str(n), "place": n} for n in (1, 2)]
        got = [{"operation": "fetch", "by": "Muse", "messages": [[n, str(n)]]} for n in numbers]
        return broken(calls(*(each | {"log": "a"} for each in sent + got)) + records + END)

    assert (fetched(1, 1, 2), fetched(2), fetched(1, 2, 3)) == (set(), {"kept"}, {"kept"})


def test_only_a_reader_left_unsure_excuses_a_code_that_is_gone():
    put, get = {"operation": "put", "code": "c", "mark": "x"}, {"operation": "get", "code": "c"}
    assert broken(calls(put, get | UNSURE) + END) == set()
    assert broken(calls(put, get | REFUSED) + END) == {"kept"}


def test_a_task_changes_hands_only_after_its_holder_lets_go():
    def step(by, operation):
        return {"operation": operation, "log": "a", "task": "t", "by": by}

    mine, decline, theirs = step("Muse", "claim"), step("Muse", "decline"), step("Nova", "claim")
    assert broken(calls(mine, decline | UNSURE, theirs) + log_of() + END) == set()
    assert broken(calls(mine, theirs, decline) + log_of() + END) == {"tasks"}


@pytest.mark.parametrize(
    ("clock", "times", "expected"),
    [
        ([10, 20], (1, 15), set()),
        ([10, 20], (1, 9), {"stamps"}),
        ([10, 20], (1, 21), {"stamps"}),
        ([10, 20], (LEAP, LEAP), set()),
        ([10, 20], (2 * LEAP, 2 * LEAP), {"stamps"}),
        ([10, 20], (2 * LEAP, 15), set()),
    ],
)
def test_a_stamp_is_the_clocks_unless_the_last_was_a_little_ahead(clock, times, expected):
    records = log_of("", "x")
    for entry, time in zip(records[1]["entries"], times, strict=True):
        entry["time"] = time
    write = {"operation": "ask", "log": "a", "mark": "x", "clock": clock}
    assert broken(calls(write) + records + END) == expected


@pytest.mark.parametrize(
    ("left", "backup_began", "then", "expected"),
    [
        ("xy", 9, {}, set()),
        ("x", 2, {"outcome": "refused", "reason": "tampered"}, set()),
        ("x", 2, {"by": "Nova"}, set()),
        ("x", 2, {}, {"restores"}),
        ("x", 9, {"by": "Nova"}, {"restores"}),
        ("yx", 9, {}, {"restores"}),
        ("xy", 9, {"operation": "accept_restore"} | REFUSED, {"restores"}),
    ],
)
def test_a_restore_loses_only_later_writes_and_says_so(left, backup_began, then, expected):
    writes = calls(*({"operation": "ask", "log": "a", "mark": mark} for mark in "xy"))
    restored = log_of(*left)[1] | {"record": "restored", "backup_began": backup_began}
    after = calls({"operation": "reread", "log": "a"} | then) + log_of(*left)
    assert broken([*writes, *log_of(*"xy"), restored, *after, *END]) == expected


def on(device, operation, **fields):
    return {"operation": operation, "pair": "p", "by": device} | fields


SAVED = on("desk", "hook", marks=["x"])
SENT, TAKEN = on("desk", "sync_by_git"), on("laptop", "sync_by_git")
RESTORED = {"record": "restored", "pair": "p"}


@pytest.mark.parametrize(
    ("before", "device", "handoffs", "expected"),
    [
        ([SAVED], "desk", [["x"]], set()),
        ([SAVED], "desk", [], {"saves"}),
        ([SAVED], "desk", [["x"], ["x"]], {"saves"}),
        ([SAVED], "desk", [["x", "x"]], {"once"}),
        ([SAVED], "desk", [["x", "y"]], {"absent"}),
        ([SAVED | UNSURE], "desk", [], set()),
        ([SAVED | UNSURE | {"is_last_try": True}], "desk", [], {"saves"}),
        ([SAVED, SENT, TAKEN], "laptop", [], {"syncs"}),
        ([SAVED, TAKEN, SENT], "laptop", [], set()),
        ([SAVED, SENT | UNSURE, TAKEN], "laptop", [], set()),
        ([SAVED, SENT, RESTORED, TAKEN], "laptop", [], set()),
        ([SAVED, SENT, RESTORED, SENT, TAKEN], "laptop", [], {"syncs"}),
        ([SENT | UNSURE | {"is_last_try": True}], "desk", [], {"syncs"}),
    ],
)
def test_what_a_device_must_hold(before, device, handoffs, expected):
    assert broken(calls(*before, on(device, "look", handoffs=handoffs)) + END) == expected


RESULT = {"by": "Muse", "output": "I made x", "files": ["x"]}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"ran": ["Muse", "Muse"]}, set()),
        ({"ran": ["Muse", "Nova"]}, {"workers"}),
        ({"results": []}, {"workers"}),
        ({"results": [RESULT, RESULT]}, {"workers"}),
        ({"results": [RESULT | {"output": "I made y"}]}, {"workers"}),
        ({"worktrees": 1}, {"workers"}),
    ],
)
def test_a_task_is_run_by_one_worker_and_comes_back_once(change, expected):
    worked = {"record": "worked", "log": "a", "task": "t", "asked": "x"}
    worked |= {"results": [RESULT], "ran": ["Muse"], "worktrees": 0}
    assert broken([worked | change, *log_of(), *END]) == expected


def test_a_history_that_was_cut_short_proves_nothing():
    with pytest.raises(ValueError, match="no end"):
        checker.check(log_of())
