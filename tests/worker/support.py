"""Owners with real clones and real workers, whose agent program is a stand-in."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.clock import Clock
from tests.resume.support import Repo
from tests.support import ONWARD, Home, Server

CLAIM_SECONDS = 4
DONE = "echo 'Done.'; echo 'EVIDENCE 1: Seen.'"
# It ends by itself, should a test fail to end it.
STAY = 'touch "$TURNS/staying"; sleep 120'


def until(attempt):
    deadline = time.monotonic() + 90
    while not (result := attempt()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.1)
    return result


def is_running(pid):
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


class Owner:
    def __init__(self, team, name, agent):
        folder = team.folder / name
        self.team, self.agent, self.turns = team, agent, folder / "turns"
        self.repo = Repo(folder / "project", team.origin.folder)
        self.turns.mkdir()
        self.home = Home(
            folder / "onward",
            ONWARD_RELAY=team.server.url,
            HOME=folder,
            CODEX_HOME=folder / "codex",
            TURNS=self.turns,
            PATH=f"{team.folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
        )

    def __call__(self, *words, **options):
        return self.home.json(*words, cwd=self.repo.folder, **options)

    def ask(self, *flags, to="Muse", text="Fix it"):
        words = ("--deliverable", "code", "--done-when", "It works", "--agent", self.agent)
        return self("task", "ask", to, text, *words, *flags)["taskId"]

    def task(self, task_id):
        return self("task", "show", task_id)

    def plays(self, *scripts):
        for number, script in enumerate(scripts, len(list(self.turns.glob("*.sh"))) + 1):
            (self.turns / f"{number}.sh").write_text(script)

    def given(self, turn):
        return json.loads((self.turns / f"{turn}.json").read_text())

    def _words(self, flags):
        return ["task", "work", "--agent", self.agent, "--with", "codex", *flags]

    def work(self, *flags):
        """The outcome of one task, if there was one."""
        return "".join(each["outcome"] for each in self(*self._words(flags), "--once")["tasks"])

    def start(self, *flags, **options):
        return self.spawn(*self._words(flags), **options)

    def spawn(self, *words, **options):
        process = subprocess.Popen(
            [*ONWARD, *words, "--json"],
            env=self.home.env | {"TEST_NO_FORK": "1"},
            cwd=self.repo.folder,
            stdout=subprocess.PIPE,
            text=True,
            **options,
        )
        self.team.exits.enter_context(process)
        self.team.exits.callback(process.terminate)
        return process

    def stays(self):
        """Wait until its agent has reached `STAY`."""
        until((self.turns / "staying").exists)
        (self.turns / "staying").unlink()

    @property
    def worktrees(self):
        return sorted(self.repo.folder.parent.glob("project-*"))


def outcomes(worker):
    printed = worker.communicate()[0]
    assert worker.returncode == 0, printed
    return [each["outcome"] for each in json.loads(printed)["tasks"]]


class Team:
    """Ada owns Atlas. Bo owns Muse, and allows what Ada asks. No claim lapses until told."""

    def __init__(self, folder):
        self.folder, self.clock, self.exits = folder, Clock(folder), contextlib.ExitStack()
        (folder / "bin").mkdir()
        script = Path(__file__).with_name("stand_in.py").read_text()
        (folder / "bin/codex").write_text(f"#!{sys.executable} -IS\n{script}")
        (folder / "bin/codex").chmod(0o755)
        self.origin = Repo(folder / "origin")
        self.origin.commit({"a.txt": "one\n"})

    def __enter__(self):
        self.server = self.exits.enter_context(Server(self.folder / "relay", **self.clock.settings))
        self.ada = Owner(self, "Ada", "Atlas")
        self.ada("space", "create", "Launch", "--as", "Ada", "--claim-time", f"{CLAIM_SECONDS}s")
        self.ada("space", "agent", "Atlas")
        self.bo = self.joined("Bo", "Muse")
        return self

    def joined(self, name, agent):
        owner, invitation = Owner(self, name, agent), self.ada("space", "invite")["invitation"]
        owner("space", "join", invitation, "--as", name, "--agent", agent)
        owner("space", "rule", "allow", "--from", "Ada")
        return owner

    def __exit__(self, *_):
        self.exits.close()
