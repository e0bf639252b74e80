"""`onward resume`."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import click

from onward.actions import captures, fetching
from onward.agents import STARTABLE, briefings
from onward.agents.briefings import Start
from onward.agents.program import TerminalProgram
from onward.agents.work import Read, Work, beside, recent_work
from onward.capture import transcripts
from onward.capture.agents import AGENTS
from onward.capture.resume_prompt import briefed_now
from onward.capture.source import Transcript
from onward.checkout.workspace import changes_in, differences
from onward.cli import progress, starting
from onward.cli.apply import accept, offered
from onward.cli.device import on_device, read_text
from onward.cli.output import Output, say, show
from onward.cli.terminal import at_terminal, can_ask, is_terminal
from onward.client import handoffs, mine
from onward.client.device import Device
from onward.client.known import is_reference
from onward.core import secrets
from onward.core.budgets import DEFAULT_TOKENS, MAX_TOKENS, MIN_TOKENS
from onward.core.refusal import Refusal
from onward.core.spans import DAY
from onward.core.state import Json
from onward.programs import on_path

_FRESH_SECONDS = 1


@click.command()
@click.argument("words", metavar="[LINK] [-- AGENT_OPTIONS]", nargs=-1)
@starting.with_option(required=False)
@click.option(
    "--from",
    "source",
    type=click.Choice(AGENTS, case_sensitive=False),
    help="In place of LINK: this agent's newest transcript for this folder.",
)
@click.option("--apply", is_flag=True, help="Apply the handoff's changes first, without asking.")
@click.option("--worktree", is_flag=True, help="Apply them in a new worktree, and start there.")
@click.option(
    "--budget",
    type=click.IntRange(MIN_TOKENS, MAX_TOKENS),
    default=DEFAULT_TOKENS,
    metavar="TOKENS",
    help=f"The briefing's size. Default: {DEFAULT_TOKENS}.",
)
@click.option("--dry-run", is_flag=True, help="Print the briefing and start nothing.")
@on_device
async def resume(
    device: Device,
    words: tuple[str, ...],
    agents: list[TerminalProgram],
    source: str | None,
    apply: bool,
    worktree: bool,
    budget: int,
    dry_run: bool,
) -> Output | None:
    """Start an agent in this folder, briefed on this project's newest work or on a handoff.

    The agent needs no set-up, and gets no key. With no terminal it runs headless. For LINK, - asks
    for it, which keeps it out of the shell's history. What follows -- goes to the agent; with
    several, each further -- begins the next one's options.
    """
    has_link = bool(words) and not source and (words[0] == "-" or not words[0].startswith("-"))
    extra = words[1:] if has_link else words
    if source and (apply or worktree):
        raise click.UsageError("--apply and --worktree need LINK. With --from the work is here.")
    if any(map(_is_link, extra)):
        raise click.UsageError("Give one LINK or --from. A link never goes to the agent.")
    folder = Path.cwd()
    if not source and (not has_link or is_reference(words[0])):
        await fetching.fetch(device, fetching.RESUME_SECONDS, None if has_link else folder)
    read = _Reading(captures.options(device))
    work = None if has_link or source else _newest(device, folder, read)
    starts = [] if dry_run else _starts(agents or [_chosen(work)], extra)
    if source:
        with progress.reading() as shown:
            captured = transcripts.capture_newest(
                folder, source, captures.options(device), progress=shown
            )
        say("\n".join(captures.as_document(captured, folder).remarks))
        briefing = await briefings.of_session(device, captured, captured.continues, folder, budget)
    elif work and work.transcript and (work.unsaved or not (apply or worktree or work.device)):
        if worktree:
            raise click.UsageError("This work is in this checkout, so leave out --worktree.")
        captured = read(work.transcript)
        briefing = await briefings.of_session(device, captured, work.reference, folder, budget)
    else:
        link = work.reference if work else words[0] if words[0] != "-" else _asked()
        briefing, folder = await _from_link(device, link, apply, worktree, dry_run, budget)
    if dry_run:
        return Output({"status": "shown", "briefing": briefing.text}, briefing.text, markdown=True)
    if starts[1:]:
        from onward.cli.takeover import in_turn

        status = await in_turn(device, starts, briefing, folder, budget)
        click.get_current_context().call_on_close(lambda: sys.exit(status))
        return None
    file, command = starts[0].prepared(briefing, folder)
    say(f"Starting {starts[0].agent.name} on {file}")
    result = {"status": "done", "command": command, "folder": str(folder), "file": str(file)}
    show(Output(result))
    # The agent takes this process's place, so everything is closed first.
    click.get_current_context().call_on_close(lambda: _start(command, folder))
    return None


class _Reading:
    """Finding the newest work reads its transcript, and the briefing is made of that reading.

    Not after a pause, as for a question: the agent may have worked on meanwhile.
    """

    def __init__(self, options: transcripts.Options) -> None:
        self._options = options
        self._last: dict[Transcript, transcripts.Capture] = {}
        self._fresh_until = 0.0

    def __call__(self, transcript: Transcript) -> transcripts.Capture:
        if transcript not in self._last or time.monotonic() > self._fresh_until:
            self._last.clear()
            with progress.reading() as shown:
                captured = transcripts.capture_transcript(transcript, self._options, progress=shown)
            self._last[transcript] = captured
            self._fresh_until = time.monotonic() + _FRESH_SECONDS
        return self._last[transcript]


def _newest(device: Device, folder: Path, read: Read) -> Work:
    """As for `save --last`, a session that a script ran yields to a person's of that day."""
    newest = None
    for work in recent_work(device, folder, read=read):
        if newest and newest.updated - work.updated > DAY:
            break
        if not work.scripted:
            newest = work
            break
        newest = newest or work
    if not newest:
        advice = "Run this where the agent worked, or give a handoff's LINK."
        if mine.own(device.keyring):
            advice += " If the work is on another device, save it and run `onward sync` there."
        raise Refusal(
            "no_work",
            f"Found no work on the project in {folder}: no agent's transcript, and no handoff that "
            f"this device knows. {advice}",
        )
    if newest.rival:
        return _either(newest, newest.rival)
    say(f"This project's newest work is {newest.described}.")
    if other := beside(device, folder, newest):
        say(f"It does not include {other.described}. For that: onward resume {other.reference}")
    return newest


