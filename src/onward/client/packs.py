"""A handoff's sealed history as one file, for when there is no shared relay."""

from collections.abc import Iterator
from typing import BinaryIO, Literal, TypeVar

import msgspec

from onward.client.device import Device
from onward.client.handoffs import Whole, open_whole, reading
from onward.client.log import Log
from onward.core.entry import Entry, check_parent, newer_format, open_head, tampered
from onward.core.exports import PACK_FORMAT
from onward.core.keys import Keys
from onward.core.refusal import Refusal
from onward.core.results import Version, version_of
from onward.core.wire import MAX_ENTRY_BYTES, Access, Sealed, Stored, Time, token_hash

T = TypeVar("T")

PACK_VERSION = 1


class _Label(msgspec.Struct, rename="camel"):
    format: Literal["onward-pack"]
    format_version: int


class Header(msgspec.Struct, rename="camel"):
    format: str
    format_version: int
    id: str
    length: int
    ttl: int | None


class Line(msgspec.Struct):
    time: Time
    head: bytes
    parts: list[bytes]


async def pack(device: Device, link: str, file: BinaryIO) -> Version:
    """Write every version, checked. Returns the latest."""
    async with reading(device, link) as reader:
        async for entry, _, _, sealed in reader.wholes():
            if entry.seq == 1:
                info = reader.log.info
                header = Header(
                    PACK_FORMAT, PACK_VERSION, reader.link.keys.id, info.length, info.ttl
                )
                file.write(msgspec.json.encode(header) + b"\n")
            file.write(msgspec.json.encode(Line(entry.time, sealed.head, sealed.parts)) + b"\n")
    return version_of(entry)


async def hashes_in(log: Log) -> list[str]:
    """Every entry's, or none if the relay has no such log."""
    try:
        return [found.entry.hash async for found in log.walk(1)]
    except Refusal as refusal:
        if refusal.reason != "not_found":
            raise
        return []


def access_of(keys: Keys, first: Entry) -> Access:
    try:
        edit, owner = map(bytes.fromhex, first.head.access or ())
    except ValueError:
        raise tampered(1, "malformed", "does not say who may write") from None
    return Access(token_hash(keys.token("view")), edit, owner)


def read_header(file: BinaryIO, keys: Keys) -> Header:
    file.seek(0)
    line = next(_lines(file), b"").removeprefix(b"\xef\xbb\xbf")
    not_a_pack = Refusal(
        "invalid_pack", "This is not a pack. Give the file that `onward pack` wrote."
    )
    if (version := _decode(line, _Label, not_a_pack).format_version) > PACK_VERSION:
        raise newer_format(f"This pack is in format {version}")
    header = _decode(line, Header, not_a_pack)
    if header.id != keys.id:
        raise Refusal(
            "wrong_link", "This pack holds another handoff than that link's. Ask for its own link."
        )
    return header


def read_wholes(file: BinaryIO, header: Header, keys: Keys) -> Iterator[Whole]:
    damaged = Refusal("invalid_pack", "This pack is cut short or damaged. Ask for the file again.")
    parent, seq = None, 0
    for seq, text in enumerate(_lines(file), 1):
        line = _decode(text, Line, damaged)
        entry = open_head(keys, Stored(seq, line.time, line.head))
        check_parent(entry, parent)
        yield open_whole(keys, entry, Sealed(line.head, line.parts))
        parent = entry.hash
    if not seq or seq != header.length:
        raise damaged


def _lines(file: BinaryIO) -> Iterator[bytes]:
    return (line for line in iter(lambda: file.readline(2 * MAX_ENTRY_BYTES), b"") if line.strip())


def _decode(line: bytes, kind: type[T], otherwise: Refusal) -> T:
    try:
        return msgspec.json.decode(line, type=kind)
    except (ValueError, RecursionError):
        raise otherwise from None
