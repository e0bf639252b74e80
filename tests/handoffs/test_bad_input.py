import json
import socket

import pytest

import onward
from onward.core.keys import Keys
from onward.core.links import Link
from tests.refusals import refusal_of
from tests.terminal import at_terminal

SCRIPTS = "שלום مرحبا 你好 नमस्ते 👩‍👩‍👧 e\u0301 ß"
NOTE = f"# {SCRIPTS}\n\n## Next steps\n- [ ] Go\n"


@pytest.mark.slow
def test_each_way_that_a_link_fails_has_its_own_message(alice, bob, server):
    link = alice.save("# Plan")
    revoked = alice.save("# Plan")
    alice.run("revoke", revoked)
    elsewhere = Link(server.url, Keys.generate()).url
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unused.getsockname()[1]}"
        unreachable = alice.json("save", "-", input="# Plan", ONWARD_RELAY=dead, status=1)
    assert (unreachable["reason"], dead in unreachable["message"]) == ("unreachable", True)
    for text, reason, advice in [
        (link.partition("#")[0], "missing_key", "whole link"),
        (link[:-9], "cut_key", "44 of 53"),
        (revoked, "gone", "new link"),
        (elsewhere, "local_link", "onward pack"),
        ("notes.md", "invalid_link", "/h/ID#KEY"),
    ]:
        done = bob.run("read", text, "--json", status=1)
        assert json.loads(done.stdout)["reason"] == reason
        assert advice in done.stderr
    assert bob.run("read", status=2).stdout == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_note_reads_the_same_however_it_was_saved(home, encoding):
    link = home.run("save", "-", input=NOTE.encode(encoding)).stdout.strip()
    read = home.json("read", link)
    assert (read["objective"], read["markdown"], len(read["tasks"])) == (SCRIPTS, NOTE, 1)


@pytest.mark.parametrize("console", ["ascii", "cp1252", "cp932"])
def test_text_survives_any_console_encoding(home, console):
    settings = {"PYTHONIOENCODING": console, "LC_ALL": "C", "PYTHONUTF8": "0"}
    link = home.run("save", "-", input=NOTE, **settings).stdout.strip()
    assert home.run("read", link, "--section", "markdown", **settings).stdout == NOTE


def test_control_characters_are_kept_but_cannot_drive_the_terminal(home):
    hostile = "a\x1b]0;title\x07\x9b2J\rb\x08"
    home.run("settings", "--name", hostile)
    link = home.save({"objective": hostile, "tasks": [hostile]}, "--note", hostile)
    assert home.json("read", link)["objective"] == hostile
    for arguments in (["read", link], ["history", link], ["diff", link], ["list"]):
        shown = at_terminal(home, *arguments, NO_COLOR="1")
        assert "\\u001b]0;title" in shown
        assert not [each for each in ("\x1b]", "\x07", "\x9b", "\r", "\x08") if each in shown]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (b'{"objective": "Ship",}', "not valid JSON"),
        (b'// exported\n{"objective": "Ship"}', "not valid JSON"),
        ("# Caf\xe9".encode("cp1252"), "Save it as UTF-8"),
        (b"[" * 1_000_000, "nests more than 32"),
        (b'{"format": "onward-export", "formatVersion": 2}', "Upgrade Onward"),
        (b'{"objective": "Ship", "constrains": []}', "constrains: is not a known field"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(home, data, words):
    done = home.run("save", "-", input=data, status=1)
    assert (done.stdout, words in done.stderr) == ("", True), done.stderr


def test_a_missing_file_is_named(home):
    assert "no-such.md: No such file" in home.run("save", "no-such.md", status=1).stderr


@pytest.mark.slow
def test_the_stated_limits_hold_exactly():
    full = {
        "markdown": "é" * 2_000_000,
        "tasks": [f"{index:04}" * 1_000 for index in range(500)],
    }
    with onward.Client() as client:
        link = client.save(full).url
        assert client.read(link).state["markdown"] == full["markdown"]
        past = {
            "markdown": "x" * 2_000_001,
            "tasks": ["x"] * 501,
            "decisions": ["x" * 4_001],
            "summary": "\ud83d",
        }
        problems = refusal_of(client.save, past).details["problems"]
        assert sorted(each.partition(":")[0] for each in problems) == [
            "decisions[0].decision",
            "markdown",
            "summary",
            "tasks",
        ]
        more = [{"op": "add_task", "value": "One more"}, {"op": "append_markdown", "value": "x"}]
        refusal = refusal_of(client.contribute, link, more, base_version=1)
        assert len(refusal.details["problems"]) == 2
        assert client.read(link).version == 1


@pytest.mark.parametrize(
    ("typed", "days"), [("24h", 1), ("30 days", 30), (365, 365), ("2w", 14), ("Never", 0)]
)
def test_retention_as_people_type_it(typed, days):
    with onward.Client() as client:
        assert client.settings(retention=typed).retention_days == days


@pytest.mark.parametrize("typed", ["1h", "366", "-1", "soon", "", "1.5"])
def test_other_retention_is_refused(typed):
    with onward.Client() as client:
        assert refusal_of(client.save, "# Plan", retention=typed).reason == "invalid_retention"
