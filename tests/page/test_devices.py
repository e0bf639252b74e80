"""A browser as one of my devices, beside real ones that run the command."""

import re

import pytest
from playwright.sync_api import expect

from tests.page.devices import (
    at_home,
    enter,
    give,
    holds,
    invitation,
    names,
    note,
    paired,
    sync,
    titles,
)
from tests.page.spaces import Person, region
from tests.page.support import created, read
from tests.support import Server


@pytest.fixture
def laptop(tmp_path, server):
    return Person(tmp_path / "laptop", server)


@pytest.mark.journey
def test_a_browser_joins_shares_revokes_and_is_removed(tab, server, laptop):
    made_here = created(tab, server, objective="Made in the browser")
    made_there = note(laptop, "Made on the laptop")
    text = invitation(laptop)

    tab.open(text).sees("gets the handoffs and spaces of laptop")
    tab.sees("its 1 handoff, and whatever you make")
    assert names(laptop) == {"laptop", "invitation"}
    enter(tab, "phone")
    assert tab.page.url == f"{server.url}/d"
    assert titles(laptop) == {"Made in the browser", "Made on the laptop"}
    assert names(laptop) == {"laptop", "phone"}
    assert laptop("history", made_here)["versions"][0]["device"] == "you, on phone"

    laptop("revoke", made_here)
    laptop("sync")
    listing = at_home(tab, server)
    expect(listing).not_to_contain_text("Made in the browser")
    tab.click("Made on the laptop")
    tab.sees("you, on laptop")
    tab.sees("One of your devices signed this version")
    expect(tab.page.get_by_text("a script")).to_have_count(0)
    tab.click("Revoke", "Revoke for good")
    sync(tab)
    assert titles(laptop) == set()
    assert laptop("read", made_there, status=1)["reason"] == "gone"

    laptop("devices", "remove", "phone")
    later = note(laptop, "Written afterwards")
    laptop("sync")
    tab.open(server.url).sees("This browser was removed from your devices")
    assert not holds(tab, later)

    sent, stored = tab.sent(), server.stored_bytes().decode("latin-1")
    keys = text.partition("#")[2][30:], made_there.partition("#")[2]
    for secret in *keys, "Made on the laptop", "Made in the browser":
        assert secret not in sent
        assert secret not in stored


def test_work_is_sent_from_any_screen_without_being_asked(tab, server, laptop):
    paired(tab, laptop)
    with tab.page.expect_response(re.compile(r"/entries/\d+$")):
        link = created(tab, server, objective="Sent by itself")
    assert titles(laptop) == {"Sent by itself"}
    assert tab.page.url == link


def test_a_browser_adds_a_machine_and_a_browser(new_tab, server, laptop):
    tab = new_tab()
    link = created(tab, server, objective="From the first browser")
    tab.open(f"{server.url}/d").field("A name for this browser").fill("study")

    def invite():
        tab.click("Add a device")
        return tab.page.locator("dialog .copyable").text_content()

    laptop("devices", "join", invite(), "--name", "laptop")
    assert titles(laptop) == {"From the first browser"}
    tab.sees("laptop has joined")
    tab.click("Done")
    tab.sees("laptop is one of your devices now")

    text = invite()
    other = enter(new_tab().open(text), "phone")
    tab.sees("phone has joined")
    assert holds(other, link)
    new_tab().open(text).sees("was used by another device")
    other.open(text).sees("This browser is one of those devices already")
    assert names(laptop) == {"study", "laptop", "phone"}


def test_a_withdrawn_invitation_lets_nobody_in(tab, server, laptop):
    tab.open(f"{server.url}/d").click("Add a device")
    text = tab.page.locator("dialog .copyable").text_content()
    tab.click("Done")
    give(tab, text)
    tab.sees("This browser made that invitation")
    tab.click("Go to my devices", "Remove this invitation", "Remove it")
    tab.sees("Removed")
    assert laptop("devices", "join", text, status=1)["reason"] == "invitation_spent"


def test_an_invitation_that_cannot_be_used_changes_nothing(tab, server, tmp_path, laptop):
    tab.open(invitation(laptop)[:-9]).sees("cut short or changed")
    tab.click("Go to my devices")
    with Server(tmp_path / "other") as other:
        give(tab, invitation(Person(tmp_path / "afar", other)))
        tab.sees(f"That invitation is for {other.url}")
    assert not [key for key in tab.stored() if key.startswith("devices")]

    paired(tab, laptop)
    stranger = Person(tmp_path / "stranger", server)
    tab.open(invitation(stranger)).sees("This browser is paired already")


def test_removing_a_device_names_the_links_that_it_still_holds(tab, server, laptop):
    note(laptop, "Plans for `src/__init__.py`")
    paired(tab, laptop).click("Remove laptop", "Remove it")
    held = region(tab, "What laptop still holds")
    expect(held).to_contain_text("It may hold the links of 1 handoff")
    expect(held).to_contain_text("Plans for `src/__init__.py`")

    created(tab, server, objective="Written afterwards")
    sync(tab.open(f"{server.url}/d"))
    expect(held).not_to_contain_text("Written afterwards")
    assert laptop("sync", status=1)["reason"] == "removed"
    assert titles(laptop) == {"Plans for `src/__init__.py`"}

    tab.click("Plans for `src/__init__.py`")
    tab.sees("laptop, a device that you have removed")
    tab.sees("None of your devices signed this version")
    tab.click("Replace a leaked link", "Replace for good")
    tab.sees("The old link is dead")
    tab.open(f"{server.url}/d").sees("no live link that it holds")


