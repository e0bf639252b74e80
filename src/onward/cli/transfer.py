"""`onward send` and `onward receive`: a live link moves between devices by a short code."""

import math

import click

from onward.actions import transfer
from onward.cli.channels import timeout_option
from onward.cli.device import link_argument, on_device, told
from onward.cli.output import Output, say, show
from onward.client.device import Device
from onward.client.known import reference_of


@click.command()
@link_argument
@click.option("--view", is_flag=True, help="Send a link that can read but not write.")
@timeout_option
@on_device
async def send(device: Device, link: str, view: bool, timeout: float | None) -> Output | None:
    """Print a code that moves LINK to another device, and send it once the code is entered.

    The relay cannot read the link. If this is interrupted, run it again: the code stays the same.
    """
    result = await transfer.offer(device, link, view)
    if result["status"] == "pending":
        return Output(told(result))
    say(*result.get("warnings", ()))
    # The code is the result, and it is needed before the waiting can end.
    show(Output(result, result.get("code", "")))
    if url := result.get("link"):
        say(f"On the other device, open {url} or run: onward receive '{url}'", "Waiting for it…")
    say(*await transfer.deliver(device, result["name"], math.inf if timeout is None else timeout))
    say("The link is sent.")
    return None


@click.command()
@click.argument("code", nargs=-1, required=True)
@timeout_option
@on_device
async def receive(device: Device, code: tuple[str, ...], timeout: float | None) -> Output:
    """Print the link that `onward send`, or a page's "Send to another device", offers by CODE.

    If this is interrupted, run it again with the same code.
    """
    result = await transfer.accept(device, " ".join(code))
    if result["status"] == "pending":
        return Output(told(result))
    say("Waiting for the other device…")
    link = await transfer.receive(device, result["name"], math.inf if timeout is None else timeout)
    say("This link can edit." if link.access == "edit" else "This link can only view.")
    result = {"url": link.url, "access": link.access, "reference": reference_of(link)}
    return Output(result, link.url)
