"""After an apply the files are the sender's, or nothing changed and the refusal's advice works."""

import os
import random
import shutil
from pathlib import Path

import pytest

from onward.core.refusal import Refusal
from tests.resume.support import Repo, files_in

NAMES = ["a.txt", "b.txt", "src", "src/c.py", "d", "d/e", "d/e/f", "é x", "out.log", ":*"]
CLONES = [[], [], [], ["--depth=1"], ["--filter=blob:none"], ["--single-branch"]]
SEEDS = range(int(os.environ.get("TEST_CHECKOUT_SEEDS", 16)))


def edit(chance, repo):
    name = chance.choice(NAMES)
    for path in [repo.folder / each for each in (*Path(name).parents[-2::-1], name)]:
        if path.is_symlink() or path.is_file():
            path.unlink()
    shutil.rmtree(path, ignore_errors=True)
    text = "".join(chance.choices(["x\n", "y\r\n", "\n", "-- \n", "z"], k=20))
    content = chance.choice([text, text, text, b"\0" + text.encode(), Path("d"), None])
    repo.write({name: content})
    if isinstance(content, str) and chance.random() < 0.2:
        path.chmod(0o755)


def work(chance, repo, steps, commands):
    for _ in range(steps):
        edit(chance, repo)
        for command in chance.choice([*commands, "", "", ""]).split(";"):
            if command:
                repo.git(*command.split(), check=False)


COMMIT = "add -A;commit -m Work"
USUAL = [COMMIT, "add -A", "add -N ."]
UNUSUAL = [
    *USUAL,
    "switch -c feature",
    "switch -c feature/x",
    "switch --detach",
    f"{COMMIT};pull --no-rebase --no-edit",
    "update-index --assume-unchanged b.txt",
    "fetch",
]


def tracked(repo):
    """Its files, less those that git ignores."""
    return {name: each for name, each in files_in(repo.folder).items() if name != "out.log"}


def applied(repo, data):
    """Follows each refusal's advice. Gives the offer, and the checkout as it was just before."""
    worktree = ""
    for _ in range(5):
        before = repo.state()
        try:
            offer = repo.offer(data, worktree)
            edited = repo.git("status", "--porcelain", "-z", "--no-renames", "-uall").split("\0")
            offer.apply()
        except Refusal as refusal:
            assert repo.state() == before
            if "`git " in refusal.message:
                repo.follow(refusal.message)
                assert not stays(repo, data, refusal), refusal
            else:
                assert "`--worktree`" in refusal.message and not worktree, refusal
                worktree = "w"
        else:
            return offer, before[0], {row[3:] for row in edited}
    pytest.fail("The advice leads nowhere.")


def stays(repo, data, refusal):
    try:
        repo.offer(data)
    except Refusal as again:
        return again.message == refusal.message
    return False


def check(sender, receiver):
    """Gives the checkout that now has the sender's work."""
    data = sender.collect().data
    if not data:
        return None
    offer, before, edited = applied(receiver, data)
    result = Repo(offer.folder)
    if offer.folder != receiver.folder:
        assert files_in(receiver.folder) == before
        before, edited = {}, set()
    theirs, ours = tracked(sender), tracked(result)
    head = sender.git("rev-parse", "HEAD")
    if any("newer commits" in line for line in offer.warnings):
        edited |= set(
            result.git("diff", "--name-only", "--no-renames", "-z", head, "HEAD").split("\0")
        )
        before = ours
    else:
        assert result.git("rev-parse", "HEAD") == head
    if "h b.txt" in result.git("ls-files", "-v"):
        edited.add("b.txt")
    # Only an edit of the receiver's own may differ, and then it is as it was.
    for name in theirs.keys() | ours.keys():
        if theirs.get(name) != ours.get(name):
            assert name in edited and ours.get(name) == before.get(name), name
    # And none of them is lost.
    for name in edited & before.keys():
        if before[name] != ours.get(name) and name != "out.log":
            content = before[name][0] if isinstance(before[name], tuple) else bytes(before[name])
            blob = result.git("hash-object", "--stdin", input=content)
            places = [f"{each}:{name}" for each in (offer.backup, "HEAD@{1}", "HEAD") if each]
            assert blob in [result.git("rev-parse", each, check=False) for each in places], name
    assert files_in(result.folder).get("out.log") == before.get("out.log") or before is ours
    return result


@pytest.mark.parametrize(
    "seed", [n if n < 2 else pytest.param(n, marks=pytest.mark.slow) for n in SEEDS]
)
def test_random_work_goes_there_and_back(tmp_path, origin, seed):
    chance = random.Random(seed)
    origin.git("config", "uploadpack.allowFilter", "true")
    clones = {}
    for name in chance.sample(["sender", "receiver"], 2):
        work(chance, origin, chance.randrange(4), [""])
        origin.commit({})
        flags = chance.choice(CLONES) if name == "receiver" else []
        clones[name] = Repo(tmp_path / name, origin.folder.as_uri(), *flags)
    sender, receiver = clones["sender"], clones["receiver"]
    if chance.random() < 0.4:
        sender.git("switch", "-qc", "feature")
    work(chance, sender, chance.randrange(1, 9), USUAL)
    work(chance, receiver, chance.choice([0, 1, 2, 5]), UNUSUAL)
    if not (laptop := check(sender, receiver)):
        return
    laptop.git("update-index", "--no-assume-unchanged", "b.txt", check=False)
    work(chance, laptop, chance.randrange(1, 5), USUAL)
    newer = chance.choice([0, 0, 1, 3])
    work(chance, sender, newer, USUAL)
    desk = check(laptop, sender)
    if desk and not newer and desk.git("rev-parse", "HEAD") == laptop.git("rev-parse", "HEAD"):
        assert tracked(desk) == tracked(laptop)
