"""OpenCode."""

from collections.abc import Sequence
from pathlib import Path

from onward.agents.program import SERVER_NAME, TerminalProgram, folder_in, xdg_config
from onward.core.state import Json

_DATA = "XDG_DATA_HOME"


class OpenCode(TerminalProgram):
    name = command = reader = "opencode"
    title = "OpenCode"
    reader_variables = (_DATA, "OPENCODE_DB")
    servers_key = "mcp"
    variables_key = "environment"

    @property
    def hooks_file(self) -> Path:
        return self.folder / "plugins" / "onward.js"

    @property
    def folder(self) -> Path:
        return xdg_config() / "opencode"

    @property
    def settings(self) -> Path:
        commented = self.folder / "opencode.jsonc"
        return commented if commented.exists() else commented.with_suffix(".json")

    def server_path(self, settings: Json) -> tuple[str, ...]:
        """OpenCode 2 reads both of its forms, so the newer is used only where it is in use."""
        newer = settings.get("mcp", {}).get("servers")
        if isinstance(newer, dict) and "type" not in newer and SERVER_NAME not in settings["mcp"]:
            return "mcp", "servers", SERVER_NAME
        return "mcp", SERVER_NAME

    def server(self, command: list[str], variables: Sequence[str]) -> Json:
        return {"type": "local", "command": command}

    def briefed(self, prompt: str, folder: Path) -> list[str]:
        return ["--prompt", prompt]

    def readable_folder(self, project: Path) -> Path:
        """Where it keeps long outputs for its model to read."""
        return folder_in(_DATA, Path.home() / ".local" / "share") / "opencode" / "tool-output"
