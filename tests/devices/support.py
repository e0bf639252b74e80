"""Machines that each have a home and a clone, and the places between them."""

import contextlib
import http.server
import os
import subprocess
import threading

from tests.resume.support import Repo
from tests.support import Home

OURS = "refs/onward-sync/1/"
TOO_SLOW = "It took too long"


class Machine(Home):
    """Commands run in its clone. It has a user's folder of its own, for the agents' transcripts."""

    def __init__(self, folder, origin, *flags):
        self.name, self.user = folder.name, folder / "user"
        self.user.mkdir(parents=True)
        super().__init__(folder / "home", HOME=self.user, USERPROFILE=self.user)
        self.repo = Repo(folder / "project", origin, *flags)

    def run(self, *arguments, cwd=None, **options):
        """A fetch gives up after a few seconds, which a busy machine can take."""
        while True:
            done = super().run(*arguments, cwd=cwd or self.repo.folder, **options)
            if TOO_SLOW not in done.stderr:
                return done

    def note(self, title, *flags, **options):
        return self.json("save", "-", *flags, input=f"# {title}", **options)["reference"]

    def add(self, reference, text):
        operations = f'[{{"op": "append_markdown", "value": "{text}"}}]'
        base = self.json("read", reference)["version"]
        self.run("contribute", reference, "--base", base, "--note", "More", "-", input=operations)

    def listed(self, *flags):
        return {row["reference"]: row for row in self.json("list", *flags)["handoffs"]}

    def text(self, reference):
        return self.run("read", reference).stdout

    def devices(self):
        return [row["name"] for row in self.json("devices", "list")["devices"]]

    def sync(self, *flags, **options):
        return self.json("sync", *flags, **options)


def pair(one, other):
    invitation = one.json("devices", "add", "--name", one.name)["invitation"]
    other.run("devices", "join", invitation, "--name", other.name)
    return invitation


class Bare:
    def __init__(self, folder, origin):
        self.folder = folder
        subprocess.run(["git", "clone", "-q", "--bare", origin.folder, folder], check=True)
        self.git("config", "http.receivepack", "true")
        self.git("config", "receive.fsckObjects", "true")

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.folder, capture_output=True, check=True)
        return done.stdout

    def refs(self):
        return dict(line.split()[::-1] for line in self.git("show-ref").decode().splitlines())

    def set(self, tips):
        for ref, tip in tips.items():
            self.git("update-ref", ref, tip)

    def ours(self):
        return {ref: tip for ref, tip in self.refs().items() if ref.startswith(OURS)}

    def others(self):
        return {ref: tip for ref, tip in self.refs().items() if not ref.startswith(OURS)}

    def every_object(self):
        """Reachable or not."""
        return self.git("cat-file", "--batch-all-objects", "--batch")

    def reachable_bytes(self):
        return int(self.git("rev-list", "--objects", "--disk-usage", f"--glob={OURS}*"))


class _Backend(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.locked:
            return self._answer(401, [("WWW-Authenticate", 'Basic realm="git"')], b"")
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"],
            input=self._body(),
            env=os.environ | variables,
            capture_output=True,
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self._answer(int(headers.pop("Status", "200")[:3]), headers.items(), body)

    do_POST = do_GET

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _answer(self, status, headers, body):
        self.send_response(status)
        for header in [*headers, ("Content-Length", len(body))]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def over_http(bare):
    """`git http-backend` on loopback. While it is `locked`, it asks for a password."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Backend) as server:
        server.root, server.locked = bare.folder.parent, False
        server.url = f"http://127.0.0.1:{server.server_port}/{bare.folder.name}"
        thread = threading.Thread(target=server.serve_forever, args=[0.05])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
