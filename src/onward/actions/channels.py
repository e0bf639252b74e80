"""Opening a channel, joining it, sending on it and closing it."""

import contextlib
import os
from typing import Any, Self

from msgspec.structs import replace

from onward.actions.action import Plan
from onward.client.channels import reading, records
from onward.client.channels.connection import UNPAIRED_TTL, Connection, connected, own_tally
from onward.client.channels.records import Record
from onward.client.channels.results import HOSTED_PEER, ChannelReceipt
from onward.client.device import Device
from onward.core import messages, pairing
from onward.core.codes import NAMEPLATE_LETTERS, is_code
from onward.core.entry import sha256
from onward.core.links import EMBEDDED_RELAY, is_loopback
from onward.core.pairing import Code, Invitation, Opener
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.text import counted, iso_time
from onward.core.wire import MAX_NAMEPLATE_TTL, NewLog, NewSlot, Sealed

# How far back a request id is looked for. On /mcp the log is the only memory.
REMEMBERED_ENTRIES = 500

LOCAL_ONLY = (
    "This channel works on this machine only. To reach another, choose a shared relay with "
    "`onward relay use URL` and open a new one."
)


class Open(Plan, kw_only=True):
    kind = "channel_open"

    relay: str | None = None
    name: str = ""

    async def plan(self, device: Device) -> Self:
        records.check_free(device.keyring, self.name)
        return replace(self, relay=device.relay_or(self.relay))

    async def preview(self, device: Device) -> str:
        return f"Open a channel on {self.relay or 'this machine'}. Nothing is sent on it yet."

    async def perform(self, device: Device, nonce: bytes) -> Json:
        return (await open_channel(device, self.relay, self.name)).as_result()


async def open_channel(
    device: Device, where: str | None, name: str = "", carries: str = ""
) -> ChannelReceipt:
    records.check_free(device.keyring, name)
    flags = pairing.HOSTED if device.relays.see_keys else 0
    # Not from the gate's nonce, which the keyring would still hold after the channel is closed.
    opener = Opener(os.urandom(32), flags | (pairing.CARRIES_LINK if carries else 0))
    invitation = opener.invitation()
    log, owner = invitation.log, invitation.log.token("owner")
    url, relay = await device.relays.at(where)
    # Asking for ever first is what reveals the operator's cap.
    cap = (await relay.create(log.id, NewLog(log.access(), Sealed(invitation.offer), None))).ttl
    try:
        await relay.retain(log.id, owner, UNPAIRED_TTL)
        slot = await relay.put_slot(NewSlot("nameplate", invitation.text, MAX_NAMEPLATE_TTL))
    except Refusal:
        with contextlib.suppress(Refusal):
            await relay.delete(log.id, owner)
        raise
    code = Code(slot.code, opener.secret, url)
    if not is_code(slot.code, NAMEPLATE_LETTERS):
        raise Refusal("not_a_relay", f"{url} gave no usable nameplate. Check the address.")
    record = Record(
        name=name or code.nameplate,
        log_id=log.id,
        relay=url,
        key=opener.key,
        code=code.text,
        flags=opener.flags,
        carries=carries,
    )
    return _started(
        records.add(device.keyring, record),
        cap,
        [LOCAL_ONLY] if is_loopback(url) else [],
        status="created",
        state="waiting",
        code=code.text,
        link=code.link,
        code_expires_at=iso_time(slot.expires_at),
        message="Give the other side the code, or its link, which names the relay too. It works "
        "once. Nothing has to keep running meanwhile.",
    )


class Join(Plan, kw_only=True):
    kind = "channel_join"

    code: str
    relay: str | None = None
    name: str = ""

    async def plan(self, device: Device) -> Self:
        code = pairing.parse_code(self.code)
        return replace(self, code=code.text, relay=code.relay or device.relay_or(self.relay))

    async def preview(self, device: Device) -> str:
        if not self.earlier(device):
            records.check_free(device.keyring, self.name)
        return f"Join the channel with the code {self.code} on {self.relay or 'this machine'}."

    async def perform(self, device: Device, nonce: bytes) -> Json:
        record = self.earlier(device) or await self._accept(device)
        async with connected(device, record) as connection:
            status = connection.status()
        if record.flags & pairing.CARRIES_LINK:
            advice = "This code carries a handoff's link: fetch it by this channel's name."
        else:
            advice = "You can send now. If the code was wrong, a later call says so."
        return _started(
            connection.record,
            connection.page.ttl,
            list(status.warnings),
            status="done",
            state=status.state,
            peer_hosted=status.peer_hosted,
            message=f"Joined. The other side confirms the key on its next call. {advice}",
        ).as_result()

    def earlier(self, device: Device) -> Record | None:
        """The same join again takes up the first, since the nameplate is spent."""
        for record in records.recall_all(device.keyring):
            if record.joined_with == self.code and record.relay == (self.relay or EMBEDDED_RELAY):
                return record
        return None

    async def _accept(self, device: Device) -> Record:
        records.check_free(device.keyring, self.name)
        code = pairing.parse_code(self.code)
        url, invitation = await _take(device, self.relay, code.nameplate)
        paired, answer = invitation.accept(code.secret, os.urandom(32))
        record = Record(
            name=self.name or code.nameplate,
            log_id=paired.log.id,
            relay=url,
            key=paired.key,
            joined_with=self.code,
            flags=invitation.flags,
            answer=messages.seal_answer(paired, invitation.offer, answer, own_tally(device)),
        )
        return records.add(device.keyring, record)


