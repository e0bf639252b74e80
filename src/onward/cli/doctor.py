"""`onward doctor`: what is wrong with this user's set-up, and how to fix it."""

import contextlib
import difflib
import os
import shutil
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import click

from onward import event_loop
from onward.agents import PROGRAMS, STARTABLE
from onward.agents.program import Program
from onward.agents.setup import hooks
from onward.agents.setup.edits import registration
from onward.agents.setup.entry import variables_for
from onward.cli.checkup import Finding, check_device
from onward.cli.output import Output, reports, show
from onward.cli.serve import serve
from onward.core.refusal import Refusal
from onward.core.spans import DAY
from onward.core.text import counted
from onward.hooks import failures
from onward.programs import on_path

_FAILURES_DAYS = 7
_VARIABLES = ("HOME", "RELAY", "RELAY_TOKEN", "SECRET", "CREATE_TOKENS", "METRICS_TOKEN")


@click.command()
@reports
def doctor() -> None:
    """Check this user's set-up, and say what to fix.

    The exit status is 1 if there is a problem, and 0 if there are only warnings.
    """

    async def of_device() -> list[Finding]:
        return [finding async for finding in check_device()]

    findings = [*_installation(), *_variables(), *event_loop.run(of_device()), *_agents()]
    findings += _hooks()
    failed = any(each.status == "problem" for each in findings)
    result = {
        "status": "problem" if failed else "ok",
        "findings": [each.as_result() for each in findings],
    }
    width = max(len(each.check) for each in findings)
    text = "\n".join(f"{each.status:<8} {each.check:<{width}}  {each.message}" for each in findings)
    show(Output(result, text))
    if failed:
        sys.exit(1)


def _installation() -> Iterator[Finding]:
    from onward.server.pages import STATIC

    if on_path("onward"):
        yield Finding("command", "ok", f"Onward {version('onward')}.")
    else:
        message = "`onward` is not on PATH, so agents cannot run it by name. Add its folder."
        yield Finding("command", "warning", message)
    if not (STATIC / "manifest.json").exists():
        message = "It was not built, so `onward open` cannot show a link. Install Onward again."
        yield Finding("page", "warning", message)
    if not on_path("git"):
        message = "It is not on PATH, so a checkout's changes cannot be carried. Install git."
        yield Finding("git", "warning", message)


def _agents() -> Iterator[Finding]:
    installed = {name: client for name, client in PROGRAMS.items() if client.is_installed}
    if not installed:
        yield Finding("agents", "ok", "No MCP client was found on this machine.")
    for name, client in installed.items():
        try:
            yield _agent(name, client)
        except (Refusal, OSError) as error:
            yield Finding(name, "warning", f"{client.title}'s configuration is unreadable. {error}")


def _agent(name: str, client: Program) -> Finding:
    fix = f"Run `onward setup {name}`."
    if (entry := registration(client)) is None:
        return Finding(name, "warning", f"Onward is not registered with {client.title}. {fix}")
    command = entry.get("command")
    program = command[0] if command and isinstance(command, list) else command
    # A bare name is looked up on the client's own PATH, which is not known here.
    if isinstance(program, str) and Path(program).is_absolute() and not shutil.which(program):
        return Finding(name, "problem", f"{client.title} runs {program}, which is gone. {fix}")
    theirs, ours = entry.get(client.variables_key, {}), variables_for(client)
    for variable in ("ONWARD_HOME", "ONWARD_RELAY"):
        if program and variable in ours and theirs.get(variable) != ours[variable]:
            message = f"{client.title} is not given this shell's {variable}. {fix}"
            return Finding(name, "warning", message)
    return Finding(name, "ok", f"Registered with {client.title}, in {client.settings}.")


def _hooks() -> Iterator[Finding]:
    for name, program in STARTABLE.items():
        with contextlib.suppress(OSError):
            if (python := hooks.python_in(program)) is None:
                continue
            if shutil.which(python):
                message = f"{program.title} has Onward's hooks, in {program.hooks_file}."
                yield Finding("hooks", "ok", f"{message} {program.hook_advice}".strip())
            else:
                message = f"{program.title}'s hooks run {python}, which is gone."
                yield Finding("hooks", "problem", f"{message} Run `onward setup {name}`.")
    if failed := failures.within(_FAILURES_DAYS * DAY):
        yield Finding(
            "hooks",
            "warning",
            f"{counted(len(failed), 'failure')} in the last {_FAILURES_DAYS} days; the latest: "
            f"{failed[-1]}. To see why a save fails, run `onward save --last` in the project. "
            f"Delete {failures.log_file()} to clear this.",
        )


def _variables() -> Iterator[Finding]:
    """A misspelt variable is otherwise ignored without a word."""
    served = (str(option.envvar).removeprefix("ONWARD_") for option in serve.params)
    known = [*_VARIABLES, *served]
    for variable in sorted(os.environ):
        prefix, _, name = variable.upper().partition("_")
        if prefix == "ONWARD" and not (variable.isupper() and name in known):
            for meant in difflib.get_close_matches(name, known, 1, 0.7):
                message = f"{variable} is set, and means nothing. Did you mean ONWARD_{meant}?"
                yield Finding("variables", "warning", message)
