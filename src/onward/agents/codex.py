"""Codex CLI."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from onward.agents.program import TerminalProgram, folder_in
from onward.core.state import Json

_HOME = "CODEX_HOME"


class Codex(TerminalProgram):
    name = command = reader = "codex"
    title = "Codex CLI"
    aliases = ("codex-cli",)
    reader_variables = (_HOME,)
    servers_key = "mcp_servers"
    hook_events: ClassVar = {
        "SessionStart": "start",
        "PreToolUse": "call",
        "Stop": "turn",
        "SessionEnd": "end",
    }
    hook_advice = (
        "Codex runs no hook until you trust it. Start `codex` at a terminal, and it will ask."
    )

    @property
    def hooks_file(self) -> Path:
        return self.folder / "hooks.json"

    @property
    def folder(self) -> Path:
        return folder_in(_HOME, Path.home() / ".codex")

    @property
    def settings(self) -> Path:
        return self.folder / "config.toml"

    def server(self, command: list[str], variables: Sequence[str]) -> Json:
        # A server gets only the variables that are listed.
        return {"command": command[0], "args": command[1:], "env_vars": list(variables)}

    def briefed(self, prompt: str, folder: Path) -> list[str]:
        return [prompt]

    def sandbox_advice(self) -> str:
        if not any(map(os.environ.get, ("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"))):
            return ""
        return (
            "This ran in Codex's sandbox, which by default allows no network and no writing to "
            ".git or outside the project. Use Onward's MCP tools, which run outside it, or ask "
            "the user to approve this command with escalated permissions."
        )
