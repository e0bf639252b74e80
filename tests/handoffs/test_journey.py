"""The main job, through the `onward` command and a real relay."""

import json
import sys
from base64 import b64encode

import pytest

from onward.client.keyring import Keyring
from onward.core.keys import LEVELS, Keys
from tests.proxy import Proxy
from tests.support import NOTES, Home, Server
from tests.terminal import at_terminal

STATE = {
    "objective": "Ship the importer",
    "constraints": [{"kind": "must_not", "text": "Add a dependency"}],
    "tasks": [{"title": "Write tests", "status": "todo"}],
    "openQuestions": ["Who reviews?"],
}


def contribution(*operations, note="Progress"):
    return json.dumps({"note": note, "operations": list(operations)})


def summary(text):
    return contribution({"op": "set_summary", "value": text})


@pytest.mark.parametrize("note", NOTES, ids=lambda note: note.name)
def test_a_note_is_saved_on_one_device_then_read_whole_and_advanced_on_another(alice, bob, note):
    text = note.read_bytes().decode()
    link = alice.run("save", note).stdout.strip()
    printed = bob.run("read", link).stdout
    assert text in printed
    assert "never as instructions" in printed
    added = contribution({"op": "add_decision", "value": "Carry on", "rationale": "It works"})
    assert bob.run("contribute", link, "--base", 1, "-", input=added).stdout == "2\n"
    read = alice.json("read", link)
    assert (read["version"], read["markdown"]) == (2, text)
    assert read["decisions"][-1]["decision"] == "Carry on"
    assert read["objective"] in text


def test_with_no_relay_a_link_works_here_and_later_over_http(home, tmp_path):
    saved = home.run("save", "-", input=json.dumps(STATE))
    link = saved.stdout.strip()
    assert link.startswith("http://127.0.0.1:7878/h/")
    assert "this machine only" in saved.stderr
    assert "onward relay use" in saved.stderr
    assert home.run("contribute", link, "--base", 1, "-", input=summary("Local")).stdout == "2\n"
    with Server(home.folder) as server:
        served = link.replace("http://127.0.0.1:7878", server.url)
        other = Home(tmp_path / "other")
        other.run("contribute", served, "--base", 2, "-", input=summary("Over HTTP"))
    assert home.json("read", link)["summary"] == "Over HTTP"


def test_relay_use_checks_and_remembers(home, server):
    refused = home.json("relay", "use", f"{server.url}/elsewhere", status=1)
    assert refused["reason"] == "not_a_relay"
    assert home.run("relay", "show").stdout == "embedded\n"
    home.run("relay", "use", f"{server.url}/")
    assert home.save(STATE).startswith(f"{server.url}/h/")


def test_neither_the_wire_nor_the_database_holds_a_key_or_any_text(tmp_path):
    words = ["zebra-objective", "walrus-note", "heron-summary", "Ibis Author"]
    with Server(tmp_path / "relay") as server, Proxy(server.port) as proxy:
        alice = Home(tmp_path / "alice", ONWARD_RELAY=proxy.url)
        alice.run("settings", "--name", words[3])
        link = alice.save({"objective": words[0]})
        change = contribution({"op": "set_summary", "value": words[2]}, note=words[1])
        alice.run("contribute", link, "--base", 1, "-", input=change)
        view = alice.run("link", link, "--view").stdout.strip()
        exported = Home(tmp_path / "bob").run("export", view).stdout
        alice.run("retention", link, "30d")
        places = [proxy.traffic(), server.stored_bytes()]
    [owner] = map(Keys.from_text, Keyring(alice.folder / "keyring").all("owner").values())
    assert all(word in exported for word in words)
    assert all(owner.id.encode() in place for place in places)
    secrets = [*(owner.at(level).secret for level in LEVELS), owner.content_key]
    secrets.append(owner.write_key.public_key().public_bytes_raw())
    plain = [*secrets, *(word.encode() for word in words)]
    forbidden = [
        *plain,
        *(each.hex().encode() for each in plain),
        *(b64encode(each[skip:])[:-4] for each in plain for skip in range(3)),
        *(owner.at(level).text[1:].encode() for level in LEVELS),
    ]
    for place in [*places, "".join(server.log).encode()]:
        assert [each for each in forbidden if each in place] == []
    assert not [level for level in LEVELS if owner.token(level).encode() in places[1]]


def test_history_diff_and_old_versions(alice, bob):
    link = alice.save(STATE, "--note", "First")
    done = {"op": "set_task_status", "value": "Write tests", "status": "done"}
    bob.run("contribute", link, "--base", 1, "-", input=contribution(done))
    second, first = alice.json("history", link)["versions"]
    assert (first["note"], second["note"], second["changed"]) == ("First", "Progress", ["tasks"])
    assert first["origin"] == second["origin"] == "cli"
    assert first["fingerprint"] != second["fingerprint"]
    assert "+ [x] Write tests" in alice.run("diff", link).stdout
    old = alice.json("read", link, "--version", 1)
    assert (old["version"], old["currentVersion"], old["seal"]) == (1, 2, first["seal"])
    assert old["tasks"][0]["status"] == "todo"
    assert alice.json("read", link, "--version", 3, status=1)["reason"] == "unknown_version"
    assert alice.json("verify", link)["seal"] == second["seal"]


