"""What a worker has begun, kept in the repository's git folder so that it outlives a kill."""

import secrets
from pathlib import Path

import msgspec

from onward.checkout import records
from onward.checkout.git import Git
from onward.core.entry import sha256
from onward.locks import Lock


def new_mark() -> str:
    return secrets.token_hex(16)


class Begun(msgspec.Struct):
    """One task. `mark` is in the environment of its processes.

    `claimed` is the relay's time of the claim, and 0 until that is known. `basis` names what the
    worktree was made from, once it is whole. `receipt` is that of a result that waits for approval.
    `is_running` is still set after a kill. Of a task that `is_away`, only the failures are kept.
    """

    task: str
    mark: str = msgspec.field(default_factory=new_mark)
    claimed: int = 0
    basis: str = ""
    failures: int = 0
    receipt: str = ""
    is_running: bool = False
    is_away: bool = False


class Ledger:
    """Of one agent of one space, in one checkout. Whoever has the `lock` may change it."""

    def __init__(self, git: Git, space: str, agent: str) -> None:
        self._root = git.root
        self._name = sha256(f"{space}/{agent}".encode())[:8]
        self._folder = records.folder_of(git) / "tasks" / self._name
        self.lock = Lock(self._folder / "lock")

    def all(self) -> dict[str, Begun]:
        found = (records.read(file, Begun) for file in sorted(self._folder.glob("*.json")))
        return {each.task: each for each in found if each}

    def keep(self, begun: Begun) -> None:
        records.write(self._folder / f"{begun.task}.json", begun)

    def drop(self, begun: Begun) -> None:
        (self._folder / f"{begun.task}.json").unlink(missing_ok=True)

    def worktree(self, begun: Begun) -> Path:
        return self._root.with_name(f"{self._root.name}-{begun.task}-{self._name[:4]}")
