"""Somebody else's changes, checked against a checkout before anything is written."""

import contextlib
import os
import weakref
from pathlib import Path

from onward.checkout import applying, patches
from onward.checkout.git import Git
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import counted, excerpt


class Offer:
    """Changes that are known to apply. Making one changes no file and no branch."""

    def __init__(self, given: patches.Changes, folder: Path, worktree: str = "") -> None:
        """With `worktree`, a word for its name, they go to a new checkout beside this one."""
        self.changes = given
        git = Git.require(folder, "Clone the project, or run `git init` for a new one.")
        self._read_only = not os.access(git.place("objects"), os.W_OK)
        if self._read_only:
            # As in an agent's sandbox. With objects of our own, the changes can still be shown.
            stack = contextlib.ExitStack()
            git = stack.enter_context(git.scratch())
            weakref.finalize(self, stack.close)
        self._git = git
        self._built = built = applying.build(git, given)
        self._plan = plan = None if worktree else applying.plan(git, built)
        if plan:
            self.folder, self.branch = git.root, plan.end.branch
            self._trees = git.tree(plan.start), plan.end.tree
        else:
            self.folder, self.branch = applying.worktree_for(git, built, worktree)
            first = given.commits[0].parents[:1] if given.commits else [built.head]
            self._trees = git.tree(git.commit(first[0]) if any(first) else ""), built.tree
        files = plan.files if plan else git.differing(*self._trees)
        self.files = applying.describe(git, files, self._trees[1])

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

    @property
    def warnings(self) -> list[str]:
        header = self.changes.header
        lines = [
            f"Not whole: {excerpt(path, 200)} ({excerpt(why)}). Get the secret from its sender."
            for path, why in header.incomplete.items()
        ]
        if self._built.head != header.head:
            lines.append(
                "The commits have other ids than the sender's, since secrets were removed."
            )
        if header.branch and not self._built.branch:
            lines.append(f"The sender's branch name is not safe to use: {excerpt(header.branch)}")
        if self._plan and self._plan.end.head != self._built.head:
            lines.append("This branch has newer commits than the sender's; the work goes on top.")
        return lines

    @property
    def summary(self) -> str:
        where = f"{self.folder}" if self._plan else f"the new worktree {self.folder}"
        branch = f"branch {self.branch}" if self.branch else "no branch"
        return (
            f"{counted(len(self.commits), 'commit')} and {counted(len(self.files), 'changed file')}"
            f" in {where}, on {branch}"
        )

    def apply(self) -> None:
        if self._read_only:
            raise Refusal(
                "git_failed",
                "Nothing was applied, because this checkout's .git is read-only here. Run this "
                "where it may be written.",
            )
        if self._plan:
            applying.carry_out(self._plan)
        else:
            applying.open_worktree(self._git, self._built, self.folder, self.branch)

    def as_result(self, status: str) -> Json:
        return {
            "status": status,
            "folder": str(self.folder),
            "branch": self.branch,
            "commits": self.commits,
            "files": self.files,
            "whole": not self.changes.header.incomplete,
            "warnings": self.warnings,
        }
