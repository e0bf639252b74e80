"""A transcript being read: its records one by one, and a count of those that were skipped."""

import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

import msgspec
from msgspec import Raw
from msgspec.json import Decoder

from onward.capture import compressed
from onward.capture.damage import mend_document, salvage, without_misfit
from onward.capture.events import Event
from onward.capture.long_texts import LONG_BYTES, LongTexts
from onward.core.refusal import Refusal
from onward.core.text import excerpt

# A file that is one JSON value has to fit in memory. Files of lines have no limit.
MAX_DOCUMENT_BYTES = 1 << 30
_PROGRESS_BYTES = 8 << 20
_HEAD_BYTES = 1 << 20
_LONG_LINE_BYTES = 4 * LONG_BYTES
_MAX_MISFITS = 8
# What can stand before pasted JSON: a code fence, a comment, or `opencode export`'s first line.
PREAMBLE = rb"(?:(?:```|//|Exporting session)[^\n]{0,200}\n\s*+)?"
_RAW = Decoder(Raw)
_LIST = Decoder(list[Raw])

T = TypeVar("T")
Progress = Callable[[int, int], None]


class Conversation(NamedTuple):
    """One of several in an export or a database. `updated` is in seconds since 1970."""

    id: str
    title: str
    updated: float


Choice = str | Callable[[Sequence[Conversation]], Conversation] | None


class Transcript(NamedTuple):
    """Where an agent keeps one session on this machine. A script or plugin ran a `scripted` one."""

    agent: str
    path: Path
    updated: float
    conversation: str | None = None
    session: str = ""
    scripted: bool = False


class Source(ExitStack):
    """Long texts stay in their files, so what it opens stays open until it is closed."""

    def __init__(
        self,
        file: BinaryIO,
        path: Path | None = None,
        choice: Choice = None,
        progress: Progress | None = None,
    ) -> None:
        super().__init__()
        file, is_whole = compressed.expanded(file, self)
        self.file = file
        self.path = path
        self.choice = choice
        self.progress = progress
        self.skipped: Counter[str] = Counter()
        self.unread = "" if is_whole else "what follows the damage in the compressed file"
        self.long = LongTexts()
        self.size = file.seek(0, io.SEEK_END)
        file.seek(0)

    def part_of(self, path: Path, size: int) -> "Source":
        """The first `size` bytes of another file, whose records belong to this transcript."""
        other = self.enter_context(Source(self.enter_context(path.open("rb")), path))
        other.size, other.skipped, other.long = min(size, other.size), self.skipped, self.long
        self.unread = self.unread or other.unread
        return other

    def head(self) -> bytes:
        self.file.seek(0)
        return _as_utf8(self.file.read(_HEAD_BYTES))

    def tail(self) -> bytes:
        self.file.seek(max(self.size - _HEAD_BYTES, 0))
        return self.file.read(_HEAD_BYTES)

    def lines(self, decoder: Decoder[T]) -> Iterator[T]:
        """The records of a file of JSON lines, up to where it ended when it was opened."""
        self.file.seek(0)
        file, size = self.file, self.size
        opening = file.read(64)
        # As `jq --slurp` and `jq .` write them again.
        if re.match(rb"\s*\[\s*\{", opening) and self.tail().rstrip().endswith(b"]"):
            yield from self.each(self.documents(self.whole()), decoder)
            return
        if re.match(rb'\{\r?\n\s+"', opening):
            yield from self._salvaged(self.whole(), decoder)
            return
        if _encoding(opening) != "utf-8":
            file = io.BytesIO(self.whole())
            size = len(file.getbuffer())
        file.seek(0)
        decode, done, pause = decoder.decode, 0, min(_PROGRESS_BYTES, size)
        for line in file if size > 0 else ():
            done += (length := len(line))
            if length > _LONG_LINE_BYTES:
                line = self.long.shortened(line, file)
            try:
                yield decode(line)
            except (ValueError, RecursionError):
                yield from self._salvaged(line, decoder)
            if done >= pause:
                if self.progress:
                    self.progress(min(done, size), size)
                if done >= size:
                    return
                pause = min(done + _PROGRESS_BYTES, size)

    def _salvaged(self, line: bytes, decoder: Decoder[T]) -> Iterator[T]:
        for record in salvage(line):
            if record:
                yield from self._fitted(record, decoder)
            else:
                self.skipped["damaged"] += 1

    def _fitted(self, record: bytes, decoder: Decoder[T]) -> Iterator[T]:
        lost = False
        for _ in range(_MAX_MISFITS):
            try:
                value = decoder.decode(record)
            except msgspec.ValidationError as error:
                if not (rest := without_misfit(record, error)):
                    break
                record, lost = rest[0], lost or rest[1]
            except (ValueError, RecursionError):
                break
            else:
                self.skipped["unknown"] += lost
                yield value
                return
        self.skipped["unknown"] += 1

    def each(self, records: Sequence[Raw | bytes], decoder: Decoder[T]) -> Iterator[T]:
        for record in records:
            try:
                yield decoder.decode(record)
            except (ValueError, RecursionError):
                yield from self._salvaged(bytes(record), decoder)

    def whole(self) -> bytes:
        check_size(self.size)
        self.file.seek(0)
        return _as_utf8(self.file.read(self.size))

    def documents(self, data: bytes) -> list[Raw]:
        """The elements of a JSON array, or a lone value. Of a cut one, what precedes the cut."""
        try:
            return _elements(data)
        except (ValueError, RecursionError):
            pass
        try:
            if (start := re.match(PREAMBLE, data)) and start.end():
                data = data[start.end() :].rstrip().removesuffix(b"```")
            data, whole, unread = mend_document(data)
            self.skipped["damaged"] += not whole
            self.unread = unread or self.unread
            return _elements(data)
        except (ValueError, RecursionError):
            raise Refusal(
                "damaged_transcript", "This export is too damaged to read. Export it again."
            ) from None

    def choose(self, conversations: Sequence[Conversation]) -> int:
        """The index of the conversation to read. People see them numbered, newest first."""
        ordered = sorted(conversations, key=lambda each: -each.updated)
        if not ordered:
            which = " that can be read" if self.skipped.total() else ""
            raise Refusal(
                "empty_transcript", f"This file holds no conversation{which}. Give another."
            )
        if isinstance(self.choice, str):
            matches = _matching(ordered, self.choice)
        else:
            matches = [self.choice(ordered)] if self.choice and ordered[1:] else ordered
        if len(matches) != 1:
            raise _ask_for_one(ordered, matches)
        return conversations.index(matches[0])


