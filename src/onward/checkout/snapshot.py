"""A checkout's working files as one tree, and what of them cannot go."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from onward.checkout import history, index
from onward.checkout.git import Git, named, shown
from onward.checkout.index import Slot, is_submodule
from onward.core.entry import MAX_PART_PLAIN
from onward.core.refusal import Refusal

_NESTED = "work inside another repository"
_HIDDEN = "edited, but the sender told git not to look at it"
_IGNORED = "git ignores it in the sender's checkout"
_BEHIND = "the sender's submodule is at an older commit than the one recorded"
_UNPUSHED = "this submodule's commit is on none of its remotes: ask the sender to push it"

# Whether a new file is no part of the work.
IsJunk = Callable[[Path], bool]


class Snapshot(NamedTuple):
    """`unsent` tells the receiver why a path is not in `tree` as it is on disk."""

    tree: str
    unsent: dict[str, str]

    @property
    def notices(self) -> list[str]:
        """The same, for the sender."""
        sentences = {
            _NESTED: "Work inside these other repositories is left out: {}.",
            _HIDDEN: "Edits to these are left out, since git was told not to look at them: {}. "
            "To send one, run `git update-index --no-assume-unchanged FILE`, or the same with "
            "--no-skip-worktree.",
            _IGNORED: "These came with earlier changes, and are left out since git ignores them: "
            "{}. To send one, run `git add --force FILE`.",
            _BEHIND: "These submodules are behind their recorded commits, which go instead: {}. To "
            "send one as it is, run `git add` on it.",
            _UNPUSHED: "These submodules are at commits that none of their remotes has, so the "
            "receiver cannot get them: {}. Run `git push` in each.",
        }
        paths = {why: [p for p in self.unsent if self.unsent[p] == why] for why in sentences}
        return [text.format(named(paths[why])) for why, text in sentences.items() if paths[why]]


def take(scratch: Git, head: str, is_junk: IsJunk | None = None) -> Snapshot:
    root, slots = scratch.root, index.read(scratch)
    others = scratch.paths("ls-files", "-z", "--others", "--exclude-standard")
    new = [path for path in others if not path.endswith("/")]
    if is_junk:
        new = [path for path in new if not is_junk(root / path)]
    unsent = {path: _NESTED for path in others if path.endswith("/")}
    _require_small(scratch, new)
    # A sparse checkout marks the files that it leaves out in the same way.
    hidden = [
        path
        for path, slot in slots.items()
        if slot.is_hidden and (not slot.skipped or index.is_file(root, path))
    ]
    found = index.on_disk(scratch, hidden) if hidden else {}
    unsent |= {path: _HIDDEN for path in hidden if found[path] != slots[path].entry}
    edited = scratch.paths("diff-files", "-z", "--name-only", "--ignore-submodules=none")
    staged = scratch.differing(scratch.tree(head))
    index.stage(scratch, [*edited, *new])
    for path in edited:
        if is_submodule(slots[path].entry) and (commit := index.submodule_commit(scratch, path)):
            inner, recorded = Git(root / path), slots[path].entry[7:]
            # One that `git submodule update` has yet to move must not take the change back.
            was_staged = path in staged and commit == scratch.maybe("rev-parse", f"{head}:{path}")
            if commit != recorded and not was_staged:
                if not inner.commit(recorded) or inner.descends(recorded, commit):
                    unsent[path] = _BEHIND
                else:
                    index.write(scratch, {path: Slot(f"160000 {commit}")})
            if inner.maybe("status", "--porcelain"):
                unsent[path] = _NESTED
    for path in history.last_received(scratch).keys() - slots.keys() - set(new):
        if index.is_file(root, path):
            unsent[path] = _IGNORED
    return Snapshot(scratch.write_tree(), unsent)


def with_unpushed(git: Git, snapshot: Snapshot, submodules: set[str]) -> Snapshot:
    """Adds those of the moved `submodules` whose commit nobody else can fetch."""
    unpushed = {}
    for path in sorted(submodules):
        commit = git.maybe("rev-parse", "-q", "--verify", f"{snapshot.tree}:{path}")
        inner = Git(git.root / path)
        is_there = commit and index.submodule_commit(git, path)
        if is_there and inner.maybe("rev-list", "-1", commit, "--not", "--remotes", "--"):
            unpushed[path] = _UNPUSHED
    return snapshot._replace(unsent=snapshot.unsent | unpushed)


def _require_small(git: Git, new: list[str]) -> None:
    sizes = {}
    for path in new:
        with contextlib.suppress(FileNotFoundError):
            sizes[path] = (git.root / path).lstat().st_size
    if sum(sizes.values()) > MAX_PART_PLAIN:
        for path in index.kept_by_lfs(git, sizes):
            del sizes[path]
    if sum(sizes.values()) > MAX_PART_PLAIN:
        raise too_large(f" The largest new file is {shown(max(sizes, key=sizes.__getitem__))}.")


def too_large(hint: str = "") -> Refusal:
    return Refusal(
        "too_large",
        f"The changes are over {MAX_PART_PLAIN >> 20} MiB, which is the limit.{hint} Have git "
        "ignore what is not part of the work, push, or use `--since COMMIT`.",
    )
