"""Replacing a leaked link: its history is sealed again under a new key, and then it is revoked."""

import contextlib
from typing import Self

import msgspec
from msgspec.structs import replace

from onward.actions.action import OnHandoff
from onward.actions.handoffs import remember_written
from onward.actions.revoking import RevokeLink, copies_of, drop_revoked
from onward.client import known, mine
from onward.client.device import Device
from onward.client.handoffs import Reader, Whole, history, locate, reading
from onward.client.log import Log, Written
from onward.core.entry import Head, fingerprint, seal_entry, sha256
from onward.core.keys import Keys, derive
from onward.core.links import Link
from onward.core.refusal import Refusal
from onward.core.results import Receipt, expiry
from onward.core.state import Json, title_of
from onward.core.text import counted, excerpt
from onward.core.wire import OUTAGES, NewLog

_KIND = "rotation"
_SIGNED_ANEW = (
    "Every version keeps its content, number and time, and has a new seal. This device signs them "
    "all, so it shows as their author; each note names the first author and seal, unproven."
)


class Rotation(msgspec.Struct, frozen=True):
    """Kept under the old reference, so that a repeat carries on. It holds no key.

    `last` is the hash of the last version to keep. `reference` is the new one, once it is whole.
    """

    last: str
    salt: bytes
    reference: str = ""
    version: int = 1


class Rotate(OnHandoff, kw_only=True):
    """It keeps the versions to `up_to`. With none, it keeps all `versions` and loses no later one.

    A plan with no `versions` is for a link that has been replaced already.
    """

    kind = "rotate"

    up_to: int | None = None
    versions: int = 0

    async def plan(self, device: Device) -> Self:
        reference = self.link.strip().lower()
        if _rotation(device, reference) and not device.keyring.get("handoff", reference):
            return replace(self, link=reference, by_reference=True)
        plan = await super().plan(device)
        try:
            async with reading(device, plan.link) as reader:
                last = await reader.snapshot(self.up_to)
            known.owner_keys(device.keyring, reader.link)
            return replace(plan, versions=last.entry.seq)
        except Refusal as refusal:
            begun = _rotation(device, known.reference_of(await locate(device, plan.link)))
            if refusal.reason != "gone" or not (begun and begun.reference):
                raise
        return plan

    async def preview(self, device: Device) -> str:
        if not self.versions:
            return "Give the link that has already replaced this one."
        async with reading(device, self.link) as reader:
            last = await reader.snapshot(self.versions)
        lost = f" Any version after {self.up_to} is deleted for good." if self.up_to else ""
        return (
            f"Give “{title_of(last.state)}” on {reader.link.relay} a new link that has "
            f"{counted(self.versions, 'version')}, and revoke the old link.{lost}\n{_SIGNED_ANEW}"
        )

    async def perform(self, device: Device, nonce: bytes) -> Json:
        if known.is_reference(self.link):
            return self._result(device, self.link, duplicate=True)
        old = await locate(device, self.link)
        reference, duplicate = known.reference_of(old), False
        try:
            async with reading(device, old) as reader:
                successor = await self._copy(device, reader, nonce)
            mine.note_move(device.keyring, reference, successor, rotated=True)
            await RevokeLink(link=old.url).perform(device, nonce)
        except Refusal as refusal:
            begun = _rotation(device, reference)
            if refusal.reason != "gone" or not (begun and begun.reference):
                raise _with_advice(refusal) from None
            drop_revoked(device, old, nonce)
            duplicate = True
        warnings = [
            f"The old key still opens the copy on {each.relay}. "
            f"End it: onward revoke {known.reference_of(each)}"
            for each in copies_of(device.keyring, old.keys.id)
        ]
        return self._result(device, reference, duplicate, *warnings)

    async def _copy(self, device: Device, reader: Reader, nonce: bytes) -> str:
        """Gives the new reference."""
        old, last = reader.link, await reader.snapshot(self.versions)
        self._check_none_is_lost(reader)
        rotation = await _begin(device, reader, last.entry.hash, nonce)
        if not rotation.reference:
            new = Link(old.relay, _keys(device, old, rotation))
            written = await self._send(device, reader, Log(reader.log.relay, new.keys))
            facts = known.facts_of(last.state, last.entry)
            if before := known.recall(device.keyring, old):
                facts |= {"place": before.place, "copied": before.copied}
                facts["repository"] = before.repository
            remember_written(device, new, written, **facts)
            rotation = replace(rotation, reference=known.reference_of(new))
            device.keyring.put(_KIND, known.reference_of(old), rotation)
        await reader.entries(self.versions, self.versions)
        self._check_none_is_lost(reader)
        return rotation.reference

    def _check_none_is_lost(self, reader: Reader) -> None:
        if self.up_to is None and (length := reader.log.info.length) > self.versions:
            raise Refusal(
                "stale_base",
                f"Version {length} was written meanwhile, so the old link still works. Read it, "
                f"and rotate again: with everything, or up to version {self.versions}.",
                currentVersion=length,
            )

    async def _send(self, device: Device, reader: Reader, log: Log) -> Written:
        """The versions that `log` lacks. Only its owner's token keeps their times."""
        keys, actor, token = log.keys, device.actor, log.keys.token("owner")
        there, parent = 0, None
        try:
            there, parent, _ = await log.latest()
        except Refusal as refusal:
            if refusal.reason != "not_found":
                raise
        async for whole in reader.wholes():
            if (seq := whole.entry.seq) > there:
                parts = [msgspec.json.encode(whole.state), *whole.attachments.values()]
                head = signed_anew(whole, keys, parent, "the link was replaced")
                sealed, parent = seal_entry(keys, actor, seq, head, parts)
                sealed = replace(sealed, time=whole.entry.time)
                if seq == 1:
                    new = NewLog(keys.access(), sealed, reader.log.info.ttl)
                    await log.relay.create(keys.id, new)
                else:
                    await log.relay.append(keys.id, token, seq, sealed)
            if seq == self.versions:
                break
        return await log.latest()

    def _result(self, device: Device, old: str, duplicate: bool, *warnings: str) -> Json:
        rotation = _rotation(device, old)
        record = rotation and device.keyring.get("handoff", rotation.reference)
        if not record or (new := msgspec.convert(record, known.Known)).gone:
            raise Refusal("gone", "This link was replaced, and the new one is gone or forgotten.")
        reference = known.reference_of(new.link)
        ask = f" `onward link {reference}` prints the new one." if self.by_reference else ""
        receipt = Receipt(
            status="created",
            access=new.link.access,
            version=new.version,
            seal=new.hash[:8],
            reference=reference,
            expires_at=expiry(new.expires_at),
            duplicate=duplicate,
            message=f"The old link is dead, also in any space or task that has it.{ask} "
            f"{_SIGNED_ANEW} Whoever has read or copied it keeps what they took.",
            warnings=warnings,
        )
        return receipt.as_result() | self.shown(new.link.url)


