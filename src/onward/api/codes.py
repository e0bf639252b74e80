"""Text as a code, with a warning if it seems to hold a secret."""

import msgspec

from onward.client.codes import Code, Put
from onward.client.device import Device
from onward.client.gate import Write, submit
from onward.client.known import is_reference
from onward.client.revoking import RevokeByKey, is_revoke_key
from onward.client.writes import Revoke
from onward.core import secrets
from onward.core.refusal import Refusal


async def put(
    device: Device, text: str, label: str, minutes: int, once: bool, request_id: str = ""
) -> Code:
    relay = device.chosen_relay
    write = Put(
        text=text, label=label, minutes=minutes, once=once, relay=relay, request_id=request_id
    )
    # Before the search, so that text past the limit is refused at once.
    write.slot()
    write.remarks = tuple(secrets.warnings({"the text": text, "the label": label}))
    result = await submit(device, write)
    if result["status"] == "refused":
        raise Refusal.from_result(result)
    return msgspec.convert(result, Code)


def revoking(device: Device, target: str, relay: str | None = None) -> Write:
    """The write that revokes `target`: a handoff's link or reference, or a revoke key."""
    if not is_revoke_key(target) and (is_reference(target) or "/h/" in target or "%" in target):
        return Revoke(link=target)
    write = RevokeByKey.on(device, target)
    write.relay = relay or write.relay
    return write