def _either(*both: Work) -> Work:
    apart = "Two devices continued this project's newest work apart, and both are kept"
    if not can_ask():
        message = f"{apart}. Choose one with `onward resume REFERENCE`."
        raise Refusal("two_versions", message, choices=[each.described for each in both])
    say(f"{apart}:", *(f"  {at}  {each.described}" for at, each in enumerate(both, 1)))
    return both[click.prompt("Continue which", type=click.IntRange(1, len(both)), err=True) - 1]


def _chosen(work: Work | None) -> TerminalProgram:
    installed = [each for each in STARTABLE.values() if on_path(each.command)]
    if not installed:
        raise Refusal("no_agent", f"None of {', '.join(STARTABLE)} is on the PATH. Install one.")
    names = [each.name for each in installed]
    if not can_ask():
        raise click.UsageError(f"Pass --with and the agent to start: {' or '.join(names)}.")
    # Whoever leaves work unfinished is most often at a limit.
    others = (each for each in installed if not work or each.title != work.agent)
    choices = click.Choice(names, case_sensitive=False)
    default = next(others, installed[0]).name
    return STARTABLE[click.prompt("Continue with", default, type=choices, err=True)]


def _starts(agents: list[TerminalProgram], extra: Sequence[str]) -> list[Start]:
    # A takeover needs a key pressed. One agent alone can have its input from a pipe.
    headless = not (can_ask() if agents[1:] else at_terminal() or is_terminal(sys.stdin))
    return starting.starts(agents, extra, headless)


def _is_link(word: str) -> bool:
    return is_reference(word) or any(each.kind == "Onward key" for each in secrets.find(word))


def _asked() -> str:
    if can_ask():
        return click.prompt("Link", hide_input=True, err=True)
    return read_text("-")


async def _from_link(
    device: Device, link: str, apply: bool, worktree: bool, dry_run: bool, budget: int
) -> tuple[briefings.Briefing, Path]:
    handoff = await handoffs.read(device, link)
    state, folder = cast(Json, handoff.state), Path.cwd()
    remarks = []
    if not dry_run and (worktree or (changes_in(state) and (apply or can_ask()))):
        try:
            offer = await offered(device, link, handoff, worktree)
        except Refusal as refusal:
            if apply or worktree:
                raise
            say(str(refusal))
            if not click.confirm("Start the agent without the changes?", err=True):
                raise Refusal("declined", "No agent was started.") from None
        else:
            if accept(offer, apply or not can_ask()):
                folder = offer.folder if worktree else folder
                remarks = ["This checkout has the sender's unpushed work.", *offer.warnings]
    if not remarks and (lines := differences(state, folder)):
        say("\n".join(lines))
    return await briefings.of_handoff(device, link, handoff, folder, remarks, budget), folder


def _start(command: list[str], folder: Path) -> None:
    os.chdir(folder)
    os.environ |= {"PWD": str(folder)} | briefed_now()
    try:
        if sys.platform != "win32":
            # With this process goes its command line, and the link in it.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execv(command[0], command)
        # Ctrl-C is the agent's to answer.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.run(command).returncode)
    except OSError as error:
        say(f"onward: {command[0]} could not be started ({error.strerror}). Install it again.")
        sys.exit(1)
