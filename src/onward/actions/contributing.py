"""Adding a version to a handoff, on its latest one or merged past what others wrote."""

import asyncio
import random
from typing import Any, NamedTuple, Self

import msgspec
from msgspec.structs import asdict, replace

from onward.actions.action import OnHandoff, Plan, Since
from onward.actions.handoffs import check_note, named, noted, parts_of, receipt_of, remember_state
from onward.client.device import Device
from onward.client.handoffs import KIND, Reader, Snapshot, attachment_hashes, reading
from onward.client.log import Log, Written
from onward.core import effort
from onward.core.diff import changes_between
from onward.core.entry import Entry, Head, sha256
from onward.core.merge import Answers
from onward.core.operations import Applied, apply_operations
from onward.core.rebasing import OVERRULED, Rebased, rebased, stale_base
from onward.core.refusal import Refusal
from onward.core.render import render_changes
from onward.core.state import MAX_VERSIONS, Json
from onward.core.text import check_amount, check_depth, excerpt

# Each lost race means that another writer won, so this many writers can rebase at once.
_MAX_RACES = 64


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
        check_note(self.note)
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
            f"Add version {new.current.entry.seq + 1} to {named(reader, new.current)}.\n"
            f"{noted(self.note)}{reasons}\n"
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
                remember_state(device, reader.link, written, new.applied.state)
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
        parts = parts_of(applied.state, self.attachments, stored)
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
