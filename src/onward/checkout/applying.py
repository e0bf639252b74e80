"""The receiver's side: somebody else's changes become git objects, then a plan, then files.

Patches are applied to a copy of the index, never to files, and git refuses there any path that
leaves the tree or enters `.git`. Only `carry_out` touches the working tree, and it undoes itself.
"""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from onward.checkout import patches
from onward.checkout.git import Git, complaint, shown
from onward.checkout.patches import Changes, Layer, damaged
from onward.core.refusal import Refusal
from onward.core.text import excerpt

_WORKTREE = "use `--worktree` to open them in a separate checkout"
_NOBODY = b"Onward <onward@invalid> 0 +0000"


class Built(NamedTuple):
    """The sender's last commit and working tree, as objects here. `branch` is a safe name."""

    head: str
    tree: str
    branch: str


class Plan(NamedTuple):
    """From the commit `start` to `end`. `files` are the paths to write, with git's letter."""

    git: Git
    start: str
    end: Built
    files: dict[str, str]

    @property
    def is_empty(self) -> bool:
        return not self.files and (self.start, self.git.branch()) == (
            self.end.head,
            self.end.branch,
        )


def build(git: Git, changes: Changes) -> Built:
    """Add the commits and the tree to the repository's objects. No ref or file changes."""
    header, ids = changes.header, dict[str, str]()

    def here(commit: str) -> str:
        if commit in ids or not commit or git.commit(commit):
            return ids.get(commit, commit)
        raise Refusal(
            "missing_commit",
            f"These changes build on commit {commit[:10]}, which this checkout does not have. "
            "Check that this is the handoff's project, run `git fetch`, and try again.",
        )

    with git.scratch(keep_objects=True) as scratch:
        for layer in changes.commits:
            if not git.commit(layer.id):
                parents = [here(parent) for parent in layer.parents]
                tree = _patched(scratch, next(iter(parents), ""), layer, bool(header.incomplete))
                ids[layer.id] = _commit(git, layer.record, tree, parents)
        head, last = here(header.head), changes.layers[-1]
        tree = git.tree(head) if last.id else _patched(scratch, head, last, bool(header.incomplete))
    if header.tree not in ("", tree):
        raise damaged("they do not lead to the files that their sender had")
    return Built(head, tree, _branch_name(git, header.branch))


def _patched(git: Git, parent: str, layer: Layer, incomplete: bool) -> str:
    tree = git.tree(parent)
    git.run("read-tree", tree)
    pieces = []
    for file in patches.files_of(layer.patch):
        body, old = file.body, file.names[0]
        if file.is_binary and incomplete and not _fits(git, file.blobs):
            # It follows a version of the file that was left out.
            continue
        if re.search(rb"(?m)^[ -].*" + re.escape(patches.MARK), body) and "\0" not in old:
            content = git.attempt("cat-file", "blob", f"{tree}:{old}").stdout
            body = patches.rewritten(body, content.split(b"\n"))
        pieces += [file.head, body]
    if pieces:
        flags = ("--cached", "--whitespace=nowarn", "--no-ignore-whitespace")
        if (done := git.attempt("apply", *flags, feed=b"".join(pieces))).returncode:
            raise damaged(f"git refuses them ({complaint(done)})")
    return git.text("write-tree")


def _fits(git: Git, blobs: tuple[str, ...]) -> bool:
    return not blobs or not blobs[0].strip("0") or bool(git.blobs(blobs[:1]))


def _commit(git: Git, record: bytes, tree: str, parents: list[str]) -> str:
    """The sender's very commit, id and all, unless a secret was removed from it or before it."""
    start = "".join([f"tree {tree}\n", *(f"parent {each}\n" for each in parents)]).encode()
    ours = start + record[record.index(b"author ") :]
    if ours != record or patches.MARK in record:
        fields, gap, message = ours.partition(b"\n\n")
        ours = re.sub(rb"\n(?:gpgsig|mergetag).*(?:\n .*)*", b"", fields) + gap + message
    return git.text("hash-object", "-t", "commit", "-w", "--stdin", feed=ours)


def _own_commit(git: Git, tree: str, parents: list[str]) -> str:
    record = b"author %b\ncommitter %b\n\nStart from a handoff\n" % (_NOBODY, _NOBODY)
    return _commit(git, record, tree, parents)


