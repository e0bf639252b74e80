"""Today's page in a browser that holds what a release's page stored."""

import json

import pytest
from playwright.sync_api import expect

from tests.release.setting import URL, message_texts
from tests.release.story import ATTACHED, STATE


def storage_in(file):
    """Playwright's releases spell an encoded value in two ways, and the pinned one reads one."""

    def respelled(value):
        if not isinstance(value, list):
            return value
        kind, *rest = value
        if kind == "a":
            return {"a": [respelled(each) for each in rest]}
        pairs = zip(rest[::2], rest[1::2], strict=True)
        return {"o": [{"k": key, "v": respelled(each)} for key, each in pairs]}

    def record(fields):
        if "valueEncoded" in fields:
            fields["valueEncoded"] = respelled(fields["valueEncoded"])
        return fields

    return json.loads(file.read_bytes(), object_hook=record)


@pytest.fixture
def tab(built_page, files, new_tab):
    with files.serving():
        tab = new_tab(storage_state=storage_in(files.folder / "browser.json"))
        tab.context.clock.set_fixed_time(files.clock.now)
        yield tab
        # Before the address is free for another run's relay.
        tab.page.goto("about:blank")


def test_handoffs_settings_and_a_draft_are_kept(tab, files):
    made = files.made["browser"]
    tab.open(URL).sees("Made in the browser")
    settings = tab.call("handback_settings")["settings"]
    assert (settings["retentionDays"], settings["requireApproval"]) == (30, True)
    receipt = tab.call("get_handoff_receipt", receiptId=made["created"]["receiptId"])
    assert (receipt["status"], receipt["seal"]) == ("created", made["created"]["seal"])

    tab.click("Drafted in the browser")
    tab.go_to("Draft")
    expect(tab.field("Task 1")).to_have_value("Not committed")
    tab.click("Commit")
    tab.sees("Version 2 by")
    assert files.home("new").json("read", made["drafted"])["tasks"][0]["title"] == "Not committed"


def test_held_writes_are_done_once_approved(tab, files):
    made, new = files.made["browser"], files.home("new")
    tab.open(made["created"]["url"])
    for kind, text in ("contribute", "Held in the browser"), ("create", "Waiting in the browser"):
        card = tab.page.locator(".approval").filter(has_text=text)
        card.get_by_role("button", name="Approve", exact=True).click()
        expect(card).to_have_count(0)
        assert tab.call("get_handoff_receipt", receiptId=made["held"][kind])["status"] == "created"
    expect(tab.page.get_by_role("heading", level=1)).to_have_text("Waiting in the browser")
    assert new.json("read", tab.page.url)["objective"] == "Waiting in the browser"
    second, first = new.json("history", made["created"]["url"])["versions"]
    assert (second["changed"], second["fingerprint"]) == (["tasks"], first["fingerprint"])


def test_a_channel_carries_on(tab, files):
    name = f"Channel {files.made['browser']['channel']}"
    tab.open(f"{URL}/c").page.get_by_role("link", name=name).click()
    tab.sees("Hello, browser")
    tab.field("Message").fill("Still here")
    tab.page.keyboard.press("Enter")
    assert message_texts(files.home("cy"), "--wait") == ["Still here"]


def test_the_board_follows_the_removal_that_came_after_its_cached_fold(tab, files):
    tab.open(files.made["browser"]["board"]).sees("Draft hero copy")
    tab.page.get_by_role("link", name="Write the FAQ").click()
    tab.sees("Half done")


def test_a_handoff_that_the_command_made_opens(tab, files):
    tab.open(files.made["view"]).sees(STATE["objective"])
    tab.sees("Tell support")
    assert tab.download("Download dump.bin") == ATTACHED["dump.bin"]
