"""Work goes from the desk to the laptop and back."""

import json
import shutil

import pytest

from onward.checkout import history
from onward.checkout.git import Git
from tests.resume.support import TOKEN, Repo, claude_transcript, files_in, refused, same

NOTE = "# Objective\nFinish the parser"


@pytest.fixture
def desk(sender):
    return sender


@pytest.fixture
def laptop(receiver):
    return receiver


def test_there_and_back_with_the_command(user, alice, bob, desk, laptop):
    desk.write({"a.txt": "desk\n", "b.txt": "desk\n", "scratch/note": "desk\n"})
    link = alice.run("save", "-", "--with-changes", input=NOTE, cwd=desk.folder).stdout.strip()
    bob.run("apply", link, "--yes", cwd=laptop.folder)
    laptop.write({"b.txt": "b\n", "scratch/note": None})
    laptop.commit({"a.txt": "laptop\n"})
    transcript = claude_transcript(user, laptop.folder, ["Go on"])
    bob.run("save", transcript, "--to", link, "--with-changes", cwd=laptop.folder)
    done = alice.run("apply", link, "--yes", "--json", cwd=desk.folder)
    same(desk, laptop)
    assert json.loads(done.stdout)["files"] == [
        "change a.txt",
        "change b.txt",
        "delete scratch/note",
    ]
    assert done.stderr.endswith("\nApplied.\n") and not (desk.folder / "scratch").exists()
    assert desk.git("status", "--short") == ""
    desk.git("gc", "-q", "--prune=now")
    desk.follow(done.stderr.replace("FILE", "a.txt scratch/note"))
    assert {(desk.folder / name).read_text() for name in ("a.txt", "scratch/note")} == {"desk\n"}


def test_round_and_round_three_machines(tmp_path, origin, desk, laptop):
    machines = [desk, laptop, Repo(tmp_path / "third", origin.folder)]
    for turn in range(5):
        here, there = machines[turn % 3], machines[(turn + 1) % 3]
        here.write({"a.txt": f"{turn}\n", f"new{turn}": "x", f"new{turn - 2}": None})
        there.take(here)
        same(here, there)


def test_later_changes_replace_what_came_earlier(desk, laptop):
    for text in ("one", "two"):
        desk.write({"a.txt": text, "one": None, text: "x"})
        laptop.take(desk)
        same(desk, laptop)


@pytest.mark.parametrize("saved_again", [False, True])
def test_newer_edits_are_never_overwritten(desk, laptop, saved_again):
    desk.write({"a.txt": "sent", "b.txt": "sent", "gone": "sent"})
    laptop.take(desk)
    desk.write({"b.txt": "newer", "gone": "newer", "mine": "newer"})
    if saved_again:
        desk.collect()
    laptop.write({"a.txt": "laptop", "b.txt": "laptop", "gone": None})
    assert refused(desk, laptop.collect().data, "local_edits").details["files"] == ["b.txt"]
    laptop.write({"b.txt": "sent"})
    assert "and stay: b.txt, gone." in desk.take(laptop).warnings[-1]
    texts = [(desk.folder / name).read_text() for name in ("a.txt", "b.txt", "gone", "mine")]
    assert texts == ["laptop", "newer", "newer", "newer"]


def test_any_save_that_the_sender_came_after_counts(desk, laptop):
    for text in ("first", "second"):
        desk.write({"a.txt": text})
        data = desk.collect().data
    laptop.offer(data).apply()
    desk.write({"a.txt": "first"})
    laptop.write({"a.txt": "laptop"})
    desk.take(laptop)
    same(desk, laptop)


def test_saving_an_edit_does_not_give_it_up_to_a_stranger(desk, laptop):
    desk.write({"a.txt": "mine"})
    desk.collect()
    laptop.write({"a.txt": "theirs"})
    refused(desk, laptop.collect().data, "local_edits")


def test_a_copy_of_a_checkout_is_another_checkout(tmp_path, desk, laptop):
    desk.write({"a.txt": "before the copy"})
    desk.collect()
    shutil.copytree(desk.folder, tmp_path / "copy")
    copy = Repo(tmp_path / "copy")
    copy.write({"a.txt": "only in the copy"})
    copy.collect()
    desk.write({"a.txt": "later"})
    laptop.take(desk)
    refused(copy, laptop.collect().data, "local_edits")


def test_what_was_staged_is_replaced_and_kept(desk, laptop):
    desk.write({"a.txt": "staged", "new": "staged"})
    desk.git("add", "-A")
    desk.write({"a.txt": "edited"})
    laptop.take(desk)
    laptop.write({"a.txt": "laptop", "new": None})
    offer = desk.take(laptop)
    assert desk.git("status", "--short") == " M a.txt"
    kept = [desk.git("show", f"{offer.backup}{part}:a.txt") for part in ("", "^")]
    assert kept == ["edited", "staged"]


