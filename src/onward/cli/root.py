"""The `onward` group. A command's module loads only when it runs, which keeps start-up short."""

import pkgutil
import sys

import click

from onward.cli.main import COMMANDS
from onward.cli.output import use_utf8


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = pkgutil.resolve_name(f"onward.cli.{COMMANDS[cmd_name]}")
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="onward")
def onward() -> None:
    """Hand an AI agent's work to another agent through one encrypted link."""


def run() -> None:
    use_utf8(sys.stdout, sys.stderr)
    # Or on Windows click would replace $NAME, %NAME% and * even in a quoted message.
    onward(prog_name="onward", windows_expand_args=False)
