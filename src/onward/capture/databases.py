"""Other programs' SQLite files. Some also hold credentials, so a reader asks only for its rows."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from onward.capture.source import Source
from onward.core.refusal import Refusal

if TYPE_CHECKING:
    from apsw import Connection


def path_of(source: Source) -> Path | None:
    """None unless `source` is a database."""
    if not source.head().startswith(b"SQLite format 3\x00"):
        return None
    if not source.path:
        raise Refusal("invalid_input", "A database cannot be piped in. Give its file name.")
    return source.path


@contextlib.contextmanager
def opened(path: Path, unreadable: Callable[[str], Refusal]) -> Iterator["Connection"]:
    """Read-only. `unreadable` makes the refusal from what SQLite says."""
    if not path.is_file():
        raise unreadable("there is no such file")
    import apsw

    try:
        connection = apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)
        # One transaction, so that the running program cannot change it between two queries.
        with contextlib.closing(connection), connection:
            connection.set_busy_timeout(5000)
            yield connection
    except apsw.Error as error:
        raise unreadable(str(error)) from None


def columns(database: "Connection", table: str) -> list[str]:
    return [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
