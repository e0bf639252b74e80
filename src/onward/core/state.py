"""Handoff state: its fields, its limits and the table of its sections.

State travels as plain JSON objects, so fields that this release does not know survive a write.
"""

import secrets
from collections.abc import Container
from typing import Annotated, Any, Literal, NamedTuple, Required, TypedDict

from msgspec import Meta

MAX_ITEM_CHARS = 4_000
MAX_TEXT_CHARS = 20_000
MAX_MARKDOWN_CHARS = 2_000_000
MAX_ITEMS = 500
MAX_VERSIONS = 10_000

Json = dict[str, Any]

Basis = Literal["user", "observed", "agent"]
ConstraintKind = Literal["must", "must_not", "budget", "deadline", "legal", "technical"]
TaskStatus = Literal["todo", "in_progress", "blocked", "done"]

ItemId = Annotated[str, Meta(pattern="^[a-z0-9]{2,16}$")]
Text = Annotated[str, Meta(max_length=MAX_ITEM_CHARS)]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_ITEM_CHARS)]
_LIST = Meta(max_length=MAX_ITEMS)
_LONG = Meta(max_length=MAX_TEXT_CHARS)


def about(description: str) -> Meta:
    return Meta(description=description)


class Item(TypedDict, total=False):
    id: ItemId
    basis: Annotated[Basis, about("The user said it, a tool observed it, or the agent claims it.")]


class Constraint(Item, total=False):
    kind: ConstraintKind
    text: Required[Name]


class Decision(Item, total=False):
    decision: Required[Name]
    rationale: Text


class RuledOut(Item, total=False):
    option: Required[Name]
    reason: Text


class Task(Item, total=False):
    title: Required[Name]
    status: TaskStatus


class Question(Item, total=False):
    text: Required[Name]


class Source(Item, total=False):
    title: Required[Name]
    url: Text


class Request(Item, total=False):
    text: Required[Name]
    kind: Literal["prompt", "answer", "plan"]


class File(Item, total=False):
    path: Required[Name]
    change: Literal["added", "changed", "deleted"]
    movedTo: Annotated[Text, about("Where it went, if it was deleted by a move.")]


class Command(Item, total=False):
    command: Required[Name]
    outcome: Literal["passed", "failed", "unknown"]
    output: Text


class Attachment(Item, total=False):
    name: Required[Name]
    mediaType: Text
    size: Required[Annotated[int, Meta(ge=0)]]
    sha256: Required[Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]]
    caveat: Text


class Workspace(TypedDict, total=False):
    remote: Text
    branch: Text
    commit: Text


class Captured(TypedDict, total=False):
    agent: Text
    model: Text
    title: Text
    skipped: Annotated[Text, about("How many of the transcript's records could not be read.")]
    derivedObjective: Annotated[Text, about("The objective as code derived it, if it did.")]


class Stop(TypedDict, total=False):
    """Where the latest captured session stopped."""

    hop: Annotated[Text, about("The id of that session's hop.")]
    status: Annotated[Text, about("unfinished, waiting (for the user) or answered.")]
    reason: Annotated[Text, about("Why it ended.")]
    request: Annotated[Text, about("The request being worked on.")]
    answering: Annotated[Text, about("What the agent had said, if that request is a reply.")]
    done: Annotated[Text, about("What was done since that request.")]
    check: Annotated[Text, about("The latest check or error, and how it ended.")]
    output: Text
    plan: Annotated[Text, about("A warning that the work has overtaken the agent's plan.")]
    question: Annotated[Text, about("What the user has yet to answer.")]
    git: Annotated[Text, about("An unfinished merge, rebase or the like.")]


class Hop(Item, total=False):
    """One captured session."""

    agent: Required[Name]
    session: Text
    conclusion: Annotated[Text, about("The start of its last message: a claim.")]
    digest: Text


