"""This device's settings, and its choice of relay."""

import os
from typing import Any

import click
import msgspec

from onward.actions.gate import submit
from onward.actions.settings import Configure, UseRelay
from onward.cli.device import on_device
from onward.cli.output import Output, say
from onward.client.device import Device


@click.command()
@click.option("--retention", metavar="SPAN", help="For new handoffs: 24h, 7d, 30d, ... or never.")
@click.option(
    "--gate",
    type=click.Choice(["on", "off"]),
    help="Hold every write not made at a terminal for approval. Off needs a terminal.",
)
@click.option("--name", help="The author that your versions record.")
@click.option(
    "--conversation",
    type=click.Choice(["on", "off"]),
    help="Whether a captured transcript brings all that was said in it.",
)
@on_device
async def settings(
    device: Device, gate: str | None, conversation: str | None, **given: Any
) -> Output:
    """Show this device's settings, changing those given."""
    approval = gate == "on" if gate else None
    attaches = conversation == "on" if conversation else None
    await submit(device, Configure(require_approval=approval, conversation=attaches, **given))
    live = device.settings
    if gate == "on":
        say("The gate restrains tools. It cannot restrain an agent that has a shell.")
    lines = [
        f"retention  {f'{live.retention_days}d' if live.retention_days else 'never'}",
        f"gate       {'on' if live.require_approval else 'off'}",
        f"name       {live.name or '(none)'}",
        f"relay      {device.chosen_relay or 'embedded'}",
        f"capture    {'with' if live.conversation else 'without'} the conversation",
    ]
    shown = msgspec.to_builtins(live) | {"relay": device.chosen_relay or ""}
    return Output({"status": "ok", "settings": shown}, "\n".join(lines))


@click.group()
def relay() -> None:
    """Choose where new handoffs go."""


@relay.command()
@click.argument("url")
@on_device
async def use(device: Device, url: str) -> Output:
    """Check that URL is a relay, and send new handoffs there.

    `embedded` goes back to this machine.
    """
    chosen = (await submit(device, UseRelay(address=None if url == "embedded" else url)))["relay"]
    if os.environ.get("ONWARD_RELAY"):
        say("ONWARD_RELAY is set, and wins over this choice until you unset it.")
    if chosen:
        say("That relay will see sizes, times and addresses, and no text but that of codes.")
    return _relay(chosen)


@relay.command()
@on_device
async def show(device: Device) -> Output:
    """Print where new handoffs go."""
    return _relay(device.chosen_relay)


def _relay(url: str | None) -> Output:
    return Output({"status": "ok", "relay": url or ""}, url or "embedded")
