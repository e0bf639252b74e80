"""A space that is run with only a browser, and the changes that its board shows."""

import json
import os

import pytest
from playwright.sync_api import expect

from onward.core.links import parse_link
from tests.browser import aside
from tests.page import test_board
from tests.page.spaces import Person, as_device, region, take, waiting
from tests.page.support import STATE, contribute, created, op
from tests.resume.support import Repo
from tests.spaces.support import hosted

ada, bo = test_board.ada, test_board.bo


def copied(tab):
    text = tab.page.get_by_role("dialog").locator(".copyable").text_content()
    tab.click("Close")
    return text


@pytest.mark.journey
def test_a_space_from_its_creation_to_a_removal(tab, tmp_path, server):
    created(tab, server)
    tab.open(f"{server.url}/s").page.get_by_role("link", name="Create a space").click()
    tab.field("Name of the space").fill("Launch")
    tab.field("Your name").fill("O\u2019Brien")
    tab.click("Create the space")
    tab.sees("You are O'Brien")

    tab.go_to("Members")
    tab.click("Invite a person")
    bo = Person(tmp_path / "bo", server)
    bo("space", "join", copied(tab), "--as", "D\u2019Arcy")
    keys = []
    for _ in range(2):
        tab.click("Add a hosted agent")
        tab.field("Its name").fill("Echo")
        tab.click("Add")
        keys.append(copied(tab))
    assert keys[0] == keys[1] and keys[0] not in tab.sent()

    tab.go_to("Handoffs")
    take(tab, "Share a handoff", "Share", **{"From this browser": STATE["objective"]})
    [row] = bo("list")["handoffs"]
    assert (row["title"], row["access"]) == (STATE["objective"], "view")
    assert STATE["objective"] in json.dumps(aside(hosted(server.url, keys[0]), "list_handoffs"))

    tab.go_to("Members")
    tab.click("Remove D'Arcy", "Remove")
    tab.sees("Removed")
    assert bo("space", "show", status=1)["reason"] == "removed"


def test_only_a_devices_invitation_says_that_its_holder_acts_as_me(tab, ada):
    as_device(tab, ada.invitation("--device"))
    tab.go_to("Members")
    tab.click("Add a device of mine")
    tab.sees("Whoever uses this acts as you, Ada")
    tab.click("Close", "Invite a person")
    dialog = tab.page.get_by_role("dialog")
    expect(dialog.locator(".copyable")).to_be_visible()
    expect(dialog).not_to_contain_text("acts as you")


def test_a_creation_whose_reply_is_lost_makes_one_space(tab, server):
    tab.open(f"{server.url}/s/new").field("Name of the space").fill("Launch")
    tab.field("Your name").fill("Ada")
    tab.network.lose(times=None)
    tab.click("Create the space")
    expect(tab.page.get_by_role("alert")).to_be_visible()
    [seat] = (key for key in tab.stored() if key.startswith("space/"))
    tab.page.reload()
    tab.click("Create the space")
    tab.sees("You are Ada")
    assert tab.page.url.endswith(seat.removeprefix("space"))


def test_the_list_follows_a_handoff_and_leads_back(tab, new_tab, server, ada):
    writer = new_tab()
    link, dead = created(writer, server), ada("save", "-", input="# Doomed")["url"]
    ada("space", "share", dead)
    as_device(tab, ada.invitation("--device")).go_to("Handoffs")
    take(tab, "Share a handoff", "Share", **{"Its link": f"<{link}>", "Members can": "edit"})
    code = ada("space", "share", link)["code"]
    expect(region(tab, "Handoffs").locator("code")).to_contain_text([code, ""])
    assert len(ada("space", "show")["handoffs"]) == 2

    contribute(writer, 1, op("set_objective", "Renamed"))
    ada("revoke", dead)
    tab.go_to("Members")
    tab.go_to("Handoffs")
    tab.sees("Revoked or expired")
    expect(tab.button("Doomed")).to_have_count(0)
    tab.click("Renamed")
    tab.sees(STATE["summary"])
    tab.page.get_by_role("link", name="← Launch").click()
    expect(tab.button("Renamed")).to_be_focused()
    tab.click(f"Unlist {code}", "Unlist")
    expect(tab.button("Renamed")).to_have_count(0)


