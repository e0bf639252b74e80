"""Codex CLI."""

import contextlib
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from onward.agents.limits import Signs, last_records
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

    def headless(self, prompt: str, folder: Path) -> list[str]:
        return ["exec", prompt]

    def stoppable(self, command: Sequence[str]) -> list[str]:
        """Newer versions run all sessions in one daemon. Older ones refuse the flag against it."""
        if not any(word.startswith(("--no-daemon", "--remote")) for word in command):
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                asked = subprocess.run(
                    [command[0], "--help"], input=b"", capture_output=True, timeout=30
                )
                if b"--no-daemon" in asked.stdout:
                    return [command[0], "--no-daemon", *command[1:]]
        return list(command)

    def limit(self, signs: Signs) -> str:
        """The event that ends a turn has the error."""
        for record in last_records(signs.transcript):
            match record.get("payload"):
                case {"type": "task_complete", "error": {"codex_error_info": kind} as error}:
                    is_limit = kind == "usage_limit_exceeded" or _is_rate_limit(kind)
                    return str(error.get("message") or kind) if is_limit else ""
                case {"type": "task_started" | "task_complete"}:
                    break
        return ""

    def sandbox_advice(self) -> str:
        if not any(map(os.environ.get, ("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"))):
            return ""
        return (
            "This ran in Codex's sandbox, which by default allows no network and no writing to "
            ".git or outside the project. Use Onward's MCP tools, which run outside it, or ask "
            "the user to approve this command with escalated permissions."
        )


def _is_rate_limit(kind: object) -> bool:
    return kind == {"response_too_many_failed_attempts": {"http_status_code": 429}}
