"""What recorded runs show of a task's criteria, in a result and in its verification."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from onward.actions.tasks import criterion_index
from onward.checkout import runs
from onward.client.device import Device
from onward.client.spaces import inbox
from onward.core.refusal import Refusal
from onward.core.state import Json


async def gathered(
    device: Device,
    task_id: str,
    which: str,
    stated: list[Json],
    commands: Sequence[tuple[Sequence[int], str]],
    show: Callable[[str], None] = lambda line: None,
) -> Json:
    """A return's evidence and runs. Each command runs here, for the criteria numbered beside it.

    One with no number stands for the criteria that have no other evidence, or else for all.
    """
    if not commands:
        return {"evidence": stated, "runs": []}
    found = await inbox.detail(device, task_id, which)
    if "packet" not in found:
        raise Refusal("needs_approval", f"You do not hold this task. {found['hidden']}")
    criteria = found["packet"]["doneWhen"]
    covered = {criterion_index(criteria, row["criterion"]) + 1 for row in stated}
    numbered = covered.union(*(numbers for numbers, _ in commands))
    every = range(1, len(criteria) + 1)
    rest = [number for number in every if number not in numbered] or every
    done = []
    for numbers, command in commands:
        run = await asyncio.to_thread(runs.record, command, Path.cwd(), show)
        done.append(run | {"criteria": list(numbers or rest)})
        show(f"Recorded: {command} exited with {run['exit']}.")
    rows = list(stated)
    for number in sorted({n for run in done for n in run["criteria"]} - covered):
        own = (run for run in done if number in run["criteria"])
        told = " ".join(f"`{run['command']}` exited with {run['exit']}." for run in own)
        rows.append({"criterion": number, "detail": told[:4_000]})
    return {"evidence": rows, "runs": done}


def verifiable(task: Json) -> Json:
    """The result whose commands this member may run again."""
    if "hidden" in task:
        message = f"This agent may not see the task. {task['hidden']} Or leave out --agent."
        raise Refusal("needs_approval", message)
    if "verify" not in task["next"]:
        raise Refusal(
            "out_of_order",
            f"Task {task['taskId']} is {task['state']}. A result is verified once it is returned, "
            "by a member other than its worker.",
            state=task["state"],
            next=task["next"],
        )
    result: Json = task["result"]
    if not result.get("runs"):
        raise Refusal(
            "no_runs",
            "This result records no command. Check it yourself, then run "
            f"`onward task review {task['taskId']} verify`.",
        )
    return result


def verification(result: Json, done: list[Json], declined: Sequence[Json]) -> Json:
    """The fields of a `verify`. A criterion holds if every command for it ran and succeeded."""
    if not done:
        raise Refusal("not_confirmed", "Nothing was run or signed. Confirm a command to verify it.")
    failed = [*declined, *(run for run in done if run["exit"])]
    doubted = {n for run in failed for n in run["criteria"]}
    passed = sorted({n for run in done for n in run["criteria"]} - doubted)
    reason = f"Ran {len(done)} of {len(result['runs'])} recorded commands again."
    return {"result": result["number"], "criteria": passed, "runs": done, "reason": reason}
