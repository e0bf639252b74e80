"""Passing a link on: the person knows which one leaves, and can take it by keyboard."""

from playwright.sync_api import expect

from tests.page.support import created


def test_the_qr_code_is_view_only_until_it_is_switched(tab, server):
    link = created(tab, server)
    tab.click("Show QR code")
    code = tab.page.get_by_role("img", name="QR code")
    expect(code).to_have_accessible_name("QR code of the view link")
    assert link not in tab.page.get_by_role("dialog").inner_text()
    tab.click("Edit link")
    expect(code).to_have_accessible_name("QR code of the edit link")


def test_sending_says_which_link_it_sends(tab, server):
    created(tab, server)
    tab.click("Send to another device", "Send the edit link")
    expect(tab.button("Cancel the code")).to_be_visible()
    expect(tab.page.get_by_role("dialog")).to_contain_text("sends the edit link")


def test_sending_says_that_closing_it_stalls_the_other_device(tab, server):
    created(tab, server)
    tab.click("Send to another device", "Send the view-only link")
    expect(tab.page.get_by_role("dialog")).to_contain_text("closed, the other device waits")


def test_a_blocked_clipboard_leaves_the_link_selected(tab, server):
    tab.page.add_init_script("navigator.clipboard.writeText = () => Promise.reject(new Error())")
    link = created(tab, server)
    tab.button("Copy edit link").press("Enter")
    box = tab.page.get_by_role("dialog").get_by_role("textbox")
    expect(box).to_be_focused()
    assert box.evaluate("box => box.value.slice(box.selectionStart, box.selectionEnd)") == link
    assert tab.accessibility_findings() == []
    tab.page.keyboard.press("Escape")
    expect(tab.button("Copy edit link")).to_be_focused()
