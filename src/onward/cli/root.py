"""The `onward` group. A command's module loads only when it runs, which keeps start-up short."""

import importlib
import sys

import click

from onward.cli.main import COMMANDS
from onward.cli.output import use_utf8

# The help is made from these two tables, so that it loads no command.
EVERYDAY = {
    "setup": "Connect Onward to your agents.",
    "save": "Save a note or an agent's session as a handoff.",
    "resume": "Start an agent, briefed on the work.",
    "list": "List and search this device's handoffs.",
    "read": "Print a handoff to paste into any agent.",
    "open": "Show a handoff in the browser.",
    "apply": "Bring a handoff's changes into this checkout.",
    "link": "Print a handoff's link, to give to someone.",
    "sync": "Exchange work with your other devices.",
    "doctor": "Check the set-up, and say what to fix.",
}
BY_JOB = {
    "Change a handoff": "edit contribute",
    "Look into one": "history diff verify export",
    "Limit who has it": "revoke share rotate retention forget",
    "Pair your machines": "devices",
    "Move it": "send receive put get pack unpack copy",
    "Work with others": "space task channel",
    "Approve writes": "approve receipt",
    "Set up": "settings relay completion mcp hook",
    "Run a relay": "serve admin",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(importlib.import_module(f"onward.cli.{module}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # The script that a relay serves has fewer commands.
        with formatter.section("Everyday commands"):
            formatter.write_dl([row for row in EVERYDAY.items() if row[0] in COMMANDS])
        with formatter.section("More, by job"):
            formatter.write_dl(
                [
                    (job, ", ".join(present))
                    for job, names in BY_JOB.items()
                    if (present := [name for name in names.split() if name in COMMANDS])
                ]
            )


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="`onward COMMAND --help` explains a command.",
)
@click.version_option(package_name="onward")
@click.pass_context
def onward(context: click.Context) -> None:
    """Hand an AI agent's work to another agent through one encrypted link.

    With no command, it says what unfinished work this project has.
    """
    if context.invoked_subcommand is None:
        from onward.cli.unfinished import unfinished

        context.invoke(unfinished)


def run() -> None:
    use_utf8(sys.stdout, sys.stderr)
    # Or on Windows click would replace $NAME, %NAME% and * even in a quoted message.
    onward(prog_name="onward", windows_expand_args=False)
