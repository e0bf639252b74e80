"""GitHub Copilot CLI."""

from collections.abc import Sequence
from pathlib import Path

from onward.agents.program import Program, folder_in
from onward.core.state import Json

_HOME = "COPILOT_HOME"


class Copilot(Program):
    name = reader = "copilot"
    title = "Copilot CLI"
    aliases = ("copilot-cli",)
    # No `command`: Amazon's tool for containers is also called copilot.
    reader_variables = (_HOME,)
    reference = "${{{}}}"

    @property
    def folder(self) -> Path:
        return folder_in(_HOME, Path.home() / ".copilot")

    @property
    def settings(self) -> Path:
        return self.folder / "mcp-config.json"

    def server(self, command: list[str], variables: Sequence[str]) -> Json:
        return super().server(command, variables) | {"tools": ["*"]}
