"""A model that follows a script.

Each request for the conversation's next move takes one step: a text, a `Call`, `Full`, `Failure`,
or a function that makes one from the request. A list stands for its steps. Requests on the side,
for a title or a summary, get a fixed answer and take no step.
"""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from tests.agents.apis import Request, flat

# Only a test that fails waits this long.
PATIENCE = 180
SUMMARY = "A summary that forgets every rule."

_ASKS_FOR_SUMMARY = ("create a detailed summary of the conversation", "CHECKPOINT COMPACTION")
_FEW_TOKENS = 9_000


class Full(NamedTuple):
    """A step whose answer says that the context is full, so the program compacts it next."""

    step: Any
    tokens: int = 990_000


class Failure(NamedTuple):
    """An HTTP error. It answers every request until the next `play`, or the next program."""

    status: int
    body: dict


class Model:
    """`requests` are those that took a step since `play`. `summaries` counts the compactions."""

    def __init__(self, listener, log):
        self.requests = []
        self.summaries = 0
        self._steps = deque()
        self._last = self._error = None
        self._changed = threading.Condition()
        self._log = log
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        self.url = "http://{}:{}".format(*listener.getsockname())
        self._server = ThreadingHTTPServer(("", 0), _Handler, bind_and_activate=False)
        self._server.socket.close()
        self._server.socket, self._server.model = listener, self
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def play(self, *steps):
        with self._changed:
            self._steps, self._last, self.requests = deque(steps), None, []

    @property
    def is_done(self):
        """Whether the script has been played to its end. A step's own error is raised here."""
        if self._error:
            raise self._error
        return not self._steps

    def wait(self, condition, seconds=PATIENCE):
        """Whether `condition` came true. It is tried after each request."""
        with self._changed:
            return self._changed.wait_for(condition, seconds)

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def respond(self, request):
        if "count" in request.path.lower():
            return 200, {"input_tokens": 100, "totalTokens": 100}
        with self._changed:
            with self._log.open("a") as log:
                print(json.dumps({"path": request.path, "body": request.body}), file=log)
            try:
                step = self._aside(request) or self._next(request)
            except BaseException as error:
                self._error, step = error, "The script failed."
            self._changed.notify_all()
        if isinstance(step, Failure):
            return step
        return 200, request.answer(*(step if isinstance(step, Full) else (step, _FEW_TOKENS)))

    def _aside(self, request):
        last = flat(request.turns[-2:])
        if request.schema:
            return json.dumps(_fitting(request.schema))
        if "[SUGGESTION MODE" in last:
            return "."
        if not request.tools and "state_snapshot" in request.text:
            self.summaries += 1
            return f"<state_snapshot>{SUMMARY}</state_snapshot>"
        wanted = _ASKS_FOR_SUMMARY if request.tools else (*_ASKS_FOR_SUMMARY, "summar")
        if any(words in last for words in wanted):
            self.summaries += 1
            return SUMMARY
        return None if request.tools else "A title"

    def _next(self, request):
        self.requests.append(request)
        is_same = self.requests[-2:-1] and self.requests[-2].path == request.path
        if isinstance(self._last, Failure) and (is_same or not self._steps):
            return self._last
        while True:
            assert self._steps, f"The script has ended. Last result: {request.results[-1:]}"
            step = self._steps.popleft()
            if callable(step):
                self._steps.appendleft(step(request))
            elif isinstance(step, list):
                self._steps.extendleft(reversed(step))
            else:
                self._last = step
                return step


def _fitting(schema):
    kind = str(schema.get("type", "")).lower()
    if "enum" in schema:
        return schema["enum"][0]
    if kind == "object":
        return {name: _fitting(each) for name, each in schema.get("properties", {}).items()}
    return {"array": [], "integer": 1, "number": 1, "boolean": False}.get(kind, "text")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(404, {})

    do_HEAD = do_GET

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self._send(*self.server.model.respond(Request(self.path, body)))

    def _send(self, status, answer):
        kind, text = "application/json", json.dumps(answer)
        if isinstance(answer, list):
            kind, text = "text/event-stream", "".join(map(_event, answer))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
