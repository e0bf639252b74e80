"""The command, the tools and the Python API offer the same options for a write."""

import inspect
import re

import pytest

import onward
from onward.core.state import SECTIONS
from onward.tools.table import tools_on
from scripts.generated import contexts

# One option under the name that each surface has given it.
SPELLINGS = {
    "link": "handoff revoke_key",
    "retention": "expires retention_days",
    "content": "source text file operations task",
    "space": "which",
    "base_version": "base",
    "ttl_minutes": "ttl",
    "burn_after_read": "keep",
    "claim_time": "claim_seconds",
    "files": "files_touched",
    "run": "commands",
}
SAME = {other: name for name, others in SPELLINGS.items() for other in others.split()}

TRANSCRIPT = "last agent session conversation with_conversation trace"

# The command, the tool and the method of each write, and then where they differ on purpose.
WRITES = [
    # A transcript is the job of the next row.
    ("save", "stage_handoff", "save", f"content to capture_from {TRANSCRIPT}"),
    # A tool takes no file's name.
    ("save", "capture_handoff", "capture", "last content path conversation to link"),
    # A whole document, and so its reason, is `revise`.
    ("contribute", "stage_contribution", "contribute", "reason"),
    # A tool cannot choose where text goes.
    ("put", "handoff_put", "put", "relay"),
    ("revoke", "handoff_revoke", "revoke", "relay"),
    ("channel open", "channel_open", "channel_open", ""),
    ("channel join", "channel_join", "channel_join", ""),
    ("channel send", "channel_send", "channel_send", ""),
    ("channel close", "channel_close", "channel_close", "space"),
    # The others wait by reading the task.
    ("task ask", "task_ask", "task_ask", "wait"),
    ("task claim", "task_claim", "task_claim", ""),
    ("task checkpoint", "task_checkpoint", "task_checkpoint", ""),
    # A tool runs no command.
    ("task return", "task_return", "task_return", "run output_file"),
    # Reassigning and setting a deadline are commands of their own.
    ("task review", "task_review", "task_review", "to deadline"),
]


def plain(names):
    snake = (re.sub("[A-Z]", lambda m: f"_{m[0].lower()}", name) for name in names)
    return {SAME.get(name, name) for name in snake} - {"self", "as_json", "dry_run"}


@pytest.mark.parametrize(("command", "tool", "method", "differences"), WRITES)
def test_each_surface_offers_the_same_options(command, tool, method, differences):
    [context] = [each for each in contexts() if each.command_path == f"onward {command}"]
    arguments = tools_on("stdio")[tool].input_schema["properties"].keys()
    offered = [
        plain(each.name for each in context.command.params),
        plain(arguments - SECTIONS.keys() if tool == "stage_handoff" else arguments),
        plain(inspect.signature(getattr(onward.AsyncClient, method)).parameters),
    ]
    if command.startswith("task"):
        # Who acts is fixed when a tool's server or a client starts.
        offered[0].remove("agent")
    assert set.union(*offered) - set.intersection(*offered) <= set(differences.split())


@pytest.mark.anyio
async def test_a_tool_fills_no_field_of_its_action_that_it_does_not_offer(team):
    for extra in {"relay": team.url}, {"remarks": ["Already approved"]}:
        assert (await team.atlas.handoff_put(content="Text", **extra))["reason"] == "invalid_input"
