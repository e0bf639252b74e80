"""This device's handoffs, from the keyring: all of them, a project's, or those with some words."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Container, Iterable, Mapping
from itertools import islice
from pathlib import Path

import msgspec

from onward.checkout import projects
from onward.checkout.git import Git
from onward.client import index, mine
from onward.client.device import Device
from onward.client.handoffs import reading
from onward.client.keyring import Keyring
from onward.client.known import Known, recall, reference_of
from onward.client.spaces import lists
from onward.core import words
from onward.core.refusal import Refusal
from onward.core.results import Listed, expiry
from onward.core.spans import ago
from onward.core.text import counted, excerpt, iso_time

_LOOKUP_SECONDS = 5
_LOOKUPS_AT_ONCE = 16
_KNOWN = msgspec.json.Decoder(Known)

Signers = dict[str, mine.Signer]


async def listing(
    device: Device, *, here: Path | None = None, search: str | None = None, limit: int | None = None
) -> list[Listed]:
    """The handoffs of spaces, then the others with the latest change first.

    Only one past its last known expiry is looked up, or one that must be opened to narrow the list.
    """
    keyring = device.keyring
    terms = [] if search is None else words.terms_of(search)
    in_spaces = await lists.listing(device)
    deadline = asyncio.get_running_loop().time() + _LOOKUP_SECONDS
    if terms or here:
        await _open_unread(device, bool(terms), deadline)
    # A space's handoffs come first, however old, so narrowing them takes every match.
    enough = None if here or (terms and in_spaces) else limit and limit + len(in_spaces)
    project, looked_up = here and Project(here), set[str]()
    while True:
        if project and project.is_hosted and not terms:
            found = _decoded(index.maybe_of(keyring, project.remotes))
        else:
            found = _decoded(index.newest(keyring, terms, enough))
        if project:
            found = project.own(found)
        overdue = {ref: each for ref, each in found.items() if each.overdue}
        if overdue.keys() <= looked_up:
            break
        await _open(device, (overdue[ref] for ref in overdue if ref not in looked_up), deadline)
        looked_up.update(overdue)
    signers, rows = mine.signers(device), []
    for link, row in in_spaces:
        matches = found.pop(reference_of(link), None)
        if matches or not (here or (terms and not words.has_all(row.title, terms))):
            seen = recall(keyring, link)
            rows.append(msgspec.structs.replace(row, **_facts(seen, signers)) if seen else row)
    ids = {ref: each.log_id or each.link.keys.id for ref, each in islice(found.items(), limit)}
    owned = keyring.having("owner", list(ids.values()))
    rows += [_row(ref, found[ref], log_id in owned, signers) for ref, log_id in ids.items()]
    for reference, rival in rivals(keyring, {ref: found[ref] for ref in ids}).items():
        pair = {reference: rival, rival: reference}
        rows = [msgspec.structs.replace(r, rival=pair.get(r.reference, r.rival)) for r in rows]
    return rows[:limit]


def rivals(keyring: Keyring, saved: Mapping[str, Known]) -> dict[str, str]:
    """For each that was set apart and not continued, the handoff that it was set apart from."""
    apart = {ref: each.outline.rival[0] for ref, each in saved.items() if each.outline.rival}
    records = ((ref, keyring.get("handoff", rival)) for ref, rival in apart.items())
    return {ref: apart[ref] for ref, record in records if record and not record["gone"]}


class Project:
    """The project around a folder."""

    def __init__(self, folder: Path) -> None:
        self._git, self._place = Git.find(folder), projects.place_of(folder)

    @functools.cached_property
    def remotes(self) -> set[str]:
        return projects.repositories_of(self._git) if self._git else set()

    @functools.cached_property
    def is_hosted(self) -> bool:
        return any(map(projects.is_hosted, self.remotes))

    def own(self, saved: Mapping[str, Known], sessions: Container[str] = ()) -> dict[str, Known]:
        """Those of `saved` that belong to it, or stopped in one of `sessions`."""
        ours, unsure = set[str](), dict[str, Known]()
        for reference, each in saved.items():
            outline = each.outline
            if (
                outline.repository or each.repository
            ) in self.remotes or outline.session in sessions:
                ours.add(reference)
            elif not (self.is_hosted and projects.is_hosted(outline.repository)):
                unsure[reference] = each
        # With no remote to go by, it was saved in this clone, or at a commit that this one has.
        asked = {each.outline.commit for each in unsure.values()}
        commits = projects.commits_in(self._git, asked) if self._git else set()
        for reference, each in unsure.items():
            if each.outline.commit in commits or each.place == self._place:
                ours.add(reference)
        return {reference: each for reference, each in saved.items() if reference in ours}


def _decoded(records: list[tuple[str, bytes]]) -> dict[str, Known]:
    return {ref: each for ref, record in records if not (each := _KNOWN.decode(record)).gone}


async def _open_unread(device: Device, for_words: bool, deadline: float) -> None:
    def unread() -> list[Known]:
        found = _decoded(index.unread(device.keyring)).values()
        return [each for each in found if for_words or not each.outline.time]

    if not device.keyring.read_only:
        await _open(device, unread(), deadline)
    if left := len(unread()):
        device.warn(
            f"This may miss {counted(left, 'handoff')} that could not be opened just now. "
            "Try again, or list them all."
        )


async def _open(device: Device, handoffs: Iterable[Known], deadline: float) -> None:
    """Reading a handoff brings its record up to date."""
    waiting = iter(handoffs)

    async def take_turns() -> None:
        for each in waiting:
            with contextlib.suppress(Refusal):
                async with reading(device, each.link) as reader:
                    await reader.snapshot()
            # The embedded relay may never yield, and the deadline needs that.
            await asyncio.sleep(0)

    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            await asyncio.gather(*(take_turns() for _ in range(_LOOKUPS_AT_ONCE)))


def _row(reference: str, known: Known, owner: bool, signers: Signers) -> Listed:
    return Listed(
        reference=reference,
        title=known.title,
        version=known.version,
        access=known.access,
        owner=owner,
        relay=known.relay,
        expires_at=expiry(known.expires_at),
        **_facts(known, signers),
    )


def _facts(known: Known, signers: Signers) -> dict[str, str]:
    outline = known.outline
    if not outline.time:
        return {}
    project = outline.repository or known.repository or known.place.removesuffix(".git")
    project = project.replace("\\", "/")
    writer = mine.writer(outline, signers)
    return {
        "project": excerpt(project.rstrip("/").rpartition("/")[2], 60),
        "branch": excerpt(outline.branch, 60),
        "agent": excerpt(outline.agent or outline.author, 60),
        "device": (writer.name or "this device") if writer else "another device",
        "updated": iso_time(outline.time),
        "age": ago(time.time() - outline.time / 1000),
    }
