"""Agents for tests: the MCP SDK's own client, on a real `onward mcp` or a relay's /mcp."""

import contextlib
import itertools
import json
import subprocess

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


class Raw:
    """`onward mcp`, spoken to line by line. Leaving the block checks that it said nothing more."""

    def __init__(self, home, *flags, program=ONWARD, **settings):
        pipe = subprocess.PIPE
        command, env = [*program, "mcp", *flags], home.env | settings
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env)
        self._ids = itertools.count()

    def send(self, *messages):
        lines = (json.dumps({"jsonrpc": "2.0"} | each) + "\n" for each in messages)
        self.process.stdin.write("".join(lines).encode())
        self.process.stdin.flush()

    def hear(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, **params):
        number = next(self._ids)
        self.send({"id": number, "method": method, "params": params})
        answer = self.hear()
        assert answer["id"] == number
        return answer

    def initialize(self, protocol="2025-06-18", name="raw", version="1"):
        client = {"name": name, "version": version}
        answer = self.ask(
            "initialize", protocolVersion=protocol, capabilities={}, clientInfo=client
        )
        self.send({"method": "notifications/initialized"})
        return answer

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.kill()
        rest, _ = self.process.communicate()
        assert failure or (rest, self.process.returncode) == (b"", 0)
