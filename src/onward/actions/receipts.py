"""The keyring's record of each write: its attempt, and what became of it."""

import os

import msgspec

from onward.actions.action import Action, Plan
from onward.client.device import Device
from onward.client.keyring import Keyring
from onward.core.entry import sha256
from onward.core.state import Json

KEPT = 2_000

# The fields of a result that open or delete something.
_KEYS = ("url", "link", "code", "revoke_key")


def id_of(nonce: bytes) -> str:
    return "r" + sha256(nonce)[:11]


def pending(receipt_id: str, tried: bool = False) -> Json:
    standing = (
        "It was approved and may be done, but the relay has not confirmed that. If this lasts, ask "
        "the person"
        if tried
        else "Nothing is saved or sent yet: a person has to approve this. Ask them"
    )
    return {
        "status": "pending",
        "receiptId": receipt_id,
        "message": f"{standing} to run `onward approve` at a terminal, then check the receipt. "
        "Do not stage it again.",
    }


def rejected(tried: bool) -> Json:
    if tried:
        message = "The person rejected this write after a try that may have done it. Check that."
        return {"status": "rejected", "message": message, "maybeDone": True}
    message = "The person rejected this write; nothing was saved. Ask them what to change."
    return {"status": "rejected", "message": message}


def find(keyring: Keyring, receipt_id: str) -> Json | None:
    if held := keyring.get("held", receipt_id):
        return pending(receipt_id, held.get("tried", False))
    result: Json | None = keyring.get("receipt", receipt_id)
    return result


def attempt(device: Device, action: Action, plan: Plan | None = None) -> tuple[bytes, Json | None]:
    """The nonce to perform `action` with, and the answer if an earlier call stands for it.

    The nonce is on disk before anything is sent, so a repeat takes up the same attempt. With a
    `plan`, only a call that came to the same plan is a repeat.
    """
    keyring, nonce = device.keyring, os.urandom(32)
    try:
        asked = [type(action).__name__, device.agent, action.scope(device), action]
        digest = sha256(_json([*asked, plan and _without_ids(msgspec.to_builtins(plan.timeless))]))
    except (TypeError, ValueError, RecursionError):
        # It is not JSON, and planning it will say where.
        return nonce, None
    with keyring.transaction():
        earlier = keyring.get("attempt", digest) or nonce.hex()
        found = _receipt_of(keyring, earlier)
        if found and found["status"] != "refused":
            if action.request_id or found["status"] == "pending":
                return nonce, found
        elif not (found or earlier.startswith("r")):
            nonce = bytes.fromhex(earlier)
        keyring.put("attempt", digest, nonce.hex())
    return nonce, None


def from_first_release(device: Device, action: Action, plan: Plan) -> Json | None:
    """The answer that the same request got from that release, which hashed it otherwise."""
    try:
        fields = [_json(k) + b":" + _json(v) for k, v in action.as_first_released(plan).items()]
    except (TypeError, ValueError):
        return None
    asked = _json([plan.kind, device.agent, msgspec.Raw(b"{%b}" % b",".join(fields))])
    found = _receipt_of(device.keyring, device.keyring.get("attempt", sha256(asked)) or "")
    return found if found and found["status"] != "refused" else None


def _without_ids(value: object) -> object:
    """New items get random ids each time that they are planned."""
    if isinstance(value, dict):
        return {name: _without_ids(each) for name, each in value.items() if name != "id"}
    return [*map(_without_ids, value)] if isinstance(value, list | tuple) else value


def _json(value: object) -> bytes:
    return msgspec.json.encode(value, order="deterministic")


def _receipt_of(keyring: Keyring, attempt: str) -> Json | None:
    """An attempt holds its nonce until it is settled, and then its receipt's id."""
    return find(keyring, attempt if attempt.startswith("r") else id_of(bytes.fromhex(attempt)))


def settle(keyring: Keyring, nonce: bytes, result: Json) -> Json:
    receipt_id = id_of(nonce)
    result = result | {"receiptId": receipt_id}
    with keyring.transaction():
        keyring.delete("held", receipt_id)
        keyring.put("receipt", receipt_id, result)
        drop_nonce(keyring, nonce)
        for kind in ("receipt", "attempt"):
            keyring.trim(kind, KEPT)
    return result


def withdraw(keyring: Keyring, receipt_id: str) -> None:
    """Forget a write, held or settled, that a later one has replaced."""
    with keyring.transaction():
        for digest, noted in keyring.all("attempt").items():
            if receipt_id == (noted if noted.startswith("r") else id_of(bytes.fromhex(noted))):
                keyring.delete("attempt", digest)
        keyring.delete("held", receipt_id)
        keyring.delete("receipt", receipt_id)


def drop_nonce(keyring: Keyring, nonce: bytes) -> None:
    """A nonce gives the keys of what its write made, so only its receipt's id is kept."""
    for digest in keyring.containing("attempt", nonce.hex()):
        keyring.put("attempt", digest, id_of(nonce))


def drop_keys(keyring: Keyring, mention: str, why: str) -> None:
    """Take the keys out of each receipt that has `mention` in it, and say `why` in their place."""
    for receipt_id, result in keyring.containing("receipt", mention).items():
        kept = {name: value for name, value in result.items() if name not in _KEYS}
        keyring.put("receipt", receipt_id, kept | {"message": why})
