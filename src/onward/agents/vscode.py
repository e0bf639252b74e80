"""VS Code: the default profile of its stable build."""

from pathlib import Path

from onward.agents.program import Program, app_settings


class VSCode(Program):
    name = "vscode"
    title = "VS Code"
    aliases = ("code", "vs-code")
    command = "code"
    servers_key = "servers"
    reference = "${{env:{}}}"

    @property
    def folder(self) -> Path:
        return app_settings() / "Code"

    @property
    def settings(self) -> Path:
        return self.folder / "User" / "mcp.json"
