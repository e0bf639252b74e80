"""Real git repositories, and stand-ins for the agent programs."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from onward.checkout import changes, patches
from onward.checkout.git import Git
from onward.checkout.offer import Offer
from onward.core.refusal import Refusal

TOKEN = "ghp_" + "Zq8Lm3Vt6Rb1Xk9Wc4Hn7Js2Pd5Fy0GaTeUi"


class Repo:
    def __init__(self, folder, origin=None, *flags):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.git(
            *(["clone", "-q", *flags, str(origin), "."] if origin else ["init", "-qb", "main"])
        )

    def git(self, *arguments, input=b"", check=True):
        done = subprocess.run(
            ["git", *arguments], cwd=self.folder, input=input, capture_output=True
        )
        assert not (check and done.returncode), done.stderr
        return os.fsdecode(done.stdout).rstrip("\n")

    def write(self, files):
        """None deletes a file, and a Path makes a link."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None or path.is_symlink() or isinstance(content, Path):
                path.unlink(missing_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            elif content is not None:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Work"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def collect(self, since=None):
        return changes.collect(Git(self.folder), since)

    def offer(self, data, worktree=""):
        return Offer(patches.decode(data), self.folder, worktree)

    def take(self, sender):
        offer = self.offer(sender.collect().data)
        offer.apply()
        return offer

    def follow(self, advice):
        """Run the first git command that a message names."""
        self.git(*shlex.split(re.search(r"`git ([^`]+)`", advice)[1]))

    def state(self):
        """All that a person would notice."""
        views = ("for-each-ref", "symbolic-ref -q HEAD", "rev-parse -q HEAD", "ls-files -s")
        return files_in(self.folder), [self.git(*each.split(), check=False) for each in views]


def refused(repo, data, reason):
    before = repo.state()
    with pytest.raises(Refusal) as caught:
        repo.offer(data).apply()
    assert caught.value.reason == reason, caught.value
    assert repo.state() == before
    return caught.value


def same(one, other):
    assert files_in(one.folder) == files_in(other.folder)
    for view in (["rev-parse", "-q", "--verify", "HEAD"], ["symbolic-ref", "HEAD"]):
        assert one.git(*view, check=False) == other.git(*view, check=False)


def files_in(folder, skip=".git"):
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [each for each in folders if each != skip]
        for path in (Path(parent, name) for name in files + folders if name != skip):
            name = path.relative_to(folder).as_posix()
            if path.is_symlink():
                found[name] = path.readlink()
            elif path.is_file():
                found[name] = (path.read_bytes(), bool(path.stat().st_mode & 0o100))
    return found


_STAND_IN = """
import json, os, re, sys
from pathlib import Path

[file] = {m[1] for word in sys.argv if (m := re.search(r"handoff (.*handoff[.]md)[.]", word))}
seen = {
    "arguments": sys.argv[1:],
    "folder": os.getcwd(),
    "file": file,
    "briefing": Path(file).read_text(encoding="utf-8"),
    "environment": dict(os.environ),
    "parent": os.getppid(),
}
Path(sys.argv[0] + ".json").write_text(json.dumps(seen))
sys.exit(int(os.environ.get("STAND_IN_STATUS", 0)))
"""


class StandIns:
    """Each reads the file that its prompt names, and records what it was given."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name in ("claude", "codex", "gemini", "opencode"):
            (folder / name).write_text(f"#!{sys.executable}{_STAND_IN}")
            (folder / name).chmod(0o755)
        self.path = f"{folder}{os.pathsep}{os.environ['PATH']}"

    def seen(self, name):
        record = self.folder / f"{name}.json"
        return json.loads(record.read_text()) if record.exists() else None


def claude_transcript(user, folder, prompts, name="one"):
    """A transcript where Claude Code would keep it, for the user whose home is `user`."""
    records = []
    for prompt in prompts:
        reply = {"role": "assistant", "content": [{"type": "text", "text": "Working on it."}]}
        for kind, message in (("user", {"role": "user", "content": prompt}), ("assistant", reply)):
            records.append(
                {
                    "parentUuid": records[-1]["uuid"] if records else None,
                    "isSidechain": False,
                    "cwd": str(folder),
                    "sessionId": name,
                    "type": kind,
                    "message": message,
                    "uuid": f"{name}-{len(records)}",
                }
            )
    slug = "".join(each if each.isalnum() else "-" for each in str(folder))
    path = user / ".claude" / "projects" / slug / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path
