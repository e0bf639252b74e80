"""Checking a device's set-up. Each finding that is not `ok` ends with what to do."""

import os
import stat
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Literal

from onward.actions import gate
from onward.client.device import Device
from onward.client.known import recall_all
from onward.core.links import is_loopback
from onward.core.refusal import Refusal
from onward.core.results import Result
from onward.core.text import counted
from onward.core.wire import NO_LOG, NewSlot, Range
from onward.home import DATABASE, KEYRING, find_home


class Finding(Result, frozen=True):
    """A `problem` stops Onward from working; a `warning` stops a part of it, or is a risk."""

    check: str
    status: Literal["ok", "warning", "problem"]
    message: str


async def check_device() -> AsyncIterator[Finding]:
    """For the home and relay that the environment names. Nothing is stored on any relay."""
    home = find_home()
    try:
        device = Device.open("cli")
    except OSError as error:
        advice = "Set ONWARD_HOME to a folder that you can write to."
        yield Finding("home", "problem", f"{home} cannot be used ({error.strerror}). {advice}")
        return
    except Refusal as refusal:
        if refusal.reason == "invalid_relay":
            yield Finding("relay", "problem", f"ONWARD_RELAY: {refusal.message}")
        else:
            yield Finding("keyring", "problem", refusal.message)
        return
    try:
        yield _home(home)
        for finding in _keyring(device):
            yield finding
        if (home / DATABASE).exists():
            yield await _database(device, home / DATABASE)
        yield await _relay(device)
    except Refusal as refusal:
        yield Finding("keyring", "problem", refusal.message)
    finally:
        await device.aclose()


def _home(home: Path) -> Finding:
    keyring = home / KEYRING
    if locked := [path for path in (home, keyring) if not os.access(path, os.W_OK)]:
        return Finding("home", "problem", f"You cannot write to {locked[0]}. Make it yours.")
    # Elsewhere the mode says nothing of who may read.
    if os.name == "posix" and keyring.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        message = f"The keyring is open to other users. Run `chmod 600 {keyring}`."
        return Finding("home", "warning", message)
    return Finding("home", "ok", str(home))


def _keyring(device: Device) -> Iterator[Finding]:
    live = sum(not each.gone for each in recall_all(device.keyring))
    yield Finding("keyring", "ok", f"It knows {counted(live, 'handoff')}.")
    if held := len(gate.held(device)):
        message = f"It holds {counted(held, 'write')}. Run `onward approve` at a terminal."
        yield Finding("gate", "warning", message)
    elif device.settings.require_approval:
        yield Finding("gate", "ok", "On: a person approves each agent's write.")
    else:
        yield Finding("gate", "ok", "Off: agents write without asking.")


async def _database(device: Device, path: Path) -> Finding:
    try:
        await (await device.own_relays.embedded()).read(NO_LOG, "", Range())
    except Refusal as refusal:
        if refusal.reason != "not_found":
            advice = "If it is damaged, restore it from a backup, or move it away to start afresh."
            return Finding("database", "problem", f"{refusal.message} {advice}")
    return Finding("database", "ok", str(path))


async def _relay(device: Device) -> Finding:
    if (url := device.chosen_relay) is None:
        return Finding(
            "relay",
            "ok",
            "Embedded, so links work on this machine only. `onward relay use URL` shares them.",
        )
    source = "ONWARD_RELAY" if device.relay else "`onward relay use`"
    try:
        await device.own_relays.remote(url).check()
        # An empty code is always refused, and a missing token or a spent limit comes first.
        await (await device.relays.at(url))[1].put_slot(NewSlot("code", "", 1))
    except Refusal as refusal:
        if "CERTIFICATE_VERIFY_FAILED" in refusal.message:
            message = (
                f"The certificate of {url} is not trusted, has expired or is for another name. "
                "If your organisation issued it, set SSL_CERT_FILE to its CA's certificate."
            )
            return Finding("relay", "problem", message)
        if refusal.reason != "invalid_input":
            message = f"{refusal.message} (The relay was chosen by {source}.)"
            return Finding(
                "relay", "warning" if refusal.reason == "rate_limited" else "problem", message
            )
    if url.startswith("http:") and not is_loopback(url):
        message = f"{url} is plain HTTP, where browsers cannot open links. Use its https address."
        return Finding("relay", "warning", message)
    return Finding("relay", "ok", f"{url} answers and lets you create; chosen by {source}.")