class Format(NamedTuple):
    """`signature` is a pattern that only this format's bytes match.

    `find` yields this machine's transcripts whose folder passes a test, newest first.
    """

    agent: str
    title: str
    signature: bytes
    read: Callable[[Source], Iterator[Event]]
    find: Callable[["Project"], Iterator[Transcript]] | None = None


class Project:
    """A folder. Within a git checkout, work in any of its folders is work on the project."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.root = _root(self.folder)

    def includes(self, folder: str | None) -> bool:
        try:
            return bool(folder) and _root(Path(folder or "").resolve()) == self.root
        except (OSError, ValueError):
            return False


def _root(folder: Path) -> Path:
    # A home that is a checkout of settings does not make all its folders one project.
    parents = takewhile(lambda each: each != Path.home().resolve(), (folder, *folder.parents))
    return next((each for each in parents if (each / ".git").exists()), folder)


def newest_first(agent: str, folder: Path, pattern: str) -> list[Transcript]:
    found = []
    for path in folder.glob(pattern):
        try:
            found.append(Transcript(agent, path, path.stat().st_mtime))
        except OSError:
            continue
    return sorted(found, key=lambda each: -each.updated)


def records_at(path: Path, decoder: Decoder[T]) -> Iterator[T]:
    """For looking into files that may vanish or be somebody else's: those have no records."""
    try:
        with path.open("rb") as file:
            yield from Source(file).lines(decoder)
    except OSError:
        return


def check_size(size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise Refusal(
            "too_large",
            f"This holds over {MAX_DOCUMENT_BYTES >> 20} MiB of JSON in one piece, which is the "
            "limit. Export fewer conversations.",
        )


def _encoding(data: bytes) -> str:
    # NUL bytes at the start are damage far more often than they are UTF-32.
    return "utf-8" if data.startswith(b"\0\0") else json.detect_encoding(data).removesuffix("-sig")


def _as_utf8(data: bytes) -> bytes:
    if (encoding := _encoding(data)) == "utf-8":
        return data.removeprefix(b"\xef\xbb\xbf")
    return data.decode(encoding, errors="replace").encode()


def _elements(data: bytes) -> list[Raw]:
    try:
        return _LIST.decode(data)
    except msgspec.ValidationError:
        return [_RAW.decode(data)]


def _matching(ordered: list[Conversation], choice: str) -> list[Conversation]:
    wanted = choice.strip().casefold()
    return (
        [each for number, each in enumerate(ordered, 1) if wanted in (str(number), each.id.lower())]
        or [each for each in ordered if wanted == each.title.casefold()]
        or [each for each in ordered if wanted in each.title.casefold()]
    )


def _ask_for_one(ordered: list[Conversation], matches: list[Conversation]) -> Refusal:
    listed = set((matches or ordered)[:30])
    return Refusal(
        "choose_conversation",
        f"{len(matches) or 'None'} of this file's {len(ordered)} conversations could be meant. "
        "Pick one with --conversation and its number, its id or words from its title.",
        problems=[
            f"{number}: {excerpt(each.title) or 'untitled'} ({each.id})"
            for number, each in enumerate(ordered, 1)
            if each in listed
        ],
    )
