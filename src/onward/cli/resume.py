"""`onward resume`."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import cast

import click

from onward.actions import captures
from onward.agents import STARTABLE, briefings
from onward.capture import choosing, transcripts
from onward.checkout.workspace import changes_in, differences
from onward.cli import progress
from onward.cli.apply import accept, offered
from onward.cli.device import on_device, read_text
from onward.cli.output import Output, say, show
from onward.cli.terminal import can_ask
from onward.client import handoffs
from onward.client.device import Device
from onward.client.known import is_reference
from onward.core import secrets
from onward.core.budgets import DEFAULT_TOKENS, MAX_TOKENS, MIN_TOKENS
from onward.core.refusal import Refusal
from onward.core.state import Json


@click.command()
@click.argument("words", metavar="[LINK] [-- AGENT_OPTIONS]", nargs=-1)
@click.option(
    "--with",
    "agent",
    required=True,
    type=click.Choice(tuple(STARTABLE), case_sensitive=False),
    help="The agent to start.",
)
@click.option(
    "--from",
    "source",
    type=click.Choice(choosing.AGENTS, case_sensitive=False),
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
    agent: str,
    source: str | None,
    apply: bool,
    worktree: bool,
    budget: int,
    dry_run: bool,
) -> Output | None:
    """Start an agent in this folder, briefed on a handoff or on another agent's transcript.

    The agent needs no set-up, and gets no key. For LINK, - asks for it, which keeps it out of the
    shell's history. What follows -- goes to the agent.
    """
    extra = words if source else words[1:]
    if not (source or words):
        raise click.UsageError("Give LINK, or --from and the agent that did the work.")
    if source and (apply or worktree):
        raise click.UsageError("--apply and --worktree need LINK. With --from the work is here.")
    if any(map(_is_link, extra)):
        raise click.UsageError("Give one LINK or --from. A link never goes to the agent.")
    program = agent if dry_run else briefings.find_program(STARTABLE[agent])
    folder = Path.cwd()
    if source:
        with progress.reading() as shown:
            captured = transcripts.capture_newest(
                folder, source, captures.options(device), progress=shown
            )
        document = captures.as_document(captured, folder)
        say("\n".join(document.remarks))
        briefing = briefings.of_capture(document, budget)
    else:
        link = words[0] if words[0] != "-" else _asked()
        briefing, folder = await _from_link(device, link, apply, worktree, dry_run, budget)
    if dry_run:
        return Output({"status": "shown", "briefing": briefing.text}, briefing.text, markdown=True)
    file = briefings.write(briefing, STARTABLE[agent], folder)
    command = briefings.command_for(STARTABLE[agent], program, file, extra)
    say(f"Starting {agent} on {file}")
    result = {"status": "done", "command": command, "folder": str(folder), "file": str(file)}
    show(Output(result))
    # The agent takes this process's place, so everything is closed first.
    click.get_current_context().call_on_close(lambda: _start(command, folder))
    return None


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
    os.environ["PWD"] = str(folder)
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
