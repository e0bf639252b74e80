"""Whether a person is there, and showing them what they are to decide on."""

import sys
from typing import TextIO

import click

from onward.core.text import printable


def is_terminal(stream: TextIO) -> bool:
    if sys.platform == "win32" and stream.isatty():
        # There NUL passes for a terminal too, and would make a script a person.
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return stream.isatty()


def at_terminal() -> bool:
    """One end may be a pipe, as in `cat note | onward save -` and `$(onward save note)`."""
    return is_terminal(sys.stderr) and (is_terminal(sys.stdin) or is_terminal(sys.stdout))


def can_ask() -> bool:
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


def show_whole(text: str) -> None:
    """Through a pager if it would scroll off the screen, else on standard error."""
    import shutil  # slow to import

    long = text.count("\n") > shutil.get_terminal_size().lines
    if long and can_ask() and is_terminal(sys.stdout):
        click.echo_via_pager(printable(text))
    else:
        print(printable(f"\n{text}\n"), file=sys.stderr, flush=True)
