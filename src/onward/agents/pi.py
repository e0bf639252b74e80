"""Pi."""

from pathlib import Path

from onward.agents.program import Program, folder_in

_HOME = "PI_CODING_AGENT_DIR"


class Pi(Program):
    name = reader = "pi"
    title = "Pi"
    # No `command`: other programs are called pi too.
    reader_variables = (_HOME, "PI_CODING_AGENT_SESSION_DIR")
    reference = "${{{}}}"

    @property
    def folder(self) -> Path:
        return folder_in(_HOME, Path.home() / ".pi" / "agent")

    @property
    def settings(self) -> Path:
        return self.folder / "mcp.json"
