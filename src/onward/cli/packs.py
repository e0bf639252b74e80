"""The commands that move a handoff as a file."""

import shutil
import sys
import tempfile
from typing import BinaryIO, cast

import click

from onward.actions import gate
from onward.actions.unpacking import Unpack
from onward.cli.device import FILE, link_argument, on_device, written
from onward.cli.output import Output, say
from onward.client import packs
from onward.client.device import Device
from onward.client.files import replacing
from onward.client.handoffs import locate


@click.command()
@link_argument
@click.option("--output", "-o", type=FILE, help="The file to write, or -. Default: ID.onward.")
@on_device
async def pack(device: Device, link: str, output: str | None) -> Output | None:
    """Write a handoff's encrypted history as one file, and print its name."""
    if output == "-":
        await packs.pack(device, link, sys.stdout.buffer)
        return None
    output = output or f"{(await locate(device, link)).keys.id[:8]}.onward"
    with replacing(output) as file:
        latest = await packs.pack(device, link, file)
    say(
        f"Packed up to version {latest.version}, seal {latest.seal}. The file holds no key: send "
        "the link too, best by another route. `onward unpack FILE LINK` opens it."
    )
    result = {"status": "done", "file": output, "version": latest.version, "seal": latest.seal}
    return Output(result, output)


@click.command()
@click.argument("file", type=FILE)
@link_argument
@on_device
async def unpack(device: Device, file: str, link: str) -> Output:
    """Check a pack, add it to this home, and print its link here.

    It extends a copy that is already here, and refuses a fork.
    """
    # A pack is read twice, which a pipe does not allow.
    with click.open_file(file, "rb") as source, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(source, copy)
        return written(await gate.submit(device, Unpack(file=cast(BinaryIO, copy), link=link)))
