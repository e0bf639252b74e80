"""Outside programs that tests and benchmarks run. One that is missing is installed."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from tests.quick import leave_to_the_full_run

ROOT = Path(__file__).parent.parent
PREFIX = ROOT / ".venv" / "programs"


class Source(NamedTuple):
    """Package names, where that registry has a version that will do."""

    debian: str | None
    conda: str | None


SOURCES = {
    "chromium": Source("chromium", None),
    "firefox-esr": Source("firefox-esr", None),
    "nginx": Source("nginx-light", "nginx"),
    "pg_ctl": Source("postgresql", "postgresql"),
    "tmux": Source("tmux", "tmux"),
    "wrk": Source("wrk", None),
    # Debian's own are too old, or lack these versions.
    "node": Source(None, "nodejs=22"),
    "python3.11": Source(None, "python=3.11"),
    "python3.13": Source(None, "python=3.13"),
    "docker-compose": Source(None, "docker-compose"),
    # Debian's would turn its filter on for every user of the machine.
    "git-lfs": Source(None, "git-lfs"),
    # Claude Code's sandbox. They are kept off the PATH, so that a test can do without them.
    "bwrap": Source(None, "bubblewrap"),
    "socat": Source(None, "socat"),
}

# In a process of its own that exits at once: rattler's threads can crash a finalizing Python.
_FROM_CONDA_FORGE = """
import asyncio, os, sys, rattler

async def install(package, prefix):
    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=virtual)
    await rattler.install(records, prefix, show_progress=False)
    os._exit(0)

asyncio.run(install(*sys.argv[1:]))
"""


@functools.cache
def find(name):
    """The program's path. `TEST_CHROMIUM` and the like name another."""
    leave_to_the_full_run(name)
    if chosen := os.environ.get("TEST_" + name.upper().replace("-", "_").replace(".", "")):
        return chosen
    if found := _installed(name):
        return found
    PREFIX.mkdir(parents=True, exist_ok=True)
    with FileLock(PREFIX / "lock"):
        if not _installed(name):
            _install(name)
    return _installed(name)


def _installed(name):
    folders = [PREFIX / name / "bin"]
    if SOURCES[name].debian:
        system = [*os.get_exec_path(), "/usr/sbin", *Path("/usr/lib/postgresql").glob("*/bin")]
        folders += system
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


def _install(name):
    debian, conda = SOURCES[name]
    print(f"Installing {name} for the tests", file=sys.stderr, flush=True)
    if debian and shutil.which("apt-get"):
        apt = [*([] if os.geteuid() == 0 else ["sudo"]), "apt-get", "-qq"]
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run([*apt, "update"], check=True)
        install = [*apt, "install", "--yes", "--no-install-recommends", debian]
        subprocess.run(install, check=True, env=quiet, stdout=subprocess.DEVNULL)
    elif conda:
        subprocess.run([sys.executable, "-c", _FROM_CONDA_FORGE, conda, PREFIX / name], check=True)
    else:
        raise RuntimeError(f"Install {name}, or give its path in TEST_{name.upper()}.")


if __name__ == "__main__":
    on_demand = ("tmux", "wrk", "bwrap", "socat")
    for each in sys.argv[1:] or [name for name in SOURCES if name not in on_demand]:
        find(each)
