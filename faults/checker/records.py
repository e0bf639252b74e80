"""A history's records, sorted by what they are about."""

import contextlib
import itertools
import marshal
import sqlite3
from collections import defaultdict
from typing import NamedTuple

_SUBJECTS = ("log", "code", "pair")


class Violation(NamedTuple):
    property: str
    what: str


def grouped(records, field):
    groups = defaultdict(list)
    for record in records:
        if record.get(field):
            groups[record[field]].append(record)
    return groups


def by_subject(records):
    """The kind, name and records of each log, code and pair of devices, and then all the rest.

    They are sorted in a temporary file, so only one subject's are ever in memory.
    """

    def row(record):
        kind = next((kind for kind in _SUBJECTS if kind in record), "rest")
        return kind, record.get(kind), marshal.dumps(record)

    with contextlib.closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE records (kind, name, record)")
        db.executemany("INSERT INTO records VALUES (?, ?, ?)", map(row, records))
        rows = db.execute("SELECT * FROM records ORDER BY kind, name, rowid")
        for (kind, name), found in itertools.groupby(rows, lambda row: row[:2]):
            yield kind, name, [marshal.loads(row[2]) for row in found]
