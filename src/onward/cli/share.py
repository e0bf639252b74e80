"""`onward share`."""

import click

from onward.actions import gate
from onward.actions.action import Plan
from onward.actions.sharing import Share
from onward.cli import picker, previews
from onward.cli.device import link_argument, on_device, written
from onward.cli.output import Output, say
from onward.cli.terminal import can_ask
from onward.client.device import Device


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
    action = Share(link=link, sections=sections, retention=expires)
    if dry_run:
        return await previews.dry_run(device, action)

    async def confirm(plan: Plan) -> None:
        text = (await previews.preview(device, plan)).text
        if can_ask() and not yes:
            picker.confirm(text, plan.remarks, "Make a separate handoff of this?")
        else:
            say(f"{text}\n")

    return written(await gate.submit(device, action, confirm))
