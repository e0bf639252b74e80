"""One side's connection to a channel's log: confirming the key, checked reading, and writing."""

import asyncio
import contextlib
import random
from collections.abc import AsyncIterator, Callable

from onward.client.channels import records
from onward.client.channels.records import Record
from onward.client.channels.results import HOSTED_PEER, Channel
from onward.client.device import Device
from onward.core import messages, pairing
from onward.core.links import Link
from onward.core.messages import ANSWER_SEQ, FAILED, Entry, Tally, tampered
from onward.core.pairing import Opener, Paired
from onward.core.refusal import Refusal
from onward.core.results import expiry
from onward.core.text import excerpt
from onward.core.wire import MAX_NAMEPLATE_TTL, MAX_WAIT, Bodies, Page, Range, Relay, Sealed, Stored

# The log outlives its code, so that a code taken in its last second still pairs.
UNPAIRED_TTL = MAX_NAMEPLATE_TTL + 60
_MAX_RACES = 64


def own_tally(device: Device) -> Tally:
    return Tally(name=device.actor.name, hosted=device.relays.see_keys)


class Connection:
    """Get one from `connected`. `last` is the latest entry, or None while nobody has joined."""

    page: Page

    def __init__(self, device: Device, record: Record, relay: Relay) -> None:
        self.device = device
        self.record = record
        self.relay = relay
        self.end = pairing.parse_key(record.key)
        self.last: Entry | None = None
        self._log = self.end.log

    @property
    def paired(self) -> Paired:
        if isinstance(self.end, Opener):
            raise Refusal(
                "not_paired",
                "Nobody has joined this channel yet, so nothing was sent. Give the other side "
                "the code, and send again once they have joined.",
            )
        return self.end

    @property
    def own(self) -> Tally:
        return self.last.head.of(self.paired.side) if self.last else Tally()

    @property
    def peer(self) -> Tally:
        return self.last.head.of(self.paired.peer) if self.last else Tally()

    def status(self) -> Channel:
        own, peer, last = self.own, self.peer, self.last
        offered = bool(last and self.paired.side == "b" and self.record.flags & pairing.HOSTED)
        hosted = peer.hosted or offered
        return Channel(
            state="waiting" if not last else "paired" if last.head.a else "joined",
            name=self.record.name,
            relay=self.record.relay,
            peer=excerpt(peer.name),
            peer_hosted=hosted,
            sent=own.sent,
            peer_read=peer.read,
            unread=max(peer.sent - own.read, 0),
            expires_at=expiry(self.page.expires_at),
            warnings=(HOSTED_PEER,) if hosted else (),
        )

    def note(self, **facts: object) -> None:
        self.record = records.update(self.device.keyring, self.record, **facts)

    async def sync(self) -> None:
        """Take the next step of pairing, if one is left, and check all that is new."""
        if self.record.answer:
            await self._answer(self.record.answer)
        if isinstance(self.end, Opener) and not await self._finish(self.end):
            return
        await self._catch_up()
        if self.paired.side == "a":
            await self.write(lambda last: None if last.head.a else own_tally(self.device))

    async def wait(self, seconds: float = MAX_WAIT) -> None:
        """Sync once the log has grown, or `seconds` have passed."""
        seq = self.last.seq + 1 if self.last else ANSWER_SEQ
        await self._read(Range(seq, seq, wait=min(seconds, MAX_WAIT)))
        await self.sync()

    async def retain(self, ttl: int | None) -> None:
        await self.relay.retain(self._log.id, self._log.token("owner"), ttl)

    async def delete(self) -> None:
        await self.relay.delete(self._log.id, self._log.token("owner"))

    async def walk(
        self, first: int | None, last: int | None = None, bodies: Bodies = "none"
    ) -> AsyncIterator[tuple[Entry, bytes | None]]:
        """The entries of a `Range`, each chained to the one before."""
        before: Entry | None = None
        while True:
            page = await self._read(Range(first, last, bodies))
            end = last or page.length
            seq = start = first or end
            for stored in page.entries:
                if stored.seq != seq or seq > end:
                    break
                confirmed = self.record.confirmed or (before and before.head.a)
                if stored.head == FAILED and not confirmed:
                    raise pairing.pairing_failed()
                entry = messages.open_entry(self.paired, stored)
                if before:
                    messages.check_follows(before, entry)
                if seq == self.record.seen and entry.hash != self.record.hash:
                    raise tampered(seq, "fork")
                yield entry, stored.body
                before, seq = entry, seq + 1
            if seq == start:
                raise tampered(seq, "rollback" if page.length < seq else "missing")
            if seq > end:
                return
            first, last = seq, end

    async def write(
        self, tally: Callable[[Entry], Tally | None], text: bytes = b"", message_id: str = ""
    ) -> bool:
        """Append this side's `tally` as of the latest entry, unless that is None.

        False if it was, or if a message with this id got there first.
        """
        for race in range(_MAX_RACES):
            assert self.last
            if (own := tally(self.last)) is None:
                return False
            seq = self.last.seq + 1
            sealed = messages.seal_next(self.paired, self.last, own, text, message_id)
            try:
                info = await self.relay.append(self._log.id, self._log.token("edit"), seq, sealed)
            except Refusal as refusal:
                if refusal.reason != "conflict":
                    raise
                await asyncio.sleep(random.uniform(0, 0.01 * race))
                await self._catch_up()
                if message_id and await self.find(message_id, seq):
                    return False
                continue
            self.page = Page(seq, info.ttl, info.expires_at, info.now, [])
            self._saw(messages.open_entry(self.paired, Stored(seq, info.now, sealed.head)))
            return True
        raise Refusal("busy", "This channel is too busy to write to. Try again.")

    async def find(self, message_id: str, first: int) -> Entry | None:
        """This side's message with that id, from entry `first` on."""
        assert self.last
        first = min(max(first, ANSWER_SEQ), self.last.seq)
        async for entry, _ in self.walk(first, self.last.seq):
            if entry.head.id == message_id and entry.writer == self.paired.side:
                return entry
        return None

    async def _read(self, span: Range) -> Page:
        self.page = await self.relay.read(self._log.id, self._log.token("view"), span)
        return self.page

    async def _catch_up(self) -> None:
        # With no memory, as on /mcp, the last entry has to do.
        async for entry, _ in self.walk(self.record.seen or None):
            latest = entry
        self._saw(latest)

    def _saw(self, entry: Entry) -> None:
        self.last = entry
        if entry.seq > self.record.seen or (entry.head.a and not self.record.confirmed):
            confirmed = {"confirmed": True} if entry.head.a else {}
            self.note(seen=entry.seq, hash=entry.hash, **confirmed)

    async def _answer(self, answer: Sealed) -> None:
        # First, since the opener may come back at once to shorten it, or in a month.
        await self.retain(None)
        try:
            await self.relay.append(self._log.id, self._log.token("edit"), ANSWER_SEQ, answer)
        except Refusal as refusal:
            raise pairing.pairing_failed() if refusal.reason == "conflict" else refusal from None
        self.note(answer=None)

    async def _finish(self, opener: Opener) -> bool:
        """Whether someone has joined with the right code."""
        page = await self._read(Range(1, ANSWER_SEQ, "last"))
        if page.length < ANSWER_SEQ:
            if page.entries and page.now > page.entries[0].time + UNPAIRED_TTL * 1000:
                await self.delete()
                raise Refusal("not_found", "The code has lapsed.")
            return False
        if not (page.entries and (stored := page.entries[-1]).seq == ANSWER_SEQ):
            raise tampered(ANSWER_SEQ, "missing")
        # Two processes that wait must not allow two guesses.
        if (now := records.current(self.device.keyring, self.record)) is None:
            raise Refusal("closed", "Another command here has ended this channel. Open a new one.")
        if now.key != self.record.key:
            self.record, self.end = now, pairing.parse_key(now.key)
            return True
        try:
            paired = opener.finish(stored.body or b"")
            entry = messages.open_entry(paired, stored)
        except Refusal:
            # The code goes before anything else can fail, so that it is never guessed at twice.
            records.forget(self.device.keyring, self.record)
            await self._tell_of_failure()
            raise pairing.pairing_failed() from None
        self.end = paired
        self.note(key=paired.key, code="")
        # Without a keyring on disk, every call finishes again and would walk the whole log.
        if self.device.keyring.on_disk:
            self._saw(entry)
        return True

    async def _tell_of_failure(self) -> None:
        with contextlib.suppress(Refusal):
            await self.retain(UNPAIRED_TTL)
            page = await self._read(Range())
            if all(stored.head != FAILED for stored in page.entries):
                token = self._log.token("edit")
                await self.relay.append(self._log.id, token, page.length + 1, Sealed(FAILED))


