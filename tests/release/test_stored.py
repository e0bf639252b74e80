"""Today's code opens whole what each release stored. `story.py` says what that is."""

import asyncio

import psycopg
import pytest

from tests.hosted.support import call
from tests.mcp_agent import stdio_agent
from tests.release.setting import (
    SECRET,
    URL,
    ask,
    checkout,
    contribute,
    finish,
    message_texts,
    set_postgres_clock,
)
from tests.release.story import ATTACHED, CHANGED, SAVE_ONCE, STATE, TEXT
from tests.terminal import at_terminal

pytestmark = pytest.mark.slow

# Wording and advice, which may improve.
PROSE = {"notice", "message", "warnings", "checked", "caveat", "waitingFor", "next", "checkout"}
ADD = {"op": "add_task", "value": "Carry on"}


def as_far_as(released, today):
    """`today` without the fields that `released` lacks: a result may have grown."""
    if isinstance(released, dict) and isinstance(today, dict):
        shared = (released.keys() & today.keys()) - PROSE
        prose = {key: released[key] for key in released.keys() & PROSE}
        return prose | {key: as_far_as(released[key], today[key]) for key in shared}
    if isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        return list(map(as_far_as, released, today))
    return today


def assert_reads_as_recorded(stored, wanted=lambda _: True):
    readings = list(filter(wanted, stored.load("readings.json")))
    assert readings
    for each in readings:
        today = stored.home(each["device"]).json(*each["command"])
        assert as_far_as(each["result"], today) == each["result"], each["command"]


def assert_attachments(home, link):
    for name, data in ATTACHED.items():
        file = home.folder / name
        home.run("read", link, "--attachment", name, "-o", file)
        assert file.read_bytes() == data


def assert_whole_relay(stored):
    """Every log opens on a device that has seen it before, and takes a further entry."""
    made, ada, bo = stored.made, stored.home("ada"), stored.home("bo")
    assert_reads_as_recorded(stored, lambda each: each["command"][0] in ("export", "space"))
    assert_attachments(bo, made["edit"])
    assert bo.json("read", made["revoked"], status=1)["reason"] == "gone"
    assert contribute(bo, made["edit"], 3, ADD)["version"] == 4
    assert message_texts(bo, "--name", "pair") == [TEXT]
    assert ask(ada, "Atlas", "Muse", "One more")["state"] == "open"


def test_every_device_shows_what_the_release_showed(stored):
    assert_reads_as_recorded(stored)


def test_each_level_of_link_allows_what_it_did(stored):
    made, ada, new = stored.made, stored.home("ada"), stored.home("new")
    assert as_far_as(STATE, new.json("read", made["view"], "--version", 1)) == STATE
    assert_attachments(new, made["view"])
    refused = new.json("contribute", made["view"], "-", "--base", 3, input="# Mine", status=1)
    assert refused["reason"] == "view_only"
    assert contribute(new, made["edit"], 3, ADD)["version"] == 4
    new.run("revoke", made["edit"], status=1)

    contribute(ada, made["edit"], 4, {"op": "set_summary", "value": "By the same key"})
    latest, *_, first = ada.json("history", made["edit"])["versions"]
    assert latest["fingerprint"] == first["fingerprint"]
    assert ada.json("retention", made["edit"], "never")["expiresAt"] == "never"
    ada.run("revoke", made["edit"])
    new.run("revoke", made["hosted"]["revoke_key"], "--relay", URL)
    for link in made["view"], made["hosted"]["url"], made["revoked"]:
        assert new.json("read", link, status=1)["reason"] == "gone"


def test_the_tools_and_python_use_the_same_home(stored):
    made, ada = stored.made, stored.home("ada")

    async def use_tools():
        async with stdio_agent(ada, "--agent", "Atlas") as atlas:
            listed = (await atlas.list_handoffs())["handoffs"]
            [reference] = [e["reference"] for e in listed if e["title"] == STATE["objective"]]
            assert (await atlas.read_handoff(link=reference))["version"] == 3
            task = await atlas.task_inbox(taskId=made["tasks"]["accepted"])
            assert task["result"]["output"] == "Pay once"

    asyncio.run(use_tools())
    script = "import onward, sys; print(onward.Client().read(sys.argv[1]).state['objective'])"
    assert ada.python(script, made["shared"]) == "The launch plan\n"


