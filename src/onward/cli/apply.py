"""`onward apply`."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

import click

from onward.checkout import patches
from onward.checkout.offer import Offer, recover
from onward.checkout.workspace import OLDER, changes_in
from onward.cli.device import link_argument, on_device
from onward.cli.output import Output, say
from onward.cli.terminal import can_ask, show_whole
from onward.client import handoffs
from onward.client.device import Device
from onward.core.refusal import Refusal
from onward.core.render import UNTRUSTED
from onward.core.results import Handoff
from onward.core.state import Json


def apply_options(function: Callable[..., None]) -> Callable[..., None]:
    for names, text in (
        (["--dry-run"], "Print the changes, check them and apply nothing."),
        (["--yes", "-y"], "Apply without asking."),
        (["--worktree"], "Open them in a new worktree beside this checkout."),
    ):
        function = click.option(*names, is_flag=True, help=text)(function)
    return function


@click.command()
@link_argument
@apply_options
@click.option("--version", type=click.IntRange(1), help="An earlier version's changes.")
@on_device
async def apply(
    device: Device, link: str, worktree: bool, yes: bool, dry_run: bool, version: int | None
) -> Output:
    """Show the changes that a handoff carries, then apply them to this checkout.

    All are applied or none, and never over edits that their sender has not had. Unpushed commits
    become commits on the sender's branch; uncommitted work stays uncommitted. If it is
    interrupted, run it again. Prints the checkout's folder.
    """
    return await applied(device, link, version, worktree, yes, dry_run)


async def applied(
    device: Device, link: str, version: int | None, worktree: bool, yes: bool, dry_run: bool
) -> Output:
    handoff = await handoffs.read(device, link, version)
    offer = await offered(device, link, handoff, worktree, dry_run)
    if dry_run:
        _list(offer)
        diff = offer.diff
        return Output({"notice": UNTRUSTED} | offer.as_result("shown") | {"diff": diff}, diff)
    if not (yes or can_ask() or offer.is_applied):
        _show(offer)
        raise Refusal(
            "needs_confirmation",
            "Nothing was applied, since there is no terminal to ask at. To apply what is shown, "
            "run this again with --yes.",
        )
    if not accept(offer, yes):
        raise Refusal("declined", "Nothing was applied.")
    return Output(offer.as_result("done"), str(offer.folder))


async def offered(
    device: Device, link: str, handoff: Handoff, worktree: bool, dry_run: bool = False
) -> Offer:
    for line in [] if dry_run else recover(Path.cwd()):
        say(line)
    if not (item := changes_in(cast(Json, handoff.state))):
        raise Refusal(
            "no_changes",
            f"Version {handoff.version} of this handoff carries no changes. Ask its sender to "
            "save it with `--with-changes`, or name an earlier version with `--version`.",
        )
    async with handoffs.reading(device, link) as reader:
        changes = patches.decode(await reader.attachment(str(item.get("sha256"))))
    offer = Offer(changes, Path.cwd(), handoff.seal if worktree else "")
    offer.warnings += [OLDER] if item.get("caveat") else []
    return offer


def accept(offer: Offer, yes: bool) -> bool:
    """Show the changes and apply them, unless the person declines."""
    if offer.is_applied:
        offer.apply()
        _list(offer)
        return True
    if yes:
        _list(offer)
    else:
        _show(offer)
        if not click.confirm("Apply them?", err=True):
            return False
    offer.apply()
    if offer.way_back:
        say(offer.way_back)
    say("Applied." if offer.is_whole else "Applied, but not whole: see above.")
    return True


def _show(offer: Offer) -> None:
    show_whole(offer.diff)
    _list(offer)


def _list(offer: Offer) -> None:
    if offer.is_applied:
        say("\n".join(["This checkout already has these changes.", *offer.warnings]))
        return
    rows = [*(f"commit {each}" for each in offer.commits), *offer.files]
    say(f"Incoming changes, to read before you run them: {offer.summary}.")
    say("\n".join([*(f"  {row}" for row in rows), *offer.warnings]))
