"""Calling a relay's /mcp: with the SDK's client, or as one bare request."""

import contextlib

import httpx2

from tests.mcp_agent import hosted_agent


@contextlib.asynccontextmanager
async def agent(url, mode="auto", path="/mcp"):
    """Yields `call(name, **arguments)`. The SDK checks each result against its output schema."""
    async with hosted_agent(url, mode, path) as hosted:

        async def call(name, /, **arguments):
            return await getattr(hosted, name)(**arguments)

        call.client = hosted.client
        yield call


def fetch(url, method="GET", **options):
    # Nothing here uses TLS, and loading its certificates takes longer than the request.
    return httpx2.request(method, url, timeout=60, trust_env=False, verify=False, **options)


def post(url, method, params=None, path="/mcp", **headers):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
    headers = {"accept": "application/json, text/event-stream"} | headers
    return fetch(url + path, "POST", json=body, headers=headers)


def call(url, name, headers=None, **arguments):
    reply = post(url, "tools/call", {"name": name, "arguments": arguments}, **headers or {})
    return reply.json()["result"]["structuredContent"]


def tool_names(url, **headers):
    return {tool["name"] for tool in post(url, "tools/list", **headers).json()["result"]["tools"]}
