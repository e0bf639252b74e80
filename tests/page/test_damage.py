"""Hostile text, tampered versions, damaged links, and a browser or network that fails."""

import pytest
from playwright.sync_api import expect

from onward.core.state import SECTIONS
from tests.page.support import (
    HOSTILE,
    STATE,
    contribute,
    created,
    flip_a_bit,
    id_of,
    in_database,
    op,
    read,
)
from tests.support import Server


def test_no_field_runs_or_loads_anything(tab, alice):
    state = {
        name: HOSTILE if section.shape == "text" else [{section.primary: HOSTILE}]
        for name, section in SECTIONS.items()
        if section.shape != "record" and name != "attachments"
    }
    state["sources"] = [{"title": HOSTILE, "url": " javascript:ran=1"}]
    state["workspace"] = {"remote": HOSTILE}
    tab.open(alice.save(state))
    contribute(tab, 1, op("add_decision", HOSTILE, rationale=HOSTILE), note=HOSTILE)
    for view in "Handoff", "Draft", "History":
        tab.go_to(view)
        tab.sees("<script>")
        assert tab.page.locator("main :is(script, img, iframe, style, a)").count() == 0
    assert tab.page.evaluate("() => window.ran") is None
    assert "probe" not in " ".join(each.url for each in tab.requests)


def test_text_made_to_stall_the_parser_still_opens(tab, server):
    steps = "".join(">" * depth + " a\n" for depth in range(38, 0, -1))
    texts = [
        "> " * 50_000,
        "*a **b " * 60_000,
        "[" * 300_000,
        "- a\n" + "  " * 50_000 + "- b",
        "`a " * 2_600,
        steps,
    ]
    document = "\n\n".join([*texts, "The end."])
    created(tab, server, objective="Stall", openQuestions=[steps], markdown=document)
    # Playwright's search by text takes seconds on a page like this.
    expect(tab.page.locator(".piece:last-child")).to_contain_text("The end.")


def test_a_long_document_is_shown_to_its_end(tab, server):
    block = "## Part\n\nSee [the guide][g].\n\n```\ncode\n\nmore code\n```\n\n"
    created(tab, server, markdown=block * 1_000 + "[g]: https://example.org/g\n")
    expect(tab.page.locator(".document pre")).to_have_count(1_000)
    expect(tab.page.locator(".document a[href='https://example.org/g']")).to_have_count(1_000)


@pytest.mark.parametrize(("version", "column"), [(2, "body"), (2, "head"), (1, "head")])
def test_a_tampered_version_is_flagged(tab, new_tab, server, version, column):
    link = created(tab, server)
    contribute(tab, 1, op("set_summary", "Second"))
    flip_a_bit(server, link, version, column)
    reader = new_tab().open(link)
    reader.sees("The seal is broken")
    reader.sees(f"Version {version} was altered")
    expect(reader.page.locator(".seal:not(.broken)")).to_have_count(0)
    assert read(reader)["reason"] == "tampered"


def verify_an_altered_first_version(tab, server):
    link = created(tab, server)
    contribute(tab, 1, op("set_summary", "Second"))
    flip_a_bit(server, link, 1, "body")
    tab.go_to("History")
    tab.click("Verify all")
    tab.sees("Seal broken")


def test_an_old_versions_content_is_checked_when_asked_for(tab, server):
    verify_an_altered_first_version(tab, server)
    assert contribute(tab, 2, op("set_summary", "Third"))["reason"] == "tampered"


def test_the_broken_seals_banner_is_not_covered_and_covers_no_focus(new_tab, server):
    tab = new_tab(viewport={"width": 360, "height": 740})
    verify_an_altered_first_version(tab, server)
    expect(tab.button("Verify all")).to_be_enabled()
    expect(tab.page.get_by_text("Version 1 was altered")).to_have_count(1)
    tab.field("Your name in the history").focus()
    for _ in range(18):
        tab.page.keyboard.press("Shift+Tab")
        focused, banner = (tab.page.locator(each).bounding_box() for each in (":focus", ".alarm"))
        assert focused["y"] >= banner["y"] + banner["height"]


