"""What the fold makes of events. A record never changes in place; each event gives a new one."""

from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType, field

from onward.core.entry import fingerprint
from onward.core.space.events import Evidence, Packet, Pointer, Rule, Run


class Record(msgspec.Struct, frozen=True, rename="camel"):
    pass


class PublicKey(Record, frozen=True):
    """One device's key for a member. `added_by` is the key that signed it in, or itself."""

    key: str
    box: str
    hosted: bool
    added_by: str

    @property
    def fingerprint(self) -> str:
        return fingerprint(bytes.fromhex(self.key))


class Member(Record, frozen=True):
    """A person is their own `owner`. A removed member has no keys."""

    name: str
    kind: Literal["person", "agent"]
    owner: str
    keys: list[PublicKey] = []
    rules: list[Rule] = []

    @property
    def hosted(self) -> bool:
        return any(key.hosted for key in self.keys)

    @property
    def role(self) -> str:
        if self.kind == "person":
            return "person"
        return f"{self.owner}'s hosted agent" if self.hosted else f"{self.owner}'s agent"


class OpenInvitation(Record, frozen=True):
    key: str
    by: str
    device: bool
    until: int


class Roster(Record, frozen=True):
    """`logs` has the id of each log after the first. With no name, nothing is created yet."""

    name: str = ""
    creator: str = ""
    claim_seconds: int = 0
    members: list[Member] = []
    invitations: list[OpenInvitation] = []
    logs: list[str] = []

    @property
    def present(self) -> list[Member]:
        return [each for each in self.members if each.keys]

    @property
    def keys(self) -> list[PublicKey]:
        return [key for member in self.members for key in member.keys]

    def named(self, name: str) -> Member | None:
        """Whether removed or not."""
        return next((each for each in self.members if each.name == name), None)

    def holding(self, key: str) -> Member | None:
        return next((m for m in self.members if any(each.key == key for each in m.keys)), None)


class Stamped(Record, frozen=True):
    """Whom an event counts for, the badge that its signature earns, and the relay's time."""

    by: str
    badge: str
    time: int


class SharedHandoff(Stamped, frozen=True):
    code: str
    secret: str
    title: str
    owner: str
    listed: bool = True


class Decision(Stamped, frozen=True):
    verdict: str
    agents: list[str]
    reason: str


class Progress(Stamped, frozen=True):
    """`handoff` has the work so far. `released`: its holder has stopped working."""

    progress: str
    decisions: list[str]
    files_touched: list[str]
    next_steps: list[str]
    handoff: Pointer | UnsetType = UNSET
    released: bool | UnsetType = UNSET


class LateResult(Stamped, frozen=True, kw_only=True):
    """`handoff` has the changes. `question`: the summary is one, and a challenge replies."""

    summary: str
    output: str
    evidence: list[Evidence]
    runs: list[Run]
    handoff: Pointer | UnsetType = UNSET
    question: bool | UnsetType = UNSET


class Result(LateResult, frozen=True, kw_only=True):
    number: int
    verified: list[int] = []


class Review(Stamped, frozen=True):
    """A step that gives a reason. Only those that judge a result have the last three fields."""

    type: str
    reason: str
    result: int | UnsetType = UNSET
    criteria: list[int] | UnsetType = UNSET
    runs: list[Run] | UnsetType = UNSET


class RouteStep(Record, frozen=True):
    step: str
    by: str
    time: int
    note: str


class Task(Record, frozen=True, kw_only=True):
    """`repointed` is how many removals there had been when its handoff last got a new link."""

    id: str
    asker: str = field(name="from")
    owner: str
    to: str
    packet: Packet
    badge: str
    time: int
    deadline: int
    claim_seconds: int
    repointed: int = 0
    state: str = "open"
    holder: str = ""
    until: int = 0
    takeover: bool = False
    decisions: list[Decision] = []
    declined: list[str] = []
    lapsed: list[str] = []
    route: list[RouteStep] = []
    checkpoints: list[Progress] = []
    results: list[Result] = []
    late: list[LateResult] = []
    reviews: list[Review] = []
