"""The writes to a handoff. Pass each to `gate.submit`."""

import asyncio
import random
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import msgspec

from onward.client.device import Device
from onward.client.gate import Write
from onward.client.handoffs import KIND, Reader, Snapshot, attachment_hashes, reading
from onward.client.known import forget, is_reference, owner_keys, reference_of, remember
from onward.client.log import Log, Written
from onward.client.relays import LOCAL_ONLY
from onward.core.diff import Change, changes_between, in_brief
from onward.core.entry import Entry, Head, sha256
from onward.core.keys import Keys
from onward.core.links import Link, is_loopback
from onward.core.operations import Applied, apply_operations, new_state
from onward.core.refusal import Refusal
from onward.core.render import render_changes
from onward.core.results import Receipt, expiry
from onward.core.retention import parse_retention, ttl_of
from onward.core.schema import checked, invalid, schema_of
from onward.core.state import MAX_VERSIONS, Json, Text, title_of
from onward.core.text import excerpt

# Each lost race means that another writer won, so this many writers can rebase at once.
_MAX_RACES = 64


class Create(Write, kw_only=True):
    state: Any
    retention_days: int
    relay: str | None
    note: str = ""
    attachments: tuple[bytes, ...] = ()
    space: str = ""
    carried: bool = False

    @classmethod
    def on(cls, device: Device, retention: int | str | None = None, **fields: Any) -> Self:
        """With the device's settings as they are now, which is what a person will approve."""
        usual = 0 if fields.get("space") else device.settings.retention_days
        days = usual if retention is None else parse_retention(retention)
        return cls(retention_days=days, relay=device.chosen_relay, **fields)

    async def preview(self, device: Device) -> str:
        state, _ = self._checked()
        where = self.relay or "this machine"
        if self.space:
            from onward.client.spaces.finding import one_space

            space = await one_space(device, self.space)
            where = f"{space.seat.relay} for every member of {space.name}"
        return (
            f"Create a handoff on {where}, {_kept(self.retention_days)}.\n{_noted(self.note)}\n"
            + render_changes(changes_between({}, state))
        )

    async def perform(self, device: Device, nonce: bytes) -> Json:
        if self.space:
            from onward.client.spaces import shared

            return await shared.save(device, self, nonce)
        state, parts = self._checked()
        url, relay = await device.relays.at(self.relay)
        link = Link(url, Keys("owner", nonce))
        log = Log(relay, link.keys)
        head = Head(KIND, note=self.note, changed=tuple(state))
        try:
            written = await log.create(device.actor, head, parts, ttl_of(self.retention_days))
        except Refusal as refusal:
            if refusal.reason != "conflict":
                raise
            # Only this device had the secret, so it was an earlier attempt whose reply got lost.
            [first] = [found.entry async for found in log.walk(1, 1)]
            written = Written(1, first.hash, log.info)
        _remember(device, link, written, state)
        warnings = [LOCAL_ONLY] if is_loopback(url) else []
        if written.info.ttl != ttl_of(self.retention_days):
            warnings.append("This relay keeps handoffs for less time than was asked.")
        return _receipt("created", link, written, url=link.url, warnings=tuple(warnings))

    def _checked(self) -> tuple[Json, list[bytes]]:
        _check_note(self.note)
        state = new_state(self.state, self.carried)
        return state, _parts(state, self.attachments, set())


class _Plan(NamedTuple):
    current: Snapshot
    applied: Applied
    parts: list[bytes]


