"""Revoke keys: a code's, and a handoff's for an owner who has no keyring."""

import re

from onward.core import codes
from onward.core.keys import ID_CHARS, Keys

# The log's id and its owner's token, which deletes it but opens nothing.
_OF_HANDOFF = re.compile(rf"r([a-z2-7]{{{ID_CHARS}}})([0-9a-f]{{64}})")


def revoke_key_of(owner: Keys) -> str:
    return f"r{owner.id}{owner.token('owner')}"


def log_and_token(key: str) -> tuple[str, str] | None:
    """None if it is not a handoff's."""
    return (match[1], match[2]) if (match := _OF_HANDOFF.fullmatch(key)) else None


def is_revoke_key(typed: str) -> bool:
    key = codes.normalize(typed)
    return codes.is_revoke_key(key) or bool(log_and_token(key))
