"""The commands for one-shot codes, and `revoke`, which takes a key or a link."""

import sys
from pathlib import Path

import click

from onward.actions import gate
from onward.actions.codes import Put
from onward.actions.revoking import Revoke
from onward.cli.device import (
    FILE,
    link_argument,
    on_device,
    read_text,
    request_id_option,
    told,
    written,
)
from onward.cli.output import Output, say, wants_json
from onward.cli.terminal import is_terminal
from onward.client import codes
from onward.client.device import Device
from onward.client.known import is_reference
from onward.core.render import UNTRUSTED
from onward.core.text import excerpt

_relay = click.option("--relay", metavar="URL", help="Use this relay, not this device's own.")


@click.command()
@click.argument("source", metavar="[FILE|-|LINK]", type=FILE, default="-")
@click.option("--label", default="", help="A title for its reader.")
@click.option(
    "--ttl",
    metavar="MINUTES",
    type=click.IntRange(1, codes.MAX_MINUTES),
    default=codes.DEFAULT_MINUTES,
    show_default=True,
    help="How long it lasts.",
)
@click.option("--keep", is_flag=True, help="Allow any number of reads, not one.")
@_relay
@request_id_option
@on_device
async def put(
    device: Device,
    source: str,
    label: str,
    ttl: int,
    keep: bool,
    relay: str | None,
    request_id: str,
) -> Output:
    """Put text under an eight-letter code, and print the code.

    The text is a file, standard input, or the current version of the handoff at LINK. A code is no
    place for secrets, because the relay sees its text: for those, use `onward channel`.
    """
    if (is_reference(source) or "/h/" in source) and not Path(source[:255]).is_file():
        version = await codes.handoff_text(device, source)
        text, label = version.content, label or version.label
    else:
        if source == "-" and is_terminal(sys.stdin):
            say("Type or paste the text, then end it with Ctrl-D (Ctrl-Z and Enter on Windows).")
        text = read_text(source)
    action = Put(
        text=text, label=label, minutes=ttl, once=not keep, relay=relay, request_id=request_id
    )
    made = codes.Code.of(result := await gate.submit(device, action))
    told(
        result,
        f"With its relay: {made.url}",
        f"To delete it sooner: onward revoke {made.revoke_key}",
        f"It expires at {made.expires_at}.",
    )
    return Output(result, made.code)


@click.command()
@click.argument("code", nargs=-1, required=True)
@_relay
@on_device
async def get(device: Device, code: tuple[str, ...], relay: str | None) -> Output:
    """Print the text under CODE, which normally deletes it.

    CODE is eight letters, in any case and with any hyphens or spaces, or the code's whole link.
    The relay sees the text, so a code is no place for secrets: for those, use `onward channel`.
    """
    found = await codes.get(device, " ".join(code), relay)
    say(f"{excerpt(found.label, 200)}: {UNTRUSTED}" if found.label else UNTRUSTED)
    result = {"notice": UNTRUSTED} | found.as_result()
    if is_terminal(sys.stdout) or wants_json():
        return Output(result, found.content)
    # There is no second read, so a file gets exactly what was put.
    print(found.content, end="", flush=True)
    return Output(result)


@click.command()
@link_argument
@_relay
@on_device
async def revoke(device: Device, link: str, relay: str | None) -> Output:
    """Delete a handoff with all its versions, or a code, for good.

    LINK is the link of a handoff that this device created, or any revoke key: a code's, or that
    of a handoff made through /mcp.
    """
    return written(await gate.submit(device, Revoke(target=link, relay=relay)), text="Revoked.")
