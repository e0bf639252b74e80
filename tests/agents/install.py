"""Installs the agent programs from their makers' npm packages.

The versions are those in package.json, and in sources/package.json for the programs that Onward
does not start. With TEST_AGENTS=newest they are the newest, kept apart.
"""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from tests.agents.isolation import Isolation
from tests.programs import PREFIX, find

HERE = Path(__file__).parent
SOURCES = HERE / "sources"
NEWEST = os.environ.get("TEST_AGENTS") == "newest"
# Their scripts put the binary for this machine in place.
_NEED_SCRIPTS = ("@anthropic-ai/claude-code", "opencode-ai")


def _pinned(listing):
    return json.loads((listing / "package.json").read_text())["dependencies"]


def _folder(listing):
    return PREFIX / (f"{listing.name}-newest" if NEWEST else listing.name)


PINNED = _pinned(HERE) | _pinned(SOURCES)


@functools.cache
def path():
    """The folders that hold the programs, their Node and ripgrep, as a PATH."""
    commands = installed(HERE)
    # Codex brings ripgrep, which OpenCode would otherwise download.
    ripgrep = next(commands.parent.glob("@openai/codex-*/vendor/*/*/rg")).parent
    return os.pathsep.join(map(str, [commands, Path(find("node")).parent, ripgrep]))


def installed(listing, again=False):
    """The folder with the commands of the packages that `listing` pins."""
    node, folder = Path(find("node")).parent, _folder(listing)
    lock, stamp = (listing / "package-lock.json").read_text(), folder / "installed"
    with FileLock(PREFIX / "agents.lock"):
        if again or not (stamp.exists() and stamp.read_text() == lock):
            _install(node, listing, folder)
            stamp.write_text(lock)
    return folder / "node_modules" / ".bin"


def _install(node, listing, folder):
    print("Installing the agent programs for the tests", file=sys.stderr, flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in ("package.json", *([] if NEWEST else ["package-lock.json"])):
        shutil.copy(listing / name, folder)
    names = _pinned(listing)
    words = ["install", "--save-exact", *(f"{name}@latest" for name in names)] if NEWEST else ["ci"]
    words += ["--ignore-scripts", "--no-audit", "--no-fund", "--omit-lockfile-registry-resolved"]
    variables = {"PATH": os.pathsep.join([str(node), os.defpath])}
    subprocess.run([node / "npm", *words], cwd=folder, env=os.environ | variables, check=True)
    if not (scripted := [name for name in _NEED_SCRIPTS if name in names]):
        return
    # One of the scripts runs its program.
    with Isolation() as isolation, tempfile.TemporaryDirectory() as home:
        rebuild = ["npm", "rebuild", "--offline", *scripted]
        if isolation.popen(rebuild, folder, variables | {"HOME": home}).wait():
            raise RuntimeError("The agent programs' install scripts failed.")


if __name__ == "__main__":
    for listing in HERE, SOURCES:
        modules = installed(listing, again=NEWEST).parent
        for package in _pinned(listing):
            about = json.loads((modules / package / "package.json").read_text())
            print(package, about["version"], file=sys.stderr)
