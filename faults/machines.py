"""People's machines, each with a home on disk and a clone: what pairs and crews are made of."""

import asyncio
import contextlib
import subprocess

from onward.actions import gate
from onward.client.device import Device
from tests.support import environment

_GIT_SETTINGS = "[user]\nname = Ada\nemail = ada@example.org\n"


class Machine:
    """`folder` is its user's, and holds all of it."""

    def __init__(self, folder, commands, **settings):
        self.name, self.folder = folder.name, folder
        self.home, self.project = folder / "onward", folder / "project"
        self._commands = commands
        self._settings = _git_in(folder.parent) | {
            "ONWARD_HOME": self.home,
            "HOME": folder,
            "CODEX_HOME": folder / "codex",
            **settings,
        }

    async def clone(self):
        await _git(self.folder.parent, "clone", "-q", "remote.git", self.project)

    async def run(self, *words, **options):
        return await self._commands.run(*words, folder=self.project, **self._settings, **options)

    def opened(self, relay=None):
        """For what is never killed, in this process."""
        return contextlib.aclosing(Device.open("human", home=self.home, relay=relay))

    async def submit(self, action, relay=None):
        async with self.opened(relay) as device:
            return await gate.submit(device, action)


async def make_remote(folder):
    """The bare repository that the machines in `folder` clone."""
    folder.mkdir()
    (folder / "gitconfig").write_text(_GIT_SETTINGS)
    await _git(folder, "init", "-qb", "main", "first")
    await _git(folder, "-C", "first", "commit", "-qm", "Begin", "--allow-empty")
    await _git(folder, "clone", "-q", "--bare", "first", "remote.git")


def _git_in(folder):
    return {"GIT_CONFIG_GLOBAL": folder / "gitconfig"}


async def _git(folder, *words):
    variables = environment(**_git_in(folder))
    await asyncio.to_thread(subprocess.run, ["git", *words], cwd=folder, env=variables, check=True)