async def _take(device: Device, where: str | None, nameplate: str) -> tuple[str, Invitation]:
    for each in device.relays.places(where):
        url, relay = await device.relays.at(each)
        try:
            return url, Invitation.from_text((await relay.take_slot(nameplate)).text)
        except Refusal as refusal:
            if refusal.reason != "not_found_or_expired":
                raise
    tried = url if where else f"this home's own relay ({url})"
    raise Refusal(
        "not_found_or_expired",
        f"No channel waits for that code on {tried}: someone has already joined, it has lapsed, "
        "or it is on another relay. Use the code's link, which names its relay, or ask for a "
        "new code.",
    )


def _started(record: Record, cap: int | None, warnings: list[str], **fields: Any) -> ChannelReceipt:
    if cap:
        warnings.append(f"This relay deletes a channel that goes unused for {_span(cap)}.")
    return ChannelReceipt(
        name=record.name, cap_seconds=cap or 0, warnings=tuple(warnings), **fields
    )


def _span(seconds: int) -> str:
    units = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
    unit, size = next(each for each in units.items() if seconds % each[1] == 0)
    return counted(seconds // size, unit)


class _OnChannel(Plan, kw_only=True):
    """Its plan names the log too, so that it cannot go to a later channel of the same name."""

    name: str = ""
    log_id: str = ""

    async def plan(self, device: Device) -> Self:
        if self.log_id:
            return self
        record = await reading.choose(device, self.name)
        return replace(self, name=record.name, log_id=record.log_id)

    def scope(self, device: Device) -> object:
        name = records.clean_name(self.name)
        return [r.log_id for r in records.recall_all(device.keyring) if name in ("", r.name)]

    def _record(self, device: Device) -> Record:
        record = records.recall(device.keyring, self.name)
        if record is None or record.log_id != self.log_id:
            raise Refusal("closed", "That channel has been closed since. Open a new one.")
        return record


class Send(_OnChannel, kw_only=True):
    kind = "channel_send"

    text: str

    async def plan(self, device: Device) -> Self:
        messages.encode_text(self.text)
        return await super().plan(device)

    @property
    def texts(self) -> Json:
        return {"the message": self.text}

    async def preview(self, device: Device) -> str:
        async with connected(device, self._record(device)) as connection:
            connection.paired  # noqa: B018 (it refuses if nobody has joined)
            status = connection.status()
        hosted = f"{HOSTED_PEER}\n" if status.peer_hosted else ""
        return f"Send this on channel “{self.name}” at {status.relay}.\n{hosted}\n{self.text}"

    async def perform(self, device: Device, nonce: bytes) -> Json:
        data = messages.encode_text(self.text)
        async with connected(device, self._record(device)) as connection:
            seq, duplicate = await send(connection, data, self.request_id)
            status = connection.status()
        unconfirmed = "The other side has yet to confirm the key; it does so on its next call."
        return ChannelReceipt(
            status="done",
            state=status.state,
            name=status.name,
            seq=seq,
            peer_read=status.peer_read,
            peer_hosted=status.peer_hosted,
            duplicate=duplicate,
            message=unconfirmed if status.state == "joined" else "",
            warnings=status.warnings,
        ).as_result()


async def send(connection: Connection, data: bytes, request_id: str = "") -> tuple[int, bool]:
    """The message's number, and whether an earlier call had sent it already."""
    side, digest, length = connection.paired.side, sha256(data), connection.page.length
    if request_id:
        attempt = sha256(f"{digest}{request_id}".encode())[:32], length - REMEMBERED_ENTRIES
    else:
        # Noted before sending and dropped after, so only a text whose fate is unknown is a resend.
        attempt = connection.record.unsettled.get(digest) or (os.urandom(16).hex(), length + 1)
        connection.note(unsettled={digest: attempt})
    message_id, since = attempt
    earlier = await connection.find(message_id, since) if since <= length else None
    if not (earlier or await connection.write(lambda _: connection.own, data, message_id)):
        earlier = await connection.find(message_id, since)
    connection.note(unsettled={digest: None})
    return (earlier.head.of(side) if earlier else connection.own).sent, bool(earlier)


class Close(_OnChannel, kw_only=True):
    kind = "channel_close"

    force: bool = False

    async def preview(self, device: Device) -> str:
        return (
            f"Close channel “{self.name}” at {self._record(device).relay} for both sides, "
            "deleting its keys and all its messages, read or not."
        )

    async def perform(self, device: Device, nonce: bytes) -> Json:
        record, warnings = self._record(device), []
        try:
            async with connected(device, record, sync=False) as connection:
                # Whatever is wrong with a channel, it can be closed.
                with contextlib.suppress(Refusal):
                    await connection.sync()
                await connection.delete()
            own, peer = connection.own, connection.peer
            if lost := (own.sent - peer.read) + (peer.sent - own.read):
                warnings.append(f"{lost} of its messages had not been read.")
        except Refusal as refusal:
            if refusal.reason not in ("closed", "gone", "lapsed", "pairing_failed"):
                if not self.force:
                    raise
                warnings.append(f"The relay still holds the sealed messages. {refusal.message}")
        records.forget(device.keyring, record)
        message = "The channel is closed, and its keys are deleted."
        return ChannelReceipt(status="done", message=message, warnings=tuple(warnings)).as_result()
