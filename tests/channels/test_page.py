"""Chromium with Python, and with another Chromium."""

import pytest
from playwright.sync_api import expect

from tests.channels.support import Rows, assert_private, mistyped, running, texts, wrong
from tests.hosted.support import call, fetch
from tests.page.support import BOX
from tests.refusals import refused
from tests.support import Home

PHONE = {"viewport": {"width": 360, "height": 740}}


def shown_code(tab):
    return tab.page.locator(".pairing-code").inner_text()


def enter(tab, code):
    tab.field("Nine-letter code").or_(tab.field(BOX)).fill(code)
    tab.page.keyboard.press("Enter")


def say(tab, text):
    tab.field("Message").fill(text)
    tab.page.keyboard.press("Enter")
    expect(tab.field("Message")).to_have_value("")
    expect(tab.page.locator(".unconfirmed")).to_have_count(0)


def assert_tidy(tab):
    assert tab.accessibility_findings() == []
    assert tab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_page_opens_and_python_joins_while_it_is_closed(new_tab, device, proxy):
    tab, ben = new_tab(**PHONE).open(proxy.url), device("ben", proxy.url)
    tab.page.get_by_role("link", name="Channels").click()
    tab.click("Open a channel")
    code = shown_code(tab)
    tab.sees(f"{proxy.url}/c#{code}")
    assert_tidy(tab)
    tab.page.close()

    ben.channel_join(code)
    ben.channel_send(markup := "<img src=x onerror=alert(1)> 支払い")
    tab = tab.another().open(f"{proxy.url}/c")
    assert_tidy(tab)
    tab.page.get_by_role("link", name=f"Channel {code[:3]}").click()
    tab.sees("Paired with ben")
    tab.sees(markup)
    say(tab, "answered in the page")
    tab.sees("Not read yet")
    fetched = ben.channel_fetch()
    assert (texts(fetched), fetched.peer_read) == (["answered in the page"], 1)
    tab.sees("· Read")
    ben.channel_send("arrives live " + "x" * 200)
    tab.sees("arrives live")
    assert_tidy(tab)

    tab.click("Close channel", "Close for good")
    tab.sees("Join with a code")
    assert not [key for key, value in tab.stored().items() if key.startswith("channel/") and value]
    with refused("closed"):
        ben.channel_fetch()
    assert_private(proxy.traffic(), code, "answered in the page", "arrives live")


@pytest.mark.journey
def test_python_opens_and_the_page_joins_by_the_link(tab, ann):
    opened = ann.channel_open()
    tab.open(opened.link)
    assert ann.channel_fetch().state == "waiting"
    enter(tab, mistyped(opened.code))
    tab.sees("has a typo")
    assert "/api/" not in tab.sent()
    enter(tab, opened.link)
    say(tab, "before you confirm")
    assert opened.code not in tab.page.url
    assert texts(ann.channel_fetch()) == ["before you confirm"]
    tab.sees("Paired with ann")
    ann.channel_close()
    tab.sees("This channel was closed")
    assert not [key for key, value in tab.stored().items() if key.startswith("channel/") and value]


def test_a_wrong_code_and_a_third_joiner(new_tab, relay):
    opener, joiner = new_tab().open(f"{relay.url}/c"), new_tab().open(relay.url)
    opener.click("Open a channel")
    code = shown_code(opener)
    enter(joiner, wrong(code))
    for tab in opener, joiner:
        tab.sees("Pairing failed")
    enter(joiner.open(relay.url), code)
    joiner.sees(f"No channel waits for that code on {relay.url}")


def test_the_page_reports_tampering_and_a_hosted_peer(tab, relay):
    opened = call(relay.url, "channel_open")
    enter(tab.open(relay.url), opened["code"])
    tab.sees("The other side is hosted")
    call(relay.url, "channel_send", key=opened["key"], text="soon to be dropped")
    tab.sees("soon to be dropped")
    say(tab, "seen")
    Rows(relay).become([])
    tab.page.reload()
    tab.sees("was dropped after this browser saw it")
    tab.click("Close channel", "Close for good")
    tab.sees("Join with a code")


def test_a_resend_from_the_page_makes_no_duplicate(tab, ann, relay):
    enter(tab.open(relay.url), ann.channel_open().code)
    tab.field("Message").fill("only once")
    tab.network.lose("", times=None)
    tab.click("Send")
    tab.sees("Not confirmed by the relay")
    tab.field("Message").fill("only once")
    tab.click("Send")
    tab.network.mend()
    tab.page.reload()
    say(tab, "and then this")
    assert texts(ann.channel_fetch()) == ["only once", "and then this"]


def test_messages_typed_on_a_slow_link_stay_apart_and_outlive_a_reload(tab, ann, relay):
    enter(tab.open(relay.url), ann.channel_open().code)
    tab.field("Message").focus()
    with tab.network.holding() as answered:
        tab.page.keyboard.type("12\n5\nthanks all\nhalf writ")
        answered()
        expect(tab.page.locator(".unconfirmed p")).to_have_text(["12", "5", "thanks all"])
        tab.page.reload()
    expect(tab.field("Message")).to_have_value("half writ")
    expect(tab.page.get_by_role("log").locator("p")).to_have_text(["12", "5", "thanks all"])
    assert texts(ann.channel_fetch()) == ["12", "5", "thanks all"]
    ann.channel_close()
    tab.sees("may not have arrived")
    tab.sees("half writ")


def test_a_link_moves_from_the_command_to_a_phone_to_a_desktop_and_back(new_tab, tmp_path, proxy):
    alice, bob = (Home(tmp_path / name, ONWARD_RELAY=proxy.url) for name in ("alice", "bob"))
    link = alice.save({"objective": "Cross three devices"})
    phone, desktop = new_tab(**PHONE).open(proxy.url), new_tab().open(proxy.url)
    with running(alice, "send", link) as sender:
        enter(phone, first := sender.stdout.readline().strip())
        phone.sees("Cross three devices")
        assert (sender.wait(), phone.page.url) == (0, link)

    phone.click("Send to another device", "Send the view-only link")
    code = shown_code(phone)
    phone.sees("This code sends the view-only link")
    phone.sees("while it is closed, the other device waits")
    assert_tidy(phone)
    phone.page.keyboard.press("Escape")
    enter(desktop, code)
    desktop.sees("Receiving a link")
    phone.click("Send to another device")
    phone.sees("The link is sent")
    desktop.sees("Cross three devices")

    desktop.click("Send to another device", "Send the view-only link")
    view = alice.run("link", link, "--view").stdout
    assert bob.run("receive", shown_code(desktop)).stdout == view
    desktop.sees("The link is sent")
    for each in first, code:
        assert_private(proxy.traffic(), each, link[-52:], view.strip()[-52:])


def test_a_codes_link_tells_an_agent_what_to_run(relay):
    assert f"{relay.url}/client/onward.py channel join" in fetch(f"{relay.url}/c").text
