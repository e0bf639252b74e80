"""The parts of entries. A large one goes by SQLite's blob calls.

Binding or fetching a value copies it under the interpreter lock, which on any thread would hold up
every request. Those calls let go of the lock.
"""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from apsw import Blob, Connection, zeroblob

# The most that may be copied at once, and so the most that a read may bring on the event loop.
SMALL_BYTES = 256 * 1024


class Column(NamedTuple):
    """The last column of a table whose rowid is `key`."""

    table: str
    name: str

    def insert(self, db: Connection, key: int, *others: int | bytes, data: bytes | None) -> None:
        query = f"INSERT INTO {self.table} VALUES (?, {'?, ' * len(others)}?)"
        if data is None or len(data) <= SMALL_BYTES:
            db.execute(query, (key, *others, data))
            return
        db.execute(query, (key, *others, zeroblob(len(data))))
        with self._opened(db, key, writing=True) as blob:
            blob.write(data)

    def size(self, db: Connection, key: int) -> int | None:
        """None if there is no such part. Measuring one does not load it."""
        query = f"SELECT length({self.name}) FROM {self.table} WHERE key = ?"
        size: int | None = db.execute(query, (key,)).get
        return size

    def load(self, db: Connection, key: int) -> bytes:
        with self._opened(db, key) as blob:
            return blob.read()

    def holds(self, db: Connection, key: int, data: bytes | None) -> bool:
        if data is None:
            return self.size(db, key) is None
        if self.size(db, key) != len(data):
            return False
        with self._opened(db, key) as blob:
            starts = range(0, len(data), SMALL_BYTES)
            return all(data.startswith(blob.read(SMALL_BYTES), at) for at in starts)

    @contextlib.contextmanager
    def _opened(self, db: Connection, key: int, writing: bool = False) -> Iterator[Blob]:
        blob = db.blob_open("main", self.table, self.name, key, writing)
        try:
            yield blob
        except BaseException:
            # By force, or its own error would take the place of this one, such as NotCached.
            blob.close(True)
            raise
        blob.close()


BODY = Column("entries", "body")
PART = Column("parts", "data")