def test_a_dropped_version_is_noticed_by_a_browser_that_saw_it(tab, server):
    link = created(tab, server)
    contribute(tab, 1, op("set_summary", "Second"))
    in_database(server, "UPDATE logs SET length = 1 WHERE id = ?", id_of(link))
    tab.page.reload()
    tab.sees("version 2 is no longer there")
    tab.click("Accept the history as it is now", "Accept it")
    tab.sees("Version 1 by")


def test_a_damaged_link_names_the_cause(tab, new_tab, server):
    link = created(tab, server)
    stranger = new_tab()
    for damaged, cause in [
        (link.partition("#")[0], "has lost its key"),
        (link[:-9], "has 44 of 53 characters"),
        (link[:-9] + ("a" if link[-9] != "a" else "b") + link[-8:], "a character was changed"),
    ]:
        stranger.open(damaged).sees(cause)
    assert "/api/" not in stranger.sent()
    stranger.open(link + ").").sees("Store card numbers")
    assert stranger.page.url == link
    tab.open(link[:-9]).click("Open it with this browser's key")
    tab.sees("Store card numbers")


def test_a_key_in_the_path_is_warned_of_and_not_logged(tab, server):
    link = created(tab, server)
    key = link.partition("#")[2]
    for separator in "%23", "/", "?utm=1%2523":
        response = tab.page.goto(link.replace("#", separator))
        tab.sees("This link's key reached the relay")
        tab.sees("Store card numbers")
        assert tab.page.url == link
        assert key not in response.text() + "".join(server.log)


def test_a_draft_outlives_an_expired_handoff(tab, server):
    link = created(tab, server)
    tab.go_to("Draft")
    tab.field("Summary").fill("Hours of work")
    in_database(server, "UPDATE logs SET expires_at = 1 WHERE id = ?", id_of(link))
    tab.page.reload()
    tab.sees("its retention was shortened")
    tab.click("Start a new handoff from it", "Create handoff")
    tab.sees("Version 1 by")
    assert read(tab)["summary"] == "Hours of work"


def test_a_lost_connection_is_named_and_mends_itself(tab, tmp_path):
    with Server(tmp_path / "relay") as relay:
        created(tab, relay)
        tab.go_to("Draft")
        tab.field("Summary").fill("Typed offline")
        relay.stop(kill=True)
        tab.sees("cannot be reached")
        assert read(tab)["reason"] == "unreachable"
        tab.click("Commit", "Dismiss")
        relay.start()
        expect(tab.page.get_by_text("cannot be reached")).to_have_count(0)
        tab.click("Commit")
        tab.sees("Version 2 by")
        assert read(tab)["summary"] == "Typed offline"


def test_a_lost_reply_writes_nothing_twice(tab, server):
    def lose_reply(route):
        route.fetch()
        route.abort()

    created(tab, server)
    tab.page.route("**/entries/2", lose_reply, times=1)
    assert contribute(tab, 1, op("add_task", "Once"))["version"] == 2
    assert read(tab)["currentVersion"] == 2


def test_blocked_storage_is_named_and_the_page_still_works(tab, server):
    tab.page.add_init_script(
        "IDBFactory.prototype.open = () => { throw new DOMException('', 'SecurityError'); }"
    )
    created(tab, server)
    tab.sees("storage is blocked")
    tab.go_to("Draft")
    tab.field("Summary").fill("In memory")
    with tab.page.expect_event("dialog") as asked:
        tab.page.close(run_before_unload=True)
    asked.value.dismiss()
    tab.click("Commit")
    tab.sees("Version 2 by")


def test_plain_http_is_named(tab, server, alice):
    for url in server.url, alice.save(STATE):
        tab.open(url.replace("127.0.0.1", "plain.test")).sees("plain HTTP")
    assert tab.page.evaluate("() => onward.call('read_handoff')")["reason"] == "no_webcrypto"
