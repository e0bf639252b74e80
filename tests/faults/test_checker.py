"""The checker against real relays whose stores are broken, and against histories with one lie."""

import sys

import pytest

from faults import checker, history
from faults.run import Plan, run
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
        if expected in (found := broken(history.load(folder / "history"))):
            break
    assert expected in found


def calls(*operations):
    """One after the other."""
    return [
        {"record": "operation", "outcome": "acknowledged", "start": 2 * n, "end": 2 * n + 1} | each
        for n, each in enumerate(operations)
    ]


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
        return {"operation": operation, "task": "t", "by": by}

    mine, decline, theirs = step("Muse", "claim"), step("Muse", "decline"), step("Nova", "claim")
    assert broken(calls(mine, decline | UNSURE, theirs) + END) == set()
    assert broken(calls(mine, theirs, decline) + END) == {"tasks"}


def test_a_history_that_was_cut_short_proves_nothing():
    with pytest.raises(ValueError, match="no end"):
        checker.check(log_of())
