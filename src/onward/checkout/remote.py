"""Fetching and pushing refs of our own on a clone's remote, without changing the clone.

git runs in the clone, so that its settings and credentials apply. New objects go to another
folder, no local ref is written, and no hook of the clone runs.
"""

import asyncio
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from onward.checkout.git import OBJECT_ID, Git
from onward.core.refusal import Refusal
from onward.core.remotes import repository_of
from onward.core.text import excerpt

# It is given a name with no refspec, since a mirror's would copy our refs into the clone.
_ALIAS = "onward-sync"
_COPIED = ("url", "pushurl", "proxy", "proxyauthmethod", "uploadpack", "receivepack", "vcs")
_SETTINGS = (
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.writeCommitGraph=false",
    "fetch.prune=false",
    "fetch.pruneTags=false",
    "push.gpgSign=false",
    "push.followTags=false",
    "push.negotiate=false",
    "core.compression=0",
)
# With no terminal either, neither git, ssh nor a credential manager has a way to ask.
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# git has no deadline of its own, and would hold the sync's lock on a dead connection for ever.
CALL_SECONDS = 1_800
_REFS_AT_ONCE = 100  # which fits a command line on Windows
_NOBODY = "- <-> 0 +0000"
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


class Remote:
    def __init__(self, clone: Path, name: str, objects: Path, may_prompt: bool) -> None:
        self.may_prompt = may_prompt
        self._name, self._objects, self._clone = name, objects, Git(clone)
        self.git = Git(clone, {"GIT_OBJECT_DIRECTORY": str(objects)}, _SETTINGS)
        rows = self._clone.paths("config", "-z", "--list")
        wanted = {f"remote.{name}.{each}": each for each in _COPIED}
        pairs = (row.partition("\n") for row in rows)
        self._address = _in_one_place(
            [(wanted[key], value) for key, _, value in pairs if key in wanted]
        )

    def prepare(self) -> None:
        self._objects.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._objects / "info").mkdir(parents=True, exist_ok=True)
        (self._objects / "pack").mkdir(exist_ok=True)
        own = bytes(self._clone.place("objects")) + b"\n"
        (self._objects / "info" / "alternates").write_bytes(own)

    async def refs(self, prefix: str) -> dict[str, str]:
        listed = await self._run("ls-remote", "--refs", _ALIAS, f"{prefix}*")
        rows = (line.partition("\t") for line in listed.decode(errors="replace").splitlines())
        return {ref: tip for tip, _, ref in rows if ref.startswith(prefix) and OBJECT_ID.match(tip)}

    async def fetch(self, wanted: Mapping[str, str], held: Sequence[str]) -> None:
        """Get these refs' commits. What `held` commits have is not sent again."""
        flags = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--stdin"]
        flags += [f"--negotiation-tip={tip}" for tip in held[:_REFS_AT_ONCE]]
        await self._run("fetch", "-q", *flags, _ALIAS, feed=_lines(wanted))
        # A ref may have moved since it was listed.
        self.git.run("rev-list", "--quiet", "--objects", "--stdin", feed=_lines(wanted.values()))

    def files(self, tip: str) -> dict[str, str]:
        """By name, the blobs of a commit and those before it."""
        rows = (
            line.partition(" ") for line in self.git.text("rev-list", "--objects", tip).split("\n")
        )
        return {name: blob for blob, _, name in rows if name}

    def commits(self, wanted: Sequence[tuple[str, Mapping[str, Path]]]) -> list[str]:
        """For each parent and files, a commit with no author, date or message."""
        if not wanted:
            return []
        blobs = iter(self._stored("blob", [path for _, files in wanted for path in files.values()]))
        rows = ("".join(f"100644 blob {next(blobs)}\t{n}\n" for n in files) for _, files in wanted)
        trees = self.git.text("mktree", "--batch", feed="\n".join(rows).encode()).split()
        with tempfile.TemporaryDirectory(dir=self._objects.parent) as folder:
            paths = [Path(folder, tree) for tree in trees]
            for path, tree, (parent, _) in zip(paths, trees, wanted, strict=True):
                lines = [f"tree {tree}", *([f"parent {parent}"] if parent else [])]
                path.write_bytes(_lines([*lines, f"author {_NOBODY}", f"committer {_NOBODY}", ""]))
            return self._stored("commit", paths)

    def _stored(self, kind: str, paths: Iterable[Path]) -> list[str]:
        flags = ("-w", "-t", kind, "--no-filters", "--stdin-paths")
        return self.git.text("hash-object", *flags, feed=_lines(map(str, paths))).split()

    async def push(self, moves: Mapping[str, tuple[str, str]]) -> None:
        """Move each ref from one commit to another, unless it has moved. No commit means no ref."""
        rows = list(moves.items())
        for start in range(0, len(rows), _REFS_AT_ONCE):
            some = rows[start : start + _REFS_AT_ONCE]
            leases = [f"--force-with-lease={ref}:{old}" for ref, (old, _) in some]
            specs = [f"{new}:{ref}" for ref, (_, new) in some]
            flags = ("-q", "--no-verify", "--recurse-submodules=no", *leases)
            await self._run("push", *flags, _ALIAS, *specs)

    async def _run(self, *arguments: str, feed: bytes = b"") -> bytes:
        # An address may hold a token, so it stays off the command line.
        names = [f"ONWARD_REMOTE_{at}" for at in range(len(self._address))]
        given = [
            f"--config-env=remote.{_ALIAS}.{key}={name}"
            for name, (key, _) in zip(names, self._address, strict=True)
        ]
        quiet = [] if self.may_prompt else ["-c", "credential.interactive=false"]
        command, variables = self.git.invocation(*given, *quiet, *arguments)
        for name in ("GIT_ALLOW_PROTOCOL", "GIT_TERMINAL_PROMPT"):
            del variables[name]
            variables |= {name: os.environ[name]} if name in os.environ else {}
        variables |= {name: value for name, (_, value) in zip(names, self._address, strict=True)}
        variables |= {} if self.may_prompt else _NO_PROMPTS
        try:
            async with asyncio.timeout(CALL_SECONDS):
                done = await _finished(command, self.git.root, variables, feed, not self.may_prompt)
        except TimeoutError:
            late = f"git {arguments[0]} did not end in {CALL_SECONDS // 60} minutes."
            raise Refusal("timeout", f"{late} Check your connection, then try again.") from None
        if done.returncode:
            said = excerpt(_CREDENTIALS.sub("", done.stderr.decode(errors="replace")), 300)
            raise Refusal(
                "git_failed",
                f"git {arguments[0]} failed ({said}). Check that `git {arguments[0]} {self._name}` "
                f"works{'' if self.may_prompt else ' without asking for anything'}.",
            )
        return done.stdout


