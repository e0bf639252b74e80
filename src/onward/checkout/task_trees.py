"""The worktree of one task: on no branch, and holding code that nobody here has read."""

import contextlib
import os
import re
import shutil
import stat
import subprocess
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from onward.checkout import building, changes, index, patches
from onward.checkout.changes import Collected
from onward.checkout.git import OBJECT_ID, Git, listed
from onward.checkout.offer import Offer
from onward.checkout.patches import Changes
from onward.core.refusal import Refusal
from onward.programs import on_path

_FETCH_SECONDS = 120
# Git LFS is a program of the owner's, and takes no command from a worktree.
_FILTER = re.compile(r"filter\.(?!lfs\.[a-z]+\Z)(.+)\.(?:clean|smudge|process)")


class TaskTree:
    """`owner` is the checkout that it belongs to, and `given` the changes that it starts with."""

    def __init__(self, owner: Git, folder: Path, given: Changes | None = None) -> None:
        self.folder = folder
        self.repository = repository_of(owner)
        self._owner = owner
        self._given = given

    @property
    def git(self) -> Git:
        """Never by the folder's own `.git`, which code in there may have pointed at settings."""
        if not (own := self._registered()):
            raise Refusal("no_checkout", f"The worktree {self.folder} is gone. Run this again.")
        place = {"GIT_DIR": str(own), "GIT_WORK_TREE": str(self.folder)}
        return Git(self.folder, self.variables | place)

    @cached_property
    def variables(self) -> dict[str, str]:
        """For whatever runs here outside a sandbox, so that it starts nothing from this folder.

        The owner's filters, hooks and PATH may name scripts of the project, by a relative path.
        """
        names = self._owner.paths("config", "-z", "--name-only", "--list")
        settings = [f"core.hooksPath={os.devnull}", "core.fsmonitor=false"]
        for name in sorted({found[1] for found in map(_FILTER.fullmatch, names) if found}):
            settings += [f"filter.{name}.{each}=" for each in ("clean", "smudge", "process")]
            settings.append(f"filter.{name}.required=false")
        # This is how git hands `-c` on to the git that it starts.
        words = ["'" + each.replace("'", "'\\''") + "'" for each in settings]
        inherited = os.environ.get("GIT_CONFIG_PARAMETERS", "")
        return {
            "GIT_CONFIG_PARAMETERS": " ".join([inherited, *words]).strip(),
            "PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path())),
        }

    @property
    def exists(self) -> bool:
        return self.folder.is_dir() and bool(self._registered())

    def _registered(self) -> Path | None:
        for file in self.repository.glob("worktrees/*/gitdir"):
            with contextlib.suppress(OSError):
                named = file.parent / os.fsdecode(file.read_bytes().strip())
                if named.parent.resolve() == self.folder.resolve():
                    return file.parent
        return None

    def open(self, commit: str = "") -> list[str]:
        """Make it anew, and say what of the changes is not whole.

        With no changes it is at `commit`, or else at the newest that the owner has pushed.
        """
        owner, given = self._owner, self._given
        self.remove()
        if given and not given.header.head:
            raise patches.damaged("their sender's checkout had no commit")
        commit = commit if OBJECT_ID.fullmatch(commit) else ""
        needed = _base(given) if given else commit
        if needed and not owner.commit(needed):
            _fetch(owner)
        remarks: list[str] = []
        if given:
            head = building.build(owner, given).head
        elif commit and owner.commit(commit):
            head = commit
        else:
            head = _newest_pushed(owner)
            remarks = [f"This repository lacks the asker's commit {commit[:10]}."] if commit else []
        adding = ("worktree", "add", "--quiet", "--detach", "--", str(self.folder), head)
        Git(owner.root, self.variables).run(*adding)
        if given:
            unnamed = replace(given.header, branch="", upstream="")
            offer = Offer(given._replace(header=unnamed), Git(self.folder, self.variables))
            offer.apply()
            remarks = offer.warnings
        # Or git would look into a repository that code puts there, and obey its settings.
        git = self.git
        modules = [path for path, slot in index.read(git).items() if index.is_submodule(slot.entry)]
        if modules:
            git.run("update-index", "--skip-worktree", "-z", "--stdin", feed=listed(modules))
        return remarks

    def collect(self) -> Collected:
        """All that the asker's remote lacks, on the asker's branch, and none of the owner's."""
        git, base = self.git, self._start()
        is_pushed = not base or not git.text("rev-list", "-1", base, "--not", "--remotes", "--")
        found = changes.collect(git, None if is_pushed else base, _is_mount_point)
        if not (found.data and self._given):
            return found
        made, theirs = patches.decode(found.data), self._given.header
        header = replace(made.header, branch=theirs.branch, upstream=theirs.upstream)
        return found._replace(data=patches.encode(made._replace(header=header)))

    def adds_to(self, asked: Changes | None, data: bytes) -> bool:
        """Whether what was collected differs from what the asker sent."""
        if not (data and asked):
            return bool(data)
        return patches.decode(data).header.tree != building.build(self._owner, asked).tree

    def _start(self) -> str:
        if self._given:
            return _base(self._given)
        # The oldest entry of its own log is the commit that it was made at.
        return (self.git.maybe("reflog", "--format=%H").split() or [self.git.commit()])[-1]

    def altered(self, names: Iterable[str]) -> list[str]:
        """The files at or under these names that are not as in the commit that the work is on."""
        specs = [f":(icase,literal){name}" for name in names]
        return self._altered(specs) if specs else []

    def links_out(self) -> list[str]:
        """The links that the work has added or changed, and that lead out of this folder."""
        root = self.folder.resolve()
        links = (name for name in self._altered([]) if (root / name).is_symlink())
        return [n for n in links if not Path(os.path.realpath(root / n)).is_relative_to(root)]

    def _altered(self, specs: list[str]) -> list[str]:
        git = self.git
        start = git.tree(self._start())
        edited = git.paths("diff", "-z", "--name-only", "--no-renames", start, "--", *specs)
        return [*edited, *git.paths("ls-files", "-z", "--others", "--", *specs)]

    def untracked(self) -> set[str]:
        return set(self.git.paths("ls-files", "-z", "--others", "--exclude-standard"))

    def tidy(self, kept: set[str] | None = None) -> None:
        """Delete what a sandbox left behind and, given those to keep, all other new files."""
        for name in self.untracked():
            path = self.folder / name
            if _is_mount_point(path) or (kept is not None and name not in kept):
                with contextlib.suppress(OSError):
                    path.unlink()

    def remove(self) -> None:
        own = self._registered()
        for parent, folders, files in os.walk(self.folder):
            # A folder that may not be written keeps its files, and on Windows so does a file.
            for name in [*folders, *(files if os.name == "nt" else ())]:
                if not (path := Path(parent, name)).is_symlink():
                    with contextlib.suppress(OSError):
                        path.chmod(stat.S_IRWXU)
        for folder in filter(None, (self.folder, own)):
            shutil.rmtree(folder, ignore_errors=True)


