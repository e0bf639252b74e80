"""Adding a pack to this home."""

from typing import BinaryIO

from onward.actions.action import Immediate
from onward.actions.handoffs import receipt_of, remember_written
from onward.client.device import Device
from onward.client.handoffs import differs, locate
from onward.client.known import facts_of, recall
from onward.client.log import Log
from onward.client.packs import access_of, hashes_in, read_header, read_wholes
from onward.client.relays import LOCAL_ONLY
from onward.core.links import EMBEDDED_RELAY, Link
from onward.core.refusal import Refusal
from onward.core.state import Json


class Unpack(Immediate, kw_only=True):
    """Checks the pack whole, then adds what is new in it. So `file` is read twice."""

    does, command = "unpack", "unpack FILE LINK"

    file: BinaryIO
    link: str

    async def perform(self, device: Device, nonce: bytes) -> Json:
        given = await locate(device, self.link)
        keys, local = given.keys, Link(EMBEDDED_RELAY, given.keys)
        header = read_header(self.file, keys)
        hashes: list[str] = []
        for latest in read_wholes(self.file, header, keys):
            if not hashes:
                access = access_of(keys, latest.entry)
            hashes.append(latest.entry.hash)

        service = await device.own_relays.embedded()
        log = Log(service, keys)
        try:
            here = await hashes_in(log)
        except Refusal as refusal:
            if refusal.reason != "revoked":
                raise
            raise Refusal(
                "gone", "This handoff was revoked in this home. Ask for its state as an export."
            ) from None
        for seq, (ours, theirs) in enumerate(zip(here, hashes, strict=False), 1):
            if ours != theirs:
                raise _fork(seq)
        for seen in filter(None, (recall(device.keyring, each) for each in (local, given))):
            if 0 < seen.version <= len(hashes) and hashes[seen.version - 1] != seen.hash:
                raise _fork(seen.version)
            if seen.relay == local.relay and seen.version > max(len(hashes), len(here)):
                raise differs(seen.version, "rollback", "is not in this pack")

        if added := max(len(hashes) - len(here), 0):
            wholes = read_wholes(self.file, read_header(self.file, keys), keys)
            new = ((w.entry.seq, w.entry.time, w.sealed) for w in wholes if w.entry.seq > len(here))
            await service.adopt(keys.id, access, log.info.ttl if here else header.ttl, new)
        last = await log.latest()
        facts = facts_of(latest.state, latest.entry) if last.hash == latest.entry.hash else {}
        remember_written(device, local, last, **facts)
        return receipt_of(
            "committed" if here else "created",
            local,
            last,
            url=local.url,
            duplicate=not added,
            message=f"Added {added} of the pack's {len(hashes)} versions to this home.",
            warnings=(LOCAL_ONLY,),
        ).as_result()


def _fork(seq: int) -> Refusal:
    return Refusal(
        "fork",
        f"The pack and this device each have their own version {seq}, so nothing was changed. "
        "To see the pack's, unpack it with ONWARD_HOME set to an empty folder; then contribute "
        "what it adds to the copy here.",
        version=seq,
    )
