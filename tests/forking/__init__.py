"""With `--fork`, each `onward` process is forked from one that has imported everything already.

Importing takes most of a command's time. The process is still a real one, with its own streams,
environment and signals, but it cannot show a fault in what is imported when. So the full run
starts every process anew.
"""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import ONWARD, ROOT, environment


@contextlib.contextmanager
def forked_commands():
    # Not under pytest's folder: a socket's path has to be short.
    with tempfile.TemporaryDirectory() as folder:
        address, usual = str(Path(folder, "socket")), ONWARD[:]
        with subprocess.Popen(
            [sys.executable, "-m", "tests.forking.parent", address],
            cwd=ROOT,
            env=environment(HOME=folder),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as parent:
            assert parent.stdout.readline() == b"ready\n"
            ONWARD[:] = [sys.executable, "-IS", str(Path(__file__).with_name("stub.py")), address]
            try:
                yield
            finally:
                ONWARD[:] = usual
