"""`python -m bench [NAME...]`. A topic is a module whose `measure(folder)` yields figures."""

import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

import click

TOPICS = [
    "relay",
    "postgres",
    "scale",
    "postgres_scale",
    "soak",
    "waiting",
    "fairness",
    "hosted",
    "command",
    "tool_list",
    "versions",
    "listing",
    "capture",
    "fidelity",
    "hooks",
    "redaction",
    "spaces",
    "page",
    "board",
]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(TOPICS))
def main(names: tuple[str, ...]) -> None:
    """Measure the named topics, or all. The exit status is 1 if a target is missed."""
    print(f"Python {platform.python_version()}, {platform.platform()}, {os.cpu_count()} cores")
    for name in [name for name in os.environ if name.startswith("ONWARD_")]:
        del os.environ[name]
    missed = False
    with tempfile.TemporaryDirectory(prefix="onward-bench-") as scratch:
        # An installed program has its bytecode, so the processes timed here get theirs too.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        for name in names or TOPICS:
            print(f"\n{name}", flush=True)
            folder = Path(tempfile.mkdtemp(dir=scratch))
            for figure in importlib.import_module(f"bench.{name}").measure(folder):
                print(f"  {figure}", flush=True)
                missed |= not figure.met
    sys.exit(missed)


if __name__ == "__main__":
    main(prog_name="scripts/bench")
