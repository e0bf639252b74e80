"""From a nine-letter code to a shared secret, by SPAKE2. docs/protocol/channels.md has it all."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from onward.core.codes import ALPHABET, CODE_LETTERS, NAMEPLATE_LETTERS, as_typed
from onward.core.entry import newer_format
from onward.core.keys import Keys, derive, from_base32, to_base32
from onward.core.links import MAX_LINK_CHARS, parse_relay
from onward.core.refusal import Refusal

Side = Literal["a", "b"]  # a opened the channel, b joined it

VERSION = 1
SECRET_LETTERS = 5
LETTERS = NAMEPLATE_LETTERS + SECRET_LETTERS + 1
HOSTED, CARRIES_LINK = 1, 2  # an offer's flags

_PAKE_BYTES = 33
_NAMES = {"idA": b"onward/1/channel/a", "idB": b"onward/1/channel/b"}
_LINK = re.compile(r"([\w.:/~\[\]-]+?)/(?:c/?(?:\?[^#\s]*)?#|#|(?=[^/#]*$))", re.A)
_AFTER_LINK = re.compile(r"[^\W_]{3}(?:[\W_]{0,3}[^\W_]{3}){2}(?![^\W_])")


class Code(NamedTuple):
    """`relay` is there if the code came as a link."""

    nameplate: str
    secret: str
    relay: str | None = None

    def __repr__(self) -> str:
        return f"<Code {self.nameplate}-…>"

    @property
    def text(self) -> str:
        letters = self.nameplate + self.secret
        letters += check_letter(letters)
        return "-".join(letters[at : at + 3] for at in range(0, LETTERS, 3))

    @property
    def link(self) -> str:
        """A browser never sends what follows the '#'."""
        return f"{self.relay}/c#{self.text}"


def check_letter(letters: str) -> str:
    total = sum(weight * ALPHABET.index(each) for weight, each in enumerate(letters, 1))
    return ALPHABET[total % len(ALPHABET)]


def parse_code(typed: str) -> Code:
    """A code in any case and with any separators, or its link. It finds a typo by itself."""
    text = as_typed(typed[:MAX_LINK_CHARS])
    if "/h/" in text:
        raise _invalid("That is a handoff's link, which needs no pairing. Read it as it is.")
    relay = None
    # Of a Markdown link, the target.
    text = text.rpartition("](")[2]
    if found := next(filter(None, map(_LINK.match, re.split(r"[\s<(\"'`*]", text))), None):
        relay, text = parse_relay(found[1]), text.partition(found[0])[2]
        text = alone[0] if (alone := _AFTER_LINK.match(text)) else text
    letters = "".join(filter(str.isalnum, text.lower()))
    if len(letters) == CODE_LETTERS:
        raise _invalid(
            "A channel's code has nine letters, and this has eight. Check for a missing letter; "
            "if it is a one-shot code, use `onward get` or handoff_get."
        )
    if len(letters) != LETTERS:
        raise _invalid(
            f"A channel's code has nine letters, like abc-def-ghj, and this has {len(letters)}. "
            "Copy the code or its link again."
        )
    if not set(letters) <= set(ALPHABET) or check_letter(letters[:-1]) != letters[-1]:
        raise Refusal(
            "mistyped_code",
            "This code has a typo (codes hold no digit and no i, l or o). Nothing was sent, so "
            "the real code still works. Check each letter and try again.",
        )
    return Code(letters[:NAMEPLATE_LETTERS], letters[NAMEPLATE_LETTERS:-1], relay)


def _invalid(message: str) -> Refusal:
    return Refusal("invalid_code", message)


def pairing_failed() -> Refusal:
    return Refusal(
        "pairing_failed",
        "Pairing failed: the code that was entered is wrong, or someone else tried to guess it. "
        "No message could be read, and the code is spent. Open a new channel for a new code.",
    )


@dataclass(frozen=True)
class Paired:
    """One side once it has a secret, which the peer shares if the code was right."""

    side: Side
    log: Keys
    root: bytes = field(repr=False)

    @property
    def peer(self) -> Side:
        return "b" if self.side == "a" else "a"

    @cached_property
    def directions(self) -> dict[str, Keys]:
        """What each side seals with."""
        return {side: Keys("view", derive(self.root, f"channel/{side}")) for side in "ab"}

    @property
    def key(self) -> str:
        return _key_text(self.side.encode() + self.log.secret + self.root)


@dataclass(frozen=True)
class Opener:
    """The side that made the code. All that it needs to finish later follows from `seed`."""

    seed: bytes = field(repr=False)
    flags: int

    @cached_property
    def log(self) -> Keys:
        return Keys("owner", derive(self.seed, "channel/log"))

    @property
    def secret(self) -> str:
        number, base = int.from_bytes(derive(self.seed, "channel/letters")), len(ALPHABET)
        return "".join(ALPHABET[number // base**at % base] for at in range(SECRET_LETTERS))

    @property
    def key(self) -> str:
        return _key_text(b"o" + bytes([self.flags]) + self.seed)

    def invitation(self) -> "Invitation":
        return self._start()[1]

    def finish(self, answer: bytes) -> Paired:
        exchange, invitation = self._start()
        return Paired("a", invitation.log, _root(exchange, answer, invitation))

    def _start(self) -> tuple[Any, "Invitation"]:
        exchange = _exchange("a", self.secret, self.seed)
        return exchange, Invitation(self.log, bytes([VERSION, self.flags]) + exchange.start())


class Invitation(NamedTuple):
    """What the nameplate holds: the way into the log, and a copy of its first entry."""

    log: Keys
    offer: bytes

    @classmethod
    def from_text(cls, text: str) -> Self:
        try:
            secret, spelled = text.split(" ")
            log, offer = Keys.from_text(secret), from_base32(spelled)
        except ValueError:
            raise pairing_failed() from None
        if offer and offer[0] > VERSION:
            raise newer_format(f"This channel is in format {offer[0]}")
        if log.level != "owner" or len(offer) != 2 + _PAKE_BYTES or offer[0] != VERSION:
            raise pairing_failed()
        return cls(log, offer)

    @property
    def text(self) -> str:
        return f"{self.log.text} {to_base32(self.offer)}"

    @property
    def flags(self) -> int:
        return self.offer[1]

    def accept(self, secret: str, seed: bytes) -> tuple[Paired, bytes]:
        """The joiner's side, and its answer for the opener."""
        exchange = _exchange("b", secret, seed)
        answer: bytes = exchange.start()
        return Paired("b", self.log, _root(exchange, self.offer[2:], self)), answer


