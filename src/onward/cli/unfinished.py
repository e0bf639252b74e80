"""`onward` with no command."""

import shlex
from itertools import islice
from pathlib import Path

import click

from onward.actions import fetching
from onward.agents.work import Work, recent_work
from onward.cli.device import on_device
from onward.cli.output import Output
from onward.client.device import Device

# Each may be a transcript to read.
_LOOKED_AT = 5
_HELP = "`onward --help` lists the commands."


@click.command()
@on_device
async def unfinished(device: Device) -> Output:
    await fetching.fetch(device, fetching.LIST_SECONDS, Path.cwd())
    found = list(islice(recent_work(device, Path.cwd()), _LOOKED_AT))
    recent = [each for each in found if not each.scripted]
    left = [each for each in recent if each.unfinished]
    if not recent:
        return Output(None, f"Found no work to continue in this folder. {_HELP}")
    if not left:
        latest = f"The latest is {recent[0].described}."
        return Output(None, f"This project's recent work has nothing left open. {latest}\n{_HELP}")
    if (rival := left[0].rival) and rival.reference not in (each.reference for each in left):
        left.insert(1, rival)
    lines = ["Unfinished work in this project:", *(f"  {each.described}" for each in left)]
    which = "one" if rival else "the first" if left[1:] else "it"
    return Output(None, "\n".join([*lines, f"Continue {which}: {_command(left[0], found)}"]))


def _command(work: Work, found: list[Work]) -> str:
    newer = found[: found.index(work)]
    if not newer:
        return "onward resume"
    if not (work.transcript and work.unsaved):
        return f"onward resume {work.reference}"
    if all(each.agent != work.agent for each in newer):
        return f"onward resume --from {work.transcript.agent}"
    return f"onward resume $(onward save --session {shlex.quote(work.session)})"