class Contribute(Write, kw_only=True):
    link: str
    base_version: int
    note: str
    operations: Any
    rebase: bool = False
    attachments: tuple[bytes, ...] = ()

    async def preview(self, device: Device) -> str:
        async with reading(device, self.link) as reader:
            plan = await self._plan(reader)
        if isinstance(plan, Entry):
            return f"Confirm version {plan.seq}, which an earlier call already wrote."
        reasons = "".join(
            f"Reason for {each.op} “{each.text}”: {excerpt(each.reason, 4_000)}\n"
            for each in plan.applied.reasons
        )
        return (
            f"Add version {plan.current.entry.seq + 1} to {_named(reader, plan.current)}.\n"
            f"{_noted(self.note)}{reasons}\n"
            + render_changes(changes_between(plan.current.state, plan.applied.state))
        )

    async def perform(self, device: Device, nonce: bytes) -> Json:
        async with reading(device, self.link) as reader:
            # A caller that had only a reference does not get the key by writing.
            url = "" if is_reference(self.link) else reader.link.url
            for race in range(_MAX_RACES):
                plan = await self._plan(reader)
                if isinstance(plan, Entry):
                    written = Written(plan.seq, plan.hash, reader.log.info)
                    return _receipt("committed", reader.link, written, url=url, duplicate=True)
                try:
                    written = await self._append(device, reader.log, plan)
                except Refusal as refusal:
                    if refusal.reason != "conflict":
                        raise
                    await asyncio.sleep(random.uniform(0, min(0.03 * (2**race - 1), 1.5)))
                    continue
                _remember(device, reader.link, written, plan.applied.state)
                return _receipt("committed", reader.link, written, url=url)
        raise Refusal("busy", "Other writers kept getting there first. Try again in a moment.")

    @property
    def _identity(self) -> str:
        fields = [self.base_version, self.note, self.operations, self.request_id]
        try:
            return sha256(msgspec.json.encode(fields, order="deterministic"))[:32]
        except (TypeError, ValueError, RecursionError):
            # Not JSON, so nothing has this identity, and applying it will say what is wrong.
            return "invalid"

    async def _plan(self, reader: Reader) -> _Plan | Entry:
        """What to write now, or the version that already is this contribution."""
        reader.link.keys.at("edit")
        _check_note(self.note)
        if not self.operations:
            raise Refusal("no_change", "This changes nothing, so no version was written.")
        current = await reader.snapshot()
        operations = self.operations
        if self.base_version != current.entry.seq:
            base = await reader.snapshot(self.base_version)
            identity = self._identity
            if repeated := next((e for e in base.later if e.head.request_id == identity), None):
                return repeated
            operations = self._rebased(base, current)
        if current.entry.seq >= MAX_VERSIONS:
            raise Refusal(
                "log_full",
                f"This handoff has {MAX_VERSIONS:,} versions, which is the limit. "
                "Save its latest state as a new handoff.",
            )
        applied = apply_operations(current.state, operations)
        held = set(attachment_hashes(current.state))
        if not held.issuperset(attachment_hashes(applied.state)):
            held.update(part for entry in await reader.entries() for part in entry.head.parts[1:])
        return _Plan(current, applied, _parts(applied.state, self.attachments, held))

    def _rebased(self, base: Snapshot, current: Snapshot) -> list[Json]:
        theirs = changes_between(base.state, current.state)
        if not self.rebase:
            advice = "or set rebase, which goes through if your changes touch none of these"
            raise self._stale(current, theirs, advice)
        mine = apply_operations(base.state, self.operations)
        if clashes := [each for each in theirs if (each["section"], each["id"]) in mine.touched]:
            conflicts = [in_brief(each) for each in clashes]
            advice = "because your changes touch what is listed in conflicts"
            raise self._stale(current, theirs, advice, conflicts=conflicts)
        return mine.operations

    def _stale(self, current: Snapshot, theirs: list[Change], advice: str, **more: Any) -> Refusal:
        seq = current.entry.seq
        return Refusal(
            "stale_base",
            f"Nothing was written: this is based on version {self.base_version}, and the handoff "
            f"is now at {seq}. Read what changed and contribute against version {seq}, {advice}.",
            currentVersion=seq,
            changes=[in_brief(each) for each in theirs],
            **more,
        )

    async def _append(self, device: Device, log: Log, plan: _Plan) -> Written:
        changes = changes_between(plan.current.state, plan.applied.state)
        head = Head(
            KIND,
            parent=plan.current.entry.hash,
            note=self.note,
            request_id=self._identity,
            changed=tuple(dict.fromkeys(change["section"] for change in changes)),
            reasons=tuple(plan.applied.reasons),
        )
        return await log.append(device.actor, plan.current.entry.seq + 1, head, plan.parts)


class Retain(Write, kw_only=True):
    link: str
    retention_days: int

    async def preview(self, device: Device) -> str:
        return f"Have {await _owned(device, self.link)} {_kept(self.retention_days)}."

    async def perform(self, device: Device, nonce: bytes) -> Json:
        async with reading(device, self.link) as reader:
            keys = owner_keys(device.keyring, reader.link)
            ttl = ttl_of(self.retention_days)
            info = await reader.log.relay.retain(keys.id, keys.token("owner"), ttl)
        remember(device.keyring, reader.link, expires_at=info.expires_at)
        reference, expires_at = reference_of(reader.link), expiry(info.expires_at)
        return Receipt(status="done", reference=reference, expires_at=expires_at).as_result()


class Revoke(Write, kw_only=True):
    link: str

    async def preview(self, device: Device) -> str:
        return f"Revoke {await _owned(device, self.link)}, which deletes every version for good."

    async def perform(self, device: Device, nonce: bytes) -> Json:
        async with reading(device, self.link) as reader:
            keys = owner_keys(device.keyring, reader.link)
            try:
                await reader.log.relay.delete(keys.id, keys.token("owner"))
            except Refusal as refusal:
                # A resend after a lost reply finds the first one's tombstone.
                if refusal.reason != "revoked":
                    raise
        forget(device.keyring, reader.link)
        return Receipt(status="done", reference=reference_of(reader.link)).as_result()


def _check_note(note: str) -> None:
    schema = {"type": "object", "properties": {"note": schema_of(Text)}}
    checked({"note": note}, schema, "the version's note")


def _parts(state: Json, attachments: Iterable[bytes], held: set[str]) -> list[bytes]:
    """The state, then each attachment that it lists and the log does not hold yet."""
    given = {sha256(data): data for data in attachments}
    needed = [each for each in dict.fromkeys(attachment_hashes(state)) if each not in held]
    if missing := [each for each in needed if each not in given]:
        problems = [f"attachments: no content came with {each[:12]}…" for each in missing]
        raise invalid("the handoff's state", problems)
    return [msgspec.json.encode(state), *(given[each] for each in needed)]


def _remember(device: Device, link: Link, written: Written, state: Json) -> None:
    remember(
        device.keyring,
        link,
        version=written.seq,
        hash=written.hash,
        title=title_of(state),
        expires_at=written.info.expires_at,
    )


def _receipt(status: Any, link: Link, written: Written, **more: Any) -> Json:
    return Receipt(
        status=status,
        access=link.access,
        version=written.seq,
        seal=written.hash[:8],
        reference=reference_of(link),
        expires_at=expiry(written.info.expires_at),
        **more,
    ).as_result()


async def _owned(device: Device, link: str) -> str:
    async with reading(device, link) as reader:
        owner_keys(device.keyring, reader.link)
        return _named(reader, await reader.snapshot())


def _named(reader: Reader, snapshot: Snapshot) -> str:
    return f"“{title_of(snapshot.state)}” on {reader.link.relay}"


def _noted(note: str) -> str:
    return f"Note: {excerpt(note, 4_000)}\n" if note else ""


def _kept(days: int) -> str:
    if not days:
        return "kept until it is revoked"
    return f"kept for {days} day{'s' * (days > 1)} after its last change"
