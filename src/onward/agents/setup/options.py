"""What an entry passes to `onward mcp`: the agent that it acts as, and its groups of tools."""

import contextlib
from collections.abc import Sequence

from onward.client.channels import records as channels
from onward.client.keyring import Keyring
from onward.client.spaces.records import seats
from onward.core.state import Json
from onward.tool_groups import groups_in, in_order


def groups_in_use(keyring: Keyring) -> tuple[str, ...]:
    """Handoffs, and whatever else this device has come to use."""
    used = {
        "handoffs": True,
        "codes": keyring.all("code"),
        "channels": channels.recall_all(keyring),
        "tasks": seats(keyring, pending=True),
    }
    return tuple(group for group, sign in used.items() if sign)


def options_for(
    entry: Json, agent: str, chosen: Sequence[str], in_use: Sequence[str]
) -> tuple[list[str], tuple[str, ...]]:
    """The options and their groups. What `entry` has stays, unless `agent` or `chosen` is given."""
    words = entry.get("args", entry.get("command"))
    rest = words[words.index("mcp") + 1 :] if isinstance(words, list) and "mcp" in words else []
    had_agent, had_groups = _take(rest, "--agent"), _take(rest, "--tools")
    agent = agent or had_agent
    groups = [*in_use, *(["tasks"] if agent else [])]
    with contextlib.suppress(ValueError):
        groups += groups_in(had_groups)
    listed = in_order(chosen or groups)
    return ["--tools", ",".join(listed), *(["--agent", agent] if agent else []), *rest], listed


def _take(words: list[str], option: str) -> str:
    """Remove an option, in either spelling, and give its value."""
    for at, word in enumerate(words):
        name, joined, value = str(word).partition("=")
        if name == option:
            del words[at]
            return value if joined or at == len(words) else str(words.pop(at))
    return ""
