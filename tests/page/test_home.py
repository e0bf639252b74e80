"""Home: the one box, and the lists of what this browser holds."""

import json

import pytest
from playwright.sync_api import expect

from tests.page.spaces import Person, as_device, region
from tests.page.support import BOX, STATE, add_handoffs, advance, created, hand_over, id_of, op
from tests.support import Server

PHONE = {"viewport": {"width": 360, "height": 740}}
CAPTURED = {
    "objective": "Mend the importer",
    "tasks": [{"title": "Ask about the Überweisung to 東京銀行"}],
    "workspace": {"remote": "git@example.org:shop/Ledger.git", "branch": "fix/csv"},
    "hops": [{"agent": "codex"}],
}


def found(tab):
    return region(tab, "Open anything").get_by_role("status")


def rows(tab):
    return region(tab, "In this browser").get_by_role("listitem")


def test_the_box_says_what_it_was_given(tab, server, alice):
    link = alice.save(STATE)
    view = alice.run("link", link, "--view").stdout
    tab.open(server.url)
    for text, saying in [
        (link, "This is a handoff's link."),
        (f"Continue from <{view.strip()}>, thanks!", "This is a handoff's link."),
        (f"> {link[:70]}\n> {link[70:]}", "This is a handoff's link."),
        (link.partition("#")[2], "This is a handoff's link."),
        (f"# Plan\n\nIt goes on from {link}", "This may be a handoff's link, or a note"),
        ("ABCD EFGH", "This is a one-shot code."),
        (f"{server.url}/abcdefgh", "This is a one-shot code."),
        ("abc-def-ghj", "This is a code that pairs"),
        (f"onward receive '{server.url}/c#abc-def-ghj'", "This is a code that pairs"),
        ("abc-def-gh", "This may be a code that pairs"),
        (f"{server.url}/s/{'a' * 26}#onward\\_inv\\_{'a' * 52}", "This is an invitation"),
        ("onward_sk_" + "a" * 40, "This is a Space Key"),
        ("Mend the login", "This is a note"),
        ("```markdown\n# Plan\n## Tasks\n- One\n```", "This is a note"),
    ]:
        tab.field(BOX).fill(text)
        expect(found(tab)).to_contain_text(saying)
    assert "/api/" not in tab.sent()
    tab.page.reload()
    expect(tab.field(BOX)).to_have_value(text)


def test_a_pasted_link_opens_and_never_becomes_a_document(tab, server, alice):
    link = alice.save(STATE)
    hand_over(tab.open(server.url), "paste", link[:-9])
    tab.sees("This link was cut short")
    expect(tab.field(BOX)).to_have_value(link[:-9])
    hand_over(tab, "paste", f"Here you go: {link}")
    tab.sees(STATE["summary"])
    assert tab.page.url == link
    assert "draft/new" not in tab.stored()


def test_a_link_that_is_pasted_alone_opens(tab, server, alice):
    hand_over(tab.open(server.url), "paste", alice.save(STATE))
    tab.sees(STATE["summary"])


def test_a_typed_one_shot_code_is_not_taken_for_one_that_pairs(tab, server):
    tab.open(f"{server.url}/codes").field("Text").fill("The staging key is in the vault")
    tab.click("Make the code")
    code = tab.page.get_by_label("The code").inner_text()
    tab.open(server.url).page.get_by_role("textbox", name="code").fill(code)
    tab.page.keyboard.press("Enter")
    tab.sees("The staging key is in the vault")


def test_a_link_to_another_relay_waits_for_a_press(tab, server, alice, tmp_path):
    link = alice.save(STATE)
    with Server(tmp_path / "other") as other:
        hand_over(tab.open(other.url), "paste", link)
        expect(found(tab)).to_contain_text("at another address")
        tab.click("Open the handoff")
        tab.sees(STATE["summary"])


def test_a_one_shot_code_is_read_on_a_press_and_its_text_outlives_a_reload(new_tab, server):
    sender, reader = new_tab().open(f"{server.url}/codes"), new_tab().open(server.url)
    sender.field("Text").fill("The staging key is in the vault")
    sender.page.reload()
    sender.click("Make the code")
    hand_over(reader, "paste", sender.page.get_by_label("The code").inner_text())
    expect(found(reader)).to_have_text("This is a one-shot code.")
    assert "/api/" not in reader.sent()
    with reader.network.holding() as answered:
        reader.page.keyboard.type("\n\n")
        answered()
    reader.sees("The staging key is in the vault")
    reader.page.reload()
    reader.sees("The staging key is in the vault")
    assert reader.sent().count("slots/take") == 1


def test_a_code_can_be_revoked_after_its_dialog_is_closed(tab, server, bob):
    created(tab, server)
    codes = []
    for _ in range(2):
        tab.click("Make a code", "Make the code")
        codes.append(tab.page.get_by_label("The code").inner_text())
        tab.click("Close")
    bob.run("get", codes[1])
    tab.open(server.url)
    expect(region(tab, "Your codes")).to_contain_text("unless it has been read")
    tab.click(f"Revoke {codes[0]}", "Revoke for good")
    tab.sees("Revoked")
    bob.run("get", codes[0], status=1)
    tab.click(f"Revoke {codes[1]}", "Revoke for good")
    tab.sees("It was gone already")
    expect(region(tab, "Your codes")).to_have_count(0)