def test_a_request_that_is_repeated_after_the_upgrade_does_nothing_twice(stored):
    assert stored.home("ada").python(SAVE_ONCE).strip() == stored.made["once"]


def test_a_pack_opens_with_its_history(files):
    new, link = files.home("new"), files.made["edit"]
    new.run("unpack", files.folder / "handoff.onward", link)
    export = files.load("export.json")
    assert as_far_as(export, new.json("export", link)) == export
    assert_attachments(new, link)


def test_both_exports_are_saved_again(files):
    new, state = files.home("new"), files.load("export.json")["versions"][-1]["state"]
    link = new.run("save", files.folder / "export.json").stdout.strip()
    assert as_far_as(state, new.json("read", link)) == state
    assert_attachments(new, link)

    from_markdown = new.json("read", new.run("save", files.folder / "export.md").stdout.strip())
    fields = {name: STATE[name] for name in ("objective", "decisions", "ruledOut", "handoffNote")}
    assert as_far_as(fields, from_markdown) == fields
    assert [each["title"] for each in from_markdown["tasks"]][-1] == "Tell support"


def test_changes_apply_to_a_checkout(stored, tmp_path):
    work = checkout(tmp_path / "work")
    stored.home("new").run("apply", stored.made["changes"], "--yes", cwd=work)
    assert {name: (work / name).read_bytes() for name in CHANGED} == CHANGED


def test_codes_are_read_and_revoked(stored):
    ada, bo = stored.home("ada"), stored.home("bo")
    once, kept = stored.made["code"], stored.made["keptCode"]
    got = bo.json("get", once["code"])
    assert (got["content"], got["label"]) == (TEXT, "Notes")
    for _ in range(2):
        assert bo.json("get", kept["url"])["content"] == TEXT
    ada.run("revoke", kept["revoke_key"])
    for each in once, kept:
        assert bo.json("get", each["code"], status=1)["reason"] == "not_found_or_expired"


def test_channels_carry_on(stored):
    ada, bo, new = stored.home("ada"), stored.home("bo"), stored.home("new", ONWARD_RELAY=URL)
    assert message_texts(bo, "--name", "pair") == [TEXT]
    assert message_texts(bo, "--name", "pair", "--after", 0) == ["Read already", TEXT]
    bo.run("channel", "send", "Answered", "--name", "pair")
    assert message_texts(ada, "--name", "pair") == ["Answered"]

    new.run("channel", "join", stored.made["unjoined"])
    new.run("channel", "send", "Joined at last")
    assert message_texts(ada, "--name", "unjoined") == ["Joined at last"]


def test_a_space_carries_on_and_its_removal_holds(stored):
    made, tasks = stored.made, stored.made["tasks"]
    ada, bo, cy, new = map(stored.home, ["ada", "bo", "cy", "new"])
    assert cy.json("task", "show", tasks["claimed"], status=1)["reason"] == "removed"

    finish(bo, "Muse", tasks["claimed"])
    ada.run("task", "review", tasks["claimed"], "accept", "--agent", "Atlas")
    at_terminal(ada, "approve", tasks["waiting"], typed="y\n")
    assert ada.json("task", "claim", tasks["waiting"], "--agent", "Atlas")["state"] == "claimed"
    assert ask(ada, "Atlas", "Muse", "Leak", "--file", ".env")["state"] == "denied"

    for_anyone = ask(ada, "Atlas", "anyone", "Whoever is free")["taskId"]
    as_echo = {"path": f"/mcp/{made['spaceKey']}"}
    assert call(URL, "task_claim", as_echo, taskId=for_anyone)["state"] == "claimed"

    # A new member has no cached fold, and reads the logs from before and after the removal.
    new.run("space", "join", made["invitation"], "--as", "Flo")
    assert new.json("read", made["shared"])["objective"] == "The launch plan"
    ada.run("space", "remove", "Bo")
    assert bo.json("task", "list", status=1)["reason"] == "removed"
    for device in ada, new:
        states = {e["taskId"]: e["state"] for e in device.json("task", "list", "--all")["tasks"]}
        assert {name: states[task] for name, task in tasks.items()} == {
            "accepted": "accepted",
            "claimed": "accepted",
            "open": "open",
            "waiting": "cancelled",  # Its asker is gone.
        }


