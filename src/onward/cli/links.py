"""The commands that manage this device's links."""

import click

from onward.actions import gate
from onward.actions.handoffs import Retain
from onward.actions.revoking import Forget
from onward.cli.device import link_argument, on_device, written
from onward.cli.output import Output, say
from onward.client import handoffs
from onward.client.device import Device
from onward.client.relays import LOCAL_ONLY
from onward.core.links import is_loopback
from onward.core.render import UNTRUSTED
from onward.core.retention import parse_retention


@click.command("list")
@on_device
async def list_handoffs(device: Device) -> Output:
    """List the handoffs that this device has created or read.

    Any command takes a reference from the first column in place of the link.
    """
    found = await handoffs.listing(device)
    if not found:
        say("This device knows no handoffs yet. Make one with `onward save FILE`.")
    lines = [
        f"{each.reference:<12}  v{each.version:<4} {'owner' if each.owner else each.access:<5}  "
        f"{each.expires_at:<20}  {each.title}" + (f"  (in {each.space})" if each.space else "")
        for each in found
    ]
    result = {"notice": UNTRUSTED, "handoffs": [each.as_result() for each in found]}
    return Output(result, "\n".join(lines))


@click.command()
@link_argument
@click.option("--view", is_flag=True, help="A link that can read but not write.")
@on_device
async def link(device: Device, link: str, view: bool) -> Output:
    """Print the link for a reference, or a view-only link."""
    shared = await handoffs.link_to(device, link, view)
    say("This link can edit." if shared.access == "edit" else "This link can only view.")
    if is_loopback(shared.relay):
        say(LOCAL_ONLY)
    return Output({"url": shared.url, "access": shared.access}, shared.url)


@click.command()
@link_argument
@click.argument("span")
@on_device
async def retention(device: Device, link: str, span: str) -> Output:
    """Change how long a handoff is kept after its last change (owner only).

    SPAN is 24h, 7d, 30d, any number of days to 365, or never. It prints the new expiry.
    """
    action = Retain(link=link, retention_days=parse_retention(span))
    return written(await gate.submit(device, action), "expiresAt")


@click.command()
@link_argument
@on_device
async def forget(device: Device, link: str) -> Output:
    """Drop a handoff's link from this device, with the memory of its history.

    The handoff stays on its relay, and the next read of its link accepts whatever history is there.
    """
    return Output(await gate.submit(device, Forget(link=link)), "Forgotten.")
