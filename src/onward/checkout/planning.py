"""How to bring a checkout to somebody's changes, if that loses nothing of its own."""

from typing import NamedTuple

from onward.checkout import building, index
from onward.checkout.building import Built
from onward.checkout.git import Entries, Git, listed, shown
from onward.checkout.history import Shared
from onward.checkout.index import Slot, is_submodule
from onward.checkout.journal import Move
from onward.checkout.patches import Header
from onward.core.refusal import Refusal

_WORKTREE = "use `--worktree` to open the changes in a separate checkout"


class Plan(NamedTuple):
    """`files` is what to write, and `slots` what the index has before and after.

    `before` is the tree of the first commit, with the local edits that are `replaced`. `kept` are
    newer local edits that stay, and `dropped` counts the commits that the sender rewrote.
    """

    move: Move
    end: Built
    before: str
    files: Entries
    slots: dict[str, tuple[Slot, Slot]]
    replaced: list[str]
    kept: list[str]
    dropped: int

    @property
    def is_empty(self) -> bool:
        move = self.move
        stays = (move.start, move.start_branch) == (move.head, move.branch)
        return stays and not self.files and not self.slots


def plan(git: Git, built: Built, header: Header, shared: Shared) -> Plan:
    if unfinished := git.unfinished():
        raise Refusal(
            "checkout_busy",
            f"{unfinished} is unfinished here, so no change was applied. Finish it, or "
            f"{_WORKTREE}.",
        )
    move, end, dropped = _route(git, built, shared)
    paths = _Paths(git, move.start, end, shared, {*header.unsent, *header.incomplete})
    if paths.clashes:
        raise paths.refusal()
    before = git.tree(move.start)
    if replaced := sorted(paths.replaced):
        with git.scratch(keep_objects=True) as scratch:
            scratch.run("read-tree", before)
            # With these entries first, a file keeps the mode that the disk cannot tell.
            index.write(scratch, {path: Slot(paths.disk.get(path, "")) for path in replaced})
            index.stage(scratch, replaced)
            before = scratch.write_tree()
    return Plan(move, end, before, paths.files, paths.slots, replaced, paths.kept, dropped)


def _route(git: Git, built: Built, shared: Shared) -> tuple[Move, Built, int]:
    """Where the branch goes, the files to end with, and how many commits leave the branch."""
    start, current = git.commit(), git.branch()
    branch = built.branch or current
    tip = git.commit(f"refs/heads/{branch}") if branch else start
    if branch != current:
        if f"branch refs/heads/{branch}" in git.text("worktree", "list", "--porcelain").split("\n"):
            raise _diverged(f"Branch {branch} is open in another worktree")
        if other := branch_in_the_way(git, branch, but=branch):
            raise _diverged(f"git cannot have a branch {branch} beside this checkout's {other}")
        if not current and not git.descends(built.head, start):
            raise _diverged("This checkout is on no branch, at a commit that the changes lack")
    if not built.head and (start or tip):
        raise _diverged("The sender's checkout had no commit, and this one has")
    end, dropped = built._replace(branch=branch), 0
    if not git.descends(built.head, tip):
        if shared.had_tip(built.branch, tip):
            dropped = _only_here(git, tip, built.head)
        if not dropped:
            tree = _carried_over(git, built, shared, tip, branch or "HEAD")
            end = end._replace(head=tip, tree=tree)
    remote, upstream = _upstream(git, built) if built.branch and not tip else ("", "")
    return Move(start, current, tip, end.head, branch, remote, upstream), end, dropped