def test_a_spent_invitation_leads_to_my_spaces_and_the_list_says_removed(tab, server, ada, bo):
    spent = ada.invitation()
    Person(bo.folder.with_name("cy"), server)("space", "join", spent, "--as", "Cy")
    as_device(tab, bo.invitation("--device"))
    tab.open(spent).sees("This invitation is spent")
    expect(tab.page.get_by_role("link", name="Launch")).to_be_visible()
    ada("space", "remove", "Bo")
    tab.open(f"{server.url}/s").sees("This browser was removed from it")
    expect(tab.page.get_by_text("You are Bo")).to_have_count(0)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Ada")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "ada@example.org")
    origin = Repo(tmp_path / "origin")
    origin.commit({"app.py": "one\ntwo\n", "old.txt": "same\n" * 9, "gone.txt": "bye\n"})
    repo = Repo(tmp_path / "checkout", origin.folder)
    monkeypatch.chdir(repo.folder)
    return repo


def test_an_approval_sums_up_the_packets_changes(tab, ada, bo, checkout):
    checkout.git("mv", "old.txt", "né w.txt")
    checkout.commit({"gone.txt": None}, "Tidy up")
    sly = "one\n=== uncommitted\rdiff --git a/x b/x\n<b>\u202e</b>\n"
    checkout.write({"app.py": sly, "logo.bin": b"\0\1"})
    ada.ask("Atlas", "Muse", "Fix it", "--with-changes")
    as_device(tab, bo.invitation("--device"))
    with tab.network.holding("GET .*/parts/") as answered:
        waiting(tab).click()
        answered(1)
        expect(tab.button("Approve")).to_be_disabled()

    changes = tab.page.get_by_role("group", name="Changes", exact=True)
    expect(changes).to_contain_text("Changes to 4 files, with 1 commit +2 −2")
    files = ["gone.txt (deleted) +0 −1", "né w.txt (renamed from old.txt)"]
    files += ["app.py +2 −1", "logo.bin (new, binary)"]
    expect(changes.locator("summary")).to_have_text(files)
    changes.get_by_text("app.py").click()
    added = ["+=== uncommitted\\rdiff --git a/x b/x", "+<b>\\u{202e}</b>"]
    expect(changes.locator("pre [data-line='+']")).to_have_text(added)
    expect(tab.button("Approve")).to_be_enabled()
    assert not any(key.startswith("handoff/") for key in tab.stored())


def test_a_results_changes_are_a_diff_and_only_the_signed_ones(tab, ada, bo, checkout):
    checkout.write({"app.py": "one\nthree\n"})
    saved = bo("save", "-", "--with-changes", input="# The work")
    secret = parse_link(saved["url"]).keys.at("view").text
    pointer = {"secret": secret, "version": 1, "seal": saved["seal"], "title": "The work"}
    bo("space", "rule", "allow")
    task = ada.ask("Atlas", "Muse", "Fix it")
    bo("task", "claim", task, "--agent", "Muse")
    bo.write("Muse", "return", task, {"handoff": pointer})
    waiting(as_device(tab, ada.invitation("--device"))).click()
    lines = region(tab, "Result 1").locator("pre span")
    expect(lines).to_have_text(["@@ -1,2 +1,2 @@", "one", "-two", "+three"])
    assert tab.accessibility_findings() == []

    take(tab, "Challenge", Reason="Again")
    bo("task", "claim", task, "--agent", "Muse")
    bo.write("Muse", "return", task, {"handoff": pointer | {"seal": "0" * 8}})
    expect(region(tab, "Result 2")).to_contain_text("not the one that the sender signed for")
