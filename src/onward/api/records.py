"""The results of tasks and spaces: the tools' own dicts, whose keys are typed attributes too."""

import functools
import re
import typing
from typing import Any


class Record(dict[str, Any]):
    """`task.task_id` is `task["taskId"]`. An absent key reads as empty, or as None."""

    if not typing.TYPE_CHECKING:

        def __getattr__(self, name):
            if (kind := _fields(type(self)).get(name)) is None:
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
            key = re.sub("_(.)", lambda m: m[1].upper(), "from" if name == "asker" else name)
            return _typed(kind, self.get(key))


_fields = functools.cache(typing.get_type_hints)


def _typed(kind: Any, value: Any) -> Any:
    inner = typing.get_args(kind)
    if typing.get_origin(kind) is list:
        return [_typed(inner[0], each) for each in value or ()]
    if value is None:
        return None if inner else kind()
    kind = inner[0] if inner else kind
    return kind(value) if issubclass(kind, Record) else value


class Pointer(Record):
    link: str
    version: int
    seal: str
    title: str


class Packet(Record):
    task: str
    deliverable: str
    done_when: list[str]
    context: str
    files: list[str]
    handoff: Pointer | None


class _Signed(Record):
    by: str
    badge: str
    time: str


class Checkpoint(_Signed):
    progress: str
    decisions: list[str]
    files_touched: list[str]
    next_steps: list[str]
    handoff: Pointer | None
    released: bool


class Run(Record):
    command: str
    exit: int
    output: str
    commit: str
    dirty: bool
    criteria: list[int]


class Evidence(Record):
    criterion: str
    detail: str


class TaskResult(_Signed):
    number: int
    summary: str
    output: str
    evidence: list[Evidence]
    runs: list[Run]
    handoff: Pointer | None
    question: bool


class Review(_Signed):
    verdict: str
    reason: str
    result: int | None
    criteria: list[int]
    runs: list[Run]


class Criterion(Record):
    criterion: str
    status: str


class RouteStep(Record):
    step: str
    by: str
    time: str
    note: str


class Task(Record):
    """A task, or what became of a step on it. A row of a list has excerpts in place of a packet."""

    status: str
    task_id: str
    space: str
    state: str
    asker: str
    to: str
    holder: str
    badge: str
    waiting_for: str
    denied_by: list[str]
    claim_until: str
    claim_seconds: int
    deadline: str
    takeover: bool
    reason: str
    hidden: str
    question: str
    next: list[str]
    task: str
    deliverable: str
    summary: str
    progress: str
    packet: Packet | None
    checkpoint: Checkpoint | None
    earlier_checkpoints: list[Checkpoint]
    result: TaskResult | None
    late_results: list[TaskResult]
    criteria: list[Criterion]
    reviews: list[Review]
    route: list[RouteStep]
    duplicate: bool
    receipt_id: str
    notice: str
    message: str
    warnings: list[str]


class Inbox(Record):
    approvals: list[Task]
    returned: list[Task]
    holding: list[Task]
    to_take: list[Task]
    waiting: list[Task]
    asked: list[Task]
    to_verify: list[Task]
    notice: str
    warnings: list[str]


class Rule(Record):
    effect: str
    asker: str
    agent: str
    deliverable: str
    files: list[str]


class Member(Record):
    """`keys` is a dict's method, so the fingerprints are `member["keys"]`."""

    name: str
    kind: str
    owner: str
    hosted: bool
    rules: list[Rule]


class SharedHandoff(Record):
    code: str
    title: str
    by: str


class ExposedLink(Record):
    handoff: str
    title: str
    access: str


class Space(Record):
    """A space, as far as the call tells of it."""

    space: str
    id: str
    relay: str
    creator: str
    member: str
    claim_seconds: int
    format: int
    members: list[Member]
    handoffs: list[SharedHandoff]
    still_held: list[ExposedLink]
    notice: str
    warnings: list[str]


class SpaceReceipt(Record):
    """What became of a change to a space. Its repr hides an invitation and a Space Key."""

    status: str
    space: str
    id: str
    member: str
    invitation: str
    expires_at: str
    agent: str
    space_key: str
    url: str
    connector_url: str
    rules: list[Rule]
    lets_through: list[Task]
    code: str
    handoff: str
    removed: list[str]
    format: int
    still_held: list[ExposedLink]
    message: str
    warnings: list[str]

    def __repr__(self) -> str:
        return f"<SpaceReceipt {self.status} {self.space}>"
