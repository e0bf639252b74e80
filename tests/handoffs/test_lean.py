"""`onward mcp --tools` lists less, and takes every call that the whole listing does."""

import itertools
import json
import re

import jsonschema
import pytest
from mcp.shared.exceptions import MCPError

from onward.core.operations import OPERATIONS
from onward.tool_groups import GROUPS
from onward.tools.lean import lean
from onward.tools.table import tools_in, tools_on
from tests.mcp_agent import stdio_agent

pytestmark = pytest.mark.anyio


def cost(tools):
    """The bytes that a model is sent."""
    rows = [{"name": t.name, "description": t.description, "input": t.input_schema} for t in tools]
    return len(json.dumps(rows, ensure_ascii=False, separators=(",", ":")).encode())


async def test_the_handoff_tools_cost_at_most_10_kb_and_take_what_they_do_not_list(home):
    async with stdio_agent(home, "--tools", "handoffs") as agent:
        listed = {tool.name: tool for tool in (await agent.client.list_tools()).tools}
        assert {"stage_handoff", "read_handoff", "capture_handoff"} <= listed.keys()
        assert cost(listed.values()) <= 10_000

        made = await agent.stage_handoff(objective="Go", tasks=[{"id": "t1", "title": "Test"}])
        operations = [{"op": "add_command", "value": "make", "outcome": "failed", "id": "c1"}]
        write = {"link": made["url"], "baseVersion": 1, "note": "Ran", "operations": operations}
        # Some clients check a call against the listing before they send it.
        jsonschema.validate(write, listed["stage_contribution"].input_schema)
        assert (await agent.stage_contribution(**write))["version"] == 2
        read = await agent.read_handoff(link=made["url"])
        assert (read["tasks"][0]["id"], read["commands"][0]["outcome"]) == ("t1", "failed")
        [problem] = (await agent.stage_handoff(objective="x" * 4_001))["problems"]
        assert "the limit is 4,000" in problem
        with pytest.raises(MCPError, match=r"codes, channels, tasks are off.*--tools all"):
            await agent.handoff_get(code="abc")


async def test_groups_combine_and_with_none_every_tool_is_listed_whole(home):
    async with stdio_agent(home, "--tools", "codes,channels") as agent:
        names = {tool.name for tool in (await agent.client.list_tools()).tools}
        assert "read_handoff" not in agent.client.instructions
    assert {"handoff_put", "channel_open", "get_handoff_receipt"} <= names
    assert not {"stage_handoff", "task_ask"} & names
    async with stdio_agent(home) as agent:
        listed = {tool.name: tool.input_schema for tool in (await agent.client.list_tools()).tools}
    assert listed == {name: tool.input_schema for name, tool in tools_on("stdio").items()}
    assert "some of handoffs" in home.run("mcp", "--tools", "", status=2).stderr


def test_a_short_schema_names_every_argument_and_every_operation():
    tools = tools_in(GROUPS)
    for tool in tools.values():
        assert (
            lean(tool.input_schema)["properties"].keys() == tool.input_schema["properties"].keys()
        )
    operation = lean(tools["stage_contribution"].input_schema)["properties"]["operations"]["items"]
    names = []
    for group in operation["properties"]["op"]["description"].removeprefix("One of ").split(", "):
        parts = [part.split(",") for part in re.split("[{}]", group)]
        names += map("".join, itertools.product(*parts))
    assert sorted(names) == sorted(OPERATIONS)
