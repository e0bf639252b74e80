"""The entry that starts `onward mcp`, with the variables that it needs."""

import os
import sys

from onward.agents import PROGRAMS
from onward.agents.program import Program
from onward.core.state import Json
from onward.home import find_home

_SETTINGS = ("ONWARD_HOME", "ONWARD_RELAY")
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
# These may hold a secret, or change from day to day. An entry refers to them where it can.
_BY_REFERENCE = (
    "ONWARD_RELAY_TOKEN",
    *_PROXIES,
    *map(str.lower, _PROXIES),
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
)


def variable_names() -> list[str]:
    """Those that the server reads, including those that move an agent's transcripts."""
    moved = dict.fromkeys(name for each in PROGRAMS.values() for name in each.reader_variables)
    return [*_SETTINGS, *_BY_REFERENCE, *moved]


def entry_for(program: Program, options: list[str]) -> Json:
    # A desktop app has another PATH than the shell; -P keeps a project's modules out.
    command = [sys.executable, "-P", "-m", "onward", "mcp", *options]
    entry = program.server(command, variable_names())
    return entry | ({program.variables_key: passed} if (passed := variables_for(program)) else {})


def variables_for(program: Program) -> dict[str, str]:
    passed = {name: os.environ.get(name, "") for name in _SETTINGS}
    if os.environ.get("ONWARD_HOME") or os.environ.get("XDG_DATA_HOME"):
        passed["ONWARD_HOME"] = str(find_home())
    for name in _BY_REFERENCE:
        if value := os.environ.get(name):
            passed[name] = value if program.reference is None else program.reference.format(name)
    return {name: value for name, value in passed.items() if value}


def copied_values(program: Program) -> list[str]:
    """The variables whose values go into its file, for want of a way to refer to them."""
    return [name for name in _BY_REFERENCE if program.reference is None and os.environ.get(name)]
