"""The shape of every event. Only `for` and a packet's `handoff` may be absent.

The shapes are closed, so that no client keeps a field that another drops. Data that a client may
ignore goes in `extra`, in the entry's head.
"""

import contextlib
import os
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType, field

from onward.core.codes import ALPHABET, SPACE_LETTERS
from onward.core.refusal import Refusal
from onward.core.state import Json

# A space starts in FORMAT, and its creator can move it on. See docs/protocol/spaces.md.
FORMAT = 1
NEWEST_FORMAT = 2
ANYONE = "anyone"
MAX_EVENT_BYTES = 512 * 1024
MAX_PACKET_BYTES = 16 * 1024
MAX_OUTPUT_CHARS = 64_000
MAX_CRITERIA = 20
MAX_KEYS = 500
MAX_PATTERNS = 20
MAX_NAME_CHARS = 40
MAX_SECONDS = 30 * 86_400


def _exactly(length: int, pattern: str) -> Meta:
    # The length is stated apart, because Python's `$` also matches before a last line end.
    return Meta(min_length=length, max_length=length, pattern=f"^{pattern}$")


Key = Annotated[str, _exactly(64, "[0-9a-f]{64}")]
TaskId = Annotated[str, _exactly(11, "t[0-9a-f]{10}")]
Code = Annotated[str, _exactly(SPACE_LETTERS, f"[{ALPHABET}]{{{SPACE_LETTERS}}}")]
Secret = Annotated[str, _exactly(53, "[ev][a-z2-7]{51}[aq]")]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)]
AnyName = Annotated[str, Meta(max_length=MAX_NAME_CHARS)]
Title = Annotated[str, Meta(max_length=200)]
Line = Annotated[str, Meta(min_length=1, max_length=1_000)]
Lines = Annotated[list[Line], Meta(max_length=50)]
Note = Annotated[str, Meta(max_length=4_000)]
Said = Annotated[str, Meta(min_length=1, max_length=4_000)]
Seconds = Annotated[int, Meta(ge=1, le=MAX_SECONDS)]
Time = Annotated[int, Meta(ge=0, le=32_503_680_000_000 - 1)]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Criteria = Annotated[
    list[Annotated[int, Meta(ge=0, le=MAX_CRITERIA - 1)]], Meta(max_length=MAX_CRITERIA)
]


Effect = Literal["allow", "ask", "deny"]


