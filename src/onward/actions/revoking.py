"""Deleting a handoff or a code, and taking a link's key off this device."""

from typing import Self

import msgspec
from msgspec.structs import replace

from onward.actions import gate, receipts
from onward.actions.action import Action, Immediate, OnHandoff, Plan
from onward.actions.handoffs import owned
from onward.client import index, mine
from onward.client.channels import records as channels
from onward.client.device import Device
from onward.client.handoffs import locate, reading
from onward.client.keyring import Keyring
from onward.client.known import is_reference, owner_token, recall, recall_all, reference_of
from onward.core import codes
from onward.core.keys import Keys
from onward.core.links import Link, parse_relay
from onward.core.refusal import Refusal
from onward.core.results import Receipt
from onward.core.revoke_keys import is_revoke_key, log_and_token
from onward.core.state import Json


class Revoke(Action, kw_only=True):
    """`target` is a handoff's link or reference, or a revoke key, which may be for `relay`."""

    target: str
    relay: str | None = None

    async def plan(self, device: Device) -> Plan:
        target = self.target
        if not is_revoke_key(target) and (is_reference(target) or "/h/" in target or "%" in target):
            return await RevokeLink(link=target).plan(device)
        return await RevokeByKey(key=target, relay=self.relay).plan(device)


class RevokeLink(OnHandoff, kw_only=True):
    kind = "revoke"

    async def preview(self, device: Device) -> str:
        return f"Revoke {await owned(device, self.link)}, which deletes every version for good."

    async def perform(self, device: Device, nonce: bytes) -> Json:
        async with reading(device, self.link) as reader:
            link = reader.link
            try:
                await reader.log.relay.delete(link.keys.id, owner_token(device.keyring, link))
            except Refusal as refusal:
                # A resend after a lost reply finds the first one's tombstone.
                if refusal.reason != "revoked":
                    raise
        drop_revoked(device, link, nonce)
        return Receipt(status="done", reference=reference_of(link)).as_result()


class RevokeByKey(Plan, kw_only=True):
    """By default it goes to the relay where this device made or read that code or handoff."""

    kind = "revoke_by_key"

    key: str
    relay: str | None = None

    async def plan(self, device: Device) -> Self:
        if not is_revoke_key(self.key):
            raise Refusal(
                "invalid_revoke_key",
                "That is not a revoke key. Only whoever made a code or handoff can revoke it, "
                "with the whole revoke_key that came with it.",
            )
        key, relay = codes.normalize(self.key), device.chosen_relay
        if self.relay:
            relay = parse_relay(self.relay)
        elif made := device.keyring.get("code", key):
            relay = made["relay"]
        elif of_handoff := log_and_token(key):
            relay = next((link.relay for link in copies_of(device.keyring, of_handoff[0])), relay)
        return replace(self, key=key, relay=relay)

    async def preview(self, device: Device) -> str:
        what = "a handoff, with every version," if log_and_token(self.key) else "a code"
        return f"Delete {what} from {self.relay or 'this machine'} for good, by its revoke key."

    async def perform(self, device: Device, nonce: bytes) -> Json:
        url, relay = await device.relays.at(self.relay)
        of_handoff = log_and_token(self.key)
        try:
            await (relay.delete(*of_handoff) if of_handoff else relay.revoke_slot(self.key))
        except Refusal as refusal:
            if refusal.reason not in ("not_found", "revoked", "not_found_or_expired"):
                raise
            raise Refusal(
                "not_found_or_expired",
                f"Nothing on {url} has that revoke key: it is already read, expired or revoked. "
                "If it was made on another relay, revoke it there.",
                relay=url,
            ) from None
        for link in copies_of(device.keyring, of_handoff[0]) if of_handoff else ():
            if link.relay == url:
                drop_revoked(device, link, nonce)
        device.keyring.delete("code", self.key)
        receipts.drop_keys(device.keyring, self.key, "This was revoked afterwards.")
        return {"status": "done"}


class Forget(Immediate, kw_only=True):
    """It also drops the memory that would expose a rewritten history, so the gate guards it."""

    does, command = "forget a handoff", "forget LINK"

    link: str

    async def perform(self, device: Device, nonce: bytes) -> Json:
        link = await locate(device, self.link)
        mine.note_forgotten(device.keyring, reference_of(link))
        _drop(device.keyring, link, "This device has forgotten the link since.")
        return {"status": "done"}


def copies_of(keyring: Keyring, log_id: str) -> list[Link]:
    return [known.link for known in recall_all(keyring) if known.link.keys.id == log_id]


def _address(link: Link) -> str:
    return link.url.partition("#")[0]


def _drop(keyring: Keyring, link: Link, why: str) -> None:
    with keyring.transaction():
        keyring.delete("handoff", reference_of(link))
        keyring.delete(mine.TTLS, reference_of(link))
        index.drop(keyring, reference_of(link))
        index.erase(keyring)
        receipts.drop_keys(keyring, _address(link), why)


def drop_revoked(device: Device, link: Link, own_nonce: bytes) -> None:
    """Take the link's key out of the keyring, unless a copy on another relay still needs it."""
    keyring, seen = device.keyring, recall(device.keyring, link)
    mine.note_end(keyring, reference_of(link), seen.hash if seen else "")
    _drop(keyring, link, "This handoff was revoked afterwards.")
    gone = Refusal("gone", "The handoff was revoked while this write waited. Nothing was done.")
    for record in keyring.containing("held", _address(link)).values():
        waiting = msgspec.convert(record, gate.Held)
        uses_it = _address(link) in f"{waiting.write.get('link')} {waiting.write.get('handoff')}"
        if uses_it and waiting.nonce != own_nonce:
            receipts.settle(keyring, waiting.nonce, gone.as_result())
    for channel in channels.recall_all(keyring):
        if channel.carries.startswith(_address(link)):
            channels.forget(keyring, channel)
    secret = keyring.get("owner", link.keys.id)
    if secret and not copies_of(keyring, link.keys.id):
        owner = Keys.from_text(secret)
        with keyring.transaction():
            # Others may have made copies, which the token can still delete.
            keyring.put("owner-token", owner.id, owner.token("owner"))
            keyring.delete("owner", owner.id)
            receipts.drop_nonce(keyring, owner.secret)
