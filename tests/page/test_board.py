"""A space's board, with the command on the other side."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from playwright.sync_api import expect

from tests.page.spaces import Person, as_device, region, submit, take, waiting
from tests.page.support import HOSTILE, STATE, contribute, created, in_database, op, read

EVIDENCE = ["--evidence", "1=Five words", "--evidence", "2=It says Start now"]


@pytest.fixture
def ada(tmp_path, server):
    ada = Person(tmp_path / "ada", server)
    ada("space", "create", "Launch", "--as", "Ada")
    ada("space", "agent", "Atlas")
    return ada


@pytest.fixture
def bo(tmp_path, server, ada):
    bo = Person(tmp_path / "bo", server)
    bo("space", "join", ada.invitation(), "--as", "Bo")
    bo("space", "agent", "Muse")
    return bo


def test_the_owner_decides_on_the_board(tab, server, ada, bo):
    as_device(tab, bo.invitation("--device"))
    task = ada.ask("Atlas", "Muse", "Draft hero copy", "--file", "brand.md")
    waiting(tab).click()
    request = tab.page.get_by_role("group", name="A request that waits for you")
    for text in "Atlas (Ada's agent) asks Muse", "At most 8 words", "brand.md", "Agent generated":
        expect(request).to_contain_text(text)
    assert bo("task", "claim", task, "--agent", "Muse", status=1)["reason"] == "needs_approval"
    tab.click("Approve")
    expect(request).to_have_count(0)
    bo("task", "claim", task, "--agent", "Muse")
    tab.page.go_back()
    expect(region(tab, "In progress")).to_contain_text("Draft hero copy")

    other = ada.ask("Atlas", "Muse", "Tidy up\U000e0041")
    waiting(tab).click()
    expect(request).to_contain_text("Tidy up\\u{e0041}")
    take(tab, "Deny", Reason="Not that")
    tab.page.go_back()
    expect(region(tab, "Back with the asker")).to_contain_text("Denied")
    assert ada("task", "show", other)["state"] == "denied"

    tab.go_to("Rules")
    take(tab, "Add a rule", "Save", From="Ada", Deliverable="document")
    tab.sees("From Ada, for the deliverable “document”")
    assert ada("task", "show", ada.ask("Atlas", "Muse", "Allowed"))["state"] == "open"
    tab.click("Remove rule 1", "Remove it")
    tab.go_to("Tasks")
    expect(waiting(tab)).to_contain_text("Allowed")

    assert not any(text in tab.sent() for text in ("Not that", "Launch", "onward_inv_"))
    assert b"Not that" not in server.stored_bytes()


@pytest.mark.journey
def test_a_person_joins_asks_and_reviews(tab, server, ada, bo):
    invitation = ada.invitation()
    tab.open(server.url).page.get_by_role("link", name="Spaces").click()
    tab.field("Invitation").fill(f"Join us: <{invitation}>.")
    tab.click("Open the invitation")
    tab.field("Your name").fill("bo")
    tab.click("Join")
    tab.sees("has or had a member called bo")
    tab.field("Your name").fill(" Cy ")
    tab.click("Join")
    tab.sees("You are Cy")

    bo("space", "rule", "allow", "--from", "Cy")
    packet = {"Task": "Name it", "Deliverable": "answer", "Done when": "Short\n\nNot taken\n"}
    refused = submit(tab, "Ask", To="Muse", Context="x" * 17_000, **packet)
    expect(refused).to_contain_text("the limit is 16,384")
    tab.field("Context").fill(f"My key is onward_sk_{'a' * 103}.")
    refused.get_by_role("button", name="Ask").click()
    tab.page.get_by_role("link", name="Name it").click()
    task = tab.page.url.rpartition("/")[2]
    claimed = str(bo("task", "claim", task, "--agent", "Muse"))
    assert "human written" in claimed and "My key is [removed Space Key]." in claimed

    bo("task", "checkpoint", task, "Three ideas", "--next", "Pick one", "--agent", "Muse")
    expect(region(tab, "Checkpoints")).to_contain_text("Pick one")
    bo("task", "return", task, "First try", *EVIDENCE, "--agent", "Muse")
    take(tab, "Challenge", Reason="It is taken")
    assert "It is taken" in str(bo("task", "claim", task, "--agent", "Muse"))
    bo("task", "return", task, "Again", "--output", "**Onward**", *EVIDENCE, "--agent", "Muse")
    expect(region(tab, "Result 2").locator(".delivered strong")).to_have_text("Onward")
    take(tab, "Verify", Short=True)
    expect(region(tab, "Result 2").locator("li .tag")).to_have_text(["Verified", "Claimed"])
    take(tab, "Accept")
    assert ada("task", "show", task)["state"] == "accepted"

    tab.page.reload()
    expect(region(tab, "Route")).to_contain_text("Cy accepted it")
    tab.open(invitation).page.get_by_role("link", name="Open the board").click()
    tab.sees("You are Cy")
    tab.open(ada.invitation()).sees("has already joined, as Cy")


def test_a_person_does_a_task_and_invites(tab, new_tab, tmp_path, server, ada, bo):
    as_device(tab, bo.invitation("--device"))
    task = ada.ask("Atlas", "Bo", "Sign it off")
    waiting(tab).click()
    take(tab, "Claim")
    take(tab, "Checkpoint", Progress="Reading")
    evidence = {"Evidence: At most 8 words": "Counted", "Evidence: Clear call": "Read aloud"}
    take(tab, "Return", Summary="Signed", **evidence)
    expect(region(tab, "Result 1")).to_contain_text("Human written")
    expect(tab.button("Accept")).to_have_count(0)
    assert "Read aloud" in str(ada("task", "show", task))

    tab.page.go_back()
    tab.go_to("Members")
    tab.click("Invite a person")
    invitation = tab.page.locator(".copyable").text_content()
    new_tab().open(invitation[:-4]).sees("cut short")
    Person(tmp_path / "di", server)("space", "join", invitation, "--as", "Di")
    expect(region(tab, "Members")).to_contain_text("Di person")
    new_tab().open(tab.page.url).sees("This browser is not in that space")


def test_a_claim_lapses_on_the_board_with_no_new_event(tab, ada, bo):
    as_device(tab, ada.invitation("--device"))
    bo("space", "rule", "allow")
    task = ada.ask("Atlas", "Muse", "Go silent", "--claim-time", "2s")
    tab.page.get_by_role("link", name="Go silent").click()
    bo("task", "claim", task, "--agent", "Muse")
    tab.sees("Muse's claim lapsed")
    bo("task", "return", task, "Too slow", *EVIDENCE, "--agent", "Muse", status=1)
    expect(region(tab, "Late result 1: kept, not counted")).to_contain_text("Too slow")


def test_the_browser_follows_a_removal_and_a_removed_one_is_locked_out(tab, new_tab, ada, bo):
    as_device(tab, ada.invitation("--device"))
    removed = as_device(new_tab(), bo.invitation("--device"))
    away = as_device(new_tab(), ada.invitation("--device"))
    board = away.page.url
    away.page.goto("about:blank")
    ada("space", "share", ada("save", "-", input="# Plan\n\nShip it.")["url"])
    ada("space", "remove", "Bo")
    ada.ask("Atlas", "anyone", "After the removal")

    removed.sees("You are no longer in this space")
    removed.page.reload()
    removed.sees("You are no longer in this space")
    assert "After the removal" not in removed.page.content()
    for member in tab, away.open(board), as_device(new_tab(), ada.invitation("--device")):
        member.sees("After the removal")
    take(tab, "Ask", **{"Task": "In the new log", "Deliverable": "answer", "Done when": "Seen"})
    assert "In the new log" in str(ada("task", "list"))
    tab.go_to("Handoffs")
    tab.sees("A removed member still holds this link")
    tab.click("Plan")
    tab.sees("Ship it.")


def test_a_packet_points_to_one_version(tab, new_tab, server, ada):
    writer = new_tab()
    link = created(writer, server, **STATE, retentionDays=0)
    ada("space", "share", link)
    ada("space", "share", ada("save", "-", input="# Passing\n\nIt expires.")["url"])
    as_device(tab, ada.invitation("--device"))
    packet = {"Deliverable": "answer", "Done when": "Read"}
    take(tab, "Ask", Task="Read this", Handoff=STATE["objective"], **packet)
    take(tab, "Ask", Task="Read that", Handoff="Passing", **packet)
    contribute(writer, 1, op("set_summary", "Later"))
    board = tab.page.url

    tab.page.get_by_role("link", name="Read this").click()
    tab.click(STATE["objective"])
    tab.sees("This is version 1 of 2")
    tab.sees("View only")
    tab.open(board).page.get_by_role("link", name="Read that").click()
    tab.click("Passing")
    tab.sees("Never expires")
    assert "It expires." in read(tab)["markdown"]


def test_a_reload_reads_only_what_is_new_and_a_lost_reply_asks_once(tab, ada):
    as_device(tab, ada.invitation("--device"))
    tab.page.route("**/entries/*", lambda route: (route.fetch(), route.abort()))
    dialog = submit(tab, "Ask", **{"Task": "Once", "Deliverable": "answer", "Done when": "Done"})
    expect(dialog).to_contain_text("cannot be reached")
    dialog.get_by_role("button", name="Ask").click()
    expect(dialog).to_be_hidden()
    assert len(ada("task", "list")["tasks"]) == 1

    tab.requests.clear()
    tab.page.reload()
    tab.sees("Once")
    assert "first=5&" in tab.sent()
    assert "first=1&" not in tab.sent()


def test_the_board_and_the_command_ignore_the_same_entries(tab, ada, bo):
    as_device(tab, bo.invitation("--device"))
    packet = {"task": "Honest", "deliverable": "a", "doneWhen": ["b"], "context": "", "files": []}
    event = {"type": "ask", "id": "1", "task": "t0123456789", "to": "Muse", "packet": packet}
    honest = json.dumps(event | {"deadline": 0, "claimSeconds": 60})
    forged = honest.replace("Honest", "Forged")
    ada.append(forged, key=Ed25519PrivateKey.generate())
    ada.append(forged[:-1])
    # JavaScript alone would read the first of these, since the last of two fields wins.
    ada.append('{"id": 1e999, ' + forged[1:])
    ada.append('{"id": "0", ' + forged[1:])
    ada.append(honest)
    expect(region(tab, "Asked").get_by_role("link")).to_contain_text(["Honest"])
    assert ada("task", "show", event["task"])["packet"]["task"] == "Honest"


def test_a_shortened_history_is_noticed(tab, server, ada):
    as_device(tab, ada.invitation("--device"))
    ada.ask("Atlas", "anyone", "Dropped")
    tab.sees("Dropped")
    in_database(server, "UPDATE logs SET length = 4 WHERE id = ?", tab.page.url.rpartition("/")[2])
    tab.page.reload()
    tab.sees("differs from what this browser saw")
    tab.click("Accept the history as it is now", "Accept it")
    expect(region(tab, "Asked")).to_have_text("Asked 0")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 360)])
def test_hostile_text_stays_text_and_each_screen_passes_axe(new_tab, ada, bo, scheme, width):
    tab = new_tab(color_scheme=scheme, viewport={"width": width, "height": 3_000})

    def check():
        assert tab.accessibility_findings() == []
        assert tab.page.evaluate("() => document.documentElement.scrollWidth") <= width
        assert tab.page.locator("main :is(script, img, iframe, style)").count() == 0

    bo("space", "agent", "Echo", "--hosted")
    tab.open(bo.invitation("--device")).sees("The relay sees all of this space")
    check()
    tab.click("Join as Bo")
    task = bo.ask("Muse", "Atlas", HOSTILE, "--context", HOSTILE + "x" * 300)
    ada.ask("Atlas", "Muse", HOSTILE)
    ada("space", "rule", "allow")
    ada("task", "claim", task, "--agent", "Atlas")
    ada("task", "checkpoint", task, HOSTILE, "--next", HOSTILE, "--agent", "Atlas")
    ada("task", "return", task, HOSTILE, "--output", HOSTILE, *EVIDENCE, "--agent", "Atlas")
    expect(region(tab, "In review")).to_contain_text("<script>")
    check()
    for name in "Members", "Rules", "Handoffs":
        tab.go_to(name)
        check()
    tab.open(f"{tab.page.url}/{task}").sees("It says Start now")
    check()
    assert "probe" not in " ".join(each.url for each in tab.requests)
