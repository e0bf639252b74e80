"""Sealing and opening the entries of a log. docs/protocol/handoffs.md gives the bytes."""

import hashlib
import hmac
import os
import struct
import zlib
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from onward.core import effort
from onward.core.keys import Keys, derive, view_secret_of
from onward.core.refusal import Refusal
from onward.core.text import decode_json, decode_strictly
from onward.core.wire import MAX_ENTRY_BYTES, MAX_PARTS, Sealed, Stored

FORMAT_VERSION = 1
MAX_HEAD_PLAIN = 256 * 1024
MAX_PART_PLAIN = 16 * 1024 * 1024
# A few bytes can expand to megabytes, so the effort is counted after this many.
_FIRST_INFLATED = 128 * 1024

Origin = Literal["human", "cli", "mcp", "webmcp", "hosted"]
UNNAMED = {"human": "a person", "cli": "a script"}

_BLOB = struct.Struct(">B32s32s")  # format version, salt, key commitment
_SIGNATURES = struct.Struct(">32s64s32s64s")  # write key and signature, author's the same

# Each page of a reading checks the same signatures again, and that is its largest cost. Only
# hashes are kept, because a write key's public half derives the view secret.
REMEMBERED_SIGNATURES = 1_024
_verified: set[bytes] = set()


class Actor(NamedTuple):
    """Who signs. The name and the origin are claims; the key is the identity."""

    name: str
    origin: Origin
    key: Ed25519PrivateKey

    @property
    def public(self) -> bytes:
        return self.key.public_key().public_bytes_raw()


class Reason(msgspec.Struct, frozen=True):
    """Why a version changed or removed something; `text` is the start of that thing's text."""

    op: str
    text: str
    reason: str


