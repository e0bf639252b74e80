"""A channel's writes as typed receipts, with a warning if a message seems to hold a secret."""

import msgspec

from onward.client.channels.results import ChannelReceipt
from onward.client.channels.writes import Send
from onward.client.device import Device
from onward.client.gate import Write, submit
from onward.core import secrets
from onward.core.messages import encode_text


async def sending(device: Device, text: str, name: str, request_id: str) -> Send:
    # Before the search, so that text past the limit is refused at once.
    encode_text(text)
    remarks = tuple(secrets.warnings({"the message": text}))
    return await Send.on(device, name, text=text, request_id=request_id, remarks=remarks)


async def submitted(device: Device, write: Write) -> ChannelReceipt:
    return msgspec.convert(await submit(device, write), ChannelReceipt)
