"""Running git on a checkout, with no shell and no hooks."""

import contextlib
import os
import re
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
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1"}


@dataclass(frozen=True)
class Git:
    """One checkout. Text from a handoff reaches git on standard input, or checked first."""

    root: Path
    variables: dict[str, str] = field(default_factory=dict)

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

    def attempt(self, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        if not (program := on_path("git")):
            raise Refusal("no_git", "This needs git, which is not on the PATH. Install it.")
        inherited = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE}
        return subprocess.run(
            [program, *(word for each in _SETTINGS for word in ("-c", each)), *arguments],
            input=feed,
            cwd=self.root,
            env=inherited | _QUIET | self.variables,
            capture_output=True,
        )

    def run(self, *arguments: str, feed: bytes = b"") -> bytes:
        done = self.attempt(*arguments, feed=feed)
        if done.returncode:
            raise Refusal(
                "git_failed",
                f"git {arguments[0]} failed ({complaint(done)}). Mend that and try again.",
            )
        return done.stdout

    def text(self, *arguments: str, feed: bytes = b"") -> str:
        return self.run(*arguments, feed=feed).decode(errors="replace").removesuffix("\n")

    def maybe(self, *arguments: str) -> str:
        """The answer, or nothing where git has none."""
        done = self.attempt(*arguments)
        return "" if done.returncode else done.stdout.decode(errors="replace").removesuffix("\n")

    def paths(self, *arguments: str) -> list[str]:
        """What a command lists when it is given `-z`."""
        return [os.fsdecode(each) for each in self.run(*arguments).split(b"\0")[:-1]]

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

    def differing(self, old: str, new: str) -> dict[str, str]:
        """Each path at which two trees differ, with git's letter for how."""
        words = self.paths("diff-tree", "-r", "-z", "--no-renames", "--name-status", old, new)
        return dict(zip(words[1::2], words[::2], strict=True))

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
            yield replace(self, variables=self.variables | variables)

    def stage(self, paths: Iterable[str]) -> None:
        """Make the index say what is on disk at these paths, ignored or not."""
        flags = ("--add", "--remove", "--replace", "--ignore-skip-worktree-entries")
        feed = b"".join(os.fsencode(path) + b"\0" for path in paths)
        self.run("update-index", *flags, "-z", "--stdin", feed=feed)


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return excerpt(done.stderr.decode(errors="replace"), 400)


def shown(path: str) -> str:
    """A path as one line of valid text."""
    return os.fsencode(path).decode(errors="backslashreplace").replace("\n", "\\n")
