"""Running git on a checkout, with no shell, no hooks and no network."""

import contextlib
import errno
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from onward.core.refusal import Refusal
from onward.core.text import excerpt
from onward.programs import on_path

OBJECT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.quotePath=true",
    "core.protectNTFS=true",
    "core.protectHFS=true",
    "diff.suppressBlankEmpty=false",
    "submodule.recurse=false",
)
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none")
# Set inside a hook or an alias, these would point git away from the folder that was meant.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_DIFF_OPTS")
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LANGUAGE": "C"}
# A partial clone and Git LFS would each ask a remote for what they lack.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_LFS_SKIP_SMUDGE": "1"}
_NO_SPACE = re.compile(rb"No space left|Out of diskspace|quota exceeded")
_UNWRITTEN = re.compile(rb"(?i)(?:unable to|couldn't|could not|failed to) write")
_LITTLE_SPACE = 1 << 20
_NOT_FETCHED = re.compile(rb"promisor remote|lazy fetching disabled")
# What git keeps in its own folder while each lasts.
UNFINISHED = {
    "rebase-apply/applying": "A `git am`",
    "rebase-apply": "A rebase",
    "rebase-merge": "A rebase",
    "MERGE_HEAD": "A merge",
    "CHERRY_PICK_HEAD": "A cherry-pick",
    "REVERT_HEAD": "A revert",
    "sequencer": "A cherry-pick or revert",
}

# Each path's mode and object id, with a space between. Where nothing is, the entry is empty.
Entries = dict[str, str]


