"""What a newer release wrote survives the page."""

import json

from playwright.sync_api import expect

from tests import newer
from tests.newer import STATE, assert_kept
from tests.page.support import contribute, op, read

PLAIN = {"objective": "Ship the importer"}


def latest(tab):
    return json.loads(tab.download("JSON"))["versions"][-1]["state"]


def test_an_edit_keeps_it(tab, server):
    tab.open(newer.write(server)).sees("fields that this page does not know: risks, reviewed")
    assert "risks, reviewed" in read(tab)["message"]
    tab.go_to("Draft")
    expect(tab.page.get_by_label("Task 2: status")).to_have_value("cancelled")
    tab.field("Task 1").fill("Write the lexer")
    tab.field("Task 2").fill("Port it all")
    tab.field("Branch").fill("lexer")
    expect(tab.button("Review 3 changes")).to_be_visible()
    tab.click("Commit")
    tab.sees("Version 2 by")
    state = latest(tab)
    assert [task["title"] for task in state["tasks"]] == ["Write the lexer", "Port it all"]
    assert_kept(state)


def test_a_conflict_keeps_it(tab, server):
    link = newer.write(server)
    tab.open(link).go_to("Draft")
    tab.field("Task 1").fill("Write the lexer")
    tab.field("Task 2").fill("Port it all")
    theirs = STATE | {"tasks": [STATE["tasks"][0] | {"cost": 3}], "mood": "<b>calm</b>"}
    newer.write(server, theirs, to=link)
    tab.page.get_by_text("What they changed").click()
    tab.sees("From a newer Onward: mood")
    tab.sees("<b>calm</b>")
    tab.click("Keep mine", "Commit")
    tab.sees("Version 3 by")
    state = latest(tab)
    assert (state["tasks"][0]["cost"], state["mood"]) == (3, "<b>calm</b>")
    assert_kept(state)


def test_a_restore_brings_it_back_and_removes_none(tab, server):
    link = newer.write(server, PLAIN | {"mood": "calm"}, to=newer.write(server))
    tab.open(link).go_to("History")
    tab.click("Open version 1", "Restore as a new version")
    tab.sees("From a newer Onward: risks")
    tab.click("Commit as version 3")
    tab.sees("Version 3 by")
    assert latest(tab) == STATE | {"mood": "calm"}


def test_both_exports_are_imported_whole(tab, server):
    tab.open(newer.write(server))
    for data in [tab.download("JSON"), tab.download("Markdown")]:
        file = {"name": "export", "mimeType": "text/plain", "buffer": data}
        tab.open(server.url).page.locator(".dropzone input").set_input_files(file)
        tab.sees("Kept as it is")
        tab.click("Create handoff")
        tab.sees("Version 1 by")
        assert latest(tab) == STATE


def test_a_slip_is_refused_and_a_newer_entry_says_to_upgrade(tab, server):
    file = {"name": "state", "mimeType": "text/plain", "buffer": json.dumps(STATE).encode()}
    tab.open(server.url).page.locator(".dropzone input").set_input_files(file)
    tab.sees("risks: is not a known field")
    link = newer.write(server)
    change = op("set_task_status", "t1", status="cancelled")
    assert "status: is not a known value" in contribute(tab.open(link), 1, change)["problems"][0]
    newer.write(server, to=link, kind="merge")
    tab.sees("upgrade Onward")
