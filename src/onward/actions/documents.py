"""A note, state, export or transcript, as a new handoff or as the next version of one."""

import asyncio
from pathlib import Path
from typing import Any, cast

from onward.actions import captures
from onward.actions.action import Action, Plan
from onward.actions.contributing import Contribute
from onward.actions.handoffs import Create
from onward.capture.documents import as_json, read_document
from onward.client import handoffs
from onward.client.device import Device
from onward.core.exports import Imported, import_json
from onward.core.operations import checked_state
from onward.core.retention import parse_retention
from onward.core.revision import revision
from onward.core.state import Json


def imported(content: Any) -> Imported:
    """`content` is a file's text, or JSON that is already parsed."""
    return read_document(content) if isinstance(content, str) else import_json(content)


class _Saving(Action, kw_only=True):
    """`to` is the handoff that a capture adds a version to. `folder` has the changes to attach."""

    to: str = ""
    retention: int | str | None = None
    note: str = ""
    space: str = ""
    with_changes: bool = False
    since: str | None = None
    folder: str = "."

    def scope(self, device: Device) -> object:
        return device.chosen_relay, str(Path(self.folder).absolute())

    async def _plan_for(self, device: Device, document: Imported) -> Plan:
        if self.with_changes or self.since:
            from onward.checkout import attaching  # slow to import

            folder = Path(self.folder).absolute()
            document = await asyncio.to_thread(attaching.with_changes, document, folder, self.since)
        if self.to:
            from onward.actions.joining import adding  # slow to import

            return await adding(device, self.to, document, self.note)
        return await Create(
            state=document.state,
            carried=document.carried,
            attachments=document.attachments,
            remarks=document.remarks,
            retention_days=None if self.retention is None else parse_retention(self.retention),
            note=self.note,
            space=self.space,
        ).plan(device)


class Save(_Saving, kw_only=True):
    document: Imported

    async def plan(self, device: Device) -> Plan:
        return await self._plan_for(device, self.document)

    def scope(self, device: Device) -> object:
        return super().scope(device) if self.with_changes or self.since else device.chosen_relay

    def as_first_released(self, plan: Plan) -> Json:
        fields = super().as_first_released(plan) | {"state": self.document.state}
        fields.pop("carried", None)
        return fields | {"space": self.space}


class Capture(_Saving, kw_only=True):
    """Saves the transcript at `path` or, if that is a folder, the newest one of work in it.

    `authored` is state that the transcript's own agent wrote.
    """

    path: str = "."
    agent: str | None = None
    conversation: str | None = None
    trace: bool = False
    authored: Json | None = None
    session: str | None = None
    with_conversation: bool | None = None

    async def plan(self, device: Device) -> Plan:
        authored = None if self.authored is None else checked_state(self.authored)
        path, calls = Path(self.path).expanduser().absolute(), "stage_handoff" if authored else ""
        which = captures.Which(path, self.agent, self.session, self.conversation, calls)
        options = captures.options(device, self.with_conversation, self.trace)
        document = await asyncio.to_thread(captures.take, which, options, not self.to)
        if authored:
            document = captures.with_authored(authored, document)
        return await self._plan_for(device, document)


class Revise(Action, kw_only=True):
    """A whole new document or state as the next version. It is written as operations."""

    link: str
    base_version: int
    content: Any
    note: str = ""
    reason: str = ""
    rebase: bool = False

    async def plan(self, device: Device) -> Plan:
        base = cast(Json, (await handoffs.read(device, self.link, self.base_version)).state)
        value = as_json(self.content) if isinstance(self.content, str) else self.content
        attachments: tuple[bytes, ...] = ()
        remarks: tuple[str, ...] = ()
        if value is None:
            # Markdown's parser is slow to import.
            from onward.capture.notes import note_operations
            from onward.capture.printouts import printout_operations

            operations = printout_operations(base, self.content, self.reason)
            if operations is None:
                operations = note_operations(base, self.content, self.reason)
        else:
            state, attachments, *_ = import_json(value)
            operations, remarks = revision(base, state, self.reason)
        return await Contribute(
            link=self.link,
            base_version=self.base_version,
            note=self.note,
            operations=operations,
            rebase=self.rebase,
            attachments=attachments,
            remarks=remarks,
        ).plan(device)
