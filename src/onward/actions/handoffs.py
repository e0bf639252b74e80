"""Making a handoff, adding a version to it, and changing how long it is kept."""

import asyncio
import contextlib
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
from msgspec.structs import asdict, replace

from onward.actions.action import OnHandoff, Plan, Since
from onward.checkout.projects import place_of
from onward.client import mine, outlines
from onward.client.device import Device
from onward.client.handoffs import KIND, Reader, Snapshot, attachment_hashes, reading
from onward.client.known import owner_token, reference_of, remember
from onward.client.log import Log, Written
from onward.core import effort
from onward.core.diff import changes_between
from onward.core.entry import Entry, Head, fingerprint, sha256
from onward.core.keys import Keys
from onward.core.links import Link, is_loopback
from onward.core.merge import Answers
from onward.core.operations import Applied, apply_operations, new_state
from onward.core.rebasing import OVERRULED, Rebased, rebased, stale_base
from onward.core.refusal import Refusal
from onward.core.render import render_changes
from onward.core.results import Receipt, expiry
from onward.core.retention import ttl_of
from onward.core.schema import checked, invalid, schema_of
from onward.core.state import MAX_VERSIONS, Json, Text, title_of
from onward.core.text import check_amount, check_depth, counted, excerpt

# Each lost race means that another writer won, so this many writers can rebase at once.
_MAX_RACES = 64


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
        _check_note(self.note)
        state = new_state(self.state, self.carried)
        plan = replace(self, state=state, relay=self.relay or device.chosen_relay)
        _parts(plan.state, self.attachments, set())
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
            f"Create a handoff on {where}, {_kept(self.retention_days)}.\n{_noted(self.note)}\n"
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
        parts = _parts(self.state, self.attachments, set())
        try:
            written = await log.create(device.actor, head, parts, ttl)
        except Refusal as refusal:
            if refusal.reason != "conflict":
                raise
            # Only this device had the secret, so it was an earlier attempt whose reply got lost.
            [first] = [found.entry async for found in log.walk(1, 1)]
            written = Written(1, first.hash, log.info)
        _remember(device, link, written, self.state, place=_place(device))
        warnings = [mine.local_only(device.keyring)] if is_loopback(url) else []
        if written.info.ttl != ttl:
            warnings.append("This relay keeps handoffs for less time than was asked.")
        return link, receipt_of("created", link, written, url=link.url, warnings=tuple(warnings))


class _Next(NamedTuple):
    current: Snapshot
    applied: Applied
    parts: list[bytes]
    warnings: tuple[str, ...]