def test_a_staged_file_whose_folder_became_a_file(desk, laptop):
    desk.write({"d/e": "staged"})
    desk.git("add", "-A")
    shutil.rmtree(desk.folder / "d")
    desk.write({"d": "a file now"})
    laptop.take(desk)
    laptop.commit({})
    desk.take(laptop)
    assert desk.git("status", "--short") == ""


@pytest.mark.parametrize("rewrite", ["commit -qa --amend -m Again", "reset -q HEAD~"])
def test_commits_that_the_laptop_rewrote(desk, laptop, rewrite):
    sent = desk.commit({"a.txt": "sent"})
    laptop.take(desk)
    laptop.write({"a.txt": "better"})
    laptop.git(*rewrite.split())
    data = laptop.collect().data
    desk.commit({"a.txt": "newer"})
    refused(desk, data, "diverged")
    desk.git("reset", "-q", "--hard", sent)
    offer = desk.take(laptop)
    same(desk, laptop)
    desk.follow(offer.way_back)
    assert desk.git("rev-parse", "NAME") == sent


def test_edits_that_were_sent_and_then_committed(desk, laptop):
    desk.write({"a.txt": "sent"})
    laptop.take(desk)
    head = desk.commit({})
    laptop.write({"a.txt": "laptop"})
    desk.take(laptop)
    assert (files_in(desk.folder), desk.git("rev-parse", "HEAD")) == (files_in(laptop.folder), head)


def test_a_secret_never_comes_back_as_its_mark(desk, laptop):
    desk.write({"conf.py": f'key = "{TOKEN}"\n', "a.txt": "sent"})
    laptop.take(desk)
    laptop.write({"a.txt": "laptop"})
    desk.take(laptop)
    assert TOKEN in (desk.folder / "conf.py").read_text()
    laptop.write({"conf.py": (laptop.folder / "conf.py").read_text() + "more = 1\n"})
    refused(desk, laptop.collect().data, "local_edits")


def test_a_commit_never_comes_back_without_its_secret(desk, laptop):
    desk.commit({"conf.py": f'key = "{TOKEN}"\n'})
    laptop.take(desk)
    refused(desk, laptop.collect().data, "diverged")


def test_a_file_that_the_laptop_ignores_is_not_taken_for_deleted(desk, laptop):
    desk.write({"forced.log": "kept"})
    desk.git("add", "-f", "forced.log")
    laptop.take(desk)
    laptop.write({"a.txt": "laptop"})
    assert "Not sent: forced.log" in desk.take(laptop).warnings[0]
    same(desk, laptop)


def test_work_comes_back_from_a_worktree(desk, laptop):
    desk.git("switch", "-qc", "fix")
    desk.write({"a.txt": "asked"})
    offer = laptop.offer(desk.collect().data, "task")
    offer.apply()
    worker = Repo(offer.folder)
    worker.write({"a.txt": "done"})
    desk.take(worker)
    same(desk, worker)


def test_the_history_is_bounded_and_holds_no_content(desk, laptop):
    desk.write({"a.txt": "private words"})
    file = desk.folder / ".git/onward/history.json"
    data, once = desk.collect().data, file.read_bytes()
    assert (desk.collect().data, file.read_bytes()) == (data, once) and b"private" not in once
    laptop.offer(data).apply()
    git = Git(desk.folder)
    for number in range(history.MAX_SAVES + 5):
        history.sent(git, history.Work("main", "", {"x": str(number)}), remember=True)
    assert file.read_text().count('"edits"') == history.MAX_SAVES
    for number in range(5):
        edits = {f"{number}/{name}": "" for name in range(history.MAX_ENTRIES // 2)}
        history.sent(git, history.Work("main", "", edits), remember=True)
    assert file.read_text().count('"edits"') == 2
    # What is forgotten is protected like any other edit.
    laptop.write({"a.txt": "laptop"})
    refused(desk, laptop.collect().data, "local_edits")


@pytest.mark.parametrize("junk", [b"", b"\xff{", b'[1,{"saves":3}]'])
def test_a_damaged_history_starts_again(desk, laptop, junk):
    desk.write({"a.txt": "sent", ".git/onward/history.json": junk})
    laptop.take(desk)
    laptop.write({"a.txt": "laptop"})
    desk.take(laptop)
    same(desk, laptop)


def test_there_and_back_through_a_released_client(tmp_path, release, server, alice, desk, laptop):
    old = release.home(tmp_path / "old", ONWARD_RELAY=server.url)
    desk.commit({"b.txt": "committed"})
    desk.write({"a.txt": "desk\n", "mine": "desk\n"})
    Repo(desk.folder / "vendor")
    link = alice.run("save", "-", "--with-changes", input=NOTE, cwd=desk.folder).stdout.strip()
    old.run("apply", link, "--yes", cwd=laptop.folder)
    same(desk, laptop)
    laptop.write({"a.txt": "laptop\n"})
    link = old.run("save", "-", "--with-changes", input=NOTE, cwd=laptop.folder).stdout.strip()
    alice.run("apply", link, "--yes", cwd=desk.folder)
    assert files_in(desk.folder) == files_in(laptop.folder)
