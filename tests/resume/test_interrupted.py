"""An apply that is killed, or fails, at any point."""

import itertools
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from onward.checkout.offer import recover
from onward.core.refusal import Refusal
from tests.resume.support import Repo, files_in, refused, same
from tests.support import ONWARD

# Counts what can change a checkout, and stops the process just before the step that it is given.
STOPPED = """
import errno, os, signal, sys
from pathlib import Path
from onward.checkout import offer, patches

WRITERS = {"update-ref", "symbolic-ref", "update-index", "config", "worktree", "checkout-index"}
data, worktree, how, left = *sys.argv[1:4], int(sys.argv[4])

def is_record(path):
    return str(path).endswith(".json") and os.path.exists(path)

def watch(event, arguments):
    global left
    if event == "subprocess.Popen":
        words = set(arguments[1])
        reads = words & {"--get", "--git-path", "HEAD", "list"} and "-m" not in words
        counts = words & WRITERS and not reads and "GIT_INDEX_FILE" not in arguments[3]
    else:
        counts = event == "os.rename" or (event == "os.remove" and is_record(arguments[0]))
    if counts and (left := left - 1) == -1:
        if how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

if data:
    ready = offer.Offer(patches.decode(Path(data).read_bytes()), Path.cwd(), worktree)
sys.addaudithook(watch)
ready.apply() if data else offer.recover(Path.cwd())
"""


def stopped(repo, data, step, how="kill", worktree=""):
    """With no `data`, it is the recovery that is stopped."""
    file = repo.folder.parent / "changes"
    file.write_bytes(data)
    command = [sys.executable, "-c", STOPPED, str(file) if data else "", worktree, how, str(step)]
    return subprocess.run(command, cwd=repo.folder, capture_output=True, text=True)


@pytest.fixture
def data(origin, sender, receiver):
    """Every kind of step: a new branch with an upstream, and files over the receiver's own."""
    origin.git("branch", "feature")
    receiver.write({"own": "sent"})
    sender.take(receiver)
    for repo in (sender, receiver):
        repo.git("fetch", "-q")
    sender.git("switch", "-q", "feature")
    sender.write({"b.txt": None, "src/c.py": None})
    (sender.folder / "src").rmdir()
    sender.commit({"b.txt/in/side": "1", "src": Path("own")})
    sender.write({"own": "changed"})
    return sender.collect().data


def view(repo):
    files, views = repo.state()
    # The copy of what is replaced may stay.
    views[0] = [line for line in views[0].split("\n") if "refs/onward/" not in line]
    return files, views, repo.git("config", "--local", "--list"), repo.git("worktree", "list")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["kill", "full disk"])
def test_stopped_before_each_step(sender, receiver, data, how):
    before = view(receiver)
    for step in itertools.count():
        done = stopped(receiver, data, step, how)
        if how == "kill" and done.returncode:
            assert done.returncode == -signal.SIGKILL
            recover(receiver.folder)
        if view(receiver) != before:
            break
        assert how == "kill" or "disk_full" in done.stderr
    assert step > 15
    same(sender, receiver)
    assert receiver.git("status", "--short") == " M own"
    assert receiver.offer(data).is_applied


@pytest.mark.slow
def test_the_undoing_is_killed_too(receiver, data):
    before = view(receiver)
    stopped(receiver, data, 15)
    assert (receiver.git("branch", "--show-current"), receiver.git("diff", "--cached")) == (
        "feature",
        "",
    )
    kills = 0
    # Each run does one more step.
    while stopped(receiver, b"", 1).returncode == -signal.SIGKILL:
        kills += 1
        assert kills < 30
    assert kills > 8 and view(receiver) == before


@pytest.mark.slow
def test_a_new_worktree_is_whole_or_gone(tmp_path, sender, receiver, data):
    before, folder = view(receiver), tmp_path / "receiver-w"
    for step in itertools.count():
        assert stopped(receiver, data, step, worktree="w").returncode == -signal.SIGKILL
        said = recover(receiver.folder)
        if folder.exists():
            break
        assert view(receiver) == before and not list(tmp_path.glob("onward-*"))
    assert step > 5 and "now finished" in said[0]
    same(sender, Repo(folder))


def test_a_half_applied_checkout_says_so_and_is_not_sent(receiver, data):
    stopped(receiver, data, 6)
    refused(receiver, data, "interrupted")
    with pytest.raises(Refusal, match="mix of old and new"):
        receiver.collect()


def test_what_the_user_does_after_a_kill_stays(receiver, data):
    stopped(receiver, data, 11)
    assert (receiver.folder / "own").read_text() == "changed"
    receiver.write({"own": "typed since"})
    assert "undone" in recover(receiver.folder)[0]
    assert receiver.git("status", "--short") == "?? own"
    assert refused(receiver, data, "local_edits").details["files"] == ["own"]
    receiver.write({"own": "sent"})
    stopped(receiver, data, 6)
    receiver.commit({})
    before = view(receiver)
    assert "only a part" in recover(receiver.folder)[0]
    assert view(receiver) == before


