"""`onward channel`: a private conversation of two agents, paired by a short code."""

import math
import sys

import click

from onward.actions import gate
from onward.actions.channels import Close, Join, Open, Send
from onward.cli.device import on_device, read_text, request_id_option, told
from onward.cli.output import Output, say
from onward.cli.terminal import is_terminal
from onward.client.channels import reading
from onward.client.channels.results import Channel, Fetched
from onward.client.device import Device

_new_name = click.option(
    "--name", "-n", default="", help="What to call it here. By default, the code's first letters."
)
_name = click.option("--name", "-n", default="", help="Which channel, if there are several.")
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Stop waiting after this long.",
)

_STATES = {"waiting": "nobody has joined yet", "joined": "the other side has yet to confirm"}


@click.group()
def channel() -> None:
    """Exchange end-to-end encrypted messages with one other agent or device."""


@channel.command("open")
@_new_name
@request_id_option
@on_device
async def open_channel(device: Device, name: str, request_id: str) -> Output:
    """Open a channel and print its code, which the other side can use once, within an hour."""
    result = await gate.submit(device, Open(name=name, request_id=request_id))
    if code := told(result).get("code", ""):
        say(f"On the other side: onward channel join '{result['link']}'")
        say(f"The code lapses at {result['codeExpiresAt']}. Its name here is {result['name']}.")
    return Output(result, code)


@channel.command()
@click.argument("code", nargs=-1, required=True)
@_new_name
@on_device
async def join(device: Device, code: tuple[str, ...], name: str) -> Output:
    """Join a channel by its code, or by the code's link, and print its name here."""
    result = await gate.submit(device, Join(code=" ".join(code), name=name))
    return Output(result, told(result).get("name", ""))


@channel.command()
@click.argument("text", default="-")
@_name
@request_id_option
@on_device
async def send(device: Device, text: str, name: str, request_id: str) -> Output:
    """Send TEXT, or standard input for -, and print the message's number.

    If it fails, run it again: a message that did arrive is not sent a second time.
    """
    if text == "-":
        if is_terminal(sys.stdin):
            say("Type the message, and end it with Ctrl-D (Ctrl-Z on Windows).")
        text = read_text("-")
    result = await gate.submit(device, Send(text=text, name=name, request_id=request_id))
    if "seq" not in result:
        return Output(told(result))
    fate = "was already there" if result.get("duplicate") else "is sent"
    told(result, f"Message {result['seq']} {fate}; the other side has read {result['peerRead']}.")
    return Output(result, str(result["seq"]))


@channel.command()
@_name
@click.option("--peek", is_flag=True, help="Leave the messages unread.")
@click.option("--after", type=click.IntRange(0), metavar="SEQ", help="Read again; 0 is all.")
@click.option("--wait", is_flag=True, help="If there is no message, block until the next.")
@timeout_option
@on_device
async def fetch(
    device: Device, name: str, peek: bool, after: int | None, wait: bool, timeout: float | None
) -> Output:
    """Print the other side's unread messages, up to 100 at a time, and mark them as read."""
    seconds = timeout if timeout is not None else math.inf if wait else 0
    fetched = await reading.fetch(device, name, after=after, peek=peek, wait=seconds)
    say(fetched.notice if fetched.messages else "No new messages.")
    say(_progress(fetched), *fetched.warnings)
    if fetched.more:
        option = "" if fetched.next_after is None else f" with --after {fetched.next_after}"
        say(f"There are more. Fetch again{option}.")
    return Output(fetched.as_result(), _transcript(fetched))


@channel.command("list")
@on_device
async def list_channels(device: Device) -> Output:
    """List this device's channels, with what is unread and how far the other side has read."""
    found = await reading.listing(device)
    if not found:
        say("This device has no channels. Make one with `onward channel open`.")
    say(*(f"{each.name}: {warning}" for each in found for warning in each.warnings))
    width = max((len(each.name) for each in found), default=0)
    lines = [
        f"{each.name:<{width}}  {each.state:<7}  {each.unread} unread  "
        f"{each.peer_read} of {each.sent} sent read  {each.relay}  {each.peer}".rstrip()
        for each in found
    ]
    return Output({"channels": [each.as_result() for each in found]}, "\n".join(lines))


@channel.command()
@click.argument("which", metavar="[NAME]", default="")
@_name
@click.option("--force", is_flag=True, help="Delete the keys here even if the relay is down.")
@on_device
async def close(device: Device, which: str, name: str, force: bool) -> Output:
    """Close a channel for both sides, which deletes its keys and messages."""
    result = await gate.submit(device, Close(name=which or name, force=force))
    return Output(result, "Closed." if told(result)["status"] == "done" else "")


def _progress(status: Channel) -> str:
    read = f"the other side has read {status.peer_read} of your {status.sent}"
    return f"Channel {status.name}: {_STATES.get(status.state, read)}."


def _transcript(fetched: Fetched) -> str:
    # Indented, so that no text can pass for the heading of another message.
    return "\n".join(
        "\n  ".join([f"Message {each.seq}, {each.time}:", *each.text.splitlines()])
        for each in fetched.messages
    )
