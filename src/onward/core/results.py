"""What reading and writing a handoff give back, on every surface."""

from typing import Annotated, Literal, Self

import msgspec

from onward.core.entry import Entry, Reason, fingerprint
from onward.core.refusal import unless_refused
from onward.core.state import Json, State, about
from onward.core.text import iso_time

HOSTED_CAVEAT = "Written through a relay's /mcp: that relay saw the key and the text in the call."
CAVEATS = {"hosted": HOSTED_CAVEAT}

Access = Annotated[str, about("What the link allows: edit or view.")]
Expiry = Annotated[str, about("When it is deleted unless it changes first: a UTC time, or never.")]
Reference = Annotated[str, about("Stands for the link on this device, and holds no key.")]
SpaceCode = Annotated[str, about("Stands for the link for every member of its space.")]


class Result(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    def as_result(self) -> Json:
        """As the matching tool returns it."""
        result: Json = msgspec.json.decode(msgspec.json.encode(self))
        return result

    @classmethod
    def of(cls, result: Json) -> Self:
        """The inverse of `as_result`. A write that was approved and then failed is raised."""
        return msgspec.convert(unless_refused(result), cls)


class Version(Result, frozen=True, kw_only=True):
    """One version's record. `author` and `origin` are claims; `fingerprint` is the identity."""

    version: int
    seal: Annotated[str, about("Equal seals mean the same content and the same history.")]
    author: str
    fingerprint: str
    origin: Annotated[str, about("human, cli, mcp, webmcp or hosted.")]
    time: str
    note: str = ""
    changed: tuple[str, ...] = ()
    reasons: tuple[Reason, ...] = ()
    caveat: str = ""
    device: Annotated[str, about("Which of the user's paired devices signed it, if one did.")] = ""


class Handoff(Result, frozen=True, kw_only=True):
    """One version of a handoff, checked. `checked` says how far the check went."""

    version: int
    current_version: Annotated[int, about("The baseVersion for the next contribution.")]
    seal: str
    written: Version
    access: Access
    expires_at: Expiry
    checked: str
    state: State

    def as_result(self) -> Json:
        result = super().as_result()
        state = result.pop("state")
        # A field from a newer release must not pass for one of ours.
        return result | {name: value for name, value in state.items() if name not in _RESERVED}


class Receipt(Result, frozen=True, kw_only=True):
    """What became of a write. Its repr hides the link."""

    status: Literal["created", "committed", "done", "pending", "rejected", "none"]
    url: Annotated[str, about("The whole link, key included. Pass it on verbatim.")] = ""
    access: Access = ""
    version: int = 0
    seal: str = ""
    reference: Reference = ""
    code: SpaceCode = ""
    expires_at: Expiry = ""
    duplicate: Annotated[bool, about("An earlier call already wrote this version.")] = False
    receipt_id: Annotated[str, about("For get_handoff_receipt, even after a restart.")] = ""
    message: str = ""
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Receipt {self.status} {self.reference or self.receipt_id} v{self.version}>"


class Listed(Result, frozen=True, kw_only=True):
    """A handoff as this device last saw it."""

    reference: Reference
    title: str
    version: int
    access: Access
    owner: Annotated[bool, about("This device can revoke it and change its retention.")]
    relay: str
    expires_at: Expiry
    code: SpaceCode = ""
    space: str = ""
    project: str = ""
    branch: str = ""
    agent: Annotated[str, about("The agent that did the work, or else its last author.")] = ""
    device: Annotated[str, about("Which one wrote the last version.")] = ""
    updated: Annotated[str, about("That version's UTC time.")] = ""
    age: str = ""
    rival: Annotated[str, about("Another device continued the same work apart, as this.")] = ""


_RESERVED = {*Handoff.__struct_encode_fields__, "status", "reason", "message", "notice", "checkout"}


def expiry(milliseconds: int | None) -> str:
    return "never" if milliseconds is None else iso_time(milliseconds)


def version_of(entry: Entry, device: str = "") -> Version:
    head = entry.head
    return Version(
        version=entry.seq,
        seal=entry.seal,
        author=head.author,
        fingerprint=fingerprint(entry.author_key),
        origin=head.origin,
        time=iso_time(entry.time),
        note=head.note,
        changed=head.changed,
        reasons=head.reasons,
        caveat=CAVEATS.get(head.origin, ""),
        device=device,
    )
