"""Installs the agent programs from their makers' npm packages.

The versions are those in package.json. With TEST_AGENTS=newest they are the newest, kept apart.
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
PINNED = json.loads((HERE / "package.json").read_text())["dependencies"]
NEWEST = os.environ.get("TEST_AGENTS") == "newest"
FOLDER = PREFIX / ("agents-newest" if NEWEST else "agents")
# Their scripts put the binary for this machine in place.
_NEED_SCRIPTS = ("@anthropic-ai/claude-code", "opencode-ai")


@functools.cache
def path(again=False):
    """The folders that hold the programs, their Node and ripgrep, as a PATH."""
    node = Path(find("node")).parent
    lock, stamp = (HERE / "package-lock.json").read_text(), FOLDER / "installed"
    with FileLock(PREFIX / "agents.lock"):
        if again or not (stamp.exists() and stamp.read_text() == lock):
            _install(node)
            stamp.write_text(lock)
    # Codex brings ripgrep, which OpenCode would otherwise download.
    ripgrep = next(FOLDER.glob("node_modules/@openai/codex-*/vendor/*/*/rg")).parent
    return os.pathsep.join(map(str, [FOLDER / "node_modules" / ".bin", node, ripgrep]))


def _install(node):
    print("Installing the agent programs for the tests", file=sys.stderr, flush=True)
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    for name in ("package.json", *([] if NEWEST else ["package-lock.json"])):
        shutil.copy(HERE / name, FOLDER)
    words = (
        ["install", "--save-exact", *(f"{name}@latest" for name in PINNED)] if NEWEST else ["ci"]
    )
    words += ["--ignore-scripts", "--no-audit", "--no-fund", "--omit-lockfile-registry-resolved"]
    variables = {"PATH": os.pathsep.join([str(node), os.defpath])}
    subprocess.run([node / "npm", *words], cwd=FOLDER, env=os.environ | variables, check=True)
    # One of the scripts runs its program.
    with Isolation() as isolation, tempfile.TemporaryDirectory() as home:
        rebuild = ["npm", "rebuild", "--offline", *_NEED_SCRIPTS]
        if isolation.popen(rebuild, FOLDER, variables | {"HOME": home}).wait():
            raise RuntimeError("The agent programs' install scripts failed.")


if __name__ == "__main__":
    path(again=NEWEST)
    for package in PINNED:
        about = json.loads((FOLDER / "node_modules" / package / "package.json").read_text())
        print(package, about["version"], file=sys.stderr)
