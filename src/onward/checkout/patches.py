"""The text of `changes.diff`: git's own patches, a layer for each commit and one for the rest.

docs/protocol/changes.md gives the format. Removing a secret never changes the number of lines, so
whoever has the old file can put back the lines that a patch only quotes.
"""

import codecs
import os
import re
from collections.abc import Iterator
from typing import Annotated, NamedTuple, Protocol

import msgspec

from onward.checkout.git import OBJECT_ID, shown
from onward.core.entry import newer_format
from onward.core.refusal import Refusal
from onward.core.text import counted, excerpt

VERSION = 1
MAX_COMMITS = 500
MAX_CHECKOUTS = 32
_SUMMARY_FILES = 200
MARK = b"[redacted "

_Id = Annotated[str, msgspec.Meta(pattern=rf"^(?:{OBJECT_ID.pattern})?\Z")]
_Checkout = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]
_Number = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
_ID = OBJECT_ID.pattern.encode()
_HUNK = re.compile(rb"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@")
_COMMIT = re.compile(
    rb"tree %b\n(?:parent %b\n){0,64}author [^\n\0]+\ncommitter [^\n\0]+\n[^\0]*" % (_ID, _ID)
)


class Header(msgspec.Struct, frozen=True, omit_defaults=True):
    """`tree` is what all the layers lead to. It is left out when any file is `incomplete`."""

    branch: str = ""
    head: _Id = ""
    tree: _Id = ""
    incomplete: dict[str, str] = {}
    unsent: dict[str, str] = {}
    upstream: str = ""
    source: _Checkout | None = None
    seen: Annotated[dict[_Checkout, _Number], msgspec.Meta(max_length=MAX_CHECKOUTS)] = {}


class Layer(NamedTuple):
    """A commit, with `record` its object's text; or, with neither, the uncommitted work."""

    id: str
    record: bytes
    patch: bytes

    @property
    def parents(self) -> list[str]:
        fields = self.record.partition(b"\nauthor ")[0]
        return [each.decode() for each in re.findall(rb"^parent (\w+)", fields, re.M)]

    @property
    def subject(self) -> str:
        return self.record.partition(b"\n\n")[2].partition(b"\n")[0].decode(errors="replace")


class Changes(NamedTuple):
    header: Header
    layers: list[Layer]

    @property
    def commits(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.id]

    @property
    def files(self) -> list["FilePatch"]:
        """Of every layer, so one path can come several times."""
        return [file for layer in self.layers for file in files_of(layer.patch)]


def encode(changes: Changes) -> bytes:
    pieces = [b"onward-changes %d %b\n" % (VERSION, msgspec.json.encode(changes.header))]
    for layer in changes.layers:
        if layer.id:
            pieces.append(b"=== commit %b\n" % layer.id.encode())
            pieces += [b"| %b\n" % line for line in layer.record.split(b"\n")]
        else:
            pieces.append(b"=== uncommitted\n")
        pieces.append(layer.patch)
    return b"".join(pieces)


def decode(data: bytes) -> Changes:
    first, *sections = re.split(rb"^=== ", data, maxsplit=MAX_COMMITS + 2, flags=re.M)
    if not (match := re.fullmatch(rb"onward-changes (\d{1,9}) (.*)\n", first)):
        raise damaged("they do not start as Onward's do")
    if int(match[1]) > VERSION:
        raise newer_format(f"These changes are in format {int(match[1])}")
    try:
        header = msgspec.json.decode(match[2], type=Header)
    except (ValueError, RecursionError):
        raise damaged("their first line is not valid") from None
    changes = Changes(header, [_layer(section) for section in sections])
    if len(changes.commits) > MAX_COMMITS:
        raise damaged(f"they hold over {MAX_COMMITS} commits")
    if not changes.layers or not all(layer.id for layer in changes.layers[:-1]):
        raise damaged("their layers are missing or out of order")
    if bool(header.tree) == bool(header.incomplete):
        raise damaged("they do not say whether they are whole")
    return changes


def _layer(section: bytes) -> Layer:
    if section.startswith(b"uncommitted\n"):
        return Layer("", b"", section.partition(b"\n")[2])
    if match := re.match(rb"commit (%b)\n((?:\| .*\n)++)" % _ID, section):
        record = re.sub(rb"(?m)^\| ", b"", match[2])[:-1]
        if _COMMIT.fullmatch(record):
            return Layer(match[1].decode(), record, section[match.end() :])
    raise damaged("one layer is neither a commit nor uncommitted work")


def damaged(why: str) -> Refusal:
    return Refusal(
        "invalid_changes",
        f"These changes cannot be applied: {why}. Your checkout is as it was. Ask their sender "
        "to save them again with `--with-changes`.",
    )


