"""A home on a full or read-only disk can still be read, and says why it cannot be written."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import Home

pytestmark = pytest.mark.slow


def run_on(disk, home, *words, status=0):
    if disk == "full":
        # No file may be written to, which SQLite takes as it does a full disk.
        before = ["sh", "-c", 'ulimit -f 0 && exec "$@"', "sh"]
    else:
        # In a namespace of its own, root has no right to ignore permissions.
        before = ["unshare", "--user"] if os.geteuid() == 0 else []
        for path in [*home.folder.iterdir(), home.folder]:
            path.chmod(0o500)
    command = [*before, sys.executable, "-B", "-m", "onward", *words]
    done = subprocess.run(command, input="# New", env=home.env, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return done


@pytest.mark.parametrize("disk", ["full", "read-only"])
@pytest.mark.parametrize("side_files", ["kept", "missing"])
def test_the_embedded_relay_is_read_and_exported(tmp_path, disk, side_files):
    home = Home(tmp_path / "my home? #1")
    link = home.save("# Plan\n\nKeep this.")
    # So that the read has something to note.
    home.run("forget", link)
    if side_files == "missing":
        for path in home.folder.glob("relay.db-*"):
            path.unlink()
    assert "Keep this." in run_on(disk, home, "read", link).stdout
    assert "Keep this." in run_on(disk, home, "export", link).stdout
    refusal = json.loads(run_on(disk, home, "save", "-", "--json", status=1).stdout)
    assert "disk" in refusal["message"]


@pytest.mark.parametrize("disk", ["full", "read-only"])
def test_a_home_whose_keyring_could_not_be_started_reads_a_link(tmp_path, alice, disk):
    home = Home(tmp_path / "new")
    home.folder.mkdir()
    (home.folder / "keyring").touch()
    assert "Keep this." in run_on(disk, home, "read", alice.save("Keep this.")).stdout


def test_a_version_that_is_only_in_the_side_files_is_never_passed_over(tmp_path):
    home = Home(tmp_path / "home")
    link = home.save("# Plan")
    home.python(KILLED_AFTER_A_WRITE, link)
    (home.folder / "relay.db-shm").unlink()
    assert "cannot use its database" in run_on("full", home, "read", link, status=1).stderr


KILLED_AFTER_A_WRITE = """
import os, sys, onward
client = onward.Client()
client.contribute(sys.argv[1], [{"op": "set_summary", "value": "Later"}], base_version=1)
os._exit(0)
"""