def parse_key(text: str) -> Opener | Paired:
    """The inverse of `key`."""
    try:
        spelled = "".join(filter(str.isalnum, text[:400].lower()))
        data = from_base32(spelled[1:])[:-4]
    except ValueError:
        data = b""
    if data and _key_text(data) == spelled:
        if data[:1] == b"o" and len(data) == 34:
            return Opener(data[2:], data[1])
        if data[:1] in (b"a", b"b") and len(data) == 65:
            return Paired("a" if data[:1] == b"a" else "b", Keys("owner", data[1:33]), data[33:])
    raise Refusal(
        "invalid_key",
        "That is not a channel's key, or it was cut or changed. Pass the `key` that channel_open "
        "or channel_join returned, exactly; it is not the code.",
    )


def _key_text(data: bytes) -> str:
    # With a checksum, or a miscopied key would pass for a failed pairing and end the channel.
    return "c" + to_base32(data + hashlib.sha256(data).digest()[:4])


def _exchange(side: Side, secret: str, seed: bytes) -> Any:
    # It takes a while to import, and a paired channel has no more use for it.
    import spake2  # type: ignore[import-untyped]

    kind = spake2.SPAKE2_A if side == "a" else spake2.SPAKE2_B
    return kind(secret.encode(), entropy_f=lambda n: derive(seed, "channel/scalar", n), **_NAMES)


def _root(exchange: Any, message: bytes, invitation: Invitation) -> bytes:
    if len(message) != _PAKE_BYTES:
        raise pairing_failed()
    try:
        shared = exchange.finish(message)
    except Exception:  # spake2's errors for a bad point have no narrower class in common
        raise pairing_failed() from None
    return derive(shared, "channel/root", salt=invitation.log.raw_id + invitation.offer)
