"""The evidence of `onward task return`: what was typed, and the runs that are recorded."""

import re
from pathlib import Path

import click

from onward.api.evidence import uncovered, with_runs
from onward.cli.output import say
from onward.client.device import Device
from onward.core.state import Json

_NUMBERED = re.compile(r"\s*(\d{1,2}(?:\s*,\s*\d{1,2})*)\s*=(.*)", re.S | re.A)


async def gather_evidence(
    device: Device, task_id: str, which: str, evidence: tuple[str, ...], commands: tuple[str, ...]
) -> tuple[list[Json], list[Json]]:
    """A row for each criterion that `evidence` or a command covers, and the commands' runs."""
    rows: list[Json] = []
    for numbers, detail in map(_numbered, evidence):
        if not numbers:
            raise click.UsageError('--evidence starts with a number, as in "1=Seven words".')
        rows += [{"criterion": number, "detail": detail} for number in numbers]
    runs = await _recorded(device, task_id, which, commands, rows) if commands else []
    return with_runs(rows, runs), runs


def _numbered(text: str) -> tuple[list[int], str]:
    match = _NUMBERED.fullmatch(text)
    return ([int(n) for n in match[1].split(",")], match[2].strip()) if match else ([], text)


async def _recorded(
    device: Device, task_id: str, which: str, commands: tuple[str, ...], evidence: list[Json]
) -> list[Json]:
    from onward.checkout import runs

    given = list(map(_numbered, commands))
    covered = {row["criterion"] for row in evidence} | {n for numbers, _ in given for n in numbers}
    rest = await uncovered(device, task_id, which, covered)
    recorded = []
    for numbers, command in given:
        recorded.append(runs.record(command, Path.cwd(), say) | {"criteria": numbers or rest})
        say(f"Recorded: {command} exited with {recorded[-1]['exit']}.")
    return recorded
