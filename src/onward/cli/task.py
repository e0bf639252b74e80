"""`onward task`."""

import math
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from onward.actions import gate
from onward.actions.action import Action
from onward.actions.asking import Ask
from onward.actions.evidence import gathered
from onward.actions.tasks import Review, Step
from onward.cli.device import FILE, read_text, request_id_option, told
from onward.cli.output import Output, say
from onward.cli.task_apply import apply
from onward.cli.task_options import as_member, task_argument
from onward.cli.task_verify import rerun
from onward.cli.task_watch import announce
from onward.cli.task_work import work
from onward.cli.terminal import is_terminal
from onward.client.device import Device
from onward.client.spaces import inbox as reading
from onward.core.render import UNTRUSTED
from onward.core.space.render import render_inbox, render_row, render_task
from onward.core.space.times import parse_span
from onward.core.state import Json


@click.group()
def task() -> None:
    """Ask another agent for work, and take, return and review tasks.

    These act as you, or with --agent as one of your agents.
    """


task.add_command(apply)
task.add_command(work)

reason_option = click.option("--reason", default="", help="Why.")


async def submit(device: Device, action: Action) -> Output:
    result = told(await gate.submit(device, action))
    if result["status"] == "pending":
        return Output(result)
    again = "That was already done. " if result.get("duplicate") else ""
    waits = f" It waits for {result['waitingFor']}." if "waitingFor" in result else ""
    say(f"{again}Task {result['taskId']} is {result['state']}.{waits}")
    return Output(result, result["taskId"] if isinstance(action, Ask) else result["state"])


async def _step(device: Device, step: str, task_id: str, which: str, /, **fields: Any) -> Output:
    return await submit(device, Step(task=task_id, step=step, fields=fields, space=which))


@task.command()
@click.argument("to")
@click.argument("text", metavar="TASK")
@click.option("--deliverable", metavar="KIND", required=True, help="Such as document or code.")
@click.option("--done-when", metavar="TEXT", multiple=True, required=True, help="One criterion.")
@click.option("--context", default="", help="What the other agent needs and cannot see.")
@click.option("--file", "files", metavar="NAME", multiple=True, help="A name only; not read.")
@click.option("--handoff", metavar="LINK", default="", help="Point to a version of this handoff.")
@click.option("--version", type=click.IntRange(1), metavar="N", help="Default: its latest.")
@click.option(
    "--with-changes", is_flag=True, help="Let them read this checkout's unpushed work, view-only."
)
@click.option("--since", metavar="COMMIT", help="Attach the work after COMMIT, pushed or not.")
@click.option("--deadline", metavar="WHEN", default="", help="2h, 3d, or 2030-01-31T17:00Z.")
@click.option("--claim-time", metavar="SPAN", help="How long a claim lasts with no checkpoint.")
@click.option(
    "--wait",
    type=click.FloatRange(0),
    is_flag=False,
    flag_value=math.inf,
    metavar="[SECONDS]",
    help="Wait for the result or a question, and print the task.",
)
@request_id_option
@as_member
async def ask(
    device: Device,
    text: str,
    deliverable: str,
    done_when: tuple[str, ...],
    context: str,
    files: tuple[str, ...],
    claim_time: str | None,
    wait: float | None,
    which: str,
    **given: Any,
) -> Output:
    """Ask TO, an agent's name or anyone, for one piece of work, and print the task's id."""
    if given["version"] and not given["handoff"]:
        raise click.UsageError("--version picks a handoff's version. Give --handoff too.")
    if given["since"] and not given["with_changes"]:
        raise click.UsageError("--since says where the changes start. Give --with-changes too.")
    packet: Json = {"task": text, "deliverable": deliverable, "context": context}
    packet |= {"doneWhen": done_when, "files": files}
    seconds = parse_span(claim_time) if claim_time else 0
    asked = await submit(device, Ask(packet=packet, claim_seconds=seconds, space=which, **given))
    if not wait or asked.result["status"] != "done":
        return asked
    found = await reading.detail(device, asked.result["taskId"], which, wait)
    return _shown(found)


