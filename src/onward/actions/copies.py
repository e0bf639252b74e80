"""Copying a handoff to another relay. Its entries go unchanged, so its key and seals stay."""

from typing import Self

from msgspec.structs import replace

from onward.actions.action import OnHandoff
from onward.actions.handoffs import receipt_of, remember_written
from onward.client.device import Device
from onward.client.handoffs import Reader, differs, reading
from onward.client.known import facts_of, owner_keys, recall, reference_of
from onward.client.log import Log
from onward.client.packs import access_of, hashes_in
from onward.core.keys import Keys
from onward.core.links import Link, parse_relay
from onward.core.refusal import Refusal
from onward.core.state import Json, title_of
from onward.core.wire import OUTAGES, NewLog

_TRY_AGAIN = (*OUTAGES, "rate_limited")


class Copy(OnHandoff, kw_only=True):
    """Sends only the versions that `relay` lacks, so repeating it resumes or updates the copy."""

    kind = "copy"

    relay: str
    versions: int = 0

    async def plan(self, device: Device) -> Self:
        plan = replace(await super().plan(device), relay=parse_relay(self.relay))
        async with reading(device, plan.link) as reader:
            reader.link.keys.at("edit")
            return replace(plan, versions=(await reader.snapshot()).entry.seq)

    async def preview(self, device: Device) -> str:
        async with reading(device, self.link) as reader:
            await self._target(device, reader)
            latest = await reader.snapshot(self.versions)
        return (
            f"Copy “{title_of(latest.state)}” with its {self.versions} versions "
            f"from {reader.link.relay} to {self.relay}."
        )

    async def perform(self, device: Device, nonce: bytes) -> Json:
        async with reading(device, self.link) as reader:
            target, there = await self._target(device, reader)
            keys = reader.link.keys
            if owned := bool(device.keyring.get("owner", keys.id)):
                keys = owner_keys(device.keyring, reader.link)
            added = await self._send(reader, target, keys, there)
            latest = await reader.snapshot(self.versions)
        copy = reader.link._replace(relay=self.relay)
        last = await target.latest()
        remember_written(device, copy, last, copied=True, **facts_of(latest.state, latest.entry))
        warnings = []
        if not there and target.info.ttl != reader.log.info.ttl:
            warnings.append("That relay keeps handoffs for less time than the original is kept.")
        if owned:
            original = reference_of(reader.link)
            warnings.append(f"To finish a move, delete the original: `onward revoke {original}`.")
        elif added:
            warnings.append("Only the owner's device can keep the versions' times; these are new.")
        receipt = receipt_of(
            "committed" if there else "created",
            copy,
            last,
            duplicate=not added,
            message=f"Copied {added} of {latest.entry.seq} versions to {self.relay}. From here on "
            "the two change apart, so have everyone use the new link.",
            warnings=tuple(warnings),
        )
        return receipt.as_result() | self.shown(copy.url)

    async def _target(self, device: Device, reader: Reader) -> tuple[Log, int]:
        """The log on the other relay, and how many versions it has, none of them its own."""
        keys = reader.link.keys
        if self.relay == reader.link.relay:
            raise Refusal("no_change", "The handoff is on that relay already. Name another.")
        ours = [entry.hash for entry in await reader.entries()]
        target = Log((await device.relays.at(self.relay))[1], keys)
        try:
            theirs = await hashes_in(target)
        except Refusal as refusal:
            raise self._failed(refusal) from None
        for seq, (one, other) in enumerate(zip(ours, theirs, strict=False), 1):
            if one != other:
                raise self._fork(seq)
        seen = recall(device.keyring, Link(self.relay, keys))
        whole = max(ours, theirs, key=len)
        if seen and seen.version and whole[seen.version - 1 : seen.version] != [seen.hash]:
            raise differs(seen.version, "rollback", f"is no longer on {self.relay}")
        return target, len(theirs)

    async def _send(self, reader: Reader, target: Log, keys: Keys, there: int) -> int:
        added = 0
        async for whole in reader.wholes():
            seq, sealed = whole.entry.seq, whole.sealed
            if seq > self.versions:
                continue
            if keys.level == "owner":
                sealed = replace(sealed, time=whole.entry.time)
            try:
                if seq == 1:
                    # Sent even if it is there: the relay then confirms who may write and revoke.
                    new = NewLog(access_of(keys, whole.entry), sealed, reader.log.info.ttl)
                    await target.relay.create(keys.id, new)
                elif seq > there:
                    await target.relay.append(keys.id, keys.token(keys.level), seq, sealed)
            except Refusal as refusal:
                raise self._failed(refusal, seq) from None
            added += seq > there
        return added

    def _failed(self, refusal: Refusal, seq: int = 1) -> Refusal:
        """In words of its own, or `reading` would take it for the original's failure."""
        if refusal.reason == "conflict" and seq > 1:
            return self._fork(seq)
        if refusal.reason == "conflict":
            return Refusal(
                "conflict",
                f"Someone else put this handoff on {self.relay} in a way that its owner could "
                "not revoke. Ask that relay's operator to look into it, or use another relay.",
            )
        if refusal.reason in ("revoked", "not_found"):
            return Refusal(
                "gone", f"This handoff was deleted on {self.relay}. Save its state as a new one."
            )
        if refusal.reason in _TRY_AGAIN:
            message = f"{refusal.message} The same command carries on where this one stopped."
            return Refusal(refusal.reason, message, **refusal.details)
        return refusal

    def _fork(self, seq: int) -> Refusal:
        return Refusal(
            "fork",
            f"The original and the copy on {self.relay} each have their own version {seq}. Read "
            "both, and contribute what one adds to the other.",
            version=seq,
        )
