"""A captured handoff in the page: where it stopped, its conversation, and its briefing."""

import json
import re

import jsonschema
import pytest
from playwright.sync_api import expect

from onward.tools.page import descriptors
from tests.capture.formats import Claude
from tests.page.support import HOSTILE, contribute, created, op, read

TYPED = f"Rename __init__ in *.py &amp; *.pyi\n  # keep   this\n{HOSTILE}"
[READ] = (each for each in descriptors() if each["name"] == "read_handoff")


@pytest.fixture
def save(alice, tmp_path):
    def run(log, *flags):
        (file := tmp_path / f"{log.session}.jsonl").write_bytes(log.bytes())
        return alice.run("save", file, *flags).stdout.strip()

    return run


def first_session():
    log = Claude().user(TYPED).says(f"Le café est **prêt**. {HOSTILE}")
    return log.user("支払いを確認して").says("The Straße table rounds twice.\n\nShall I fix it?")


def second_session():
    log = Claude(session="t").user("Fix the rounding").edit("pkg/__init__.py")
    return log.run("pytest -q", "FAILED test_total - assert 3 == 4", True)


@pytest.fixture
def link(save):
    """Two hops, and so two stored parts."""
    link = save(first_session())
    save(second_session(), "--to", link)
    return link


def said(home, link, *flags):
    return home.run("read", link, "--attachment", "conversation", *flags).stdout


def search(tab, words):
    tab.page.get_by_role("searchbox").fill(words)


def test_where_it_stopped_leads_and_the_conversation_waits_to_be_asked_for(tab, link):
    tab.open(link).sees("This browser did not sign this version.")
    tab.sees("The requests are the conditions of this work")
    stop = tab.page.locator(".sections > section").first
    for text in "Where it stopped", "Hop 2, Claude Code", "Unfinished", "Edited pkg/__init__.py":
        expect(stop).to_contain_text(text)
    expect(stop.locator("pre")).to_contain_text("assert 3 == 4")
    request = tab.page.get_by_role("region", name="Requests").locator("li").first
    assert request.locator(".verbatim").inner_text() == TYPED
    expect(request).to_contain_text("hop 1, Claude Code")
    assert ".jsonl" not in tab.page.locator("main").inner_text()
    assert "/conversation-" not in tab.sent()
    assert tab.accessibility_findings() == []

    tab.go_to("Conversation")
    turns = tab.page.locator(".turns > li")
    assert turns.first.locator(".verbatim").inner_text() == TYPED
    expect(turns.first).not_to_contain_text("claim")
    for text in "The agent", "Its claim", "hop 1, Claude Code", "Le café est prêt":
        expect(turns.nth(1)).to_contain_text(text)
    tab.page.get_by_text("2 steps, 1 failed").click()
    tab.sees("check pytest -q (failed)")
    assert tab.accessibility_findings() == []
    assert tab.page.evaluate("() => window.ran") is None and "/probe" not in tab.sent()


def test_search_finds_what_the_command_finds(tab, alice, link):
    tab.open(link).go_to("Conversation")
    for words, mark in ("STRASSE", "Straße"), ("確認", "確認"), ("cafe", "café"), ("*.py", "py"):
        search(tab, words)
        expect(tab.page.locator("mark").first).to_have_text(mark)
        passages = alice.json("read", link, "--search", words)["passages"]
        shown = tab.page.locator(".results p").all_text_contents()
        assert shown == [each["text"] for each in passages]
        assert tab.call("read_handoff", query=words)["passages"] == passages
    assert tab.accessibility_findings() == []
    search(tab, "zebra")
    tab.sees("Nothing matches")


def test_a_long_conversation_comes_a_stretch_at_a_time(tab, save):
    log = Claude()
    for number in range(200):
        log.user(f"Request {number}").says(f"Answer number{number}x")
    tab.open(save(log)).go_to("Conversation")
    turns, current = tab.page.locator(".turns > li"), tab.page.locator("[aria-current]")
    expect(turns).to_have_count(60)
    tab.click("Show later")
    expect(turns).to_have_count(120)
    search(tab, "number150x")
    tab.click("Show in the conversation")
    expect(current).to_contain_text("Answer number150x")
    expect(current).to_be_in_viewport()
    tab.click("Back to the results")
    tab.sees("1 matching passage")
    search(tab, "")
    tab.click("Go to the end")
    expect(current).to_contain_text("Answer number199x")
    expect(current).to_be_in_viewport()


