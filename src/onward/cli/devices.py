"""`onward devices`."""

import os
import re

import click

from onward.actions import fetching, gate
from onward.actions.devices import AddDevice, JoinDevices, MakeRecovery, RemoveDevice, Restore
from onward.actions.sync import choices, results
from onward.cli.device import FILE, on_device, read_text
from onward.cli.output import Output, say
from onward.cli.terminal import can_ask
from onward.client import mine
from onward.client.device import Device
from onward.client.files import replacing
from onward.core.state import Json
from onward.core.text import counted, excerpt

_FILE = """\
Onward recovery file, format 1. Whoever has it can read and change all your handoffs.
On a new machine, run: onward devices restore FILE

phrase: {phrase}
relay: {relay}
"""
_PATH = re.compile(r"[.~/]\S{1,200}|\S{1,40}\.txt")
_RELAY_LINE = re.compile(r"^relay:[ \t]*(\S*)", re.M)

_name_option = click.option(
    "--name", "--as", "name", default="", help="This device's name. Default: the machine's."
)


@click.group()
def devices() -> None:
    """Pair your own machines, so that they share your handoffs and spaces."""


@devices.command()
@_name_option
@on_device
async def add(device: Device, name: str) -> Output:
    """Print an invitation for another device of yours. It needs no relay, and works once."""
    made = await gate.submit(device, AddDevice(name=name))
    say(
        f"Whoever has this before {made['expiresAt']} becomes one of your devices, and gets all "
        f"that {made['name']} syncs. Keep it private.",
        "On the other device, run: onward devices join INVITATION",
        *made["warnings"],
    )
    if not any(row["kind"] == "recovery" for row in results.devices(device)):
        say("`onward devices recovery` makes a phrase for the day that every device is lost.")
    return Output(made, made["invitation"])


@devices.command()
@click.argument("invitation", nargs=-1)
@_name_option
@on_device
async def join(device: Device, invitation: tuple[str, ...], name: str) -> Output:
    """Become one of your devices. Take an INVITATION only from yourself: its maker gets your work.

    With none, or -, it asks, which keeps the invitation out of the shell's history.
    """
    text = _given(invitation, "Invitation")
    made = await gate.submit(device, JoinDevices(invitation=text, name=name))
    say(f"This device, {made['name']}, shares its work with {made['inviter']}.", *made["warnings"])
    return Output(made, made["name"])


@devices.command("list")
@on_device
async def list_devices(device: Device) -> Output:
    """List your devices, open invitations and recovery phrase, and the ways between them."""
    await fetching.fetch(device, fetching.LIST_SECONDS)
    rows, own = results.devices(device), mine.own(device.keyring)
    chosen = choices.chosen(device, own) if own else {}
    ways = [choices.label_of(name, clone) for name, clone in chosen.items()]
    if not own:
        say("This device is paired with no other. `onward devices add` invites one.")
    elif ways:
        say(f"Work travels through {' and '.join(ways)}.")
    width = max((len(row["name"]) for row in rows), default=0)
    lines = [f"{row['name']:<{width}}  {_about(row)}".rstrip() for row in rows]
    return Output({"devices": rows, "ways": ways, "auto": bool(own and own.auto)}, "\n".join(lines))


def _about(row: Json) -> str:
    if row["kind"] == "invitation":
        return f"not yet seen to be used; expires {row['expiresAt']}"
    facts = ["this device" if row["this"] else "", row.get("since") and f"since {row['since']}"]
    return ", ".join(filter(None, facts))


@devices.command()
@click.argument("name")
@on_device
async def remove(device: Device, name: str) -> Output:
    """Send nothing further to a device, an invitation or the recovery phrase.

    It prints the handoffs whose links the device still holds.
    """
    made = await gate.submit(device, RemoveDevice(name=name))
    held = made["stillHeld"]
    say(f"{made['removed']} is removed.", *made["warnings"])
    if held:
        say(f"Its holder may have the links of {counted(len(held), 'handoff')}, and their text.")
    if any(each["live"] for each in held):
        say(
            "It can still read, change and revoke those on a relay, until you `onward rotate` each."
        )
    lines = (
        f"{each['reference']}  {'on a relay ' if each['live'] else 'a copy only'}  "
        + excerpt(each["title"], 120)
        for each in held
    )
    return Output(made, "\n".join(lines))


@devices.command()
@click.option("-o", "--output", type=FILE, help="Write a recovery file, and print no phrase.")
@on_device
async def recovery(device: Device, output: str | None) -> Output:
    """Make a phrase that restores your handoffs and spaces if every device is lost.

    It takes the place of any earlier phrase, and is shown only now.
    """
    if output and output != "-":
        # Opened first, so that a bad path does not cost the earlier phrase.
        with replacing(output) as file:
            made = await gate.submit(device, MakeRecovery())
            file.write(_FILE.format(phrase=made.pop("phrase"), relay=made["relay"]).encode())
        made["file"] = output
    else:
        made = await gate.submit(device, MakeRecovery())
    say(
        "Keep this phrase private, and off your devices: it opens all that they sync from now on.",
        f"To restore, you also need the relay's address: {made['relay']}" if made["relay"] else "",
        "The earlier phrase opens nothing further." if made["replaced"] else "",
        *made["warnings"],
    )
    return Output(made, made.get("phrase") or made["file"])


@devices.command()
@click.argument("words", metavar="[PHRASE | FILE]", nargs=-1)
@click.option("--relay", metavar="URL", default="", help="The relay that your devices used.")
@_name_option
@on_device
async def restore(device: Device, words: tuple[str, ...], relay: str, name: str) -> Output:
    """Become one of your devices by the recovery phrase or file. With neither, or -, it asks."""
    text = _given(words, "Recovery phrase")
    in_file = found[1] if (found := _RELAY_LINE.search(text)) else ""
    made = await gate.submit(device, Restore(phrase=text, name=name, relay=relay or in_file))
    say(
        f"This device, {made['name']}, has your recovery phrase.",
        *made["warnings"],
        "Sync every project before you remove the lost devices: what they left counts only "
        "until then.",
    )
    return Output(made, made["name"])


def _given(words: tuple[str, ...], what: str) -> str:
    """The words themselves, the file that they name, or what is typed or piped in."""
    if words in ((), ("-",)):
        return click.prompt(what, hide_input=True, err=True) if can_ask() else read_text("-")
    text = " ".join(words)
    # Unlike Path's, these never raise for a text that cannot be a file's name.
    path = os.path.expanduser(text)  # noqa: PTH111
    return read_text(path) if os.path.exists(path) or _PATH.fullmatch(text) else text  # noqa: PTH110
