"""VS Code: the default profile of its stable build."""

from pathlib import Path

from onward.agents.program import Program
from onward.programs import app_settings


class VSCode(Program):
    name = reader = "vscode"
    title = "VS Code"
    aliases = ("code", "vs-code")
    command = "code"
    reader_variables = ("XDG_CONFIG_HOME",)
    servers_key = "servers"
    reference = "${{env:{}}}"

    @property
    def folder(self) -> Path:
        return app_settings() / "Code"

    @property
    def settings(self) -> Path:
        return self.folder / "User" / "mcp.json"
