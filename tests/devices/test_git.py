"""What syncing does to a clone and its remote, and what it must not."""

import concurrent.futures
import random
import shutil

import pytest

from tests.devices.conftest import by_git
from tests.devices.support import TOO_SLOW, Machine, over_http, pair
from tests.resume.support import Repo, files_in
from tests.terminal import at_terminal

pytestmark = pytest.mark.slow

HOOKS = ["pre-push", "reference-transaction", "post-commit", "pre-commit", "pre-auto-gc"]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_it_never_picks_a_remote(machine, bare, tmp_path):
    desk, laptop = machine("desk"), machine("laptop")
    assert desk.sync(status=1)["reason"] == "no_devices"
    pair(desk, laptop)
    desk.note("Plan")
    assert desk.sync(status=1)["reason"] == "no_way"
    assert "run `onward sync --git` here" in laptop.run("resume", "--dry-run", status=1).stderr
    other = shutil.copytree(bare.folder, tmp_path / "other.git")
    desk.repo.git("remote", "add", "fork", str(other))
    assert "fork, origin" in desk.sync("--git", status=1)["message"]
    assert "no remote called up" in desk.sync("--git", "up", status=1)["message"]
    assert desk.sync("--git", cwd=desk.user, status=1)["reason"] == "no_checkout"
    assert not bare.ours()
    desk.sync("--git", "origin")
    assert desk.sync(cwd=desk.user)["ways"] and bare.ours()
    desk.repo.git("remote", "set-url", "origin", str(other))
    assert desk.sync(status=1)["reason"] == "no_remote"
    assert not (other / "refs" / "onward-sync").exists()
    desk.sync("--no-git")
    assert desk.sync(status=1)["reason"] == "no_way"


def test_a_remote_that_pushes_to_a_fork_is_read_there(machine, bare, tmp_path):
    desk, laptop = machine("desk"), machine("laptop")
    fork = shutil.copytree(bare.folder, tmp_path / "fork.git")
    pair(desk, laptop)
    reference = desk.note("Plan")
    for each in desk, laptop:
        each.repo.git("remote", "set-url", "--push", "origin", str(fork))
        each.sync("--git")
    assert reference in laptop.listed() and not bare.ours()


def test_each_forgotten_step_is_named(machine, bare, tmp_path):
    desk, laptop = machine("desk"), machine("laptop")
    pair(desk, laptop)
    assert "`onward sync`" in desk.run("save", "-", input="# Plan").stderr
    assert "`onward sync --git` in the same project" in laptop.run("sync", "--git").stderr
    refused = laptop.run("resume", "--dry-run", status=1).stderr
    assert "`onward sync --git` in the same project" in refused and "another device" in refused
    desk.sync("--git")
    assert "--git" not in laptop.run("resume", "--dry-run").stderr
    other = Repo(tmp_path / "other", shutil.copytree(bare.folder, tmp_path / "other.git"))
    assert "`onward sync --git` here" in " ".join(desk.sync(cwd=other.folder)["warnings"])
    assert desk.sync()["warnings"] == []


@pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none", "mirror"])
def test_it_runs_no_hook_and_leaves_any_clone_as_it_is(tmp_path, bare, kind):
    bare.git("config", "uploadpack.allowFilter", "true")
    flags = [kind] if kind.startswith("-") else []
    desk, laptop = two = [
        Machine(tmp_path / name, bare.folder.as_uri(), *flags) for name in ("desk", "laptop")
    ]
    pair(desk, laptop)
    reference, branches = desk.note("Plan"), bare.others()
    for each in two:
        each.repo.git("tag", "-am", "Private", "private")
        each.repo.git("update-ref", "refs/onward/replaced", "HEAD")
        settings = {"push.followTags": "true", "fetch.prune": "true", "commit.gpgSign": "true"}
        if kind == "mirror":
            settings |= {"remote.origin.mirror": "true", "remote.origin.fetch": "+refs/*:refs/*"}
        for setting in settings.items():
            each.repo.git("config", *setting)
        for hook in HOOKS:
            script(each.repo.folder / ".git" / "hooks" / hook, f"touch {tmp_path}/ran; exit 1")
    before = [files_in(each.repo.folder, skip="") for each in two]
    desk.sync("--git"), laptop.sync("--git")
    laptop.add(reference, "more")
    laptop.sync(), desk.sync()
    assert "more" in desk.text(reference)
    assert [files_in(each.repo.folder, skip="") for each in two] == before
    assert not (tmp_path / "ran").exists() and bare.others() == branches


