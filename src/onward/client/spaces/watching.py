"""News for a person and their agents. An announcement names members, and holds no task's text."""

from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from functools import partial

from onward.client.device import Device
from onward.client.spaces import finding, inbox, shared
from onward.client.spaces.space import Space
from onward.client.waiting import Wait
from onward.core.refusal import Refusal
from onward.core.space import views
from onward.core.space.model import Member, Task
from onward.core.state import Json

# After this long, the spaces are opened again, which finds any that was joined since.
_ROUND_SECONDS = 60
_STUCK = ("denied", "declined", "expired")


async def announcements(
    device: Device, which: str, tell: Callable[[str], None]
) -> AsyncIterator[Json]:
    """What needs attention now, and then each new thing once. It outlasts outages."""
    seen: dict[str, set[str]] = {}
    told: set[str] = set()

    def once(line: str) -> None:
        if line not in told:
            told.add(line)
            tell(line)

    device, waiting = replace(device, warn=once), Wait(once)
    while True:
        try:
            spaces, warnings = await finding.all_spaces(device, which, finding.agent_of(device))
            waiting.mended()
            notices = [line for space in spaces for line in shared.hosted_notice(space)]
            lines = [f"Watching {', '.join(each.name for each in spaces)}.", *warnings, *notices]
            for line in lines:
                once(line)
            told.intersection_update(lines)
            look = partial(_pending, spaces)
            start = look()
            for space, found in zip(spaces, start[0], strict=True):
                for key in [key for key in found if key not in seen.get(space.seat.id, ())]:
                    yield found[key]
                seen[space.seat.id] = set(found)
            await inbox.changed(spaces, look, _ROUND_SECONDS, start)
        except Refusal as refusal:
            # With other spaces left, the next round passes over one that this device has lost.
            lost_one = refusal.reason in ("removed", "gone", "tampered") and len(seen) > 1
            if lost_one and refusal.message not in told:
                once(refusal.message)
            else:
                await waiting.pause_after(refusal)


def _pending(spaces: list[Space]) -> tuple[list[dict[str, Json]], list[str]]:
    """With the spaces' troubles, so that a new one ends the wait and is told."""
    return [dict(_news_in(space)) for space in spaces], inbox.troubles_of(spaces)


def _news_in(space: Space) -> list[tuple[str, Json]]:
    me = space.member(finding.agent_of(space.device)).name
    unfinished, news = space.unfinished(), []
    by_id = {task.id: task for task in unfinished}
    for member in space.roster.present:
        if me not in (member.name, member.owner):
            continue
        groups = views.Viewer(space.roster, member, False, space.seat.relay).inbox(unfinished)
        for group, rows in groups.items():
            for row in rows:
                task = by_id[row["taskId"]]
                if said := _said(group, row, task, member, me):
                    # A task that is offered or returned anew is news again.
                    turn = [each.time for each in task.route if each.step in _TURNS][-1:]
                    found = {"event": said[0], "taskId": task.id, "space": space.name}
                    found |= {"member": member.name, "message": f"{space.name}: {said[1]}"}
                    news.append((f"{said[0]} {task.id} {member.name} {turn}", found))
    return news


_TURNS = ("lapse", "challenge", "reassign", "return")


def _said(group: str, row: Json, task: Task, member: Member, me: str) -> tuple[str, str] | None:
    name, task_id, asker = member.name, task.id, task.asker
    if group == "approvals" or (group == "waiting" and name == me):
        lapsed = ", whose last claim lapsed" if task.takeover else ""
        return (
            "approval",
            f"{asker} asks for task {task_id}{lapsed}. To decide, run: onward approve",
        )
    if group == "toTake" and (member.kind == "agent" or name == task.to):
        return "task", f"{name} can take task {task_id}, from {asker}."
    if group == "returned" and name == asker and "question" in row:
        return "question", f"{task.results[-1].by} has a question for {name} on task {task_id}."
    if group == "returned" and name == asker:
        return "result", f"{task.results[-1].by} returned task {task_id} to {name}."
    if group == "asked" and name == asker and row["state"] in _STUCK:
        said = f"{name}'s task {task_id} is {row['state']}. It waits for {row['waitingFor']}."
        return row["state"], said
    return None
