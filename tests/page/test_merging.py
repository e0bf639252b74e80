"""One merge serves a later version, a second tab, an agent's old read and the gate."""

import pytest
from playwright.sync_api import expect

from tests.page.support import STATE, contribute, created, op, put_caret_after, read, update


@pytest.fixture
def rival(tab, new_tab, server):
    """Another device on the handoff, whose draft `tab` shows."""
    link = created(tab, server)
    tab.go_to("Draft")
    return new_tab().open(link)


def question(tab):
    return tab.page.locator(".overlap")


@pytest.mark.journey
def test_other_fields_and_lines_merge_without_a_question(tab, rival):
    tab.field("Task 2").fill("Migrate all refunds")
    put_caret_after(tab, "Document", "# Rollout")
    tab.page.keyboard.type(" pl")
    done = op("set_task_status", "Migrate refunds", status="done")
    contribute(rival, 1, done, op("append_markdown", "\nLast paragraph."))
    expect(tab.page.get_by_label("Task 2: status")).to_have_value("done")
    tab.sees("now builds on version 2")
    tab.page.keyboard.type("an")
    tab.click("Commit")
    rival.sees("Version 3 by")
    merged = read(rival)
    assert [merged["tasks"][1][key] for key in ("title", "status")] == [
        "Migrate all refunds",
        "done",
    ]
    assert merged["markdown"] == STATE["markdown"].replace("out", "out plan") + "\nLast paragraph."


def test_overlaps_are_asked_one_at_a_time_by_keyboard(tab, rival):
    tab.field("Summary").fill("Mine")
    tab.field("Task 2").fill("Refunds first")
    tab.field("Document").fill(STATE["markdown"].replace("staff", "us").replace("every", "any"))
    theirs = op("set_summary", "Theirs"), op("remove_task", "Migrate refunds")
    contribute(rival, 1, *theirs, op("replace_text", "them", find="staff"), op("add_task", "Kept"))
    tab.sees("You both changed 3 places")
    tab.page.reload()
    expect(tab.button("Commit")).to_be_disabled()
    expect(question(tab)).to_contain_text("1 of 3: Summary")
    assert tab.call("stage_working_draft", note="")["reason"] == "stale_base"
    assert tab.accessibility_findings() == []

    tab.button("Keep mine").focus()
    for place, sides, button in [
        ("Summary", ["Mine", "Theirs"], "Take theirs"),
        ("Tasks, “Migrate refunds”", ["Refunds first\nStatus: To do", "Removed"], "Keep mine"),
        ("Document, line 3", ["First us.", "First them."], "Keep both"),
    ]:
        expect(question(tab)).to_contain_text(place)
        expect(question(tab).locator(".side .value")).to_have_text(sides)
        for _ in range(5):
            if tab.page.evaluate("() => document.activeElement.textContent") != button:
                tab.page.keyboard.press("Tab")
        expect(tab.button(button)).to_be_focused()
        tab.page.keyboard.press("Enter")
    tab.click("Commit")
    rival.sees("Version 3 by")
    merged = read(rival)
    assert merged["summary"] == "Theirs"
    assert {task["title"] for task in merged["tasks"]} == {
        "Create charges",
        "Refunds first",
        "Kept",
    }
    assert "First them.\nFirst us." in merged["markdown"] and "anyone" in merged["markdown"]


@pytest.mark.parametrize("section", ["summary", "handoff_note"])
def test_a_commit_is_the_first_to_learn_of_another_version(tab, rival, section):
    tab.field("Summary").fill("Mine")
    tab.page.route("**/*wait=*", lambda route: None)
    tab.page.reload()
    expect(tab.field("Summary")).to_have_value("Mine")
    contribute(rival, 1, op(f"set_{section}", "Theirs"))
    tab.click("Commit")
    if section == "summary":
        tab.click("Take theirs")
        expect(tab.field("Summary")).to_have_value("Theirs")
        assert read(tab)["version"] == 2
    else:
        tab.sees("Version 3 by")
        assert (read(tab)["summary"], read(tab)["handoffNote"]) == ("Mine", "Theirs")
    assert not [key for key in tab.stored() if key.startswith("draft/")]


@pytest.mark.parametrize("reader", ["get_working_draft", "read_handoff"])
def test_an_edit_from_an_old_read_never_erases_a_committed_one(tab, rival, reader):
    tab.call(reader, maxChars=9_000)
    contribute(rival, 1, op("set_summary", "Committed"), op("replace_text", "all", find="everyone"))
    tab.sees("Version 2 by")
    for old in "From the old read", STATE["summary"]:
        assert update(tab, op("set_summary", old)).get("reason") == "draft_changed"
    plan = STATE["markdown"].replace("Rollout", "Plan")
    update(tab, op("set_markdown", plan))
    expect(tab.field("Document")).to_have_value(plan.replace("everyone", "all"))

    assert tab.call(reader, sections=["summary"])["summary"] == "Committed"
    assert update(tab, op("set_summary", "Committed, and more"))["status"] == "updated"


