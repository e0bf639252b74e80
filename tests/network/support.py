"""Proxies on loopback that misbehave as real ones do. Each reaches only the port it is given."""

import contextlib
import http.client
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

# No resolver knows it, so only a proxy can reach it.
FAR_RELAY = "http://relay.invalid"


def answer(status, body=b"<html>Not now</html>", **headers):
    headers = {"Content_Type": "text/html", "Content_Length": len(body)} | headers

    def send(request):
        request.send_response_only(status)
        for name, value in headers.items():
            request.send_header(name.replace("_", "-"), str(value))
        request.end_headers()
        request.wfile.write(body)

    return send


def cut(_request):
    """The connection ends without a word."""


def silence(request):
    """As after a laptop's sleep: the connection stays, and nothing ever comes."""
    request.server.closing.wait()


def trickle(request):
    answer(200, b"", Content_Type="application/json", Content_Length=10**6)(request)
    while not request.server.closing.wait(0.05):
        request.wfile.write(b" ")


def forward(request):
    target = urlsplit(request.path)._replace(scheme="", netloc="").geturl()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", request.server.port)) as relay:
        headers = {k: v for k, v in request.headers.items() if k.lower() != "accept-encoding"}
        relay.request(request.command, target, request.body, headers)
        response = relay.getresponse()
        kind = response.getheader("content-type", "")
        answer(response.status, response.read(), Content_Type=kind)(request)


class _Request(BaseHTTPRequestHandler):
    def _handle(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        with contextlib.suppress(OSError):
            self.server.decide(self)(self)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = _handle


class _Running:
    daemon_threads = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Gateway(_Running, ThreadingHTTPServer):
    """Before the relay at `port`. It plays `script` first, and then treats held requests as
    `held` says and the rest as `usual` does."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Request)
        self.port, self.url = port, f"http://127.0.0.1:{self.server_port}"
        self.script, self.usual, self.held = [], forward, None
        self.asked, self.closing, self._holds = [], threading.Event(), threading.Semaphore(0)

    def decide(self, request):
        self.asked.append(f"{request.command} {request.path}")
        is_held = "wait=" in request.path
        how = self.script.pop(0) if self.script else (is_held and self.held) or self.usual
        if is_held:
            self._holds.release()
        return how

    def await_holds(self, count):
        for _ in range(count):
            assert self._holds.acquire(timeout=120)


class _Tunnel(socketserver.StreamRequestHandler):
    """RFC 1928, for a host by name and with no password."""

    rbufsize = 0

    def handle(self):
        def take(count):
            return self.request.recv(count, socket.MSG_WAITALL)

        take(take(2)[1])
        self.request.sendall(b"\5\0")
        self.server.hosts.add(take(take(5)[4] + 2)[:-2].decode())
        with socket.create_connection(("127.0.0.1", self.server.port)) as relay:
            self.request.sendall(b"\5\0\0\1" + bytes(6))
            threading.Thread(target=_pump, args=[relay, self.request], daemon=True).start()
            _pump(self.request, relay)


def _pump(source, sink):
    with contextlib.suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)


class Socks(_Running, socketserver.ThreadingTCPServer):
    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.port, self.address = port, f"127.0.0.1:{self.server_address[1]}"
        self.hosts, self.closing = set(), threading.Event()
