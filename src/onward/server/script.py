"""/client/onward.py: this package's own files in one script, for `uv run`."""

import functools
import hashlib
import re
import zlib
from importlib import metadata
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from onward.core.links import parse_relay
from onward.server.web import NO_STORE, public_url

_PACKAGE = Path(__file__).parent.parent
# Only a relay needs these.
_SERVER_ONLY = re.compile(r"(uvicorn|starlette|prometheus)\b|.*\bextra\s*==")

_HEAD = '''# /// script
# requires-python = "{python}"
# dependencies = [
{dependencies}# ]
# ///
"""The Onward client, version {version}. Run it with: uv run onward.py --help

It holds the files of the onward package as they are, and runs them from a temporary folder.
The relay that served it is named on the last line, and gives its SHA-256 at /api/discover.
"""

import os
import sys
import tempfile
from pathlib import Path


def run(relay):
    if not os.environ.get("ONWARD_RELAY"):
        os.environ["ONWARD_RELAY"] = relay
    with tempfile.TemporaryDirectory(prefix="onward-", ignore_cleanup_errors=True) as folder:
        for name, text in FILES.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        sys.dont_write_bytecode = True
        # In place of this script's own folder, whose other files must not be imported.
        here = Path(__file__).resolve().parent
        sys.path[:] = [folder, *(each for each in sys.path if Path(each).resolve() != here)]
        from onward.cli.main import COMMANDS, main

        # These need an installed package.
        for command in ("serve", "admin", "setup", "hook", "completion"):
            del COMMANDS[command]
        main()


FILES = {{
'''


def _files() -> dict[str, str]:
    """All but the built page, and a record of the version, which the package looks up."""
    version = metadata.version("onward")
    files = {
        f"onward-{version}.dist-info/METADATA": (
            f"Metadata-Version: 2.1\nName: onward\nVersion: {version}\n"
        )
    }
    for path in _PACKAGE.rglob("*"):
        parts = path.relative_to(_PACKAGE).parts
        left_out = any(part in ("static", "__pycache__") or part[0] == "." for part in parts)
        if path.is_file() and not left_out:
            files["/".join(["onward", *parts])] = path.read_text(encoding="utf-8")
    return dict(sorted(files.items()))


def literal(text: str) -> str:
    """`text` as a Python string that can still be read, line for line."""
    return "'''" + re.sub(r"\\|'(?=''|'?\Z)", r"\\\g<0>", text) + "'''"


class _Script:
    """All but the last line is the same on every relay, so it is hashed and compressed once."""

    def __init__(self) -> None:
        needed = [
            each for each in metadata.requires("onward") or () if not _SERVER_ONLY.match(each)
        ]
        head = _HEAD.format(
            python=metadata.metadata("onward")["Requires-Python"],
            dependencies="".join(f"#     {each!r},\n" for each in sorted(needed)),
            version=metadata.version("onward"),
        )
        files = "".join(f"{name!r}: {literal(text)},\n\n" for name, text in _files().items())
        # PEP 723 allows one such block in a script, even within a string.
        files = files.replace("\n# /// ", "\n\\x23 /// ").replace("\n# ///\n", "\n\\x23 ///\n")
        self._start = f'{head}{files}}}\n\nif __name__ == "__main__":\n'.encode()
        self._hash = hashlib.sha256(self._start)
        self._gzip = zlib.compressobj(wbits=31)
        self._gzipped = self._gzip.compress(self._start)

    def sha256(self, relay: str) -> str:
        digest = self._hash.copy()
        digest.update(self._end(relay))
        return digest.hexdigest()

    def plain(self, relay: str) -> bytes:
        return self._start + self._end(relay)

    def gzipped(self, relay: str) -> bytes:
        rest = self._gzip.copy()
        return self._gzipped + rest.compress(self._end(relay)) + rest.flush()

    def _end(self, relay: str) -> bytes:
        return f"    run({parse_relay(relay)!r})\n".encode()


script = functools.cache(_Script)


def download(request: Request) -> Response:
    relay, headers = public_url(request), NO_STORE | {"vary": "accept-encoding"}
    if "gzip" in request.headers.get("accept-encoding", ""):
        headers["content-encoding"] = "gzip"
        return Response(script().gzipped(relay), 200, headers, "text/plain")
    return Response(script().plain(relay), 200, headers, "text/plain")
