"""The recovery phrase and file, for a person who has only a browser."""

import pytest
from playwright.sync_api import expect

from tests.page.devices import (
    at_home,
    enter,
    give,
    holds,
    invitation,
    note,
    phrase_shown,
    sync,
    titles,
)
from tests.page.spaces import Person, region
from tests.page.support import created, in_database
from tests.support import Server

BOX = "Link, code, invitation or note"


@pytest.fixture
def machine(tmp_path, server):
    return Person(tmp_path / "machine", server)


def new_phrase(tab, server):
    tab.open(f"{server.url}/d").click("Make a recovery phrase")
    return phrase_shown(tab)


def choose(tab, button, content):
    with tab.page.expect_file_chooser() as chooser:
        tab.click(button)
    chooser.value.set_files({"name": "saved.txt", "mimeType": "text/plain", "buffer": content})


def test_the_warning_leads_to_a_phrase_that_restores_a_new_browser(new_tab, server):
    lost = new_tab()
    created(lost, server, objective="Before the phrase")
    lost.open(server.url).page.get_by_text("This browser may erase your keys").click()
    lost.page.get_by_role("link", name="Make a recovery phrase").click()
    lost.click("Make a recovery phrase")
    phrase = phrase_shown(lost)
    lost.click("I have kept them")
    created(lost, server, objective="After the phrase")
    at_home(lost, server)
    lost.sees("Your recovery phrase")
    assert phrase[:11] not in str(lost.stored()) + lost.sent()
    lost.page.close()

    tab = new_tab().open(server.url)
    tab.field(BOX).fill(phrase.upper())
    tab.sees("This is a recovery phrase")
    tab.click("Restore from it")
    enter(tab, "new", "Restore")
    assert phrase.split()[0] not in tab.page.url
    expect(at_home(tab, server)).to_contain_text("Before the phrase")
    tab.click("Revoke After the phrase", "Revoke for good")
    tab.sees("Revoked")


def test_a_browsers_file_restores_a_machine_and_a_browser(new_tab, server, machine, tmp_path):
    lost = new_tab()
    link = created(lost, server, objective="Only in a browser")
    new_phrase(lost, server)
    content = lost.download("Download the file")
    lost.page.close()

    (file := tmp_path / "recovery.txt").write_bytes(content)
    machine.env["ONWARD_RELAY"] = None
    machine("devices", "restore", str(file), "--name", "spare")
    assert titles(machine) == {"Only in a browser"}

    # As Notepad can save it, and given where a note would go.
    tab = new_tab().open(server.url)
    choose(tab, "Choose a file", content.decode().replace("\n", "\r\n").encode("utf-16"))
    assert holds(enter(tab, "new", "Restore"), link)
    tab.sees("spare")
    machine("revoke", link)


def test_a_machines_phrase_restores_a_browser_until_it_is_replaced(new_tab, server, machine):
    link = note(machine, "From the machine")
    machine("space", "create", "Launch", "--as", "Ada")
    old = machine("devices", "recovery")["phrase"]
    tab = new_tab().open(f"{server.url}/d")
    give(tab, old[:-1])
    tab.sees("Word 9 of this recovery phrase is misspelt")
    give(tab, old)
    assert holds(enter(tab, "new", "Restore"), link)
    assert any("Launch" in seat for key, seat in tab.stored().items() if key.startswith("space/"))

    tab.click("Make a new phrase", "Make it")
    new = phrase_shown(tab)
    late = new_tab().open(f"{server.url}/d")
    give(late, old)
    late.sees("has been replaced or removed")
    late.click("Go to my devices")
    give(late, new)
    assert holds(enter(late, "later", "Restore"), link)


def test_the_phrase_outlives_the_browser_that_made_it(new_tab, server):
    lost = new_tab()
    link = created(lost, server)
    phrase = new_phrase(lost, server)
    lost.page.close()

    def restored(name):
        tab = new_tab().open(f"{server.url}/d")
        give(tab, phrase)
        assert holds(enter(tab, name, "Restore"), link)
        return tab

    second = restored("second")
    second.page.get_by_role("listitem").get_by_role("button", name="Remove").click()
    second.click("Remove it")
    expect(second.page.locator(".toast")).to_have_text("Removed")
    second.sees("Your recovery phrase was made on it")
    second.page.close()
    listed = region(restored("third"), "Devices").locator("li strong")
    expect(listed).to_have_text(["third", "second"])


def test_a_browser_that_joins_keeps_its_phrase(tab, server, machine, tmp_path):
    phrase = new_phrase(tab, server)
    note(machine, "From the machine")
    enter(tab.open(invitation(machine)), "phone")
    machine("sync")
    spare = Person(tmp_path / "spare", server)
    spare("devices", "restore", *phrase.split())
    assert titles(spare) == {"From the machine"}
    machine("devices", "recovery")
    sync(tab)
    tab.sees("A recovery phrase was made on laptop")


def test_a_phrase_of_another_relay_says_so(tab, server, tmp_path):
    with Server(tmp_path / "other") as other:
        afar = Person(tmp_path / "afar", other)
        afar("devices", "recovery", "-o", str(tmp_path / "recovery.txt"))
    content = (tmp_path / "recovery.txt").read_bytes()
    choose(tab.open(f"{server.url}/d"), "Choose a recovery file", content)
    tab.sees(f"This recovery file is for {other.url}")
    give(tab, content.decode().partition("phrase: ")[2].partition("\n")[0])
    tab.sees("has nothing for this recovery phrase")


def test_no_tool_sees_a_phrase_or_an_invitation(tab, server, machine):
    phrase, text = machine("devices", "recovery")["phrase"], invitation(machine)
    misspelt = phrase[:26] + "e" + phrase[27:]
    for secret in phrase, misspelt, f"# My notes\n\n{'Some words. ' * 100}\n\n{phrase}", text:
        tab.open(server.url).field(BOX).fill(secret)
        tab.sees("This is a")
        expect(tab.button("Import")).to_have_count(0)

    shown = new_phrase(tab, server)
    tools = tab.page.evaluate("() => onward.tools()")
    assert not [tool for tool in tools if "device" in tool["name"] or "recover" in tool["name"]]
    answers = str([tab.call(tool["name"]) for tool in tools])
    for secret in shown, phrase, text:
        assert secret[-17:] not in answers


def test_a_phrase_says_that_it_has_not_reached_the_relay(tab, tmp_path):
    with Server(tmp_path / "closed", ONWARD_CREATE_TOKENS="a-token-that-is-long-enough") as server:
        phrase = new_phrase(tab, server)
        tab.sees("This opens nothing until this browser has synced")
        token = tab.page.get_by_label("This relay's token for creating")
        token.fill("a-token-that-is-long-enough")
        token.blur()
        sync(tab)
        expect(region(tab, "Recovery")).not_to_contain_text("opens nothing")
        assert phrase_shown(tab) == phrase


def test_under_a_cap_a_visit_renews_what_the_phrase_needs(tab, tmp_path):
    with Server(tmp_path / "capped", "--max-ttl", "10d") as server:
        new_phrase(tab, server)
        tab.sees("keeps nothing unchanged for more than 10 days")
        sync(tab)
        [(fresh,)] = in_database(server, "SELECT min(expires_at) FROM logs")
        in_database(server, "UPDATE logs SET expires_at = expires_at - 6 * 86400000")
        sync(tab)
        live = in_database(server, "SELECT expires_at FROM logs WHERE length > 0")
        assert len(live) == 3
        assert min(live)[0] >= fresh
