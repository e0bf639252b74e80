"""The MCP SDK's own earlier answers to an agent's first requests, given while the SDK loads.

Nothing here makes an answer. One is replayed only for the same code, options and handshake, and
the SDK then hears every message from the first, so it knows the agent as if it had been there.
"""

import contextlib
import hashlib
import io
import os
import sys
import threading
from collections import deque
from concurrent.futures import Future
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from onward.client.files import replacing
from onward.core.state import Json

FORMAT = 1
MAX_KEPT = 64

_HANDSHAKE = ("initialize", "notifications/initialized", "server/discover")
# What agents ask as they start. None of it changes anything, or reads the keyring.
_QUESTIONS = (
    *("tools/list", "prompts/list", "resources/list", "resources/templates/list"),
    *("ping", "logging/setLevel"),
)
_ANSWERED_BY = ("onward", "mcp", "mcp-types", "msgspec", "pydantic", "pydantic-core")
_METHOD_NOT_FOUND = -32601
_UNREADABLE = (ValueError, RecursionError)


class _Request(msgspec.Struct, forbid_unknown_fields=True):
    jsonrpc: Literal["2.0"]
    method: str
    id: int | str | UnsetType = UNSET
    params: Json | UnsetType = UNSET


class _Answer(msgspec.Struct, forbid_unknown_fields=True):
    jsonrpc: Literal["2.0"]
    id: int | str
    result: Json | UnsetType = UNSET
    error: Json | UnsetType = UNSET


class Wire(io.TextIOBase):
    """Standard input and output, for the replay and then for the SDK.

    Answers are kept in `folder`. `options` is all that they depend on besides the code.
    """

    def __init__(self, folder: Path, options: object) -> None:
        self._folder = folder
        self._so_far = hashlib.sha256(msgspec.json.encode([FORMAT, _code(), options]))
        self._opening, self._begun = True, False
        self._unheard: deque[str] = deque()
        # The file for each answer that the SDK still owes.
        self._replayed: dict[int | str, Path] = {}
        self._files: dict[int | str, Path] = {}
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        # As the SDK does with its own streams: no child or stray print can reach the agent's.
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    def replay_in_thread(self) -> Future[None]:
        """The thread is a daemon, since nothing can interrupt its wait for a line."""
        done: Future[None] = Future()

        def run() -> None:
            try:
                self._replay()
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        done.set_running_or_notify_cancel()
        threading.Thread(target=run, daemon=True).start()
        return done

    def _replay(self) -> None:
        """Answer from the kept files, and return at the first message that needs the SDK."""
        while line := self._next_line():
            request, file = self._placed(line)
            if request and request.id is UNSET:
                self._unheard.append(line)
            elif request and request.id is not UNSET and file and (answer := _kept(file)):
                answer.id = request.id
                self._send(msgspec.json.encode(answer) + b"\n")
                # Under an id of ours, so that the SDK's answer cannot pass for a later request's.
                request.id = os.urandom(16).hex()
                self._replayed[request.id] = file
                self._unheard.append(msgspec.json.encode(request).decode() + "\n")
            else:
                self._expect(request, file)
                self._unheard.append(line)
                return

    def readline(self, _size: int = -1, /) -> str:  # type: ignore[override]
        if self._unheard:
            return self._unheard.popleft()
        line = self._next_line()
        self._expect(*self._placed(line))
        return line

    def write(self, line: str, /) -> int:
        """The SDK writes one whole message at a time."""
        answer = _parsed_answer(line) if self._replayed or self._files else None
        if answer and (file := self._replayed.pop(answer.id, None)):
            self._keep(file, answer)
            return len(line)
        if answer and (file := self._files.pop(answer.id, None)):
            self._keep(file, answer)
        self._send(line.encode())
        return len(line)

    def _next_line(self) -> str:
        return self._input.readline().decode(errors="replace")

    def _send(self, data: bytes) -> None:
        self._output.write(data)
        self._output.flush()

    def _placed(self, line: str) -> tuple[_Request | None, Path | None]:
        """The message and its answer's file, until a message comes that is not of the opening."""
        request = None
        if self._opening:
            with contextlib.suppress(*_UNREADABLE):
                request = msgspec.json.decode(line, type=_Request)
        if request is None or request.method not in (*_HANDSHAKE, *_QUESTIONS):
            self._opening = False
            self._files.clear()  # If an id is used twice, a tool's result must not be kept.
            return None, None
        params = None if request.params is UNSET else _unversioned(request.params)
        asked = self._so_far.copy()
        asked.update(msgspec.json.encode([request.method, request.id is UNSET, params]))
        # Whatever comes first chooses the protocol.
        if request.method in _HANDSHAKE or not self._begun:
            self._so_far, self._begun = asked, True
        return request, self._folder / f"{asked.hexdigest()}.json"

    def _expect(self, request: _Request | None, file: Path | None) -> None:
        if request and file and request.id is not UNSET:
            self._files[request.id] = file

    def _keep(self, file: Path, answer: _Answer) -> None:
        """A home that cannot be written only makes the next start as slow as this one."""
        if answer.error is not UNSET and answer.error.get("code") != _METHOD_NOT_FOUND:
            return
        plain = msgspec.structs.replace(answer, id=0)
        with contextlib.suppress(OSError):
            if _kept(file) == plain:
                os.utime(file)
                return
            self._folder.mkdir(0o700, exist_ok=True)
            with replacing(file) as stream:
                stream.write(msgspec.json.encode(plain))
            by_age = sorted(self._folder.iterdir(), key=lambda each: each.stat().st_mtime)
            for old in by_age[:-MAX_KEPT]:
                old.unlink()


def _code() -> list[str]:
    """By content, since an upgrade can leave a version, a size and a time as they were."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return [sys.version, digest.hexdigest(), *map(version, _ANSWERED_BY)]


def _unversioned(params: Json) -> Json:
    """Agents update themselves every few days, and no answer depends on their version."""

    def plain(name: str, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if name.endswith("clientInfo") and isinstance(value.get("version"), str):
            return value | {"version": ""}
        return {key: plain(key, each) for key, each in value.items()} if name == "_meta" else value

    return {name: plain(name, value) for name, value in params.items()}


def _kept(file: Path) -> _Answer | None:
    try:
        return _parsed_answer(file.read_bytes())
    except OSError:
        return None


def _parsed_answer(text: str | bytes) -> _Answer | None:
    try:
        answer = msgspec.json.decode(text, type=_Answer)
    except _UNREADABLE:
        return None
    return answer if (answer.result is UNSET) != (answer.error is UNSET) else None