def branch_in_the_way(git: Git, name: str, but: str = "") -> str:
    """A branch of that name, or one that needs it as a folder, or the other way round."""
    taken = git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split("\n")
    for other in filter(None, [*taken, git.branch()]):
        if other != but and (f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/")):
            return other
    return ""


def _only_here(git: Git, tip: str, head: str) -> int:
    """How many commits `tip` has and `head` lacks, unless a remote has one of them."""
    count = ("rev-list", "--count", tip, "--not", head)
    unpushed = git.text(*count, "--remotes")
    return int(unpushed) if unpushed == git.text(*count) else 0


def _carried_over(git: Git, built: Built, shared: Shared, tip: str, name: str) -> str:
    """The uncommitted work on top of a branch that has moved on."""
    if not git.descends(tip, built.head):
        is_cut = git.place("shallow").exists() and not git.maybe("merge-base", tip, built.head)
        if is_cut and (fetch := building.fetch_command(git, [])):
            raise Refusal(
                "missing_commit",
                f"This shallow clone lacks the history that joins its {name} to the sender's. "
                f"Run `{fetch}` and try again, or {_WORKTREE}.",
            )
        raise _diverged(f"This checkout's {name} and the sender's have diverged")
    if shared.had_edits(built.head, git.differing(built.head, tip)):
        # The newer commits hold just the edits that the sender started from.
        return built.tree
    theirs = building.own_commit(git, built.tree, [built.head], "Uncommitted work")
    done = git.attempt("merge-tree", "--write-tree", tip, theirs)
    if not done.returncode:
        return done.stdout.decode().strip()
    if (failure := git.failure("merge-tree", done)).reason != "git_failed":
        raise failure
    raise _diverged("This checkout has newer commits that git cannot merge with the changes")


def _upstream(git: Git, built: Built) -> tuple[str, str]:
    """The remote, and its branch, for a new branch to follow."""
    if git.maybe("config", "--get", f"branch.{built.branch}.remote"):
        return "", ""
    name, remotes = built.upstream or built.branch, git.remotes()
    having = [remote for remote in remotes if git.commit(f"refs/remotes/{remote}/{name}")]
    if choices := having or (remotes if built.upstream else []):
        return choices[0], name
    return "", ""


def _diverged(why: str) -> Refusal:
    return Refusal("diverged", f"{why}, so no change was applied. Instead, {_WORKTREE}.")


class _Paths:
    """Decides for each path from five entries: in the first commit, in the index, on disk, in the
    last commit, and among the sender's files."""

    def __init__(self, git: Git, start: str, end: Built, shared: Shared, unsent: set[str]) -> None:
        self.files: Entries = {}
        self.slots: dict[str, tuple[Slot, Slot]] = {}
        self.replaced: set[str] = set()
        self.kept: list[str] = []
        self.clashes: list[str] = []
        self._git, self._start, self._shared, self._unsent = git, start, shared, unsent
        tree = git.tree(start)
        self._first, self._index = git.entries(tree), index.read(git)
        committed, wanted = git.differing(tree, git.tree(end.head)), git.differing(tree, end.tree)
        paths = sorted({*committed, *wanted, *shared.base})
        self.disk = index.on_disk(git, paths)
        # Modes that git does not read from this disk.
        self._unheld = set() if git.is_on("core.fileMode", True) else {"100755"}
        self._unheld |= set() if git.is_on("core.symlinks", True) else {"120000"}
        self._never_sent = self._lfs_content([p for p in paths if shared.had_file(p, self.disk[p])])
        for path in paths:
            first = self._first.get(path, "")
            last, theirs = committed.get(path, first), wanted.get(path, first)
            arrives = self._decide_file(path, first, theirs)
            staged = arrives and self._needs_staging(path, last, theirs)
            self._decide_slot(path, first, theirs if staged else last, theirs)
        self._check_room()

    def _lfs_content(self, paths: list[str]) -> set[str]:
        """The files of which only a pointer went."""
        found, root = set(), self._git.root
        for path in index.kept_by_lfs(self._git, paths):
            if self.disk[path].startswith("100") and index.is_file(root, path):
                with (root / path).open("rb") as file:
                    if file.read(len(index.LFS_POINTER)) != index.LFS_POINTER:
                        found.add(path)
        return found

    def _decide_file(self, path: str, first: str, theirs: str) -> bool:
        """Whether it ends as the sender's."""
        ours, base = self.disk[path], self._shared.base.get(path)
        if ours == theirs:
            return True
        if ours != first:
            if first != theirs:
                known = self._shared.had_file(path, ours)
            else:
                # To take an edit back, the sender must have had it and have sent that file.
                known = ours == base and shown(path) not in self._unsent
            if theirs != base and known and path not in self._never_sent:
                self.replaced.add(path)
            elif theirs in (base, first):
                self.kept += [path] if base is not None else []
                return False
            else:
                self.clashes.append(path)
                return False
        self.files[path] = theirs
        return True

    def _needs_staging(self, path: str, last: str, theirs: str) -> bool:
        """Only the index can hold a submodule's commit, or a mode that this disk lacks."""
        if is_submodule(theirs):
            there = is_submodule(last) and index.submodule_commit(self._git, path) == theirs[7:]
            if there and self._index.get(path, Slot()).entry == last:
                self.files.pop(path, None)
                return False
            return True
        modes = {last[:6], theirs[:6]}
        if is_submodule(last):
            return not theirs
        return bool(theirs) and len(modes) == 2 and bool(modes & self._unheld)

    def _decide_slot(self, path: str, first: str, wanted: str, theirs: str) -> None:
        """What the user has staged stays staged, unless it is in the way."""
        slot, written = self._index.get(path, Slot()), path in self.files
        if slot.entry not in (first, wanted):
            if first == wanted and not written:
                return
            if self._shared.had_staged(path, slot.entry):
                self.replaced.add(path)
            elif slot.entry != theirs or path in self.kept:
                self.clashes.append(path)
        # A file that is written outside a sparse checkout must be one that git looks at.
        skipped = slot.skipped and (not written or index.is_file(self._git.root, path))
        after = Slot(wanted, skipped, slot.assumed) if wanted else Slot()
        if after != slot:
            self.slots[path] = (slot, after)

    def _check_room(self) -> None:
        """A file may stand where a folder must go, or the other way round: on disk, or staged."""
        root = self._git.root
        leaving = {path for path, entry in self.files.items() if not entry}
        for path in (path for path, entry in self.files.items() if entry):
            above = [p for p in index.parents(path) if is_submodule(self._first.get(p, ""))]
            self.clashes += [each for each in above if index.submodule_commit(self._git, each)]
            if blocker := index.blocker(root, path):
                self.clashes += [] if blocker in leaving else [blocker]
            elif index.is_folder(root, path) and not is_submodule(self.files[path]):
                inside = [each for each in index.files_under(root, path) if each not in leaving]
                self.clashes += [path] if (root / path / ".git").exists() else inside
        added = {path for path, (_, after) in self.slots.items() if after.entry}
        folders = {parent for path in added for parent in index.parents(path)}
        for path in self._index.keys() - self.slots.keys() if added else ():
            if path not in folders and added.isdisjoint(index.parents(path)):
                continue
            if path not in self._first and self._shared.had_staged(path, self._index[path].entry):
                self.slots[path] = (self._index[path], Slot())
                self.replaced.add(path)
            else:
                self.clashes.append(path)

    def refusal(self) -> Refusal:
        clashes = sorted(set(self.clashes))
        stash = "set yours aside with `git stash --include-untracked`"
        advice = f"{stash}, or {_WORKTREE}" if self._can_stash(clashes) else _WORKTREE
        return Refusal(
            "local_edits",
            "The changes would overwrite local edits that their sender never had, so none was "
            f"applied. Instead, {advice}.",
            files=[shown(path) for path in clashes],
        )

    def _can_stash(self, paths: list[str]) -> bool:
        """A stash leaves what git ignores or does not look at. It fails after `git add -N`, and
        where a link has taken a folder's place."""
        git = self._git
        folders = {
            parent for path in {*self._index, *self._first} for parent in index.parents(path)
        }
        staged = ("diff-index", "--cached", self._start)
        new = [f"./{path}" for path in paths if path not in self._index]
        return bool(self._start) and not (
            any(self._index.get(path, Slot()).is_hidden for path in paths)
            or any((git.root / path / ".git").exists() for path in paths)
            or any((git.root / folder).is_symlink() for folder in folders)
            or git.attempt("check-ignore", "-z", "--stdin", feed=listed(new)).returncode != 1
            or git.run(*staged, "--ita-visible-in-index")
            != git.run(*staged, "--ita-invisible-in-index")
        )
