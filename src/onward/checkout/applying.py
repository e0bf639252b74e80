"""Carrying out a plan: all of it and checked, or none of it. The caller has the checkout's lock."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from onward.checkout import building, index, journal, records
from onward.checkout.git import Entries, Git, listed, named
from onward.checkout.index import Slot, is_submodule
from onward.checkout.journal import REPLACED, Journal
from onward.checkout.planning import Plan
from onward.core.refusal import Refusal


def carry_out(git: Git, plan: Plan, plan_again: Callable[[], Plan]) -> str:
    """Gives the commit that holds what was replaced, if anything was."""
    begun = None
    try:
        side = journal.new_side(git)
        files = _prepared(git, plan, side / "new")
        stamps = {path: _stamp(git.root / path) for path in files if index.is_file(git.root, path)}
        # A person may have read the plan for a long time.
        if plan_again() != plan:
            raise _changed()
        backup = _backup(git, plan) if plan.replaced or plan.dropped else ""
        folders = {parent for path in files if files[path] for parent in index.parents(path)}
        new_folders = [each for each in folders if not index.is_folder(git.root, each)]
        record = Journal(side.name, plan.move, files, new_folders, plan.slots)
        records.write(journal.file_of(git), record)
        begun = record
        if backup:
            with journal.running_git(side):
                git.run("update-ref", "--create-reflog", "-m", "onward apply", REPLACED, backup)
        for path, aside in journal.swap_files(git.root, side, record):
            is_folder = aside.is_dir() and not aside.is_symlink()
            if index.files_under(aside, "") if is_folder else _stamp(aside) != stamps.get(path):
                raise _changed()
        with journal.running_git(side):
            journal.move_refs(git, record)
            git.attempt("update-index", "-q", "--refresh")
        _check(git, plan)
        journal.file_of(git).unlink()
    except BaseException as error:
        if begun:
            _undo(git, begun, error)
        journal.clear(git)
        raise
    journal.clear(git)
    _remove_empty_folders(git.root, [path for path, entry in plan.files.items() if not entry])
    return backup


def _changed() -> Refusal:
    return Refusal("checkout_changed", "The checkout changed meanwhile. Try again.")


def _stamp(place: Path) -> tuple[int, int]:
    status = place.lstat()
    return status.st_size, status.st_mtime_ns


def _undo(git: Git, record: Journal, cause: BaseException) -> None:
    try:
        journal.undo(git, record)
    except (Refusal, OSError) as error:
        first = cause if isinstance(cause, Refusal | OSError) else error
        raise Refusal(
            "interrupted",
            f"The changes are only partly applied, and could not be undone. {first} "
            "`onward apply` then undoes them and starts again.",
        ) from None


def _without_folders(git: Git, files: Entries) -> Entries:
    """A submodule's folder is never touched."""
    return {
        path: entry
        for path, entry in files.items()
        if not ((is_submodule(entry) or not entry) and index.is_folder(git.root, path))
    }


def _prepared(git: Git, plan: Plan, folder: Path) -> dict[str, str]:
    """Write the new files to `folder`, as a checkout would. Gives the journal's `files`."""
    files = _without_folders(git, plan.files)
    with git.scratch(keep_objects=True) as scratch:
        scratch = replace(scratch, settings=(*scratch.settings, "core.sparseCheckout=false"))
        scratch.run("read-tree", plan.end.tree)
        if any(Path(path).name == ".gitattributes" for path in files):
            # git prefers the attributes that it finds on disk, and those are the old ones.
            scratch = replace(scratch, variables=scratch.variables | {"GIT_WORK_TREE": str(folder)})
        wanted = listed(path for path, entry in files.items() if entry)
        scratch.run(
            "checkout-index", f"--prefix={folder.as_posix()}/", "-z", "--stdin", feed=wanted
        )
    return {path: entry and journal.fingerprint(folder / path) for path, entry in files.items()}


def _backup(git: Git, plan: Plan) -> str:
    """A commit of the files as they are. Its parents hold what is staged, and the old branch."""
    now, move = int(time.time()), plan.move
    parents = list(dict.fromkeys(filter(None, [move.start, move.tip])))
    with git.scratch(keep_objects=True) as scratch:
        staged = building.own_commit(git, scratch.write_tree(), parents, "What was staged", now)
    return building.own_commit(git, plan.before, [staged], "What onward apply replaced", now)


def _check(git: Git, plan: Plan) -> None:
    """Read back what was written, and compare it with what was sent."""
    files = _without_folders(git, plan.files)
    with git.scratch() as scratch:
        # An entry that is new to the index has no time, so git has to read its file.
        index.write(scratch, {path: Slot(entry) for path, entry in files.items()})
        found = index.on_disk(scratch, files)
    wrong = [path for path in files if found[path] != files[path]]
    wrong = [path for path in wrong if not _same_lines(git, path, files, found)]
    slots = index.read(git)
    wrong += [p for p, (_, new) in plan.slots.items() if slots.get(p, Slot()).entry != new.entry]
    wrong += [] if (git.branch(), git.commit()) == (plan.move.branch, plan.move.head) else ["HEAD"]
    if wrong:
        raise Refusal(
            "not_as_sent",
            f"Once written, these were not as they were sent, so nothing was applied: "
            f"{named(wrong)}. Stop any program that rewrites them, check git's filters for them, "
            "and try again.",
        )


def _same_lines(git: Git, path: str, wanted: Entries, found: Entries) -> bool:
    """A file that was committed against its attributes never hashes to its own id again."""
    mode, _, blob = wanted[path].partition(" ")
    if not (mode.startswith("100") and found[path].startswith(mode)):
        return False
    contents = git.blobs([blob])[blob], (git.root / path).read_bytes()
    return len({each.replace(b"\r\n", b"\n") for each in contents}) == 1


def _remove_empty_folders(root: Path, deleted: list[str]) -> None:
    folders = {each for path in deleted for each in index.parents(f"{path}/")}
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            if index.is_folder(root, folder) and not (root / folder).samefile(os.curdir):
                (root / folder).rmdir()
