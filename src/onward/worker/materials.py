"""What a task's work starts from, and the briefing that an agent gets on it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from onward.agents import briefings
from onward.checkout.git import named
from onward.checkout.patches import Changes
from onward.client import task_work
from onward.client.spaces import inbox
from onward.client.spaces.space import Space
from onward.core import retries
from onward.core.budgets import DEFAULT_TOKENS
from onward.core.exports import Imported
from onward.core.refusal import Refusal
from onward.core.space import rules
from onward.core.space.model import Progress, Task
from onward.core.space.render import render_task
from onward.core.state import MAX_ITEM_CHARS, Json
from onward.core.text import excerpt

_SENT = "It came with the task, from another member of the space."
_HERE = "This folder has the task's changes, and any work on it that was saved."


class Materials(NamedTuple):
    """`asked` are the packet's changes, and `changes` those of the newest work, which has them.

    `commit` is the one that the asker was at, if the packet says.
    """

    document: Imported
    asked: Changes | None
    changes: Changes | None
    commit: str
    remarks: list[str]


async def gather(space: Space, task: Task) -> Materials:
    document, asked = Imported({"objective": excerpt(task.packet.task, MAX_ITEM_CHARS)}), None
    if task.packet.handoff:
        document, asked = await task_work.read(space, task.packet.handoff)
    if asked:
        _check_files(space, task, asked)
    commit = str(document.state.get("workspace", {}).get("commit", ""))
    remarks = []
    for record in task_work.newest(task):
        assert record.handoff
        try:
            saved, changes = await task_work.read(space, record.handoff)
        except Refusal as refusal:
            if refusal.reason in retries.PASSING:
                raise
            remarks.append(f"The work that {record.by} saved no longer opens, and is not here.")
            continue
        if _is_denied(space, task, record.by, changes):
            owner = space.member(space.device.agent).owner
            remarks.append(f"{owner}'s rules deny the work that {record.by} saved. It is not here.")
            continue
        # A result's handoff has the changes alone.
        document = saved if isinstance(record, Progress) else document
        return Materials(document, asked, changes or asked, commit, remarks)
    return Materials(document, asked, asked, commit, remarks)


def basis(task: Task, agent: str) -> str:
    """While this stays the same, the agent's own worktree has the newest work."""
    others = [each.time for each in task.checkpoints if each.by != agent]
    return f"{[each.number for each in task.results[-1:]]} {others[-1:]}"


def _is_denied(space: Space, task: Task, by: str, changes: Changes | None) -> bool:
    """Another owner's saved work is their code, and is held against the rules as their request."""
    member, author = space.member(space.device.agent), space.roster.named(by)
    owner = author.owner if author else by
    if owner == member.owner:
        return False
    packet = replace(task.packet, files=[*task.packet.files, *_unnamed(task, changes)])
    theirs = replace(task, asker=by, owner=owner, packet=packet)
    return rules.ruling(space.roster, theirs, member) == "deny"


def _unnamed(task: Task, changes: Changes | None) -> list[str]:
    touched = {name for file in changes.files for name in file.names} if changes else set()
    return sorted(touched - set(task.packet.files))


def _check_files(space: Space, task: Task, changes: Changes) -> None:
    """Rules see the files that a packet names, and its changes may touch others."""
    unnamed = _unnamed(task, changes)
    packet = replace(task.packet, files=[*task.packet.files, *unnamed])
    member = space.member(space.device.agent)
    if rules.ruling(space.roster, replace(task, packet=packet), member) != "allow":
        raise Refusal(
            "not_allowed",
            f"Its changes touch files that it does not name, and with those {member.owner}'s "
            f"rules do not allow it: {named(unnamed)}. Ask again, and name them.",
        )


def briefing(
    space: Space, task: Task, document: Imported, news: Sequence[str], check: str
) -> briefings.Briefing:
    """The task, what has happened to it here, and then the briefing of the work so far."""
    shown = inbox.viewer(space).detail(task)
    shown = {name: _without_link(value) for name, value in shown.items()} | {"route": []}
    told = [f"When you end, this check is run: `{check}`"] if check else []
    here = "\n\n".join([*told, *news])
    earlier = briefings.of_capture(document, DEFAULT_TOKENS, [_SENT], _HERE)
    parts = [render_task(shown), here and f"## From the worker\n{here}", earlier.text]
    return earlier._replace(text="\n\n".join(filter(None, parts)))


def _without_link(value: Json | list[Json] | str) -> object:
    if isinstance(value, list):
        return [_without_link(each) for each in value]
    if isinstance(value, dict):
        return {name: each for name, each in value.items() if name != "handoff"}
    return value
