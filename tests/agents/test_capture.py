"""What a capture holds after a real program has compacted, met its limit or been killed."""

import json
import os

from tests.agents.model import Full

RULE = "Write calc.py. Never use numpy; naïve “quotes” stay."
PLAN = {"Write calc.py": "completed", "Fix the tests": "in_progress", "Add a README": "pending"}
EDIT, FAILING = "sed -i s/one/two/ old.txt", "ls no-such-file"
LAST = "onward", "save", "--last", "--dry-run"


def pairs(state, section, key, value):
    return {item[key]: item[value] for item in state.get(section, ())}


def test_after_a_compaction_and_a_limit(machine, program):
    machine.ask(
        program,
        RULE,
        program.plan(PLAN),
        program.create(machine.project / "calc.py", "def add(a, b): return a - b\n"),
        program.shell(EDIT),
        "It is written.",
    )
    steps = Full(program.shell(FAILING)), program.shell("echo after"), program.limit
    machine.ask(program, "Now run the tests.", *steps, again=True, status=None)
    assert machine.model.summaries

    state = machine.captured()
    assert [each["text"] for each in state["requests"]] == [RULE, "Now run the tests."]
    assert pairs(state, "files", "path", "change") == {"calc.py": "added", "old.txt": "changed"}
    plan = dict(zip(PLAN, ["done", "in_progress", "todo"], strict=True))
    assert pairs(state, "tasks", "title", "status").items() >= plan.items()
    outcomes = {EDIT: "passed", FAILING: "failed", "echo after": "passed"}
    assert pairs(state, "commands", "command", "outcome") == outcomes
    assert "No such file" in json.dumps(state["commands"])
    assert "skipped" not in state["capture"]


def test_after_a_kill_in_the_middle_of_a_command(machine, program):
    os.mkfifo(begun := machine.project / "begun")
    endless = "echo > begun; tail -f /dev/null"
    machine.model.play(program.shell(EDIT), program.shell(endless))
    process = machine.start(*program.headless(RULE, again=False))
    machine.run("cat", begun)
    # A program may write its transcript a moment after the event.
    machine.until(lambda: "old.txt" in machine.run(*LAST, status=None).stdout)
    machine.kill(process)

    state = machine.captured()
    assert [each["text"] for each in state["requests"]] == [RULE]
    assert pairs(state, "files", "path", "change") == {"old.txt": "changed"}
    outcomes = pairs(state, "commands", "command", "outcome")
    assert outcomes[EDIT] == "passed" and outcomes.get(endless) not in ("passed", "failed")
