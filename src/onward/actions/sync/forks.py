"""Two devices added different versions to one handoff. One history keeps the link, and the other
becomes a handoff of its own. Every device that notices decides the same way."""

from msgspec import json
from msgspec.structs import replace

from onward.actions.rotating import signed_anew
from onward.actions.sync.copies import Copy, Retention
from onward.client import known, mine
from onward.client.handoffs import Whole
from onward.core.entry import fingerprint, open_head, seal_entry
from onward.core.keys import Keys, derive
from onward.core.links import Link
from onward.core.wire import Stored


def link_apart(link: Link, last: str) -> Link:
    """For the history whose last version has the hash `last`."""
    secret = link.keys.at("edit" if link.keys.allows("edit") else "view").secret
    return Link(link.relay, Keys("owner", derive(secret, "devices/fork", salt=last.encode())))


async def settle(copy: Copy, theirs: list[Whole], retention: Retention) -> Copy | None:
    """Gives the handoff that was set apart, or None if one history has all the other's states."""
    ours = await copy.wholes()
    pairs = [(one.entry, other.entry) for one, other in zip(ours, theirs, strict=False)]
    is_contained = all(one.head.parts[0] == other.head.parts[0] for one, other in pairs)
    ours_stay = next(one.hash < other.hash for one, other in pairs if one.hash != other.hash)
    if is_contained and len(ours) != len(theirs):
        ours_stay = len(ours) > len(theirs)
    staying, leaving = (ours, theirs) if ours_stay else (theirs, ours)
    rival = [copy.reference, staying[-1].entry.hash]
    apart = None if is_contained else await set_apart(copy, leaving, retention, rival)
    if not ours_stay:
        if apart:
            mine.note_move(copy.device.keyring, copy.reference, apart.reference)
        await copy.clear()
        await copy.add(theirs, retention.ttl)
    return apart


async def set_apart(
    copy: Copy, wholes: list[Whole], retention: Retention, rival: list[str]
) -> Copy:
    """`rival` is the reference of the handoff to choose between, and its last hash."""
    device = copy.device
    apart = await Copy.open(device, link_apart(copy.link, wholes[-1].entry.hash))
    if apart.revoked:
        return apart
    if apart.last:
        await apart.catch_up()
    else:
        await apart.add(_signed_for(apart, wholes, rival), retention.ttl)
    if before := known.recall(device.keyring, copy.link):
        known.remember(device.keyring, apart.link, place=before.place, repository=before.repository)
    return apart


def _signed_for(apart: Copy, wholes: list[Whole], rival: list[str]) -> list[Whole]:
    keys, actor, last = apart.link.keys, apart.device.actor, wholes[-1].entry
    parent, anew = None, []
    for whole in wholes:
        seq, head = whole.entry.seq, signed_anew(whole, keys, parent, "it was set apart")
        if whole.entry is last:
            head = replace(head, extra={"signer": fingerprint(last.author_key), "rival": rival})
        parts = [json.encode(whole.state), *whole.attachments.values()]
        sealed, parent = seal_entry(keys, actor, seq, head, parts)
        entry = open_head(keys, Stored(seq, whole.entry.time, sealed.head))
        anew.append(whole._replace(entry=entry, sealed=sealed))
    return anew
