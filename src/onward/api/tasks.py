"""A task's writes, with a warning if their text seems to hold a secret."""

import msgspec

from onward.client.device import Device
from onward.client.gate import submit
from onward.client.spaces.steps import Ask, Step
from onward.core import secrets
from onward.core.state import Json


async def submitted(device: Device, write: Ask | Step) -> Json:
    found = secrets.warnings(write.packet if isinstance(write, Ask) else write.fields)
    return await submit(device, msgspec.structs.replace(write, remarks=(*write.remarks, *found)))


async def step(device: Device, task_id: str, kind: str, fields: Json) -> Json:
    return await submitted(device, Step(task=task_id, step=kind, fields=fields))
