"""What can come between one member and the relay: damaged reads, and a rival's writes."""

import base64
import contextlib
import http.client
import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from onward.client.log import Log
from onward.core.entry import Head
from onward.core.wire import Range, Sealed

READ = re.compile(r"/api/logs/(\w+)\?")
APPEND = re.compile(r"/api/logs/(\w+)/entries/(\d+)$")


def flip(entry, name, bit=4_000):
    """One bit of an entry's `head` or `body`, as the relay's JSON has it."""
    data = bytearray(base64.b64decode(entry[name]))
    data[bit // 8 % len(data)] ^= 1 << bit % 8
    entry[name] = base64.b64encode(data).decode()


class Between:
    """An HTTP proxy on loopback for one member.

    `change(log, page)` may alter a page in place, and `before_append(log)` runs before each append.
    `past_damage` lists each append that was stored though an earlier entry never arrived whole.
    """

    def __init__(self, url):
        self.change = self.before_append = lambda *_: None
        self.past_damage, self.appends = [], 0
        self._whole = defaultdict(set)
        between, relay = self, url.removeprefix("http://")

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def forward(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                with contextlib.closing(http.client.HTTPConnection(relay)) as connection:
                    status, answer = between._pass(connection, self, body)
                self.send_response(status)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(answer)))
                self.end_headers()
                self.wfile.write(answer)

            do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = forward

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def _pass(self, connection, request, body):
        read, append = READ.match(request.path), APPEND.match(request.path)
        if append:
            self.appends += 1
            self.before_append(append[1])
        kept = ("authorization", "content-type")
        headers = {name: request.headers[name] for name in kept if name in request.headers}
        connection.request(request.command, request.path, body, headers)
        response = connection.getresponse()
        answer = response.read()
        if response.status == 200 and read:
            true, page = json.loads(answer)["entries"], json.loads(answer)
            self.change(read[1], page)
            self._whole[read[1]] |= {each["seq"] for each in page["entries"] if each in true}
            answer = json.dumps(page).encode()
        elif response.status == 200 and append:
            missed = set(range(1, int(append[2]))) - self._whole[append[1]]
            self.past_damage += [(append[2], missed)] if missed else []
        return response.status, answer

    def through(self, invitation):
        return self.url + invitation[invitation.index("/s/") :]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


async def signed(person, body, **head):
    """The person appends any body, rightly signed and chained."""
    space = await person.space()
    cursor, actor = space.position.cursor, space.signer(ending=True).actor
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    plain = Head(**{"kind": "space", "parent": cursor.parent} | head)
    await Log(space.relay, space.keys).append(actor, cursor.seq + 1, plain, [data])


async def junk(space, *entries):
    """Appended by someone who has only the log's secret. Each is a head and its parts."""
    keys = space.keys
    length = (await space.relay.read(keys.id, keys.token("view"), Range())).length
    for seq, (head, *parts) in enumerate(entries, length + 1):
        await space.relay.append(keys.id, keys.token("edit"), seq, Sealed(head, parts))


def rival(url, keys):
    """A `before_append` by which junk always gets to the log's end first, if the relay lets it."""

    def call(method, path, level, body=None):
        headers = {"authorization": f"Bearer {keys.token(level)}"}
        with contextlib.closing(http.client.HTTPConnection(url.removeprefix("http://"))) as relay:
            relay.request(method, f"/api/logs/{keys.id}{path}", body, headers)
            return json.load(relay.getresponse())

    def get_there_first(_log):
        seq = call("GET", "", "view")["length"] + 1
        call("PUT", f"/entries/{seq}", "edit", '{"head": "AQ=="}')

    return get_there_first
