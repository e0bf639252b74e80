"""What every command shares: the result on standard output, all else on standard error."""

import functools
import io
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TextIO

import click
import msgspec

from onward.cli.terminal import is_terminal
from onward.core.refusal import Refusal
from onward.core.text import printable

# What a sandbox's refusal of the network or of a write looks like from here.
_MAYBE_SANDBOX = {"unreachable", "local_link"}
_MAYBE_SANDBOX |= {"keyring_error", "unavailable", "file_error", "git_failed"}


class Output(NamedTuple):
    """A command's answer: `result` with `--json`, else `text`. `markdown` is styled on a screen."""

    result: Any
    text: str = ""
    markdown: bool = False


def use_utf8(*streams: TextIO) -> None:
    for stream in streams:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")


def say(*lines: str) -> None:
    """Tell the user something that is not the result."""
    for line in filter(None, lines):
        print(printable(line), file=sys.stderr, flush=True)


def json_text(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()


def wants_json() -> bool:
    return bool(click.get_current_context().params["as_json"])


def show(output: Output) -> None:
    as_json = wants_json()
    # In JSON the escapes decode to the same characters, so nothing is lost there.
    text = printable(json_text(output.result) if as_json else output.text)
    if not text:
        return
    text = text if text.endswith("\n") else text + "\n"
    if output.markdown and not as_json and is_terminal(sys.stdout):
        _show_coloured(text.replace("\r\n", "\n"))
    else:
        print(text, end="", flush=True)


def _show_coloured(markdown: str) -> None:
    """Coloured, not laid out: every character reaches the screen, and copies as the Markdown."""
    from rich.console import Console
    from rich.segment import Segment, Segments
    from rich.syntax import Syntax

    console = Console()
    styled = Syntax("", "markdown", theme="ansi_dark", tab_size=0).highlight(markdown)
    # The lexers for code blocks tidy some texts. As segments, tabs stay tabs.
    segments = styled.render(console) if styled.plain == markdown else [Segment(markdown)]
    console.print(Segments(segments), soft_wrap=True, end="")


def reports(function: Callable[..., Output | None]) -> Callable[..., None]:
    """Give a command `--json`, print its `Output`, and turn a refusal into exit status 1."""

    @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    @functools.wraps(function)
    def command(as_json: bool, **arguments: Any) -> None:
        try:
            if output := function(**arguments):
                show(output)
            return
        except Refusal as refused:
            refusal = refused
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            refusal = Refusal("file_error", f"{where}{error.strerror or error}.")
        refusal = _with_sandbox_advice(refusal)
        say(f"onward: {refusal}")
        if as_json:
            show(Output(refusal.as_result()))
        sys.exit(1)

    return command


def _with_sandbox_advice(refusal: Refusal) -> Refusal:
    if refusal.reason in _MAYBE_SANDBOX:
        from onward.agents import STARTABLE

        for program in STARTABLE.values():
            if advice := program.sandbox_advice():
                return Refusal(refusal.reason, f"{refusal.message} {advice}", **refusal.details)
    return refusal