def test_a_fetch_asks_for_no_password_and_says_how_old_its_view_is(tmp_path, bare):
    asker = script(tmp_path / "asker", f"touch {tmp_path}/asked; echo secret")
    with over_http(bare) as server:
        desk, laptop = (Machine(tmp_path / name, server.url) for name in ("desk", "laptop"))
        pair(desk, laptop)
        reference = desk.note("Plan")
        desk.sync("--git"), laptop.sync("--git")
        server.locked = True
        laptop.env |= {"GIT_ASKPASS": str(asker), "SSH_ASKPASS": str(asker)}
        laptop.repo.git("config", "core.askPass", str(asker))
        for words, shown in (["list"], reference), (["resume", "--dry-run"], "Plan"):
            done = laptop.run(*words)
            assert shown in done.stdout
            assert "may be out of date" in done.stderr and "was last fetched" in done.stderr
        assert laptop.sync(status=1)["reason"] == "git_failed"
    assert not (tmp_path / "asked").exists()


def test_ssh_gets_no_terminal_to_ask_at_and_is_not_waited_for(machine, tmp_path):
    desk, laptop = machine("desk"), machine("laptop")
    pair(desk, laptop)
    # This stands in for ssh, and connects to nothing.
    ssh = script(tmp_path / "ssh", "exit 1")
    desk.repo.git("config", "core.sshCommand", str(ssh))
    desk.repo.git("remote", "set-url", "origin", "git@127.0.0.1:shop.git")
    desk.sync("--git", status=1)
    seen = 'echo "$SSH_ASKPASS_REQUIRE $GCM_INTERACTIVE $(cut -d" " -f7 /proc/$$/stat)"'
    script(ssh, f"{seen} > {tmp_path}/seen; sleep 100; touch {tmp_path}/outlived")
    while not (tmp_path / "seen").exists():
        assert TOO_SLOW in at_terminal(desk, "list", cwd=desk.repo.folder)
    assert (tmp_path / "seen").read_text() == "never never 0\n"
    assert not (tmp_path / "outlived").exists()


@by_git
def test_devices_that_push_at_once_lose_nothing(two, machine, way):
    desk, laptop = two
    phrase = desk.json("devices", "recovery")["phrase"]
    # Restored devices all append to one log, so these really race.
    restored = [machine("one"), machine("other")]
    for each in restored:
        each.run("devices", "restore", phrase, "--name", each.name)
    machines = [desk, laptop, *restored]
    notes = {each.note(f"By {each.name}") for each in machines}
    with concurrent.futures.ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda each: each.sync(*way), [desk, *machines]))
    for each in machines:
        each.sync()
    assert all(each.sync() and each.listed().keys() == notes for each in machines)


@by_git
def test_the_remote_does_not_grow_and_an_idle_sync_pushes_nothing(two, bare):
    desk, laptop = two
    laptop.sync()
    refs, size = len(bare.ours()), bare.reachable_bytes()
    for turn in range(3):
        desk.repo.write({"noise": random.Random(turn).randbytes(100_000)})
        reference = desk.note("Passing", "--with-changes")
        desk.sync(), laptop.sync()
        # The laptop has it too, and sends no second copy.
        assert 100_000 < bare.reachable_bytes() - size < 150_000
        laptop.run("revoke", reference)
        laptop.sync(), desk.sync()
    assert len(bare.ours()) == refs and bare.reachable_bytes() < size + 1_000
    before = bare.ours()
    desk.sync(), laptop.sync()
    assert bare.ours() == before
    desk.run("devices", "remove", "laptop")
    assert len(bare.ours()) == 2


@by_git
def test_a_remote_that_refuses_loses_or_swaps_refs_is_told_of_and_mended(two, bare):
    desk, laptop = two
    before, reference = bare.ours(), desk.note("Plan")
    hook = script(bare.folder / "hooks" / "pre-receive", "echo Not here >&2; exit 1")
    assert "Not here" in desk.sync(status=1)["message"]
    hook.unlink()
    desk.sync()
    [parcel] = bare.ours().keys() - before.keys()
    bare.set({parcel: next(iter(before.values()))})
    assert "“Plan” did not arrive" in " ".join(laptop.sync()["warnings"])
    assert laptop.listed() == {}
    desk.sync()
    assert laptop.sync()["received"] == [reference]
    bare.set(dict.fromkeys(bare.ours(), bare.others()["refs/heads/main"]))
    desk.add(reference, "again")
    desk.sync(), laptop.sync()
    assert "again" in laptop.text(reference)
    for ref in bare.ours():
        bare.git("update-ref", "-d", ref)
    shutil.rmtree(next((laptop.folder / "sync").glob("*/objects")))
    desk.add(reference, "more")
    desk.sync(), laptop.sync()
    assert "more" in laptop.text(reference)
