"""A space's secrets: a member's keys, the boxes of a rekeying, invitations and Space Keys."""

import os
import re
from functools import cached_property
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from onward.core.keys import Keys, Level, derive, from_base32, to_base32
from onward.core.links import MAX_LINK_CHARS, parse_relay, unmangled
from onward.core.refusal import Refusal

SPACE_KEY_PREFIX = "onward_sk_"
INVITATION_PREFIX = "onward_inv_"

OWNER_PURPOSE = "space/owner"

_BOX_BYTES = 80
_NONCE = bytes(12)  # every box has a key of its own
_INVITATION = re.compile(
    rf"(https?://[\w.:/~\[\]-]+?)/s/([a-z2-7]{{26}})\S*?{INVITATION_PREFIX}([a-z0-9]{{0,52}})", re.I
)


def rekey_purpose(version: int) -> str:
    """The first release cannot open the box to a log in a later format, and so stops there."""
    return "space/rekey" if version == 1 else "space/rekey/2"


def _level(purpose: str) -> Level:
    return "owner" if purpose == OWNER_PURPOSE else "edit"


class MemberKey:
    """One seed gives a signing key and its X25519 companion."""

    def __init__(self, seed: bytes) -> None:
        self.seed = seed

    @cached_property
    def signing(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(derive(self.seed, "space/sign"))

    @cached_property
    def public(self) -> str:
        return self.signing.public_key().public_bytes_raw().hex()

    @property
    def box(self) -> str:
        """The companion's public key."""
        return self._companion.public_key().public_bytes_raw().hex()

    @cached_property
    def _companion(self) -> X25519PrivateKey:
        return X25519PrivateKey.from_private_bytes(derive(self.seed, "space/box"))

    def open_box(self, sealed: str, purpose: str = "space/rekey") -> Keys | None:
        data = bytes.fromhex(sealed)
        mine = bytes.fromhex(self.box)
        try:
            shared = self._companion.exchange(X25519PublicKey.from_public_bytes(data[:32]))
            cipher = _cipher(shared, data[:32], mine, purpose)
            return Keys(_level(purpose), cipher.decrypt(_NONCE, data[32:], None))
        except (InvalidTag, ValueError):
            return None


def seal_box(keys: Keys, companion: str, purpose: str = "space/rekey") -> str:
    """A log's secret, for the holder of one companion key."""
    theirs, once = bytes.fromhex(companion), X25519PrivateKey.generate()
    try:
        shared = once.exchange(X25519PublicKey.from_public_bytes(theirs))
    except ValueError:
        # A member who announced an unusable key must not be able to block a removal.
        return bytes(_BOX_BYTES).hex()
    public = once.public_key().public_bytes_raw()
    cipher = _cipher(shared, public, theirs, purpose)
    return (public + cipher.encrypt(_NONCE, keys.at(_level(purpose)).secret, None)).hex()


def _cipher(shared: bytes, sender: bytes, recipient: bytes, purpose: str) -> AESGCM:
    return AESGCM(derive(shared, purpose, salt=sender + recipient))


class Invitation(NamedTuple):
    """`keys` own a small log that holds the space's secret, until it is used or expires."""

    relay: str
    keys: Keys

    @classmethod
    def generate(cls, relay: str) -> Self:
        return cls(relay, Keys("owner", os.urandom(32)))

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _INVITATION.search(unmangled(text[:MAX_LINK_CHARS]))
        if found is None:
            raise Refusal(
                "invalid_invitation",
                "That is not a whole invitation, which looks like "
                f"https://RELAY/s/ID#{INVITATION_PREFIX}KEY. Copy it again; in a shell, quote it.",
            )
        try:
            keys = Keys.from_text("o" + found[3].lower())
            if keys.id == found[2].lower():
                return cls(parse_relay(found[1]), keys)
        except ValueError:
            pass
        raise Refusal(
            "invalid_invitation",
            "This invitation was cut short or changed on the way. Copy all of it again.",
        )

    @property
    def url(self) -> str:
        return f"{self.relay}/s/{self.keys.id}#{INVITATION_PREFIX}{to_base32(self.keys.secret)}"

    @property
    def signer(self) -> MemberKey:
        """Signs the one `join` that this invitation allows."""
        return MemberKey(derive(self.keys.secret, "space/invitation"))


def space_key(log: Keys, member: MemberKey) -> str:
    return SPACE_KEY_PREFIX + to_base32(log.at("edit").secret + member.seed)


def parse_space_key(text: str) -> tuple[Keys, MemberKey]:
    try:
        data = from_base32(text.strip().lower().removeprefix(SPACE_KEY_PREFIX))
    except ValueError:
        data = b""
    if len(data) != 64:
        raise Refusal(
            "invalid_space_key",
            "This Space Key was cut short or changed. Ask the person to copy all of it into the "
            "connector's settings again.",
        )
    return Keys("edit", data[:32]), MemberKey(data[32:])
