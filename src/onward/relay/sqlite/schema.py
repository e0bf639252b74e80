"""The file: its tables, its version, and opening it while other processes do the same."""

import array
import contextlib
import time
from pathlib import Path

import apsw

from onward.core.refusal import Refusal
from onward.relay.store import unusable

APPLICATION_ID = int.from_bytes(b"Onwd")
BUSY_MS = 10_000

# Step N takes a file from version N to N + 1. A released step never changes.
MIGRATIONS = [
    """
    CREATE TABLE logs (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        access BLOB NOT NULL,
        ttl INTEGER,
        expires_at INTEGER,
        length INTEGER NOT NULL,
        size INTEGER NOT NULL,
        time INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX logs_by_expiry ON logs (expires_at) WHERE expires_at IS NOT NULL;

    -- key is logs.number << 20 | seq: a log's entries lie together, and need no index.
    CREATE TABLE entries (
        key INTEGER PRIMARY KEY, time INTEGER NOT NULL, head BLOB NOT NULL, body BLOB
    ) STRICT;
    -- key is entries.key << 6 | index. Part 0 is entries.body.
    CREATE TABLE parts (key INTEGER PRIMARY KEY, data BLOB NOT NULL) STRICT;

    CREATE TABLE tombstones (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

    CREATE TABLE slots (
        key BLOB NOT NULL UNIQUE,
        revoke BLOB NOT NULL UNIQUE,
        expires_at INTEGER NOT NULL,
        once INTEGER NOT NULL,
        sealed BLOB NOT NULL
    ) STRICT;
    CREATE INDEX slots_by_expiry ON slots (expires_at);

    CREATE TABLE counters (
        key BLOB PRIMARY KEY, used INTEGER NOT NULL, expires_at INTEGER NOT NULL
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX counters_by_expiry ON counters (expires_at);

    -- The latest changes, from which other processes learn whom to wake.
    CREATE TABLE changes (number INTEGER PRIMARY KEY, topic INTEGER NOT NULL) STRICT;

    -- Deleted bytes may be left in the files while deletions exceeds erased.
    CREATE TABLE erasure (deletions INTEGER NOT NULL, erased INTEGER NOT NULL) STRICT;
    INSERT INTO erasure VALUES (0, 0);
    """
]


def connect(path: Path, vfs: str | None = None) -> apsw.Connection:
    db = apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE, vfs=vfs)
    try:
        db.set_busy_timeout(BUSY_MS)
        db.execute(
            "PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864;"
            "PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 8192"
        ).fetchall()
    except BaseException:
        db.close()
        raise
    return db


def _keep_wal_files(db: apsw.Connection) -> None:
    """Without them, a process that may only read the folder, as in a sandbox, cannot open it."""
    keep = array.array("i", [1])  # SQLite wants the address of an int; ctypes is slow to import
    db.file_control("main", apsw.SQLITE_FCNTL_PERSIST_WAL, keep.buffer_info()[0])


def prepare(path: Path, serving: bool = False) -> apsw.Connection:
    """Connect, after making the file, private to this user, or bringing it to this version."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        # Only ever a new file: closing one that SQLite has open would drop this process's locks.
        with contextlib.suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
    except OSError as error:
        raise unusable(f"{path} cannot be made ({error.strerror})") from None
    db = connect(path)
    try:
        if _version(db, path) < len(MIGRATIONS):
            _migrate(db, path)
        elif serving:
            _use_wal(db)  # a backup has no write-ahead log, and may be served as it is
        if serving:
            _keep_wal_files(db)
    except BaseException:
        db.close()
        raise
    return db


def _migrate(db: apsw.Connection, path: Path) -> None:
    _use_wal(db)
    db.execute("BEGIN IMMEDIATE")
    # Asked again under the lock: another process may have got here first.
    for step in MIGRATIONS[_version(db, path) :]:
        db.execute(step)
    db.pragma("application_id", APPLICATION_ID)
    db.pragma("user_version", len(MIGRATIONS))
    db.execute("COMMIT")


def _version(db: apsw.Connection, path: Path) -> int:
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) "
        "FROM pragma_application_id, pragma_user_version"
    ).get
    if tables and application != APPLICATION_ID:
        raise Refusal(
            "invalid_setting", f"{path} is another program's database. Choose another file."
        )
    if version > len(MIGRATIONS):
        raise Refusal("newer_format", f"{path} was written by a newer Onward. Upgrade this one.")
    return int(version)


def _use_wal(db: apsw.Connection) -> None:
    # The switch upgrades a read lock, and for that SQLite never calls the busy handler.
    deadline = time.monotonic() + BUSY_MS / 1000
    while True:
        try:
            db.pragma("journal_mode", "wal")
            return
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)
