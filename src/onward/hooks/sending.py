"""Sending automatic saves to my other devices, if the user has turned that on.

What is sent becomes a version for good, so saves in between must still replace each other.
"""

import asyncio
import time

from onward.client import mine
from onward.client.device import Device
from onward.hooks import failures
from onward.locks import Lock

EVERY_SECONDS = 300
_WAY_SECONDS = 60
_LAST = "sent"


async def send(device: Device, at_once: bool) -> None:
    """One process waits for the next turn to send, and then sends all that was saved by then."""
    keyring = device.keyring
    if not (keyring.folder and is_on(device)):
        return
    if not at_once:
        with Lock(keyring.folder / "sync" / "waiting") as waiting:
            if not waiting.acquire(0):
                return
            due = (keyring.get(mine.KIND, _LAST) or 0) + EVERY_SECONDS
            # In steps, since a laptop's sleep stops this timer and not the clock.
            while 0 < (left := due - time.time()) <= EVERY_SECONDS and is_on(device):
                await asyncio.sleep(min(left, 1))
            keyring.put(mine.KIND, _LAST, time.time())
    if is_on(device):
        from onward.actions.sync.exchange import exchange

        for refusal in (await exchange(device, seconds=_WAY_SECONDS)).failed.values():
            failures.log("sync", refusal)


def is_on(device: Device) -> bool:
    own = mine.own(device.keyring)
    return bool(own and own.auto)