@dataclass(frozen=True)
class Git:
    """One checkout. Text from a handoff reaches git on standard input, or checked first."""

    root: Path
    variables: dict[str, str] = field(default_factory=dict)
    settings: tuple[str, ...] = ()

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """The checkout that holds `folder`, found without starting git."""
        folder = folder.resolve()
        root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
        return cls(root) if root else None

    @classmethod
    def require(cls, folder: Path, advice: str) -> Self:
        if found := cls.find(folder):
            return found
        raise Refusal("no_checkout", f"{folder} is not in a git checkout. {advice}")

    def invocation(self, *arguments: str) -> tuple[list[str], dict[str, str]]:
        """The command line, and its environment."""
        if not (program := on_path("git")):
            raise Refusal("no_git", "This needs git, which is not on the PATH. Install it.")
        inherited = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE}
        settings = (word for each in (*_SETTINGS, *self.settings) for word in ("-c", each))
        return [program, *settings, *arguments], inherited | _QUIET | _OFFLINE | self.variables

    def attempt(self, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command, variables = self.invocation(*arguments)
        return subprocess.run(
            command, input=feed, cwd=self.root, env=variables, capture_output=True
        )

    def run(self, *arguments: str, feed: bytes = b"") -> bytes:
        done = self.attempt(*arguments, feed=feed)
        if done.returncode:
            raise self.failure(arguments[0], done)
        return done.stdout

    def failure(self, command: str, done: subprocess.CompletedProcess[bytes]) -> Refusal:
        # git often leaves out why a write failed.
        unwritten = _UNWRITTEN.search(done.stderr)
        if _NO_SPACE.search(done.stderr) or (unwritten and self._is_short_of_space()):
            return _disk_full(complaint(done))
        if _NOT_FETCHED.search(done.stderr) and (remote := self.promisor()):
            return Refusal(
                "missing_objects",
                "This partial clone lacks files that are needed, and Onward contacts no remote. "
                f"Run `git fetch --refetch --no-filter {shlex.quote(remote)}` and try again.",
            )
        advice = "Check that the disk has room" if unwritten else "Put that right"
        return Refusal(
            "git_failed", f"git {command} failed ({complaint(done)}). {advice} and try again."
        )

    def _is_short_of_space(self) -> bool:
        places = (self.root, tempfile.gettempdir())
        return any(shutil.disk_usage(place).free < _LITTLE_SPACE for place in places)

    def text(self, *arguments: str, feed: bytes = b"") -> str:
        return self.run(*arguments, feed=feed).decode(errors="replace").removesuffix("\n")

    def maybe(self, *arguments: str) -> str:
        """The answer, or nothing where git has none."""
        done = self.attempt(*arguments)
        return "" if done.returncode else done.stdout.decode(errors="replace").removesuffix("\n")

    def paths(self, *arguments: str, feed: bytes = b"") -> list[str]:
        """What a command lists when it is given `-z`."""
        return [os.fsdecode(each) for each in self.run(*arguments, feed=feed).split(b"\0")[:-1]]

    def commit(self, name: str = "HEAD") -> str:
        """Its id, or nothing if this checkout has no such commit."""
        return self.maybe("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def branch(self) -> str:
        return self.maybe("symbolic-ref", "-q", "HEAD").removeprefix("refs/heads/")

    def tree(self, commit: str) -> str:
        """The tree of a commit; of none, the empty tree."""
        return self.text("rev-parse", f"{commit}^{{tree}}") if commit else self.text("mktree")

    def descends(self, commit: str, ancestor: str) -> bool:
        """Every commit descends from none."""
        if not (commit and ancestor):
            return not ancestor
        return not self.attempt("merge-base", "--is-ancestor", ancestor, commit).returncode

    def is_on(self, setting: str, default: bool) -> bool:
        value = self.maybe("config", "--type=bool", "--get", setting)
        return value == "true" if value else default

    def remotes(self) -> list[str]:
        """`origin` comes first."""
        return sorted(self.text("remote").split(), key=lambda name: name != "origin")

    def promisor(self) -> str:
        """The remote that has what a partial clone left out."""
        found = (name for name in self.remotes() if self.is_on(f"remote.{name}.promisor", False))
        return next(found, "") or self.maybe("config", "--get", "extensions.partialClone")

    def unfinished(self) -> str:
        """What git has stopped in the middle of, as the start of a sentence."""
        folder = self.place("HEAD").parent
        found = next((what for mark, what in UNFINISHED.items() if (folder / mark).exists()), "")
        return found or ("A merge with conflicts" if self.run("ls-files", "--unmerged") else "")

    def entries(self, tree: str) -> Entries:
        rows = (each.partition("\t") for each in self.paths("ls-tree", "-r", "-z", tree))
        return {path: " ".join(about.split()[::2]) for about, _, path in rows}

    def differing(self, old: str, new: str = "") -> Entries:
        """What the tree `new`, or else the index, has wherever it differs from the tree `old`."""
        command = ("diff-tree", "-r", old, new) if new else ("diff-index", "--cached", old)
        words = self.paths(*command, "-z", "--raw", "--no-renames", "--ignore-submodules=none")
        rows = zip(words[1::2], map(str.split, words[::2]), strict=True)
        return {path: f"{row[1]} {row[3]}" if int(row[1]) else "" for path, row in rows}

    def write_tree(self) -> str:
        # A partial clone has only the files that it has needed so far.
        return self.text("write-tree", "--missing-ok")

    def patch(self, old: str, new: str, *flags: str) -> bytes:
        return self.run("diff-tree", "-r", "-p", "-M", *_PLAIN, *flags, old, new, "--")

    def blobs(self, names: Iterable[str]) -> dict[str, bytes]:
        """By id. One that git does not have as a file's content is left out."""
        output = self.run("cat-file", "--batch", feed="".join(f"{n}\n" for n in names).encode())
        found, at = {}, 0
        while at < len(output):
            end = output.index(b"\n", at)
            name, kind, *size = output[at:end].decode().split()
            at = end + 1 + (int(size[0]) + 1 if size else 0)
            if kind == "blob":
                found[name] = output[end + 1 : at - 1]
        return found

    def place(self, name: str) -> Path:
        return self.root / os.fsdecode(self.run("rev-parse", "--git-path", name)[:-1])

    @contextlib.contextmanager
    def scratch(self, *, keep_objects: bool = False) -> Iterator[Self]:
        """This checkout with a copy of its index. New objects vanish too, unless they are kept."""
        with tempfile.TemporaryDirectory(prefix="onward-") as name:
            index, objects = Path(name, "index"), Path(name, "objects")
            with contextlib.suppress(FileNotFoundError):
                # With its time, by which git knows the entries that it must not trust.
                shutil.copy2(self.place("index"), index)
            variables = {"GIT_INDEX_FILE": str(index)}
            if not keep_objects:
                (objects / "info").mkdir(parents=True)
                (objects / "info" / "alternates").write_bytes(bytes(self.place("objects")) + b"\n")
                variables["GIT_OBJECT_DIRECTORY"] = str(objects)
            # Git LFS stores a copy of every file that git hashes.
            settings = (*self.settings, f"lfs.storage={Path(name, 'lfs')}")
            yield replace(self, variables=self.variables | variables, settings=settings)


def listed(paths: Iterable[str]) -> bytes:
    """For a command that is given `-z --stdin`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    if done.returncode < 0:
        return f"it was ended by signal {-done.returncode}"
    return excerpt(done.stderr.decode(errors="replace"), 400)


def _disk_full(detail: str) -> Refusal:
    return Refusal(
        "disk_full",
        f"A disk is full ({detail}). Free some space where the checkout is, and in "
        f"{tempfile.gettempdir()}, and try again.",
    )


@contextlib.contextmanager
def naming_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _disk_full(str(error.strerror)) from None
        raise


def shown(path: str) -> str:
    """A path as one line of valid text."""
    return os.fsencode(path).decode(errors="backslashreplace").replace("\n", "\\n")


def named(paths: Iterable[str]) -> str:
    return excerpt(", ".join(map(shown, paths)), 400)
