"""One checkout's work becomes the same work in another."""

import base64
import os
import random
from pathlib import Path

import pytest

from onward.checkout import patches
from onward.checkout.git import Git
from onward.checkout.workspace import differences, workspace_of
from onward.core.refusal import Refusal
from onward.core.remotes import without_credentials
from tests.resume.support import TOKEN, Repo, files_in, same

ODD = {
    "with space.txt": "x\n",
    'quo"te\\back\tand\nline': "x\n",
    "-rf": "x\n",
    ":(glob)*": "x\n",
    "naïve 日本語/ü.txt": "é\n",
    os.fsdecode(b"latin-\xe9.txt"): b"caf\xe9\n",
    "a b/c a/d b/e": "x\n",
    "empty": "",
    "no-newline": "x",
    "crlf.txt": "one\r\ntwo\r\n",
    "mixed.txt": "one\r\ntwo\nthree\rfour \t\n\n\n",
    "tricky.txt": "=== uncommitted\ndiff --git a/x b/x\n@@ -1 +1 @@\n| x\n[redacted token]\n",
    "image.bin": random.Random(1).randbytes(5_000) + b"\0",
    "link": Path("src/c.py"),
    "dangling": Path("nowhere"),
}


@pytest.mark.parametrize("committed", [False, True])
def test_every_kind_of_file_arrives(sender, receiver, committed):
    sender.git("switch", "-qc", "feature/x")
    sender.git("mv", "a.txt", "moved é.txt")
    (sender.folder / "src/c.py").chmod(0o755)
    sender.write(ODD | {"b.txt": None})
    sender.write({"b.txt/inner": "a folder now\n"})
    if committed:
        sender.commit({}, "Subject\n\n=== uncommitted\n| body\ndiff --git a/x b/x")
        sender.write({"link": "a file now\n", "image.bin": b"\0\1", "crlf.txt": "one\r\n2\r\n"})
        sender.write({"tricky.txt": ODD["tricky.txt"] + "more\n"})
    offer = receiver.take(sender)
    same(sender, receiver)
    assert offer.warnings == []
    assert "change src/c.py (executable)" in offer.files
    assert "add dangling (a link to nowhere)" in offer.files
    assert receiver.git("diff", "--cached") == ""
    assert receiver.git("rev-parse", "main") == receiver.git("rev-parse", "origin/main")
    assert receiver.offer(sender.collect().data).is_applied


def test_a_folder_takes_the_place_of_a_link_that_moved(sender, receiver):
    sender.commit({"place": Path("src")})
    sender.git("mv", "place", "moved")
    sender.write({"place/file": "x"})
    receiver.take(sender)
    same(sender, receiver)


def test_ignored_files_stay_and_the_sender_is_untouched(sender, receiver):
    sender.write({"debug.log": "private", "forced.log": "kept", "b.txt": "staged\n", "new": "n"})
    sender.git("add", "-f", "forced.log", "b.txt")
    sender.write({"b.txt": "then edited\n"})
    before = files_in(sender.folder, skip=None)
    receiver.take(sender)
    after = files_in(sender.folder, skip=None)
    assert {name: after[name] for name in after if not name.startswith(".git/onward/")} == before
    assert files_in(sender.folder).keys() - files_in(receiver.folder).keys() == {"debug.log"}
    assert (receiver.folder / "b.txt").read_text() == "then edited\n"


def test_merges_keep_their_ids(origin, sender, receiver):
    sender.commit({"mine": "1"})
    origin.commit({"theirs": "2"})
    sender.git("pull", "-q", "--no-rebase", "--no-edit")
    sender.commit({}, "Empty")
    with pytest.raises(Refusal, match="git fetch"):
        receiver.take(sender)
    receiver.git("fetch", "-q")
    receiver.take(sender)
    same(sender, receiver)


@pytest.mark.parametrize("commits", [0, 2])
@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_a_repository_with_no_remote(tmp_path, monkeypatch, commits, hashes):
    monkeypatch.setenv("GIT_DEFAULT_HASH", hashes)
    sender, receiver = Repo(tmp_path / "one"), Repo(tmp_path / "two")
    for number in range(commits):
        sender.commit({"a": str(number)})
    sender.write({"new/file": "x\n"})
    offer = receiver.offer(sender.collect().data, "w")
    offer.apply()
    assert files_in(offer.folder) == files_in(sender.folder)
    receiver.take(sender)
    same(sender, receiver)


