"""A wall clock that moves only when a test moves it, so that no test races a claim or an expiry.

clock = Clock(tmp_path)
with Server(tmp_path / "relay", **clock.settings) as relay:
    ...
    clock.advance(60)
"""

import time
from pathlib import Path


class Clock:
    """Every Python process that is started with `settings` tells this time."""

    def __init__(self, folder, now=None):
        self._file = Path(folder, "clock")
        self.settings = {"PYTHONPATH": Path(__file__).parent, "TEST_CLOCK": self._file}
        self.now = now or int(time.time())
        self.advance(0)

    def advance(self, seconds):
        self.now += seconds
        # Replaced whole, since other processes read it at any moment.
        draft = self._file.with_suffix(".next")
        draft.write_text(str(self.now))
        draft.replace(self._file)
