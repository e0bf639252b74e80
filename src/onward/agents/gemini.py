"""Gemini CLI."""

import contextlib
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from onward.agents.program import TerminalProgram, folder_in
from onward.core.state import Json

_HOME = "GEMINI_CLI_HOME"
_MARKER = ".project_root"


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
