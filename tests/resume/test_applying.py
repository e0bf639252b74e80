"""Changes are somebody else's data: a checkout takes all of them or stays as it was."""

from pathlib import Path

import pytest

from onward.checkout import patches
from onward.checkout.patches import Changes, Header, Layer
from onward.core.refusal import Refusal
from tests.resume.support import files_in, refused


@pytest.mark.parametrize(
    ("theirs", "mine", "named"),
    [
        ({"a.txt": "theirs"}, {"a.txt": "mine"}, "a.txt"),
        ({"a.txt": "theirs"}, {"a.txt": None}, "a.txt"),
        ({"a.txt": None}, {"a.txt": "mine"}, "a.txt"),
        ({"new": "theirs"}, {"new": "mine"}, "new"),
        ({".gitignore": "", "my.log": "theirs"}, {"my.log": "mine"}, "my.log"),
        ({".gitignore": "", "my.log/x": "theirs"}, {"my.log": "mine"}, "my.log"),
        ({"new": "theirs"}, {"new/my.log": "mine"}, "new/my.log"),
        ({"out/x": "theirs"}, {"out": Path("..")}, "out"),
    ],
)
def test_local_edits_are_never_overwritten(sender, receiver, theirs, mine, named):
    sender.commit({"b.txt": "committed"})
    sender.write(theirs)
    receiver.write(mine)
    assert refused(receiver, sender.collect().data, "local_edits").details["files"] == [named]


def test_a_stash_is_advised_only_where_it_works(sender, receiver):
    sender.write({"b.txt": "theirs"})
    data = sender.collect().data
    receiver.write({"b.txt": "mine"})
    (receiver.folder / "src").rename(receiver.folder / "lib")
    receiver.write({"src": Path("lib")})
    assert "stash" not in refused(receiver, data, "local_edits").message
    (receiver.folder / "src").unlink()
    receiver.git("add", "--intent-to-add", "lib")
    assert "stash" not in refused(receiver, data, "local_edits").message
    receiver.git("reset", "-q")
    receiver.follow(refused(receiver, data, "local_edits").message)
    receiver.offer(data).apply()
    assert files_in(receiver.folder) == files_in(sender.folder)


def test_an_edit_that_is_only_staged_counts(sender, receiver):
    sender.write({"b.txt": "theirs"})
    receiver.write({"b.txt": "mine"})
    receiver.git("add", "b.txt")
    receiver.write({"b.txt": "b\n"})
    refused(receiver, sender.collect().data, "local_edits")


def test_other_local_edits_stay_as_they_are(sender, receiver):
    sender.commit({"a.txt": "committed"})
    sender.write({"new": "1"})
    receiver.write({"b.txt": "staged", "src/c.py": "edited", "mine": "1"})
    receiver.git("add", "b.txt")
    receiver.take(sender)
    status = receiver.git("status", "--short").split("\n")
    assert status == ["M  b.txt", " M src/c.py", "?? mine", "?? new"]


def test_an_edit_made_while_the_changes_are_shown(sender, receiver):
    sender.write({"b.txt": "theirs"})
    before = receiver.state()
    offer = receiver.offer(sender.collect().data)
    assert receiver.state() == before
    receiver.write({"b.txt": "mine"})
    with pytest.raises(Refusal, match="local edits"):
        offer.apply()
    assert (receiver.folder / "b.txt").read_text() == "mine"


def test_what_is_shown_is_what_would_be_written(sender, receiver):
    sender.commit({"x": "true\n"})
    data = sender.collect().data.replace(b"+true", b"+claimed")
    receiver.git("fetch", "-q", str(sender.folder))
    assert receiver.offer(data).diff.endswith("+true\n")


def test_work_goes_on_top_of_newer_commits(sender, receiver):
    text = (sender.folder / "a.txt").read_text()
    sender.write({"a.txt": text + "last\n"})
    head = receiver.commit({"a.txt": "first\n" + text})
    assert "newer commits" in receiver.take(sender).warnings[0]
    assert (receiver.folder / "a.txt").read_text() == f"first\n{text}last\n"
    assert receiver.git("rev-parse", "HEAD") == head
    receiver.commit({"a.txt": "rewritten\n"})
    refused(receiver, sender.collect().data, "diverged")


def test_a_worktree_takes_what_this_checkout_cannot(sender, receiver):
    head = sender.commit({"a.txt": "theirs"})
    sender.write({"new": "1"})
    receiver.commit({"a.txt": "mine"})
    receiver.write({"new": "mine"})
    data, before = sender.collect().data, files_in(receiver.folder)
    assert "--worktree" in refused(receiver, data, "diverged").message
    for name in ("seal", "seal-2"):
        offer = receiver.offer(data, "seal")
        offer.apply()
        assert (offer.folder.name, offer.branch) == (f"receiver-{name}", f"onward-{name}")
        assert offer.files == ["change a.txt", "add new"]
        assert files_in(offer.folder) == files_in(sender.folder)
        assert receiver.git("rev-parse", offer.branch) == head
    assert files_in(receiver.folder) == before


