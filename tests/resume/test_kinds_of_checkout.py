"""Checkouts that are stopped halfway, sparse, shallow, partial, with LFS or submodules."""

import os
from pathlib import Path

import pytest

from onward.core.refusal import Refusal
from tests import programs
from tests.resume.support import Repo, files_in, refused, same


@pytest.mark.parametrize(
    "command",
    [
        "rebase origin/main",
        "rebase --apply origin/main",
        "merge origin/main",
        "cherry-pick origin/main",
        "revert --no-edit HEAD~",
    ],
)
def test_work_that_git_stopped_in_is_not_sent(origin, sender, receiver, command):
    origin.commit({"b.txt": "upstream\n"})
    sender.commit({"b.txt": "one\n"})
    sender.commit({"b.txt": "two\n"})
    sender.git("fetch", "-q")
    sender.git(*command.split(), check=False)
    with pytest.raises(Refusal, match=f"A {command.split()[0]} is unfinished") as caught:
        sender.collect()
    assert caught.value.reason == "checkout_busy"
    sender.git(command.split()[0], "--abort")
    assert len(receiver.take(sender).commits) == 2
    same(sender, receiver)


def test_a_conflict_from_a_stash_is_not_sent(sender):
    sender.write({"b.txt": "stashed\n"})
    sender.git("stash", "-q")
    sender.commit({"b.txt": "committed\n"})
    sender.git("stash", "pop", check=False)
    with pytest.raises(Refusal, match="with conflicts"):
        sender.collect()
    sender.write({"b.txt": "resolved\n"})
    sender.git("add", "b.txt")
    assert b"+resolved" in sender.collect().data


