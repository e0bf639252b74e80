"""`onward mcp`."""

import asyncio

import click

from onward.cli.device import on_device
from onward.client.device import Device
from onward.home import MCP_ANSWERS, find_home
from onward.tool_groups import groups_in


@click.command()
@click.option("--agent", metavar="NAME", default="", help="Act as this agent of yours in spaces.")
@click.option(
    "--tools",
    "groups",
    metavar="GROUPS",
    type=groups_in,
    help="List only these, with shorter schemas: handoffs, codes, channels, tasks.",
)
@on_device
async def mcp(device: Device, agent: str, groups: tuple[str, ...] | None) -> None:
    """Serve the agent tools over MCP, on standard input and output."""
    from onward.tools.replay import Wire

    wire = Wire(find_home() / MCP_ANSWERS, [agent, groups, device.settings])
    replayed = wire.replay_in_thread()
    # The SDK takes seconds to import, and agents do not wait that long for their tools.
    from onward.tools.stdio import serve

    await asyncio.wrap_future(replayed)
    await serve(device.acting_as("mcp", agent), groups, wire)
