"""Running a command that a person typed or confirmed, and recording what it did."""

import subprocess
import threading
from collections.abc import Callable
from pathlib import Path

from onward.checkout.git import Git
from onward.core import secrets
from onward.core.state import Json

TAIL_CHARS = 4_000
# More than the tail, so that a secret which starts before the tail is still recognised.
_KEPT_BYTES = 64 * 1024


def checkout(folder: Path, git: Git | None = None) -> Json:
    git = git or Git.find(folder)
    if git is None:
        return {"commit": "", "dirty": False}
    return {"commit": git.commit(), "dirty": bool(git.maybe("status", "--porcelain"))}


def record(
    command: str,
    folder: Path,
    show: Callable[[str], None],
    variables: dict[str, str] | None = None,
    git: Git | None = None,
    on_exit: Callable[[], None] = lambda: None,
) -> Json:
    """The command, its exit status, the end of its output less any secrets, and the commit.

    `on_exit` can end what the command left running, which would keep its output open.
    """
    where, kept = checkout(folder, git), b""
    with subprocess.Popen(
        command,
        shell=True,
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:

        def watch() -> None:
            process.wait()
            on_exit()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        assert process.stdout is not None
        while line := process.stdout.readline(_KEPT_BYTES):
            show(line.decode(errors="replace").rstrip("\r\n"))
            kept += line
            if len(kept) > 2 * _KEPT_BYTES:
                kept = kept[-_KEPT_BYTES:]
    watcher.join()
    output, _ = secrets.redact(kept.decode(errors="replace"))
    return {"command": command, "exit": process.returncode, "output": output[-TAIL_CHARS:]} | where
