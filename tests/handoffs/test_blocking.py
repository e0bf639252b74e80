import asyncio
import signal
import threading
import traceback

import pytest

import onward
from onward.client import handoffs


def test_an_interrupted_call_stops_its_work(monkeypatch):
    stopped, interrupted = threading.Event(), threading.Event()

    def interrupt(_signal, frame):
        """Once, and only when the caller waits for the result."""
        waits = any(each.f_code.co_name == "result" for each, _ in traceback.walk_stack(frame))
        if waits and not interrupted.is_set():
            interrupted.set()
            raise KeyboardInterrupt

    async def endless(*_):
        try:
            while not interrupted.is_set():
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                await asyncio.sleep(0.01)
            await asyncio.Event().wait()
        finally:
            stopped.set()

    monkeypatch.setattr(handoffs, "read", endless)
    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        with onward.Client() as client:
            with pytest.raises(KeyboardInterrupt):
                client.read("any")
            assert stopped.wait(30)
    finally:
        signal.signal(signal.SIGINT, previous)