def test_a_home_with_its_own_relay_carries_on(files):
    made, eve = files.made, files.home("eve")
    assert_attachments(eve, made["embedded"])
    assert contribute(eve, made["embedded"], 2, ADD)["version"] == 3
    assert eve.json("get", made["embeddedCode"])["content"] == TEXT
    assert eve.json("task", "claim", made["embeddedTask"])["state"] == "claimed"


def test_every_held_write_is_listed_and_done_once_approved(stored):
    made, dee, bo = stored.made, stored.home("dee"), stored.home("bo")
    held, own = made["held"], made["dees"]
    assert dee.json("save", "-", input="# The gate is still on")["status"] == "pending"
    assert dee.json("receipt", held["create"])["status"] == "pending"

    shown = at_terminal(dee, "approve", typed="y\n" * len(held) + "n\n")
    assert shown.count("Approve?") == len(held) + 1
    for text in STATE["objective"], "Held text", "Held words", "Held request", "Copy me":
        assert text in shown
    done = {kind: dee.json("receipt", receipt) for kind, receipt in held.items()}
    assert {each["status"] for each in done.values()} <= {"created", "committed", "done"}, done

    assert as_far_as(STATE, bo.json("read", done["create"]["url"])) == STATE
    assert_attachments(bo, done["create"]["url"])
    assert bo.json("read", done["create in a space"]["code"])["objective"] == "For all"
    assert bo.json("read", own["contribute"])["tasks"][0]["title"] == "Held"
    assert bo.json("read", own["revise"])["markdown"] == "# Rewritten\n\nHeld text"
    assert bo.json("read", done["copy"]["url"])["objective"] == "Copy me"
    assert bo.json("read", own["retain"])["expiresAt"] == "never"
    assert bo.json("read", own["revoke"], status=1)["reason"] == "gone"
    bo.run("get", made["doomedCode"]["code"], status=1)
    assert bo.json("get", done["put"]["code"])["content"] == TEXT

    bo.run("channel", "join", done["channel_open"]["code"], "--name", "opened")
    for home, name in (dee, "opened"), (bo, "offered"):
        assert home.json("channel", "fetch", "--name", name)["state"] == "paired"
    assert message_texts(bo, "--name", "talk") == ["Held words"]
    assert bo.json("channel", "fetch", "--name", "ending", status=1)["reason"] == "closed"
    offer = done["send_link"]["code"]
    assert bo.json("receive", offer, "--timeout", 0, status=1)["reason"] == "timeout"
    dee.run("send", own["send"], "--view")
    assert bo.json("receive", offer)["url"] == dee.run("link", own["send"], "--view").stdout.strip()

    asked = stored.home("ada").json("task", "list")["tasks"]
    assert {each["taskId"]: each["state"] for each in asked}.items() >= {
        (done["task_ask"]["taskId"], "waiting"),
        (made["tasks"]["open"], "claimed"),
    }


def test_a_postgresql_database_is_served(files, postgres):
    url = postgres.database()
    with psycopg.connect(url) as db:
        db.execute((files.folder / "postgres.sql").read_text())
    set_postgres_clock(url, files.clock.now)
    with files.serving(ONWARD_DATABASE=url, ONWARD_SECRET=SECRET):
        assert_whole_relay(files)
        assert files.home("bo").json("get", files.made["postgresCode"])["content"] == TEXT


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_backup_restores(files, database, request, tmp_path):
    place = tmp_path / "restored.db"
    if database == "postgres":
        place = request.getfixturevalue("postgres").database()
    files.home("operator").run("admin", "restore", files.folder / "backup.db", "--database", place)
    if database == "postgres":
        set_postgres_clock(place, files.clock.now)
    with files.serving(ONWARD_DATABASE=place, ONWARD_SECRET=SECRET):
        assert_whole_relay(files)