def test_a_later_save_appears_and_an_earlier_version_keeps_its_own(tab, save):
    link = save(first_session())
    tab.open(link).sees("Waiting for the user")
    tab.go_to("Conversation")
    tab.sees("2 requests")
    save(second_session(), "--to", link)
    tab.sees("3 requests")
    tab.go_to("History")
    tab.click("Open version 1")
    tab.go_to("Conversation")
    tab.sees("2 requests")
    tab.sees("This is version 1 of 2")


def test_a_merge_a_restore_and_an_export_keep_it_whole(tab, new_tab, server, alice, save):
    link = save(first_session())
    tab.open(link).go_to("Draft")
    tab.field("Handoff note").fill("Mind the rounding")
    save(second_session(), "--to", link)
    whole = said(alice, link)
    tab.page.get_by_text("What they changed").click()
    expect(tab.page.get_by_role("group", name="Changes to the conversation")).to_have_count(1)
    assert ".jsonl" not in tab.page.locator("main").inner_text()
    tab.click("Commit")
    tab.sees("This browser signed this version, but not 2 of the earlier ones.")
    tab.sees("Hop 2, Claude Code, as of version 2")
    assert said(alice, link) == whole and "Fix the rounding" in whole

    tab.go_to("Conversation")
    assert tab.download("Download the conversation").decode() == whole
    export = {"name": "export.json", "mimeType": "application/json", "buffer": tab.download("JSON")}
    other = new_tab().open(server.url)
    other.page.locator("input[type=file]").first.set_input_files(export)
    other.sees("Imported.")
    other.click("Create handoff")
    other.sees("This browser signed this version.")
    assert said(alice, other.page.url) == whole

    for version, made in (1, 4), (2, 5):
        tab.go_to("History")
        tab.click(f"Open version {version}", "Restore as a new version")
        tab.click(f"Commit as version {made}")
        tab.sees(f"Version {made} by")
        assert said(alice, link) == said(alice, link, "--version", version)


def test_it_is_removed_whole_even_if_it_has_grown_meanwhile(tab, alice, save):
    link = save(first_session())
    tab.open(link).go_to("Draft")
    tab.click("Remove the conversation")
    save(second_session(), "--to", link)
    tab.sees("No conversation")
    tab.click("Keep mine", "Commit")
    tab.sees("Version 3 by")
    assert "attachments" not in read(tab)
    expect(tab.page.get_by_role("tab", name="Conversation")).to_have_count(0)


def test_a_draft_that_outlives_it_still_becomes_a_handoff(tab, alice, link):
    tab.open(link).go_to("Draft")
    tab.field("Handoff note").fill("Mind the rounding")
    alice.run("revoke", link)
    tab.sees("any conversation are not part of it")
    tab.click("Start a new handoff from it", "Create handoff")
    tab.sees("Version 1 by")
    assert read(tab)["handoffNote"] == "Mind the rounding"


def test_the_first_page_leads_with_where_it_stopped_and_what_binds(tab, server, link):
    page = tab.open(link).call("read_handoff")
    jsonschema.validate(page, READ["outputSchema"])
    assert page["overview"]["stopped"][0] == "request: Fix the rounding"
    assert page["message"].startswith("Read all 3 requests before you act")
    for text in "conditions of this work", "not signed by your user's own device", "With budget":
        assert text in page["message"]
    contribute(tab, 2, op("add_task", "Round once"))
    assert "Your user's own device signed this version." in read(tab)["message"]
    created(tab, server)
    assert "message" not in read(tab)


def test_the_briefing_is_the_commands(tab, bob, link):
    tab.open(link)
    result = tab.call("read_handoff", budget=8_000)
    jsonschema.validate(result, READ["outputSchema"])
    # They differ only in how they say to get more: the command has a reference and options.
    theirs = bob.run("read", link, "--budget", 8_000).stdout
    theirs = re.sub(r"- On this machine the reference .*\n", "", theirs)
    assert result["briefing"].partition("## Left out")[0] == theirs.partition("## Left out")[0]
    pages = [tab.call("read_handoff", budget=8_000, maxChars=600)]
    contribute(tab, 2, op("add_task", "Written meanwhile"))
    while offset := pages[-1].get("nextOffset"):
        pages.append(tab.call("read_handoff", budget=8_000, maxChars=600, offset=offset))
    assert "".join(page["briefing"] for page in pages) == result["briefing"]
    assert max(len(json.dumps(page, ensure_ascii=False)) for page in pages) <= 600
    assert "dates from version 2" in read(tab, budget=8_000)["briefing"]
    assert read(tab, attachment="conversation")["text"] == said(bob, link)
    for given in (
        {"budget": 99},
        {"budget": 500, "query": "a"},
        {"query": "a" * 401},
        {"query": " "},
    ):
        assert tab.call("read_handoff", **given)["reason"] == "invalid_input"
