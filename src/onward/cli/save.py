"""`onward save`."""

from pathlib import Path

import click

from onward.actions import captures, gate
from onward.actions.action import Plan
from onward.actions.documents import Save
from onward.capture import transcripts
from onward.capture.agents import AGENTS
from onward.capture.transcripts import Capture, Options
from onward.cli import picker, progress
from onward.cli.device import FILE, on_device, request_id_option, written
from onward.cli.output import Output
from onward.cli.terminal import can_ask
from onward.client import handoffs
from onward.client.device import Device
from onward.core.exports import Imported
from onward.core.refusal import Refusal
from onward.hooks import sessions


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--last", is_flag=True, help="Take the newest transcript for this folder.")
@click.option(
    "--from",
    "agent",
    type=click.Choice(AGENTS, case_sensitive=False),
    help="Take only this agent's transcripts.",
)
@click.option("--session", metavar="ID", help="Take this session of this folder, not the newest.")
@click.option(
    "--with-conversation/--no-conversation",
    default=None,
    help="Attach all that was said, or leave it out. Default: the setting, which starts as on.",
)
@click.option(
    "--conversation",
    metavar="WHICH",
    help="Of an export or a database: its number, its id or words from its title.",
)
@click.option("--to", metavar="LINK", help="Add the transcript to this handoff as a new version.")
@click.option("--trace", is_flag=True, help="Attach the transcript's last steps, one by one.")
@click.option(
    "--with-changes", is_flag=True, help="Attach this checkout's unpushed and uncommitted work."
)
@click.option("--since", metavar="COMMIT", help="Attach the work after COMMIT, pushed or not.")
@click.option("--dry-run", is_flag=True, help="Print the state and store nothing.")
@click.option("--expires", metavar="SPAN", help="24h, 7d, 30d, any days to 365, or never.")
@click.option("--space", metavar="NAME", default="", help="Save it there, and print its code.")
@click.option("--note", default="", help="A line for the history.")
@request_id_option
@on_device
async def save(
    device: Device,
    file: str | None,
    last: bool,
    agent: str | None,
    session: str | None,
    with_conversation: bool | None,
    conversation: str | None,
    to: str | None,
    trace: bool,
    with_changes: bool,
    since: str | None,
    dry_run: bool,
    expires: str | None,
    space: str,
    note: str,
    request_id: str,
) -> Output:
    """Save FILE, or an agent's transcript, as a new handoff and print its link.

    FILE is a Markdown note, handoff state as JSON, an Onward or Handback export, a transcript of
    an agent that --from lists, an export of ChatGPT or Claude.ai, or - for standard input. With no
    FILE, pick among this folder's transcripts and see what would be saved.
    """
    if file and (last or agent or session):
        raise click.UsageError("Give FILE, or --last, --from and --session, but not both.")
    if conversation and not file:
        raise click.UsageError("--conversation picks from an export. Give its FILE too.")
    if to and space:
        raise click.UsageError("--to adds to a handoff where it is. Leave out --space.")
    if to and expires:
        raise click.UsageError("--to keeps the handoff's retention. Use `onward retention`.")
    if since and not with_changes:
        raise click.UsageError("--since says where the changes start. Give --with-changes too.")
    asks = not (file or last or session) and can_ask()
    if not (file or last or agent or session or asks):
        raise click.UsageError("Give FILE, or --last for this folder's newest transcript.")

    options = captures.options(device, with_conversation, trace)
    taken = _take(file, agent, session, conversation, options, asks)
    captured = taken if isinstance(taken, Capture) else None
    folder = None if file else Path.cwd()
    document = captures.as_document(taken, folder, not to) if isinstance(taken, Capture) else taken
    if not captured and (to or trace or conversation):
        raise Refusal(
            "invalid_input",
            "This is not a transcript, so --to, --trace and --conversation do not apply. "
            "To add a note or state to a handoff, use `onward contribute`.",
        )
    action = Save(
        document=document,
        to=to or "",
        retention=expires,
        note=note,
        space=space,
        with_changes=with_changes,
        since=since,
        request_id=request_id,
    )
    if dry_run:
        from onward.cli import previews

        return await previews.dry_run(device, action)

    async def confirm(plan: Plan) -> None:
        from onward.cli import previews

        where = (await handoffs.locate(device, to)).relay if to else device.chosen_relay
        place = f"in the space {space}" if space else f"on {where or 'this machine'}"
        text = (await previews.preview(device, plan)).text
        picker.confirm(text, plan.remarks, f"Save this, encrypted, {place}?")

    return written(await gate.submit(device, action, confirm if asks else None), "code")


def _take(
    file: str | None,
    agent: str | None,
    session: str | None,
    conversation: str | None,
    options: Options,
    asks: bool,
) -> Capture | Imported:
    picked = picker.pick_transcript(Path.cwd(), agent) if asks else None
    with progress.reading() as shown:
        if picked:
            return transcripts.capture_transcript(picked, options, progress=shown)
        if not file:
            session = session or sessions.take_command_caller(agent)
            return transcripts.capture_newest(
                Path.cwd(), agent, options, session=session, progress=shown
            )
        choice = conversation or (picker.pick_conversation if can_ask() else None)
        path = None if file == "-" else Path(file)
        with click.open_file(str(path or "-"), "rb") as stream:
            return captures.read_file(stream, path, choice, options, shown)
