"""The second half of a double click never acts on what has come to lie under the pointer."""

from playwright.sync_api import expect

from tests.page.support import created


def second_click(tab, target):
    target.hover()
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)


def test_a_second_click_presses_nothing(tab, server):
    created(tab, server)
    gate = tab.page.get_by_role("switch")
    tab.go_to("History")
    for beneath in tab.button("Revoke"), gate, tab.page.get_by_role("link", name="New handoff"):
        second_click(tab, beneath)
    tab.click("Revoke", "Cancel")
    expect(gate).not_to_be_checked()

    gate.dblclick()
    tab.page.get_by_text("Gate: approve each agent write").click()
    expect(gate).to_be_checked()


def test_a_held_enter_key_stops_at_the_dialog_that_it_opened(tab, server):
    created(tab, server)
    tab.button("Revoke").focus()
    tab.page.keyboard.down("Enter")
    expect(tab.button("Close")).to_be_focused()
    tab.page.keyboard.down("Enter")
    tab.page.keyboard.up("Enter")
    assert tab.page.get_by_role("dialog").is_visible()