@pytest.mark.parametrize("kind", ["--no-sparse-index", "--sparse-index", "--no-cone"])
def test_changes_outside_a_sparse_checkout_go_both_ways(origin, sender, receiver, kind):
    origin.commit({"src/gone": "x", "src/done": "x", "far/away": "x"})
    for repo in (sender, receiver):
        repo.git("pull", "-q")
    receiver.git("sparse-checkout", "set", kind, "/*.txt" if kind == "--no-cone" else "docs")
    sender.commit({"src/done": "committed"})
    sender.write({"src/c.py": "edited", "src/new": "new", "src/gone": None})
    assert "outside the sparse checkout" in receiver.take(sender).warnings[0]
    assert files_in(receiver.folder / "src") == files_in(sender.folder / "src")
    assert receiver.git("status", "--short") == sender.git("status", "--short")
    assert not (receiver.folder / "far").exists()
    assert receiver.offer(sender.collect().data).is_applied
    receiver.write({"far/away": "edited outside", "far/new": "x"})
    assert sender.take(receiver).files == ["change far/away", "add far/new"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_git_does_not_look_at(sender, receiver, flag):
    for repo in (sender, receiver):
        repo.git("update-index", flag, "a.txt", "b.txt")
    sender.write({"b.txt": "local settings", "new": "x"})
    assert "not to look at them: b.txt." in sender.collect().notices[0]
    offer = receiver.take(sender)
    assert offer.warnings[0].startswith("Not sent: b.txt") and not offer.is_whole
    sender.git("update-index", flag.replace("--", "--no-"), "b.txt")
    receiver.write({"b.txt": "hidden edit"})
    assert "stash" not in refused(receiver, sender.collect().data, "local_edits").message
    receiver.write({"b.txt": "b\n"})
    receiver.take(sender)
    same(sender, receiver)


@pytest.mark.parametrize("worktree", ["", "w"])
def test_git_lfs_is_never_asked_for_content(tmp_path, monkeypatch, origin, worktree):
    monkeypatch.setenv("PATH", str(Path(programs.find("git-lfs")).parent), prepend=os.pathsep)
    origin.git("lfs", "install", "--skip-repo")
    origin.commit({".gitattributes": "*.bin filter=lfs -text\n", "model.bin": "one"})
    sender, receiver = (Repo(tmp_path / name, origin.folder.as_uri()) for name in "sr")
    # Git LFS runs this program for any transfer.
    receiver.git("config", "lfs.standalonetransferagent", "spy")
    receiver.git("config", "lfs.customtransfer.spy.path", "touch")
    receiver.git("config", "lfs.customtransfer.spy.args", str(tmp_path / "asked"))
    sender.write({"model.bin": "two", "huge.bin": bytes(17 << 20), "a.txt": "edited"})
    stored = files_in(sender.folder / ".git/lfs")
    offer = receiver.offer(sender.collect().data, worktree)
    offer.apply()
    assert files_in(sender.folder / ".git/lfs") == stored and not (tmp_path / "asked").exists()
    assert (offer.folder / "a.txt").read_text() == "edited"
    assert "pointers are written: huge.bin, model.bin" in offer.warnings[0] and not offer.is_whole
    # Content that never went is never replaced.
    back = Repo(offer.folder)
    back.write({"a.txt": "again"})
    sender.take(back)
    assert (sender.folder / "model.bin").read_text() == "two"
    back.write({"model.bin": "three"})
    refused(sender, back.collect().data, "local_edits")
    receiver.git("lfs", "fetch", "--refetch", "origin", "main", check=False)
    assert (tmp_path / "asked").exists()


@pytest.mark.parametrize(
    ("flag", "base", "reason"),
    [
        ("--filter=blob:none", "older", "missing_objects"),
        ("--filter=tree:0", "older", "missing_objects"),
        ("--filter=blob:none", "newer", "missing_commit"),
        ("--depth=1", "older", "missing_commit"),
        ("--depth=1", "side", "missing_commit"),
        ("--single-branch", "side", "missing_commit"),
    ],
)
def test_the_fetch_that_is_named_works(tmp_path, origin, sender, flag, base, reason):
    origin.git("config", "uploadpack.allowFilter", "true")
    origin.git("branch", "older")
    origin.git("switch", "-qc", "side")
    origin.commit({"a.txt": "side\n"})
    origin.git("switch", "-q", "main")
    origin.commit({"a.txt": "main\n"})
    receiver = Repo(tmp_path / "receiver", origin.folder.as_uri(), flag)
    origin.git("switch", "-qc", "newer")
    origin.commit({"a.txt": "newer\n"})
    sender.git("fetch", "-q")
    sender.git("switch", "-q", base)
    sender.write({"a.txt": (sender.folder / "a.txt").read_text() + "more\n"})
    receiver.follow(refused(receiver, sender.collect().data, reason).message)
    receiver.take(sender)
    same(sender, receiver)


def test_a_sparse_partial_clone_needs_only_the_files_that_change(tmp_path, origin, sender):
    origin.git("config", "uploadpack.allowFilter", "true")
    thin = Repo(tmp_path / "thin", origin.folder.as_uri(), "--filter=blob:none", "--sparse")
    sender.commit({"a.txt": "committed", "new.bin": b"\0"})
    sender.write({"b.txt": "edited"})
    thin.take(sender)
    thin.write({"b.txt": None, "more": "x"})
    assert sender.take(thin).files == ["delete b.txt", "add more"]
    assert "?" in thin.git("rev-list", "--objects", "--missing=print", "HEAD")


@pytest.fixture
def library(tmp_path, user, origin, sender, receiver):
    """The sender's copy of a submodule that both have."""
    (user / ".gitconfig").write_text('[protocol "file"]\nallow=always\n')
    Repo(tmp_path / "library").commit({"x": "1"})
    origin.git("submodule", "-q", "add", str(tmp_path / "library"), "lib")
    origin.commit({})
    for repo in (sender, receiver):
        repo.git("pull", "-q")
        repo.git("submodule", "-q", "update", "--init")
    return Repo(sender.folder / "lib")


@pytest.mark.parametrize("committed", [False, True])
def test_a_submodule_that_moved(sender, receiver, library, committed):
    moved = library.commit({"x": "2"})
    if committed:
        sender.commit({})
    assert "none of their remotes has" in sender.collect().notices[0]
    assert "ask the sender to push it" in receiver.offer(sender.collect().data).warnings[0]
    library.git("push", "-q", "origin", "HEAD:refs/heads/next")
    offer = receiver.take(sender)
    assert offer.files == [f"change lib (a submodule at {moved[:10]})"] and not offer.is_whole
    again = receiver.offer(sender.collect().data)
    assert again.is_applied and again.warnings == offer.warnings
    assert sender.offer(receiver.collect().data).is_applied
    receiver.follow(offer.warnings[0])
    same(sender, receiver)
    assert receiver.offer(sender.collect().data).warnings == []
    assert sender.offer(receiver.collect().data).is_applied


def test_a_submodule_with_another_path_keeps_its_files(sender, receiver, library):
    sender.git("mv", "lib", "vendor")
    offer = receiver.take(sender)
    assert "lib is no longer a submodule" in offer.warnings[0]
    assert (receiver.folder / "lib/x").read_text() == "1"
    assert receiver.offer(sender.collect().data).is_applied
    receiver.follow(offer.warnings[1])
    assert (receiver.folder / "vendor/x").read_text() == "1"


@pytest.mark.parametrize("worktree", ["", "w"])
def test_a_new_branch_follows_what_the_senders_does(origin, sender, receiver, worktree):
    sender.git("switch", "-qc", "feature")
    sender.git("push", "-qu", "origin", "feature:theirs")
    sender.write({"new": "x"})
    offer = receiver.offer(sender.collect().data, worktree)
    offer.apply()
    origin.git("switch", "-q", "theirs")
    newer = origin.commit({"later": "x"})
    Repo(offer.folder).git("pull", "-q")
    assert receiver.git("rev-parse", "feature") == newer


@pytest.mark.parametrize("setting", ["core.fileMode", "core.symlinks"])
def test_modes_that_a_disk_does_not_hold(sender, receiver, setting):
    receiver.git("config", setting, "false")
    sender.write({"run": "x", "link": Path("run"), "b.txt": "edited"})
    for name in ("run", "a.txt", "b.txt"):
        (sender.folder / name).chmod(0o755)
    receiver.take(sender)
    assert receiver.offer(sender.collect().data).is_applied
    receiver.write({"run": "y"})
    assert sender.take(receiver).files == ["change run (executable)"]
    sender.write({"run": "z"})
    assert receiver.take(sender).files == ["change run (executable)"]


def test_new_attributes_count_for_the_files_that_come_with_them(origin, sender, receiver):
    origin.commit({".gitattributes": "*.bat eol=lf\n"})
    for repo in (sender, receiver):
        repo.git("pull", "-q")
    sender.commit({"old.txt": "committed\r\nas it was\r\n"})
    os.utime(sender.folder / "old.txt", (1, 1))
    sender.git("status")
    sender.write({".gitattributes": "*.bat eol=crlf\n*.txt text\n", "x.bat": "a\r\n"})
    receiver.take(sender)
    same(sender, receiver)