def test_since_says_where_the_changes_start(origin):
    first = origin.commit({"x": "1"}, "First")
    origin.commit({"x": "2"}, "Second")
    assert [s.subject for s in patches.decode(origin.collect(first).data).layers] == ["Second"]
    with pytest.raises(Refusal, match="no commit"):
        origin.collect("--all")


def test_a_shallow_clone_with_no_remote_branch(tmp_path, origin, receiver):
    origin.commit({"x": "1"})
    origin.git("clone", "-q", "--depth=1", origin.folder.as_uri(), str(tmp_path / "ci"))
    shallow = Repo(tmp_path / "ci")
    shallow.git("remote", "remove", "origin")
    shallow.commit({"x": "2"})
    receiver.git("fetch", "-q")
    assert len(receiver.take(shallow).commits) == 1
    same(shallow, receiver)


def test_nothing_to_attach(sender):
    assert sender.collect() == (b"", [], ["There is no unpushed or uncommitted work to attach."])


def test_settings_do_not_reshape_the_patch(user, sender, receiver):
    (user / ".gitconfig").write_text(
        "[diff]\nnoprefix=true\nexternal=false\nsuppressBlankEmpty=true\nrenames=copies\n"
        "[color]\nui=always\n[apply]\nwhitespace=fix\n[core]\nsplitIndex=true\nquotePath=false\n"
    )
    sender.commit(ODD)
    sender.write({"mixed.txt": ODD["mixed.txt"] + "blank at end  \n"})
    receiver.take(sender)
    same(sender, receiver)


def test_each_side_keeps_its_line_ends(tmp_path, origin, receiver):
    windows = Repo(tmp_path / "windows", origin.folder)
    windows.git("config", "core.autocrlf", "true")
    windows.write({"b.txt": "b\r\nmore\r\n"})
    receiver.take(windows)
    assert (receiver.folder / "b.txt").read_bytes() == b"b\nmore\n"


def test_other_repositories_are_named_and_left_out(sender, receiver):
    Repo(sender.folder / "vendor").write({"x": "1"})
    sender.write({"new": "1"})
    assert "left out: vendor/" in sender.collect().notices[0]
    assert receiver.take(sender).files == ["add new"]


def test_a_huge_file_is_named(sender):
    with (sender.folder / "dump.sql").open("wb") as file:
        file.truncate(5 << 30)
    with pytest.raises(Refusal, match=r"largest new file is dump\.sql"):
        sender.collect()


def private_key():
    body = base64.encodebytes(random.Random(2).randbytes(1_200)).decode()
    return f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n"


def test_added_secrets_are_removed_and_the_receiver_is_told(sender, receiver):
    sender.commit({"conf.py": f'a = 1\nkey = "{TOKEN}"\nb = 2\n'}, f"Use {TOKEN}")
    sender.write({"conf.py": f'a = 1\nkey = "{TOKEN}"\nb = 3\n', "id.pem": private_key()})
    sender.write({"wide.env": f"KEY={TOKEN}\n".encode("utf-16")})
    data, found, notices = sender.collect()
    assert TOKEN.encode() not in data and private_key().split()[9].encode() not in data
    assert sender.git("hash-object", "conf.py").encode() not in data
    assert {each.where for each in found} >= {"conf.py", "id.pem", "wide.env"}
    assert "Removed from the changes 5 secrets" in notices[1]
    offer = receiver.take(sender)
    assert offer.as_result("done")["whole"] is False
    assert [each.split()[2] for each in offer.warnings[:3]] == ["conf.py", "id.pem", "wide.env"]
    assert "other ids" in offer.warnings[3]
    expected = 'a = 1\nkey = "[redacted GitHub token]"\nb = 3\n'
    assert (receiver.folder / "conf.py").read_text() == expected
    assert not (receiver.folder / "wide.env").exists()


