"""`onward admin`. These commands work on the database itself, not through a relay."""

import re
from pathlib import Path
from urllib.parse import unquote

import click
import msgspec

from onward import event_loop, home
from onward.cli.output import Output, reports, say
from onward.cli.terminal import can_ask
from onward.core.refusal import Refusal
from onward.relay import admin as operations
from onward.relay.bulk import Usage

_LABELS = {
    "logs": "Logs (handoffs, channels, spaces)",
    "entries": "Entries in them",
    "log_bytes": "Bytes in them",
    "kept_for_ever": "Logs that never expire",
    "expired": "Expired logs, not yet swept",
    "tombstones": "Revoked or taken down",
    "slots": "Codes and open pairings",
    "disk_bytes": "Bytes on disk",
}
_UNDOES_REVOCATION = (
    "A restore can undo a revocation: whatever was revoked or taken down after the backup was "
    "made can be read again."
)
_NO_CODES = "One-shot codes are left out."

_database = click.option(
    "--database",
    envvar="ONWARD_DATABASE",
    show_envvar=True,
    callback=lambda _context, _option, text: (
        (text or "").strip() or str(home.find_home() / home.DATABASE)
    ),
    help="A SQLite file or a postgresql:// URL. By default, the file in this user's home.",
)
_file = click.argument("file", type=click.Path(dir_okay=False, readable=False, path_type=Path))


@click.group()
def admin() -> None:
    """Look after a relay's database."""


@admin.command()
@_database
@reports
def usage(database: str) -> Output:
    """Count what the relay holds."""
    figures = operations.usage(database)
    lines = [f"{label:<34}{getattr(figures, name):>18,}" for name, label in _LABELS.items()]
    return Output(figures, "\n".join(lines))


@admin.command()
@_database
@reports
def sweep(database: str) -> Output:
    """Delete all that has expired, now. A running relay does this by itself."""
    removed = event_loop.run(operations.sweep(database))
    text = f"Expired logs, codes and counters removed: {removed:,}"
    return Output({"status": "swept", "removed": removed}, text)


@admin.command("take-down")
@click.argument("log", metavar="ID")
@_database
@reports
def take_down(log: str, database: str) -> Output:
    """Delete a log and keep its id from coming back.

    ID is the 26 letters and digits before the # of a link. The link itself will do.
    """
    ids = set(re.findall(r"(?<![a-z0-9])[a-z2-7]{26}(?![a-z0-9])", unquote(log).lower()))
    if len(ids) != 1:
        raise Refusal(
            "invalid_input",
            "This does not name one log. Give the 26 letters and digits before the # of its link.",
        )
    [log_id] = ids
    event_loop.run(operations.take_down(database, log_id))
    return Output({"status": "taken_down", "id": log_id}, f"{log_id} is taken down.")


@admin.command()
@_file
@_database
@reports
def backup(file: Path, database: str) -> Output:
    """Write every log to a new FILE, while relays run. One-shot codes are left out."""
    figures = operations.backup(database, file.expanduser())
    return _copied("backed_up", figures, _NO_CODES, _UNDOES_REVOCATION)


@admin.command()
@_file
@_database
@reports
def restore(file: Path, database: str) -> Output:
    """Fill an empty database, of either kind, from the backup FILE.

    This can undo a revocation: whatever was revoked or taken down since the backup comes back.
    """
    figures = operations.restore(file, database)
    return _copied("restored", figures, _NO_CODES, _UNDOES_REVOCATION)


@admin.command()
@click.option(
    "--to",
    required=True,
    metavar="URL",
    envvar="ONWARD_MOVE_TO",
    show_envvar=True,
    help="The postgresql:// URL of an empty database.",
)
@_database
@reports
def move(to: str, database: str) -> Output:
    """Copy a stopped SQLite relay to PostgreSQL, with every link still working."""
    return _copied(
        "moved",
        operations.move(database, to.strip()),
        _NO_CODES,
        "Start the relay at its old address, with ONWARD_DATABASE set to the new URL. Then delete "
        "the SQLite file: nothing that expires or is revoked from now on is erased from it.",
    )


@admin.command("reset-secret")
@_database
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@reports
def reset_secret(database: str, yes: bool) -> Output:
    """Let stopped relays start with a new ONWARD_SECRET. Links still work; unread codes do not."""
    warning = "Every unread code will be lost."
    if not (yes or can_ask()):
        raise Refusal("needs_confirmation", f"{warning} Stop all relays, then add --yes.")
    if not (yes or click.confirm(f"{warning} Have you stopped all relays?", err=True)):
        raise Refusal("declined", "Nothing was changed.")
    lost = operations.reset_secret(database)
    text = f"Codes deleted: {lost:,}. The next relay to start sets the secret."
    return Output({"status": "reset", "slotsDeleted": lost}, text)


def _copied(status: str, figures: Usage, *warnings: str) -> Output:
    say(*warnings)
    return Output(
        {"status": status, **msgspec.to_builtins(figures), "warnings": warnings},
        f"Copied logs: {figures.logs:,}; entries: {figures.entries:,}; "
        f"tombstones: {figures.tombstones:,}.",
    )
