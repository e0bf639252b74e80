"""Which session a captured item came from.

A hop's id is `h2`, and the ids of its items are `h2r1`, `h2t4` and so on. The hop lives in the id
because every release carries ids unchanged, even through an edited printout.
"""

import re

from onward.core.state import Json

# The letter in an item's id. `u` is a task that only says where the agent was stopped.
REQUEST, TASK, UNFINISHED, QUESTION, FILE, COMMAND = "rtuqfc"
_ID = re.compile(r"h([1-9]\d{0,5})(?:([a-z])(\d+))?")
# A briefing says this, which in a transcript shows the handoff that the session is a hop of.
NAMED = (
    "On this machine the reference {} stands for the handoff's link, in `onward` commands and in "
    "Onward's tools."
)


def hop_id(hop: int) -> str:
    return f"h{hop}"


def item_id(hop: int, letter: str, number: int) -> str:
    return f"h{hop}{letter}{number}"


def hop_of(item: Json) -> int:
    """0 for an item that capture did not make, or made before there were hops."""
    return int(match[1]) if (match := _ID.fullmatch(str(item.get("id")))) else 0


def letter_of(item: Json) -> str:
    return (match[2] or "") if (match := _ID.fullmatch(str(item.get("id")))) else ""


def agents_of(state: Json) -> dict[int, str]:
    return {hop_of(each): each["agent"] for each in state.get("hops", ()) if hop_of(each)}


def label(hop: int, agents: dict[int, str]) -> str:
    """Such as `hop 2, Codex CLI`. Any editor can name an agent, so only plain words are kept."""
    agent = " ".join(re.findall(r"[\w.-]+", agents.get(hop, "")[:40]))
    return f"hop {hop}, {agent}" if agent else f"hop {hop}"
