"""Work is saved as it goes."""

import subprocess
import sys

import pytest

import onward
from onward import event_loop
from onward.actions import gate, receipts
from onward.client.device import Device
from onward.hooks.sessions import Notes
from onward.locks import Lock
from tests.hooks.support import HOOK, in_background, settle, stored_bytes
from tests.mcp_agent import stdio_agent
from tests.resume.support import TOKEN
from tests.support import Home, Server

RULE = "Never use numpy; the board has no room for it."


def saved(home):
    """Each handoff's state, by reference."""
    with onward.Client(home=home.folder) as client:
        return {row.reference: client.read(row.reference).state for row in client.handoffs()}


def requests(state):
    return [each["text"] for each in state["requests"]]


def approve(home):
    async def work():
        person = Device.open("human", home=home.folder)
        results = [await gate.decide(person, e.receipt_id, "approve") for e in gate.held(person)]
        await person.aclose()
        return [each["status"] for each in results]

    return event_loop.run(work())


def reads(session, link):
    command = f"onward read {link} --budget 7000"
    briefing = session.home.run(*command.split()[1:]).stdout
    return session.uses("Bash", {"command": command}, briefing)


def test_a_first_save_that_was_cut_short_leaves_the_session_one_handoff(home, begin, monkeypatch):
    session = begin().asks(RULE).answers()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(receipts, "settle", lambda *_: sys.exit())
        session.save_here()
    [reference] = saved(home)
    session.asks("Go on.").answers().save_here()
    assert {key: requests(state) for key, state in saved(home).items()} == {
        reference: [RULE, "Go on."]
    }


def test_each_reading_gets_the_latest_turn_under_one_reference(home, begin):
    session = begin().asks(RULE).answers().save_here()
    [reference] = saved(home)
    for number in range(1, 7):
        session.asks(f"Step {number}").answers().save_here()
        if number % 3 == 0:
            assert requests(saved(home)[reference])[-1] == f"Step {number}"
    assert list(saved(home)) == [reference]
    assert home.json("verify", reference)["version"] == 3


@pytest.mark.slow
def test_many_saves_store_at_most_three_times_what_one_does(home, begin, tmp_path, monkeypatch):
    session = begin()
    for number in range(40):
        session.takes_a_turn(number).save_here()
    sizes = [stored_bytes(home)]
    [state] = saved(home).values()
    sizes.append(stored_bytes(home))
    once = Home(tmp_path / "once")
    monkeypatch.setenv("ONWARD_HOME", str(once.folder))
    session.save_here()
    assert requests(state) == requests(*saved(once).values()) and len(state["requests"]) == 40
    (least := Home(tmp_path / "least")).save({"objective": "What any home costs"})
    assert max(sizes) - stored_bytes(least) <= 3 * (stored_bytes(once) - stored_bytes(least))


@pytest.mark.slow
def test_one_save_waits_and_the_rest_leave_it_to_that_one(home, begin):
    session = begin()
    Notes(session.id).begin()
    with Lock(Notes(session.id).folder / "saving") as running:
        assert running.acquire(0)
        for number in range(6):
            assert session.asks(f"Step {number}").answers().hook("turn") == ""
        while len(in_background(home)) > 1:
            pass
        assert len(in_background(home)) == 1 and not saved(home)
    settle(home)
    [state] = saved(home).values()
    assert len(state["requests"]) == 6


def test_the_hook_after_a_turn_imports_next_to_nothing(home, begin):
    def imported(*words):
        command = [sys.executable, "-X", "importtime", *words]
        done = subprocess.run(command, input=begin().event(), env=home.env, capture_output=True)
        return {line.split()[-1] for line in done.stderr.decode().splitlines()}

    for way_in in ("onward.hooks",), ("onward", "hook"):
        loaded = imported("-m", *way_in, "turn") - imported("-c", "import runpy")
        assert "onward.hooks.entry" in loaded
        assert {name for name in loaded if not name.startswith("onward")} == set()
    settle(home)


