"""What a commit says of itself is true, and it drops nothing that was typed."""

import pytest
from playwright.sync_api import expect

from tests.page.support import (
    STATE,
    contribute,
    created,
    id_of,
    in_database,
    op,
    put_caret_after,
    read,
    update,
)


@pytest.fixture
def tab(tab, server):
    created(tab, server)
    tab.go_to("Draft")
    return tab


def committed(tab, version=2):
    tab.click("Commit")
    tab.sees(f"Version {version} by")
    return read(tab)


def test_a_rejected_draft_does_not_go_out_with_the_persons_next_edit(tab):
    tab.call("handback_settings", requireApproval=True)
    update(tab, op("add_task", "Unwanted"), op("set_summary", "Unwanted", reason="Its reason"))
    tab.call("stage_working_draft", note="The agent's note")
    tab.field("Handoff note").fill("Typed before")
    tab.click("Reject")
    expect(tab.field("Task 3")).to_have_count(0)
    tab.field("Summary").fill("Mine")
    latest = committed(tab)
    assert (len(latest["tasks"]), latest["handoffNote"]) == (2, "Typed before")
    assert latest["written"]["origin"] == "human"
    assert "Its reason" not in str(latest) and "agent's note" not in str(latest)
    assert tab.call("get_handoff_receipt")["status"] == "rejected"


@pytest.mark.parametrize(
    ("removed", "status", "warned", "origin"),
    [
        (0, "created", False, "webmcp"),
        (1, "created", True, "webmcp"),
        (2, "rejected", False, "human"),
    ],
)
def test_the_receipt_and_the_byline_follow_what_stayed(tab, removed, status, warned, origin):
    tab.field("Summary").fill("Mine")
    update(tab, op("add_task", "One"), op("add_task", "Two"))
    tab.call("stage_working_draft", note="Add tasks")
    for left in range(removed):
        tab.button(f"Remove task {4 - left}").press("Enter")
    written = committed(tab)["written"]
    receipt = tab.call("get_handoff_receipt")
    assert (receipt["status"], "warnings" in receipt, written["origin"]) == (status, warned, origin)
    assert (written.get("note") == "Add tasks") == (removed < 2)
    assert ("and their agent" in written["author"]) == (removed < 2)


def test_the_agents_line_is_told_from_the_persons_in_one_text(tab):
    mine = STATE["markdown"].replace("Rollout", "Plan")
    tab.field("Document").fill(mine)
    update(tab, op("replace_text", "nobody", find="everyone"))
    tab.call("stage_working_draft", note="Narrow it")
    tab.field("Document").fill(mine)
    expect(tab.page.get_by_text("Edited by the agent")).to_have_count(0)
    assert committed(tab)["written"]["origin"] == "human"
    assert tab.call("get_handoff_receipt")["status"] == "rejected"


def test_committing_the_agents_draft_does_not_make_it_written_by_hand(tab):
    update(tab, op("add_task", "The agent's"))
    assert committed(tab)["written"]["author"] == "Browser agent"


@pytest.mark.parametrize("reload", [False, True])
def test_a_commit_whose_reply_is_lost_is_no_conflict(tab, reload):
    tab.field("Summary").fill("Sent")
    tab.call("stage_working_draft", note="")
    # So that the page hears of the version only when it asks.
    tab.page.route("**/*wait=*", lambda route: None)
    tab.page.reload()
    tab.network.lose(times=None)
    with tab.network.holding() as answered:
        tab.click("Commit")
        answered()
        tab.field("Summary").fill("Sent, and more")
    tab.sees("It may have been done all the same")
    tab.network.mend()
    if reload:
        tab.page.reload()
    assert read(tab)["summary"] == "Sent"
    tab.sees("Version 2 by")
    expect(tab.field("Summary")).to_have_value("Sent, and more")
    expect(tab.page.get_by_text("You both changed")).to_have_count(0)
    assert tab.call("get_handoff_receipt")["version"] == 2
    assert committed(tab, 3)["summary"] == "Sent, and more"


def test_an_empty_row_is_no_conflict(tab):
    tab.click("Add task")
    contribute(tab, 1, op("set_summary", "Later"))
    expect(tab.field("Summary")).to_have_value("Later")
    expect(tab.button("Commit")).to_be_disabled()
    tab.field("Task 3").fill("Filled in")
    assert committed(tab, 3)["tasks"][2]["title"] == "Filled in"


