"""Reading a handoff, always against what this device saw of it before."""

import contextlib
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from typing import NamedTuple, cast

from onward.client import deferred, index, mine
from onward.client.device import Device
from onward.client.known import (
    facts_of,
    recall,
    remember,
    resolve,
    space_code,
)
from onward.client.log import Found, Log
from onward.core.diff import Change, changes_between
from onward.core.entry import Entry, newer_format, open_body, open_part, tampered
from onward.core.exports import make_export
from onward.core.keys import Keys
from onward.core.links import Link, is_loopback
from onward.core.refusal import Refusal
from onward.core.results import Handoff, Version, expiry, version_of
from onward.core.state import MAX_VERSIONS, Json, State, is_well_formed
from onward.core.text import excerpt
from onward.core.wire import Bodies, Relay, Sealed

KIND = "handoff"
# A relay answers the same for both.
REVOKED = "its owner or the relay's operator revoked it"
NOT_DUE = (
    "it was not due to expire, so its relay was restored from an earlier backup, or its retention "
    "was shortened"
)
# The entries of a space's logs. Any other kind is from a newer release.
_OTHER_KINDS = ("space", "invitation", "keep")
# A channel's heads have one of these letters where a handoff's have their format.
_CHANNEL_LETTERS = tuple(b"abx")


class Snapshot(NamedTuple):
    """`checked` is the range of versions whose signatures and chain were checked to get it.

    `later` are those of them that follow it, up to the last one that this device had seen.
    """

    entry: Entry
    state: Json
    checked: range
    later: list[Entry]


class Whole(NamedTuple):
    """A version with every part checked. `attachments` are those that it adds, by hash."""

    entry: Entry
    state: Json
    attachments: dict[str, bytes]
    sealed: Sealed


def _not_a_handoff() -> Refusal:
    return Refusal("not_a_handoff", "This link is not a handoff's. Ask its sender what it is.")


def open_state(keys: Keys, entry: Entry, body: bytes | None) -> Json:
    if entry.head.kind in _OTHER_KINDS:
        raise _not_a_handoff()
    if entry.head.kind != KIND:
        raise newer_format(f"Version {entry.seq} is of the kind “{excerpt(entry.head.kind, 40)}”")
    state: Json = open_body(keys, entry, body)
    if not is_well_formed(state) or entry.seq > MAX_VERSIONS:
        raise tampered(entry.seq, "malformed", "does not hold a handoff's state")
    return state


def open_whole(keys: Keys, entry: Entry, sealed: Sealed) -> Whole:
    if len(sealed.parts) != len(entry.head.parts) or not sealed.parts:
        raise tampered(entry.seq, "part", "has other parts than its author signed")
    attachments = {
        entry.head.parts[at]: open_part(keys, entry, at, sealed.parts[at])
        for at in range(1, len(sealed.parts))
    }
    return Whole(entry, open_state(keys, entry, sealed.parts[0]), attachments, sealed)


def differs(seq: int, check: str, what: str) -> Refusal:
    return Refusal(
        "tampered",
        f"This history differs from what this device saw: version {seq} {what}. Do not rely on "
        "it. If the relay's operator restored a backup, `onward forget LINK` accepts it as it is.",
        version=seq,
        check=check,
    )


@contextlib.contextmanager
def _unless_full(device: Device, warning: str) -> Iterator[None]:
    """For what a read writes on its way: a full disk must not keep people from their work."""
    try:
        yield
    except OSError as error:
        device.warn(f"{warning} Check the disk of its home ({error.strerror}).")
    except Refusal as refusal:
        if refusal.reason not in ("keyring_error", "unavailable"):
            raise
        device.warn(f"{warning} {refusal.message}")


