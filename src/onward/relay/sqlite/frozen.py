"""Reading a database that cannot be opened as usual, on a full or read-only disk.

SQLite needs two files beside a database, which a copied home or an older release's lacks. While
no write is left in them, it can do without. Each read opens the file anew, so none is stale.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import apsw

from onward.core.refusal import Refusal
from onward.core.wire import Page, Range, token_hash
from onward.relay.sqlite import logs, schema


class FrozenRelay:
    """A `wire.Relay` that only reads. All else gets `why`, the refusal to open it as usual."""

    def __init__(self, path: Path, why: Refusal) -> None:
        self._path = path
        self._why = why

    async def read(self, log_id: str, token: str, span: Range) -> Page:
        if span.wait:
            raise self._why
        with self._opened() as db:
            page = logs.read(db, (log_id, token_hash(token), span), large=True)
        if not isinstance(page, Page):
            raise page or self._why
        return page

    async def part(self, log_id: str, token: str, seq: int, index: int) -> bytes:
        with self._opened() as db:
            return logs.part(db, log_id, token_hash(token), seq, index, large=True) or b""

    async def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise self._why

    create = append = retain = delete = put_slot = take_slot = revoke_slot = _refuse

    async def aclose(self) -> None:
        pass

    @contextlib.contextmanager
    def _opened(self) -> Iterator[apsw.Connection]:
        writes = Path(f"{self._path.resolve()}-wal")
        if writes.exists() and writes.stat().st_size:
            raise self._why
        address = f"{self._path.as_uri()}?immutable=1"
        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        try:
            with contextlib.closing(apsw.Connection(address, flags=flags)) as db:
                if db.pragma("user_version") != len(schema.MIGRATIONS):
                    raise self._why
                yield db
        except apsw.Error:
            raise self._why from None