def repository_of(git: Git) -> Path:
    """The git folder that all of its worktrees share."""
    return (git.root / git.text("rev-parse", "--git-common-dir")).resolve()


def _base(given: Changes) -> str:
    """The commit that the changes build on. Empty if they hold the whole history."""
    if given.commits:
        return next(iter(given.commits[0].parents), "")
    return given.header.head


def _newest_pushed(git: Git) -> str:
    """The owner's unpushed commits are not the asker's to have, nor to build on."""
    lines = git.text("rev-list", "--boundary", "HEAD", "--not", "--remotes", "--").split()
    return next((line[1:] for line in lines if line.startswith("-")), git.commit())


def _fetch(git: Git) -> None:
    """From the owner's own remotes. If it fails, the missing commit is reported."""
    command = [on_path("git") or "git", "fetch", "--all", "--quiet", "--no-recurse-submodules"]
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run(
            command,
            cwd=git.root,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_FETCH_SECONDS,
            # With no terminal, ssh cannot ask for a password.
            start_new_session=True,
        )


def _is_mount_point(path: Path) -> bool:
    """While a command runs, a sandbox puts empty, read-only files where none may be made."""
    try:
        found = path.lstat()
    except FileNotFoundError:
        return True
    return stat.S_ISREG(found.st_mode) and not found.st_size and not found.st_mode & 0o222