def _rotation(device: Device, reference: str) -> Rotation | None:
    record = device.keyring.get(_KIND, reference) if known.is_reference(reference) else None
    return msgspec.convert(record, Rotation) if record else None


async def _begin(device: Device, reader: Reader, last: str, nonce: bytes) -> Rotation:
    """The earlier attempt if it keeps the same versions, or else a new one."""
    keyring, reference = device.keyring, known.reference_of(reader.link)
    if earlier := _rotation(device, reference):
        if earlier.last == last and not await _is_lost(device, earlier):
            return earlier
        keyring.delete(_KIND, reference)
        # One that is whole is listed, and may have been used since.
        if not earlier.reference:
            keys = _keys(device, reader.link, earlier)
            with contextlib.suppress(Refusal):
                await reader.log.relay.delete(keys.id, keys.token("owner"))
    fresh = Rotation(last, bytes.fromhex(sha256(nonce + last.encode())))
    return msgspec.convert(keyring.setdefault(_KIND, reference, fresh), Rotation)


async def _is_lost(device: Device, rotation: Rotation) -> bool:
    """Whether its new handoff has gone since. Revoking the old one would then lose the work."""
    try:
        if rotation.reference:
            await history(device, rotation.reference)
    except Refusal as refusal:
        if refusal.reason not in ("gone", "unknown_reference"):
            raise
        return True
    return False


def _keys(device: Device, old: Link, rotation: Rotation) -> Keys:
    """From the owner's secret, which no link gives."""
    secret = known.owner_keys(device.keyring, old).secret
    return Keys("owner", derive(secret, "rotate", salt=rotation.salt))


def signed_anew(whole: Whole, keys: Keys, parent: str | None, why: str) -> Head:
    """The head of a version under other keys. Its note names who signed it first."""
    entry, access = whole.entry, keys.access()
    head = entry.head
    first = (
        f"[Before {why}: by “{excerpt(head.author, 60)}” "
        f"({excerpt(head.origin, 20)}, {fingerprint(entry.author_key)}), seal {entry.seal}]"
    )
    return replace(
        head,
        parent=parent,
        note=f"{head.note} {first}".lstrip(),
        access=None if parent else (access.edit.hex(), access.owner.hex()),
    )


def _with_advice(refusal: Refusal) -> Refusal:
    if refusal.reason not in (*OUTAGES, "rate_limited", "conflict"):
        return refusal
    advice = "The old link may still work. Rotate it again, which carries on from here."
    return Refusal(refusal.reason, f"{refusal.message} {advice}", **refusal.details)
