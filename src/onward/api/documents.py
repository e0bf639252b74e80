"""A note, state or export, as a write."""

from typing import Any, cast

import msgspec

from onward.capture.documents import as_json, read_document
from onward.client import handoffs
from onward.client.device import Device
from onward.client.gate import submit
from onward.client.writes import Contribute, Create
from onward.core import secrets
from onward.core.exports import Imported, import_json
from onward.core.refusal import Refusal
from onward.core.results import Receipt
from onward.core.revision import revision
from onward.core.state import Json


def as_receipt(result: Json, *warnings: str) -> Receipt:
    """A write's result. One that was approved and then failed is raised."""
    if result["status"] == "refused":
        raise Refusal.from_result(result)
    return msgspec.convert(result | {"warnings": [*result.get("warnings", ()), *warnings]}, Receipt)


def imported(content: Any) -> Imported:
    """`content` is a file's text, or JSON that is already parsed."""
    return read_document(content) if isinstance(content, str) else import_json(content)


def remarks_on(document: Imported, note: str = "") -> tuple[str, ...]:
    """What to tell the person who saves it, with a warning of any secret that it holds."""
    state = document.state if isinstance(document.state, dict) else {}
    return (*document.remarks, *secrets.warnings(state | {"note": note}))


async def contribute(device: Device, write: Contribute) -> Receipt:
    """Submit a version that somebody wrote, with a warning of any secret in it."""
    found = secrets.warnings({"operations": write.operations, "note": write.note})
    remarks = (*write.remarks, *found)
    return as_receipt(await submit(device, msgspec.structs.replace(write, remarks=remarks)))


async def save(
    device: Device,
    document: Imported,
    retention: int | str | None = None,
    note: str = "",
    request_id: str = "",
    space: str = "",
) -> Receipt:
    write = Create.on(
        device,
        retention,
        state=document.state,
        carried=document.carried,
        attachments=document.attachments,
        note=note,
        remarks=remarks_on(document, note),
        request_id=request_id,
        space=space,
    )
    return as_receipt(await submit(device, write))


async def revise(
    device: Device,
    link: str,
    base_version: int,
    content: Any,
    note: str = "",
    reason: str = "",
    rebase: bool = False,
) -> Receipt:
    """A whole new document or state as the next version. It is written as operations."""
    base = cast(Json, (await handoffs.read(device, link, base_version)).state)
    value = as_json(content) if isinstance(content, str) else content
    attachments: tuple[bytes, ...] = ()
    remarks: tuple[str, ...] = ()
    if value is None:
        from onward.capture.notes import note_operations
        from onward.capture.printouts import printout_operations

        operations = printout_operations(base, content, reason)
        if operations is None:
            operations = note_operations(base, content, reason)
    else:
        state, attachments, *_ = import_json(value)
        operations, remarks = revision(base, state, reason)
    write = Contribute(
        link=link,
        base_version=base_version,
        note=note,
        operations=operations,
        rebase=rebase,
        attachments=attachments,
        remarks=remarks,
    )
    return await contribute(device, write)
