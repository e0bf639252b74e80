"""The MCP clients: where each keeps its servers and its skills, and how it spells a server."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from onward.core.state import Json
from onward.home import find_home

NAME = "onward"
TOKEN = "ONWARD_RELAY_TOKEN"
SETTINGS = ("ONWARD_HOME", "ONWARD_RELAY", TOKEN)
# capture_handoff finds the other agents' transcripts through these.
_AGENTS_HOMES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_DATA_HOME")


class Client(NamedTuple):
    """`token` is how its configuration refers to a variable; with none it takes only values."""

    title: str
    program: str
    folder: Path
    file: Path
    skills: Path | None
    token: str | None
    entry: Callable[[list[str]], Json]
    servers: str = "mcpServers"
    variables: str = "env"

    @property
    def is_installed(self) -> bool:
        return self.folder.is_dir() or bool(self.program and shutil.which(self.program))

    def path_in(self, configuration: Json) -> tuple[str, ...]:
        """OpenCode 2 reads both of its forms, so the newer is used only where it is in use."""
        newer = configuration.get("mcp", {}).get("servers") if self.servers == "mcp" else None
        if isinstance(newer, dict) and "type" not in newer and NAME not in configuration["mcp"]:
            return "mcp", "servers", NAME
        return self.servers, NAME

    def server(self, options: list[str]) -> Json:
        # A desktop app has another PATH than the shell; -P keeps a project's modules out.
        entry = self.entry([sys.executable, "-P", "-m", "onward", "mcp", *options])
        return entry | ({self.variables: passed} if (passed := self._passed(os.environ)) else {})

    def _passed(self, given: Mapping[str, str]) -> dict[str, str]:
        passed = {name: given[name] for name in SETTINGS if given.get(name)}
        if given.get("ONWARD_HOME") or given.get("XDG_DATA_HOME"):
            passed["ONWARD_HOME"] = str(find_home())
        if TOKEN in passed and self.token is not None:
            passed[TOKEN] = self.token.format(TOKEN)
        return {name: value for name, value in passed.items() if value}


def _plain(command: list[str]) -> Json:
    return {"command": command[0], "args": command[1:]}


def _typed(command: list[str]) -> Json:
    return {"type": "stdio"} | _plain(command)


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def clients(platform: str = sys.platform) -> dict[str, Client]:
    home = Path.home()
    xdg = _folder("XDG_CONFIG_HOME", home / ".config")
    apps = {
        "darwin": home / "Library" / "Application Support",
        "win32": _folder("APPDATA", home / "AppData" / "Roaming"),
    }.get(platform, xdg)
    desktop = apps / "Claude"
    if platform == "win32":
        # Installed as a package, it reads a private copy of that folder.
        packages = _folder("LOCALAPPDATA", home / "AppData" / "Local") / "Packages"
        desktop = min(packages.glob("Claude_*/LocalCache/Roaming/Claude"), default=desktop)
    claude = _folder("CLAUDE_CONFIG_DIR", home / ".claude")
    codex = _folder("CODEX_HOME", home / ".codex")
    gemini = _folder("GEMINI_CLI_HOME", home)
    opencode = xdg / "opencode" / "opencode.jsonc"
    shared = Path(".agents", "skills")
    return {
        "claude": Client(
            "Claude Code",
            "claude",
            claude,
            _folder("CLAUDE_CONFIG_DIR", home) / ".claude.json",
            claude / "skills",
            "",
            _typed,
        ),
        "claude-desktop": Client(
            "Claude Desktop",
            "",
            desktop,
            desktop / "claude_desktop_config.json",
            None,
            None,
            _plain,
        ),
        "codex": Client(
            "Codex CLI",
            "codex",
            codex,
            codex / "config.toml",
            home / shared,
            "",
            lambda command: _plain(command) | {"env_vars": [*SETTINGS, *_AGENTS_HOMES]},
            servers="mcp_servers",
        ),
        "gemini": Client(
            "Gemini CLI",
            "gemini",
            gemini / ".gemini",
            gemini / ".gemini" / "settings.json",
            gemini / shared,
            "${{{}}}",
            _plain,
        ),
        "cursor": Client(
            "Cursor",
            "cursor",
            home / ".cursor",
            home / ".cursor" / "mcp.json",
            home / shared,
            "${{env:{}}}",
            _typed,
        ),
        "vscode": Client(
            "VS Code",
            "code",
            apps / "Code",
            apps / "Code" / "User" / "mcp.json",
            home / shared,
            "${{env:{}}}",
            _typed,
            servers="servers",
        ),
        "opencode": Client(
            "OpenCode",
            "opencode",
            opencode.parent,
            opencode if opencode.exists() else opencode.with_suffix(".json"),
            home / shared,
            "",
            lambda command: {"type": "local", "command": command},
            servers="mcp",
            variables="environment",
        ),
    }
