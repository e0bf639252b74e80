"""The sender's side: unpushed commits and uncommitted work as one attachment, less its secrets.

New files are staged in a copy of the index, with objects of its own. All that is written to the
checkout is a note in its history.
"""

import contextlib
import re
from typing import NamedTuple

import msgspec

from onward.checkout import building, history, journal, patches, records, snapshot
from onward.checkout.git import Git, naming_a_full_disk, shown
from onward.checkout.index import LFS_POINTER
from onward.checkout.patches import MAX_COMMITS, Changes, FilePatch, Header, Layer
from onward.checkout.snapshot import IsJunk, too_large
from onward.checkout.workspace import CHANGES
from onward.core import secrets
from onward.core.entry import MAX_PART_PLAIN
from onward.core.refusal import Refusal
from onward.core.secrets import Finding
from onward.core.text import counted, excerpt

# Lines searched around each hunk, since one may show only the middle of a private key.
_AROUND = 400
_TEXT = re.compile(rb"[\t\r\n -~]{12,}")


class Collected(NamedTuple):
    """`data` is empty when all is pushed. `notices` are what the sender must be told."""

    data: bytes
    secrets: list[Finding]
    notices: list[str]


@naming_a_full_disk()
def collect(git: Git, since: str | None = None, is_junk: IsJunk | None = None) -> Collected:
    """What no remote has, or with `since`, what that commit does not have."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(records.locked(git))
            writable = True
        except OSError:
            # As in an agent's sandbox.
            writable = False
        journal.require_finished(git)
        if unfinished := git.unfinished():
            raise Refusal(
                "checkout_busy",
                f"{unfinished} is unfinished here, and changes cannot be sent halfway through it. "
                "Finish it, as `git status` tells, or leave out --with-changes.",
            )
        return _collected(stack.enter_context(git.scratch()), since, writable, is_junk)


def _collected(
    scratch: Git, since: str | None, remember: bool, is_junk: IsJunk | None
) -> Collected:
    head, branch, notices = scratch.commit(), scratch.branch(), list[str]()
    cleaner, base = _Cleaner(scratch, notices), scratch.tree(head)
    layers = [cleaner.commit(each) for each in _unpushed(scratch, head, since)]
    # Commits that lost a secret must never come back in place of the real ones.
    sent_head = "" if cleaner.found else head
    staged = scratch.differing(base)
    taken = snapshot.take(scratch, head, is_junk)
    if patch := cleaner.patch(base, taken.tree):
        layers.append(Layer("", b"", patch))
    taken = snapshot.with_unpushed(scratch, taken, cleaner.submodules)
    notices += taken.notices
    if not (layers or cleaner.incomplete):
        return Collected(b"", [], [*notices, "There is no unpushed or uncommitted work to attach."])
    header = Header(
        branch,
        head,
        "" if cleaner.incomplete else taken.tree,
        cleaner.incomplete,
        {shown(path): why for path, why in taken.unsent.items()},
        _upstream(scratch, branch),
    )
    changes = Changes(header, layers or [Layer("", b"", b"")])
    # What the receiver gets, so that a file with its secret is never taken for one that was sent.
    arrives = building.build(scratch, changes).tree if cleaner.incomplete else taken.tree
    edits = scratch.differing(base, arrives)
    staged = {path: entry for path, entry in staged.items() if entry != edits.get(path)}
    work = history.Work(branch, sent_head, edits, staged)
    source, seen = history.sent(scratch, work, remember=remember)
    changes = changes._replace(header=msgspec.structs.replace(header, source=source, seen=seen))
    if len(data := patches.encode(changes)) > MAX_PART_PLAIN:
        raise too_large()
    files = {file.names[1] for file in patches.files_of(patch)}
    contents = [counted(len(changes.commits), "unpushed commit")] if changes.commits else []
    contents += [f"uncommitted work on {counted(len(files), 'file')}"] if files else []
    notices.append(f"{CHANGES} holds {' and '.join(contents) or 'only a warning'}.")
    if cleaner.found:
        notices.append(f"Removed from the changes {secrets.describe(cleaner.found)}.")
    if cleaner.incomplete:
        names = excerpt(", ".join(cleaner.incomplete), 400)
        notices.append(f"The receiver will be told that these are not whole: {names}.")
    return Collected(data, cleaner.found, notices)


def _unpushed(git: Git, head: str, since: str | None) -> list[str]:
    if not (known := "--remotes" if since is None else git.commit(since)):
        raise Refusal(
            "unknown_commit", f"This checkout has no commit “{since}”. Name one that it has."
        )
    if not head:
        return []
    limit = f"--max-count={MAX_COMMITS + 1}"
    # Where a shallow clone's history ends, it came from a remote.
    shallow = git.place("shallow")
    ends = shallow.read_text("ascii").split() if shallow.exists() else []
    commits = git.text("rev-list", "--topo-order", limit, head, "--not", known, *ends, "--").split()
    if len(commits) > MAX_COMMITS:
        raise Refusal(
            "too_large",
            f"Over {MAX_COMMITS} commits are on no remote, which is the limit. Push them, or "
            "name one that the receiver has with `--since COMMIT`.",
        )
    return commits[::-1]


def _upstream(git: Git, branch: str) -> str:
    """The name, on its remote, of the branch that `branch` follows."""
    if git.maybe("config", "--get", f"branch.{branch}.remote") in ("", "."):
        return ""
    return git.maybe("config", "--get", f"branch.{branch}.merge").removeprefix("refs/heads/")


class _Cleaner:
    """Makes patches with no secrets in them, and notes which files that leaves incomplete."""

    def __init__(self, git: Git, notices: list[str]) -> None:
        self._git = git
        self._notices = notices
        self._size = 0
        self.found: list[Finding] = []
        self.incomplete: dict[str, str] = {}
        self.submodules: set[str] = set()

    def commit(self, name: str) -> Layer:
        record = self._git.run("cat-file", "commit", name).decode(errors="surrogateescape")
        # A signature is no secret, and the commit's id depends on it.
        fields, gap, message = record.partition("\n\n")
        message, found = secrets.redact(message, f"the message of commit {name[:10]}")
        self.found += found
        layer = Layer(name, (fields + gap + message).encode(errors="surrogateescape"), b"")
        parent = self._git.tree(next(iter(layer.parents), ""))
        return layer._replace(patch=self.patch(parent, name))

    def patch(self, old: str, new: str) -> bytes:
        patch = self._git.patch(old, new, "--binary", "--full-index")
        files = [_one_way(file) for file in patches.files_of(patch)]
        self._size += sum(len(file.body) for file in files)
        if self._size > MAX_PART_PLAIN:
            raise too_large()
        self.submodules |= {file.names[1] for file in files if file.is_submodule}
        # Asked for an id that is no file's, a partial clone would want to fetch it.
        ids = {blob for file in files if file.body and not file.is_submodule for blob in file.blobs}
        blobs = self._git.blobs(blob for blob in ids if blob.strip("0"))
        return b"".join(self._cleaned(file, blobs) for file in files)

    def _cleaned(self, file: FilePatch, blobs: dict[str, bytes]) -> bytes:
        if not file.body or not any(blob in blobs for blob in file.blobs):
            return file.head + file.body
        old, new = (blobs.get(blob, b"") for blob in file.blobs)
        name = shown(file.names[1])
        if new.startswith(LFS_POINTER):
            self._notices.append(f"{name} is kept by Git LFS: only its pointer goes.")
        if file.is_binary:
            # Without its zero bytes, UTF-16 reads as the text that it is.
            texts = _TEXT.findall(new.replace(b"\0", b""))
            if found := secrets.find(b"\n".join(texts).decode()):
                self.found += [Finding(each.kind, name) for each in found]
                self.incomplete[name] = "left out: a binary file with a secret in it"
                return b""
            return file.head + file.body
        sides = [_Side(old, file.spans("-")), _Side(new, file.spans("+"))]
        body = patches.rewritten(file.body, *sides)
        if not any(side.quoted for side in sides):
            return file.head + body
        self.found += [Finding(kind, name) for side in sides for kind in side.quoted.values()]
        if sides[1].quoted:
            self.incomplete[name] = "has [redacted …] in place of a secret"
        # A content's id would let a weak password be guessed.
        return re.sub(rb"(?m)^index .*\n", b"", file.head) + body


def _one_way(file: FilePatch) -> FilePatch:
    """A binary patch without its way back, which is the old content."""
    if not file.is_binary:
        return file
    return file._replace(body=file.body.partition(b"\n\n")[0] + b"\n\n")


class _Side:
    """A file's lines, with a mark on every line of a secret. `quoted` are those asked for."""

    def __init__(self, content: bytes, spans: list[range]) -> None:
        self.quoted: dict[tuple[int, int], str] = {}
        self._secrets: dict[int, dict[tuple[int, int], str]] = {}
        self._lines = content.split(b"\n")
        windows: list[list[int]] = []
        for span in spans:
            if not windows or span.start - _AROUND > windows[-1][1]:
                windows.append([max(span.start - _AROUND, 0), 0])
            windows[-1][1] = span.stop + _AROUND
        for first, stop in windows:
            self._redact(first, stop)

    def _redact(self, first: int, stop: int) -> None:
        text = b"\n".join(self._lines[first:stop]).decode(errors="surrogateescape")
        pieces, at, number = [], 0, first
        for start, end, kind in secrets.find(text):
            number += text.count("\n", at, start)
            count = text.count("\n", start, end)
            for line in range(number, number + count + 1):
                self._secrets.setdefault(line, {})[first, start] = kind
            pieces += [text[at:start], "\n".join([f"[redacted {kind}]"] * (count + 1))]
            at, number = end, number + count
        self._lines[first:stop] = (
            "".join([*pieces, text[at:]]).encode(errors="surrogateescape").split(b"\n")
        )

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, number: int) -> bytes:
        self.quoted |= self._secrets.get(number, {})
        return self._lines[number]
