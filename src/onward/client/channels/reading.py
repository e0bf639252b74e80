"""Finding a device's channels, and fetching their messages."""

import asyncio
import math
from collections.abc import AsyncIterator

from msgspec.structs import asdict, replace

from onward.client.channels import records
from onward.client.channels.connection import Connection, connected
from onward.client.channels.records import Record
from onward.client.channels.results import Channel, Fetched, Message
from onward.client.device import Device
from onward.client.waiting import Wait
from onward.core import messages, pairing
from onward.core.messages import ANSWER_SEQ, Entry, Tally
from onward.core.paging import json_size, largest
from onward.core.refusal import Refusal
from onward.core.render import UNTRUSTED
from onward.core.text import excerpt, iso_time

# One fetch holds this much unless its caller asks for less, which is always a whole message.
PAGE_BYTES = 8 * messages.MAX_MESSAGE_BYTES
PAGE_MESSAGES = 100
# Entries asked for at once. It bounds what a small page downloads without showing it.
_STRIDE = 32


async def adopt(device: Device, key: str) -> str:
    """Make a channel known to a hosted device by its key, and return its name there."""
    end = pairing.parse_key(key)
    relay, _ = await device.relays.at(None)
    record = Record(name="hosted", log_id=end.log.id, relay=relay, key=end.key)
    return records.add(device.keyring, record).name


async def choose(device: Device, name: str = "") -> Record:
    """The channel with this name, or else the only one."""
    if name and (record := records.recall(device.keyring, name)):
        return record
    if not name and len(_conversations(device)) > 1:
        await listing(device)  # Those that are over must not make the choice ambiguous.
    found = _conversations(device)
    if len(found) == 1 and not name:
        return found[0]
    if not found:
        raise Refusal("no_channel", "This device has no open channel. Open one, or join one.")
    raise Refusal(
        "unknown_channel" if name else "several_channels",
        f"This device has no channel named “{excerpt(name, 40)}”. Give one of these names."
        if name
        else "This device has several channels. Give the name of one.",
        names=[record.name for record in found],
    )


def _conversations(device: Device) -> list[Record]:
    known = records.recall_all(device.keyring)
    return [record for record in known if not record.flags & pairing.CARRIES_LINK]


async def listing(device: Device) -> list[Channel]:
    """Every channel. One that cannot be used has the reason as its state."""

    async def look(record: Record) -> Channel:
        try:
            async with connected(device, record) as connection:
                return connection.status()
        except Refusal as refusal:
            return Channel(
                state=refusal.reason,
                name=record.name,
                relay=record.relay,
                peer_hosted=False,
                sent=0,
                peer_read=0,
                unread=0,
                expires_at="",
                warnings=(refusal.message,),
            )

    return await asyncio.gather(*map(look, records.recall_all(device.keyring)))


async def fetch(
    device: Device,
    name: str = "",
    *,
    after: int | None = None,
    peek: bool = False,
    wait: float = 0,
    offset: int | None = None,
    budget: int = PAGE_BYTES,
) -> Fetched:
    """The unread messages, or those after number `after`. It waits `wait` seconds for one."""
    if min(after or 0, offset or 0, wait) < 0 or math.isnan(wait):
        raise Refusal("invalid_input", "`after` and `wait` cannot be negative. Give 0 or more.")
    waiting = Wait(device.warn, wait)
    async with connected(device, await choose(device, name), sync=False) as connection:
        await waiting.outlast(connection.sync)
        while waiting.left and connection.peer.sent <= (
            connection.own.read if after is None else after
        ):
            await waiting.outlast(lambda: connection.wait(waiting.left))
        return await waiting.outlast(lambda: take(connection, after, peek, offset, budget))


async def take(
    connection: Connection,
    after: int | None = None,
    peek: bool = False,
    offset: int | None = None,
    budget: int = PAGE_BYTES,
) -> Fetched:
    """One page of the peer's messages. Unless it is a `peek`, the peer is told that it was read."""
    start = connection.own.read if after is None else after
    if offset is None:
        # A reader that takes whole messages starts a half-read one again.
        offset = connection.own.part if after is None and budget < PAGE_BYTES else 0
    shown: list[Message] = []
    reached = Tally(read=start, read_at=connection.own.read_at)
    async for entry, text in _incoming(connection, start):
        seq, begin = entry.head.of(entry.writer).sent, 0 if shown else offset
        message = Message(seq=seq, time=iso_time(entry.time), text=text[begin:], offset=begin)
        if (size := json_size(message) + 1) > budget:
            if not shown:
                shown.append(_cut(message, budget))
                reached = replace(reached, part=begin + len(shown[0].text))
            break
        shown.append(message)
        reached, budget = Tally(read=seq, read_at=entry.seq), budget - size
        if len(shown) == PAGE_MESSAGES:
            break
    warnings = []
    # Skipping ahead marks nothing, so that no message is lost unseen.
    if shown and not peek and (start, offset) <= (connection.own.read, connection.own.part):
        try:
            await connection.write(lambda _: _advanced(connection.own, reached))
        except Refusal as refusal:
            warnings.append(f"These could not be marked as read. {refusal.message}")
    status, more = connection.status(), reached.read < connection.peer.sent
    by_hand = more and (peek or after is not None)
    return Fetched(
        **asdict(replace(status, warnings=(*status.warnings, *warnings))),
        notice=UNTRUSTED,
        messages=shown,
        more=more,
        next_after=reached.read if by_hand else None,
        next_offset=reached.part if by_hand and reached.part else None,
    )


def _advanced(own: Tally, reached: Tally) -> Tally | None:
    if (reached.read, reached.part) <= (own.read, own.part):
        return None
    return replace(own, read=reached.read, read_at=reached.read_at, part=reached.part)


def _cut(message: Message, budget: int) -> Message:
    def upto(end: int) -> Message:
        return replace(message, text=message.text[:end], cut=True)

    most = min(len(message.text) - 1, budget)
    return upto(largest(1, most, lambda end: json_size(upto(end)) <= budget))


async def _incoming(connection: Connection, after: int) -> AsyncIterator[tuple[Entry, str]]:
    """The peer's messages after number `after`, with none left out."""
    if connection.last is None or after >= connection.peer.sent:
        return
    peer, end, total = connection.paired.peer, connection.last.seq, connection.peer.sent
    first = await _position(connection, after)
    while True:
        # Each stride starts on the entry that ended the one before, which ties them together.
        last = min(first + _STRIDE, end)
        async for entry, body in connection.walk(first, last, "all"):
            seq = entry.head.of(peer).sent
            if entry.writer == peer and entry.head.body and seq > after:
                if seq != after + 1:
                    raise messages.tampered(entry.seq, "chain")
                yield entry, messages.open_text(connection.paired, entry, body)
                if (after := seq) == total:
                    return
        if last == end:
            raise messages.tampered(end, "chain")
        first = last


async def _position(connection: Connection, after: int) -> int:
    """An entry shortly before the peer's message number `after + 1`."""
    assert connection.last
    low, high = ANSWER_SEQ, connection.last.seq
    if after >= connection.own.read:
        low = max(low, connection.own.read_at)
    while high - low > _STRIDE:
        middle = (low + high) // 2
        [(entry, _)] = [found async for found in connection.walk(middle, middle)]
        if entry.head.of(connection.paired.peer).sent <= after:
            low = middle
        else:
            high = middle
    return low
