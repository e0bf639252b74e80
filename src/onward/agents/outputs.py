"""A running program's output: watching it on its way, and tidying the terminal after it."""

import contextlib
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from typing import BinaryIO

import psutil

from onward.agents.limits import TAIL_BYTES

_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# What a full-screen program turns on, and cannot turn off if it is killed.
_PLAIN_AGAIN = (
    "\x1b[?2026l"  # held-back drawing
    "\x1b[<u\x1b[>4m"  # the two ways to report more about keys
    "\x1b[?1049l\x1b[r\x1b[999H"  # the other screen and the margins; then on below what it drew
    "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l"  # the mouse
    "\x1b[?1004l\x1b[?2004l\x1b[?2031l"  # reports of focus, pastes and the colour scheme
    "\x1b[?7h\x1b[?25h\x1b[0m"  # wrapping, the cursor, colours
)


class Tap:
    """Passes on what is written to `inlet`, and keeps the end of it."""

    def __init__(self, outlet: int, inlet: int, target: BinaryIO | None) -> None:
        self.inlet = inlet
        self._outlet = outlet
        self._target = target
        self._kept = b""
        self._writer: int | None = None
        self._thread = threading.Thread(target=self._pass_on, daemon=True)

    @classmethod
    @contextlib.contextmanager
    def on_errors(cls, quiet: bool = False) -> Iterator["Tap"]:
        with contextlib.closing(cls(*os.pipe(), None if quiet else sys.stderr.buffer)) as tap:
            yield tap

    @classmethod
    @contextlib.contextmanager
    def on_screen(cls) -> Iterator["Tap"]:
        """Only output takes this way. Keys and job control stay with the real terminal."""
        if sys.platform == "win32":
            raise NotImplementedError
        import termios
        import tty

        tap = cls(*os.openpty(), sys.stdout.buffer)
        tty.setraw(tap.inlet)

        def resize(*_: object) -> None:
            with contextlib.suppress(OSError, termios.error, psutil.Error):
                termios.tcsetwinsize(tap._outlet, termios.tcgetwinsize(1))
                # The program was told at the same time as this one, and may have asked too soon.
                if tap._writer:
                    for each in (writer := psutil.Process(tap._writer), *writer.children()):
                        each.send_signal(signal.SIGWINCH)

        resize()
        before = signal.signal(signal.SIGWINCH, resize)
        try:
            yield tap
        finally:
            signal.signal(signal.SIGWINCH, before)
            tap.close()

    @property
    def text(self) -> str:
        return _ESCAPE.sub("", self._kept.decode(errors="replace"))

    def start(self, writer: int) -> None:
        """Call it once the process `writer` has the inlet."""
        self._writer = writer
        os.close(self.inlet)
        self._thread.start()

    def drain(self) -> None:
        """Not for long, since a process that the program left behind may hold the inlet."""
        self._thread.join(2)

    def close(self) -> None:
        if self._writer:
            self.drain()
        else:
            os.close(self.inlet)
            os.close(self._outlet)

    def _pass_on(self) -> None:
        # A pseudo-terminal reports its end as an error.
        with contextlib.suppress(OSError), os.fdopen(self._outlet, "rb", 0) as outlet:
            while data := outlet.read(1 << 16):
                self._kept = (self._kept + data)[-TAIL_BYTES:]
                with contextlib.suppress(OSError):
                    if self._target:
                        self._target.write(data)
                        self._target.flush()


@contextlib.contextmanager
def terminal_kept() -> Iterator[None]:
    """Afterwards its modes are as before, and keys that were meant for the program are gone."""
    if sys.platform == "win32":
        yield
        return
    import termios

    modes = termios.tcgetattr(0)
    try:
        yield
    finally:
        # The terminal may have been closed.
        with contextlib.suppress(OSError, termios.error):
            for descriptor in (0, 1, 2):
                os.set_blocking(descriptor, True)
            termios.tcsetattr(0, termios.TCSAFLUSH, modes)


def tidy_screen() -> None:
    with contextlib.suppress(OSError):
        os.write(2, _PLAIN_AGAIN.encode())
