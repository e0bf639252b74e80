"""Somebody else's changes become git objects.

Patches are applied to a copy of the index, never to files, and git refuses there any path that
leaves the tree or enters `.git`.
"""

import re
import shlex
from typing import NamedTuple

from onward.checkout import patches
from onward.checkout.git import Git, complaint
from onward.checkout.patches import Changes, Layer, damaged
from onward.core.refusal import Refusal

_NOBODY = b"Onward <onward@invalid>"
# git's words for trouble on this machine, which no sender can put right.
_OUR_FAULT = re.compile(rb"(?im)^(?:error|fatal): (?:unable to (?:write|create)|insufficient perm)")


class Built(NamedTuple):
    """The sender's last commit and working tree, as objects here. The names are safe ones."""

    head: str
    tree: str
    branch: str
    upstream: str = ""


def build(git: Git, changes: Changes) -> Built:
    """Add the commits and the tree to the repository's objects. No ref or file changes."""
    header, ids = changes.header, dict[str, str]()

    carried = {layer.id for layer in changes.commits}
    needed = {header.head, *(each for layer in changes.commits for each in layer.parents)}
    if missing := sorted(each for each in needed - carried if each and not git.commit(each)):
        raise _missing(git, missing)

    def here(commit: str) -> str:
        if commit in carried and commit not in ids:
            raise damaged("their commits are out of order")
        return ids.get(commit, commit)

    with git.scratch(keep_objects=True) as scratch:
        for layer in changes.commits:
            if git.commit(layer.id):
                ids[layer.id] = layer.id
            else:
                parents = [here(parent) for parent in layer.parents]
                tree = _patched(scratch, next(iter(parents), ""), layer, bool(header.incomplete))
                ids[layer.id] = _commit(git, layer.record, tree, parents)
        head, last = here(header.head), changes.layers[-1]
        tree = git.tree(head) if last.id else _patched(scratch, head, last, bool(header.incomplete))
    if header.tree not in ("", tree):
        raise damaged("they do not lead to the files that their sender had")
    names = (_branch_name(git, name) for name in (header.branch, header.upstream))
    return Built(head, tree, *names)


def _missing(git: Git, commits: list[str]) -> Refusal:
    if fetch := fetch_command(git, commits):
        advice = f"Check that this is the handoff's project, run `{fetch}`, and try again."
    else:
        advice = "It has no remote to fetch from, so apply them in a clone of their project."
    return Refusal(
        "missing_commit",
        f"These changes build on commit {commits[0][:10]}, which this checkout does not have. "
        f"{advice} If no remote has that commit, ask their sender to push it.",
    )


def fetch_command(git: Git, commits: list[str]) -> str:
    """What brings these commits, with their history and files, to this kind of clone."""
    if not (remotes := git.remotes()):
        return ""
    flags = ["--unshallow"] if git.place("shallow").exists() else []
    flags += ["--no-filter"] if git.promisor() else []
    every_branch = "refs/heads/*" in git.maybe("config", "--get-all", f"remote.{remotes[0]}.fetch")
    if flags or not every_branch:
        return shlex.join(["git", "fetch", *flags, remotes[0], *([] if every_branch else commits)])
    return "git fetch --all" if len(remotes) > 1 else "git fetch"


def _patched(git: Git, parent: str, layer: Layer, incomplete: bool) -> str:
    tree = git.tree(parent)
    git.run("read-tree", tree)
    pieces, files = [], list(patches.files_of(layer.patch))
    moved = {file.names[0] for file in files if not file.body and len(set(file.names)) == 2}
    entries = git.entries(tree) if moved else {}
    for file in files:
        head, body, old = file.head, file.body, file.names[0]
        if old in moved and entries.get(old, "").startswith("120000"):
            # Unless git is told that it is a link that moves, no folder may take its place.
            head = head.replace(b"\n", b"\nold mode 120000\nnew mode 120000\n", 1)
        if file.is_binary and incomplete and not _fits(git, tree, file):
            # It follows a version of the file that was left out.
            continue
        if re.search(rb"(?m)^[ -].*" + re.escape(patches.MARK), body) and "\0" not in old:
            blob = git.maybe("rev-parse", "-q", "--verify", f"{tree}:{old}")
            content = git.blobs([blob]).get(blob, b"") if blob else b""
            body = patches.rewritten(body, content.split(b"\n"))
        pieces += [head, body]
    if pieces:
        flags = ("--cached", "--whitespace=nowarn", "--no-ignore-whitespace")
        if (done := git.attempt("apply", *flags, feed=b"".join(pieces))).returncode:
            failure = git.failure("apply", done)
            if failure.reason != "git_failed" or done.returncode < 0:
                raise failure
            if _OUR_FAULT.search(done.stderr):
                raise failure
            raise damaged(f"git refuses them ({complaint(done)})")
    return git.write_tree()


def _fits(git: Git, tree: str, file: patches.FilePatch) -> bool:
    if not file.blobs or not file.blobs[0].strip("0") or "\0" in file.names[0]:
        return True
    return git.maybe("rev-parse", "-q", "--verify", f"{tree}:{file.names[0]}") == file.blobs[0]


def _commit(git: Git, record: bytes, tree: str, parents: list[str]) -> str:
    """The sender's very commit, id and all, unless a secret was removed from it or before it."""
    start = "".join([f"tree {tree}\n", *(f"parent {each}\n" for each in parents)]).encode()
    ours = start + record[record.index(b"author ") :]
    if ours != record or patches.MARK in record:
        fields, gap, message = ours.partition(b"\n\n")
        ours = re.sub(rb"\n(?:gpgsig|mergetag).*(?:\n .*)*", b"", fields) + gap + message
    return git.text("hash-object", "-t", "commit", "-w", "--stdin", feed=ours)


def own_commit(git: Git, tree: str, parents: list[str], subject: str, time: int = 0) -> str:
    who = b"%b %d +0000" % (_NOBODY, time)
    record = b"author %b\ncommitter %b\n\n%b\n" % (who, who, subject.encode())
    return _commit(git, record, tree, parents)


def _branch_name(git: Git, name: str) -> str:
    """Nothing for a name that git could take as an option, a revision or another kind of ref."""
    if not name or re.search(
        r"^-|^(?:@|\w*HEAD|[0-9a-f]{40,})$|^(?:refs|heads|tags|remotes)/|\0", name
    ):
        return ""
    if len(name) > 200 or name.partition("/")[0] in git.remotes():
        return ""
    return "" if git.attempt("check-ref-format", f"refs/heads/{name}").returncode else name