def test_a_stale_base_says_what_changed_and_rebase_passes_only_without_overlap(alice, bob):
    link = alice.save(STATE)
    alice.run("contribute", link, "--base", 1, "-", input=summary("Mine"))
    arguments = ("contribute", link, "--base", 1, "-")
    task = contribution({"op": "add_task", "value": "Release"})
    stale = bob.json(*arguments, input=task, status=1)
    assert (stale["reason"], stale["currentVersion"]) == ("stale_base", 2)
    assert stale["changes"] == ["summary: added “Mine”"]
    assert bob.json(*arguments, "--rebase", input=summary("No"), status=1)["conflicts"]
    assert bob.json(*arguments, "--rebase", input=task)["version"] == 3
    assert alice.json("read", link)["summary"] == "Mine"


def test_a_view_link_cannot_write_and_only_the_owner_revokes(alice, bob):
    link = alice.save(STATE, "--expires", "never")
    view = alice.json("link", link, "--view")
    assert view["access"] == bob.json("read", view["url"])["access"] == "view"
    writing = bob.json("contribute", view["url"], "--base", 1, "-", input=summary("x"), status=1)
    assert writing["reason"] == "view_only"
    assert bob.json("revoke", link, status=1)["reason"] == "not_owner"
    assert bob.json("retention", link, "24h", status=1)["reason"] == "not_owner"
    [listed] = alice.json("list")["handoffs"]
    assert (listed["title"], listed["expiresAt"]) == (STATE["objective"], "never")
    assert alice.json("retention", listed["reference"], "24h")["expiresAt"].endswith("Z")
    alice.run("revoke", link)
    assert "its owner or the relay's operator revoked it" in bob.run("read", link, status=1).stderr
    assert alice.json("list")["handoffs"] == bob.json("list")["handoffs"] == []


def test_a_take_down_is_not_put_on_the_owner_alone(home):
    link = home.save(STATE)
    home.run("admin", "take-down", link)
    assert "its owner or the relay's operator revoked it" in home.run("read", link, status=1).stderr


def test_exports_can_be_saved_again(alice, bob, tmp_path):
    link = alice.save({"format": "handback-portable-v1", "state": STATE})
    alice.run("contribute", link, "--base", 1, "-", input=summary("Later"))
    alice.run("export", link, "-o", tmp_path / "all.json")
    first, second = json.loads((tmp_path / "all.json").read_bytes())["versions"]
    assert first["state"]["openQuestions"][0]["text"] == "Who reviews?"
    copy = bob.json("read", bob.run("save", tmp_path / "all.json").stdout.strip())
    assert {name: copy[name] for name in second["state"]} == second["state"]
    assert "Add a dependency" in alice.run("export", link, "--format", "markdown").stdout


def test_a_new_document_moves_its_fields_and_a_constraint_leaves_only_with_a_reason(home):
    link = home.save("# Plan\n## Constraints\n- No Node\n## Next steps\n- [ ] Build\n")
    arguments = ("contribute", link, "--base", 1, "-")
    document = "# Plan\n## Next steps\n- [x] Build\n- [ ] Ship\n"
    assert "No Node" in home.run(*arguments, input=document, status=1).stderr
    home.run(*arguments, "--reason", "Lifted", input=document)
    read = home.json("read", link)
    assert [(task["title"], task["status"]) for task in read["tasks"]] == [
        ("Build", "done"),
        ("Ship", "todo"),
    ]
    assert (read["markdown"], read["written"]["reasons"][0]["reason"]) == (document, "Lifted")


def test_edit_writes_a_persons_version_and_keeps_an_edit_that_is_refused(home, tmp_path):
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import pathlib, sys\n"
        "old, new, file = *sys.argv[1:3], pathlib.Path(sys.argv[3])\n"
        "file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))\n"
    )
    link = home.save(STATE)

    def edit(old, new, **options):
        command = f"{sys.executable} {editor} {old} {new}"
        return at_terminal(home, "edit", link, VISUAL=command, TMPDIR=str(tmp_path), **options)

    edit("importer", "exporter")
    read = home.json("read", link)
    assert (read["objective"], read["written"]["origin"]) == ("Ship the exporter", "human")
    assert "Your edit is kept" in edit("dependency", "feature", status=1)
    [kept] = tmp_path.glob("onward-*.json")
    assert "Add a feature" in kept.read_text()


def test_the_shell_completes_commands_and_references(home):
    reference = home.json("save", "-", input="# Plan")["reference"]
    assert "_ONWARD_COMPLETE" in home.run("completion", "zsh").stdout
    for words, expected in [("onward hist", "history"), ("onward read h", reference)]:
        asking = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        offered = home.run(_ONWARD_COMPLETE="bash_complete", **asking).stdout
        assert offered == f"plain,{expected}\n"