def _in_one_place(settings: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """A remote may fetch from one repository and push to a fork. We read where we write."""
    fetched = next((repository_of(value) for key, value in settings if key == "url"), "")
    pushed = [value for key, value in settings if key == "pushurl"]
    if not pushed or fetched in map(repository_of, pushed):
        return settings
    return [("url", pushed[0]), *(each for each in settings if each[0] not in ("url", "pushurl"))]


async def _finished(
    command: list[str], folder: Path, variables: dict[str, str], feed: bytes, detached: bool
) -> subprocess.CompletedProcess[bytes]:
    """If the wait is cancelled, it ends git and what git has started."""
    apart: dict[str, Any] = {"start_new_session": detached}
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NO_WINDOW if detached else 0}
    # Files, because an ssh that stays for later connections would keep a pipe open.
    with contextlib.ExitStack() as stack:
        given, out, errors = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        given.write(feed)
        given.seek(0)
        process = subprocess.Popen(
            command, cwd=folder, env=variables, stdin=given, stdout=out, stderr=errors, **apart
        )
        try:
            while process.poll() is None:
                await asyncio.sleep(0.005)
        finally:
            if process.poll() is None:
                _end(process, detached)
        out.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(command, process.wait(), out.read(), errors.read())


def _end(process: "subprocess.Popen[bytes]", detached: bool) -> None:
    if sys.platform != "win32" and detached:
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGTERM)
    process.kill()
    process.wait()


def _lines(lines: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(line) + b"\n" for line in lines)
