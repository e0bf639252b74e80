"""`onward setup`."""

import json
from collections.abc import Iterator

import click

from onward.agents import PROGRAMS, STARTABLE
from onward.agents.program import Program, TerminalProgram
from onward.agents.setup import edits, hooks
from onward.agents.setup.edits import Edit
from onward.agents.setup.entry import copied_values
from onward.agents.setup.options import groups_in_use, options_for
from onward.cli.device import on_device
from onward.cli.output import Output, reports, say
from onward.client import mine
from onward.client.device import Device
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.tool_groups import GROUPS, groups_in

_NAMES = tuple(PROGRAMS)
_ALIASES = {alias: name for name, each in PROGRAMS.items() for alias in each.aliases}


class _Name(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        name = "-".join(str(choice).casefold().split())
        return _ALIASES.get(name, name)


CLIENT = _Name(_NAMES)


@click.command()
@click.argument("names", metavar="[CLIENT]...", nargs=-1, type=CLIENT)
@click.option(
    "--agent", metavar="NAME", default="", help="Have CLIENT act as this agent in spaces."
)
@click.option(
    "--tools",
    "groups",
    metavar="GROUPS",
    type=groups_in,
    help="all, or some of handoffs, codes, channels, tasks. The default is those that you use.",
)
@click.option(
    "--auto",
    is_flag=True,
    help="Also install hooks, which save work as it goes and tell the next agent of it.",
)
@click.option(
    "--with-changes/--without-changes",
    default=None,
    help="Whether those saves carry the checkout's unpushed work. At first they do not.",
)
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--undo", is_flag=True, help="Take out what this command put in.")
@on_device
async def setup(
    device: Device,
    names: tuple[str, ...],
    agent: str,
    groups: tuple[str, ...] | None,
    auto: bool,
    with_changes: bool | None,
    dry_run: bool,
    undo: bool,
) -> Output:
    """Register Onward's MCP server and Agent Skill with the agents on this machine.

    CLIENT is claude, claude-desktop, codex, gemini, cursor, vscode, opencode, copilot or pi. The
    default is every one that is installed. All else in their configuration stays as it is.
    """
    return set_up(device, names, agent, groups, auto, with_changes, dry_run, undo)


def set_up(
    device: Device,
    names: tuple[str, ...],
    agent: str,
    groups: tuple[str, ...] | None = None,
    auto: bool = False,
    with_changes: bool | None = None,
    dry_run: bool = False,
    undo: bool = False,
) -> Output:
    if agent and len(names) != 1:
        raise click.UsageError("--agent names one client's agent. Give that CLIENT too.")
    if with_changes is not None and not auto:
        raise click.UsageError("--with-changes and --without-changes go with --auto.")
    chosen = {
        n: each for n, each in PROGRAMS.items() if n in names or (not names and each.is_installed)
    }
    if not chosen:
        raise Refusal(
            "no_client", f"Found no MCP client on this machine. Name one: {', '.join(_NAMES)}."
        )
    others = [each for name, each in PROGRAMS.items() if name not in chosen]
    rows: list[Json] = []
    problems = []
    in_use, is_lean = groups_in_use(device.keyring), False
    for name, client in chosen.items():
        try:
            entry = edits.registration(client) or {}
            options, listed = options_for(entry, agent, groups or (), in_use)
            is_lean |= listed != GROUPS
            for what, edit in _edits(device, client, others, options, undo, auto):
                if not any((row["what"], row["file"]) == (what, str(edit.file)) for row in rows):
                    if not dry_run:
                        edit.make(device.keyring)
                    tools = {"tools": listed} if edit.entry and what == "server" else {}
                    rows.append(_row(name, what, edit, undo) | tools)
        except Refusal as refusal:
            problems.append(f"{client.title}: {refusal.message}")
        except OSError as error:
            problems.append(
                f"{client.title}: {error.filename or client.settings}: {error.strerror}."
            )
    text = "\n".join(_line(row, dry_run) for row in rows)
    if auto and not undo:
        _choose_for_hooks(device, rows, with_changes, dry_run)
    elif undo and not (dry_run or any(map(hooks.is_installed, STARTABLE.values()))):
        hooks.choose_changes(device.keyring, False)
    if problems:
        say(text)
        raise Refusal("setup_failed", "Not every client was done.", problems=problems)
    if is_lean and not (undo or groups):
        say("Only the tools that you use are listed. `onward setup --tools all` adds the rest.")
    if dry_run:
        say("This was a dry run: nothing was changed.")
    elif any(row["change"] != "unchanged" for row in rows):
        say("Restart each client." + ("" if undo else " `onward setup --undo` takes this back."))
    return Output({"status": "shown" if dry_run else "done", "changes": rows}, text)


@click.command()
@click.argument("what", type=click.Choice(["start", "step", "call", "turn", "end"]))
@reports
def hook(what: str) -> None:
    """What an agent's hooks run, with the agent's JSON on standard input.

    `onward setup --auto` installs them. It always exits with 0, and `onward doctor` tells of
    failures.
    """
    from onward.hooks import entry

    entry.main([what])


def _edits(
    device: Device,
    client: Program,
    others: list[Program],
    options: list[str],
    undo: bool,
    auto: bool,
) -> Iterator[tuple[str, Edit]]:
    """Make each before taking the next, since the server and the hooks can share a file."""
    keyring = device.keyring
    if undo and isinstance(client, TerminalProgram) and hooks.is_installed(client):
        yield "hooks", hooks.edit(client, keyring, wanted=False)
    server = edits.unregistering(client, keyring) if undo else edits.registering(client, options)
    for variable in () if undo else copied_values(client):
        say(f"{client.title} reads no variables, so {variable}'s value goes into {server.file}.")
    yield "server", server
    shared = undo and any(e.skills == client.skills and edits.is_registered(e) for e in others)
    if client.skills and not shared:
        if skill := edits.skill_edit(client.skills, not undo):
            yield "skill", skill
        else:
            say(f"The skill named onward in {client.skills} is your own, and was left as it is.")
    # Hooks that are there follow the installation, as the server does.
    if not undo and isinstance(client, TerminalProgram) and (auto or hooks.is_installed(client)):
        change = hooks.edit(client, keyring, wanted=True)
        yield "hooks", change
        if client.hook_advice and change.old != change.new:
            say(client.hook_advice)
    elif auto and not undo:
        say(f"Onward has no hooks for {client.title}, so its work is saved only when you ask.")


def _choose_for_hooks(
    device: Device, rows: list[Json], with_changes: bool | None, dry_run: bool
) -> None:
    if not any(row["what"] == "hooks" for row in rows):
        return
    if with_changes is None:
        with_changes = hooks.saves_changes(device.keyring)
    elif not dry_run:
        hooks.choose_changes(device.keyring, with_changes)
    say(
        f"The hooks save each session on this machine, {'with' if with_changes else 'without'} "
        f"the checkout's changes{'' if with_changes else ' (--with-changes adds them)'}."
    )
    if own := mine.own(device.keyring):
        later = "To send them to your devices in the background, run `onward sync --auto`."
        say("They are sent to your devices in the background." if own.auto else later)


def _row(name: str, what: str, edit: Edit, undo: bool) -> Json:
    change = "unchanged" if edit.old == edit.new else "removed" if undo else "written"
    row = {"client": name, "what": what, "change": change, "file": str(edit.file)}
    return row | ({"entry": edit.entry} if edit.entry else {})


def _line(row: Json, dry_run: bool) -> str:
    changes = row["change"] != "unchanged"
    change = f"would be {row['change']}" if dry_run and changes else row["change"]
    line = f"{row['client']}: {row['what']} {change}, {row['file']}"
    if "tools" in row:
        line += f" (tools: {', '.join(row['tools'])})"
    if dry_run and changes and "entry" in row:
        line += f"\n  {json.dumps(row['entry'], ensure_ascii=False)}"
    return line
