"""The page replaces a leaked link as `onward rotate` does."""

import pytest
from playwright.sync_api import expect

from tests.page.support import advance, created, id_of, in_database, op

REPLACE = "Replace for good"


def new_link(tab):
    tab.sees("The old link is dead")
    return tab.page.url


def versions(home, link):
    return home.json("history", link)["versions"][::-1]


@pytest.mark.journey
def test_the_history_and_a_draft_move_and_the_old_link_dies(tab, server, alice):
    old = created(tab, server)
    tab.go_to("Draft")
    file = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"attached"}
    tab.page.locator("input[type=file]").set_input_files(file)
    tab.click("Commit")
    tab.sees("Version 2 by")
    advance(alice, old, 2, op("set_summary", "By the command"))
    tab.sees("Version 3 by")
    tab.go_to("Draft")
    tab.field("Objective").fill("Not committed yet")
    before, exported = versions(alice, old), alice.json("export", old)

    tab.click("Replace a leaked link", REPLACE)
    new = new_link(tab)
    assert alice.json("read", old, status=1)["reason"] == "gone"
    assert alice.json("verify", new)["version"] == 3
    for was, now in zip(before, versions(alice, new), strict=True):
        assert (now["time"], now["origin"]) == (was["time"], "human")
        first = f"by “{was['author']}” ({was['origin']}, {was['fingerprint']}), seal {was['seal']}"
        assert now["note"].endswith(f"[Before the link was replaced: {first}]")
    states = [[v["state"] for v in e["versions"]] for e in (exported, alice.json("export", new))]
    assert states[0] == states[1]
    assert alice.run("read", new, "--attachment", "notes.txt").stdout.strip() == "attached"
    tab.sees("Expires in 7 days")
    tab.go_to("Draft")
    expect(tab.field("Objective")).to_have_value("Not committed yet")
    assert f"handoff/{id_of(old)}" not in tab.stored()

    tab.open(old).click("Open the new link")
    expect(tab.page).to_have_url(new)


def test_a_version_written_meanwhile_is_neither_kept_nor_lost_unasked(tab, server, bob):
    old = created(tab, server)
    tab.click("Replace a leaked link")
    tab.sees("Each version keeps")
    advance(bob, old, 1, op("set_summary", "Vandalised"))
    tab.sees("Version 2 by")
    tab.click(REPLACE)
    tab.sees("Version 2 was written meanwhile")
    assert bob.json("read", old)["version"] == 2
    tab.sees("This deletes 1 later version for good")
    tab.click(REPLACE)
    assert [each["version"] for each in versions(bob, new_link(tab))] == [1]


def test_an_interrupted_replacement_carries_on(tab, server, bob):
    old = created(tab, server)
    advance(bob, old, 1, op("set_summary", "Second"))
    tab.sees("Version 2 by")
    logs = len(in_database(server, "SELECT id FROM logs"))
    tab.network.lose("PUT .*/entries/2", times=None)
    tab.click("Replace a leaked link", REPLACE)
    tab.sees("The old link may still work")
    assert bob.json("read", old)["version"] == 2
    tab.page.reload()
    tab.click("Replace a leaked link", REPLACE)
    assert bob.json("read", new_link(tab))["summary"] == "Second"
    assert len(in_database(server, "SELECT id FROM logs")) <= logs + 1


def test_only_the_owner_is_offered_it(tab, alice):
    tab.open(alice.save({"objective": "Theirs"})).sees("replace its link or revoke it")
    expect(tab.button("Replace a leaked link")).to_have_count(0)
