"""What a next agent is told of the last steps, and that nothing it is told is out of date."""

import io

import pytest

from onward.capture.transcripts import Options, capture_file
from onward.core.briefing import brief
from tests.capture.formats import TOKEN, Claude, Codex, captured


def briefing(log, budget=8_000):
    capture = captured(log)
    return brief(capture.state, capture.conversation, budget)


def replaces(log, path, old, new):
    return log.tool("Edit", {"file_path": path, "old_string": old, "new_string": new})


def test_the_last_steps_are_in_their_true_order_with_what_came_of_them():
    log = replaces(Claude().user("Fix the totals"), "a.py", "x = 1", "x = 2")
    log.run("ruff check", "Found 1 error", True).run("git log -1 --format=%ai", "2026-01-08")
    log.tool("Grep", {"pattern": "total"}, "b.py:7: total = 0").run("rg lost", "", True)
    replaces(log, "a.py", "y = 1\nz = 1", "y = 2\nz = 1")
    assert captured(log).state["stop"]["done"].partition("in order:\n")[2].splitlines() == [
        "- edit a.py",
        "    - x = 1",
        "    + x = 2",
        "- check `ruff check`: failed",
        "- run `git log -1 --format=%ai`: succeeded",
        "    2026-01-08",
        "- search `total`",
        "    b.py:7: total = 0",
        "- search `lost`",
        "    (no output)",
        "- edit a.py",
        "    - y = 1",
        "    + y = 2",
    ]


def test_results_hold_no_secret_and_no_bulk_and_go_with_the_conversation():
    log = Claude().user("Go").run("./whoami", f"Signed in with {TOKEN}")
    replaces(log, "a.py", "old", "\n".join([f"key = '{TOKEN}'", *(f"line{n}" for n in range(99))]))
    done = captured(log).state["stop"]["done"]
    assert done.count("[redacted GitHub token]") == 2 and "line0" in done and "line1" not in done
    smaller = capture_file(io.BytesIO(log.bytes()), options=Options(conversation=False))
    assert "line0" not in str(smaller.state) and "Signed in" not in str(smaller.state)


@pytest.mark.parametrize(
    ("tool", "given", "result"),
    [
        ("Bash", {"command": "printenv DB"}, "PRIVATE"),
        ("Bash", {"command": "gh auth token"}, "PRIVATE"),
        ("Bash", {"command": "openssl rand -hex 8"}, "PRIVATE"),
        ("Bash", {"command": "grep DB .env.local"}, "DB=PRIVATE"),
        ("Bash", {"command": "cat .env; pytest | tail"}, "DB=PRIVATE\n1 failed"),
        ("Bash", {"command": "grep -rA1 BEGIN ."}, "k-1------BEGIN PRIVATE KEY-----\nk-2-PRIVATE"),
        ("Bash", {"command": "./issue"}, "q7Zr2LmX9PRIVATEvBt4KcW8nYd3HsF6jPg1"),
        ("Grep", {"pattern": "DB"}, "app/.env:3:DB=PRIVATE"),
        ("Edit", {"file_path": ".env", "old_string": "A=1", "new_string": "A=PRIVATE"}, "ok"),
    ],
)
def test_nothing_is_quoted_from_where_secrets_are_kept(tool, given, result):
    capture = captured(Claude().user("Go").tool(tool, given, result))
    assert "PRIVATE" not in f"{capture.state}{capture.conversation}"


def test_a_message_loses_reasoning_and_images_that_are_written_into_it():
    image = "![chart](data:image/png;base64," + "PRIVATE" * 50 + ")"
    capture = captured(Claude().user("Go").says(f"<think>PRIVATE</think>\nDone. {image}"))
    assert capture.conversation[-1].text.startswith("Done. ![chart]")
    assert "PRIVATE" not in f"{capture.state}{capture.conversation}"


def test_errors_are_shown_once_and_an_old_checks_output_not_at_all():
    errors = "\n".join(f"a.ts({n},1): error TS2339: no such property{'.' * 40}" for n in range(14))
    log = Claude().user("Go").run("pnpm check-types", errors, True)
    text = briefing(log.run("pnpm test", f"{errors}\nELIFECYCLE", True))
    assert [text.count(f"a.ts({n},1)") for n in range(14)] == [1] * 14
    log = Claude().user("Go").run("go test | tail", "ok  shop").user("Why is it slow?")
    assert "ok  shop" not in briefing(log)


