"""A new worktree beside a checkout. It is made under another name, and renamed once it is whole."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from onward.checkout import building, journal, planning, records
from onward.checkout.building import Built
from onward.checkout.git import Git
from onward.core.refusal import Refusal


class _Opening(msgspec.Struct, frozen=True):
    """The names of two folders beside the checkout, and the new branch with its commit."""

    partial: str
    final: str
    branch: str
    head: str


def file_of(git: Git) -> Path:
    return records.folder_of(git) / "opening.json"


def free_place(git: Git, built: Built, label: str) -> tuple[Path, str]:
    """A free folder beside the checkout, and a free branch: the sender's, if that is."""
    number = 0
    while True:
        number += 1
        name = label if number == 1 else f"{label}-{number}"
        folder = git.root.with_name(f"{git.root.name}-{name}")
        branches = filter(None, (built.branch, f"onward-{name}"))
        free = [branch for branch in branches if not planning.branch_in_the_way(git, branch)]
        if free and not os.path.lexists(folder):
            return folder, free[0]


@contextlib.contextmanager
def opening(git: Git, head: str, folder: Path, branch: str) -> Iterator[tuple[Git, str]]:
    """The worktree and its commit, for the caller to put on `branch`. The caller has the lock."""
    if os.path.lexists(folder) or planning.branch_in_the_way(git, branch):
        raise Refusal("checkout_changed", "The worktree's name was taken meanwhile. Try again.")
    head = head or building.own_commit(git, git.tree(""), [], "Start from a handoff")
    record = _Opening(f"onward-{secrets.token_hex(6)}", folder.name, branch, head)
    partial = folder.with_name(record.partial)
    records.write(file_of(git), record)
    try:
        git.run("worktree", "add", "--quiet", "--detach", "--", str(partial), head)
        yield Git(partial), head
        git.run("worktree", "move", "--", str(partial), str(folder))
    except BaseException:
        recover(git)
        raise
    file_of(git).unlink()


def recover(git: Git) -> str:
    """Finish a worktree that has its name, or remove one that has not. Says which."""
    if not (record := records.read(file := file_of(git), _Opening)):
        file.unlink(missing_ok=True)
        return ""
    partial, final = git.root.with_name(record.partial), git.root.with_name(record.final)
    own = git.place("worktrees") / record.partial
    if own.exists() and not partial.exists() and (final / ".git").is_file():
        git.run("worktree", "repair", "--", str(final))
        file.unlink()
        return f"An earlier apply was interrupted. Its worktree is now finished: {final}"
    # First, since git refuses most commands while it has half a worktree.
    for folder in (own, partial):
        shutil.rmtree(folder, ignore_errors=True)
    ref = f"refs/heads/{record.branch}"
    journal.free_locks(git, file, [ref, "config", "packed-refs"])
    is_open = f"branch {ref}" in git.text("worktree", "list", "--porcelain").split("\n")
    if git.commit(ref) == record.head and not is_open:
        git.attempt("config", "--remove-section", f"branch.{record.branch}")
        git.run("update-ref", "-d", ref, record.head)
    file.unlink()
    return "An earlier apply was interrupted. Its unfinished worktree is now removed."
