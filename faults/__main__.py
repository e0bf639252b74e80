"""`python -m faults run` and `python -m faults check`."""

import gc
import sys
import tempfile
from pathlib import Path

import click
import uvloop

from faults import checker, history
from faults.report import Report
from faults.run import Plan, run
from faults.striking import FAULTS

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group()
def main():
    """Run clients against relays that fail, and check that nothing was lost."""


@main.command("run")
@click.argument("database", type=click.Choice(FAULTS))
@click.option("--operations", type=click.IntRange(1), default=5_000, show_default=True)
@click.option("--faults", type=click.IntRange(0), default=13, show_default=True)
@click.option("--seed", default=Plan.seed, show_default=True)
@click.option("--teams", type=click.IntRange(1), default=Plan.teams, help="Of three clients each.")
@click.option(
    "--only",
    "kinds",
    type=click.Choice(FAULTS["postgres"]),
    multiple=True,
    help="Strike with this kind of fault alone. Repeat it for several.",
)
@click.option("--history", "path", type=_FILE, help="Keep the history in this file.")
def run_and_check(path, **plan):
    """Make a run and check its history. The exit status is 1 if a property is broken."""
    if not set(plan["kinds"]) <= set(FAULTS[plan["database"]]):
        raise click.UsageError("SQLite has no server to restart or crash. Choose another fault.")
    # The clients make many short-lived objects, which the usual threshold has searched in vain.
    gc.freeze()
    gc.set_threshold(20_000)
    with tempfile.TemporaryDirectory(prefix="onward-faults-") as scratch:
        path = path or Path(scratch, "history.jsonl")
        uvloop.run(run(Plan(**plan), Path(scratch), path))
        _judge([path])


@main.command()
@click.argument("paths", type=_FILE, nargs=-1, required=True)
def check(paths):
    """Check histories that runs kept, and sum their figures."""
    _judge(paths)


def _judge(paths):
    report = Report()
    for path in paths:
        try:
            found = checker.check(report.counting(history.read(path)))
        except (OSError, ValueError) as error:
            raise click.ClickException(f"{path} cannot be checked. {error}") from None
        report.violations += [each._replace(what=f"{path.name}: {each.what}") for each in found]
    print(report)
    sys.exit(bool(report.violations))


if __name__ == "__main__":
    main(prog_name="scripts/faults")
