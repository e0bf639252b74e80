"""Transcripts that their program has compressed with Zstandard."""

import io
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import BinaryIO, cast

from onward.core.refusal import Refusal

MAGIC = b"\x28\xb5\x2f\xfd"
MAX_EXPANDED_BYTES = 8 << 30
_CHUNK = 1 << 20


def _zstd() -> ModuleType:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _is_compressed(file: BinaryIO) -> bool:
    file.seek(0)
    magic = file.read(len(MAGIC))
    file.seek(0)
    return magic == MAGIC


def expanded(file: BinaryIO, stack: ExitStack) -> tuple[BinaryIO, bool]:
    """`file` as plain, seekable bytes, and whether all of it could be expanded."""
    if not _is_compressed(file):
        return file, True
    plain = cast(BinaryIO, stack.enter_context(tempfile.SpooledTemporaryFile(64 << 20)))  # noqa: SIM115
    try:
        with _zstd().open(file) as stream:
            while chunk := stream.read1(_CHUNK):
                plain.write(chunk)
                if plain.tell() > MAX_EXPANDED_BYTES:
                    raise Refusal(
                        "too_large",
                        f"This file expands to over {MAX_EXPANDED_BYTES >> 30} GiB, which is the "
                        "limit. Expand it yourself, and give the result.",
                    )
    except (EOFError, _zstd().ZstdError):
        return plain, False
    return plain, True


def start_of(file: Path | BinaryIO) -> BinaryIO:
    """Its first plain bytes, which name the session. Of an unreadable file, none."""
    try:
        if isinstance(file, Path):
            with file.open("rb") as opened:
                return start_of(opened)
        if not _is_compressed(file):
            return io.BytesIO(file.read(_CHUNK // 4))
        with _zstd().open(file) as stream:
            return io.BytesIO(stream.read(_CHUNK // 4))
    except (OSError, EOFError, _zstd().ZstdError):
        return io.BytesIO()
