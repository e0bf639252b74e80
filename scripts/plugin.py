"""The files that make this repository a plugin, from what `onward setup --auto` installs.

Gemini CLI reads only the repository's root. Claude Code and Codex are pointed at plugin/, so they
copy no more than that, and no .mcp.json starts a server for whoever opens the repository.
"""

import json
import shlex
import tomllib
from importlib.resources import files as package_files
from pathlib import Path

from onward.agents import STARTABLE
from onward.agents.program import SERVER_NAME
from onward.agents.setup.edits import OURS
from onward.agents.setup.entry import variable_names
from onward.agents.setup.hooks import groups
from onward.core.state import Json

_MISSING = (
    "The Onward plugin needs the onward command, which is missing from the PATH or too old. "
    "Run `uv tool install .` or `pipx install .` in a clone of Onward, then start again."
)


def _server(name: str) -> Json:
    command = ["onward", "mcp", "--tools", "handoffs"]
    return {SERVER_NAME: STARTABLE[name].server(command, variable_names())}


def _hooks(name: str) -> Json:
    """`onward hook` always exits 0. One too old to have it exits 2, which would block a stop."""
    hooks = groups(STARTABLE[name], "onward hook")
    advice = f"echo {shlex.quote(json.dumps({'systemMessage': _MISSING}))}"
    for event, [group] in hooks.items():
        otherwise = advice if STARTABLE[name].hook_events[event] == "start" else "true"
        group["hooks"][0]["command"] += f" 2>/dev/null || {otherwise}"
    return hooks


def _skill() -> str:
    text = package_files("onward.agents.setup").joinpath("SKILL.md").read_text("utf-8")
    lines = [line for line in text.splitlines() if OURS.decode() not in line]
    return "\n".join(
        [*lines, f"With neither the tools nor the command, tell the user: {_MISSING}\n"]
    )


def files(root: Path) -> dict[str, str]:
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    about = {key: project[key] for key in ("name", "version", "description")}
    manifests = {
        ".claude-plugin/marketplace.json": {
            "name": "onward",
            "description": about["description"],
            "owner": {"name": "Onward"},
            "plugins": [{"name": "onward", "source": "./plugin"}],
        },
        "plugin/.claude-plugin/plugin.json": about
        | {"mcpServers": _server("claude"), "hooks": _hooks("claude")},
        "plugin/.codex-plugin/plugin.json": about
        | {"mcpServers": _server("codex"), "hooks": {"hooks": _hooks("codex")}},
        "gemini-extension.json": about | {"mcpServers": _server("gemini")},
        "hooks/hooks.json": {"hooks": _hooks("gemini")},
    }
    texts = {name: json.dumps(value, indent=2) + "\n" for name, value in manifests.items()}
    return texts | {f"{folder}skills/onward/SKILL.md": _skill() for folder in ("", "plugin/")}
