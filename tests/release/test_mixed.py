"""A release's client on today's relay, today's client on its relay, and both clients together."""

import pytest

from tests.hosted.support import call
from tests.release.setting import ask, contribute, finish, message_texts
from tests.release.story import ATTACHED, STATE, TEXT, with_attachments
from tests.support import Home

# The relay, Ada's client and Bo's. Ada makes things, and Bo takes them up.
MIXES = ["today old old", "old today today", "today old today", "old today old"]


@pytest.fixture(params=MIXES)
def mix(request, release, tmp_path):
    relay, *clients = request.param.split()

    def devices(url):
        return [
            (release.home if client == "old" else Home)(tmp_path / name, ONWARD_RELAY=url)
            for name, client in zip(["ada", "bo"], clients, strict=True)
        ]

    if relay == "today":
        yield devices(request.getfixturevalue("server").url)
    else:
        with release.server(tmp_path / "relay") as old:
            yield devices(old.url)


def test_handoffs(mix, tmp_path):
    ada, bo = mix
    link = ada.save(with_attachments(STATE))
    contribute(bo, link, 1, {"op": "add_task", "value": TEXT})
    stale = ada.json("contribute", link, "-", "--base", 1, input="# Late", status=1)
    assert (stale["reason"], stale["currentVersion"]) == ("stale_base", 2)
    contribute(ada, link, 1, {"op": "set_summary", "value": "Rebased"}, flags=["--rebase"])

    view = ada.run("link", link, "--view").stdout.strip()
    read = bo.json("read", view)
    assert (read["summary"], read["markdown"]) == ("Rebased", STATE["markdown"])
    assert read["tasks"][-1]["title"].split() == TEXT.split()
    assert ada.json("verify", link)["seal"] == bo.json("verify", view)["seal"] == read["seal"]
    bo.run("read", view, "--attachment", "dump.bin", "-o", tmp_path / "dump.bin")
    assert (tmp_path / "dump.bin").read_bytes() == ATTACHED["dump.bin"]

    ada.run("pack", link, "-o", tmp_path / "pack")
    assert ada.json("retention", link, "never")["expiresAt"] == "never"
    again = bo.save(ada.run("export", link).stdout)
    assert ada.json("read", again)["tasks"] == read["tasks"]
    ada.run("revoke", link)
    assert bo.json("read", view, status=1)["reason"] == "gone"
    bo.run("unpack", tmp_path / "pack", link)
    assert bo.json("verify", link)["seal"] == read["seal"]


def test_codes(mix):
    ada, bo = mix
    code = ada.json("put", "-", "--label", "Notes", input=TEXT)["code"]
    got = bo.json("get", code)
    assert (got["content"], got["label"]) == (TEXT, "Notes")
    kept = bo.json("put", "-", "--keep", input="Kept")
    assert ada.run("get", kept["url"]).stdout == "Kept"
    ada.run("revoke", kept["revoke_key"])
    for each in code, kept["code"]:
        assert bo.json("get", each, status=1)["reason"] == "not_found_or_expired"


def test_channels(mix):
    ada, bo = mix
    bo.run("channel", "join", ada.json("channel", "open")["code"])
    bo.run("channel", "send", TEXT)
    assert message_texts(ada) == [TEXT]
    ada.run("channel", "send", "Answered")
    fetched = bo.json("channel", "fetch")
    assert (fetched["messages"][0]["text"], fetched["peerRead"]) == ("Answered", 1)
    ada.run("channel", "close")
    assert bo.json("channel", "fetch", status=1)["reason"] == "closed"

    link = ada.save("# Sent")
    code = ada.run("send", link, "--timeout", 0, status=1).stdout.strip()
    bo.run("receive", code, "--timeout", 0, status=1)
    ada.run("send", link)
    assert bo.json("receive", code)["url"] == link


def test_spaces(mix):
    ada, bo = mix
    ada.run("space", "create", "Launch", "--as", "Ada")
    bo.run("space", "join", ada.json("space", "invite")["invitation"], "--as", "Bo")
    ada.run("space", "agent", "Atlas")
    bo.run("space", "agent", "Muse")
    as_echo = {"path": "/mcp/" + bo.run("space", "agent", "Echo", "--hosted").stdout.strip()}
    bo.run("space", "rule", "allow", "--from", "Ada")
    code = ada.save("# The plan", "--space", "Launch")

    task = ask(ada, "Atlas", "Muse", "Draft hero copy", "--handoff", code)["taskId"]
    bo.run("task", "claim", task, "--agent", "Muse")
    bo.run("task", "checkpoint", task, "Half done", "--agent", "Muse")
    finish(bo, "Muse", task)
    ada.run("task", "review", task, "challenge", "Too plain", "--agent", "Atlas")
    ada.run("space", "remove", "Muse")
    ada.run("space", "replace", code)
    assert bo.json("read", code)["objective"] == "The plan"

    # The relay is the hosted member's client.
    relay = ada.env["ONWARD_RELAY"]
    second = ask(ada, "Atlas", "Echo", "After the removal")["taskId"]
    assert call(relay, "task_claim", as_echo, taskId=second)["state"] == "claimed"
    for each in task, second:
        ours, theirs = (home.json("task", "show", each) for home in mix)
        assert ours["state"] == theirs["state"]
        assert _steps(ours) == _steps(theirs)
    assert _steps(ours) == [("ask", "Atlas"), ("claim", "Echo")]

    ada.run("space", "remove", "Bo")
    assert bo.json("task", "list", status=1)["reason"] == "removed"
    assert call(relay, "task_inbox", as_echo)["status"] == "refused"


def _steps(task):
    # No event stands behind "removed", and the first release does not show it.
    return [(each["step"], each["by"]) for each in task["route"] if each["step"] != "removed"]
