"""`onward sync`."""

from pathlib import Path

import click

from onward.actions import gate
from onward.actions.devices import NO_WAY, paired
from onward.actions.sync import exchange, results
from onward.actions.ways import ChooseWays
from onward.cli.device import on_device
from onward.cli.output import Output, say
from onward.cli.terminal import can_ask
from onward.client.device import Device
from onward.core.refusal import Refusal
from onward.core.text import counted


@click.command()
@click.option(
    "--git",
    "remote",
    metavar="[REMOTE]",
    is_flag=False,
    flag_value="",
    help="From now on, carry this project's handoffs through its git remote, encrypted.",
)
@click.option("--no-git", is_flag=True, help="Stop using this project's remote.")
@click.option("--relay", metavar="URL", help="From now on, carry all handoffs through this relay.")
@click.option("--no-relay", is_flag=True, help="Stop using a relay for this.")
@click.option(
    "--auto/--no-auto",
    default=None,
    help="Whether what `onward setup --auto` saves is sent in the background.",
)
@on_device
async def sync(
    device: Device,
    remote: str | None,
    no_git: bool,
    relay: str | None,
    no_relay: bool,
    auto: bool | None,
) -> Output:
    """Exchange handoffs and spaces with your other devices now, by every way that you chose."""
    if (no_git and remote is not None) or (no_relay and relay):
        raise click.UsageError("Choose a way or stop using it, not both.")
    if no_git or no_relay or (remote, relay, auto) != (None, None, None):
        folder = str(Path.cwd())
        choice = ChooseWays(
            folder=folder, remote=remote, no_git=no_git, relay=relay, no_relay=no_relay, auto=auto
        )
        chosen = await gate.submit(device, choice)
        _tell_of(choice, chosen["remote"])
        if remote is None and not relay:
            return Output({"status": "done"})
    paired(device)
    device.keyring.require_writable()
    report = await exchange.exchange(device, prompts=can_ask())
    if not report.ways:
        raise Refusal("no_way", NO_WAY)
    result = results.outcome(device, report)
    result["warnings"] += results.no_way_to(device, Path.cwd())
    say(*result["warnings"])
    summary = (
        f"Sent {counted(len(report.sent), 'handoff')} and received {len(result['received'])}"
        + (f", and dropped {len(report.revoked)} that you revoked" if report.revoked else "")
        + f", through {' and '.join(result['ways'])}."
    )
    if report.failed:
        say(summary if result["ways"] else "")
        failures = [f"through {report.ways[name]}. {why}" for name, why in report.failed.items()]
        reason = next(iter(report.failed.values())).reason
        raise Refusal(reason, "Could not sync " + "\nNor ".join(failures))
    return Output(result, summary)


def _tell_of(choice: ChooseWays, remote: str) -> None:
    if remote:
        say(
            f"This project's handoffs now travel through {remote}, encrypted, under "
            "refs/onward-sync/. It sees their sizes and times, and may keep what is deleted."
        )
    if choice.no_git:
        say("This project's remote is no longer used. What was sent stays there, encrypted.")
    if choice.no_relay:
        say("No relay carries your devices' work now. What was sent stays there, encrypted.")
    if choice.auto:
        say("What `onward setup --auto` saves is now sent to your devices in the background.")
    elif choice.auto is not None:
        say("Nothing is sent in the background now. `onward sync` sends.")