def test_a_phone_has_the_box_beside_the_prompt_and_is_taken_to_the_form(new_tab, server):
    tab = new_tab(**PHONE).open(server.url)
    card = tab.page.locator(".card", has_text="A chatbot with no tools?")
    expect(card.get_by_role("textbox")).to_be_visible()
    card.get_by_text("A chatbot with no tools?").click()
    expect(card.get_by_role("button", name="Copy the prompt")).to_be_visible()
    card.get_by_role("textbox").fill("# Ship it\n\n## Tasks\n- Test")
    tab.click("Import")
    expect(tab.field("Objective")).to_be_in_viewport()

    tab.field(BOX).fill("# Another note")
    tab.click("Import", "Close")
    expect(tab.field(BOX)).to_have_value("# Another note")
    expect(tab.field("Objective")).to_have_value("Ship it")


def test_an_import_by_keyboard_leaves_the_focus_in_view(new_tab, server):
    tab = new_tab(**PHONE).open(server.url)
    tab.field(BOX).fill("# Ship it")
    tab.button("Import").press("Enter")
    expect(tab.field(BOX)).to_have_value("")
    heading = tab.page.get_by_role("heading", name="New handoff")
    expect(heading).to_be_focused()
    expect(heading).to_be_in_viewport(ratio=1)

    tab.field(BOX).fill("# Another note")
    tab.button("Import").press("Enter")
    tab.button("Cancel").press("Enter")
    expect(tab.button("Import")).to_be_focused()
    expect(tab.field("Objective")).to_have_value("Ship it")


def test_an_invitation_opens_from_the_box_and_home_lists_the_space(tab, server, tmp_path):
    ada = Person(tmp_path / "ada", server)
    ada("space", "create", "Launch", "--as", "Ada")
    invitation = ada.invitation("--device")
    hand_over(tab.open(server.url), "paste", f"Join us: {invitation}")
    tab.sees("Join as")
    as_device(tab, invitation).sees("This browser may erase your keys")
    region(tab.open(server.url), "Your spaces").get_by_role("link", name="Launch").click()
    expect(tab.page.get_by_role("tab", name="Tasks")).to_be_visible()
    offer = tab.open(server.url).page.get_by_role("link", name="Create a space")
    expect(offer).to_have_attribute("href", f"{server.url}/s/new")


def test_the_list_is_as_the_relay_has_it_or_else_dated(tab, server, alice):
    written, revoked = (alice.save({"objective": name}, "--expires", "1d") for name in "AB")
    for link in written, revoked:
        tab.open(link)
    tab.open(f"{server.url}/setup")
    advance(alice, written, 1, op("set_objective", "A, renamed"))
    alice.run("retention", written, "never")
    alice.run("revoke", revoked)

    tab.page.route("**/api/**", lambda route: route.abort())
    tab.page.clock.set_fixed_time(tab.page.evaluate("Date.now()") / 1000 + 3 * 86_400)
    tab.open(server.url)
    dated = "As last seen 3 days ago: version 1 · May have expired"
    expect(rows(tab)).to_contain_text([dated, dated])

    tab.page.unroute("**/api/**")
    tab.page.evaluate("dispatchEvent(new Event('online'))")
    expect(rows(tab).filter(has_text="A, renamed")).to_contain_text("Version 2 · Never expires")
    expect(rows(tab).filter(has_text="Gone from the relay")).to_have_count(1)
    assert f"words/{id_of(revoked)}" not in tab.stored()


def test_the_list_has_the_commands_facts_and_finds_what_it_finds(tab, server, alice):
    tab.open(alice.save(CAPTURED))
    own = created(tab, server)
    alice.run("read", own)
    tab.open(server.url)
    expect(rows(tab).last).to_contain_text("ledger · on fix/csv · codex · another device · ")
    expect(rows(tab).first).to_contain_text("Browser agent · this browser · ")
    for words in "uberweisung", "WEIS ask", "京銀", "fix/csv", "refunds", "ch", "ar", "the", "zzz":
        tab.page.get_by_role("searchbox").fill(words)
        titles = [each["title"] for each in alice.json("list", "--search", words)["handoffs"]]
        tab.sees(f"{len(titles)} handoff")
        assert set(rows(tab).locator("bdi").all_inner_texts()) == set(titles), words

    tab.page.get_by_role("searchbox").fill("")
    tab.click(f"Revoke {STATE['objective']}", "Revoke for good")
    expect(rows(tab)).to_have_count(1)
    assert "refunds" not in str(tab.stored())


def test_two_thousand_handoffs_cost_a_few_rows_and_a_few_requests(tab, server, alice):
    add_handoffs(tab.open(alice.save(CAPTURED)).page, 2_000)
    tab.requests.clear()
    tab.open(server.url).sees("Show more of 2,001")
    expect(rows(tab).filter(has_not_text="As last seen")).to_have_count(6)
    tab.page.get_by_role("searchbox").fill("topic1234x7")
    expect(rows(tab).locator("bdi")).to_have_text(["Handoff 1234"])
    assert tab.sent().count("/api/") < 12


@pytest.mark.parametrize("granted", [True, False])
def test_the_browser_is_asked_to_keep_an_owners_key(tab, server, alice, granted):
    tab.page.add_init_script(
        f"navigator.storage.persist = async () => (window.asked = true, {json.dumps(granted)})"
    )
    tab.open(alice.save(STATE)).open(server.url).sees("Version 1")
    assert not tab.page.evaluate("window.asked")
    created(tab, server)
    tab.page.wait_for_function("() => window.asked")
    warning = tab.page.get_by_text("This browser may erase your keys")
    expect(warning).to_have_count(0 if granted else 1)
    tab.page.get_by_role("link", name="New handoff").click()
    expect(rows(tab)).to_have_count(2)
    expect(warning).to_have_count(0 if granted else 1)