def test_a_version_that_comes_before_its_commits_reply_is_no_conflict(tab):
    tab.field("Summary").fill("Sent")
    with tab.network.holding("^PUT") as answered:
        tab.click("Commit")
        answered()
        tab.sees("Version 2 by")
        expect(tab.button("Commit")).to_have_count(0)
        tab.field("Summary").fill("Sent, and more")
    tab.sees("Committed")
    assert committed(tab, 3)["summary"] == "Sent, and more"


def test_creating_again_after_lost_replies_and_a_reload_makes_no_second_handoff(tab, server):
    tab.open(server.url).field("Objective").fill("Once")
    tab.network.lose(times=None)
    tab.click("Create handoff")
    tab.sees("It may have been done all the same")
    logs = in_database(server, "SELECT id FROM logs")
    tab.page.reload()
    tab.click("Create handoff")
    tab.sees("Version 1 by")
    assert (id_of(tab.page.url),) in logs
    assert in_database(server, "SELECT id FROM logs") == logs
    assert "draft/new" not in tab.stored()


def test_what_is_typed_while_a_handoff_is_created_becomes_its_draft(tab, server):
    tab.open(server.url).field("Objective").fill("Plan")
    with tab.network.holding() as answered:
        tab.click("Create handoff")
        answered()
        tab.field("Summary").fill("Typed meanwhile")
    tab.sees("Version 1 by")
    tab.go_to("Draft")
    expect(tab.field("Summary")).to_have_value("Typed meanwhile")
    assert "draft/new" not in tab.stored()


def test_a_note_outlives_the_edit_that_it_was_for(tab):
    tab.field("Summary").fill("Oops")
    tab.field("Note for the history").fill("A long thought")
    tab.field("Summary").fill(STATE["summary"])
    tab.page.reload()
    expect(tab.field("Note for the history")).to_have_value("A long thought")


def test_a_field_that_cannot_be_written_is_marked(tab):
    tab.field("Task 2").fill("x" * 4_003)
    tab.field("Decision 1").fill("")
    tab.click("Review 2 changes", "Commit")
    tab.sees("Correct what is marked in: Tasks, Decisions")
    expect(tab.field("Task 2")).to_be_focused()
    expect(tab.field("Task 2")).to_have_accessible_description(
        "Too long by 3: the limit is 4,000 characters."
    )
    expect(tab.field("Decision 1")).to_have_accessible_description(
        "Fill this in, or remove the row."
    )
    assert "operations[" not in tab.page.locator("body").inner_text()

    tab.field("Task 2").fill("")
    tab.sees("Empty, so committing removes it")
    tab.field("Decision 1").fill("Mended")
    assert len(committed(tab)["tasks"]) == 1


def test_a_restore_that_is_overtaken_says_so(tab):
    contribute(tab, 1, op("set_summary", "Second"))
    tab.go_to("History")
    tab.click("Open version 1", "Restore as a new version")
    expect(tab.button("Commit as version 3")).to_be_visible()
    contribute(tab, 2, op("add_task", "Meanwhile"))
    tab.click("Commit as version 3")
    expect(tab.page.get_by_role("dialog")).to_contain_text("Version 3 was committed first")
    expect(tab.page.locator("dialog del", has_text="Meanwhile")).to_be_visible()
    assert "rebase" not in tab.page.locator("body").inner_text()
    tab.button("Commit as version 4").dblclick()
    tab.sees("Version 4 by")
    expect(tab.page.get_by_role("dialog")).to_have_count(0)


def test_a_restore_that_changes_nothing_says_so(tab):
    contribute(tab, 1, op("set_summary", "Second"))
    contribute(tab, 2, op("set_summary", STATE["summary"]))
    tab.go_to("History")
    tab.click("Open version 1", "Restore as a new version")
    tab.sees("nothing to restore")
    expect(tab.button("Commit as version 4")).to_have_count(0)


def test_undo_goes_on_past_an_agents_edit_and_keeps_it(tab):
    put_caret_after(tab, "Document", "tenth")
    tab.page.keyboard.type(" or so")
    update(tab, op("replace_text", "Plan", find="Rollout"))
    tab.page.keyboard.type(" today")
    agents = STATE["markdown"].replace("Rollout", "Plan")
    for key, text in [("z", " or so"), ("z", " or"), ("z", ""), ("Shift+z", " or")]:
        tab.page.keyboard.press(f"ControlOrMeta+{key}")
        expect(tab.field("Document")).to_have_value(agents.replace("tenth", f"tenth{text}"))
    assert "tenth or." in tab.call("get_working_draft", sections=["markdown"])["markdown"]


def test_the_summary_has_a_preview(tab):
    tab.field("Summary").fill("Nearly **done**")
    tab.click("Preview the summary")
    expect(tab.page.locator(".field.summary strong")).to_have_text("done")
