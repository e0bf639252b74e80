"""Changing a checkout so that the change can be undone, even after the process is killed.

Every new file is first written in full to a side folder. Then a journal records the whole change,
and files are only renamed: old ones aside, new ones into place. So each path is always the old
file, the new file or missing, and to undo it needs no space. Deleting the journal ends the change.
"""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from onward.checkout import index, records
from onward.checkout.git import Git
from onward.checkout.index import Slot
from onward.core.refusal import Refusal

REPLACED = "refs/onward/replaced"
_SIDE = ".onward-applying-"
_RUNNING = "git-is-running"
_LONGEST_STEP_SECONDS = 60


class Move(msgspec.Struct, frozen=True):
    """HEAD leaves `start` on `start_branch` for `branch`, which goes from `tip` to `head`.

    A new branch follows the branch `upstream` of `remote`.
    """

    start: str
    start_branch: str
    tip: str
    head: str
    branch: str
    remote: str = ""
    upstream: str = ""

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}" if self.branch else "HEAD"


class Journal(msgspec.Struct, frozen=True):
    """`files` has each new file's fingerprint, and nothing for a path that is only cleared."""

    side: str
    move: Move
    files: dict[str, str]
    new_folders: list[str]
    slots: dict[str, tuple[Slot, Slot]]


def file_of(git: Git) -> Path:
    return records.folder_of(git) / "applying.json"


def require_finished(git: Git) -> None:
    if file_of(git).exists():
        raise Refusal(
            "interrupted",
            "An apply has not finished in this checkout, so its files may be a mix of old and new. "
            "Run that `onward apply` again, without --dry-run.",
        )


def _sides(git: Git) -> Path:
    """A rename cannot cross from one disk to another."""
    folder = records.folder_of(git)
    return folder if folder.stat().st_dev == git.root.stat().st_dev else git.root


def new_side(git: Git) -> Path:
    side = Path(tempfile.mkdtemp(prefix=_SIDE, dir=_sides(git)))
    (side / ".gitignore").write_text("*\n", encoding="ascii")
    for name in ("old", "new"):
        (side / name).mkdir()
    return side


def clear(git: Git) -> None:
    file_of(git).unlink(missing_ok=True)
    for side in _sides(git).glob(f"{_SIDE}*"):
        shutil.rmtree(side, ignore_errors=True)


def fingerprint(place: Path) -> str:
    if place.is_symlink():
        return f"link {place.readlink()}"
    if place.is_dir():
        return "folder with files" if any(place.iterdir()) else "folder"
    with place.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def swap_files(root: Path, side: Path, journal: Journal) -> Iterator[tuple[str, Path]]:
    """Yields each path with where its old file now is, before the new one takes its place."""
    for number, path in _in_order(journal):
        place, aside = root / path, side / "old" / str(number)
        if os.path.lexists(place) and not index.blocker(root, path):
            place.rename(aside)
            yield path, aside
        if journal.files[path]:
            if index.blocker(root, path):
                raise NotADirectoryError(0, "A file has appeared in its way", path)
            place.parent.mkdir(parents=True, exist_ok=True)
            (side / "new" / path).rename(place)


def _in_order(journal: Journal) -> list[tuple[int, str]]:
    """Deletions come first, since they may make room."""
    return list(enumerate(sorted(journal.files, key=lambda path: bool(journal.files[path]))))


@contextlib.contextmanager
def running_git(side: Path) -> Iterator[None]:
    """Marks the time in which a killed git may leave one of its lock files behind."""
    (side / _RUNNING).touch()
    try:
        yield
    finally:
        (side / _RUNNING).unlink()


def free_locks(git: Git, since: Path, names: list[str]) -> None:
    """Delete the locks that were taken just after the file `since` was written."""
    for lock in (Path(f"{git.place(name)}.lock") for name in names):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            if 0 <= lock.stat().st_mtime - since.stat().st_mtime < _LONGEST_STEP_SECONDS:
                lock.unlink()


def move_refs(git: Git, journal: Journal) -> None:
    move = journal.move
    if move.head != move.tip:
        git.run("update-ref", "-m", "onward apply", move.ref, move.head, move.tip)
    if move.branch != move.start_branch:
        git.run("symbolic-ref", "-m", "onward apply", "HEAD", move.ref)
    if move.remote:
        git.run("config", f"branch.{move.branch}.remote", move.remote)
        git.run("config", f"branch.{move.branch}.merge", f"refs/heads/{move.upstream}")
    index.write(git, {path: after for path, (_, after) in journal.slots.items()})


def undo(git: Git, journal: Journal) -> bool:
    """False if the user has since committed or gone to another branch: then all stays as it is.

    It may itself be killed and run again.
    """
    move, side = journal.move, _sides(git) / journal.side
    free_locks(git, side / _RUNNING, ["index", "HEAD", "config", "packed-refs", move.ref, REPLACED])
    places = [(move.start_branch, move.start), (move.branch, move.head)]
    untouched = (git.branch(), git.commit()) in places
    untouched &= git.commit(move.ref) in (move.tip, move.head)
    if untouched:
        _restore_files(git.root, side, journal)
        side.mkdir(exist_ok=True)
        with running_git(side):
            _restore_refs(git, journal)
    clear(git)
    return untouched


def _restore_files(root: Path, side: Path, journal: Journal) -> None:
    """A file that the user has written since stays."""
    for _, path in _in_order(journal):
        place, source = root / path, side / "new" / path
        placed = journal.files[path] and source.parent.exists() and not os.path.lexists(source)
        there = placed and os.path.lexists(place) and not index.blocker(root, path)
        if there and fingerprint(place) == journal.files[path]:
            place.rename(source)
    for folder in sorted(journal.new_folders, reverse=True):
        if index.is_folder(root, folder):
            with contextlib.suppress(OSError):
                (root / folder).rmdir()
    for number, path in reversed(_in_order(journal)):
        place, aside = root / path, side / "old" / str(number)
        if os.path.lexists(aside) and not (os.path.lexists(place) or index.blocker(root, path)):
            place.parent.mkdir(parents=True, exist_ok=True)
            aside.rename(place)


def _restore_refs(git: Git, journal: Journal) -> None:
    move, now = journal.move, index.read(git)
    ours = {}
    for path, (before, after) in journal.slots.items():
        slot = now.get(path, Slot())
        if slot != before and slot.entry in (before.entry, after.entry, ""):
            ours[path] = before
    index.write(git, ours)
    for name in ("merge", "remote") if move.remote else ():
        if git.maybe("config", "--get", key := f"branch.{move.branch}.{name}"):
            git.run("config", "--unset", key)
    if git.branch() != move.start_branch:
        if move.start_branch:
            git.run("symbolic-ref", "-m", "onward undo", "HEAD", f"refs/heads/{move.start_branch}")
        else:
            git.run("update-ref", "-m", "onward undo", "--no-deref", "HEAD", move.start)
    if git.commit(move.ref) != move.tip:
        back = [move.ref, move.tip] if move.tip else ["-d", move.ref]
        git.run("update-ref", "-m", "onward undo", *back, move.head)
