"""Telling whether work belongs to a project, in any of its clones and worktrees."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from onward.checkout.git import OBJECT_ID, Git
from onward.checkout.workspace import remotes_of
from onward.core.refusal import Refusal
from onward.core.remotes import repository_of


def place_of(folder: Path) -> str:
    """The same in every folder and worktree of one clone. It starts no git process."""
    git = Git.find(folder)
    # A home that is a checkout of settings does not make all its folders one project.
    if not git or git.root == Path.home().resolve():
        return _as_text(folder.resolve())
    with contextlib.suppress(OSError):
        named = (git.root / ".git").read_bytes().removeprefix(b"gitdir:").strip()
        own = git.root / os.fsdecode(named)
        return _as_text((own / os.fsdecode((own / "commondir").read_bytes().strip())).resolve())
    return _as_text(git.root / ".git")


def _as_text(path: Path) -> str:
    return bytes(path).decode(errors="backslashreplace")


def repositories_of(git: Git) -> set[str]:
    """Those that its remotes name."""
    try:
        return {repository_of(each) for each in remotes_of(git).values() if each}
    except Refusal:
        return set()


def repository_at(place: str) -> str:
    """The one that the clone at this place was made from, if it is still there."""
    if Path(place).name != ".git" or not Path(place).exists():
        return ""
    with contextlib.suppress(Refusal):
        remotes = remotes_of(Git(Path(place).parent))
        return repository_of(remotes.get("origin") or min(remotes.values(), default=""))
    return ""


def is_hosted(repository: str) -> bool:
    """Whether the name means the same on every machine, as a folder's does not."""
    return bool(repository) and not repository.startswith(("/", ".", "~"))


def commits_in(git: Git, commits: Iterable[str]) -> set[str]:
    """Those of them that the checkout has."""
    asked = "".join(f"{each}\n" for each in commits if OBJECT_ID.fullmatch(each))
    try:
        lines = git.text("cat-file", "--batch-check", feed=asked.encode()) if asked else ""
    except Refusal:
        return set()
    return {line.split()[0] for line in lines.splitlines() if " commit " in line}
