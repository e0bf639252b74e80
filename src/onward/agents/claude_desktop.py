"""Claude Desktop."""

import sys
from collections.abc import Sequence
from pathlib import Path

from onward.agents.program import Program, folder_in
from onward.core.state import Json
from onward.programs import app_settings


class ClaudeDesktop(Program):
    name = "claude-desktop"
    title = "Claude Desktop"
    reference = None

    @property
    def folder(self) -> Path:
        usual = app_settings() / "Claude"
        if sys.platform != "win32":
            return usual
        # Installed as a package, it reads a private copy of that folder.
        packages = folder_in("LOCALAPPDATA", Path.home() / "AppData" / "Local") / "Packages"
        return min(packages.glob("Claude_*/LocalCache/Roaming/Claude"), default=usual)

    @property
    def settings(self) -> Path:
        return self.folder / "claude_desktop_config.json"

    @property
    def skills(self) -> None:
        return None

    def server(self, command: list[str], variables: Sequence[str]) -> Json:
        return {"command": command[0], "args": command[1:]}
