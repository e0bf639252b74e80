import json
import shutil

import pytest

from tests.browser import *  # noqa: F403
from tests.clock import Clock
from tests.release.setting import at_the_address
from tests.support import Home, Server


class Stored:
    """A copy of all that a release recorded, in the hands of today's code a minute later."""

    def __init__(self, release, folder):
        assert release.stored.exists(), "Run `python -m tests.release.record`."
        self.folder = shutil.copytree(release.stored, folder / "stored")
        self.made = self.load("made.json")
        self.clock = Clock(folder, self.made["time"] + 60)

    def load(self, name):
        return json.loads((self.folder / name).read_bytes())

    def home(self, name, **settings):
        """A name that the story does not have is a new device."""
        return Home(self.folder / "homes" / name, **self.clock.settings, **settings)

    def serving(self, **settings):
        return at_the_address(Server(self.folder / "relay", **self.clock.settings, **settings))


@pytest.fixture
def files(release, tmp_path):
    return Stored(release, tmp_path)


@pytest.fixture
def stored(files):
    """The same, with today's relay on the release's SQLite database."""
    with files.serving():
        yield files
