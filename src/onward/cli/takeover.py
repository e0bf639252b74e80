"""`onward resume --with A,B`: each agent runs until its usage limit, and the next takes over."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from onward.actions import captures
from onward.agents import briefings, running
from onward.agents.briefings import Briefing, Start
from onward.cli.output import Output, say, show, wants_json
from onward.cli.starting import on_ending
from onward.cli.terminal import is_terminal
from onward.client.device import Device
from onward.core.refusal import Refusal
from onward.core.state import Json


async def in_turn(
    device: Device,
    starts: Sequence[Start],
    briefing: Briefing,
    folder: Path,
    budget: int,
) -> int:
    """The exit status of the first agent that ends at no limit. Each is started at most once."""
    runs: list[Json] = []
    has_session = False
    for place, start in enumerate(starts):
        if place and not start.headless and not _agrees(start.agent.title):
            break
        file, command = start.prepared(briefing, folder)
        say(f"Starting {start.agent.name} on {file}")
        launch = running.Launch(
            start.agent,
            command,
            folder,
            file.parent.name,
            start.headless,
            captures.options(device),
            stdout=sys.stderr if wants_json() else None,
            on_screen=is_terminal(sys.stdout),
        )
        ended = await _run(launch)
        runs.append({"agent": start.agent.name, "command": command, "file": str(file)})
        if not ended.limit:
            status = ended.status or 0
            result = {"status": "done", "folder": str(folder), "exitStatus": status}
            show(Output(result | {"runs": runs}))
            return status
        runs[-1]["limit"] = ended.limit
        say(f"\n{start.agent.title} stopped at a usage limit: {ended.limit}")
        if ended.captured:
            has_session = True
            briefing = await briefings.of_session(
                device, ended.captured, briefing.reference, folder, budget
            )
        else:
            say("It recorded no work, so the briefing stays as it was.")
    # A handoff that no session has taken up may not be this project's newest work.
    link = "" if has_session or not briefing.reference else f" {briefing.reference}"
    raise Refusal(
        "usage_limit",
        f"The work stops here for now. To continue later, run `onward resume{link} --with "
        f"{','.join(each.agent.name for each in starts)}` in {folder}.",
        runs=runs,
    )


async def _run(launch: running.Launch) -> running.Ended:
    """A signal that would end this process ends the agent first."""
    task, loop = asyncio.create_task(running.run(launch)), asyncio.get_running_loop()
    received = []

    def stop(number: int, _: object) -> None:
        # At a terminal, Ctrl-C is the agent's to answer.
        if launch.headless or number != signal.SIGINT:
            received.append(number)
            loop.call_soon_threadsafe(task.cancel)

    with on_ending(stop), contextlib.suppress(asyncio.CancelledError):
        ended = await task
    return running.Ended(128 + received[0]) if received else ended


def _agrees(title: str) -> bool:
    # The event loop would put off a Ctrl-C until the line had been read.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        say(f"Press Enter for {title} to take over, or Ctrl-C to stop here.")
        return sys.stdin.readline().lower().replace(" ", "") in ("\n", "y\n", "yes\n")
    except KeyboardInterrupt:
        return False
    finally:
        signal.signal(signal.SIGINT, before)
