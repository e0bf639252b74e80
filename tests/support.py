"""Real processes for tests: a relay, and devices that run the `onward` command."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SAMPLES = Path(os.environ.get("TEST_SAMPLES") or ROOT.parent / "shared" / "samples")
NOTES = [ROOT / "examples" / "handoff.md", *sorted(SAMPLES.glob("notes/*.md"))]
ONWARD = [sys.executable, "-m", "onward"]

needs_samples = pytest.mark.skipif(
    not SAMPLES.is_dir(), reason="Real notes and transcripts are not here; see TEST_SAMPLES."
)


def environment(**settings):
    # Without stored bytecode, each of the many processes here would take seconds to start.
    dropped = ("ONWARD_", "PYTHONDONTWRITEBYTECODE")
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
    return inherited | {key: str(value) for key, value in settings.items()}


def hold_port(port=0):
    """A socket that keeps the system from handing out a port, but lets a server listen on it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", port))
    return holder


class Server:
    """`onward serve` on a free loopback port, which it keeps when it is started again."""

    def __init__(self, folder, *flags, program=ONWARD, **settings):
        self.folder = Path(folder)
        self.program = program
        self.flags = flags
        self.env = environment(ONWARD_HOME=folder, **settings)
        self.port = 0
        self.log = []

    def start(self):
        command = [*self.program, "serve", "--port", str(self.port), *self.flags]
        self.process = subprocess.Popen(command, env=self.env, stderr=subprocess.PIPE, text=True)
        for line in self.process.stderr:
            self.log.append(line)
            if match := re.search(r"[Ll]istening on (https?://127\.0\.0\.1:(\d+)[\w/-]*)", line):
                self.url, self.port = match[1], int(match[2])
                self._reader = threading.Thread(
                    target=self.log.extend, args=[self.process.stderr], daemon=True
                )
                self._reader.start()
                return self
        raise RuntimeError("The relay did not start:\n" + "".join(self.log))

    def stop(self, kill=False):
        self.process.kill() if kill else self.process.terminate()
        self.process.wait()
        self._reader.join(30)
        self.process.stderr.close()
        # Workers that outlive a killed relay still have the port.
        with contextlib.suppress(OSError):
            weakref.finalize(self, hold_port(self.port).close)

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.folder.glob("relay.db*"))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Home:
    """One device."""

    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.env = environment(ONWARD_HOME=folder, **settings)

    def run(self, *arguments, input="", status=0, cwd=None, **settings):
        done = subprocess.run(
            [*ONWARD, *map(str, arguments)],
            input=input if isinstance(input, bytes) else input.encode(),
            env=self.env | settings,
            cwd=cwd,
            capture_output=True,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def python(self, script, *arguments):
        """What a Python program prints on this device."""
        command = [sys.executable, "-c", script, *map(str, arguments)]
        done = subprocess.run(command, env=self.env, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def save(self, state, *flags):
        text = state if isinstance(state, str) else json.dumps(state)
        return self.run("save", "-", *flags, input=text).stdout.strip()
