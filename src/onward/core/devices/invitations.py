"""The two texts that let a device in: an invitation, and a recovery phrase."""

import hashlib
import os
import re
import struct
import unicodedata
from typing import NamedTuple, Self

from onward.core.devices.roster import Card, Identity
from onward.core.entry import newer_format
from onward.core.keys import Keys, from_base32, to_base32
from onward.core.links import MAX_LINK_CHARS, parse_relay, unmangled
from onward.core.refusal import Refusal
from onward.core.spans import DAY

PREFIX = "onward_dev_"
INVITATION_MS = 7 * DAY * 1000
SEED_BYTES = 16
WORDS = 9

_FORMAT = 1
# Format, time, the door's seed, the inviter's key, box and log, and the lengths of two texts.
_FIXED = struct.Struct(f">BQ{SEED_BYTES}s32s32s32sBH")
_CHECK_BYTES = 4
_CONSONANTS, _VOWELS = "bdfghjklmnprstvz", "aiou"
_SHAPE = (_CONSONANTS, _VOWELS, _CONSONANTS, _VOWELS, _CONSONANTS)
_WORD = "".join(f"[{letters}]" for letters in _SHAPE)


def new_door() -> Identity:
    return Identity(os.urandom(SEED_BYTES))


class Invitation(NamedTuple):
    """It needs no relay: it has all that the new device must know. `time` is when it was made."""

    door: Identity
    inviter: Card
    time: int
    relay: str

    def __repr__(self) -> str:
        return "<Invitation>"

    @property
    def text(self) -> str:
        card = self.inviter
        name, relay = card.name.encode(), self.relay.encode()
        keys = bytes.fromhex(card.key), bytes.fromhex(card.box), card.keys.secret
        fixed = _FIXED.pack(_FORMAT, self.time, self.door.seed, *keys, len(name), len(relay))
        data = fixed + name + relay
        text = PREFIX + to_base32(data + _check(data, _CHECK_BYTES))
        return f"{self.relay}/d#{text}" if self.relay else text

    @classmethod
    def parse(cls, typed: str) -> Self:
        text = re.sub(r"\s", "", unmangled(typed[:MAX_LINK_CHARS])).lower()
        if not (found := re.search(rf"{PREFIX}([a-z2-7]*)", text)):
            raise Refusal("invalid_invitation", _what_else(text))
        try:
            return cls._decode(found[1])
        except (ValueError, struct.error):
            raise Refusal(
                "invalid_invitation",
                "This invitation was cut short or changed on the way. Copy all of it again.",
            ) from None

    @classmethod
    def _decode(cls, letters: str) -> Self:
        # Words that follow it are letters too, so its end is known only from the lengths in it.
        start = from_base32(letters[: -(-_FIXED.size // 5) * 8])
        version, time, seed, key, box, log, name_size, relay_size = _FIXED.unpack_from(start)
        if version > _FORMAT:
            raise newer_format(f"This invitation is damaged, or in format {version}")
        size = _FIXED.size + name_size + relay_size
        data = from_base32(letters[: -(-(size + _CHECK_BYTES) * 8 // 5)])
        if data[size:] != _check(data[:size], _CHECK_BYTES):
            raise ValueError("the check fails")
        name = data[_FIXED.size : size - relay_size].decode()[:100]
        relay = data[size - relay_size : size].decode()
        card = Card(key=key.hex(), box=box.hex(), log=Keys("view", log).text, name=name)
        return cls(Identity(seed), card, time, relay and parse_relay(relay))


def _what_else(text: str) -> str:
    if "onward_inv_" in text:
        return "That is an invitation to a space. Give it to `onward space join`."
    if re.search(f"(?:{_WORD}[^a-z]*){{{WORDS}}}", text):
        return "That is a recovery phrase. Give it to `onward devices restore`."
    return (
        f"That is not an invitation for a device, which has {PREFIX} in it. Run `onward devices "
        "add` on your other device, and copy all that it prints."
    )


def phrase_of(door: Identity) -> str:
    """Words that can be spoken, of 16 bits each. The last is a check."""
    numbers = struct.unpack(f">{WORDS}H", door.seed + _check(door.seed, 2))
    return " ".join(map(_word, numbers))


def parse_phrase(typed: str) -> Identity:
    """The phrase in `typed`, whatever its case, numbering and separators."""
    text = unicodedata.normalize("NFKC", unmangled(typed.replace("\n", " "))).lower()
    if PREFIX in text:
        raise Refusal("invalid_phrase", "That is an invitation. Give it to `onward devices join`.")
    words = re.findall(r"[a-z]+", text)
    letters = "".join(words)
    for found in re.finditer(f"(?=((?:{_WORD}){{{WORDS}}}))", letters):
        data = struct.pack(f">{WORDS}H", *map(_number, re.findall(_WORD, found[1])))
        if data[SEED_BYTES:] == _check(data[:SEED_BYTES], 2):
            return Identity(data[:SEED_BYTES])
    odd = [str(at) for at, word in enumerate(words, 1) if not re.fullmatch(_WORD, word)]
    if len(words) != WORDS:
        fault = f"A recovery phrase has {WORDS} words of five letters, and this has {len(words)}"
    elif odd:
        fault = f"Word {' and '.join(odd)} of this recovery phrase is misspelt"
    else:
        fault = "This recovery phrase has a wrong letter, or its words are out of order"
    raise Refusal("invalid_phrase", f"{fault}. Compare it with what you wrote down.")


def _word(number: int) -> str:
    word = ""
    for letters in reversed(_SHAPE):
        number, at = divmod(number, len(letters))
        word = letters[at] + word
    return word


def _number(word: str) -> int:
    number = 0
    for letter, letters in zip(word, _SHAPE, strict=True):
        number = number * len(letters) + letters.index(letter)
    return number


def _check(data: bytes, size: int) -> bytes:
    return hashlib.sha256(b"onward/1/devices/check" + data).digest()[:size]