def test_an_unfinished_merge(origin, sender, receiver):
    origin.commit({"b.txt": "one\n"})
    receiver.commit({"b.txt": "two\n"})
    receiver.git("pull", "--no-rebase", check=False)
    sender.write({"new": "1"})
    refused(receiver, sender.collect().data, "checkout_busy")


@pytest.mark.parametrize("worktree", ["", "w"])
def test_a_failure_halfway_is_undone(sender, receiver, worktree):
    sender.git("switch", "-qc", "feature")
    sender.commit({"a.txt": "changed", "b.txt": None, "deep/er/new": "1"})
    sender.write({"z.late": "1"})
    receiver.git("config", "filter.broken.smudge", "false")
    receiver.git("config", "filter.broken.clean", "cat")
    receiver.git("config", "filter.broken.required", "true")
    receiver.write({".git/info/attributes": "*.late filter=broken\n"})
    before = receiver.state()
    offer = receiver.offer(sender.collect().data, worktree)
    with pytest.raises(Refusal, match="smudge"):
        offer.apply()
    assert receiver.state() == before
    assert not (offer.folder / "deep").exists()


@pytest.mark.parametrize("worktree", ["", "w"])
def test_no_hook_runs(tmp_path, sender, receiver, worktree):
    for name in ("post-checkout", "reference-transaction", "post-index-change", "post-merge"):
        receiver.write({f".git/hooks/{name}": f"#!/bin/sh\ntouch '{tmp_path}/ran'\n"})
        (receiver.folder / ".git/hooks" / name).chmod(0o755)
    sender.git("switch", "-qc", "feature")
    sender.commit({"x": "1"})
    receiver.offer(sender.collect().data, worktree).apply()
    assert not (tmp_path / "ran").exists()
    receiver.git("switch", "-qc", "by-hand")
    assert (tmp_path / "ran").exists()


def new_file(name, mode="100644", line="x"):
    return (
        f"diff --git a/{name} b/{name}\nnew file mode {mode}\n--- /dev/null\n+++ b/{name}\n"
        f"@@ -0,0 +1 @@\n+{line}\n\\ No newline at end of file\n"
    )


def by_hand(repo, patch, branch="main"):
    # With a file called incomplete no tree is promised, so only the paths stand in the way.
    header = Header(branch, repo.git("rev-parse", "HEAD"), incomplete={"x": "x"})
    return patches.encode(Changes(header, [Layer("", b"", (new_file("fine") + patch).encode())]))


@pytest.mark.parametrize(
    "patch",
    [
        new_file("../escaped"),
        new_file("src/../../escaped"),
        new_file("/escaped"),
        new_file(".git/hooks/post-commit"),
        new_file(".GIT/config"),
        new_file("src/.git/config"),
        new_file("git~1/config"),
        new_file(".g\u200cit/config"),
        new_file("up", "120000", "..") + new_file("up/escaped"),
        "diff --git a/b.txt b/../escaped\nrename from b.txt\nrename to ../escaped\n",
        "diff --git a/b.txt b/b.txt\n--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-other\n+x\n",
        "diff --git a/b.txt b/b.txt\n--- a/b.txt\n+++ b/b.txt\n@@ -9 +9 @@\n-[redacted x]\n+x\n",
    ],
)
def test_a_patch_that_leaves_the_tree_or_does_not_fit(tmp_path, receiver, patch):
    refused(receiver, by_hand(receiver, patch), "invalid_changes")
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize(
    "name",
    ["--orphan=x", "-f", "@{-1}", "HEAD", "../../x", "a b", "origin/main", "a\0b", "tags/v1"],
)
def test_a_branch_name_is_only_ever_a_name(receiver, name):
    refs = receiver.state()[1]
    offer = receiver.offer(by_hand(receiver, "", name))
    offer.apply()
    assert "not safe" in offer.warnings[-1]
    assert receiver.state()[1] == refs


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (b"onward-changes 1", b"onward-changes 2", "newer_format"),
        (b"onward-changes 1", b"hello", "invalid_changes"),
        (b'"head":"', b'"head":"--all', "invalid_changes"),
        (b"=== commit ", b"=== commit --", "invalid_changes"),
        (b"| parent ", b"| parent HEAD", "invalid_changes"),
        (b"| author", b"| writer", "invalid_changes"),
        (b"+committed", b"+tampered", "invalid_changes"),
        (b"+loose", b"+[redacted token]", "invalid_changes"),
    ],
)
def test_damaged_changes(sender, receiver, old, new, reason):
    sender.commit({"x": "committed\n"})
    sender.write({"y": "loose\n"})
    data = sender.collect().data
    assert old in data
    refused(receiver, data.replace(old, new), reason)
