"""Claude Code."""

import contextlib
import json
import re
import sys
from pathlib import Path
from typing import ClassVar

from onward.agents.limits import Signs, last_records
from onward.agents.program import Bounds, Confined, TerminalProgram, folder_in, less_onwards
from onward.core.state import Json
from onward.programs import on_path

_HOME = "CLAUDE_CONFIG_DIR"
# The user's settings that say which model to use and how to reach it.
_ACCOUNT = ("model", "effortLevel", "env", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport")


class Claude(TerminalProgram):
    name = command = reader = "claude"
    title = "Claude Code"
    aliases = ("claude-code",)
    reader_variables = (_HOME,)
    litter = (".claude/.cc-writes", ".claude")
    hook_events: ClassVar = {
        "SessionStart": "start",
        "PreToolUse": "call",
        "Stop": "turn",
        "StopFailure": "turn",
        "SessionEnd": "end",
    }

    @property
    def folder(self) -> Path:
        return folder_in(_HOME, Path.home() / ".claude")

    @property
    def settings(self) -> Path:
        return folder_in(_HOME, Path.home()) / ".claude.json"

    @property
    def skills(self) -> Path:
        return self.folder / "skills"

    def briefed(self, prompt: str, folder: Path) -> list[str]:
        # --add-dir would ask whether to trust the folder, and would let the agent write in it.
        return [prompt, f"--allowedTools=Read({_pattern(folder)}/**)"]

    def headless(self, prompt: str, folder: Path) -> list[str]:
        return ["--print", *self.briefed(prompt, folder)]

    def confined(self, prompt: str, bounds: Bounds) -> Confined:
        """No settings file is loaded, since the user's own may allow more than a stranger gets."""
        own = self._user_settings()
        settings = {name: own[name] for name in _ACCOUNT if name in own}
        if isinstance(given := settings.get("env"), dict):
            settings["env"] = less_onwards(given)
        settings |= {"disableAllHooks": True, "autoMemoryEnabled": False}
        if isinstance(rules := own.get("permissions"), dict) and "deny" in rules:
            settings["permissions"] = {"deny": rules["deny"]}
        if not self.lacks_sandbox():
            settings["sandbox"] = {
                "enabled": True,
                "failIfUnavailable": True,
                "autoAllowBashIfSandboxed": True,
                "allowUnsandboxedCommands": False,
                "filesystem": {
                    # In a worktree it would leave the repository's branches writable.
                    "denyWrite": [str(bounds.git)],
                    "denyRead": [str(bounds.hidden)],
                },
            }
        (file := bounds.scratch / "claude.json").write_text(json.dumps(settings), "utf-8")
        arguments = [
            *self.headless(prompt, bounds.briefing),
            "--setting-sources=",
            f"--settings={file}",
            "--strict-mcp-config",
            "--tools=Bash,Read,Edit,Write,Glob,Grep",
            "--permission-mode=acceptEdits",
        ]
        # It would read these, and what they link to, outside its sandbox.
        return Confined(arguments, {"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"})

    def _user_settings(self) -> Json:
        with contextlib.suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self.hooks_file.read_bytes()))
        return {}

    def lacks_sandbox(self) -> str:
        if sys.platform == "win32":
            return "Claude Code has no sandbox on Windows."
        if sys.platform != "darwin" and not (on_path("bwrap") and on_path("socat")):
            return "Claude Code's sandbox needs bubblewrap and socat, which are not both installed."
        return ""

    def limit(self, signs: Signs) -> str:
        """Once it gives up, it records the error as an answer."""
        for record in last_records(signs.transcript):
            match record:
                case {"isSidechain": True}:
                    continue
                case {
                    "isApiErrorMessage": True,
                    "error": "rate_limit" | "billing_error",
                    "message": {"content": [{"text": str(text)}, *_]},
                }:
                    return text
                case {"type": "assistant"}:
                    break
        return ""


def _pattern(folder: Path) -> str:
    """A permission rule spells /a as //a, and C:\\a as //c/a."""
    path = re.sub(r"^([A-Za-z]):", lambda drive: f"/{drive[1].lower()}", folder.as_posix())
    # Brackets and the like have a meaning there. The folder's random name keeps the rule narrow.
    return "/" + re.sub(r"[^\w./ -]+", "*", path)
