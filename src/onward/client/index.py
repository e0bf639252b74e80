"""Finding known handoffs without reading every record: the newest, and those with some words.

It lives in the keyring's file, beside the records. An earlier release passes over it.
"""

from collections.abc import Iterable

from onward.client.keyring import Keyring

# SQLite uses a partial index only for a query that repeats its condition.
_LIVE = "kind = 'handoff' AND NOT json_extract(CAST(value AS TEXT), '$.gone')"
_UNREAD = f"{_LIVE} AND json_extract(CAST(value AS TEXT), '$.indexed') IS NOT 1"
_REPOSITORY = "ifnull(json_extract(CAST(value AS TEXT), '$.outline.repository'), '')"
# The names end in the format's version.
_SCHEMA = (
    f"CREATE INDEX IF NOT EXISTS live_1 ON records (kind) WHERE {_LIVE};"
    f"CREATE INDEX IF NOT EXISTS unread_1 ON records (kind) WHERE {_UNREAD};"
    f"CREATE INDEX IF NOT EXISTS repository_1 ON records (kind, {_REPOSITORY}) WHERE {_LIVE};"
    "CREATE VIRTUAL TABLE IF NOT EXISTS words_1"
    " USING fts5(words, tokenize = 'trigram case_sensitive 1', columnsize = 0)"
)


def put(keyring: Keyring, reference: str, words: Iterable[str]) -> None:
    """Call it within a transaction, as `drop` too."""
    if not _exists(keyring):
        keyring.sql(_SCHEMA)
    row = _number(reference), f" {' '.join(sorted(words))} "
    if not keyring.sql("SELECT 1 FROM words_1 WHERE rowid = ? AND words = ?", *row):
        keyring.sql("REPLACE INTO words_1 (rowid, words) VALUES (?, ?)", *row)


def drop(keyring: Keyring, reference: str) -> None:
    """Its words stay in the file until SQLite next merges the index, or until `erase`."""
    if _exists(keyring):
        keyring.sql("DELETE FROM words_1 WHERE rowid = ?", _number(reference))


def erase(keyring: Keyring) -> None:
    """Write the index anew, without what was dropped or replaced."""
    if _exists(keyring) and not keyring.read_only:
        keyring.sql("INSERT INTO words_1 (words_1) VALUES ('optimize')")


def newest(keyring: Keyring, terms: list[str], limit: int | None) -> list[tuple[str, bytes]]:
    """The references and records of the handoffs that are not gone and have all of `terms`."""
    order = "ORDER BY records.rowid DESC LIMIT ?"
    if not terms:
        return keyring.sql(f"SELECT key, value FROM records WHERE {_LIVE} {order}", limit or -1)
    if not _exists(keyring):
        return []
    # Only the records that are returned are read. One that is gone has no words.
    return keyring.sql(
        "SELECT key, value FROM records WHERE rowid IN (SELECT records.rowid FROM words_1"
        " CROSS JOIN records ON kind = 'handoff' AND key = printf('h%011x', words_1.rowid)"
        f" WHERE words_1 MATCH ? {order}) ORDER BY rowid DESC",
        " ".join(f'"{term}"' for term in terms),
        limit or -1,
    )


def maybe_of(keyring: Keyring, repositories: set[str]) -> list[tuple[str, bytes]]:
    """As `newest`, those of these repositories and those that name none on a host."""
    # No name, and a folder's, which starts with one of . / ~, sort outside the digits and letters.
    ranges = [f"IN ({', '.join('?' * len(repositories))})", "< '0'", ">= '~'"]
    rows = " UNION ALL ".join(
        f"SELECT rowid FROM records WHERE {_LIVE} AND {_REPOSITORY} {each}" for each in ranges
    )
    sql = f"SELECT key, value FROM records WHERE rowid IN ({rows}) ORDER BY rowid DESC"
    return keyring.sql(sql, *repositories)


def unread(keyring: Keyring) -> list[tuple[str, bytes]]:
    """Those whose words are missing or out of date. Oldest first."""
    named = "INDEXED BY unread_1" if _exists(keyring) else ""
    return keyring.sql(f"SELECT key, value FROM records {named} WHERE {_UNREAD} ORDER BY rowid")


def _exists(keyring: Keyring) -> bool:
    return bool(keyring.sql("SELECT 1 FROM sqlite_master WHERE name = 'words_1'"))


def _number(reference: str) -> int:
    return int(reference.removeprefix("h"), 16)
