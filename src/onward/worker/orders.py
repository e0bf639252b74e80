"""What an owner tells a worker to do, and what they must know before it starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from onward.agents.briefings import Start
from onward.core.refusal import Refusal


class Orders(NamedTuple):
    """`starts` are the programs, in the order in which they take over.

    With `hold`, nothing that an agent wrote leaves before its owner has approved it.
    """

    checkout: Path
    starts: Sequence[Start]
    check: str
    seconds: float
    hold: bool
    jobs: int
    once: bool


def require_sandboxes(starts: Sequence[Start]) -> None:
    if lacking := [why for start in starts if (why := start.agent.lacks_sandbox())]:
        raise Refusal(
            "no_sandbox",
            f"{' '.join(lacking)} A task is a stranger's text, and only the program's own "
            "permissions would stand between it and this machine. To accept that, add "
            "--unsandboxed.",
        )


def cautions(orders: Orders) -> list[str]:
    lines = []
    for start in orders.starts:
        title = start.agent.title
        if why := start.agent.lacks_sandbox():
            lines.append(f"{why} It may edit a task's files, and gets no shell from Onward.")
        if start.extra:
            lines.append(f"Your own options go to {title}, and may give it more rights.")
    lines.append(
        "An agent can read your other files and your environment, all but Onward's keys, and a "
        "task can tell it to put them in its result. "
        + ("Each result waits for `onward approve`." if orders.hold else "--hold shows you each.")
    )
    if orders.check:
        lines.append(
            "The check runs the asker's and the agent's code in no sandbox, with all your "
            "permissions."
        )
    return lines
