"""A lock between processes, which ends with its holder. It is SQLite's, so it works everywhere."""

from pathlib import Path

import apsw


class Lock:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._db = apsw.Connection(str(path))

    def __enter__(self) -> "Lock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def acquire(self, seconds: float) -> bool:
        """False if somebody else still holds it after that long."""
        self._db.set_busy_timeout(int(seconds * 1000))
        try:
            self._db.execute("BEGIN IMMEDIATE")
        except apsw.BusyError:
            return False
        return True

    def release(self) -> None:
        self._db.close()