class Authored(TypedDict, total=False):
    """The sections that people and agents write, less the open questions."""

    objective: Annotated[Text, about("The outcome that the work aims at.")]
    summary: Annotated[str, _LONG, about("Where the work stands now.")]
    constraints: Annotated[
        list[Constraint], _LIST, about("Every rule that the next agent must keep. Omit none.")
    ]
    decisions: Annotated[list[Decision], _LIST, about("What is settled, and why.")]
    ruledOut: Annotated[list[RuledOut], _LIST, about("What failed or was rejected, and why.")]
    tasks: Annotated[list[Task], _LIST, about("The work items, done or not.")]
    sources: Annotated[list[Source], _LIST, about("What the conclusions rest on.")]
    handoffNote: Annotated[str, _LONG, about("A word to whoever continues.")]
    markdown: Annotated[
        str, Meta(max_length=MAX_MARKDOWN_CHARS), about("A free document, kept as written.")
    ]


class State(Authored, total=False):
    """Where a piece of work stands. It needs an `objective` or a `markdown`."""

    openQuestions: Annotated[list[Question], _LIST, about("What is still undecided.")]
    requests: Annotated[list[Request], _LIST, about("The user's own words, in order.")]
    files: Annotated[list[File], _LIST, about("Files that the work changed.")]
    commands: Annotated[list[Command], _LIST, about("The last commands and how they ended.")]
    attachments: Annotated[list[Attachment], _LIST]
    workspace: Workspace
    capture: Captured
    stop: Stop
    hops: Annotated[list[Hop], _LIST, about("The sessions that worked on it, oldest first.")]


class Section(NamedTuple):
    """A `text`, a `list` of items, or a `record` of named texts.

    `noun` names it in operations; `primary` is the item field that an operation's `value` holds.
    """

    name: str
    title: str
    shape: Literal["text", "list", "record"]
    noun: str
    primary: str = ""
    defaults: tuple[tuple[str, str], ...] = ()


# In reading order: the objective, the constraints and where it stopped lead.
SECTIONS = {
    section.name: section
    for section in (
        Section("objective", "Objective", "text", "objective"),
        Section("constraints", "Constraints", "list", "constraint", "text", (("kind", "must"),)),
        Section("stop", "Where it stopped", "record", "stop"),
        Section("handoffNote", "Handoff note", "text", "handoff_note"),
        Section("summary", "Summary", "text", "summary"),
        Section("tasks", "Tasks", "list", "task", "title", (("status", "todo"),)),
        Section("decisions", "Decisions", "list", "decision", "decision"),
        Section("ruledOut", "Ruled out", "list", "ruled_out", "option"),
        Section("openQuestions", "Open questions", "list", "open_question", "text"),
        Section("requests", "Requests", "list", "request", "text", (("kind", "prompt"),)),
        Section("files", "Files", "list", "file", "path", (("change", "changed"),)),
        Section("commands", "Commands", "list", "command", "command", (("outcome", "unknown"),)),
        Section("workspace", "Workspace", "record", "workspace"),
        Section("capture", "Captured from", "record", "capture"),
        Section("hops", "Hops", "list", "hop", "agent"),
        Section("sources", "Sources", "list", "source", "title"),
        Section("attachments", "Attachments", "list", "attachment", "name"),
        Section("markdown", "Document", "text", "markdown"),
    )
}


def new_id(section: Section, taken: Container[str]) -> str:
    """Random, so that two writers who add items at once do not pick the same id."""
    while True:
        letters = "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(4))
        if (item_id := section.name[0] + letters) not in taken:
            return item_id


def is_well_formed(state: Any) -> bool:
    """Whether a stored state is safe to walk. Unknown fields and values are allowed."""
    return isinstance(state, dict) and all(
        _has_shape(section, state[name]) for name, section in SECTIONS.items() if name in state
    )


def _has_shape(section: Section, value: Any) -> bool:
    if section.shape == "text":
        return isinstance(value, str)
    if section.shape == "record":
        return isinstance(value, dict)
    return (
        isinstance(value, list)
        and all(
            isinstance(item, dict)
            and isinstance(item.get("id"), str)
            and isinstance(item.get(section.primary), str)
            for item in value
        )
        and len({item["id"] for item in value}) == len(value)
    )


def title_of(state: Json) -> str:
    """One short line to tell this handoff from others."""
    # Only in a document does a '#' start a heading.
    text: str = state.get("objective") or state.get("markdown", "").lstrip("# \t\r\n")
    return text.lstrip(" \t\r\n").partition("\n")[0].strip()[:120]
