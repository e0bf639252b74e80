"""`--quick` runs every test but those that are in FULL_ONLY, are marked `slow`, or ask for a
browser, Deno, a database server, another outside program or a release."""

import pytest

from tests.support import ROOT

_OF_THE_RELAY = ("faults", "growth", "hosted", "network", "page", "relay", "release", "server")
_WITH_GIT = ("devices", "hooks", "resume", "worker")
FULL_ONLY = [ROOT / "tests" / name for name in (*_OF_THE_RELAY, *_WITH_GIT)]

on = False


def leave_to_the_full_run(needed):
    """Called by whatever provides such a thing, so a test needs no mark for it."""
    if on:
        pytest.skip(f"--quick runs nothing that needs {needed}")
