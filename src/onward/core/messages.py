"""The entries of a channel. Each restates where both sides stand, so the last one says it all."""

from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from onward.core.entry import open_blob, seal_blob, sha256
from onward.core.pairing import Paired, Side
from onward.core.refusal import Refusal
from onward.core.text import decode_json
from onward.core.wire import MAX_ENTRIES, Sealed, Stored

MAX_MESSAGE_BYTES = 256 * 1024
ANSWER_SEQ = 2  # the joiner's first entry, after the offer
FAILED = b"x"  # the head with which an opener tells the joiner that the code was wrong

Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_ENTRIES)]


class Tally(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """One side. It has `read` that many messages, the last at `read_at`, and `part` of the next."""

    name: Annotated[str, msgspec.Meta(max_length=200)] = ""
    hosted: bool = False
    sent: Count = 0
    read: Count = 0
    read_at: Count = 0
    part: Count = 0


class Head(msgspec.Struct, frozen=True, omit_defaults=True):
    """`a` is absent until the opener confirms. With a `body`, the entry is a message."""

    parent: str
    b: Tally
    a: Tally | None = None
    body: str = ""
    id: str = ""

    def of(self, side: Side) -> Tally:
        return (self.a if side == "a" else self.b) or Tally()


class Entry(NamedTuple):
    seq: int
    time: int
    hash: str
    writer: Side
    head: Head


Check = Literal["cipher", "malformed", "chain", "missing", "body", "fork", "rollback"]
_FAULTS: dict[Check, str] = {
    "cipher": "was altered, replayed or moved after it was sealed",
    "malformed": "cannot be read",
    "chain": "does not follow from the one before it, so one was dropped, replaced or reordered",
    "missing": "was dropped",
    "body": "holds a text that was altered or dropped",
    "fork": "is not the one that this device saw, so it was dropped or replaced",
    "rollback": "was dropped after this device saw it",
}


def tampered(seq: int, check: Check) -> Refusal:
    what = "was tampered with"
    if check in ("fork", "rollback"):
        what = "has lost entries, as when the relay's operator restores a backup"
    return Refusal(
        "tampered",
        f"This channel {what}: entry {seq} on the relay {_FAULTS[check]}. "
        "Do not rely on it. Close the channel and open a new one.",
        check=check,
    )


def encode_text(text: str) -> bytes:
    try:
        data = text.encode()
    except UnicodeError:
        raise Refusal("invalid_input", "This text is not valid Unicode. Mend it.") from None
    if not text.strip():
        raise Refusal("invalid_input", "There is no text to send. Give some.")
    if len(data) > MAX_MESSAGE_BYTES:
        raise Refusal(
            "too_large",
            f"A message holds at most {MAX_MESSAGE_BYTES >> 10} KiB. Split it, or save it as a "
            "handoff and send the link.",
        )
    return data


def seal_answer(paired: Paired, offer: bytes, answer: bytes, own: Tally) -> Sealed:
    """The joiner's SPAKE2 message, under a head that only the right code opens."""
    return Sealed(_seal_head(paired, ANSWER_SEQ, Head(sha256(offer), own)), [answer])


def seal_next(
    paired: Paired, last: Entry, own: Tally, text: bytes = b"", message_id: str = ""
) -> Sealed:
    """The entry after `last`: this side's new tally, with a message if there is `text`."""
    seq, parts, body = last.seq + 1, [], ""
    if text:
        parts = [seal_blob(paired.directions[paired.side], seq, 1, text)]
        own, body = replace(own, sent=own.sent + 1), sha256(parts[0])
    head = replace(last.head, parent=last.hash, body=body, id=message_id, **{paired.side: own})
    return Sealed(_seal_head(paired, seq, head), parts)


def open_entry(paired: Paired, stored: Stored) -> Entry:
    if stored.head[:1] not in (b"a", b"b"):
        raise tampered(stored.seq, "cipher")
    writer: Side = "a" if stored.head[:1] == b"a" else "b"
    plain = _open(paired, writer, stored.seq, 0, stored.head[1:])
    try:
        head = msgspec.convert(decode_json(plain), Head)
    except (Refusal, msgspec.ValidationError):
        raise tampered(stored.seq, "malformed") from None
    if max(head.of("a").read_at, head.b.read_at) >= stored.seq:
        raise tampered(stored.seq, "malformed")
    return Entry(stored.seq, stored.time, sha256(stored.head), writer, head)


def open_text(paired: Paired, entry: Entry, body: bytes | None) -> str:
    if body is None or sha256(body) != entry.head.body:
        raise tampered(entry.seq, "body")
    plain = _open(paired, entry.writer, entry.seq, 1, body)
    if len(plain) > MAX_MESSAGE_BYTES:
        raise tampered(entry.seq, "malformed")
    try:
        return plain.decode()
    except UnicodeError:
        raise tampered(entry.seq, "malformed") from None


def check_follows(before: Entry, entry: Entry) -> None:
    """A writer counts its own message, and leaves the other side's tally alone."""
    old, new, writer = before.head, entry.head, entry.writer
    untouched = new.b == old.b if writer == "a" else new.a == old.a
    counted = new.of(writer).sent == old.of(writer).sent + bool(new.body)
    if not (new.parent == before.hash and untouched and counted):
        raise tampered(entry.seq, "chain")


def _seal_head(paired: Paired, seq: int, head: Head) -> bytes:
    keys = paired.directions[paired.side]
    return paired.side.encode() + seal_blob(keys, seq, 0, msgspec.json.encode(head))


def _open(paired: Paired, writer: Side, seq: int, slot: int, blob: bytes) -> bytes:
    try:
        return open_blob(paired.directions[writer], seq, slot, blob)
    except Refusal:
        # The offer fixed the format, so a newer one here is damage too.
        raise tampered(seq, "cipher") from None
