"""Codex CLI."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from onward.agents.limits import Signs, last_records
from onward.agents.program import Bounds, Confined, TerminalProgram, folder_in
from onward.core.state import Json

_HOME = "CODEX_HOME"
# These run outside its sandbox, or reach the user's accounts.
_FEATURES_OFF = ("hooks", "plugins", "apps", "browser_use", "computer_use", "memories")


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

    def confined(self, prompt: str, bounds: Bounds) -> Confined:
        """A worktree has its repository's trust, with which the project's settings would load."""
        paths = {
            ":root": "read",
            ":tmpdir": "write",
            str(bounds.worktree): "write",
            str(bounds.worktree / ".git"): "read",
            str(bounds.git): "read",
            str(bounds.hidden): "deny",
        }
        settings = {
            "default_permissions": "onward-worker",
            "permissions.onward-worker": {"filesystem": paths},
            "approval_policy": "never",
            "projects": {str(bounds.worktree): {"trust_level": "untrusted"}},
            "mcp_servers": {name: {"enabled": False} for name in self._servers()},
            "features": dict.fromkeys(_FEATURES_OFF, False),
            "web_search": "disabled",
        }
        words = [
            word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")
        ]
        # A rule that allows a command runs it outside the sandbox.
        return Confined(["exec", "--ignore-rules", *words, prompt], {})

    def _servers(self) -> list[str]:
        import tomllib

        with contextlib.suppress(OSError, ValueError, TypeError):
            return list(tomllib.loads(self.settings.read_text("utf-8-sig")).get("mcp_servers", ()))
        return []

    def lacks_sandbox(self) -> str:
        if sys.platform == "win32":
            return "Onward cannot tell whether Codex's sandbox for Windows is set up."
        return ""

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


def _toml(value: object) -> str:
    """In a dotted key, a path's dots would split it, so paths go in inline tables."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(each)}" for key, each in value.items()) + "}"
    # A batch file cannot pass on a double quote.
    if isinstance(value, str) and value.isprintable() and "'" not in value:
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)
