"""A handoff's `workspace`: recording a checkout, and saying how another one differs from it."""

import contextlib
from pathlib import Path
from typing import Any

from onward.checkout import journal
from onward.checkout.git import OBJECT_ID, Git
from onward.core.refusal import Refusal
from onward.core.remotes import repository_of, without_credentials
from onward.core.state import Json
from onward.core.text import counted, excerpt

CHANGES = "changes.diff"
EARLIER_KEPT = f"{CHANGES} is still an earlier version's. To renew it, use --with-changes."
OLDER = (
    "These changes are older than the rest of the handoff: their sender saved again without "
    "renewing them, so they may lack the latest edits."
)
EARLIER_DROPPED = (
    f"{CHANGES} was made at another commit, so only earlier versions have it. "
    "To attach today's, use --with-changes."
)


def workspace_of(git: Git) -> dict[str, str]:
    branch = git.branch()
    remotes = remotes_of(git)
    followed = git.maybe("config", "--get", f"branch.{branch}.remote")
    remote = remotes.get(followed) or remotes.get("origin") or next(iter(remotes.values()), "")
    fields = {"remote": remote, "branch": branch, "commit": git.commit()}
    return {name: value for name, value in fields.items() if value}


def remotes_of(git: Git) -> dict[str, str]:
    listed = git.maybe("config", "-z", "--get-regexp", r"^remote\..*\.url$").split("\0")[:-1]
    pairs = [each.partition("\n") for each in reversed(listed)]
    return {key[len("remote.") : -len(".url")]: without_credentials(url) for key, _, url in pairs}


def changes_in(state: Json) -> Json | None:
    """The attachment that holds the sender's changes."""
    return next((each for each in state.get("attachments", ()) if each["name"] == CHANGES), None)


def without_changes(state: Json) -> Json:
    others = [each for each in state.get("attachments", ()) if each["name"] != CHANGES]
    return state | {"attachments": others}


def differences(state: Json, folder: Path, link: str = "LINK") -> list[str]:
    """How the checkout around `folder` differs from the handoff's, a sentence each."""
    theirs = {name: str(value) for name, value in state.get("workspace", {}).items()}
    if not theirs:
        return []
    try:
        git = Git.find(folder)
        lines = _compared(git, theirs) if git else ["This folder is not in a git checkout."]
    except Refusal as refusal:
        lines = [f"This checkout could not be compared: {excerpt(refusal.message, 200)}"]
    if item := changes_in(state):
        lines.append(
            f"The sender's unpushed work is the attachment {CHANGES}: "
            f"`onward apply {link}` shows it, and applies it if it is not here yet."
        )
        lines += [OLDER] if item.get("caveat") else []
    return lines


def _compared(git: Git, theirs: dict[str, Any]) -> list[str]:
    edited = len(git.paths("status", "--porcelain", "-z", "--no-renames", "-unormal"))
    lines = []
    if journal.file_of(git).exists():
        lines.append("An apply was interrupted here, so the files may be a mix: run it again.")
    remote, branch = theirs.get("remote"), theirs.get("branch")
    if remote and repository_of(remote) not in map(repository_of, remotes_of(git).values()):
        lines.append("No remote of this checkout is the handoff's: it may be another project.")
    if branch and branch != (ours := git.branch()):
        here = f"branch {excerpt(ours, 60)}" if ours else "no branch"
        lines.append(f"This checkout is on {here}, the handoff on {excerpt(branch, 60)}.")
    if OBJECT_ID.fullmatch(commit := theirs.get("commit", "")):
        lines.append(_distance(git, commit))
    if edited:
        lines.append(f"It has uncommitted changes at {counted(edited, 'path')}.")
    return lines or ["This checkout agrees with the handoff's workspace."]


def _distance(git: Git, commit: str) -> str:
    head, named = git.commit(), f"the handoff's commit {commit[:10]}"
    if head == commit:
        return f"This checkout is at {named}."
    if not (head and git.commit(commit)):
        return f"This checkout does not have {named}, which is unpushed or needs `git fetch`."
    counts = git.text("rev-list", "--left-right", "--count", f"{head}...{commit}").split()
    ways = [
        f"{counted(int(count), 'commit')} {way}"
        for count, way in zip(counts, ("ahead of", "behind"), strict=True)
        if count != "0"
    ]
    return f"This checkout is {' and '.join(ways)} {named}."


def recorded(state: Json, folder: Path) -> Json:
    """`state` with the workspace of the checkout around `folder`, if git can tell it."""
    git = Git.find(folder)
    with contextlib.suppress(Refusal):
        if git and (workspace := workspace_of(git)):
            return state | {"workspace": workspace}
    return state
