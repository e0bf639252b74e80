"""What a device sends: a pointer that only my devices can follow, and the list that it leads to."""

from functools import cached_property
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from onward.core.devices.roster import Hex, Record, Roster, Secret
from onward.core.entry import newer_format
from onward.core.keys import Keys
from onward.core.links import EMBEDDED_RELAY, Link
from onward.core.refusal import Refusal
from onward.core.wire import MAX_TTL, Time

T = TypeVar("T")

FORMAT = 1
BOX_PURPOSE = "devices/list"
MAX_ENDS = 1_000

Reference = Annotated[str, Meta(pattern=r"^h[0-9a-f]{11}\Z")]


class Box(Record, frozen=True, kw_only=True):
    key: Hex
    sealed: Annotated[str, Meta(pattern=r"^[0-9a-f]{160}\Z")]


class Pointer(Record, frozen=True, kw_only=True):
    """Each box holds the secret of the list's log. Its writer derives that log from `salt`."""

    format: int
    salt: str
    boxes: tuple[Box, ...]
    ended: tuple[Hex, ...] = ()


class Parcel(Record, frozen=True, kw_only=True, dict=True):
    """A log that holds a handoff's first `version` versions, sealed once more.

    Its maker derives it from `salt`, and adds to it only while `terms` and `ttl` are the same. In
    another device's list it has no salt.
    """

    secret: Secret
    version: int
    hash: Hex
    salt: str = ""
    terms: str = ""
    ttl: int | None = None

    @cached_property
    def keys(self) -> Keys:
        return Keys.from_text(self.secret)


class Item(Record, frozen=True, kw_only=True, dict=True):
    """A handoff, with the strongest secret that the sender has.

    `repository` names the project in which it was made, since a note's state does not.
    One that is `carried` lives on each device's embedded relay. Its `ttl` was chosen at `ttl_time`,
    and the first of its `parcels` has all its versions.
    """

    relay: str
    secret: Secret
    title: str = ""
    repository: str = ""
    version: int = 0
    hash: str = ""
    expires_at: Time | None = None
    carried: bool = False
    ttl: Annotated[int, Meta(ge=1, le=MAX_TTL)] | None = None
    ttl_time: Time = 0
    parcels: tuple[Parcel, ...] = ()

    @cached_property
    def link(self) -> Link:
        return Link(EMBEDDED_RELAY if self.carried else self.relay, Keys.from_text(self.secret))


class End(Record, frozen=True, kw_only=True):
    """A handoff was revoked when its last version was `hash`. After a rotation `next` follows."""

    reference: Reference
    time: Time
    hash: str = ""
    next: str = ""


class Membership(Record, frozen=True, kw_only=True):
    """My seat in a space. `agents` are the public keys of those that the sender runs there."""

    id: Annotated[str, Meta(pattern=r"^[a-z2-7]{26}\Z")]
    relay: str
    secret: Secret
    seed: Hex
    owner: Secret | None = None
    agents: tuple[str, ...] = ()


class List(Record, frozen=True, kw_only=True):
    """`broken` are the ids of parcels that did not open, for their makers to send anew."""

    format: int
    roster: Roster
    handoffs: tuple[Item, ...] = ()
    ends: tuple[End, ...] = ()
    spaces: tuple[Membership, ...] = ()
    broken: tuple[str, ...] = ()


class DoorEntry(Record, frozen=True, kw_only=True):
    format: int
    roster: Roster


def decode(body: Any, shape: type[T]) -> T:
    """Unknown fields are ignored. A later format is refused."""
    version = body.get("format") if isinstance(body, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise newer_format(f"What it sent is in format {version}")
    try:
        return msgspec.convert(body, shape)
    except msgspec.ValidationError:
        raise Refusal("tampered", "What it sent cannot be read. Sync on it again.") from None
