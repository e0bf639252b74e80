"""A handoff's screen claims nothing that did not happen."""

from playwright.sync_api import expect

from tests.page.support import STATE, contribute, created, op, read
from tests.support import Server


def retention(tab):
    return tab.page.get_by_label("Expires after")


def test_retention_shows_the_relays_answer(tab, server, alice):
    link = created(tab, server)
    tab.context.set_offline(True)
    retention(tab).select_option("Never")
    tab.sees("may have been done")
    expect(retention(tab)).to_have_value("7")
    tab.context.set_offline(False)

    tab.network.lose("PATCH", times=3)
    retention(tab).select_option("30 days")
    tab.sees("Expires in 30 days")
    expect(tab.page.get_by_text("Saving…")).to_have_count(0)
    expect(retention(tab)).to_have_value("30")

    with tab.network.holding() as answered:
        retention(tab).select_option("24 hours")
        answered()
        tab.sees("Saving…")
        retention(tab).select_option("Never")
    tab.sees("Never expires")
    assert alice.json("read", link)["expiresAt"] == "never"


def test_a_capped_retention_is_announced_and_shown_as_it_is(tab, tmp_path):
    with Server(tmp_path, "--max-ttl", "6h") as relay:
        tab.open(relay.url).field("Objective").fill("Short-lived")
        tab.click("Create handoff")
        tab.sees("at most 6 hours")
        tab.click("Dismiss the warning")
        retention(tab).select_option("Never")
        tab.sees("at most 6 hours")
        expect(retention(tab).locator("option:checked")).to_have_text("6 hours")


def test_revoking_names_the_handoff(tab, server):
    created(tab, server)
    tab.click("Revoke")
    expect(tab.page.get_by_role("dialog")).to_contain_text(f"Revoke “{STATE['objective']}”?")


def test_a_handoff_that_is_revoked_while_open_offers_nothing_that_needs_it(new_tab, server):
    owner = new_tab()
    link = created(owner, server)
    second, editor = owner.another().open(link), new_tab().open(link)
    editor.go_to("Draft")
    editor.field("Summary").fill("Typed before the end")
    owner.click("Revoke", "Revoke for good")

    expect(editor.page.get_by_text("Expires in")).to_have_count(0)
    second.sees("you revoked it in this browser")
    editor.sees("its owner or the relay's operator revoked it. Ask its sender")
    editor.sees("Your draft of this handoff is still in this browser")
    assert "sender" not in second.page.locator("main").inner_text()
    for tab in second, editor:
        tab.page.get_by_text("which only this tab still holds").click()
        tab.sees(STATE["summary"])
        shown = tab.page.locator("main").inner_text()
        assert not [each for each in ("Expires", "Draft", "Copy", "Revoke") if each in shown]
    assert STATE["summary"] in second.download("Markdown").decode()


def test_a_comparison_gives_a_status_in_plain_words(tab, server):
    created(tab, server)
    task = read(tab)["tasks"][1]["id"]
    for base, status in (1, "in_progress"), (2, "done"):
        done = contribute(tab, base, op("set_task_status", task, status=status))
        assert done["status"] == "committed", done
    tab.go_to("History")
    tab.click("Changes in version 3")
    expect(tab.page.get_by_role("dialog")).to_contain_text("Status: In progress → Done")


def test_an_old_version_has_an_address(tab, new_tab, server, alice):
    link = created(tab, server)
    for base in 1, 2:
        contribute(tab, base, op("add_task", f"Step {base}"))
    tab.go_to("History")
    tab.click("Open version 1")
    tab.sees("This is version 1 of 3")
    address = tab.page.url
    assert address == link.replace("#", "?version=1#")
    tab.page.reload()
    tab.sees("This is version 1 of 3")
    tab.click("Back to the latest")
    tab.sees("Version 3 by")
    assert tab.page.url == link
    tab.page.go_back()
    tab.sees("This is version 1 of 3")
    tab.page.go_back()
    expect(tab.button("Open version 2")).to_be_visible()

    other = new_tab().open(address)
    other.sees("This is version 1 of 3")
    other.open(address.replace("version=1", "version=9")).sees("There is no version 9")
    assert alice.json("read", address)["objective"] == STATE["objective"]


def test_a_comparison_marks_only_what_changed_and_keeps_a_rewrite_readable(tab, server):
    created(tab, server)
    added, objective = "Refunds do not.", "Ship refunds by Friday"
    summary = op("set_summary", f"{STATE['summary']}\n{added}")
    contribute(tab, 1, summary, op("set_objective", objective))
    tab.go_to("History")
    tab.click("Changes in version 2")
    dialog = tab.page.get_by_role("dialog")
    expect(dialog.locator("del")).to_have_text([STATE["objective"]])
    expect(dialog.locator("ins")).to_have_text([objective, added])
