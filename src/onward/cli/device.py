"""How a command gets its device, its input and its link."""

import functools
import os
from collections.abc import Awaitable, Callable
from typing import Any

import click

from onward import event_loop
from onward.cli.output import Output, reports, say
from onward.cli.terminal import at_terminal
from onward.client.device import Device
from onward.client.known import recall_all, reference_of
from onward.core.refusal import Refusal
from onward.core.results import Receipt
from onward.core.state import Json
from onward.core.text import printable


class _File(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # No shell does this for `--output=~/x`, and cmd.exe never does.
        return super().convert(os.path.expanduser(value), param, ctx)  # noqa: PTH111


FILE = _File(allow_dash=True, readable=False)


def on_device(function: Callable[..., Awaitable[Output | None]]) -> Callable[..., None]:
    """`reports`, for an async command whose first argument is this home's device."""

    async def run(**arguments: Any) -> Output | None:
        # A command may look up one code several times, and says each warning once.
        device = Device.open("human" if at_terminal() else "cli", warn=functools.cache(say))
        try:
            return await function(device, **arguments)
        finally:
            await device.aclose()

    @functools.wraps(function)
    def command(**arguments: Any) -> Output | None:
        return event_loop.run(run(**arguments))

    return reports(command)


def read_text(file: str) -> str:
    """The text of a file, or of standard input for `-`."""
    from onward.capture.documents import MAX_FILE_BYTES, decode_text

    with click.open_file(file, "rb") as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Refusal(
            "too_large", f"This file is over {MAX_FILE_BYTES >> 20} MiB. Give a smaller one."
        )
    return decode_text(data)


def _references(_context: click.Context, _parameter: click.Parameter, start: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    return [
        CompletionItem(reference, help=printable(known.title))
        for known in recall_all(Device.open("cli").keyring)
        if not known.gone and (reference := reference_of(known.link)).startswith(start)
    ]


request_id_option = click.option(
    "--request-id", default="", help="Any unique text. A repeat with it does nothing twice."
)
link_argument = click.argument("link", shell_complete=_references)


def told(result: Json, *lines: str) -> Json:
    """Say `lines` and a write's message, or else that it is held, and then its warnings."""
    if result["status"] == "pending":
        say(f"{result['message']} Receipt: {result['receiptId']}")
    else:
        say(*lines, result.get("message", ""))
    say(*result.get("warnings", ()))
    return result


def written(result: Json, shown: str = "", text: str = "") -> Output:
    """Tell of a write, and print `text`, its field `shown`, or else its link.

    A held one has no result yet, so standard output stays empty.
    """
    receipt = Receipt.of(result)
    if receipt.version:
        state = "was already there" if receipt.duplicate else "is saved"
        say(
            f"Version {receipt.version} {state}, seal {receipt.seal}; the link can "
            f"{'edit' if receipt.access == 'edit' else 'only view'}; expires {receipt.expires_at}."
        )
    text = text or str(result.get(shown, "")) or receipt.url or receipt.reference
    return Output(receipt.as_result(), "" if told(result)["status"] == "pending" else text)
