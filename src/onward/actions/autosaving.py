"""Saving a session as it goes, on this machine whichever relay is chosen."""

import time

from msgspec.structs import replace

from onward.actions.action import Action, Plan
from onward.actions.handoffs import Create
from onward.actions.joining import AddCapture, adding
from onward.client import deferred, outlines
from onward.client.device import Device
from onward.client.handoffs import Reader, locate
from onward.client.known import owner_token, reference_of, remember
from onward.client.log import Log
from onward.core.entry import fingerprint, seal_entry
from onward.core.exports import Imported
from onward.core.state import Json, title_of

NOTE = "Captured from {}, automatically"


class Autosave(Action, kw_only=True):
    """With no `to`, it makes the handoff. Unless `at_once`, the next save may replace this one."""

    document: Imported
    to: str = ""
    at_once: bool = False

    async def plan(self, device: Device) -> Plan:
        state, attachments, remarks, carried = self.document
        note = NOTE.format(state["capture"]["agent"])
        if self.to and device.gated:
            # What a person has approved is not replaced.
            return await adding(device, self.to, self.document, note)
        if self.to:
            return await DeferCapture(
                link=self.to,
                state=state,
                attachments=attachments,
                remarks=remarks,
                note=note,
                at_once=self.at_once,
            ).plan(device)
        create = Create(
            state=state, attachments=attachments, remarks=remarks, carried=carried, note=note
        )
        return replace(await create.plan(device), relay=None)


class DeferCapture(AddCapture, kw_only=True):
    """Leaves the capture as the handoff's deferred version. See `client.deferred`."""

    at_once: bool = False

    async def perform(self, device: Device, nonce: bytes) -> Json:
        link = await locate(device, self.link)
        _, relay = await device.relays.at(None)
        place, session = deferred.Place(device.keyring, link), self.state["hops"][0]["session"]
        async with place.locked():
            if (earlier := place.get()) and earlier.session != session:
                await place.append(relay)
            await self._defer(device, Reader(device, link, Log(relay, link.keys)), place, session)
            if self.at_once:
                await place.append(relay)
        return {"status": "done", "reference": reference_of(link)}

    async def _defer(
        self, device: Device, reader: Reader, place: deferred.Place, session: str
    ) -> None:
        version, _ = await self.version_after(reader)
        if not version.operations:
            return place.drop()
        state, head, parts = await version.unsealed(reader)
        link, actor, seq = reader.link, device.actor, version.base_version + 1
        sealed, entry_hash = seal_entry(link.keys, actor, seq, head, parts)
        info, now = reader.log.info, int(time.time() * 1000)
        if device.keyring.get("owner", link.keys.id):
            sealed = replace(sealed, time=now)
            # A handoff is kept for a time after its last change, and this is one.
            token = owner_token(device.keyring, link)
            info = await reader.log.relay.retain(link.keys.id, token, info.ttl)
        place.put(deferred.Deferred(session, seq, entry_hash, sealed))
        outline = outlines.of_state(state, now, fingerprint(actor.public), actor.name)
        # Indexing every turn would cost more than the save. A search opens what is not indexed.
        facts = {"title": title_of(state), "outline": outline, "indexed": False}
        return remember(device.keyring, link, expires_at=info.expires_at, **facts)
