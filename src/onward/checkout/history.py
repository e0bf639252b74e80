"""What a checkout has sent and received, so that it knows its own work when that comes back.

A checkout numbers its saves. Its changes say which is the newest save, of each checkout, that they
build on. An edit that is in one of those saves has reached the sender, and may be replaced. Only
ids are kept, never content.
"""

import secrets
import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from onward.checkout import records
from onward.checkout.git import Entries, Git
from onward.checkout.patches import MAX_CHECKOUTS, Header

MAX_SAVES = 200
MAX_ENTRIES = 10_000


class Work(msgspec.Struct, frozen=True):
    """A checkout at one moment. `edits` and `staged` are where it differs from its commit."""

    branch: str
    head: str
    edits: Entries
    staged: Entries = {}


class _Save(msgspec.Struct, frozen=True):
    source: str
    number: int
    work: Work


class _History(msgspec.Struct):
    """`saves` are oldest first. `inode` tells this checkout from a copy of it."""

    source: str = ""
    inode: int = 0
    seen: dict[str, int] = {}
    saves: list[_Save] = []


class Shared(NamedTuple):
    """This checkout's earlier work that some changes build on, oldest first.

    The first release's changes do not say what they build on. For them `is_certain` is false, and
    `works` is all that this checkout has sent.
    """

    works: tuple[Work, ...] = ()
    is_certain: bool = True

    @property
    def base(self) -> Entries:
        """The edits that the sender started from."""
        return self.works[-1].edits if self.works and self.is_certain else {}

    def had_file(self, path: str, entry: str) -> bool:
        return any(work.edits.get(path) == entry for work in self.works)

    def had_staged(self, path: str, entry: str) -> bool:
        return any(entry in (work.edits.get(path), work.staged.get(path)) for work in self.works)

    def had_edits(self, head: str, edits: Entries) -> bool:
        return self.is_certain and any((w.head, w.edits) == (head, edits) for w in self.works)

    def had_tip(self, branch: str, commit: str) -> bool:
        return self.is_certain and any((w.branch, w.head) == (branch, commit) for w in self.works)


def shared_with(git: Git, header: Header) -> Shared:
    history = _read(_file(git))
    own = [save for save in history.saves if save.source == history.source]
    if not header.source:
        return Shared(tuple(save.work for save in own), is_certain=False)
    seen = dict(header.seen)
    if seen.get(history.source) not in [save.number for save in own]:
        # Forgotten, or never made here.
        seen.pop(history.source, None)
    return Shared(tuple(s.work for s in history.saves if s.number <= seen.get(s.source, -1)))


def last_received(git: Git) -> Entries:
    history = _read(_file(git))
    received = [save.work.edits for save in history.saves if save.source != history.source]
    return received[-1] if received else {}


def sent(git: Git, work: Work, *, remember: bool) -> tuple[str, dict[str, int]]:
    """The `source` and `seen` of changes that hold `work`. To remember it takes the lock."""
    history = _read(file := _file(git))
    last = history.saves[-1] if history.saves else None
    if last and (last.source, last.work) == (history.source, work):
        return history.source, history.seen
    if remember:
        # By the clock, so that a git folder which is put back from a backup repeats no number.
        number = max(time.time_ns() // 1_000_000, history.seen.get(history.source, 0) + 1)
        _add(file, history, _Save(history.source, number, work))
    return history.source, history.seen


def received(git: Git, header: Header, work: Work) -> None:
    """The caller has the lock."""
    history = _read(file := _file(git))
    if header.source == history.source or header.source not in header.seen:
        return
    for source, number in header.seen.items():
        if source != history.source:
            history.seen[source] = max(number, history.seen.pop(source, 0))
    history.saves = [save for save in history.saves if save.source != header.source]
    _add(file, history, _Save(header.source, header.seen[header.source], work))


def _file(git: Git) -> Path:
    return records.folder_of(git) / "history.json"


def _read(file: Path) -> _History:
    history = records.read(file, _History) or _History()
    inode = file.parent.parent.stat().st_ino
    if not history.source or history.inode != inode:
        history.source, history.inode = secrets.token_hex(8), inode
    return history


def _add(file: Path, history: _History, save: _Save) -> None:
    history.seen[save.source] = max(save.number, history.seen.pop(save.source, 0))
    own = history.seen.pop(history.source, None)
    history.seen = dict(list(history.seen.items())[1 - MAX_CHECKOUTS :])
    history.seen |= {history.source: own} if own else {}
    saves = [each for each in history.saves if each.source in history.seen]
    entries = sum(map(_size, [*saves, save]))
    while saves and (len(saves) >= MAX_SAVES or entries > MAX_ENTRIES):
        # What was received goes last: there is only one of each checkout.
        oldest = next((n for n, each in enumerate(saves) if each.source == history.source), 0)
        entries -= _size(saves.pop(oldest))
    history.saves = [*saves, save]
    records.write(file, history)


def _size(save: _Save) -> int:
    return len(save.work.edits) + len(save.work.staged)