class Reader:
    """One handoff on its relay. Get one from `reading`."""

    def __init__(self, device: Device, link: Link, log: Log) -> None:
        self.link = link
        self.log = log
        self._keyring = device.keyring
        self._device = device

    async def walk(
        self, first: int | None, last: int | None, bodies: Bodies = "none"
    ) -> AsyncIterator[Found]:
        """`Log.walk`, widened to take in the version that this device saw last."""
        seen = recall(self._keyring, self.link)
        anchor = seen.version if seen else 0
        if anchor:
            first, last = min(first or anchor, anchor), last and max(last, anchor)
        async for found in self.log.walk(first, last, bodies):
            if seen and found.entry.seq == anchor and found.entry.hash != seen.hash:
                raise differs(anchor, "fork", "has been replaced")
            yield found
        if self.log.info.length < anchor:
            raise differs(anchor, "rollback", "is no longer there")

    def saw(self, entry: Entry, state: Json | None = None) -> None:
        facts = {} if state is None else facts_of(state, entry)
        expires_at = self.log.info.expires_at
        seen = {"version": entry.seq, "hash": entry.hash, "expires_at": expires_at}
        with _unless_full(self._device, "This device could not note what it read."):
            remember(self._keyring, self.link, **seen, **facts)

    async def snapshot(self, version: int | None = None) -> Snapshot:
        wanted, checked, later = None, range(0), []
        # Out of range, it is the latest version that tells the caller how many there are.
        at = version if version and 1 <= version <= MAX_VERSIONS else None
        async for found in self.walk(at, at, "last"):
            checked = range(checked.start or found.entry.seq, found.entry.seq + 1)
            if version in (None, found.entry.seq):
                wanted = found
            elif wanted:
                later.append(found.entry)
        if wanted is None:
            count = self.log.info.length
            raise Refusal(
                "unknown_version",
                f"There is no version {version}. Ask for one from 1 to {count}.",
                currentVersion=count,
            )
        entry, stored = wanted
        body = stored.body or await self.log.part(entry.seq, 0)
        state = open_state(self.link.keys, entry, body)
        self.saw(entry, state)
        return Snapshot(entry, state, checked, later)

    async def entries(self, first: int = 1, last: int | None = None) -> list[Entry]:
        entries = [found.entry async for found in self.walk(first, last)]
        if entries:
            self.saw(entries[-1])
        return [entry for entry in entries if first <= entry.seq <= (last or entry.seq)]

    async def wholes(self) -> AsyncIterator[Whole]:
        """Every version, with everything checked."""
        held: set[str] = set()
        async for entry, stored in self.walk(1, None, "all"):
            parts = [stored.body] if stored.body else []
            parts += [await self.log.part(entry.seq, at) for at in range(1, len(entry.head.parts))]
            whole = open_whole(self.link.keys, entry, Sealed(stored.head, parts))
            held.update(whole.attachments)
            if not held.issuperset(attachment_hashes(whole.state)):
                raise tampered(entry.seq, "part", "lists an attachment that no version holds")
            yield whole
        self.saw(whole.entry, whole.state)

    async def attachments(self, state: Json) -> tuple[bytes, ...]:
        return await self.parts([*dict.fromkeys(attachment_hashes(state))])

    async def attachment(self, sha256: str) -> bytes:
        return (await self.parts([sha256]))[0]

    async def parts(
        self, hashes: Sequence[str], entries: Sequence[Entry] = ()
    ) -> tuple[bytes, ...]:
        """The attachments with these hashes. `entries` saves the walk through the versions."""
        versions = (entries or await self.entries()) if hashes else ()
        places = {part: (e, at) for e in versions for at, part in enumerate(e.head.parts[1:], 1)}
        if not places.keys() >= set(hashes):
            message = "No version holds that attachment. Read the list again."
            raise Refusal("unknown_attachment", message)
        found = []
        for entry, at in (places[each] for each in hashes):
            found.append(open_part(self.link.keys, entry, at, await self.log.part(entry.seq, at)))
        return tuple(found)


def attachment_hashes(state: Json) -> Iterable[str]:
    return (str(item.get("sha256")) for item in state.get("attachments", ()))


async def locate(device: Device, text: str, to_write: bool = False) -> Link:
    """The link that `text` is, or stands for as a reference or as a space's code."""
    if code := space_code(text):
        from onward.client.spaces import shared  # slow to import

        return await shared.link_for(device, code, to_write)
    return resolve(device.keyring, text)