def test_a_session_that_reads_the_briefing_adds_a_hop_and_another_does_not(home, begin):
    begin().asks(RULE).save_here()
    [reference] = saved(home)
    second = reads(begin().asks("continue"), reference).answers().save_here()
    reads(begin().asks("Go on, and add a README."), reference).save_here()
    second.asks("And a licence.").save_here()
    begin().asks("What time is it in Lima?").answers().save_here()
    busy = begin().asks("Rename b.txt").uses("Write", {"file_path": "d.txt", "content": "b"})
    reads(busy, reference).save_here()

    states = saved(home)
    joined = requests(states.pop(reference))
    assert joined == [RULE, "continue", "Go on, and add a README.", "And a licence."]
    assert sorted(map(requests, states.values())) == [
        ["Rename b.txt"],
        ["What time is it in Lima?"],
    ]


@pytest.mark.slow
def test_nothing_goes_to_a_chosen_relay_even_after_a_briefing_from_it(home, begin, tmp_path):
    with Server(tmp_path / "relay") as relay:
        home.run("relay", "use", relay.url)
        link = home.save({"objective": "Port it", "constraints": [{"text": RULE}]})
        [theirs] = saved(home)
        session = reads(begin().asks("continue"), link).answers().save_here()
        session.asks("And test it.").save_here()
        assert home.json("verify", link)["version"] == 1
        rows = {row["reference"]: row["relay"] for row in home.json("list")["handoffs"]}
        [ours] = rows.keys() - {theirs}
        state = saved(home)[ours]
    assert rows[ours] != relay.url
    assert state["constraints"][0]["text"] == RULE
    assert requests(state) == ["continue", "And test it."]


def test_changes_are_saved_only_once_chosen(home, begin, sender):
    def attached():
        [state] = saved(home).values()
        return "changes.diff" in [each["name"] for each in state["attachments"]]

    sender.write({"b.txt": "changed\n"})
    home.run("setup", "claude", "--auto")
    session = begin().asks(RULE).save_here()
    assert not attached()
    home.run("setup", "claude", "--auto", "--with-changes")
    session.answers().save_here()
    assert attached()


def test_the_gate_holds_one_write_for_a_session(home, begin):
    home.run("settings", "--gate", "on")
    session = begin()
    for first, status in (0, "created"), (3, "committed"):
        before = saved(home)
        for number in range(first, first + 3):
            session.asks(f"Step {number}").answers().save_here()
        assert saved(home) == before
        assert approve(home) == [status]
        [state] = saved(home).values()
        assert len(state["requests"]) == first + 3


def test_a_revoked_handoff_is_not_made_again(home, begin):
    session = begin().asks(RULE).save_here().answers().save_here()
    [row] = home.json("list")["handoffs"]
    home.run("revoke", row["reference"])
    session.asks("More").save_here()
    assert not saved(home) and not list(home.folder.glob("deferred/h*"))


def test_a_version_that_somebody_adds_between_saves_stays(home, begin):
    session = begin().asks(RULE).save_here().answers().save_here()
    [row] = home.json("list")["handoffs"]
    added = '[{"op": "add_constraint", "value": "Be brief"}]'
    home.run("contribute", row["reference"], "--base", "2", "-", input=added)
    session.asks("More").save_here()
    [state] = saved(home).values()
    assert state["constraints"][0]["text"] == "Be brief" and requests(state) == [RULE, "More"]


@pytest.mark.slow
@pytest.mark.anyio
async def test_capture_from_takes_the_session_that_the_hook_names(home, begin, sender, monkeypatch):
    first, _ = begin().asks(RULE), begin().asks("Something else, and newer")
    first.hook("call", tool_input={"objective": "Port it"})
    monkeypatch.chdir(sender.folder)
    async with stdio_agent(home) as agent:
        await agent.stage_handoff(objective="Port it", captureFrom="claude")
    assert requests(*saved(home).values()) == [RULE]


@pytest.mark.slow
@pytest.mark.parametrize("what", ["start", "turn", "unknown"])
def test_a_failure_exits_0_and_is_told_by_doctor_without_content(home, what):
    for given in (b"", f'{{"prompt": "{TOKEN}"'.encode(), b"[]"):
        done = subprocess.run([*HOOK, what], input=given, env=home.env, capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
        settle(home)
    [told] = [each for each in home.json("doctor")["findings"] if each["check"] == "hooks"]
    assert told["status"] == "warning" and "3 failures" in told["message"]
    assert TOKEN not in (home.folder / "hooks" / "failures.log").read_text()
