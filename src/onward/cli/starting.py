"""What the commands that start agent programs share."""

import contextlib
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from onward.agents import STARTABLE, briefings
from onward.agents.briefings import Start
from onward.agents.program import TerminalProgram

_ENDING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def _agents(_: click.Context, __: click.Parameter, text: str | None) -> list[TerminalProgram]:
    if text is None:
        return []
    names = text.lower().replace(",", " ").split()
    if not names or not STARTABLE.keys() >= set(names):
        raise click.BadParameter(
            f"Name one or more of {', '.join(STARTABLE)}, with commas between."
        )
    if len(set(names)) < len(names):
        raise click.BadParameter("Name each agent once: one that is at its limit would stay there.")
    return [STARTABLE[name] for name in names]


def _completed(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    before = "".join(typed.rpartition(",")[:2])
    return [before + name for name in STARTABLE if (before + name).startswith(typed)]


def with_option(required: bool) -> Callable[[Any], Any]:
    return click.option(
        "--with",
        "agents",
        metavar="AGENT[,AGENT]",
        required=required,
        callback=_agents,
        shell_complete=_completed,
        help=f"The agent to start: {', '.join(STARTABLE)}. At its usage limit, the next takes "
        "over.",
    )


def starts(agents: list[TerminalProgram], extra: Sequence[str], headless: bool) -> list[Start]:
    """In `extra`, each `--` begins the next agent's options."""
    options: list[list[str]] = [[] for _ in agents]
    place = 0
    for word in extra:
        if word == "--" and place + 1 < len(agents):
            place += 1
        else:
            options[place].append(word)
    return [
        Start(agent, briefings.find_program(agent), own, headless)
        for agent, own in zip(agents, options, strict=True)
    ]


@contextlib.contextmanager
def on_ending(handler: Callable[[int, object], object]) -> Iterator[None]:
    # Under nohup a signal is ignored, and must stay so.
    heard = [each for each in _ENDING if signal.getsignal(each) != signal.SIG_IGN]
    before = {each: signal.signal(each, handler) for each in heard}
    try:
        yield
    finally:
        for each, earlier in before.items():
            signal.signal(each, earlier)
