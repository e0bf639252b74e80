"""The index, and what is on disk as git would record it."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from onward.checkout.git import Entries, Git, listed

LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class Slot(NamedTuple):
    """A path's entry in the index, and the two ways to tell git not to look at its file."""

    entry: str = ""
    skipped: bool = False
    assumed: bool = False

    @property
    def is_hidden(self) -> bool:
        return self.skipped or self.assumed


def read(git: Git) -> dict[str, Slot]:
    slots = {}
    for row in git.paths("ls-files", "--stage", "-v", "-z"):
        about, _, path = row.partition("\t")
        tag, mode, blob, _ = about.split()
        slots[path] = Slot(f"{mode} {blob}", tag in "Ss", tag.islower())
    return slots


def write(git: Git, slots: Mapping[str, Slot]) -> None:
    _update(git, [path for path, slot in slots.items() if not slot.entry], "--force-remove")
    if rows := [f"{slot.entry}\t{path}" for path, slot in slots.items() if slot.entry]:
        git.run("update-index", "-z", "--index-info", feed=listed(rows))
    _update(git, [path for path, slot in slots.items() if slot.skipped], "--skip-worktree")
    _update(git, [path for path, slot in slots.items() if slot.assumed], "--assume-unchanged")


def _update(git: Git, paths: list[str], *flags: str) -> None:
    if paths:
        git.run("update-index", *flags, "-z", "--stdin", feed=listed(paths))


def stage(scratch: Git, paths: Iterable[str], *flags: str) -> None:
    """Make the index say what is on disk at these paths, whether ignored, hidden or not.

    A submodule stays as it is, and so does a file that a sparse checkout leaves out.
    """
    slots, root = read(scratch), scratch.root
    folded = {path.casefold() for path in slots} if scratch.is_on("core.ignoreCase", False) else ()
    hidden, present, gone = {}, [], []
    for path in paths:
        slot = slots.get(path, Slot())
        if not slot.entry and path.casefold() in folded:
            # The file of that name is another path's, which differs only in case.
            continue
        if is_file(root, path):
            present.append(path)
            if slot.is_hidden:
                hidden[path] = Slot(slot.entry)
        elif not (slot.skipped or (is_submodule(slot.entry) and is_folder(root, path))):
            gone.append(path)
    write(scratch, dict.fromkeys(gone, Slot()) | hidden)
    _update(scratch, present, "--add", "--replace", *flags)


def on_disk(git: Git, paths: Collection[str]) -> Entries:
    """Stores nothing."""
    with git.scratch() as scratch:
        stage(scratch, paths, "--info-only")
        slots = read(scratch)
    return {path: slots.get(path, Slot()).entry for path in paths}


def is_submodule(entry: str) -> bool:
    return entry.startswith("160000")


def submodule_commit(git: Git, path: str) -> str:
    """Nothing for one that is not checked out."""
    inside = is_folder(git.root, path) and (git.root / path / ".git").exists()
    return Git(git.root / path).commit() if inside else ""


def kept_by_lfs(git: Git, paths: Collection[str], *flags: str) -> list[str]:
    if not paths:
        return []
    words = git.paths("check-attr", *flags, "-z", "--stdin", "filter", feed=listed(paths))
    return [path for path, value in zip(words[::3], words[2::3], strict=True) if value == "lfs"]


def blocker(root: Path, path: str) -> str:
    """The file or link that stands where `path` needs a folder."""
    for parent in parents(path):
        place = root / parent
        if os.path.islink(place) or os.path.isfile(place):  # noqa: PTH113, PTH114
            return parent
    return ""


def parents(path: str) -> list[str]:
    """From the top down."""
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


def is_file(root: Path, path: str) -> bool:
    """Whether a file or link is there, without following any link to it."""
    place = root / path
    return (os.path.islink(place) or os.path.isfile(place)) and not blocker(root, path)  # noqa: PTH113, PTH114


def is_folder(root: Path, path: str) -> bool:
    return os.path.isdir(root / path) and not blocker(root, f"{path}/")  # noqa: PTH112


def files_under(root: Path, path: str) -> list[str]:
    found: list[str] = []
    for folder, folders, files in os.walk(root / path):
        links = [name for name in folders if Path(folder, name).is_symlink()]
        found += (Path(folder, name).relative_to(root).as_posix() for name in files + links)
    return found
