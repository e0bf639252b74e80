"""Reading tasks: a member's inbox, one task, and waiting for news."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from onward.client.device import Device
from onward.client.spaces import finding, shared
from onward.client.spaces.space import Space
from onward.client.waiting import Wait
from onward.core.render import UNTRUSTED
from onward.core.space import tasks, views
from onward.core.space.model import Task
from onward.core.state import Json
from onward.core.wire import MAX_WAIT

T = TypeVar("T")

_UNDER_WAY = ("waiting", "open", "claimed")


def viewer(space: Space) -> views.Viewer:
    member = space.member(finding.agent_of(space.device))
    return views.Viewer(space.roster, member, finding.in_person(space.device), space.seat.relay)


async def inbox(device: Device, which: str = "", wait: float = 0) -> Json:
    """With `wait`, and nothing to take or review, hold on that long for a change."""
    waiting, agent = Wait(device.warn, wait), finding.agent_of(device)
    spaces, warnings = await waiting.outlast(lambda: finding.all_spaces(device, which, agent))
    unopened = [line for line in warnings if line not in troubles_of(spaces)]

    def look() -> Json:
        groups: Json = {name: [] for name in views.GROUPS}
        for space in spaces:
            for name, rows in viewer(space).inbox(space.unfinished()).items():
                groups[name] += rows
        hosted = [line for space in spaces for line in shared.hosted_notice(space)]
        return groups | _warned([*unopened, *troubles_of(spaces), *hosted])

    groups = look()
    if not (groups["toTake"] or groups["returned"]):
        groups = await changed(spaces, look, waiting.left, groups)
    return {"notice": UNTRUSTED, **groups}


def troubles_of(spaces: list[Space]) -> list[str]:
    return [line for space in spaces for line in space.warnings]


def _warned(warnings: list[str]) -> Json:
    return {"warnings": warnings} if warnings else {}


async def detail(device: Device, task_id: str, which: str = "", wait: float = 0) -> Json:
    """With `wait`, hold on that long for a change or, as its asker, for a result or a question."""
    waiting = Wait(device.warn, wait)
    space, task_id = await waiting.outlast(lambda: finding.with_task(device, task_id, which))

    def look() -> Json:
        return viewer(space).detail(space.task(task_id)) | _warned(space.warnings)

    def needs_asker() -> bool:
        return tasks.phase(space.roster, space.task(task_id)) not in _UNDER_WAY

    task = space.task(task_id)
    if viewer(space).member.name in (task.asker, task.owner):
        # An approval, a claim or a checkpoint is not what its asker waits for.
        if not needs_asker():
            await changed([space], needs_asker, waiting.left, False)
        return {"notice": UNTRUSTED} | look()
    return {"notice": UNTRUSTED} | await changed([space], look, waiting.left, look())


async def listing(device: Device, which: str, finished: bool) -> list[Json]:
    """Every member's tasks, oldest first."""
    rows: list[Json] = []
    for space in await finding.readable(device, which, finding.agent_of(device)):
        found = [*space.unfinished(), *(space.state.tasks.finished().values() if finished else ())]
        rows += map(viewer(space).brief, sorted(found, key=lambda task: task.time))
    return rows


async def approvals(device: Device) -> list[tuple[Space, Task]]:
    """The tasks that wait for this device's person."""
    return [
        (space, task)
        for space in await finding.readable(device)
        for task in space.unfinished()
        if space.member().name in views.approvers(space.roster, task)
    ]


async def changed(spaces: list[Space], look: Callable[[], T], seconds: float, before: T) -> T:
    """What `look` gives once that differs from `before`, or after `seconds`."""
    after = before
    # A wait for each, so that one whose relay is away holds up no other.
    waiting = {space: Wait(space.device.warn, seconds) for space in spaces}
    while after == before and any(each.left for each in waiting.values()):
        await _news(waiting)
        after = look()
    return after


async def _news(waiting: dict[Space, Wait]) -> None:
    """Return on a new entry in any of these, or when time alone changes a task."""

    async def follow(space: Space, wait: Wait) -> None:
        await wait.outlast(lambda: space.sync(min(wait.left, _quiet_for(space))))

    waits = [asyncio.create_task(follow(*each)) for each in waiting.items()]
    try:
        done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for each in done:
            each.result()
    finally:
        for each in waits:
            each.cancel()
        await asyncio.gather(*waits, return_exceptions=True)


def _quiet_for(space: Space) -> float:
    going = [task for task in space.unfinished() if task.state not in tasks.FINISHED]
    moments = [m for task in going for m in (task.until, task.deadline) if m > space.now]
    return float(min([MAX_WAIT, *((moment - space.now) / 1000 + 0.01 for moment in moments)]))