class Contribute(OnHandoff, kw_only=True):
    kind = "contribute"

    base_version: int
    note: str
    operations: Any
    rebase: bool = False
    attachments: tuple[bytes, ...] = ()

    async def plan(self, device: Device) -> Self:
        _check_note(self.note)
        check_amount(self.operations)
        check_depth(self.operations)
        return await super().plan(device)

    @property
    def texts(self) -> Json:
        return {"operations": self.operations, "note": self.note}

    async def outcome(self, device: Device) -> Json:
        """The state that this would write now."""
        async with reading(device, self.link) as reader:
            new = await self._next(reader)
            if isinstance(new, Entry):
                return (await reader.snapshot(new.seq)).state
        return new.applied.state

    async def preview(self, device: Device) -> str:
        async with reading(device, self.link) as reader:
            new = await self._next(reader)
        if isinstance(new, Entry):
            return f"Confirm version {new.seq}, which an earlier call already wrote."
        reasons = "".join(
            f"Reason for {each.op} “{each.text}”: {excerpt(each.reason, 4_000)}\n"
            for each in new.applied.reasons
        )
        return (
            f"Add version {new.current.entry.seq + 1} to {_named(reader, new.current)}.\n"
            f"{_noted(self.note)}{reasons}\n"
            + render_changes(changes_between(new.current.state, new.applied.state))
        )

    async def perform(self, device: Device, nonce: bytes) -> Json:
        async with reading(device, self.link) as reader:
            url = self.shown(reader.link.url)
            for race in range(_MAX_RACES):
                new = await self._next(reader)
                if isinstance(new, Entry):
                    written = Written(new.seq, new.hash, reader.log.info)
                    done = receipt_of("committed", reader.link, written, duplicate=True)
                    return done.as_result() | url
                try:
                    written = await self._append(device, reader.log, new)
                except Refusal as refusal:
                    if refusal.reason != "conflict":
                        raise
                    await asyncio.sleep(random.uniform(0, min(0.03 * (2**race - 1), 1.5)))
                    continue
                _remember(device, reader.link, written, new.applied.state)
                done = receipt_of("committed", reader.link, written, warnings=new.warnings)
                return done.as_result() | url
        raise Refusal("busy", "Other writers kept getting there first. Try again in a moment.")

    async def since_preview(self, device: Device) -> Since:
        async with reading(device, self.link) as reader:
            current = await reader.snapshot()
            if current.entry.seq == self.base_version:
                return Since()
            base = await reader.snapshot(self.base_version)
        if self._repeated(base):
            return Since()
        merged = await self._merged(base, current)
        news = f"The handoff is now at version {current.entry.seq}, so this would follow that."
        return Since(news, merged.unanswered)

    def approved(self, answers: Answers) -> Plan:
        return _Approved(**asdict(replace(self, rebase=True)), answers=answers)

    @property
    def _identity(self) -> str:
        fields = [self.base_version, self.note, self.operations, self.request_id]
        try:
            return sha256(msgspec.json.encode(fields, order="deterministic"))[:32]
        except (TypeError, ValueError):
            # Not JSON, so nothing has this identity, and applying it will say what is wrong.
            return "invalid"

    async def _next(self, reader: Reader) -> _Next | Entry:
        """What to write now, or the version that already is this contribution."""
        reader.link.keys.at("edit")
        if not self.operations:
            raise Refusal("no_change", "This changes nothing, so no version was written.")
        current = await reader.snapshot()
        applied, overruled = None, False
        if self.base_version != current.entry.seq:
            base = await reader.snapshot(self.base_version)
            if repeated := self._repeated(base):
                return repeated
            versions = self.base_version, current.entry.seq
            if not self.rebase:
                raise stale_base(versions, base.state, current.state)
            merged = await self._merged(base, current)
            if merged.unanswered:
                raise stale_base(versions, base.state, current.state, merged.unanswered)
            applied, overruled = merged.applied, bool(merged.overruled)
        if current.entry.seq >= MAX_VERSIONS:
            raise Refusal(
                "log_full",
                f"This handoff has {MAX_VERSIONS:,} versions, which is the limit. "
                "Save its latest state as a new handoff.",
            )
        applied = applied or apply_operations(current.state, self.operations)
        stored = set(attachment_hashes(current.state))
        if not stored.issuperset(attachment_hashes(applied.state)):
            stored.update(part for entry in await reader.entries() for part in entry.head.parts[1:])
        parts = _parts(applied.state, self.attachments, stored)
        return _Next(current, applied, parts, (OVERRULED,) if overruled else ())

    def _repeated(self, base: Snapshot) -> Entry | None:
        identity = self._identity
        return next((each for each in base.later if each.head.request_id == identity), None)

    async def _merged(self, base: Snapshot, current: Snapshot, answers: Answers = ()) -> Rebased:
        # In a thread, so that a server goes on answering.
        return await effort.in_thread(rebased, base.state, self.operations, current.state, answers)

    async def unsealed(self, reader: Reader) -> tuple[Json, Head, list[bytes]]:
        """The new version's state, head and parts, for a caller that appends it later."""
        new = await self._next(reader)
        if isinstance(new, Entry):
            raise Refusal("no_change", f"Version {new.seq} is this contribution already.")
        return new.applied.state, self._head(new), new.parts

    async def _append(self, device: Device, log: Log, new: _Next) -> Written:
        return await log.append(device.actor, new.current.entry.seq + 1, self._head(new), new.parts)

    def _head(self, new: _Next) -> Head:
        changes = changes_between(new.current.state, new.applied.state)
        return Head(
            KIND,
            parent=new.current.entry.hash,
            note=self.note,
            request_id=self._identity,
            changed=tuple(dict.fromkeys(change["section"] for change in changes)),
            reasons=tuple(new.applied.reasons),
        )


class _Approved(Contribute, kw_only=True):
    """A person approved its changes, so they stand on whatever others have written meanwhile."""

    answers: Answers

    async def _merged(self, base: Snapshot, current: Snapshot, answers: Answers = ()) -> Rebased:
        return await super()._merged(base, current, self.answers)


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


def _check_note(note: str) -> None:
    schema = {"type": "object", "properties": {"note": schema_of(Text)}}
    checked({"note": note}, schema, "the version's note")


def _parts(state: Json, attachments: Iterable[bytes], stored: set[str]) -> list[bytes]:
    """The state, then each attachment that it lists and the log does not hold yet."""
    given = {sha256(data): data for data in attachments}
    needed = [each for each in dict.fromkeys(attachment_hashes(state)) if each not in stored]
    if missing := [each for each in needed if each not in given]:
        problems = [f"attachments: no content came with {each[:12]}…" for each in missing]
        raise invalid("the handoff's state", problems)
    return [msgspec.json.encode(state), *(given[each] for each in needed)]


def _remember(device: Device, link: Link, written: Written, state: Json, **more: str) -> None:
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
        return _named(reader, await reader.snapshot())


def _named(reader: Reader, snapshot: Snapshot) -> str:
    return f"“{title_of(snapshot.state)}” on {reader.link.relay}"


def _noted(note: str) -> str:
    return f"Note: {excerpt(note, 4_000)}\n" if note else ""


def _kept(days: int | None) -> str:
    if not days:
        return "kept until it is revoked"
    return f"kept for {counted(days, 'day')} after its last change"
