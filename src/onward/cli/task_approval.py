"""The part of `onward approve` that decides on other owners' requests."""

import re
from collections.abc import Callable

from onward.actions import gate
from onward.actions.tasks import Step
from onward.checkout import patches
from onward.cli.output import say
from onward.client import task_work
from onward.client.device import Device
from onward.client.spaces import finding, inbox
from onward.client.spaces.space import Space
from onward.core.refusal import Refusal
from onward.core.space import views
from onward.core.space.model import Task
from onward.core.space.render import render_task
from onward.core.state import Json


def is_task(text: str) -> bool:
    return bool(re.fullmatch("t[0-9a-f]{10}", text.strip().lower()))


async def decide_tasks(
    device: Device, task_id: str | None, reason: str, ask: Callable[[str], gate.Verdict | None]
) -> list[Json] | None:
    """The decisions made, or None if no task waits. By its id, any task can be decided anew."""
    if task_id:
        space, task_id = await finding.with_task(device, task_id)
        waiting = [(space, space.task(task_id))]
    else:
        try:
            waiting = await inbox.approvals(device)
        except Refusal as refusal:
            say(f"No space could be checked for tasks. {refusal.message}")
            return []
    results = []
    for space, task in waiting:
        me = space.member().name
        agents = views.deciding_for(space.roster, task, me)
        verdict = ask(
            f"{render_task(inbox.viewer(space).detail(task))}\n\n"
            f"{await _changes(space, task)}"
            f"Approving shows this to {', '.join(agents) or me}, and to your other agents if one "
            "has to take over."
        )
        if verdict is None:
            continue
        fields = {"verdict": "allow" if verdict == "approve" else "deny", "reason": reason}
        step = Step(
            task=task.id, step="decide", fields=fields | {"agents": agents}, space=space.seat.id
        )
        try:
            results.append(await gate.submit(device, step))
        except Refusal as refusal:
            results.append(refusal.as_result())
            say(f"That was not recorded. {refusal.message}")
        else:
            word = "Approved" if verdict == "approve" else "Denied"
            say(f"{word}. Task {task.id} is {results[-1]['state']}.")
            if verdict != "approve" and results[-1]["state"] == "returned":
                say("Its result stands. The denial keeps your agents from any further round.")
    return results if waiting else None


async def _changes(space: Space, task: Task) -> str:
    """A summary of the code that the agent would get: the packet's, and any newer work."""
    parts = []
    newer = [(f"{each.by}'s work so far", each.handoff) for each in task_work.newest(task)[:1]]
    for title, pointer in [("The request", task.packet.handoff), *newer]:
        try:
            changes = (await task_work.read(space, pointer))[1] if pointer else None
            parts += [f"## {title} brings changes\n{patches.summary(changes)}"] if changes else []
        except Refusal as refusal:
            parts.append(f"{title} has a handoff that does not open. {refusal.message}")
    return "".join(f"{part}\n\n" for part in parts)
