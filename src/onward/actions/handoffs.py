"""Making a handoff and changing how long it is kept, with what all writes to one share."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from onward.actions.action import OnHandoff, Plan
from onward.checkout.projects import place_of
from onward.client import mine, outlines
from onward.client.device import Device
from onward.client.handoffs import KIND, Reader, Snapshot, attachment_hashes, reading
from onward.client.known import owner_token, reference_of, remember
from onward.client.log import Log, Written
from onward.core.diff import changes_between
from onward.core.entry import Head, fingerprint, sha256
from onward.core.keys import Keys
from onward.core.links import Link, is_loopback
from onward.core.operations import new_state
from onward.core.refusal import Refusal
from onward.core.render import render_changes
from onward.core.results import Receipt, expiry
from onward.core.retention import ttl_of
from onward.core.schema import checked, invalid, schema_of
from onward.core.state import Json, Text, title_of
from onward.core.text import counted, excerpt


class Create(Plan, kw_only=True):
    """By default it goes to the device's relay, for the device's retention.

    A `carried` state comes from a handoff, so what a newer release wrote in it stays.
    """

    kind = "create"

    state: Any
    retention_days: int | None = None
    relay: str | None = None
    note: str = ""
    attachments: tuple[bytes, ...] = ()
    space: str = ""
    carried: bool = False

    async def plan(self, device: Device) -> Self:
        check_note(self.note)
        state = new_state(self.state, self.carried)
        plan = replace(self, state=state, relay=self.relay or device.chosen_relay)
        parts_of(plan.state, self.attachments, set())
        if self.space:
            from onward.client.spaces import finding  # slow to import

            seat = finding.one_seat(device, self.space)
            plan = replace(plan, space=seat.id, relay=seat.creates_on)
        if self.retention_days is None:
            plan.retention_days = 0 if self.space else device.settings.retention_days
        return plan

    @property
    def texts(self) -> Json:
        return {**self.state, "note": self.note}

    async def preview(self, device: Device) -> str:
        where = self.relay or "this machine"
        if self.space:
            from onward.client.spaces import finding

            space = await finding.one_space(device, self.space)
            where = f"{space.seat.relay} for every member of {space.name}"
        return (
            f"Create a handoff on {where}, {_kept(self.retention_days)}.\n{noted(self.note)}\n"
            + render_changes(changes_between({}, self.state))
        )

    async def perform(self, device: Device, nonce: bytes) -> Json:
        if not self.space:
            return (await self.make(device, nonce))[1].as_result()
        from onward.client.spaces import finding, shared

        space = await finding.one_space(device, self.space)
        shared.sharer(space)
        link, receipt = await self.make(device, nonce)
        code = await shared.share(space, link, title_of(self.state))
        warnings = (*receipt.warnings, *shared.hosted_notice(space))
        return replace(receipt, code=code, warnings=warnings).as_result()

    async def make(self, device: Device, nonce: bytes) -> tuple[Link, Receipt]:
        """The handoff alone, without a code in a space."""
        url, relay = await device.relays.at(self.relay)
        link, ttl = Link(url, Keys("owner", nonce)), ttl_of(self.retention_days or 0)
        log, head = Log(relay, link.keys), Head(KIND, note=self.note, changed=tuple(self.state))
        parts = parts_of(self.state, self.attachments, set())
        try:
            written = await log.create(device.actor, head, parts, ttl)
        except Refusal as refusal:
            if refusal.reason != "conflict":
                raise
            # Only this device had the secret, so it was an earlier attempt whose reply got lost.
            [first] = [found.entry async for found in log.walk(1, 1)]
            written = Written(1, first.hash, log.info)
        remember_state(device, link, written, self.state, place=_place(device))
        warnings = [mine.local_only(device.keyring)] if is_loopback(url) else []
        if written.info.ttl != ttl:
            warnings.append("This relay keeps handoffs for less time than was asked.")
        return link, receipt_of("created", link, written, url=link.url, warnings=tuple(warnings))


class Retain(OnHandoff, kw_only=True):
    kind = "retain"

    retention_days: int

    async def preview(self, device: Device) -> str:
        return f"Have {await owned(device, self.link)} {_kept(self.retention_days)}."

    async def perform(self, device: Device, nonce: bytes) -> Json:
        async with reading(device, self.link) as reader:
            token, ttl = owner_token(device.keyring, reader.link), ttl_of(self.retention_days)
            info = await reader.log.relay.retain(reader.link.keys.id, token, ttl)
        remember(device.keyring, reader.link, expires_at=info.expires_at)
        reference, expires_at = reference_of(reader.link), expiry(info.expires_at)
        mine.note_retention(device.keyring, reference, info.ttl)
        return Receipt(status="done", reference=reference, expires_at=expires_at).as_result()


def check_note(note: str) -> None:
    schema = {"type": "object", "properties": {"note": schema_of(Text)}}
    checked({"note": note}, schema, "the version's note")


def parts_of(state: Json, attachments: Iterable[bytes], stored: set[str]) -> list[bytes]:
    """The state, then each attachment that it lists and the log does not hold yet."""
    given = {sha256(data): data for data in attachments}
    needed = [each for each in dict.fromkeys(attachment_hashes(state)) if each not in stored]
    if missing := [each for each in needed if each not in given]:
        problems = [f"attachments: no content came with {each[:12]}…" for each in missing]
        raise invalid("the handoff's state", problems)
    return [msgspec.json.encode(state), *(given[each] for each in needed)]


def remember_state(device: Device, link: Link, written: Written, state: Json, **more: str) -> None:
    actor = device.actor
    signer = fingerprint(actor.key.public_key().public_bytes_raw())
    outline = outlines.of_state(state, written.info.now, signer, actor.name)
    facts = {"title": title_of(state), "outline": outline, "state": state}
    remember_written(device, link, written, **facts, **more)


def remember_written(device: Device, link: Link, written: Written, **facts: object) -> None:
    seen = {"version": written.seq, "hash": written.hash, "expires_at": written.info.expires_at}
    remember(device.keyring, link, **seen, **facts)


def _place(device: Device) -> str:
    """The project that its maker works in. Whoever approves a write may be in another."""
    if device.keyring.on_disk and not device.approved:
        with contextlib.suppress(OSError):
            return place_of(Path.cwd())
    return ""


def receipt_of(status: Any, link: Link, written: Written, **more: Any) -> Receipt:
    return Receipt(
        status=status,
        access=link.access,
        version=written.seq,
        seal=written.hash[:8],
        reference=reference_of(link),
        expires_at=expiry(written.info.expires_at),
        **more,
    )


async def owned(device: Device, link: str) -> str:
    """Words that name a handoff, if this device may delete it."""
    async with reading(device, link) as reader:
        owner_token(device.keyring, reader.link)
        return named(reader, await reader.snapshot())


def named(reader: Reader, snapshot: Snapshot) -> str:
    return f"“{title_of(snapshot.state)}” on {reader.link.relay}"


def noted(note: str) -> str:
    return f"Note: {excerpt(note, 4_000)}\n" if note else ""


def _kept(days: int | None) -> str:
    if not days:
        return "kept until it is revoked"
    return f"kept for {counted(days, 'day')} after its last change"
