"""`onward task work`."""

import asyncio
from dataclasses import replace
from pathlib import Path

import click

from onward.agents.program import TerminalProgram
from onward.checkout.git import Git
from onward.cli import starting
from onward.cli.device import on_device
from onward.cli.output import Output, say
from onward.cli.space_rules import space_option
from onward.client.device import Device
from onward.client.spaces import finding
from onward.client.waiting import Wait
from onward.core.refusal import Refusal
from onward.core.space.times import parse_span

_MAX_CHECK_CHARS = 1_000


@click.command()
@click.argument("extra", metavar="[-- AGENT_OPTIONS]", nargs=-1)
@click.option("--agent", metavar="NAME", required=True, help="Work as this agent of yours.")
@starting.with_option(required=True)
@click.option(
    "--check",
    metavar="CMD",
    default="",
    help="Run CMD on each answer; a failure goes back to the agent. It runs the task's code with "
    "all your permissions.",
)
@click.option("--once", is_flag=True, help="Do one task, if one waits, and end.")
@click.option("--hold", is_flag=True, help="Send no work until you allow it with `onward approve`.")
@click.option(
    "--time-limit",
    metavar="SPAN",
    default="1h",
    show_default=True,
    help="Release a task after this long.",
)
@click.option(
    "--jobs", type=click.IntRange(1, 32), metavar="N", default=1, help="Do N tasks at a time."
)
@click.option("--unsandboxed", is_flag=True, help="Also run programs that have no sandbox here.")
@space_option
@on_device
async def work(
    device: Device,
    extra: tuple[str, ...],
    agent: str,
    agents: list[TerminalProgram],
    check: str,
    once: bool,
    hold: bool,
    time_limit: str,
    jobs: int,
    unsandboxed: bool,
    which: str,
) -> Output:
    """Do the tasks that your rules or approvals allow, with nobody watching.

    Each runs in a worktree of its own beside this checkout, in the program's sandbox. What follows
    -- goes to the program; with several, each further -- begins the next one's options.
    """
    from onward.worker import orders, serving

    if not agent.strip():
        raise click.UsageError("--agent needs the name of an agent of yours.")
    if len(check) > _MAX_CHECK_CHARS:
        raise click.UsageError(f"--check has over {_MAX_CHECK_CHARS:,} characters. Use a script.")
    if extra and not extra[0].startswith("-"):
        raise click.UsageError("The worker takes no task by name. A program's options follow --.")
    if device.gated:
        device.require_person("start a worker while the gate is on", "onward task work")
    git = Git.require(Path.cwd(), "Run the worker in your clone of the project.")
    if not git.commit():
        raise Refusal("no_checkout", "This checkout has no commit to start from. Make one.")
    starts = starting.starts(agents, extra, headless=True)
    if not unsandboxed:
        orders.require_sandboxes(starts)
    hold = hold or device.settings.require_approval
    given = orders.Orders(git.root, starts, check.strip(), parse_span(time_limit), hold, jobs, once)
    # What it writes is the agent's, though a person may have started it.
    device = replace(device.acting_as("cli", agent), warn=say)
    opening = Wait(say, 0) if once else Wait(say)
    space = await opening.outlast(lambda: finding.one_space(device, which, agent))
    worker, loop = serving.Worker(space, given), asyncio.get_running_loop()
    with starting.on_ending(lambda *_: loop.call_soon_threadsafe(worker.stop)):
        say(*orders.cautions(given), f"{worker.name} works for {space.name} in {git.root}.")
        await worker.serve()
    if once and not worker.outcomes:
        say(f"No task waits that {worker.name} may take.")
    lines = [f"{each['taskId']}  {each['outcome']}" for each in worker.outcomes]
    return Output({"status": "done", "tasks": worker.outcomes}, "\n".join(lines))
