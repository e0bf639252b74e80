"""The terminal's part of `onward task verify`: nothing runs that a person has not confirmed."""

from pathlib import Path

import click

from onward.actions import evidence
from onward.checkout import runs
from onward.cli.output import say
from onward.core.state import Json


def rerun(task: Json, folder: Path) -> Json:
    """The fields of a `verify`."""
    result = evidence.verifiable(task)
    here, done, declined = runs.checkout(folder), [], []
    for number, theirs in enumerate(result["runs"], 1):
        say(f"\nCommand {number} of {len(result['runs'])}, recorded by {result['by']}:\n")
        say(f"    {_spelled_out(theirs['command'])}\n")
        say(f"It exited with {theirs['exit']} there, at {_commit(theirs)}.")
        say(f"It would run in {folder}, at {_commit(here)}, with all your permissions.")
        if click.confirm("Run it?", default=False, err=True):
            done.append(
                runs.record(theirs["command"], folder, say) | {"criteria": theirs["criteria"]}
            )
            say(f"It exited with {done[-1]['exit']}.")
        else:
            declined.append(theirs)
    if any(run["exit"] for run in done):
        say(f"A command failed. To reopen: onward task review {task['taskId']} challenge REASON")
    return evidence.verification(result, done, declined)


def _spelled_out(command: str) -> str:
    """On one line and with nothing invisible, so that what is shown is all that runs."""
    shown = "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in command
    )
    return shown if shown == command else f"{shown}\n    (Each backslash escape may be a line end.)"


def _commit(run: Json) -> str:
    commit = f"commit {_spelled_out(run['commit'][:12])}" if run["commit"] else "no commit"
    return commit + (" with uncommitted changes" if run["dirty"] else "")