class FilePatch(NamedTuple):
    """One file's part of a patch. `body` is its hunks or its binary data."""

    head: bytes
    body: bytes

    @property
    def is_binary(self) -> bool:
        return self.body.startswith(b"GIT binary patch")

    @property
    def is_submodule(self) -> bool:
        mode = rb"(?m)^(?:index \S+|(?:new|deleted) file mode) 160000$"
        return bool(re.search(mode, self.head))

    @property
    def blobs(self) -> tuple[str, ...]:
        """The ids of the old and the new content, unless only the name or mode changes."""
        match = re.search(rb"^index (\w+)\.\.(\w+)", self.head, re.M)
        return (match[1].decode(), match[2].decode()) if match else ()

    def spans(self, side: str) -> list[range]:
        """The lines, counted from 0, that the hunks show of the old (-) or the new (+) file."""
        numbers = re.findall(rb"(?m)^@@ [-\d, ]*?[%b](\d+)(?:,(\d+))?" % side.encode(), self.body)
        return [range(int(first) - 1, int(first) - 1 + int(count or 1)) for first, count in numbers]

    @property
    def names(self) -> tuple[str, str]:
        """The old and the new path."""
        if len(renamed := re.findall(rb"^rename (?:from|to) (.*)", self.head, re.M)) == 2:
            return _unquoted(renamed[0]), _unquoted(renamed[1])
        # With no rename the two names are equally long, whatever they hold.
        both = self.head.partition(b"\n")[0].removeprefix(b"diff --git ")
        name = _unquoted(both[: len(both) // 2])[len("a/") :]
        return name, name


def _unquoted(name: bytes) -> str:
    try:
        return os.fsdecode(codecs.escape_decode(name[1:-1])[0] if name[:1] == b'"' else name)
    except ValueError:
        raise damaged("a file's name is not valid here") from None


def files_of(patch: bytes) -> Iterator[FilePatch]:
    for part in re.split(rb"^(?=diff --git )", patch, flags=re.M):
        if part:
            body = re.search(rb"^(?:@@ |GIT binary patch)", part, re.M)
            at = body.start() if body else len(part)
            yield FilePatch(part[:at], part[at:])


class Lines(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, number: int, /) -> bytes: ...


def rewritten(hunks: bytes, old: Lines, new: Lines | None = None) -> bytes:
    """Hunks whose quoted lines are taken, by number, from `old`, and added lines from `new`."""
    lines, at_old, at_new = [], 0, 0
    for line in hunks.split(b"\n"):
        margin = line[:1]
        if match := _HUNK.match(line):
            # What git puts after the numbers is one more line of the file.
            line, at_old, at_new = match[0], int(match[1]) - 1, int(match[2]) - 1
        elif margin in (b" ", b"-"):
            if not 0 <= at_old < len(old):
                raise damaged("a patch quotes lines that its file does not have")
            line = margin + old[at_old]
        elif margin == b"+" and new is not None:
            line = margin + new[at_new]
        at_old += margin in (b" ", b"-")
        at_new += margin in (b" ", b"+")
        lines.append(line)
    return b"\n".join(lines)


def readable(changes: Changes) -> str:
    """For a person: every patch, less its binary data."""
    pieces = []
    for layer in changes.layers:
        title = f"commit {layer.id[:10]} {layer.subject}" if layer.id else "uncommitted"
        pieces.append(f"=== {title}\n".encode())
        for file in files_of(layer.patch):
            pieces += [file.head, b"(binary)\n" if file.is_binary else file.body]
    return b"".join(pieces).decode(errors="backslashreplace")


def summary(changes: Changes) -> str:
    """For a person: each file, with the lines that all the layers add and delete."""
    bodies: dict[str, list[FilePatch]] = {}
    for file in changes.files:
        name = " → ".join(excerpt(shown(each), 200) for each in dict.fromkeys(file.names))
        bodies.setdefault(name, []).append(file)
    lines = [f"{counted(len(bodies), 'file')}, {counted(len(changes.commits), 'commit')}:"]
    for name, files in list(bodies.items())[:_SUMMARY_FILES]:
        added, deleted = (sum(f.body.count(mark) for f in files) for mark in (b"\n+", b"\n-"))
        size = "binary" if any(file.is_binary for file in files) else f"+{added} -{deleted}"
        lines.append(f"  {name}  {size}")
    if len(bodies) > _SUMMARY_FILES:
        lines.append(f"  and {len(bodies) - _SUMMARY_FILES:,} more")
    return "\n".join(lines)
