"""What the commands of `onward task` share."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any

import click

from onward.cli.device import on_device
from onward.cli.output import Output
from onward.cli.space_rules import space_option
from onward.client.device import Device


def as_member(function: Callable[..., Awaitable[Output | None]]) -> Callable[..., None]:
    @click.option("--agent", metavar="NAME", default="", help="Act as this agent of yours.")
    @space_option
    @on_device
    @functools.wraps(function)
    async def command(device: Device, agent: str, **arguments: Any) -> Output | None:
        return await function(device.acting_as(device.origin, agent), **arguments)

    return command


task_argument = click.argument("task_id", metavar="TASK")
