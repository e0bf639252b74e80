"""Writes from an old version, through the command: with --rebase, and after waiting at the gate."""

import json

import pytest

from tests.terminal import at_terminal

STATE = {
    "objective": "Ship",
    "summary": "Begun",
    "constraints": [{"id": "c1", "text": "No logs"}],
    "tasks": [{"id": "t1", "title": "Write"}],
    "markdown": "One\n\nTwo\n\nThree\n",
}


def op(name, value, **fields):
    return {"op": name, "value": value, **fields}


def contribute(home, link, *operations, flags=()):
    return home.json("contribute", link, "-", "--base", 1, *flags, input=json.dumps(operations))


def test_rebase_merges_by_field_and_by_line(alice, bob):
    link = alice.save(STATE)
    contribute(alice, link, op("set_task_status", "t1", status="done"), op("append_markdown", "4"))
    mine = op("update_task", "t1", text="Write it"), op("set_markdown", "1\n\nTwo\n\nThree\n")
    assert contribute(bob, link, *mine, flags=["--rebase"])["version"] == 3
    merged = bob.json("read", link)
    assert merged["tasks"] == [{"id": "t1", "title": "Write it", "status": "done"}]
    assert merged["markdown"] == "1\n\nTwo\n\nThree\n4"


@pytest.fixture
def link(alice):
    saved = alice.save(STATE)
    alice.run("settings", "--gate", "on")
    return saved


def test_unrelated_writes_that_wait_on_one_base_are_all_written(alice, link):
    contribute(alice, link, op("add_task", "Test"), op("append_markdown", "Four"))
    contribute(alice, link, op("set_summary", "Going"), op("append_markdown", "Five"))
    shown = at_terminal(alice, "approve", typed="y\ny\n")
    assert "is now at version 2" in shown and "Version 3 is saved" in shown
    latest = alice.json("read", link)
    assert (len(latest["tasks"]), latest["summary"]) == (2, "Going")
    assert latest["markdown"].endswith("Three\nFour\nFive")


@pytest.mark.slow
def test_a_waiting_write_that_overlaps_asks_for_each_place(alice, bob, link):
    mine = op("remove_constraint", "c1", reason="Lifted"), op("set_summary", "The agent's")
    held = contribute(alice, link, *mine, op("add_task", "Test"))["receiptId"]
    theirs = op("update_constraint", "c1", text="No traces", reason="Wider")
    contribute(bob, link, theirs, op("set_summary", "Bob's"))

    shown = at_terminal(alice, "approve", typed="y\nsaved\nlater\n")
    for text in "out of date", "1 of 2: Constraints", "No traces", "| Bob's", "| The agent's":
        assert text in shown
    assert "rebase" not in shown
    assert alice.json("receipt", held)["status"] == "pending"

    at_terminal(alice, "approve", typed="y\nsaved\nboth\n")
    latest = alice.json("read", link)
    assert (latest["constraints"][0]["text"], len(latest["tasks"])) == ("No traces", 2)
    assert latest["summary"] == "Bob's\nThe agent's"
    assert "Lifted" not in json.dumps(latest["written"])
    assert "kept what others had written" in alice.json("receipt", held)["warnings"][0]