# Each runs the real git up to where it holds a lock, or has written half of the files.
INSIDE_GIT = {
    "checkout-index": 'head -c 900 | "$GIT" "$@"',
    "update-ref": """{ printf 'start\\nverify refs/heads/main HEAD\\nprepare\\n'
        until [ -e .git/refs/heads/main.lock ]; do :; done; kill -KILL 0
    } | "$GIT" update-ref --stdin""",
    "--refresh": """{ until [ -e .git/index.lock ]; do :; done; kill -KILL 0
    } | "$GIT" update-index --stdin""",
}


@pytest.mark.slow
@pytest.mark.parametrize("word", INSIDE_GIT)
def test_the_command_and_its_git_are_killed(tmp_path, home, sender, receiver, word):
    sender.commit({f"many/{number}": "committed" for number in range(300)})
    sender.write({f"many/{number}": f"edit {number}" for number in range(300)})
    note = "# Objective\nGo on"
    link = home.run("save", "-", "--with-changes", input=note, cwd=sender.folder).stdout.strip()
    (shim := tmp_path / "bin" / "git").parent.mkdir()
    shim.write_text(
        f'#!/bin/sh\nGIT={shutil.which("git")}\ncase " $* " in *" {word} "*)\n'
        f'{INSIDE_GIT[word]}; kill -KILL 0;; esac\nexec "$GIT" "$@"\n'
    )
    shim.chmod(0o755)
    settings = {"PATH": f"{shim.parent}:{home.env['PATH']}", "TEST_NO_FORK": "1"}
    command, where = [*ONWARD, "apply", link, "--yes"], {"cwd": receiver.folder}
    killed = subprocess.run(command, env=home.env | settings, start_new_session=True, **where)
    assert killed.returncode == -signal.SIGKILL
    assert bool(list(receiver.folder.glob(".git/**/*.lock"))) == (word != "checkout-index")
    assert home.run("apply", link, "--yes", **where).stderr.endswith("\nApplied.\n")
    same(sender, receiver)
    assert receiver.git("diff", "--cached") == ""
    left = {path.name for path in (receiver.folder / ".git/onward").iterdir()}
    assert left <= {"history.json", "lock"}


def test_another_gits_lock_is_respected(receiver, data):
    before = view(receiver)
    receiver.write({".git/index.lock": ""})
    with pytest.raises(Refusal, match=r"index\.lock"):
        receiver.offer(data).apply()
    assert view(receiver) == before and (receiver.folder / ".git/index.lock").exists()


def test_a_result_that_is_not_what_was_sent_is_undone(sender, receiver):
    sender.commit({"a.txt": "committed"})
    sender.write({"z.odd": "right"})
    receiver.git("config", "filter.odd.smudge", "echo wrong")
    receiver.write({".git/info/attributes": "*.odd filter=odd\n"})
    assert "z.odd" in refused(receiver, sender.collect().data, "not_as_sent").message


@pytest.mark.parametrize("command", ["apply", "write-tree", "checkout-index", "merge-tree"])
def test_a_full_disk_is_named(tmp_path, monkeypatch, sender, receiver, command):
    sender.write({"new": "x"})
    receiver.commit({"other": "x"})
    data, before = sender.collect().data, files_in(receiver.folder)
    (shim := tmp_path / "bin" / "git").parent.mkdir()
    shim.write_text(
        f'#!/bin/sh\ncase " $* " in *" {command} "*) echo "fatal: unable to write loose object '
        f'file: No space left on device" >&2; exit 128;; esac\nexec {shutil.which("git")} "$@"\n'
    )
    shim.chmod(0o755)
    monkeypatch.setenv("PATH", str(shim.parent), prepend=":")
    assert "sender" not in refused(receiver, data, "disk_full").message
    assert files_in(receiver.folder) == before


def test_a_full_disk_is_named_where_git_gives_no_reason(monkeypatch, sender, receiver):
    sender.write({"x.odd": "x"})
    # As a write to a full disk does, this fails with no word of space.
    receiver.git("config", "filter.odd.smudge", "echo 'error: unable to write file' >&2; false")
    receiver.git("config", "filter.odd.clean", "cat")
    receiver.git("config", "filter.odd.required", "true")
    receiver.write({".git/info/attributes": "*.odd filter=odd\n"})
    data, usage = sender.collect().data, shutil.disk_usage(receiver.folder)
    assert "the disk has room" in refused(receiver, data, "git_failed").message
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    refused(receiver, data, "disk_full")