@contextlib.asynccontextmanager
async def reading(device: Device, link: str | Link) -> AsyncIterator[Reader]:
    """Open a link or a reference, and explain it if the handoff is not there."""
    if isinstance(link, str):
        link = await locate(device, link)
    try:
        with _unless_full(device, "Its last automatic save could not be added, so is not shown."):
            await up_to_date(device, link)
        yield Reader(device, link, Log(await _relay_of(device, link), link.keys))
    except Refusal as refusal:
        raise _explained(device, link, refusal) from None


async def up_to_date(device: Device, link: Link) -> None:
    """Append its deferred version, if it has one."""
    if deferred.is_waiting(device.keyring, link):
        await deferred.append(device.keyring, link, (await device.relays.at(None))[1])


async def _relay_of(device: Device, link: Link) -> Relay:
    # A local link is looked up in this home first, where a copy's original would answer for it.
    if is_loopback(link.relay) and (known := recall(device.keyring, link)) and known.copied:
        return (await device.relays.at(link.relay))[1]
    return await device.relays.holding(link)


def _explained(device: Device, link: Link, refusal: Refusal) -> Refusal:
    if refusal.reason == "newer_format" and refusal.details.get("format") in _CHANNEL_LETTERS:
        return _not_a_handoff()
    if refusal.reason not in ("revoked", "not_found", "unreachable"):
        return refusal
    known = recall(device.keyring, link)
    local = is_loopback(link.relay)
    if local and not known and refusal.reason != "revoked":
        return Refusal(
            "local_link",
            "This is a local link, which works only on the machine that made it, and this machine "
            f"has no such handoff at {link.relay}. Ask its sender for the file that `onward pack "
            "LINK` writes and run `onward unpack FILE LINK`, or for a link on a shared relay. If "
            "it was made here, it has expired or its relay is not running.",
        )
    if refusal.reason == "unreachable" and not (local and known and known.overdue):
        return refusal
    if known:
        remember(device.keyring, link, gone=True)
        if refusal.reason == "revoked" and not known.gone:
            index.erase(device.keyring)
    cause = REVOKED if refusal.reason == "revoked" else "it has expired"
    if refusal.reason == "not_found" and not known:
        cause += f", or was never on {link.relay}"
    if refusal.reason == "not_found" and known and not known.overdue:
        cause = NOT_DUE
    return Refusal("gone", f"This handoff is gone: {cause}. Ask its sender for a new link.")


async def read(device: Device, link: str, version: int | None = None) -> Handoff:
    async with reading(device, link) as reader:
        entry, state, checked, _ = await reader.snapshot(version)
    return Handoff(
        version=entry.seq,
        current_version=reader.log.info.length,
        seal=entry.seal,
        written=mine.versions_of(device, [entry])[0],
        access=reader.link.access,
        expires_at=expiry(reader.log.info.expires_at),
        checked=(
            f"version {entry.seq}'s content and signatures"
            + (f", and the chain from {checked[0]} to {checked[-1]}" if len(checked) > 1 else "")
        ),
        state=cast(State, state),
    )


async def history(device: Device, link: str) -> list[Version]:
    """Oldest first."""
    async with reading(device, link) as reader:
        return mine.versions_of(device, await reader.entries())


async def diff(
    device: Device, link: str, old: int | None = None, new: int | None = None
) -> tuple[int, int, list[Change]]:
    """`new` defaults to the latest version, `old` to the one before it; 0 is the empty state."""
    async with reading(device, link) as reader:
        after = await reader.snapshot(new)
        old = after.entry.seq - 1 if old is None else old
        before = (await reader.snapshot(old)).state if old else {}
    return old, after.entry.seq, changes_between(before, after.state)


async def verify(device: Device, link: str) -> Version:
    """Check every byte of every version. Returns the latest."""
    async with reading(device, link) as reader:
        async for whole in reader.wholes():
            latest = whole.entry
    return version_of(latest)


async def export(device: Device, link: str) -> Json:
    versions, attachments = [], {}
    async with reading(device, link) as reader:
        async for whole in reader.wholes():
            versions.append(version_of(whole.entry).as_result() | {"state": whole.state})
            attachments.update(whole.attachments)
    return make_export(versions, attachments)


async def link_to(device: Device, given: str, view_only: bool = False) -> Link:
    link = await locate(device, given)
    await up_to_date(device, link)
    return link._replace(keys=link.keys.at("view")) if view_only else link
