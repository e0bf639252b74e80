"""A handoff's next version, sealed but not yet appended.

Each version stores the whole state, so one for every turn of a session would cost the square of
its length. An automatic save replaces this file instead. Whatever reads the handoff on this device
appends it first, so readers get the latest save and the log still only grows.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

import msgspec

from onward.client.files import replacing
from onward.client.keyring import Keyring
from onward.client.known import Known, owner_token, reference_of, remember
from onward.core.entry import newer_format
from onward.core.links import Link
from onward.core.refusal import Refusal
from onward.core.wire import OUTAGES, Relay, Sealed
from onward.locks import Lock

FORMAT_VERSION = 1
_FOLDER = "deferred"
_OVERTAKEN = "overtaken"
_WAIT_SECONDS = 60


class _Header(msgspec.Struct):
    version: int


class Deferred(msgspec.Struct, frozen=True):
    """`session` is the one that it saves. Only a later save of that session may replace it."""

    session: str
    seq: int
    hash: str
    sealed: Sealed
    version: int = FORMAT_VERSION


class Place:
    """Where one handoff's deferred version is kept. Change it only within `locked`."""

    def __init__(self, keyring: Keyring, link: Link) -> None:
        assert keyring.folder
        self._keyring, self._link = keyring, link
        self.file = keyring.folder / _FOLDER / reference_of(link)

    @contextlib.asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        with Lock(self.file.with_name("lock")) as lock:
            if not await asyncio.to_thread(lock.acquire, _WAIT_SECONDS):
                raise Refusal("busy", "An automatic save is still running. Try again in a moment.")
            yield

    def get(self) -> Deferred | None:
        try:
            data = self.file.read_bytes()
            if (version := msgspec.msgpack.decode(data, type=_Header).version) > FORMAT_VERSION:
                raise newer_format(f"This handoff's last automatic save is in format {version}")
            return msgspec.msgpack.decode(data, type=Deferred)
        # A power cut can leave it torn. The transcript still has what it held.
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def put(self, deferred: Deferred) -> None:
        with replacing(self.file) as file:
            file.write(msgspec.msgpack.encode(deferred))

    def drop(self) -> None:
        self.file.unlink(missing_ok=True)

    async def append(self, relay: Relay) -> None:
        if deferred := self.get():
            keyring, link, keys = self._keyring, self._link, self._link.keys
            # It takes the owner to keep the time of the save.
            token = owner_token(keyring, link) if deferred.sealed.time else keys.token("edit")
            try:
                await relay.append(keys.id, token, deferred.seq, deferred.sealed)
                remember(keyring, link, version=deferred.seq, hash=deferred.hash)
            except Refusal as refusal:
                if refusal.reason in (*OUTAGES, "keyring_error"):
                    raise
                if refusal.reason not in ("not_found", "revoked"):
                    keyring.put(_OVERTAKEN, deferred.session, True)
        self.drop()


def was_overtaken(keyring: Keyring, session: str) -> bool:
    """Whether its last save was dropped, as when a browser wrote first, and must be made again."""
    return bool(keyring.get(_OVERTAKEN, session))


def note_saved(keyring: Keyring, session: str) -> None:
    keyring.delete(_OVERTAKEN, session)


def is_waiting(keyring: Keyring, link: Link) -> bool:
    """Never in a sandbox, which could not append it."""
    return bool(keyring.folder) and not keyring.read_only and Place(keyring, link).file.exists()


async def append(keyring: Keyring, link: Link, relay: Relay) -> None:
    place = Place(keyring, link)
    async with place.locked():
        await place.append(relay)


def sweep(keyring: Keyring, home: Path) -> None:
    """Delete those of handoffs that have expired or were forgotten."""
    for file in (home / _FOLDER).glob("h*"):
        record = keyring.get("handoff", file.name)
        if not record or (known := msgspec.convert(record, Known)).gone or known.overdue:
            file.unlink(missing_ok=True)
