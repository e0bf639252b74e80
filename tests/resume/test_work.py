"""Finding a project's recent work among handoffs and transcripts."""

import os
import time

import pytest

from onward import event_loop
from onward.agents.work import recent_work
from onward.client.device import Device
from onward.client.handoffs import Reader
from tests.resume.support import Repo, claude_transcript
from tests.support import Home

ONE, TWO = "session-one", "session-two"
ASKED = "Build the parser, and never use regex."


def work_in(home, folder, **options):
    device = Device.open("cli", home=home.folder)
    try:
        return list(recent_work(device, folder, **options))
    finally:
        event_loop.run(device.aclose())


def titles(home, folder, **options):
    return [each.title for each in work_in(home, folder, **options)]


def aged(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def note(home, folder, text):
    return home.run("save", "-", input=f"# {text}\n", cwd=folder).stdout.strip()


def test_transcripts_and_handoffs_come_newest_first(user, home, sender, tmp_path, monkeypatch):
    aged(claude_transcript(user, sender.folder, [ASKED], ONE), 7_300)
    note(home, sender.folder / "src", "A note")
    aged(claude_transcript(user, sender.folder, ["Mend the build"], TWO), -5)
    claude_transcript(user, sender.folder, [], "an-empty-session")
    claude_transcript(user, tmp_path, ["Another project's"], "elsewhere")
    note(home, tmp_path, "Another project's note")
    monkeypatch.setattr(Reader, "walk", None)

    newest, saved, oldest = work_in(home, sender.folder)
    assert (newest.title, newest.agent, newest.session) == ("Mend the build", "Claude Code", TWO)
    assert (saved.title, saved.device, saved.unfinished) == ("A note", "", True)
    assert saved.reference in home.run("list").stdout and not oldest.reference
    assert oldest.described == f"“{ASKED}” (Claude Code, 2 hours ago, nothing left open)"
    assert titles(home, sender.folder, within=3_600, but_session=TWO) == ["A note"]


def test_a_transcript_and_its_handoff_are_one_piece_of_work(user, home, sender):
    path = claude_transcript(user, sender.folder, [ASKED], ONE)
    reference = home.json("save", "--last", cwd=sender.folder)["reference"]
    aged(path, -60)
    [work] = work_in(home, sender.folder)
    assert (work.reference, work.unsaved, work.branch) == (reference, False, "main")
    assert work.transcript.path == path and work.updated < time.time()

    claude_transcript(user, sender.folder, [ASKED, "Now add the tests"], ONE)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    [work] = work_in(home, sender.folder)
    assert (work.reference, work.unsaved, work.unfinished) == (reference, True, True)
    assert work.title == "Now add the tests"


@pytest.mark.parametrize("source", ["transcript", "note"])
def test_a_briefed_session_takes_the_place_of_what_it_began_on(
    user, home, sender, agents, source, monkeypatch
):
    monkeypatch.setenv("ONWARD_HOME", str(home.folder))
    if source == "note":
        words = [note(home, sender.folder, ASKED)]
    else:
        first, words = claude_transcript(user, sender.folder, [ASKED], ONE), ["--from", "claude"]
    home.run("resume", *words, "--with", "claude", cwd=sender.folder, PATH=agents.path)
    aged(claude_transcript(user, sender.folder, [agents.seen("claude")["arguments"][1]], TWO), -1)
    if source == "transcript":
        # The first program is closed later, and writes to its file once more.
        aged(first, -60)
    [work] = work_in(home, sender.folder)
    assert (work.title, work.session, bool(work.reference)) == (ASKED, TWO, source == "note")


def test_a_project_is_the_same_in_a_clone_or_worktree(user, alice, bob, sender, receiver, tmp_path):
    sender.git("remote", "set-url", "origin", "git@example.org:Team/parser.git")
    receiver.git("remote", "set-url", "origin", "https://example.org/team/parser")
    sender.commit({"unpushed": "1"})
    claude_transcript(user, sender.folder, [ASKED], ONE)
    link = alice.run("save", "--last", cwd=sender.folder).stdout.strip()
    note(alice, sender.folder, "A note")
    sender.git("worktree", "add", "-q", str(tmp_path / "tree"))
    assert titles(alice, tmp_path / "tree") == ["A note", ASKED]
    assert titles(alice, receiver.folder) == [ASKED]

    assert titles(bob, receiver.folder) == []
    bob.run("read", link)
    [work] = work_in(bob, receiver.folder)
    assert (work.title, work.device, work.transcript) == (ASKED, "a script", None)
    receiver.git("remote", "set-url", "origin", "https://example.org/team/another")
    assert titles(bob, receiver.folder) == []


def test_with_no_remote_a_commit_tells_and_revoked_work_is_gone(user, home, origin, tmp_path):
    claude_transcript(user, origin.folder, [ASKED], ONE)
    link = home.run("save", "--last", cwd=origin.folder).stdout.strip()
    clone, other = Repo(tmp_path / "clone", origin.folder), Repo(tmp_path / "other")
    other.commit({"x": "1"})
    assert titles(home, clone.folder) == [ASKED] and titles(home, other.folder) == []
    home.run("revoke", link)
    assert titles(home, clone.folder) == []


def test_a_released_keyring_gains_its_work_on_reading(release, user, sender, receiver, tmp_path):
    old, new = release.home(tmp_path / "old"), Home(tmp_path / "old")
    claude_transcript(user, sender.folder, [ASKED], ONE)
    link = old.run("save", "--last", cwd=sender.folder).stdout.strip()
    assert titles(new, receiver.folder) == []
    new.run("read", link)
    assert titles(new, receiver.folder) == [ASKED]
    assert ASKED in old.run("list").stdout
