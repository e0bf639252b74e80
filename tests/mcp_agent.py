"""Agents for tests: the MCP SDK's own client, on a real `onward mcp` or a relay's /mcp."""

import contextlib
import json

import mcp

from tests.support import ONWARD


class Agent:
    """`await agent.tool_name(**arguments)` gives the result, once both its forms are checked."""

    def __init__(self, client):
        self.client = client

    def __getattr__(self, name):
        async def call(**arguments):
            result = await self.client.call_tool(name, arguments)
            [text] = [block.text for block in result.content]
            assert json.loads(text) == result.structured_content
            assert len(text.encode()) < 8_000
            assert result.is_error == (result.structured_content.get("status") == "refused")
            return result.structured_content

        return call


@contextlib.asynccontextmanager
async def hosted_agent(url, mode="auto", path="/mcp"):
    async with mcp.Client(url + path, mode=mode) as client:
        yield Agent(client)


@contextlib.asynccontextmanager
async def stdio_agent(home, *flags, **options):
    program, *arguments = [*ONWARD, "mcp", *flags]
    process = mcp.StdioServerParameters(command=program, args=arguments, env=home.env)
    async with mcp.Client(process, **options) as client:
        yield Agent(client)
