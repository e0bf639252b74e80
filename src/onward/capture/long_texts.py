"""Texts too long to decode whole: one emoji makes Python store 55 MB of text in 220.

Readers and the builder see such a text's two ends, with a mark between them. Its middle stays in
the file, and is read piece by piece only if the text ends up in the state.
"""

import re
import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO

from onward.capture.damage import loosely
from onward.core.secrets import Finding, redact, redact_pieces

LONG_BYTES = 1 << 20
_PIECE_BYTES = LONG_BYTES // 4
_SEARCHED_BYTES = 16 * 1024
# More than any field holds.
_SHOWN_CHARS = 32_000
# A stretch with no bare quote. Telling strings by their quotes would fail after a cut.
_STRETCH = re.compile(rb'(?:[^"\\]++|\\.)++', re.S)
_BETWEEN_STRINGS = re.compile(rb"\s*[:,\]}\x00]")
# Places that split no escape, character or surrogate pair, even of JSON within JSON.
_CUTS = (
    re.compile(rb"(?<!\\)\\++n"),
    re.compile(rb"(?<!\\)\\++(?!u[dD][c-fC-F])|(?<=[^\\]{6})[^\x80-\xbf]"),
)
# The escape at its end tells whether the text was decoded once or, as Codex's arguments are, twice.
_MARK = re.compile(r"\[long text (\w+)(\\u005d|\])")


class Long(str):
    """The start of a long text. All of it is in `pieces`, as UTF-8."""

    pieces: list[bytes]
    length: int


class LongTexts:
    def __init__(self) -> None:
        self._middles: dict[str, tuple[BinaryIO, list[int]]] = {}

    def shortened(self, line: bytes, file: BinaryIO) -> bytes:
        """`line`, which was just read from `file`, less the middle of each long string."""
        view, offset = memoryview(line), file.tell() - len(line)
        kept: list[bytes | memoryview] = []
        position = 0
        for stretch in _STRETCH.finditer(line):
            start, end = stretch.span()
            if end - start < LONG_BYTES or _BETWEEN_STRINGS.match(line, start):
                continue
            if len(cuts := list(_cuts(line, start, end))) < 2:
                continue
            # The same text gets the same mark, since Codex writes a prompt up to three times.
            key = f"{zlib.crc32(view[cuts[0] : cuts[-1]]):08x}{cuts[-1] - cuts[0]}"
            self._middles[key] = file, [offset + cut for cut in cuts]
            kept += [view[position : cuts[0]], rb"[long text %b\\u005d" % key.encode()]
            position = cuts[-1]
        return b"".join([*kept, view[position:]]) if kept else line

    def pieces(self, text: str) -> Iterator[str]:
        """All of `text`. Where it has line ends, each piece after the first starts with one."""
        position = 0
        for mark in _MARK.finditer(text) if self._middles else ():
            if mark[1] not in self._middles:
                continue
            yield text[position : mark.start()]
            position = mark.end()
            file, cuts = self._middles[mark[1]]
            for start, end in pairwise(cuts):
                resume = file.tell()
                file.seek(start)
                data = file.read(end - start)
                file.seek(resume)
                piece = loosely(b'"%b"' % data) or data.decode(errors="replace")
                yield (loosely(f'"{piece}"') or piece) if mark[2] == "]" else piece
        yield text[position:]

    def redacted(self, text: str, findings: list[Finding], where: str) -> str:
        """`text` without its secrets: a `Long` if a part of it had stayed in the file."""
        if not (self._middles and _MARK.search(text)):
            text, removed = redact(text, where)
            findings += removed
            return text
        start, pieces, length = "", [], 0
        for piece in redact_pieces(self.pieces(text), findings, where):
            start += piece[: _SHOWN_CHARS - len(start)]
            pieces.append(piece.encode())
            length += len(piece)
        long = Long(start)
        long.pieces, long.length = pieces, length
        return long


def _cuts(line: bytes, start: int, end: int) -> Iterator[int]:
    for near in range(start + _PIECE_BYTES, end - _PIECE_BYTES, _PIECE_BYTES):
        found = (each.search(line, near, near + _SEARCHED_BYTES) for each in _CUTS)
        if cut := next(filter(None, found), None):
            yield cut.start()


def length_of(text: str) -> int:
    return text.length if isinstance(text, Long) else len(text)


def pieces_of(text: str) -> list[bytes]:
    return text.pieces if isinstance(text, Long) else [text.encode()]
