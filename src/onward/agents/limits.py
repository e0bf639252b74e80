"""The signs of a usage limit. No program ends at one at a terminal, and each shows it elsewhere."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from onward.capture.source import Transcript
from onward.core.state import Json

TAIL_BYTES = 256 << 10
# A limit per minute passes by itself. One that a program has retried for this long counts.
RETRY_SECONDS = 30


class Signs(NamedTuple):
    """What is known of one run of a program. `status` is None while it runs.

    `output` is the end of its standard error when headless, and of its screen if that is watched.
    `log` is the end of the file that its `log_variable` named.
    """

    transcript: Transcript | None = None
    output: str = ""
    log: str = ""
    status: int | None = None


def tail(path: Path) -> str:
    try:
        with path.open("rb") as file:
            file.seek(max(file.seek(0, io.SEEK_END) - TAIL_BYTES, 0))
            return file.read(TAIL_BYTES).decode(errors="replace")
    except OSError:
        return ""


def last_records(transcript: Transcript | None) -> Iterator[Json]:
    """The whole lines at the end of a transcript, the last first."""
    for line in reversed(tail(transcript.path).split("\n") if transcript else []):
        with contextlib.suppress(ValueError, RecursionError):
            yield msgspec.json.decode(line, type=Json)