def test_a_removed_browser_can_join_again(tab, laptop):
    paired(tab, laptop)
    laptop("devices", "remove", "phone")
    tab.click("Sync now")
    tab.sees("This browser was removed from your devices")
    link = note(laptop, "Written meanwhile")
    give(tab, invitation(laptop))
    enter(tab, "phone")
    assert holds(tab, link)
    assert names(laptop) == {"laptop", "phone"}


def test_rotations_are_followed_both_ways(tab, server, laptop):
    old = note(laptop, "Leaked")
    paired(tab, laptop)
    new = laptop("rotate", old)["url"]
    laptop("sync")
    tab.open(old).sees("One of your devices replaced this link")
    tab.click("Open the new link")
    expect(tab.page).to_have_url(new)

    tab.click("Replace a leaked link", "Replace for good")
    tab.sees("The old link is dead")
    newest = tab.page.url
    at_home(tab, server)
    assert not holds(tab, old)
    [row] = laptop("list")["handoffs"]
    assert laptop("link", row["reference"])["url"] == newest


def test_what_was_forgotten_here_does_not_come_back(tab, server, laptop, tmp_path):
    theirs = note(Person(tmp_path / "colleague", server), "A colleague's")
    laptop("read", theirs)
    paired(tab, laptop)
    at_home(tab, server)
    tab.click("Forget A colleague's", "Forget it")
    note(laptop, "Something new")
    laptop("sync")
    expect(at_home(tab, server)).to_contain_text("Something new")
    assert not holds(tab, theirs)


def test_a_handoff_on_a_machines_own_relay_can_be_read(tab, server, laptop):
    laptop.env["ONWARD_RELAY"] = None
    note(laptop, "Saved with no relay\n\n## Constraints\n- Never touch `a_b_c`")
    text = invitation(laptop)
    tab.open(f"{server.url}/d")
    give(tab, text)
    tab.sees("laptop names no relay")
    enter(tab, "phone").sees("It has sent nothing to this relay")

    laptop("sync", "--relay", server.url)
    at_home(tab, server)
    tab.sees("Kept on laptop")
    tab.page.get_by_role("link", name="Saved with no relay").click()
    tab.sees("Never touch `a_b_c`")
    tab.sees("you, on laptop")


def test_the_list_is_dated_while_the_relay_is_away(tab, laptop):
    paired(tab, laptop)
    tab.context.set_offline(True)
    tab.click("Remove laptop", "Remove it")
    tab.sees("cannot be reached")
    expect(region(tab, "Devices")).to_contain_text("laptop")
    expect(region(tab, "Devices")).to_contain_text("Last synced")
    tab.context.set_offline(False)
    assert names(laptop) == {"laptop", "phone"}


def test_an_agent_is_told_that_my_other_device_signed(tab, laptop):
    link = note(laptop, "Mine\n\n## Constraints\n- Keep it short")
    assert "not signed by your user's own device" in str(read(tab.open(link), budget=2000))
    paired(tab, laptop)
    assert "Your user's own device signed" in str(read(tab.open(link), budget=2000))


def test_my_spaces_are_shared_and_a_removed_device_is_shut_out(tab, server, laptop):
    laptop("space", "create", "Launch", "--as", "Ada")
    laptop("space", "agent", "Scout")
    paired(tab, laptop).click("Remove laptop", "Remove it")
    tab.sees("It is out of the space Launch")
    assert laptop("space", "show", status=1)["reason"] == "removed"
    tab.open(f"{server.url}/s").page.get_by_role("link", name="Launch").click()
    expect(tab.page.get_by_role("tab", name="Tasks")).to_be_visible()


def test_a_browsers_seat_reaches_a_machine_and_follows_a_new_key(tab, server, laptop, tmp_path):
    desk, host = Person(tmp_path / "desk", server), Person(tmp_path / "host", server)
    laptop("space", "create", "Launch", "--as", "Ada")
    desk("devices", "join", invitation(laptop), "--name", "desk")
    paired(tab, laptop)
    board = tab.another().open(f"{server.url}/s")
    board.page.get_by_role("link", name="Launch").click()
    tasks = board.page.get_by_role("tab", name="Tasks")
    expect(tasks).to_be_visible()
    laptop("devices", "remove", "desk")
    sync(tab)
    laptop("space", "agent", "Scout")
    board.go_to("Members")
    board.sees("Scout")
    board.page.close()

    host("space", "create", "Guests", "--as", "Bo")
    tab.open(host.invitation()).field("Your name").fill("Ada")
    tab.click("Join")
    expect(tab.page.get_by_role("tab", name="Tasks")).to_be_visible()
    sync(tab.open(f"{server.url}/d"))
    assert "You are Ada in Guests on this device too." in laptop("sync")["warnings"]
    tab.click("Remove laptop", "Remove it")
    tab.sees("It is out of the space Launch")
    asked = tab.page.get_by_text("onward space remove").inner_text().split()
    host(*asked[1:])
    assert laptop("space", "show", "--space", "Guests", status=1)["reason"] == "removed"