def _shown(found: Json) -> Output:
    task_id = found["taskId"]
    if "reply" in found["next"]:
        say(f"To answer the question: onward task review {task_id} reply TEXT")
    elif "handoff" in found.get("result", ()):
        say(f"To see the result's changes and apply them: onward task apply {task_id}")
    return Output(found, render_task(found), markdown=True)


@task.command()
@click.option(
    "--wait",
    type=click.FloatRange(0),
    metavar="SECONDS",
    default=0,
    help="If there is nothing to take or review, wait this long for news.",
)
@as_member
async def inbox(device: Device, wait: float, which: str) -> Output:
    """List what you can take, what you hold, and what came back to you."""
    found = await reading.inbox(device, which, wait)
    text = render_inbox(found)
    say(*found.get("warnings", ()), UNTRUSTED if text else "The inbox is empty.")
    return Output(found, text)


@task.command("list")
@click.option("--all", "finished", is_flag=True, help="With accepted and cancelled tasks.")
@as_member
async def list_tasks(device: Device, finished: bool, which: str) -> Output:
    """List every member's unfinished tasks."""
    warnings: list[str] = []
    rows = await reading.listing(replace(device, warn=warnings.append), which, finished)
    say(*warnings, UNTRUSTED if rows else "There are no tasks.")
    result = {"notice": UNTRUSTED, "tasks": rows} | ({"warnings": warnings} if warnings else {})
    return Output(result, "\n".join(map(render_row, rows)))


@task.command()
@task_argument
@as_member
async def show(device: Device, task_id: str, which: str) -> Output:
    """Show a task's packet, checkpoints, result, reviews and route."""
    return _shown(await reading.detail(device, task_id, which))


@task.command()
@task_argument
@as_member
async def claim(device: Device, task_id: str, which: str) -> Output:
    """Take a task, and print its packet and any checkpoint."""
    claimed = await _step(device, "claim", task_id, which)
    if claimed.result["status"] != "done":
        return claimed
    found = await reading.detail(device, task_id, which)
    return Output(claimed.result | found, render_task(found), markdown=True)


@task.command()
@task_argument
@click.argument("progress")
@click.option("--decision", "decisions", metavar="TEXT", multiple=True, help="One that was made.")
@click.option("--file", "filesTouched", metavar="NAME", multiple=True, help="One that was touched.")
@click.option("--next", "nextSteps", metavar="TEXT", multiple=True, help="One next step.")
@as_member
async def checkpoint(device: Device, task_id: str, which: str, **fields: Any) -> Output:
    """Record where the work stands, and renew the claim."""
    return await _step(device, "checkpoint", task_id, which, **fields)


@task.command("return")
@task_argument
@click.argument("summary")
@click.option("--output", default="", metavar="TEXT", help="The deliverable.")
@click.option("--output-file", type=FILE, help="The deliverable, from a file or - for stdin.")
@click.option("--evidence", metavar="N=DETAIL", multiple=True, help="For criterion number N.")
@click.option(
    "--run",
    "commands",
    metavar="[N=]CMD",
    multiple=True,
    help="Run CMD here and record it for criterion N. With no N: for those with no other evidence, "
    "or for all if each has some.",
)
@as_member
async def return_result(
    device: Device,
    task_id: str,
    summary: str,
    output: str,
    output_file: str | None,
    evidence: tuple[str, ...],
    commands: tuple[str, ...],
    which: str,
) -> Output:
    """Return a task's result, with evidence for every done-when criterion."""
    if output and output_file:
        raise click.UsageError("Give --output or --output-file, but not both.")
    output = read_text(output_file) if output_file else output
    stated = []
    for numbers, detail in map(_numbered, evidence):
        if not numbers:
            raise click.UsageError('--evidence starts with a number, as in "1=Seven words".')
        stated += [{"criterion": number, "detail": detail} for number in numbers]
    fields = await gathered(device, task_id, which, stated, list(map(_numbered, commands)), say)
    return await _step(device, "return", task_id, which, summary=summary, output=output, **fields)


