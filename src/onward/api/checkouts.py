"""A git checkout and a handoff: putting one into the other, and taking it out again."""

from pathlib import Path
from typing import cast

from onward.api.attachments import attach
from onward.checkout import applying, changes, patches
from onward.checkout.git import Git
from onward.checkout.workspace import CHANGES, changes_in, without_changes, workspace_of
from onward.client import handoffs
from onward.client.device import Device
from onward.client.writes import Create
from onward.core.entry import sha256
from onward.core.exports import Imported
from onward.core.operations import checked_state
from onward.core.refusal import Refusal
from onward.core.results import Handoff
from onward.core.state import MAX_ITEM_CHARS, Json
from onward.core.text import counted, excerpt
from onward.core.unknown import keeping_unknown


def with_changes(document: Imported, folder: Path, since: str | None = None) -> Imported:
    """`document` with the workspace and the unpushed work of the checkout around `folder`."""
    git = Git.require(folder, "Run this in the project, or leave out --with-changes.")
    state = checked_state(document.state, document.carried)
    state = keeping_unknown(state, without_changes(state) | {"workspace": workspace_of(git)})
    collected = changes.collect(git, since)
    document = document._replace(state=state, remarks=(*document.remarks, *collected.notices))
    return attach(document, CHANGES, collected.data, "text/x-diff") if collected.data else document


def attached(document: Imported) -> str:
    """The changes that would leave with `document`, for a person to read."""
    wanted = (changes_in(document.state) or {}).get("sha256")
    found = next((data for data in document.attachments if sha256(data) == wanted), None)
    return patches.readable(patches.decode(found)) if found else ""


async def for_review(
    device: Device, folder: Path, since: str | None, task: str, link: str, version: int | None
) -> Create:
    """A handoff of this checkout's changes that outlives a task, on `link`'s state if given."""
    document = Imported({"objective": excerpt(task, MAX_ITEM_CHARS) or "Review the changes"})
    if link:
        async with handoffs.reading(device, link) as reader:
            state = without_changes((await reader.snapshot(version)).state)
            kept = [await reader.attachment(each) for each in handoffs.attachment_hashes(state)]
        document = Imported(state, tuple(kept), carried=True)
    document = with_changes(document, folder, since)
    if not changes_in(document.state):
        raise Refusal(
            "no_changes",
            "This checkout has no unpushed or uncommitted work, so no task was asked. For work "
            "that is pushed, name the commit before it with `--since COMMIT`.",
        )
    return Create(
        state=document.state,
        carried=document.carried,
        attachments=document.attachments,
        remarks=document.remarks,
        retention_days=0,
        relay=None,
    )


async def changes_of(device: Device, link: str, handoff: Handoff) -> patches.Changes:
    if not (item := changes_in(cast(Json, handoff.state))):
        raise Refusal(
            "no_changes",
            f"Version {handoff.version} of this handoff carries no changes. Ask its sender to "
            "save it with `--with-changes`, or name an earlier version with `--version`.",
        )
    async with handoffs.reading(device, link) as reader:
        return patches.decode(await reader.attachment(str(item.get("sha256"))))


class Offer:
    """Changes that are known to apply. Making one changes no file and no branch."""

    def __init__(self, given: patches.Changes, folder: Path, worktree: str = "") -> None:
        """With `worktree`, a word for its name, they go to a new checkout beside this one."""
        self.changes = given
        self._git = git = Git.require(folder, "Clone the project, or run `git init` for a new one.")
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
        return [f"{step.id[:10]} {excerpt(step.subject, 100)}" for step in self.changes.commits]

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