@pytest.mark.parametrize("reader", ["get_working_draft", "read_handoff"])
def test_what_the_agent_read_is_known_after_a_reload(tab, rival, reader):
    tab.call(reader, maxChars=9_000)
    contribute(rival, 1, op("set_summary", "Committed"), op("replace_text", "all", find="everyone"))
    tab.page.reload()
    tab.sees("Version 2 by")
    assert update(tab, op("set_summary", "From the old read")).get("reason") == "draft_changed"
    assert update(tab, op("set_objective", "Nobody else changed this"))["status"] == "updated"
    assert update(tab, op("append_markdown", "More"))["status"] == "updated"
    assert update(tab, op("set_markdown", STATE["markdown"])).get("reason") == "draft_changed"

    tab.call(reader, sections=["summary"])
    tab.page.reload()
    assert update(tab, op("set_summary", "Committed, and more"))["status"] == "updated"
    assert "Committed" not in tab.page.evaluate("JSON.stringify(sessionStorage)")


def test_what_the_agent_created_is_known_after_a_reload(tab, rival):
    contribute(rival, 1, op("set_summary", "Committed"))
    tab.page.reload()
    assert update(tab, op("set_summary", "From memory")).get("reason") == "draft_changed"


def test_two_tabs_that_change_one_line_at_once_ask(tab, server):
    link = created(tab, server)
    tab.go_to("Draft")
    with tab.context.expect_page() as opened:
        tab.page.evaluate("link => void (window.other = open(link))", link)
    other = opened.value
    other.get_by_role("tab", name="Draft").click()
    expect(other.get_by_label("Summary", exact=True)).to_be_visible()
    # In one task, so that neither tab can have heard of the other's edit.
    tab.page.evaluate(
        """() => [window, other].forEach((each, i) => {
          const box = each.document.querySelector(".summary textarea");
          box.value = `From tab ${i}`;
          box.dispatchEvent(new each.Event("input"));
        })"""
    )
    for page in tab.page, other:
        for text in "From tab 0", "From tab 1":
            expect(page.locator(".overlap")).to_contain_text(text)
    tab.click("Keep both")
    expect(other.locator(".overlap")).to_have_count(0)
    tab.click("Commit")
    tab.sees("Version 2 by")
    assert sorted(read(tab)["summary"].split("\n")) == ["From tab 0", "From tab 1"]


@pytest.mark.journey
def test_unrelated_writes_that_wait_on_one_base_are_both_written(tab, server):
    created(tab, server)
    tab.call("handback_settings", requireApproval=True)
    contribute(tab, 1, op("add_task", "First"), op("append_markdown", "One"))
    contribute(tab, 1, op("set_summary", "Second"), op("append_markdown", "Two"))
    tab.button("Approve").first.click()
    expect(tab.button("Approve")).to_have_count(1)
    tab.sees("Add version 3")
    tab.click("Approve")
    tab.sees("Version 3 by")
    latest = read(tab)
    assert (latest["tasks"][2]["title"], latest["summary"]) == ("First", "Second")
    assert latest["markdown"].endswith("One\nTwo")


@pytest.mark.parametrize("on_home", [False, True])
def test_a_waiting_write_that_overlaps_stays_and_asks(tab, rival, server, on_home):
    tab.call("handback_settings", requireApproval=True)
    held = contribute(tab, 1, op("set_summary", "Held"), op("add_task", "Added"))["receiptId"]
    contribute(rival, 1, op("set_summary", "First"))
    if on_home:
        tab.open(server.url).click("Approve")
    tab.sees("This write is out of date")
    expect(question(tab).locator(".side .value")).to_have_text(["Held", "First"])
    assert tab.call("get_handoff_receipt", receiptId=held)["status"] == "pending"
    assert "rebase" not in tab.page.locator("body").inner_text()
    assert tab.accessibility_findings() == []

    tab.click("Keep this", "Approve")
    rival.sees("Version 3 by")
    assert (read(rival)["summary"], read(rival)["tasks"][2]["title"]) == ("First", "Added")
    expect(tab.button("Approve")).to_have_count(0)
    assert "kept what others" in tab.call("get_handoff_receipt", receiptId=held)["warnings"][0]
