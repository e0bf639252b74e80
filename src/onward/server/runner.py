"""A runner's own side: it does what its worker sends, and ends when the worker does."""

import asyncio
import contextlib
import logging
import pickle
import signal
import sys
from typing import Any

from onward.core.refusal import Refusal
from onward.server import logs
from onward.server.forwarding import Forwarding


class _Worker(Forwarding):
    def __init__(self) -> None:
        self._from, self._to = sys.stdin.buffer, sys.stdout.buffer

    def send(self, name: str, value: object) -> None:
        pickle.dump((name, value), self._to)
        self._to.flush()

    def receive(self) -> Any:
        return pickle.load(self._from)

    async def forward(self, name: str, *arguments: Any) -> Any:
        self.send(name, arguments)
        if isinstance(answer := self.receive(), Exception):
            raise answer
        return answer


def _do_next(worker: _Worker) -> None:
    job, arguments = worker.receive()
    try:
        outcome = asyncio.run(job(worker, *arguments))
    except Refusal as refusal:
        # Its frames hold the arguments, in a cycle that the collector would be slow to find.
        outcome = refusal.with_traceback(None)
    except (EOFError, BrokenPipeError):
        raise
    except Exception as error:
        logs.event("tool_failed", "A tool failed.", logging.ERROR, error)
        outcome = Refusal("unavailable", "The relay failed. Try again, or tell whoever runs it.")
    worker.send("", outcome)


def main() -> None:
    # A terminal sends this to the worker too, which first lets open calls finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logs.configure(sys.argv[1])
    worker = _Worker()
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            _do_next(worker)


if __name__ == "__main__":
    main()
