"""The conversations in a chat service's export: a zip, or the JSON out of one."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import PurePosixPath

from msgspec import Raw

from onward.capture.source import Source, check_size
from onward.core.refusal import Refusal

ZIP = b"PK\x03\x04"
_MEMBER = re.compile(r"conversations(?:-\d+)?\.json")
# OpenAI's privacy portal wraps ChatGPT's export, in one or more parts, in a zip of its own.
_INNER = re.compile(r"conversations.*\.zip", re.I)
# An inner zip holds images too, and is unpacked a few times over to find its parts.
_MAX_INNER_BYTES = 8 << 30
# zipfile passes on whatever a wrong offset, name or compression method raises below it.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)


def members(source: Source, limit: int = -1) -> Iterator[bytes]:
    """Each list of conversations in a zip, or its first `limit` bytes."""
    try:
        with ExitStack() as stack:
            outer = stack.enter_context(zipfile.ZipFile(source.file))
            wanted = [
                (archive, member)
                for archive in (outer, *_inner(outer, stack))
                for member in _named(archive, _MEMBER)
            ]
            if not wanted:
                raise Refusal(
                    "unknown_format",
                    "This zip holds no conversations.json. Of a Claude.ai export, give "
                    "conversations-000.zip; of ChatGPT's, the whole download.",
                )
            # A member is never unpacked past the size that it states.
            check_size(sum(member.file_size for _, member in wanted))
            for done, (archive, member) in enumerate(wanted):
                if source.progress and limit < 0:
                    source.progress(done, len(wanted))
                with archive.open(member) as file:
                    yield file.read(member.file_size if limit < 0 else limit)
    except _DAMAGE as error:
        raise Refusal(
            "damaged_transcript", f"This zip cannot be read ({error}). Download it again."
        ) from None


def _named(archive: zipfile.ZipFile, name: re.Pattern[str]) -> list[zipfile.ZipInfo]:
    """In the order in which they are stored, since going back in an inner zip unpacks it anew."""
    found = [e for e in archive.infolist() if name.fullmatch(PurePosixPath(e.filename).name)]
    return sorted(found, key=lambda each: each.header_offset)


def _inner(outer: zipfile.ZipFile, stack: ExitStack) -> Iterator[zipfile.ZipFile]:
    parts = _named(outer, _INNER)
    if sum(part.file_size for part in parts) > _MAX_INNER_BYTES:
        raise Refusal(
            "too_large",
            f"The zips within this zip pass {_MAX_INNER_BYTES >> 30} GiB. Unpack it, and give the "
            "zip whose name starts with Conversations.",
        )
    for part in parts:
        yield stack.enter_context(zipfile.ZipFile(stack.enter_context(outer.open(part))))


def conversations(source: Source) -> list[Raw]:
    pieces = members(source) if source.head().startswith(ZIP) else [source.whole()]
    return [each for data in pieces for each in source.documents(data)]


def branch(parents: dict[str, str | None], leaf: str | None, root: str | None = None) -> list[str]:
    """The keys from the root to `leaf`. Where one is missing, the one written before stands in."""
    keys = list(parents)
    before = dict(zip(keys[1:], keys, strict=False))
    key = leaf if leaf in parents else keys[-1] if keys else None
    path: dict[str, None] = {}
    while key is not None and key not in path:
        path[key] = None
        parent = parents[key]
        key = None if parent == root else parent if parent in parents else before.get(key)
    return list(path)[::-1]
