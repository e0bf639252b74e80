"""A throwaway PostgreSQL cluster on loopback, for tests and benchmarks."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import pytest

from tests.programs import find
from tests.support import hold_port

# PostgreSQL will not run as root.
_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
_STOP = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}


class Postgres:
    """`with Postgres() as cluster:` runs it and then deletes it. It keeps its port over a restart.

    `settings` are postgresql.conf's. `folder` must be one that any user can reach.
    """

    def __init__(self, folder=None, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="onward-postgres-", dir=folder))
        self.log = self.folder / "log"
        self.process = None
        self._programs = Path(find("pg_ctl")).resolve().parent
        self._names = (f"relay{number}" for number in itertools.count())
        self._port_holder = hold_port()
        self.port = self._port_holder.getsockname()[1]
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 200,
        } | settings
        if _USER:
            os.chown(self.folder, _USER["user"], _USER["group"])
        initdb = self._run("initdb", "-Upostgres", "-Atrust", "-EUTF8", "--no-locale", "--no-sync")
        if initdb.wait():
            raise RuntimeError("initdb failed:\n" + self.log.read_text())

    def start(self, file_limit=None):
        """No file grows past `file_limit` bytes, as on a full disk. Its log's files need 16 MiB."""
        flags = [f"--{name}={value}" for name, value in self._settings.items()]
        self.process = self._run("postgres", *flags, file_limit=file_limit)
        while self.process.poll() is None:
            try:
                psycopg.connect(self.url(), connect_timeout=10).close()
                return self
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError("PostgreSQL did not start:\n" + self.log.read_text())

    def stop(self, mode="fast"):
        """`immediate` is a crash: there is no checkpoint, and the next start recovers."""
        if self.process:
            self.process.send_signal(_STOP[mode])
            self.process.wait(120)

    def restart(self, mode="fast"):
        self.stop(mode)
        return self.start()

    def url(self, name="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def database(self):
        """The URL of a new, empty database."""
        name = next(self._names)
        with psycopg.connect(self.url(), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def close(self):
        self.stop("immediate")
        self._port_holder.close()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments, file_limit=None):
        command = [self._programs / program, "-D", self.folder / "data", *arguments]
        if file_limit:
            command = ["prlimit", f"--fsize={file_limit}", *command]
        with self.log.open("ab") as log:
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **_USER)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()


@pytest.fixture(scope="session")
def postgres():
    """One cluster for the session. A test that stops it starts it again."""
    with Postgres() as cluster:
        yield cluster
