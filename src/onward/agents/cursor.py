"""Cursor."""

from pathlib import Path

from onward.agents.program import Program


class Cursor(Program):
    name = command = "cursor"
    title = "Cursor"
    reference = "${{env:{}}}"

    @property
    def folder(self) -> Path:
        return Path.home() / ".cursor"

    @property
    def settings(self) -> Path:
        return self.folder / "mcp.json"
