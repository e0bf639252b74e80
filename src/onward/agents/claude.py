"""Claude Code."""

import re
from pathlib import Path
from typing import ClassVar

from onward.agents.limits import Signs, last_records
from onward.agents.program import TerminalProgram, folder_in

_HOME = "CLAUDE_CONFIG_DIR"


class Claude(TerminalProgram):
    name = command = reader = "claude"
    title = "Claude Code"
    aliases = ("claude-code",)
    reader_variables = (_HOME,)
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
