"""Carrying a handoff that lives on an embedded relay.

A parcel holds the lines of its pack, one in each entry. They are sealed once more, so a removed
device, which has the link, reads no later version.
"""

import msgspec

from onward.actions.sync.ways import Way, last_entry
from onward.client.handoffs import Whole, open_whole
from onward.client.log import Log
from onward.client.packs import Line
from onward.core.devices.lists import Parcel
from onward.core.devices.roster import Identity
from onward.core.entry import Actor, Head, open_head, open_part, seal_entry, tampered
from onward.core.keys import Keys
from onward.core.refusal import Refusal
from onward.core.wire import Sealed, Stored

_PART_BYTES = 8 << 20


def begin(me: Identity, salt: str, terms: str, ttl: int | None) -> Parcel:
    secret = me.log("parcel", salt).at("view").text
    return Parcel(secret=secret, version=0, hash="0" * 64, salt=salt, terms=terms, ttl=ttl)


async def fill(way: Way, me: Identity, actor: Actor, parcel: Parcel, log: Log, to: int) -> Parcel:
    """With the versions up to `to`. An interrupted attempt may have added some already."""
    keys = me.log("parcel", parcel.salt)
    last = await last_entry(way, keys) if parcel.version else None
    there, parent = (last.seq, last.hash) if last else (0, None)
    async for entry, stored in log.walk(min(there or 1, to), to, "all"):
        if last and entry.seq <= there and last.head.note != entry.hash:
            raise Refusal("fork", "The parcel holds other versions.")
        if entry.seq > there:
            parts = [stored.body or b""]
            parts += [await log.part(entry.seq, at) for at in range(1, len(entry.head.parts))]
            line = msgspec.json.encode(Line(entry.time, stored.head, parts))
            pieces = [line[at : at + _PART_BYTES] for at in range(0, len(line), _PART_BYTES)]
            head = Head("devices/parcel", parent=parent, note=entry.hash)
            sealed, parent = seal_entry(keys, actor, entry.seq, head, pieces)
            await way.put(keys, entry.seq, sealed, parcel.ttl, alone=False)
    return msgspec.structs.replace(parcel, version=entry.seq, hash=entry.hash)


async def unpacked(way: Way, parcel: Parcel, keys: Keys, first: int) -> list[Whole]:
    """The versions from `first` on, checked against each other and against the parcel's hash."""
    found: list[Whole] = []
    outer = parcel.keys
    async for stored in way.read(outer, first, "all"):
        if stored.seq > parcel.version:
            break
        entry = open_head(outer, stored)
        blobs = [await way.part(outer, entry.seq, at) for at in range(1, len(entry.head.parts))]
        pieces = (open_part(outer, entry, at, b) for at, b in enumerate([stored.body, *blobs]))
        try:
            line = msgspec.json.decode(b"".join(pieces), type=Line)
        except (ValueError, RecursionError):
            raise tampered(entry.seq, "malformed", "cannot be read") from None
        inner = open_head(keys, Stored(first + len(found), line.time, line.head))
        if (found or first == 1) and inner.head.parent != (found[-1].entry.hash if found else None):
            raise tampered(entry.seq, "chain", "does not follow from the version before it")
        found.append(open_whole(keys, inner, Sealed(line.head, line.parts)))
    if not found or found[-1].entry.hash != parcel.hash:
        raise Refusal("tampered", "Its versions are not all there. Sync on that device again.")
    return found
