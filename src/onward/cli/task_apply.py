"""`onward task apply`."""

import click

from onward.cli.apply import applied, apply_options
from onward.cli.output import Output, say
from onward.cli.task_options import as_member, task_argument
from onward.client.device import Device
from onward.client.spaces import inbox
from onward.core.refusal import Refusal


@click.command()
@task_argument
@apply_options
@as_member
async def apply(
    device: Device, task_id: str, worktree: bool, yes: bool, dry_run: bool, which: str
) -> Output:
    """Show the changes of a task's latest result, then apply them as `onward apply` does."""
    found = await inbox.detail(device, task_id, which)
    task_id, result = found["taskId"], found.get("result")
    if "hidden" in found:
        raise Refusal("needs_approval", f"This agent may not see the task. {found['hidden']}")
    if not result:
        message = f"Task {task_id} is {found['state']}, and has no result to apply."
        raise Refusal("no_changes", f"{message} `onward task show {task_id}` says more.")
    if "handoff" not in result:
        message = f"Result {result['number']} of task {task_id} carries no changes."
        raise Refusal("no_changes", f"{message} Read it with `onward task show {task_id}`.")
    say(f"Result {result['number']} of task {task_id}, by {result['by']}.")
    if result.get("question"):
        say("It is a question, so this work is unfinished.")
    elif found["state"] not in ("returned", "accepted"):
        say(f"The task has moved on since, and is {found['state']}.")
    if failed := [run for run in result.get("runs", ()) if run["exit"]]:
        say(f"A command that it records failed, with status {failed[0]['exit']}.")
    pointer = result["handoff"]
    return await applied(device, pointer["link"], pointer["version"], worktree, yes, dry_run)
