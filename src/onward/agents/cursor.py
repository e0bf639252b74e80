"""Cursor."""

from pathlib import Path

from onward.agents.program import Program


class Cursor(Program):
    name = command = reader = "cursor"
    title = "Cursor"
    reader_variables = ("XDG_CONFIG_HOME",)
    reference = "${{env:{}}}"

    @property
    def folder(self) -> Path:
        return Path.home() / ".cursor"

    @property
    def settings(self) -> Path:
        return self.folder / "mcp.json"
