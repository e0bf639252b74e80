"""Gemini CLI."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from onward.agents.limits import Signs
from onward.agents.program import Bounds, Confined, TerminalProgram, folder_in
from onward.core.state import Json

_HOME = "GEMINI_CLI_HOME"
_MARKER = ".project_root"
# The whole dialog, so that the same words in a file or an answer are not taken for it.
_DIALOG = re.compile(r"│ (Usage limit reached for [^│]+)│\s(?:\s*│.*│\s){1,12}?\s*│[ ●]+\d\. Stop ")
_GAVE_UP = re.compile(r"\b(?:Terminal|Retryable)QuotaError: (.+)")
# Its pauses double from five seconds, so the fourth attempt comes after half a minute.
_RETRIED = re.compile(r"\] (Attempt (?:(?:[4-9]|\d\d+) failed.*|\d failed.*Max attempts reached))")
_ABOUT_A_LIMIT = re.compile(r"\b429\b|quota|limit|exhausted", re.I)
_NO_WEB = """[[rule]]
toolName = ["web_fetch", "google_web_search"]
decision = "deny"
priority = 999
"""


class Gemini(TerminalProgram):
    name = command = reader = "gemini"
    title = "Gemini CLI"
    aliases = ("gemini-cli",)
    reader_variables = (_HOME,)
    reference = "${{{}}}"
    # No event follows a compaction, so each step looks for one.
    hook_events: ClassVar = {
        "SessionStart": "start",
        "BeforeAgent": "step",
        "BeforeTool": "call",
        "AfterTool": "step",
        "AfterAgent": "turn",
        "SessionEnd": "end",
    }
    log_variable = "GEMINI_DEBUG_LOG_FILE"
    shows_limit_only_on_screen = True
    # It edits only in a trusted folder, and there it loads these.
    project_settings = (".gemini", ".env")
    # Unlike the others, it does not tell a command which session runs it.
    hook_matcher = ".*stage_handoff|run_shell_command"

    @property
    def folder(self) -> Path:
        return folder_in(_HOME, Path.home()) / ".gemini"

    @property
    def settings(self) -> Path:
        return self.folder / "settings.json"

    @property
    def skills(self) -> Path:
        return self.folder.parent / ".agents" / "skills"

    def server(self, command: list[str], variables: Sequence[str]) -> Json:
        return {"command": command[0], "args": command[1:]}

    def briefed(self, prompt: str, folder: Path) -> list[str]:
        return [f"--prompt-interactive={prompt}"]

    def headless(self, prompt: str, folder: Path) -> list[str]:
        return [f"--prompt={prompt}"]

    def confined(self, prompt: str, bounds: Bounds) -> Confined:
        """It edits files in its folder. With nobody to ask, it has no shell."""
        (policy := bounds.scratch / "gemini.toml").write_text(_NO_WEB, "utf-8")
        # It refuses a second mode.
        has_mode = any(
            each.startswith(("--approval-mode", "--yolo", "-y")) for each in bounds.extra
        )
        arguments = [
            *self.headless(prompt, bounds.briefing),
            "--skip-trust",
            *([] if has_mode else ["--approval-mode=auto_edit"]),
            f"--admin-policy={policy}",
            "--extensions=none",
            "--allowed-mcp-server-names=onward-allows-none",
        ]
        return Confined(arguments, {})

    def limit(self, signs: Signs) -> str:
        """Its transcript has no sign of one: it shows a dialog, exits, or logs its retries."""
        if signs.status == 0:
            return ""
        if said := (_GAVE_UP if signs.status else _DIALOG).search(signs.output):
            return said[1].strip()
        return next(filter(_ABOUT_A_LIMIT.search, _RETRIED.findall(signs.log)), "")

    def readable_folder(self, project: Path) -> Path:
        """The project's temporary folder. --include-directories would ask whether to trust one."""
        root, folders = os.path.normcase(project), self.folder / "tmp"
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            listed = json.loads((self.folder / "projects.json").read_bytes())
            return folders / str(listed["projects"][root])
        # For a project that it has not listed, it adopts the folder whose marker names the project.
        for marker in sorted(folders.glob(f"*/{_MARKER}")):
            if marker.read_bytes().strip() == os.fsencode(root):
                return marker.parent
        # Versions from before that list use this name.
        made = folders / hashlib.sha256(os.fsencode(project)).hexdigest()
        made.mkdir(parents=True, exist_ok=True)
        (made / _MARKER).write_bytes(os.fsencode(root))
        return made
