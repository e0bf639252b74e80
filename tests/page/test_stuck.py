"""The board of a space in which nothing can be written."""

import json

import pytest
from playwright.sync_api import expect

from tests.page import test_board
from tests.page.spaces import as_device, region, submit, take
from tests.spaces import test_restores
from tests.spaces.between import flip

ada, bo, site = test_board.ada, test_board.bo, test_restores.site

STUCK = "Nothing can be changed in this space for now"
ASK = {"Task": "Mine", "Deliverable": "answer", "Done when": "Seen"}


@pytest.mark.parametrize("remedy", [("Renew the space", "Renew"), ("Remove Bo", "Remove")])
def test_it_says_who_signed_and_the_creator_gets_past_it(tab, new_tab, ada, bo, remedy):
    as_device(tab, ada.invitation("--device"))
    other = as_device(new_tab(), bo.invitation("--device"))
    ada.ask("Atlas", "anyone", "Asked before")
    bo.append(json.dumps({"type": "question", "id": "1"}))
    for each in tab, other:
        each.sees("Bo signed entry 11, which this Onward does not understand")
        expect(region(each, "Asked")).to_contain_text("Asked before")
    expect(other.page.get_by_role("button", name="Renew the space")).to_be_hidden()
    expect(submit(other, "Ask", **ASK)).to_contain_text("Bo signed entry 11")
    assert tab.accessibility_findings() == []

    tab.click(remedy[0])
    tab.page.get_by_role("dialog").get_by_role("button", name=remedy[1], exact=True).click()
    expect(tab.page.get_by_text(STUCK)).to_be_hidden()
    take(tab, "Ask", **ASK)
    assert "Mine" in str(ada("task", "list"))
    assert ("Bo" in str(ada("space", "show")["members"])) == (remedy[1] == "Renew")


def test_it_stays_before_a_damaged_removal_until_that_arrives_whole(tab, ada, bo):
    def damage(route):
        page = route.fetch().json()
        for entry in page["entries"]:
            if entry["seq"] == 8:
                flip(entry, "head")
        route.fulfill(json=page)

    board = as_device(tab, ada.invitation("--device")).page.url
    tab.page.goto("about:blank")
    ada("space", "remove", "Bo")
    tab.page.route("**/api/logs/*?*bodies=all", damage)
    tab.open(board).sees("Entry 8 of this space keeps arriving damaged")
    tab.sees("it may be out of date")
    expect(tab.page.get_by_role("button", name="Renew the space")).to_be_hidden()
    tab.page.unroute_all(behavior="wait")
    expect(tab.page.get_by_text(STUCK)).to_be_hidden(timeout=30_000)
    expect(tab.page.get_by_role("tab", name="Members")).to_contain_text("2")


def test_the_board_says_that_a_removal_was_undone_and_offers_to_repeat_it(site, tab):
    test_restores.join(site, site.bo, "Bo")
    as_device(tab, site.ada.json("space", "invite", "--device")["invitation"])
    site.back_up()
    tab.go_to("Members")
    tab.click("Remove Bo", "Remove")
    tab.sees("Removed")
    board = tab.page.url
    tab.page.goto("about:blank")
    site.restore()
    tab.open(board).click("Accept the history as it is now", "Accept it")
    tab.sees("The relay has lost the removal of Bo")
    tab.page.get_by_role("alert").get_by_role("button", name="Remove Bo").click()
    tab.click("Remove")
    expect(tab.page.get_by_text("has lost the removal")).to_be_hidden()
    assert site.bo.json("space", "show", status=1)["reason"] == "removed"


def test_a_fold_of_another_version_is_made_anew(tab, ada):
    as_device(tab, ada.invitation("--device"))
    ada.ask("Atlas", "anyone", "Really asked")
    tab.sees("Really asked")
    tab.page.evaluate(
        """async () => {
          const done = (call) => new Promise((ok) => call.onsuccess = () => ok(call.result));
          const store = (await done(indexedDB.open("onward/1 /")))
            .transaction("kept", "readwrite").objectStore("kept");
          const key = `space-fold/${location.pathname.split("/").at(-1)}`;
          const position = await done(store.get(key));
          position.state.tasks.clear();
          await done(store.put({ ...position, version: position.version + 1 }, key));
        }"""
    )
    tab.requests.clear()
    tab.page.reload()
    tab.sees("Really asked")
    assert "first=1&" in tab.sent()
