"""`onward mcp`, from its start to its tool list, against a Python that imports the MCP SDK.

The target is for a home that has served this agent before. The first start, as after an upgrade,
has to wait for the SDK, and is shown beside it.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click

from bench.harness import Figure, interleaved, seconds
from tests.mcp_agent import Raw
from tests.support import Home

# Without the exit, which would add to the time that `onward mcp` is compared with.
_IMPORT = "import os, mcp.server.lowlevel, mcp.server.stdio; os._exit(0)"


def _to_tool_list(home: Home) -> float:
    started = time.perf_counter()
    with Raw(home) as agent:
        agent.initialize()
        tools = agent.ask("tools/list")["result"]["tools"]
        taken = time.perf_counter() - started
    if "read_handoff" not in [tool["name"] for tool in tools]:
        raise click.ClickException("The list lacks read_handoff.")
    return taken


def measure(folder: Path) -> Iterator[Figure]:
    home = Home(folder / "home")
    times = interleaved(
        7,
        sdk=lambda: seconds(lambda: subprocess.run([sys.executable, "-c", _IMPORT], check=True)),
        usual=lambda: _to_tool_list(home),
        first=lambda: _to_tool_list(Home(tempfile.mkdtemp(dir=folder))),
    )
    detail = (
        f"{times['usual'] * 1000:.0f} ms against {times['sdk'] * 1000:.0f} ms; "
        f"a first start {times['first'] / times['sdk']:.2f}"
    )
    ratio = times["usual"] / times["sdk"]
    yield Figure("onward mcp to a tool list / importing the SDK", ratio, at_most=0.5, detail=detail)