def _branch_name(git: Git, name: str) -> str:
    """Nothing for a name that git could take as an option, a revision or another kind of ref."""
    if re.search(r"^-|^(?:@|\w*HEAD|[0-9a-f]{40,})$|^(?:refs|heads|tags|remotes)/|\0", name):
        return ""
    if len(name) > 200 or name.partition("/")[0] in git.text("remote").split():
        return ""
    return "" if git.attempt("check-ref-format", f"refs/heads/{name}").returncode else name


def plan(git: Git, built: Built) -> Plan:
    """How to bring this checkout to `built`, if that loses nothing of its own."""
    _require_idle(git)
    start, current = git.commit(), git.branch()
    branch = built.branch or current
    tip = git.commit(f"refs/heads/{branch}") if branch else start
    if branch != current:
        if f"branch refs/heads/{branch}" in git.text("worktree", "list", "--porcelain").split("\n"):
            raise _diverged(f"Branch {branch} is open in another worktree")
        if not current and not git.descends(built.head, start):
            raise _diverged("This checkout is on no branch, at a commit that the changes lack")
    end = built._replace(branch=branch)
    if not built.head and start:
        raise _diverged("The sender's checkout had no commit, and this one has")
    if not git.descends(built.head, tip):
        if not git.descends(tip, built.head):
            raise _diverged(f"This checkout's {branch or 'HEAD'} and the sender's have diverged")
        end = Built(tip, _carried_over(git, built, tip), branch)
    with git.scratch() as scratch:
        files = _unwritten(scratch, git.tree(start), end.tree)
    _move_index(git, start, end.head, "--dry-run")
    return Plan(git, start, end, files)


def _require_idle(git: Git) -> None:
    marks = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
    folder = git.place("HEAD").parent
    if any((folder / mark).exists() for mark in marks) or git.run("ls-files", "--unmerged"):
        raise Refusal(
            "checkout_busy",
            "A merge or rebase is unfinished here, so no change was applied. End it, or "
            f"{_WORKTREE}.",
        )


def _diverged(why: str) -> Refusal:
    return Refusal("diverged", f"{why}, so no change was applied. Instead, {_WORKTREE}.")


def _carried_over(git: Git, built: Built, tip: str) -> str:
    """The uncommitted work on top of a branch that has moved on."""
    theirs = _own_commit(git, built.tree, [built.head])
    if tree := git.maybe("merge-tree", "--write-tree", tip, theirs):
        return tree
    raise _diverged("This checkout has newer commits that git cannot merge with the changes")


def _unwritten(git: Git, old: str, new: str) -> dict[str, str]:
    """The paths that still differ from `new`. Leaves `git`'s index saying what is on disk."""
    touched = git.differing(old, new)
    clashes, files = [], []
    for path in touched:
        place = git.root / path
        if blocker := _blocker(git.root, path):
            clashes += [] if blocker in touched else [blocker]
        elif place.is_symlink() or not place.is_dir():
            files.append(path)
        elif not (place / ".git").exists():
            clashes += [each for each in _files_under(git.root, path) if each not in touched]
    staged = git.differing(old, git.text("write-tree"))
    git.stage(files)
    local = git.text("write-tree")
    edited, wanted = git.differing(old, local) | staged, git.differing(local, new)
    clashes += [path for path in touched if path in edited and path in wanted]
    if clashes:
        raise Refusal(
            "local_edits",
            "The changes would overwrite local edits, so none was applied. Commit, stash or move "
            f"yours, or {_WORKTREE}.",
            files=[shown(path) for path in dict.fromkeys(clashes)],
        )
    return {path: wanted[path] for path in touched if path in wanted}


def _blocker(root: Path, path: str) -> str:
    """The file or link that stands where `path` needs a folder."""
    for parent in reversed(Path(path).parents[:-1]):
        place = root / parent
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            return parent.as_posix()
    return ""


def _files_under(root: Path, path: str) -> Iterator[str]:
    for folder, folders, files in os.walk(root / path):
        links = [name for name in folders if Path(folder, name).is_symlink()]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in files + links)


def _move_index(git: Git, old: str, new: str, *flags: str) -> None:
    """What the user has staged stays staged."""
    if old != new:
        git.run("read-tree", "-m", "-i", *flags, git.tree(old), git.tree(new))


