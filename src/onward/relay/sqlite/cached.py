"""A connection that reads only what the system has in memory, and so never waits for the disk."""

import functools
import os
import sys
from pathlib import Path

import apsw

from onward.relay.sqlite import schema

_NAME = "onward-cached"


class NotCached(Exception):
    """The query needs the disk."""


def _read_cached(descriptor: int, amount: int, offset: int) -> bytearray:
    if sys.platform != "linux":
        raise OSError("Only Linux can tell whether a read would wait.")
    data = bytearray(amount)
    try:
        if os.preadv(descriptor, [data], offset, os.RWF_NOWAIT) == amount:
            return data
    except BlockingIOError:
        pass
    raise NotCached


class _File(apsw.VFSFile):
    def __init__(self, name: apsw.URIFilename, flags: list[int]) -> None:
        super().__init__("", name, flags)
        # Never closed: closing any descriptor of a file drops all of this process's locks on it.
        self._descriptor = os.open(name.filename(), os.O_RDONLY)
        # Or SQLite would read a long value's pages past its own cache, through `xRead` each time.
        self._characteristics = super().xDeviceCharacteristics() & ~apsw.SQLITE_IOCAP_SUBPAGE_READ

    def xDeviceCharacteristics(self) -> int:
        return self._characteristics

    def xRead(self, amount: int, offset: int) -> bytes:
        try:
            return bytes(_read_cached(self._descriptor, amount, offset))
        except OSError:
            raise NotCached from None


class _Files(apsw.VFS):
    def xOpen(self, name: str | apsw.URIFilename | None, flags: list[int]) -> apsw.VFSFile:
        lasting = flags[0] & (apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_WAL)
        if lasting and isinstance(name, apsw.URIFilename):
            return _File(name, flags)
        return apsw.VFSFile("", name, flags)


@functools.cache
def _registered() -> _Files:
    return _Files(_NAME, "")


def connect(path: Path) -> apsw.Connection | None:
    """None where the system or the file system cannot tell what it has in memory."""
    # Some builds of Python for Linux lack it too, such as conda-forge's.
    if not hasattr(os, "RWF_NOWAIT"):
        return None
    _registered()
    try:
        return schema.connect(path, _NAME)
    except NotCached:
        return None
