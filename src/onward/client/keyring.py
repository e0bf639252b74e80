"""This device's secrets and memory: JSON records by kind and key, in one private SQLite file."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apsw
import msgspec

from onward.core.entry import newer_format
from onward.core.refusal import Refusal

KEYRING_VERSION = 1


class Keyring:
    """Safe across processes and crashes. With no path, it lasts only as long as the object."""

    remembers = True
    _path: Path | None = None
    # An agent's sandbox lets a command read the home, and not write to it.
    read_only = False

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self.read_only = not (path is None or _made_writable(path))
        try:
            self._open(path if path and path.exists() else None)
        except Refusal:
            if not (path and path.exists() and path.stat().st_size == 0):
                raise
            # A new keyring that could not be started, as on a full disk, holds nothing to lose.
            self.read_only = True
            self._open(None)

    def _open(self, file: Path | None) -> None:
        with self._faults():
            self._db = apsw.Connection(str(file or ":memory:"))
            self._db.set_busy_timeout(20_000)
            # With a rollback journal and this, a deleted secret is in no file afterwards.
            self._db.pragma("secure_delete", True)
            version = self._db.pragma("user_version")
        if version > KEYRING_VERSION:
            raise newer_format(f"This home's keyring is in format {version}")
        if version == 0:
            with self.transaction():
                self.sql(
                    "CREATE TABLE IF NOT EXISTS records"
                    " (kind TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (kind, key));"
                    f"PRAGMA user_version = {KEYRING_VERSION}"
                )
        if self.read_only:
            self._db.pragma("query_only", True)

    def require_writable(self) -> None:
        """Ask before doing anything that would have to be remembered."""
        if self.read_only:
            raise self._not_writable()

    @property
    def on_disk(self) -> bool:
        return self._path is not None

    @property
    def folder(self) -> Path | None:
        return self._path and self._path.parent

    def get(self, kind: str, key: str) -> Any:
        rows = self.sql("SELECT value FROM records WHERE kind = ? AND key = ?", kind, key)
        return msgspec.json.decode(rows[0][0]) if rows else None

    def all(self, kind: str) -> dict[str, Any]:
        """Oldest first."""
        rows = self.sql("SELECT key, value FROM records WHERE kind = ? ORDER BY rowid", kind)
        return {key: msgspec.json.decode(value) for key, value in rows}

    def having(self, kind: str, keys: list[str]) -> set[str]:
        """Those of `keys` that have a record."""
        sql = "SELECT key FROM records WHERE kind = ? AND key IN (SELECT value FROM json_each(?))"
        return {key for (key,) in self.sql(sql, kind, msgspec.json.encode(keys).decode())}

    def containing(self, kind: str, text: str) -> dict[str, Any]:
        """The records whose JSON has `text` in it."""
        sql = "SELECT key, value FROM records WHERE kind = ? AND instr(value, ?)"
        return {key: msgspec.json.decode(row) for key, row in self.sql(sql, kind, text.encode())}

    def put(self, kind: str, key: str, value: Any) -> None:
        self.sql("REPLACE INTO records VALUES (?, ?, ?)", kind, key, msgspec.json.encode(value))

    def amend(self, kind: str, key: str, value: Any) -> None:
        """As `put`, but the record keeps its place in the order."""
        sql = "UPDATE records SET value = ? WHERE kind = ? AND key = ?"
        self.sql(sql, msgspec.json.encode(value), kind, key)

    def setdefault(self, kind: str, key: str, value: Any) -> Any:
        if (stored := self.get(kind, key)) is not None:
            return stored
        encoded = msgspec.json.encode(value)
        self.sql("INSERT OR IGNORE INTO records VALUES (?, ?, ?)", kind, key, encoded)
        return self.get(kind, key)

    def delete(self, kind: str, key: str) -> None:
        self.sql("DELETE FROM records WHERE kind = ? AND key = ?", kind, key)

    def trim(self, kind: str, keep: int) -> None:
        """Delete all but the records of this kind that were written last."""
        self.sql(
            "DELETE FROM records WHERE rowid IN"
            " (SELECT rowid FROM records WHERE kind = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            kind,
            keep,
        )

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Read and write as one step. Never await inside it."""
        self.sql("BEGIN IMMEDIATE")
        try:
            yield
            self.sql("COMMIT")
        finally:
            if self._db.in_transaction:
                self.sql("ROLLBACK")

    def close(self) -> None:
        self._db.close()

    def sql(self, sql: str, *values: Any) -> list[Any]:
        with self._faults():
            return self._db.execute(sql, values).fetchall()

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except apsw.Error as error:
            if self.read_only and isinstance(error, apsw.ReadOnlyError):
                raise self._not_writable() from None
            raise Refusal(
                "keyring_error",
                f"The keyring {self._path} cannot be used ({error}). Check its permissions and "
                "the free disk space, or restore it from a backup.",
            ) from None

    def _not_writable(self) -> Refusal:
        return Refusal(
            "keyring_error",
            f"This needs to write to the keyring {self._path}, which is read-only here. Check its "
            "permissions and the free disk space; in an agent's sandbox, use Onward's MCP tools "
            "or run this outside it.",
        )


def _made_writable(path: Path) -> bool:
    """Whether it can be written, with its journal, after making it if it is missing."""
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
    except OSError as error:
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOSPC, errno.EDQUOT):
            return False
        raise
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