def carry_out(shown_plan: Plan) -> None:
    git, start, end, files = shown_plan
    old, current = git.tree(start), git.branch()
    ref = f"refs/heads/{end.branch}" if end.branch else "HEAD"
    with git.scratch() as scratch, tempfile.TemporaryDirectory(prefix="onward-") as kept:
        # A person may have read the plan for a long time.
        if plan(git, end) != shown_plan or _unwritten(scratch, old, end.tree) != files:
            raise Refusal("checkout_changed", "The checkout changed meanwhile. Try again.")
        with contextlib.ExitStack() as undo:
            if end.head and end.head != (tip := git.commit(ref)):
                git.run("update-ref", "-m", "onward apply", ref, end.head, tip)
                undo.callback(git.run, "update-ref", *([ref, tip] if tip else ["-d", ref]))
            if end.branch != current:
                git.run("symbolic-ref", "-m", "onward apply", "HEAD", ref)
                back = ("update-ref", "--no-deref", "HEAD", start)
                undo.callback(
                    git.run,
                    *(("symbolic-ref", "HEAD", f"refs/heads/{current}") if current else back),
                )
            undo.callback(_restore, git.root, files, _backed_up(git.root, files, Path(kept)))
            scratch.run("read-tree", "-m", "-u", old, end.tree)
            # git only warns of a file that it cannot delete.
            for path in (path for path, how in files.items() if how == "D"):
                if _is_file(git.root, path) and not _renamed_in_case(path, files):
                    raise Refusal("file_error", f"{shown(path)} cannot be deleted. Close it.")
            _move_index(git, start, end.head)
            undo.pop_all()
    git.attempt("update-index", "-q", "--refresh")


def _renamed_in_case(path: str, files: dict[str, str]) -> bool:
    return any(how == "A" and each.casefold() == path.casefold() for each, how in files.items())


def _is_file(root: Path, path: str) -> bool:
    """Whether a file or link is there, without following any link to it."""
    try:
        place = root / path
        return not _blocker(root, path) and (place.is_symlink() or place.is_file())
    except OSError:
        return False


def _backed_up(root: Path, files: dict[str, str], folder: Path) -> dict[str, Path]:
    copies = {path: folder / str(n) for n, path in enumerate(files) if _is_file(root, path)}
    for path, copy in copies.items():
        shutil.copy2(root / path, copy, follow_symlinks=False)
    return copies


def _restore(root: Path, files: dict[str, str], copies: dict[str, Path]) -> None:
    for path in files:
        with contextlib.suppress(OSError):
            if _is_file(root, path):
                (root / path).unlink()
            if not _blocker(root, path):
                for parent in Path(path).parents[:-1]:
                    (root / parent).rmdir()
    for path, copy in copies.items():
        if not _is_file(root, path):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(copy, root / path, follow_symlinks=False)


def worktree_for(git: Git, built: Built, label: str) -> tuple[Path, str]:
    """A free folder beside the checkout, and a free branch: the sender's, if that is."""
    taken = git.text("for-each-ref", "--format=%(refname)", "refs/heads").split("\n")
    taken.append(f"refs/heads/{git.branch()}")
    number = 0
    while True:
        number += 1
        name = label if number == 1 else f"{label}-{number}"
        folder = git.root.with_name(f"{git.root.name}-{name}")
        free = [
            branch
            for branch in (built.branch, f"onward-{name}")
            if branch and not any(_collide(f"refs/heads/{branch}", each) for each in taken)
        ]
        if free and not os.path.lexists(folder):
            return folder, free[0]


def _collide(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")


def open_worktree(git: Git, built: Built, folder: Path, branch: str) -> None:
    head = built.head or _own_commit(git, git.tree(""), [])
    git.run("worktree", "add", "--quiet", "--detach", "--", str(folder), head)
    try:
        carry_out(plan(Git(folder), Built(head, built.tree, branch)))
    except BaseException:
        git.attempt("worktree", "remove", "--force", "--", str(folder))
        raise


def describe(git: Git, files: dict[str, str], tree: str) -> list[str]:
    """A line for each path, which says so if it becomes a link or a program."""
    entries = (each.partition("\t") for each in git.paths("ls-tree", "-r", "-z", tree))
    modes = {path: about.split() for about, _, path in entries if path in files}
    links = git.blobs(blob for mode, _, blob in modes.values() if mode == "120000")
    lines = []
    for path, how in files.items():
        mode, _, blob = modes.get(path, ("", "", ""))
        target = excerpt(links.get(blob, b"").decode(errors="replace"), 200)
        kind = {"120000": f" (a link to {target})", "100755": " (executable)"}.get(mode, "")
        lines.append(f"{ {'A': 'add', 'D': 'delete'}.get(how, 'change') } {shown(path)}{kind}")
    return lines
