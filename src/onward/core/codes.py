"""Short codes that a person reads out or types: eight letters, or three for a nameplate."""

import re
import secrets
import unicodedata
from urllib.parse import unquote

from onward.core.refusal import Refusal

# No i, l or o. Its length is prime, so a weighted check letter catches every swap of two letters.
ALPHABET = "abcdefghjkmnpqrstuvwxyz"
CODE_LETTERS = 8
NAMEPLATE_LETTERS = 3
SPACE_LETTERS = 6  # a handoff's code in a space

_REVOKE_KEY = re.compile("s[0-9a-f]{32}")
_QUERY = re.compile("[?#].*", re.S)
_MAX_TYPED_CHARS = 2_000


def random_letters(count: int) -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(count))


def as_typed(text: str) -> str:
    """A short code as it was meant: without escapes, full-width letters or invisible marks."""
    plain = unicodedata.normalize("NFKC", unquote(text))
    return "".join(each for each in plain if unicodedata.category(each) != "Cf")


def normalize(typed: str) -> str:
    """The letters of a code as typed or pasted: any case, any separators, or its whole link."""
    text = unquote(typed[:_MAX_TYPED_CHARS]).lower()
    if "/" in text:
        text = _QUERY.sub("", text)
    segments = ("".join(filter(str.isalnum, segment)) for segment in reversed(text.split("/")))
    return next(filter(None, segments), "")


def is_code(letters: str, length: int = CODE_LETTERS) -> bool:
    return len(letters) == length and all(letter in ALPHABET for letter in letters)


def new_revoke_key() -> str:
    return "s" + secrets.token_hex(16)


def is_revoke_key(text: str) -> bool:
    """Whether this revokes a slot. A log's secrets start with other letters."""
    return bool(_REVOKE_KEY.fullmatch(text))


def no_such_code(relay: str = "", embedded: bool = False) -> Refusal:
    """The one answer for every slot that cannot be had, so that it tells a guesser nothing."""
    if relay:
        where = f"this machine's own relay ({relay})" if embedded else relay
        return Refusal(
            "not_found_or_expired",
            f"That code is unknown, expired, revoked or already read on {where}. If it was made "
            "on another relay, use its whole link. Otherwise ask its sender for a new one.",
            relay=relay,
        )
    return Refusal(
        "not_found_or_expired",
        "That code is unknown, expired, revoked or already read. Ask its sender for a new one.",
    )
