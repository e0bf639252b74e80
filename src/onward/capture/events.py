"""What every reader yields, whatever the format. Texts are not yet redacted."""

import re
from collections.abc import Hashable, Iterable
from typing import Any, Literal

from msgspec import Raw, Struct

# The place that a file was `moved` to is the next edit.
Change = Literal["added", "changed", "deleted", "moved"]
# `interrupted`: begun and never answered. `refused`: the user or a sandbox did not let it run.
Outcome = Literal["passed", "failed", "unknown", "interrupted", "refused"]
Action = Literal["", "read", "edit", "search", "fetch"]

_FETCHES = re.compile(
    r"(?i)fetch|(?:get|read|view)\w{0,99}(?:issue|ticket|page|comment|pull|doc|thread)"
)


class About(Struct, gc=False):
    """The first `folder` is the project. For the rest, the last value counts."""

    folder: str | None = None
    model: str | None = None
    title: str | None = None
    session: str | None = None


class Turn(Struct, gc=False):
    """What follows continues the turn `after`, or nothing if that is None.

    Turns form a tree. Those that do not lead to the last one were rewound. A format that has
    no rewinding, or resolves it by itself, need not yield any.
    """

    key: Hashable
    after: Hashable | None


class Request(Struct, gc=False):
    text: str
    kind: Literal["prompt", "answer", "plan"] = "prompt"


class Message(Struct, gc=False):
    """What the agent said to the user. Never its reasoning.

    `closes` is whether it ended the turn, where the format tells.
    """

    text: str
    closes: bool | None = None


class Given(Struct, gc=False):
    """A text that the agent worked from: neither the user's words nor its message to them."""

    kind: Literal["report", "fetched", "instructions", "plan"]
    source: str
    text: str


class Asked(Struct, gc=False):
    """A question that the agent put through a tool, and that got no answer."""

    text: str


class Summary(Struct, gc=False):
    """What the agent wrote when its context was compacted."""

    text: str


class Stopped(Struct, gc=False):
    """The user, a limit or an error ended the turn."""

    reason: str


class Plan(Struct, gc=False):
    """Items by key, as (title, status). Unless it is `whole`, an empty value keeps the old one."""

    items: dict[str, tuple[str, str]]
    whole: bool = True


class Step(Struct, gc=False):
    """One use of a tool. A later step with the same `id` corrects it.

    `edits` count only if it passed, and `output` may stay undecoded JSON, since little is kept.
    A `delegated` step is a sub-agent's: only its edits count. A command's `outcome` is its exit
    status, which `outcomes` judges. `code` is what an edit wrote, `old` what that replaced, and
    `above` the part of the file before that place: little but the names that they define is kept.
    """

    id: str
    tool: str
    target: str = ""
    command: str = ""
    folder: str = ""
    edits: tuple[tuple[str, Change], ...] = ()
    outcome: Outcome = "interrupted"
    output: str | Raw = ""
    delegated: bool = False
    action: Action = ""
    code: str = ""
    above: str = ""
    old: str = ""


Event = About | Turn | Request | Message | Given | Asked | Summary | Stopped | Plan | Step


def string(*values: Any) -> str:
    """The first value that is a text. Tools' arguments are whatever a model wrote."""
    for value in values:
        if value and isinstance(value, str):
            return value
    return ""


def objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def plan(items: Any, title: str) -> Plan:
    rows = [(string(item.get(title)), string(item.get("status"))) for item in objects(items)]
    return Plan({f"item {number}": row for number, row in enumerate(rows)})


def answers(pairs: Iterable[tuple[Any, Any]]) -> list[Request]:
    """An answer means nothing without its question, so the two stay together."""
    return [
        Request(f"The agent asked: {string(question)}\nThe user answered: {text}", "answer")
        for question, answer in pairs
        if (text := ", ".join(map(str, answer)) if isinstance(answer, list) else string(answer))
    ]


def asked(questions: Any) -> Asked:
    """From the `questions` of a tool's call, each with the labels of its `options`."""
    lines = []
    for each in objects(questions):
        options = " / ".join(string(option.get("label")) for option in objects(each.get("options")))
        lines.append(string(each.get("question")) + (f" ({options})" if options else ""))
    return Asked("\n".join(lines))


def action_of(tool: str, actions: dict[str, Action]) -> Action:
    """A tool that the program does not bring is known by its name alone."""
    return actions.get(tool) or ("fetch" if _FETCHES.search(tool) else "")


def exit_outcome(code: Any) -> Outcome:
    return "unknown" if code is None else "passed" if code in (0, "0") else "failed"
