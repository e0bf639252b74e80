"""Adding a captured session to a handoff that is there already."""

import asyncio
import random
from collections.abc import Mapping

from msgspec.structs import replace

from onward.actions.action import OnHandoff, Plan
from onward.actions.contributing import Contribute
from onward.actions.handoffs import receipt_of
from onward.capture import overflow, trace
from onward.capture.merge import hop_for, merged, merged_conversation
from onward.checkout import workspace
from onward.client import attachments
from onward.client.device import Device
from onward.client.handoffs import Reader, reading
from onward.client.log import Written
from onward.core import conversation
from onward.core.diff import operations_between
from onward.core.entry import sha256
from onward.core.exports import Imported
from onward.core.refusal import Refusal
from onward.core.revision import revised_state
from onward.core.state import Json
from onward.core.unknown import keeping_unknown

NOTHING_NEW = "The handoff already has all of this session, so no version was written."
# Each lost race means that another writer won, so this many sessions can save at once.
_MAX_RACES = 128


async def adding(device: Device, link: str, captured: Imported, note: str) -> Plan:
    """The plan that adds a captured session to the handoff at `link`."""
    state, contents, remarks, _ = captured
    capture = AddCapture(link=link, state=state, attachments=contents, remarks=remarks, note=note)
    capture = await capture.plan(device)
    version, unchanged = await capture.version(device)
    version = await replace(version, rebase=True).plan(device)
    if not device.gated:
        return replace(capture, remarks=version.remarks)
    # What a person is to approve must not merge again, into something that they never saw.
    return version if version.operations else Unchanged(link=capture.link, result=unchanged)


class Unchanged(OnHandoff, kw_only=True):
    """A capture that had nothing to add when it was previewed."""

    kind = "unchanged"

    result: Json

    async def preview(self, device: Device) -> str:
        return NOTHING_NEW

    async def perform(self, device: Device, nonce: bytes) -> Json:
        return self.result


class AddCapture(OnHandoff, kw_only=True):
    """It holds the capture and not the operations, so after a lost race it merges again."""

    state: Json
    attachments: tuple[bytes, ...] = ()
    note: str = ""

    @property
    def texts(self) -> Json:
        return self.state | {"note": self.note}

    async def outcome(self, device: Device) -> Json:
        """The state that this would leave now."""
        version, _ = await self.version(device)
        if version.operations:
            return await version.outcome(device)
        async with reading(device, self.link) as reader:
            return (await reader.snapshot()).state

    async def perform(self, device: Device, nonce: bytes) -> Json:
        for race in range(_MAX_RACES):
            version, unchanged = await self.version(device)
            if not version.operations:
                return unchanged
            try:
                return await version.perform(device, nonce)
            except Refusal as refusal:
                if refusal.reason != "stale_base":
                    raise
            await asyncio.sleep(random.uniform(0, min(0.05 * 2**race, 1.5)))
        raise Refusal("busy", "Other writers kept getting there first. Try again in a moment.")

    async def version(self, device: Device) -> tuple[Contribute, Json]:
        async with reading(device, self.link) as reader:
            return await self.version_after(reader)

    async def version_after(self, reader: Reader) -> tuple[Contribute, Json]:
        """The version that adds the capture to the latest one, and the result if it is empty."""
        reader.link.keys.at("edit")
        entry, base, *_ = await reader.snapshot()
        needed = [each for each in base.get("attachments", ()) if _is_merged(each)]
        contents = await attachments.contents(reader, needed)
        earlier = Imported(base, tuple(contents), carried=True)
        document = joined(earlier, Imported(self.state, self.attachments, self.remarks))
        version = Contribute(
            link=self.link,
            by_reference=self.by_reference,
            base_version=entry.seq,
            note=self.note or f"Captured from {self.state['capture']['agent']}",
            operations=operations_between(base, revised_state(base, document.state)),
            attachments=document.attachments,
            remarks=document.remarks,
        )
        written = Written(entry.seq, entry.hash, reader.log.info)
        same = receipt_of(
            "committed", reader.link, written, duplicate=True, warnings=(NOTHING_NEW,)
        )
        return version, same.as_result() | self.shown(reader.link.url)


def _is_merged(attachment: Json) -> bool:
    return bool(overflow.section_of(attachment["name"]) or conversation.number_of(attachment))


def joined(earlier: Imported, captured: Imported) -> Imported:
    """`earlier` with one captured session added. Whatever somebody wrote in it stays."""
    old, new = _whole(earlier), _whole(captured)
    whole = merged(old, new)
    state, spilled = overflow.fit(whole)
    listed = {
        item["name"]: item
        for document in (earlier, captured)
        for item in document.state.get("attachments", ())
        if document is earlier or not _is_merged(item)
        # An earlier trace tells of another transcript.
        if not (document is earlier and item["name"] == trace.NAME and whole != old)
    }
    if workspace.changes_in(earlier.state) and not workspace.changes_in(captured.state):
        commits = {each.get("workspace", {}).get("commit") for each in (earlier.state, state)}
        if len(commits) > 1:
            del listed[workspace.CHANGES]
        else:
            listed[workspace.CHANGES] = listed[workspace.CHANGES] | {"caveat": workspace.OLDER}
        remark = workspace.EARLIER_DROPPED if len(commits) > 1 else workspace.EARLIER_KEPT
        if remark not in captured.remarks:
            captured = captured._replace(remarks=(*captured.remarks, remark))
    parts = parts_of(earlier)
    if conversation.listed(captured.state):
        parts = merged_conversation(parts, parts_of(captured), hop_for(old, new))
    renewed = spilled | {part.name: part.data for part in parts}
    state["attachments"] = [
        item for name, item in listed.items() if name in renewed or not _is_merged(item)
    ]
    state = keeping_unknown(earlier.state, state)
    return attached(captured._replace(state=state, carried=earlier.carried), renewed)


def attached(document: Imported, contents: Mapping[str, bytes]) -> Imported:
    """With what capture attaches. An attachment that is listed as it is keeps its place."""
    listed = {each["name"]: each.get("sha256") for each in document.state.get("attachments", ())}
    for name, data in contents.items():
        media_type = "text/markdown" if name.endswith(".md") else "application/jsonl"
        if name.startswith(conversation.NAME):
            media_type = conversation.MEDIA_TYPE
        if listed.get(name) != sha256(data):
            document = document.attach(name, data, media_type)
    return document


def parts_of(document: Imported) -> list[conversation.Part]:
    contents = {sha256(data): data for data in document.attachments}
    return [
        conversation.Part(conversation.number_of(item), contents[item["sha256"]])
        for item in conversation.listed(document.state)
        if item.get("sha256") in contents
    ]


def _whole(document: Imported) -> Json:
    contents = {sha256(data): data for data in document.attachments}
    spilled = {
        item["name"]: contents[item["sha256"]]
        for item in document.state.get("attachments", ())
        if item.get("sha256") in contents
    }
    return overflow.restored(document.state, spilled)
