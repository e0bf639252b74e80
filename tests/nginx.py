"""The layout of deploy/compose.yaml as plain processes, with the proxy configuration as shipped."""

import contextlib
import os
import ssl
import subprocess
import time
from pathlib import Path

import httpx2
import trustme

from tests.postgres import Postgres
from tests.programs import find
from tests.support import ROOT, Home, Server, hold_port

CONFIGURATION = ROOT / "deploy" / "nginx.conf"
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class Authority:
    """A CA of its own, and in `folder` a certificate from it for this machine."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.ca, self.cert, self.key = (folder / f"{n}.pem" for n in ("ca", "fullchain", "privkey"))
        authority = trustme.CA()
        issued = authority.issue_cert("localhost", "127.0.0.1")
        authority.cert_pem.write_to_path(self.ca)
        issued.cert_chain_pems[0].write_to_path(self.cert)
        issued.private_key_pem.write_to_path(self.key)

    def client(self, **options):
        trusted = ssl.create_default_context(cafile=self.ca)
        return httpx2.Client(verify=trusted, trust_env=False, timeout=60, **options)


class Nginx:
    """`url` is known from the start, since the relays must be told it before they have ports."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.tls = Authority(self.folder / "tls")
        self._reserved = hold_port()
        self.port = self._reserved.getsockname()[1]
        self.url = f"https://localhost:{self.port}"

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @contextlib.contextmanager
    def before(self, first, second):
        """Run in front of the relays on these two ports."""
        paths = "".join(f"{name}_temp_path {name};" for name in _TEMPORARY)
        text = CONFIGURATION.read_text()
        for shipped, local in {
            "relay-1:7878": f"127.0.0.1:{first}",
            "relay-2:7878": f"127.0.0.1:{second}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "worker_processes auto": "daemon off; pid pid; worker_processes 1",
            "\nhttp {": "\nhttp {" + paths,
        }.items():
            assert text.count(shipped) == 1, shipped
            text = text.replace(shipped, local)
        (self.folder / "nginx.conf").write_text(text)
        command = [find("nginx"), "-p", self.folder, "-c", self.folder / "nginx.conf"]
        with (
            (self.folder / "log").open("ab") as log,
            subprocess.Popen([*command, "-e", "stderr"], stdout=log, stderr=log) as process,
        ):
            try:
                # It writes this once it listens.
                while not (self.folder / "pid").exists():
                    if process.poll() is not None:
                        raise RuntimeError("nginx did not start:\n" + self.log)
                    time.sleep(0.02)
                yield self
            finally:
                process.terminate()
                self._reserved.close()


class Cluster:
    """`with Cluster(folder) as cluster:` runs two `relays` on one `postgres` behind `nginx`.

    Requests to `url` go to each relay in turn. Clients trust it through `SSL_CERT_FILE=cluster.ca`;
    give a Chromium context `ignore_https_errors=True`. `flags` and `settings` go to both relays.
    """

    def __init__(self, folder, *flags, **settings):
        self.folder = Path(folder)
        self.nginx = Nginx(self.folder / "nginx")
        self.url, self.ca = self.nginx.url, str(self.nginx.tls.ca)
        self._flags, self._settings = flags, settings

    def home(self, folder, **settings):
        """A device that uses this cluster."""
        return Home(folder, **{"ONWARD_RELAY": self.url, "SSL_CERT_FILE": self.ca} | settings)

    def __enter__(self):
        with contextlib.ExitStack() as running:
            self.postgres = running.enter_context(Postgres())
            settings = {
                "ONWARD_DATABASE": self.postgres.database(),
                "ONWARD_SECRET": os.urandom(32).hex(),
                "ONWARD_PUBLIC_URL": self.url,
                "ONWARD_TRUSTED_PROXIES": "127.0.0.1",
            } | self._settings
            self.relays = [
                running.enter_context(Server(self.folder / name, *self._flags, **settings))
                for name in ("relay-1", "relay-2")
            ]
            running.enter_context(self.nginx.before(*(relay.port for relay in self.relays)))
            self.http = running.enter_context(self.nginx.tls.client())
            self._running = running.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()
