"""Moving a handoff's live link to another device, over a channel that carries nothing else."""

import contextlib
from typing import Self

from msgspec.structs import replace

from onward.actions import channels, gate
from onward.actions.action import OnHandoff
from onward.client import handoffs
from onward.client.channels import reading, records
from onward.client.channels.connection import Connection, connected
from onward.client.channels.records import Record
from onward.client.channels.results import ChannelReceipt
from onward.client.device import Device
from onward.client.known import remember
from onward.client.waiting import Wait
from onward.core import pairing
from onward.core.links import EMBEDDED_RELAY, Link, parse_link
from onward.core.refusal import Refusal
from onward.core.spans import DAY
from onward.core.state import Json, title_of


class SendLink(OnHandoff, kw_only=True):
    """Makes the code. Approving it approves the link's sending, which `deliver` does."""

    kind = "send_link"

    view_only: bool = False

    async def plan(self, device: Device) -> Self:
        return replace(self, link=(await handoffs.link_to(device, self.link, self.view_only)).url)

    async def preview(self, device: Device) -> str:
        link, title = await self._checked(device)
        return f"Show a code that gives another device the {link.access} link of “{title}”."

    async def perform(self, device: Device, nonce: bytes) -> Json:
        link, _ = await self._checked(device)
        # On the link's own relay, which the other device has to reach in any case.
        in_process = await device.relays.holding(link) is not device.own_relays.remote(link.relay)
        where = None if in_process and link.relay == EMBEDDED_RELAY else link.relay
        opened = await channels.open_channel(device, where, carries=link.url)
        message = "Enter the code on the other device. `onward send LINK` then sends the link."
        return opened.as_result() | {"message": message}

    async def _checked(self, device: Device) -> tuple[Link, str]:
        async with handoffs.reading(device, self.link) as reader:
            return reader.link, title_of((await reader.snapshot()).state)


async def offer(device: Device, link: str, view_only: bool) -> Json:
    """The code for a link: the one that an interrupted command left, or else a new one."""
    url = (await handoffs.link_to(device, link, view_only)).url
    for record in records.recall_all(device.keyring):
        if record.carries == url and await _is_live(device, record):
            code = record.code and pairing.parse_code(record.code)._replace(relay=record.relay)
            shown = {"code": code.text, "link": code.link} if code else {}
            return ChannelReceipt(status="created", name=record.name).as_result() | shown
    return await gate.submit(device, SendLink(link=link, view_only=view_only))


async def _is_live(device: Device, record: Record) -> bool:
    try:
        async with connected(device, record):
            return True
    except Refusal:
        if records.recall(device.keyring, record.name):
            raise
        return False


async def deliver(device: Device, name: str, wait: float) -> tuple[str, ...]:
    """Wait for the other device and send it the link. Returns what the sender should know."""
    record, waiting = await reading.choose(device, name), Wait(device.warn, wait)
    async with connected(device, record, sync=False) as connection:
        await waiting.outlast(connection.sync)
        while connection.last is None:
            await _news(connection, waiting, "Nobody has entered the code yet")
        await waiting.outlast(lambda: _send_link(connection))
    records.forget(device.keyring, record)
    return connection.status().warnings


async def _send_link(connection: Connection) -> None:
    await connection.sync()  # An earlier try may have got there.
    if not connection.own.sent:
        # The receiver closes the channel. If it never comes back, the relay clears it away.
        await connection.retain(DAY)
        await channels.send(connection, connection.record.carries.encode())


async def accept(device: Device, code: str) -> Json:
    """Join by the code that `offer` gave, unless an interrupted command has joined already."""
    join = channels.Join(code=code)
    if record := (await join.plan(device)).earlier(device):
        return ChannelReceipt(status="done", name=record.name).as_result()
    return await gate.submit(device, join)


async def receive(device: Device, name: str, wait: float) -> Link:
    """Wait for the link on a channel that was just joined, and close that."""
    record, waiting = await reading.choose(device, name), Wait(device.warn, wait)
    if not record.flags & pairing.CARRIES_LINK:
        raise Refusal(
            "not_a_link",
            f"That code opens a channel and carries no link. You have joined it as “{name}”: "
            "use `onward channel fetch`, `send` or `close`.",
        )
    async with connected(device, record, sync=False) as connection:
        await waiting.outlast(connection.sync)
        while not connection.peer.sent:
            await _news(connection, waiting, "The other device has not sent the link yet")
        fetched = await waiting.outlast(lambda: reading.take(connection, after=0, peek=True))
        link = parse_link(fetched.messages[0].text)
        # Kept before the channel goes, so that no failure from here on can lose it.
        remember(device.keyring, link)
        with contextlib.suppress(Refusal):
            await connection.delete()
    records.forget(device.keyring, record)
    # For its title in `onward list`. The link is the result even if it cannot be read now.
    with contextlib.suppress(Refusal):
        await handoffs.read(device, link.url)
    return link


async def _news(connection: Connection, waiting: Wait, lacking: str) -> None:
    if not waiting.left:
        raise Refusal("timeout", f"{lacking}. Run the same command again to go on waiting.")
    await waiting.outlast(lambda: connection.wait(waiting.left))
