"""Several owners on one isolated machine, each with a home and a clone, and their relay."""

import json
import os
import threading
from pathlib import Path

from tests.agents.programs import PROGRAMS, write
from tests.clock import Clock
from tests.programs import find
from tests.proxy import Proxy


class Owner:
    def __init__(self, team, name):
        machine, folder = team.machine, team.machine.folder / name
        self.machine, self.home, self.project = machine, folder / "home", folder / "project"
        for program in PROGRAMS:
            program.configure(self.home, self.project, machine.model.url)
        for file in ".gitconfig", ".profile":
            write(self.home / file, (machine.home / file).read_text())
        machine.run("git", "clone", "-q", machine.project, self.project)
        sandbox = [str(Path(find(each)).parent) for each in ("bwrap", "socat")]
        path = os.pathsep.join([machine.variables["PATH"], *sandbox])
        self.env = ["env", f"--chdir={self.project}", f"PWD={self.project}", f"HOME={self.home}"]
        self.env += [f"PATH={path}", f"ONWARD_RELAY={team.url}"]

    def run(self, *command, **options):
        return self.machine.run(*self.env, *command, **options)

    def start(self, *command):
        return self.machine.start(*self.env, *command)

    def onward(self, *words, **options):
        return json.loads(self.run("onward", *words, "--json", **options).stdout)

    def task(self, task_id):
        return self.onward("task", "show", task_id)

    def files(self):
        """All in the checkout that is not git's, with its branches and worktrees."""
        paths = (each for each in self.project.rglob("*") if ".git" not in each.parts)
        found = {each: each.is_file() and each.read_bytes() for each in paths}
        return found, self.run("sh", "-c", "git for-each-ref; git worktree list").stdout


class Team:
    """Ada made Launch and owns Atlas. The relay's clock moves only when told.

    Its `url` also works outside the machine, for a browser.
    """

    def __init__(self, machine, claim_time="30m"):
        self.machine, self.clock = machine, Clock(machine.folder)
        self._lock = threading.Lock()
        self.proxy = Proxy(0, self._connect)
        self.proxy.port = int(self.proxy.url.rpartition(":")[2])
        self.url = machine.relay(self.proxy.port, **self.clock.settings)
        self.ada = Owner(self, "ada")
        self.ada.onward("space", "create", "Launch", "--as", "Ada", "--claim-time", claim_time)
        self.ada.onward("space", "agent", "Atlas")

    def _connect(self, address):
        with self._lock:
            inside = self.machine.isolation.socket()
        inside.connect(address)
        return inside

    def joined(self, name, agent, *flags):
        owner = Owner(self, name.lower())
        invitation = self.ada.onward("space", "invite")["invitation"]
        owner.onward("space", "join", invitation, "--as", name, "--agent", agent, *flags)
        return owner
