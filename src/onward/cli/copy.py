"""`onward copy`: a handoff and its history, on another relay."""

import click

from onward.actions import gate
from onward.actions.copies import Copy
from onward.cli.device import link_argument, on_device, written
from onward.cli.output import Output
from onward.client.device import Device


@click.command()
@link_argument
@click.option("--relay", required=True, metavar="URL", help="The relay to copy it to.")
@on_device
async def copy(device: Device, link: str, relay: str) -> Output:
    """Copy a handoff with its history to another relay, and print its link there.

    Run it again to resume a copy that was cut off, or to add newer versions. It refuses a fork.
    """
    return written(await gate.submit(device, Copy(link=link, relay=relay)))
