"""Onward's own files in a checkout's git folder. Each worktree has its own."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from onward.checkout.git import Git
from onward.core.entry import newer_format
from onward.core.refusal import Refusal

_VERSION = 1
_WAIT_SECONDS = 60

_T = TypeVar("_T")


def folder_of(git: Git) -> Path:
    return git.place("onward")


@contextlib.contextmanager
def locked(git: Git) -> Iterator[None]:
    """One save or apply at a time. The system frees the lock of a process that is killed."""
    import filelock

    folder = folder_of(git)
    folder.mkdir(exist_ok=True)
    try:
        held = filelock.FileLock(folder / "lock").acquire(_WAIT_SECONDS)
    except filelock.Timeout:
        raise Refusal(
            "checkout_busy", "Another onward is at work in this checkout. Try again when it ends."
        ) from None
    with held:
        yield


def read(file: Path, kind: type[_T]) -> _T | None:
    """Nothing for a file that is missing or damaged."""
    try:
        # Unlike msgspec, json takes a path that is not UTF-8.
        version, value = msgspec.convert(json.loads(file.read_bytes()), tuple[int, object])
        if version > _VERSION:
            raise newer_format(f"{file} is in format {version}")
        return msgspec.convert(value, kind)
    except (FileNotFoundError, ValueError):
        return None


def write(file: Path, value: object) -> None:
    """Whole or not at all. The caller has the lock."""
    partial = file.with_suffix(".partial")
    with partial.open("w", encoding="ascii") as stream:
        stream.write(json.dumps([_VERSION, msgspec.to_builtins(value)], separators=(",", ":")))
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(file)