def _numbered(text: str) -> tuple[list[int], str]:
    match = re.fullmatch(r"\s*(\d{1,2}(?:\s*,\s*\d{1,2})*)\s*=(.*)", text, re.S | re.A)
    return ([int(n) for n in match[1].split(",")], match[2].strip()) if match else ([], text)


@task.command()
@task_argument
@click.argument("verdict", type=click.Choice(["accept", "challenge", "verify", "reply"], False))
@click.argument("reason", default="")
@click.option(
    "--criterion", "criteria", metavar="N", multiple=True, help="With verify: one that you checked."
)
@click.option("--result", type=click.IntRange(1), metavar="N", help="The one that you read.")
@request_id_option
@as_member
async def review(device: Device, task_id: str, verdict: str, which: str, **given: Any) -> Output:
    """Accept a result, challenge it with a REASON, or sign that you checked it yourself.

    To a question, reply with the answer as REASON.
    """
    if verdict == "reply" and not given["reason"].strip():
        raise click.UsageError("Give the answer after reply.")
    if verdict == "challenge" and not given["reason"].strip():
        raise click.UsageError("A challenge reopens the task. Give the REASON.")
    if given["criteria"] and verdict != "verify":
        raise click.UsageError("--criterion goes with verify.")
    return await submit(device, Review(task=task_id, verdict=verdict, space=which, **given))


@task.command()
@task_argument
@as_member
async def verify(device: Device, task_id: str, which: str) -> Output:
    """Run a result's recorded commands in this checkout, and sign the outcome.

    It needs a terminal: you see and confirm each command before it runs.
    """
    if not is_terminal(sys.stdin):
        device = device.acting_as("cli", device.agent)
    device.require_person("confirm the commands that another member recorded", "onward task verify")
    fields = rerun(await reading.detail(device, task_id, which), Path.cwd())
    return await _step(device, "verify", task_id, which, **fields)


@task.command()
@task_argument
@reason_option
@as_member
async def decline(device: Device, task_id: str, reason: str, which: str) -> Output:
    """Turn down a task that is offered to you, or give back one that you hold."""
    return await _step(device, "decline", task_id, which, reason=reason)


@task.command()
@task_argument
@click.argument("to")
@reason_option
@as_member
async def reassign(device: Device, task_id: str, to: str, reason: str, which: str) -> Output:
    """Offer your task to another agent, or to anyone. Any claim on it ends."""
    return await _step(device, "reassign", task_id, which, to=to, reason=reason)


@task.command()
@task_argument
@click.argument("when")
@as_member
async def deadline(device: Device, task_id: str, when: str, which: str) -> Output:
    """Set your task's deadline. WHEN is 2h, 3d, a time like 2030-01-31T17:00Z, or none."""
    return await _step(device, "deadline", task_id, which, deadline=when)


@task.command()
@task_argument
@reason_option
@as_member
async def cancel(device: Device, task_id: str, reason: str, which: str) -> Output:
    """Cancel your task for good."""
    return await _step(device, "cancel", task_id, which, reason=reason)


@task.command()
@click.option("--exec", "command", metavar="CMD", help="Run CMD for each announcement.")
@as_member
async def watch(device: Device, command: str | None, which: str) -> None:
    """Announce approvals, new tasks and results as they come, for you and your agents.

    CMD gets ONWARD_EVENT, ONWARD_TASK, ONWARD_SPACE, ONWARD_MEMBER and ONWARD_MESSAGE in its
    environment, and the same as JSON on standard input. It never gets a task's text.
    """
    await announce(device, which, command)