@pytest.mark.parametrize(
    ("said", "reply", "headline"),
    [
        ("| 1 | Add refunds |\n| 2 | Fix the totals |", "2", "Fix the totals (the user chose"),
        ("a) Add refunds\nb) **Fix the totals**\n\nWhich?", "B", "Fix the totals (the user chose"),
        ("Posted. Shall I build it?", "yeah", "yeah (in reply to “Shall I build it?”)\nBefore"),
    ],
)
def test_a_short_reply_leads_with_the_work_that_it_starts(said, reply, headline):
    stop = captured(Claude().user("Write a plan").says(said).user(reply)).state["stop"]
    assert stop["request"].startswith(headline)


def test_what_was_found_since_outranks_a_message_that_the_user_disputed():
    log = Claude().user("Why is it not saved?").says("The cause is the cache. " * 100)
    log.user("That cannot be: there is no cache in a command, which starts afresh for every call.")
    found = "I was wrong about the cache. The list of files is always empty, so that " * 2
    stop = captured(log.says(found).run("ls").says("Looking further.")).state["stop"]
    assert len(stop["answering"]) <= 400 and found.strip() in stop["done"]


def test_a_moved_file_is_not_called_deleted():
    text = briefing(Claude().user("Go").run("mv todo/a.md done/ && mv b.py c.py && rm d.py"))
    for line in "a.md (moved to done/a.md)", "b.py (moved to c.py)", "d.py (deleted)":
        assert f"- {line}\n" in text
    patch = "*** Update File: a.ts\n*** Move to: b.ts"
    assert "- a.ts (moved to b.ts)" in briefing(Codex().user("Go").patch(patch))


def test_a_definition_that_an_edit_removed_is_not_said_to_be_there():
    log = Claude().user("Go").tool("Read", {"file_path": "a.py"}, "def old():\ndef kept():")
    replaces(log, "a.py", "def old():\n    pass\ndef kept():", "old()\ndef kept(\n    x,\n):")
    assert "edits touched kept; edits removed old\n" in briefing(log)
    patch = "*** Update File: a.ts\n@@\n-function old() {}\n+function fresh() {}"
    assert "edits touched fresh; edits removed old\n" in briefing(Codex().user("Go").patch(patch))


def test_a_plan_and_a_last_message_say_how_old_they_are():
    log = Claude().user("Go").plan(Build="pending").says("It still fails.")
    assert "not updated" not in briefing(log) and "came after it" not in briefing(log)
    for number in range(5):
        log.edit(f"{number}.py")
    text = briefing(log.run("pytest"))
    assert "## Plan\n\n- The agent has not updated its plan in its last 6 steps" in text
    assert "(its own claim; 6 steps came after it): It still fails." in text


def test_a_command_that_was_not_allowed_stays_in_sight_until_it_has_run():
    log = Claude().user("Go").run("git push", "The user doesn't want to proceed", True)
    assert "not allowed to run: `git push`" in captured(log.user("Now docs")).state["stop"]["done"]
    assert "not allowed" not in captured(log.run("git push")).state["stop"]["done"]


def test_a_text_that_was_cut_is_named_at_the_end():
    page = "\n\n".join(f"Rule {number} of the page, which goes on." for number in range(900))
    log = (
        Claude()
        .user("Do https://x.example/a")
        .tool("WebFetch", {"url": "https://x.example/a"}, page)
    )
    text = briefing(log)
    assert "Rule 150 " in text and "Left out: the rest of fetched pages" in text


def test_a_plan_that_was_written_out_several_times_is_shown_once():
    log = Codex().user("Plan the export")
    steps = "\n".join(f"- Step {number} of the export, told at length" for number in range(40))
    for plan in f"# First\n{steps}", f"# Second\n{steps}":
        log.add("event_msg", type="item_completed", item={"type": "Plan", "text": plan})
        log.says(f"<proposed_plan>\n{plan}\n</proposed_plan>").user(f"Think again, {plan[2:7]}")
    text = briefing(log.user("Implement the plan.").says("Starting."))
    assert text.count("Step 20 ") == 1 and "proposed_plan" not in text


def test_a_skill_of_an_earlier_turn_keeps_only_its_opening():
    log = Claude().user("Go").tool("Skill", {"skill": "notes"})
    rules = "\n\n".join(f"Rule {number}: {'be brief ' * 30}" for number in range(9))
    log.user(f"Base directory for this skill: /h\n\n{rules}", isMeta=True, sourceToolUseID="call1")
    assert "Rule 2" in briefing(log) and "Base directory" not in briefing(log)
    text = briefing(log.says("Done.").user("Now the docs"))
    assert "Rule 0" in text and "Rule 2" not in text
