"""Somebody else's changes, checked against a checkout before anything is written."""

import contextlib
import os
import shlex
import weakref
from pathlib import Path

from onward.checkout import (
    applying,
    building,
    history,
    index,
    journal,
    patches,
    planning,
    records,
    worktrees,
)
from onward.checkout.building import Built
from onward.checkout.git import Entries, Git, named, naming_a_full_disk, shown
from onward.checkout.history import Shared, Work
from onward.checkout.planning import Plan
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import counted, excerpt


def recover(folder: Path) -> list[str]:
    """Undo or finish what a killed apply left in the checkout around `folder`, and say so."""
    git = Git.find(folder)
    if not git or not (journal.file_of(git).exists() or worktrees.file_of(git).exists()):
        return []
    with naming_a_full_disk(), records.locked(git):
        lines = [worktrees.recover(git)]
        record = records.read(journal.file_of(git), journal.Journal)
        if record and journal.undo(git, record):
            lines.append("An earlier apply was interrupted. What it had done is now undone.")
        elif record or journal.file_of(git).exists():
            journal.clear(git)
            lines.append(
                "An earlier apply was interrupted, and can no longer be undone, as after a commit. "
                "This checkout may have only a part of it."
            )
    return list(filter(None, lines))


class Offer:
    """Changes that are known to apply. Making one changes no file and no branch.

    `warnings` are what the receiver must be told, and `is_whole` is false if the checkout will
    lack something that the sender's had. Call `recover` first.
    """

    @naming_a_full_disk()
    def __init__(self, given: patches.Changes, folder: Path | Git, worktree: str = "") -> None:
        """With `worktree`, a word for its name, they go to a new checkout beside this one."""
        self.changes = given
        self.backup = ""
        advice = "Clone the project, or run `git init` for a new one."
        git = folder if isinstance(folder, Git) else Git.require(folder, advice)
        journal.require_finished(git)
        self._read_only = not os.access(git.place("objects"), os.W_OK)
        if self._read_only:
            # As in an agent's sandbox. With objects of our own, the changes can still be shown.
            stack = contextlib.ExitStack()
            git = stack.enter_context(git.scratch())
            weakref.finalize(self, stack.close)
        self._git = git
        self._built = built = building.build(git, given)
        self._plan = plan = None if worktree else self._planned()
        if plan:
            self.folder, self.branch = git.root, plan.end.branch
            self._trees = plan.before, plan.end.tree
        else:
            self.folder, self.branch = worktrees.free_place(git, built, worktree)
            first = given.commits[0].parents[:1] if given.commits else [built.head]
            self._trees = git.tree(git.commit(first[0]) if any(first) else ""), built.tree
        files = plan.files if plan else git.differing(*self._trees)
        self.files = _described(git, files, git.entries(self._trees[0]))
        gaps = [*self._left_out(), *self._submodules(files), *self._pointers(files)]
        self.is_whole = not gaps
        self.warnings = [*gaps, *self._remarks()]

    def _planned(self) -> Plan:
        header = self.changes.header
        return planning.plan(self._git, self._built, header, history.shared_with(self._git, header))

    @property
    def diff(self) -> str:
        """Made here from what would be written, since the sender's text could claim otherwise."""
        return self._git.patch(*self._trees).decode(errors="backslashreplace")

    @property
    def is_applied(self) -> bool:
        return bool(self._plan and self._plan.is_empty)

    @property
    def commits(self) -> list[str]:
        return [f"{layer.id[:10]} {excerpt(layer.subject, 100)}" for layer in self.changes.commits]

    def _left_out(self) -> list[str]:
        header = self.changes.header
        return [
            f"Not whole: {excerpt(path, 200)} ({excerpt(why)}). Get the secret from its sender."
            for path, why in header.incomplete.items()
        ] + [
            f"Not sent: {excerpt(path, 200)} ({excerpt(why)})."
            for path, why in header.unsent.items()
        ]

    def _submodules(self, files: Entries) -> list[str]:
        patched = (file for layer in self.changes.layers for file in patches.files_of(layer.patch))
        moved = {file.names[1] for file in patched if file.is_submodule}
        entries, lines = self._git.entries(self._trees[1]) if moved else {}, []
        for path, entry in (
            files | {path: entries.get(path, "") for path in sorted(moved)}
        ).items():
            has = index.submodule_commit(self._git, path) if self._plan else ""
            if index.is_submodule(entry) and has != entry[7:]:
                command = f"git submodule update --init -- {shlex.quote(shown(path))}"
                lines.append(
                    f"Submodule {shown(path)} belongs at commit {entry[7:17]}, and is not there "
                    f"yet. `{command}` gets that commit from its remote."
                )
            elif has and not entry:
                lines.append(f"{shown(path)} is no longer a submodule. Its folder stays.")
        return lines

    def _pointers(self, files: Entries) -> list[str]:
        # In a new worktree every file is written.
        written = files if self._plan else self._git.entries(self._trees[1])
        with self._git.scratch() as scratch:
            scratch.run("read-tree", self._trees[1])
            paths = index.kept_by_lfs(scratch, [p for p in written if written[p]], "--cached")
        if not paths:
            return []
        return [
            f"Git LFS keeps these, so only their pointers are written: {named(paths)}. "
            "`git lfs pull` gets the content, once its sender has committed and pushed it."
        ]

    def _remarks(self) -> list[str]:
        header, plan, lines = self.changes.header, self._plan, []
        if self._built.head != header.head:
            lines.append(
                "The commits have other ids than the sender's, since secrets were removed."
            )
        if header.branch and not self._built.branch:
            lines.append(f"The sender's branch name is not safe to use: {excerpt(header.branch)}")
        if not plan:
            return lines
        if not header.branch and self.branch:
            lines.append(f"The sender was on no branch; the work goes on {self.branch}.")
        if plan.end.head != self._built.head:
            lines.append("This branch has newer commits than the sender's; the work goes on top.")
        if plan.dropped:
            lines.append(
                f"The sender has rewritten or dropped {counted(plan.dropped, 'commit')} of this "
                f"branch, which now ends at {plan.move.tip[:10]}. A copy is kept."
            )
        if plan.replaced:
            lines.append(
                "These replace edits that this checkout sent or received earlier, and a copy is "
                f"kept: {named(plan.replaced)}."
            )
        if plan.kept:
            lines.append(f"These have edits that the sender lacks, and stay: {named(plan.kept)}.")
        if outside := [p for p, (old, new) in plan.slots.items() if old.skipped > new.skipped]:
            lines.append(
                f"These are outside the sparse checkout, and arrive too: {named(outside)}."
            )
        return lines

    @property
    def summary(self) -> str:
        where = f"{self.folder}" if self._plan else f"the new worktree {self.folder}"
        branch = f"branch {self.branch}" if self.branch else "no branch"
        if self._plan and self._plan.move.remote:
            branch += f", which will follow {self._plan.move.remote}/{self._plan.move.upstream}"
        return (
            f"{counted(len(self.commits), 'commit')} and {counted(len(self.files), 'changed file')}"
            f" in {where}, on {branch}"
        )

    @naming_a_full_disk()
    def apply(self) -> None:
        """Changes that are here already are only noted as received."""
        if self._read_only and self.is_applied:
            return
        if self._read_only:
            raise Refusal(
                "git_failed",
                "Nothing was applied, because this checkout's .git is read-only here. Run this "
                "where it may be written.",
            )
        with records.locked(self._git):
            journal.require_finished(self._git)
            if not self._plan:
                self._open_worktree()
                return
            if self._plan.is_empty:
                journal.clear(self._git)
            else:
                self.backup = applying.carry_out(self._git, self._plan, self._planned)
            self._note_received(self._git, self._plan)

    def _open_worktree(self) -> None:
        built, header = self._built, self.changes.header
        with worktrees.opening(self._git, built.head, self.folder, self.branch) as (git, head):
            upstream = built.upstream if self.branch == built.branch else ""
            end = Built(head, built.tree, self.branch, upstream)
            plan = planning.plan(git, end, header, Shared())
            with records.locked(git):
                applying.carry_out(git, plan, lambda: plan)
                self._note_received(git, plan)

    def _note_received(self, git: Git, plan: Plan) -> None:
        # The changes are applied, whatever happens here. Without the note, less can be replaced.
        with contextlib.suppress(OSError, Refusal):
            edits = git.differing(git.tree(plan.end.head), plan.end.tree)
            history.received(git, self.changes.header, Work(self.branch, self._built.head, edits))

    @property
    def way_back(self) -> str:
        """After `apply`: how to get back what it replaced."""
        if not (self.backup and self._plan):
            return ""
        commit, ways = self.backup[:12], []
        if self._plan.replaced:
            ways.append(f"`git restore --source={commit} -- FILE` gets a file back")
        if self._plan.dropped:
            ways.append(f"`git branch NAME {self._plan.move.tip[:12]}` gets the commits back")
        return (
            f"What was replaced is kept in commit {commit}: {', and '.join(ways)}. "
            f"`git reflog {journal.REPLACED}` lists such commits."
        )

    def as_result(self, status: str) -> Json:
        return {
            "status": status,
            "folder": str(self.folder),
            "branch": self.branch,
            "commits": self.commits,
            "files": self.files,
            "whole": self.is_whole,
            "warnings": self.warnings,
        } | ({"backup": self.backup} if self.backup else {})


def _described(git: Git, files: Entries, before: Entries) -> list[str]:
    """A line for each path, which says so if it becomes a link, a program or a submodule."""
    links = git.blobs(entry[7:] for entry in files.values() if entry.startswith("120000"))
    lines = []
    for path, entry in files.items():
        mode, _, blob = entry.partition(" ")
        target = excerpt(links.get(blob, b"").decode(errors="replace"), 200)
        kinds = {
            "120000": f" (a link to {target})",
            "100755": " (executable)",
            "160000": f" (a submodule at {blob[:10]})",
        }
        verb = "delete" if not entry else "change" if path in before else "add"
        lines.append(f"{verb} {shown(path)}{kinds.get(mode, '')}")
    return lines