class _Closed(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class Pointer(_Closed, frozen=True, kw_only=True):
    secret: Secret
    version: Count
    seal: Annotated[str, _exactly(8, "[0-9a-f]{8}")]
    title: Title


class Packet(_Closed, frozen=True, kw_only=True):
    task: Annotated[str, Meta(min_length=1)]
    deliverable: Annotated[str, Meta(min_length=1, max_length=200)]
    done_when: Annotated[list[Line], Meta(min_length=1, max_length=MAX_CRITERIA)]
    context: str
    files: Lines
    handoff: Pointer | UnsetType = UNSET


class Rule(_Closed, frozen=True, kw_only=True):
    effect: Effect
    asker: AnyName = field(name="from")
    agent: AnyName
    deliverable: Title
    files: Annotated[
        list[Annotated[str, Meta(min_length=1, max_length=200)]], Meta(max_length=MAX_PATTERNS)
    ]


class Evidence(_Closed, frozen=True, kw_only=True):
    criterion: Annotated[int, Meta(ge=0, le=MAX_CRITERIA - 1)]
    detail: Said


class Run(_Closed, frozen=True, kw_only=True):
    command: Line
    exit: Annotated[int, Meta(ge=-(2**32), le=2**32)]
    output: Note
    commit: Title
    dirty: bool
    criteria: Criteria


Runs = Annotated[list[Run], Meta(max_length=10)]


class Box(_Closed, frozen=True, kw_only=True):
    key: Key
    sealed: Annotated[str, _exactly(160, "[0-9a-f]{160}")]


class _Event(_Closed, frozen=True, kw_only=True, tag_field="type", tag=str.lower):
    id: Annotated[str, Meta(min_length=1, max_length=64)]
    signed_for: Name | UnsetType = field(default=UNSET, name="for")

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class Create(_Event, frozen=True, kw_only=True):
    format: Annotated[int, Meta(ge=FORMAT, le=FORMAT)]
    name: Name
    person: Name
    box: Key
    claim_seconds: Seconds


class Invite(_Event, frozen=True, kw_only=True):
    key: Key
    seconds: Seconds
    device: bool


class Join(_Event, frozen=True, kw_only=True):
    person: Name
    key: Key
    box: Key


class Agent(_Event, frozen=True, kw_only=True):
    name: Name
    key: Key
    box: Key
    hosted: bool


class Rules(_Event, frozen=True, kw_only=True):
    rules: Annotated[list[Rule], Meta(max_length=100)]


class Remove(_Event, frozen=True, kw_only=True):
    keys: Annotated[list[Key], Meta(min_length=1, max_length=MAX_KEYS)]
    next: Annotated[str, _exactly(26, "[a-z2-7]{26}")]
    boxes: Annotated[list[Box], Meta(max_length=MAX_KEYS)]


class Share(_Event, frozen=True, kw_only=True):
    code: Code
    secret: Secret
    title: Title


class Unshare(_Event, frozen=True, kw_only=True):
    code: Code


class Step(_Event, frozen=True, kw_only=True):
    task: TaskId


class Ask(Step, frozen=True, kw_only=True):
    to: Name
    packet: Packet
    deadline: Time
    claim_seconds: Seconds


class Decide(Step, frozen=True, kw_only=True):
    verdict: Literal["allow", "deny"]
    agents: Annotated[list[Name], Meta(max_length=MAX_KEYS)]
    reason: Note


class Claim(Step, frozen=True, kw_only=True):
    pass


class Decline(Step, frozen=True, kw_only=True):
    reason: Note


class Checkpoint(Step, frozen=True, kw_only=True):
    progress: Said
    decisions: Lines
    files_touched: Lines
    next_steps: Lines


class Return(Step, frozen=True, kw_only=True):
    summary: Said
    output: Annotated[str, Meta(max_length=MAX_OUTPUT_CHARS)]
    evidence: Annotated[list[Evidence], Meta(max_length=2 * MAX_CRITERIA)]
    runs: Runs


class Accept(Step, frozen=True, kw_only=True):
    result: Count
    reason: Note


class Challenge(Step, frozen=True, kw_only=True):
    result: Count
    reason: Said


class Verify(Step, frozen=True, kw_only=True):
    result: Count
    reason: Note
    criteria: Criteria
    runs: Runs


class Reassign(Step, frozen=True, kw_only=True):
    to: Name
    reason: Note


class Deadline(Step, frozen=True, kw_only=True):
    deadline: Time


class Cancel(Step, frozen=True, kw_only=True):
    reason: Note


class Repoint(Step, frozen=True, kw_only=True):
    handoff: Pointer


Event = (
    (Create | Invite | Join | Agent | Rules | Remove | Share | Unshare)
    | (Ask | Decide | Claim | Decline | Checkpoint | Return)
    | (Accept | Challenge | Verify | Reassign | Deadline | Cancel | Repoint)
)
_SHAPE = msgspec.json.Decoder(Event)


def new_id() -> str:
    return os.urandom(8).hex()


def link_secret(event: Event) -> str:
    """The secret of the handoff that an event gives to every member, if it gives one."""
    match event:
        case Share(secret=secret) | Repoint(handoff=Pointer(secret=secret)):
            return secret
        case Ask(packet=Packet(handoff=Pointer(secret=secret))):
            return secret
    return ""


def carried(extra: Json, flag: str) -> Json:
    """What a checkpoint's or a result's record keeps of `extra`. What does not fit is ignored."""
    kept: Json = {flag: True} if extra.get(flag) is True else {}
    with contextlib.suppress(msgspec.ValidationError, RecursionError):
        kept["handoff"] = msgspec.convert(_whole_numbers(extra.get("handoff")), Pointer)
    return kept


def schema() -> Json:
    """The same shapes as JSON Schema, for clients in other languages."""
    return msgspec.json.schema(Event)


def encoded(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value, order="deterministic")
    except (TypeError, UnicodeError, RecursionError) as error:
        raise _invalid(error) from None


def well_formed(value: Any) -> Event:
    try:
        event: Event = _SHAPE.decode(encoded(_whole_numbers(value)))
    except msgspec.ValidationError as error:
        raise _invalid(error) from None
    return event


def _invalid(error: Exception) -> Refusal:
    return Refusal("invalid_input", f"Nothing was done: {error}. Correct that and try again.")


def _whole_numbers(value: Any) -> Any:
    """JavaScript cannot tell 1.0 from 1, so no client may."""
    if isinstance(value, dict):
        return {key: _whole_numbers(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
