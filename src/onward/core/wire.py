"""What a client and a relay say to each other, in process or as JSON over HTTP.

A log id is 26 base32 letters, a token is opaque text, entries count from 1, times are Unix
milliseconds on the relay's clock and a `ttl` is seconds from the last change (None: never).
"""

import hashlib
from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

API_VERSION = 1
MAX_ENTRIES = 1_000_000
MAX_PARTS = 64
MAX_HEAD_BYTES = 260 * 1024
MAX_ENTRY_BYTES = 24 * 1024 * 1024
MAX_TTL = 365 * 86_400
MAX_WAIT = 25.0
PAGE_ENTRIES = 1_000
PAGE_BYTES = 8 * 1024 * 1024
MAX_LOG_BYTES = 1024**3  # unless the operator sets another cap
# What an entry with `priority` may use beyond a log's caps, and how long it keeps others out.
SPARE_BYTES = 1024**2
SPARE_ENTRIES = 100
PRIORITY_SECONDS = 20
# A stamp further ahead of the relay's clock came from a wrong clock, and binds no later stamp.
LEAP_SECONDS = 300
MAX_CODE_BYTES = 256 * 1024
MAX_CODE_TTL = 86_400
MAX_NAMEPLATE_BYTES = 2 * 1024

# A well-formed id that no key derives: reading it shows whether a database answers.
NO_LOG = "a" * 26
# The reasons which say that the relay or its database is away, and nothing of the request.
OUTAGES = ("unreachable", "unavailable")
MAX_NAMEPLATE_TTL = 3_600
MAX_LABEL_CHARS = 200

Bodies = Literal["none", "last", "all"]
Time = Annotated[int, Meta(ge=0, lt=32_503_680_000_000)]  # before the year 3000


def token_hash(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


class Access(Struct, frozen=True):
    """Token hashes. View reads; edit also appends; owner also changes the ttl and deletes."""

    view: bytes
    edit: bytes
    owner: bytes


class Sealed(Struct, frozen=True, omit_defaults=True):
    """One entry. Part 0 is its body, which a read can bring along; others are fetched apart.

    `time` lets a copy keep its original's stamp, and takes the owner token. It is held between
    the stamp of the entry before and the relay's clock.

    `priority` takes the owner token too. Such an entry fits in a full log, and whether or not it
    is stored, every entry without it is a `conflict` for a while. So holders of the edit token
    cannot keep the owner from writing.
    """

    head: bytes
    parts: list[bytes] = []
    time: Time | None = None
    priority: bool = False


class NewLog(Struct, frozen=True):
    access: Access
    entry: Sealed
    ttl: int | None


class Stored(Struct, frozen=True, omit_defaults=True):
    seq: int
    time: Time
    head: bytes
    body: bytes | None = None


class LogInfo(Struct, frozen=True, rename="camel"):
    """`now` is the time of the answer; after a write it is that entry's stamp."""

    length: int
    ttl: int | None
    expires_at: Time | None
    now: Time


class Page(LogInfo, frozen=True):
    entries: list[Stored]


class Range(Struct, frozen=True):
    """Entries `first` to `last`, both included and clipped to the log.

    `last` defaults to the log's end, and `first` to `last`. `bodies="last"` brings the body of the
    range's final entry only. A page stops at PAGE_ENTRIES or PAGE_BYTES, but holds at least one
    entry if the range does. `wait` holds the call up to that many seconds for `first` to exist.
    """

    first: int | None = None
    last: int | None = None
    bodies: Bodies = "none"
    wait: float = 0


class NewSlot(Struct, frozen=True):
    """Text under a code that the relay picks: eight letters, or three for a nameplate."""

    kind: Literal["code", "nameplate"]
    text: str
    ttl: int
    label: str = ""
    once: bool = True


class SlotInfo(Struct, frozen=True, rename="camel"):
    code: str
    revoke_key: str
    expires_at: int


class SlotText(Struct, frozen=True):
    text: str
    label: str = ""


class Retention(Struct, frozen=True):
    ttl: int | None


class TakeSlot(Struct, frozen=True):
    code: str


class RevokeSlot(Struct, frozen=True, rename="camel"):
    revoke_key: str


class Relay(Protocol):
    """The one seam to a relay. Every failure is a `Refusal`, with these reasons:

    - `not_found`: no such log, an expired one, or a token that is none of its three.
    - `revoked`: the id has a tombstone.
    - `forbidden`: the token's level is too low.
    - `conflict`: the id or position holds other bytes; `details["length"]` is the log's length.
      The same bytes at that position are a success, so a resend is harmless.
    - `not_found_or_expired`: any slot that cannot be read or revoked.
    - `too_large`, `log_full`, `invalid_input`, `unauthorized`, `rate_limited` (`retryAfter`,
      in seconds) and `unavailable`.
    """

    async def create(self, log_id: str, new: NewLog) -> LogInfo: ...

    async def append(self, log_id: str, token: str, seq: int, entry: Sealed) -> LogInfo: ...

    async def read(self, log_id: str, token: str, span: Range) -> Page: ...

    async def part(self, log_id: str, token: str, seq: int, index: int) -> bytes: ...

    async def retain(self, log_id: str, token: str, ttl: int | None) -> LogInfo: ...

    async def delete(self, log_id: str, token: str) -> None: ...

    async def put_slot(self, new: NewSlot) -> SlotInfo: ...

    async def take_slot(self, code: str) -> SlotText: ...

    async def revoke_slot(self, revoke_key: str) -> None: ...

    async def aclose(self) -> None: ...