@contextlib.asynccontextmanager
async def connected(
    device: Device, record: Record, *, sync: bool = True
) -> AsyncIterator[Connection]:
    """A connection to the channel. If the channel is over, its keys go and the refusal says why."""
    connection = None
    try:
        link = Link(record.relay, pairing.parse_key(record.key).log)
        connection = Connection(device, record, await device.relays.holding(link))
        if sync:
            await connection.sync()
        yield connection
    except Refusal as refusal:
        record = connection.record if connection else record
        explained = _explained(device, record, refusal)
        # A relay that was started on the wrong database must not cost a paired channel its keys.
        if explained.reason in ("closed", "lapsed", "pairing_failed"):
            records.forget(device.keyring, record)
        raise explained from None


def _explained(device: Device, record: Record, refusal: Refusal) -> Refusal:
    if refusal.reason == "revoked":
        return Refusal(
            "closed", "This channel was closed, and its messages are deleted. Open a new one."
        )
    if refusal.reason != "not_found":
        return refusal
    if record.confirmed or not device.keyring.on_disk:
        return Refusal(
            "gone",
            f"{record.relay} no longer has this channel: it never paired, it went unused for "
            "longer than the relay allows, or an earlier backup was restored. Close it, and open "
            "a new one.",
        )
    if isinstance(pairing.parse_key(record.key), Opener):
        return Refusal(
            "lapsed", "This channel's code lapsed before it paired. Open a new one for a new code."
        )
    return Refusal(
        "pairing_failed",
        "Pairing failed: the code was wrong, or the channel lapsed before the other side "
        "confirmed it. Ask them to open a new channel for a new code.",
    )