class Head(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """The signed part of an entry. `seal_entry` fills in `parts`, `author` and `origin`."""

    kind: str
    parent: str | None = None
    parts: tuple[str, ...] = ()
    author: str = ""
    origin: str = ""
    note: str = ""
    request_id: str = ""
    changed: tuple[str, ...] = ()
    reasons: tuple[Reason, ...] = ()
    # The first entry carries the edit and owner token hashes, so any holder can copy the log.
    access: tuple[str, str] | None = None
    # Data that any reader may ignore.
    extra: Any = None


class Entry(msgspec.Struct, frozen=True):
    """A head whose signatures hold."""

    seq: int
    time: int
    hash: str
    head: Head
    author_key: bytes

    @property
    def seal(self) -> str:
        return self.hash[:8]


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(public_key: bytes) -> str:
    return sha256(public_key)[:16]


def tampered(seq: int, check: str, what: str) -> Refusal:
    return Refusal(
        "tampered",
        f"Version {seq} {what}. Do not rely on it; ask its sender for a fresh link.",
        version=seq,
        check=check,
    )


def seal_entry(
    keys: Keys, actor: Actor, seq: int, head: Head, parts: Sequence[bytes]
) -> tuple[Sealed, str]:
    """The entry for position `seq`, and its hash."""
    if len(parts) > MAX_PARTS:
        raise _too_large(f"more than {MAX_PARTS - 1} new attachments")
    hashes = tuple(map(sha256, parts))
    head = msgspec.structs.replace(head, parts=hashes, author=actor.name, origin=actor.origin)
    text = msgspec.json.encode(head)
    digest = _digest(keys, seq, actor.public, text, FORMAT_VERSION)
    signatures = _SIGNATURES.pack(
        keys.write_key.public_key().public_bytes_raw(),
        keys.write_key.sign(b"onward/1/write" + digest),
        actor.public,
        actor.key.sign(b"onward/1/author" + digest),
    )
    first, *rest = (
        seal_blob(keys, seq, slot, plain) for slot, plain in enumerate([signatures + text, *parts])
    )
    if len(first) + sum(map(len, rest)) > MAX_ENTRY_BYTES:
        raise _too_large(f"over {MAX_ENTRY_BYTES >> 20} MiB even when compressed")
    return Sealed(first, rest), digest.hex()


class SignedText(NamedTuple):
    author_key: bytes
    text: bytes
    hash: str


def signed_by(keys: Keys, stored: Stored, version: int = FORMAT_VERSION) -> SignedText:
    """A head whose signatures hold, before its text is read."""
    seq = stored.seq
    plain = open_blob(keys, seq, 0, stored.head, version)
    if len(plain) < _SIGNATURES.size:
        raise tampered(seq, "malformed", "has a head that is too short")
    write_key, write_signature, author_key, author_signature = _SIGNATURES.unpack_from(plain)
    text = plain[_SIGNATURES.size :]
    digest = _digest(keys, seq, author_key, text, version)
    # Only the true write key derives the view secret, so a viewer cannot bring their own.
    ours = hmac.compare_digest(view_secret_of(write_key), keys.at("view").secret)
    if not (ours and _verifies(write_key, write_signature, b"onward/1/write" + digest)):
        raise tampered(seq, "write_signature", "was not signed by a holder of the edit link")
    if not _verifies(author_key, author_signature, b"onward/1/author" + digest):
        raise tampered(seq, "author_signature", "was not signed by the author that it names")
    return SignedText(author_key, text, digest.hex())


def open_head(keys: Keys, stored: Stored) -> Entry:
    seq, (author_key, text, entry_hash) = stored.seq, signed_by(keys, stored)
    try:
        head = msgspec.convert(decode_strictly(text), Head)
    except (Refusal, msgspec.ValidationError):
        raise tampered(seq, "malformed", "has a head that cannot be read") from None
    return Entry(seq, stored.time, entry_hash, head, author_key)


def open_part(keys: Keys, entry: Entry, index: int, blob: bytes | None) -> bytes:
    if blob is None or index >= len(entry.head.parts):
        raise tampered(entry.seq, "part", "lacks part of its content")
    plain = open_blob(keys, entry.seq, index + 1, blob)
    if sha256(plain) != entry.head.parts[index]:
        raise tampered(entry.seq, "part", "holds other content than its author signed")
    return plain


def open_body(keys: Keys, entry: Entry, blob: bytes | None) -> Any:
    """Part 0, as JSON."""
    plain = open_part(keys, entry, 0, blob)
    try:
        return decode_json(plain)
    except Refusal:
        raise tampered(entry.seq, "malformed", "has content that cannot be read") from None


def check_parent(entry: Entry, parent: str | None) -> None:
    if entry.head.parent != parent:
        raise tampered(entry.seq, "chain", "does not follow from the version before it")


def seal_blob(keys: Keys, seq: int, slot: int, plain: bytes) -> bytes:
    if len(plain) > (limit := _limit(slot)):
        what = "a state or attachment" if slot else "a note and reasons"
        raise _too_large(f"{what} of more than {limit >> 10:,} KiB")
    salt = os.urandom(32)
    cipher, nonce, commitment = _blob_key(keys, salt)
    sealed = cipher.encrypt(nonce, zlib.compress(plain), _place(keys, seq, slot, FORMAT_VERSION))
    return _BLOB.pack(FORMAT_VERSION, salt, commitment) + sealed


def open_blob(keys: Keys, seq: int, slot: int, blob: bytes, version: int = FORMAT_VERSION) -> bytes:
    if blob and blob[0] > version:
        raise newer_format(f"Version {seq} is in format {blob[0]}", format=blob[0])
    altered = tampered(seq, "cipher", "was altered or moved after it was sealed")
    if len(blob) < _BLOB.size or blob[0] != version:
        raise altered
    _, salt, stored_commitment = _BLOB.unpack_from(blob)
    cipher, nonce, commitment = _blob_key(keys, salt)
    if not hmac.compare_digest(commitment, stored_commitment):
        raise altered
    try:
        packed = cipher.decrypt(nonce, blob[_BLOB.size :], _place(keys, seq, slot, version))
    except InvalidTag:
        raise altered from None
    return _inflate(seq, packed, _limit(slot))


def newer_format(what: str, **details: Any) -> Refusal:
    message = f"{what}, which is newer than this Onward can read. Upgrade Onward."
    return Refusal("newer_format", message, **details)


def _inflate(seq: int, packed: bytes, limit: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(packed, _FIRST_INFLATED)
        effort.spend(len(plain))
        if not inflater.eof:
            plain += inflater.decompress(inflater.unconsumed_tail, limit + 1 - len(plain))
    except zlib.error:
        raise tampered(seq, "malformed", "cannot be decompressed") from None
    if len(plain) > limit:
        raise tampered(seq, "size", f"expands past the limit of {limit >> 10:,} KiB")
    if not inflater.eof or inflater.unused_data:
        raise tampered(seq, "malformed", "cannot be decompressed")
    return plain


def _blob_key(keys: Keys, salt: bytes) -> tuple[AESGCM, bytes, bytes]:
    material = derive(keys.content_key, "blob", 76, salt)
    return AESGCM(material[:32]), material[32:44], material[44:]


def _place(keys: Keys, seq: int, slot: int, version: int) -> bytes:
    return struct.pack(">B16sIH", version, keys.raw_id, seq, slot)


def _digest(keys: Keys, seq: int, author_key: bytes, text: bytes, version: int) -> bytes:
    # Over the plaintext: a viewer can re-encrypt a head, and that must not change its hash.
    return hashlib.sha256(_place(keys, seq, 0, version) + author_key + text).digest()


def _verifies(public_key: bytes, signature: bytes, message: bytes) -> bool:
    # Key and signature have fixed lengths, so this hash stands for all three.
    checked = hashlib.sha256(public_key + signature + message).digest()
    if checked in _verified:
        return True
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, message)
    except InvalidSignature:
        return False
    if len(_verified) >= REMEMBERED_SIGNATURES:
        _verified.clear()
    _verified.add(checked)
    return True


def _limit(slot: int) -> int:
    return MAX_PART_PLAIN if slot else MAX_HEAD_PLAIN


def _too_large(what: str) -> Refusal:
    return Refusal("too_large", f"This would store {what}. Make it smaller, or split it up.")