def test_names_in_code_stay_and_a_label_in_any_script_counts(sender, receiver):
    code = "let secret = base64Decoded;\nlogin({ password: utf8Password, user });\n"
    sender.write({"login.js": code, "db.txt": "пароль: Xy7!kq9Zr\n".encode() + b"caf\xe9\n"})
    receiver.take(sender)
    assert (receiver.folder / "login.js").read_text() == code
    expected = "пароль: [redacted password]\n".encode() + b"caf\xe9\n"
    assert (receiver.folder / "db.txt").read_bytes() == expected


def test_secrets_far_apart_in_a_long_file(origin, sender, receiver):
    lines = [f"line {number}\n" for number in range(5_000)]
    lines[2_500] = f"{TOKEN}\n"
    origin.commit({"long": "".join(lines)})
    for repo in (sender, receiver):
        repo.git("pull", "-q")
    lines[0] = lines[2_501] = lines[2_900] = lines[4_999] = f"new {TOKEN}\n"
    sender.write({"long": "".join(lines)})
    assert len(sender.collect().secrets) == 5
    receiver.take(sender)
    expected = "".join(lines).replace(f"new {TOKEN}", "new [redacted GitHub token]")
    assert (receiver.folder / "long").read_text() == expected


def test_secrets_that_a_patch_only_quotes_cost_nothing(origin, sender, receiver):
    above = f'key = "{TOKEN}"\n' + "  x\n" * 9
    origin.commit({"near": f"{TOKEN}\nx\n", "above": above, "id.pem": private_key()})
    for repo in (sender, receiver):
        repo.git("pull", "-q")
    lines = private_key().splitlines(keepends=True)
    sender.commit({"near": f"{TOKEN}\ny\n", "above": above + "  y\n"})
    sender.write({"id.pem": "".join(lines[:10] + lines[11:])})
    data = sender.collect().data
    assert TOKEN.encode() not in data and not any(line.encode() in data for line in lines)
    assert receiver.take(sender).warnings == []
    same(sender, receiver)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("https://me:p@ss@host/a/b.git", "https://host/a/b.git"),
        ("https://me:p/a#s?s@host/a/b.git", "https://host/a/b.git"),
        (f"https://{TOKEN}@host:8443/a?token=x#y", "https://host:8443/a"),
        ("ssh://git@host/a", "ssh://git@host/a"),
        ("git@host:a/b.git", "git@host:a/b.git"),
        ("me:secret@host:a/b.git", "host:a/b.git"),
        ("hg::https://me:secret@host/a", "https://host/a"),
        ("ext::tool --password secret", ""),
        ("C:\\code\\a", "C:\\code\\a"),
        ("/srv/a.git", "/srv/a.git"),
    ],
)
def test_a_remote_loses_its_credentials(given, kept):
    assert without_credentials(given) == kept


def test_how_a_checkout_differs(tmp_path, origin, sender, receiver):
    sender.git("remote", "set-url", "origin", f"https://x:{TOKEN}@example.org/a/b.git")
    state = {"workspace": workspace_of(Git(sender.folder))}
    head = sender.git("rev-parse", "HEAD")
    remote = "https://example.org/a/b.git"
    assert state["workspace"] == {"remote": remote, "branch": "main", "commit": head}
    assert "another project" in differences(state, receiver.folder)[0]
    receiver.git("remote", "set-url", "origin", "git@example.org:a/b")
    assert differences(state, receiver.folder / "src") == [
        f"This checkout is at the handoff's commit {head[:10]}."
    ]
    receiver.git("switch", "-qc", "other")
    receiver.commit({"x": "1"})
    receiver.write({"y": "1"})
    assert differences(state, receiver.folder) == [
        "This checkout is on branch other, the handoff on main.",
        f"This checkout is 1 commit ahead of the handoff's commit {head[:10]}.",
        "It has uncommitted changes at 1 path.",
    ]
    state["workspace"]["commit"] = sender.commit({"z": "1"})
    assert "does not have" in differences(state, receiver.folder)[1]
    assert differences(state, tmp_path) == ["This folder is not in a git checkout."]
