"""The commands that manage this device's links."""

from pathlib import Path

import click

from onward.actions import fetching, gate
from onward.actions.handoffs import Retain
from onward.actions.revoking import Forget
from onward.actions.rotating import Rotate
from onward.cli.device import link_argument, on_device, written
from onward.cli.output import Output, say, wants_json
from onward.client import handoffs, mine
from onward.client.device import Device
from onward.client.listing import listing
from onward.core.links import is_loopback
from onward.core.render import UNTRUSTED
from onward.core.results import Listed
from onward.core.retention import parse_retention


@click.command("list")
@click.option("--here", is_flag=True, help="Only those of this folder's project.")
@click.option("--search", metavar="WORDS", default="", help="Only those with all these words.")
@on_device
async def list_handoffs(device: Device, here: bool, search: str) -> Output:
    """List the handoffs that you have created or read, on this device or a paired one.

    Any command takes a reference from the first column in place of the link.
    """
    await fetching.fetch(device, fetching.LIST_SECONDS, Path.cwd() if here else None)
    found = await listing(device, here=Path.cwd() if here else None, search=search or None)
    if not found and (here or search):
        say("No handoff matches. `onward list` shows them all.")
    elif not found:
        say("This device knows no handoffs yet. Make one with `onward save FILE`.")
    if wants_json():
        return Output({"notice": UNTRUSTED, "handoffs": found})
    return Output(None, "\n".join(map(_line, found)))


def _line(row: Listed) -> str:
    space = row.space and f"in {row.space}"
    branch = row.branch and f"on {row.branch}"
    facts = ", ".join(filter(None, [row.project, branch, row.agent, row.device, row.age]))
    rival = row.rival and f"written apart from {row.rival}"
    return (
        f"{row.reference:<12}  v{row.version:<4} {'owner' if row.owner else row.access:<5}  "
        f"{row.expires_at:<20}  {row.title}"
    ) + "".join(f"  ({each})" for each in (space, facts, rival) if each)


@click.command()
@link_argument
@click.option("--view", is_flag=True, help="A link that can read but not write.")
@on_device
async def link(device: Device, link: str, view: bool) -> Output:
    """Print the link for a reference, or a view-only link."""
    shared = await handoffs.link_to(device, link, view)
    say("This link can edit." if shared.access == "edit" else "This link can only view.")
    if is_loopback(shared.relay):
        say(mine.local_only(device.keyring))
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
@click.option(
    "--up-to",
    type=click.IntRange(1),
    metavar="VERSION",
    help="Keep the history to this version, and delete the rest for good.",
)
@on_device
async def rotate(device: Device, link: str, up_to: int | None) -> Output:
    """Replace a leaked link with a new one, and revoke the old one (owner only).

    The history is kept, but this device signs it anew, so its seals and authors change. If it is
    interrupted, run it again.
    """
    return written(await gate.submit(device, Rotate(link=link, up_to=up_to)))


@click.command()
@link_argument
@on_device
async def forget(device: Device, link: str) -> Output:
    """Drop a handoff's link from this device, with the memory of its history.

    The handoff stays on its relay, and the next read of its link accepts whatever history is there.
    """
    return Output(await gate.submit(device, Forget(link=link)), "Forgotten.")
