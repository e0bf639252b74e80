"""Every released commit, as a program that tests can run beside today's.

    old = RELEASES[0].home(folder, ONWARD_RELAY=server.url)    # its command, tools and Python API
    with RELEASES[0].server(folder) as relay: ...              # its relay

A test that takes the `release` fixture runs once for each release.
"""

import io
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from tests.quick import leave_to_the_full_run
from tests.support import ROOT, Home, Server

UNPACKED = Path(sys.prefix) / "releases"


@dataclass(frozen=True)
class Release:
    commit: str

    def __str__(self):
        return self.commit[:7]

    @property
    def tree(self):
        """The release's files, taken from this clone's history on first use."""
        leave_to_the_full_run("a release")
        folder = UNPACKED / self.commit
        with _lock():
            if not folder.exists():
                partial = folder.with_suffix(".partial")
                with tarfile.open(fileobj=io.BytesIO(self._archive())) as archive:
                    archive.extraction_filter = getattr(tarfile, "data_filter", None)
                    archive.extractall(partial)
                partial.rename(folder)
        return folder

    @property
    def stored(self):
        """What this release's users have on disk; see `tests.release.record`."""
        return Path(__file__).with_name("stored") / str(self)

    def home(self, folder, **settings):
        """A device that runs this release. `at_terminal` and `stdio_agent` take it too."""
        return Home(folder, **self._with_source(settings))

    def server(self, folder, *flags, **settings):
        """This release's relay. It serves a page only after `build_page`."""
        return Server(folder, *flags, **self._with_source(settings))

    def build_page(self):
        script = self.tree / "hatch_build.py"
        with _lock():
            subprocess.run([sys.executable, script], check=True)

    def _with_source(self, settings):
        # It comes before the installed package, also in the processes that the release starts.
        folders = filter(None, [self.tree / "src", settings.get("PYTHONPATH")])
        return settings | {"PYTHONPATH": os.pathsep.join(map(str, folders))}

    def _archive(self):
        done = subprocess.run(["git", "archive", self.commit], cwd=ROOT, capture_output=True)
        if done.returncode:
            raise RuntimeError(
                f"These tests run release {self}, which git did not find here: "
                f"{done.stderr.decode().strip()}\n"
                "In a shallow clone, run `git fetch --unshallow`. A source archive has no history: "
                "use a clone, or run `python3 scripts/test --quick`, which needs none."
            )
        return done.stdout


def _lock():
    UNPACKED.mkdir(exist_ok=True)
    return FileLock(UNPACKED / "lock")


# Oldest first. After adding a line, run `python -m tests.release.record`.
RELEASES = [
    Release("b56ee7538693186594c7a608ad7296f9033a217a"),
]
