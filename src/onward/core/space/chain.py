"""From a log's entries to events: what each entry is, and what a reader could not take in.

Anyone with the log's secret can append anything. An entry is one of these:

- An event, which the fold takes or refuses by its rules.
- Junk, which no member signed. It is skipped.
- Something that a member signed and this client cannot read. It is noted as `Unread`, and nothing
  is written until the creator ends the log.

A damaged read looks like either of the last two. So an entry that is not `intact` may be given to
`take` only once the relay has confirmed that it stores those very bytes.
"""

import contextlib
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from onward.core.entry import FORMAT_VERSION, Entry, open_head, open_part, signed_by
from onward.core.keys import Keys
from onward.core.refusal import Refusal
from onward.core.space import fold
from onward.core.space.events import FORMAT, MAX_EVENT_BYTES, NEWEST_FORMAT
from onward.core.space.model import Record, Roster
from onward.core.state import Json
from onward.core.text import decode_strictly
from onward.core.wire import Stored

Why = Literal["newer", "unreadable", "lost"]


class Unread(Record, frozen=True):
    """`by` is a member or, if `invited`, whoever holds an invitation from that member.

    `lost`: the entry follows one that does not open, which therefore was no junk.
    """

    seq: int
    by: str
    invited: bool
    why: Why


class Cursor(Record, frozen=True):
    """How far one log has been read. `unread` has each signer's first such entry.

    `gap`: an entry did not open, and no member has written past it yet.
    """

    seq: int = 0
    parent: str | None = None
    format: int = FORMAT
    gap: bool = False
    unread: tuple[Unread, ...] = ()


class Opened(NamedTuple):
    """`key` is the author's, if the signatures hold, and `entry` is there if the head is read."""

    seq: int
    time: int
    key: str = ""
    entry: Entry | None = None
    intact: bool = False
    readable: bool = False
    body: Any = None

    @property
    def extra(self) -> Json:
        extra = self.entry and self.entry.head.extra
        return extra if isinstance(extra, dict) else {}


def unseal(keys: Keys, stored: Stored) -> Opened:
    try:
        entry = open_head(keys, stored)
    except Refusal:
        return Opened(stored.seq, stored.time, _signer_of_newer(keys, stored))
    opened = Opened(stored.seq, stored.time, entry.author_key.hex(), entry)
    with contextlib.suppress(Refusal):
        body = open_part(keys, entry, 0, stored.body)
        opened = opened._replace(intact=True)
        event = decode_strictly(body) if len(body) <= MAX_EVENT_BYTES else None
        opened = opened._replace(readable=True, body=event)
    return opened


def _signer_of_newer(keys: Keys, stored: Stored) -> str:
    """A head that is marked or worded as newer still shows who signed it, or else is junk."""
    for version in {*stored.head[:1], FORMAT_VERSION}:
        with contextlib.suppress(Refusal):
            marked = replace(stored, head=bytes([version]) + stored.head[1:])
            return signed_by(keys, marked, version).author_key.hex()
    return ""


def take(state: fold.State, cursor: Cursor, opened: Opened) -> tuple[Cursor, str]:
    """Fold in the next entry. The outcome is the fold's, or `skipped` if it holds no event."""
    entry, cursor = opened.entry, replace(cursor, seq=opened.seq)
    if opened.seq == 1 and state.space.name:
        return Cursor(1, entry.hash if entry else None, opening(opened).format), "skipped"
    if not opened.key:
        return replace(cursor, gap=True), "skipped"
    signer = _signer(state.space, opened)

    def unread(why: Why) -> Cursor:
        if signer is None or any((each.by, each.invited) == signer for each in cursor.unread):
            return cursor
        return replace(cursor, unread=(*cursor.unread, Unread(opened.seq, *signer, why)))

    if entry is None or entry.head.kind != fold.KIND:
        return unread("newer"), "skipped"
    if entry.head.parent != cursor.parent:
        return unread("lost") if cursor.gap else cursor, "skipped"
    cursor = replace(cursor, parent=entry.hash, gap=cursor.gap and signer is None)
    if not opened.readable:
        return unread("unreadable"), "skipped"
    signed = fold.Signed(entry.time, opened.key, entry.head.origin, opened.body)
    outcome = fold.apply(state, signed._replace(extra=opened.extra, format=cursor.format))
    if outcome != "invalid_input":
        return cursor, outcome
    if not state.space.name and opening(opened).format > FORMAT:
        return replace(cursor, format=NEWEST_FORMAT + 1), outcome
    return unread("newer"), outcome


def _signer(space: Roster, opened: Opened) -> tuple[str, bool] | None:
    """None if the key is neither a member's nor an open invitation's, and so can change nothing."""
    if member := space.holding(opened.key):
        return member.name, False
    offers = (each for each in space.invitations if opened.time < each.until)
    return next(((each.by, True) for each in offers if each.key == opened.key), None)


class Opening(msgspec.Struct, frozen=True, omit_defaults=True):
    """The body of the first entry of a later log, which gives the secret of the log before.

    After format 1 that is in `before`. The first release knows only `previous`, so it takes such a
    log for a space's first, sees the format, and asks to be upgraded.
    """

    format: int = FORMAT
    previous: str = ""
    before: str = ""


def opening(first: Opened) -> Opening:
    """What cannot be read counts as a newer format."""
    try:
        return msgspec.convert(first.body, Opening)
    except msgspec.ValidationError:
        return Opening(NEWEST_FORMAT + 1)
