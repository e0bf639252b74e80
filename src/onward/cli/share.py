"""`onward share`."""

import click

from onward.api import documents, sharing
from onward.cli import picker
from onward.cli.device import link_argument, on_device, written
from onward.cli.output import Output, say
from onward.cli.terminal import can_ask
from onward.client.device import Device
from onward.core.operations import new_state
from onward.core.render import render_state


@click.command()
@link_argument
@click.option(
    "--only",
    "sections",
    metavar="SECTIONS",
    multiple=True,
    required=True,
    help="The sections to share, such as objective,constraints,tasks.",
)
@click.option("--dry-run", is_flag=True, help="Print what would be shared and store nothing.")
@click.option("--yes", "-y", is_flag=True, help="At a terminal, do not ask first.")
@click.option("--expires", metavar="SPAN", help="24h, 7d, 30d, any days to 365, or never.")
@on_device
async def share(
    device: Device,
    link: str,
    sections: tuple[str, ...],
    dry_run: bool,
    yes: bool,
    expires: str | None,
) -> Output:
    """Make a separate handoff of some sections, for someone who should see less.

    It has its own link and no history, and later versions of LINK do not reach it.
    """
    document = await sharing.extract(device, link, sections)
    state = new_state(document.state, document.carried)
    preview, remarks = render_state(state), documents.remarks_on(document)
    if dry_run:
        for remark in (*remarks, "This was a dry run: nothing was stored."):
            say(remark)
        return Output(state, preview, markdown=True)
    if can_ask() and not yes:
        picker.confirm(preview, remarks, "Make a separate handoff of this?")
    else:
        say(f"{preview}\n")
    return written(await documents.save(device, document, expires))
