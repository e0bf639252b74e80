"""OpenCode."""

import json
import re
import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from onward.agents.limits import RETRY_SECONDS, Signs, tail
from onward.agents.program import (
    SERVER_NAME,
    Bounds,
    Confined,
    TerminalProgram,
    folder_in,
    xdg_config,
)
from onward.core.state import Json

_DATA = "XDG_DATA_HOME"
_WORKER = "onward-worker"
_STEP = re.compile(r" message=(?:loop|process|stream) ")
_FAILED = re.compile(
    r'timestamp=([\d-]{10}T[\d:.]+Z) .* message="stream error" .* error\.error="(?:\w+: )?(.*)"'
)
# The log has each provider's own words, and no status.
_USED_UP = re.compile(
    r"usage (?:limit|exceeded)|insufficient (?:credit|balance)|credit balance", re.I
)
_MAY_PASS = re.compile(r"rate.?limit|too many requests|quota|exhausted|\b429\b", re.I)


class OpenCode(TerminalProgram):
    name = command = reader = "opencode"
    title = "OpenCode"
    reader_variables = (_DATA, "OPENCODE_DB")
    servers_key = "mcp"
    variables_key = "environment"
    # It runs a project's plugins even when it is told to load nothing from there.
    project_settings = (".opencode", "opencode.json", "opencode.jsonc")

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

    def headless(self, prompt: str, folder: Path) -> list[str]:
        return ["run", prompt]

    def confined(self, prompt: str, bounds: Bounds) -> Confined:
        """It edits files in its folder. What it would ask about is refused, but for --auto."""
        permission: Json = {"*": "deny", "bash": "ask"}
        permission |= dict.fromkeys(("read", "glob", "grep", "todowrite"), "allow")
        permission["edit"] = {"*": "allow", ".git": "deny", ".opencode/*": "deny"}
        permission["external_directory"] = {"*": "deny", str(bounds.briefing / "*"): "allow"}
        settings = {
            "agent": {_WORKER: {"mode": "primary", "permission": permission}},
            # Both run the project's own programs.
            "formatter": False,
            "lsp": False,
            "share": "disabled",
            "experimental": {"continue_loop_on_deny": True},
        }
        variables = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        }
        return Confined(["run", "--pure", f"--agent={_WORKER}", prompt], variables)

    def limit(self, signs: Signs) -> str:
        """While it retries, which can be for hours, only its log has the error."""
        if not signs.transcript:
            return ""
        own = f" session.id={signs.transcript.session} "
        lines = tail(_data() / "log" / "opencode.log").splitlines()
        failures, is_trying = list[re.Match[str]](), False
        for line in (each for each in lines if own in each and " small=true " not in each):
            if failure := _FAILED.match(line):
                failures, is_trying = [*failures, failure], False
            elif _STEP.search(line):
                failures, is_trying = failures if " message=stream " in line else [], True
        if is_trying or not failures:
            return ""
        said, waited = (
            failures[-1][2],
            time.time() - datetime.fromisoformat(failures[0][1]).timestamp(),
        )
        has_lasted = signs.status is not None or waited >= RETRY_SECONDS
        return said if _USED_UP.search(said) or (has_lasted and _MAY_PASS.search(said)) else ""

    def readable_folder(self, project: Path) -> Path:
        """Where it keeps long outputs for its model to read."""
        return _data() / "tool-output"


def _data() -> Path:
    return folder_in(_DATA, Path.home() / ".local" / "share") / "opencode"
