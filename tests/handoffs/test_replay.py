"""`onward mcp` gives the SDK's earlier answers while the SDK loads, and never a stale one."""

import asyncio
import json
import shutil
import sys
from pathlib import Path

import pytest

import onward
from onward.home import MCP_ANSWERS
from onward.tools.replay import MAX_KEPT
from tests.mcp_agent import Raw, stdio_agent

# The SDK cannot be imported until the file in TEST_GATE is there.
GATED = """
import os, sys, time
class Gate:
    def find_spec(self, name, *_):
        while name in ("mcp", "mcp_types") and not os.path.exists(os.environ["TEST_GATE"]):
            time.sleep(0.02)
sys.meta_path.insert(0, Gate())
from onward.cli.main import main
main()
"""
SETTINGS = {"name": "handback_settings", "arguments": {}}


def opening(agent, **client):
    return agent.initialize(**client), agent.ask("prompts/list"), agent.ask("tools/list")


def start(home, *flags, settings=None, **client):
    with Raw(home, *flags, **settings or {}) as agent:
        return opening(agent, **client)


def kept(home):
    return list((home.folder / MCP_ANSWERS).iterdir())


def mark_kept(home):
    """So that a replayed answer can be told from the SDK's."""
    for file in kept(home):
        if "result" in (answer := json.loads(file.read_bytes())):
            answer["result"]["replayed"] = True
            file.write_text(json.dumps(answer))


def were_replayed(answers):
    return ["replayed" in each["result"] for each in answers if "result" in each]


@pytest.mark.slow
def test_the_tools_are_listed_before_the_sdk_loads_and_it_then_knows_the_agent(home, tmp_path):
    first, gate = start(home, name="Muse"), tmp_path / "gate"
    with Raw(home, program=[sys.executable, "-c", GATED], TEST_GATE=str(gate)) as agent:
        assert opening(agent, name="Muse", version="2") == first
        # It comes early, and with an id that the replay has answered.
        state = {"name": "stage_handoff", "arguments": {"objective": "Ship"}}
        agent.send({"id": 0, "method": "tools/call", "params": state})
        gate.touch()
        link = agent.hear()["result"]["structuredContent"]["url"]
    assert "Muse" in home.run("history", link).stdout
    assert not any(link.encode() in file.read_bytes() for file in kept(home))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdks_own_client_gets_replayed_answers_in_each_protocol(home, mode):
    async def titles():
        async with stdio_agent(home, mode=mode) as agent:
            tools = (await agent.client.list_tools()).tools
            assert (await agent.handback_settings())["status"] == "ok"
        return [tool.title for tool in tools]

    first = asyncio.run(titles())
    for file in kept(home):
        file.write_text(file.read_text("utf-8").replace(first[0], "Replayed"), "utf-8")
    assert asyncio.run(titles()) == ["Replayed", *first[1:]]


def test_an_answer_is_replayed_only_to_the_same_question(home):
    start(home)
    mark_kept(home)
    assert were_replayed(start(home, "--tools", "codes")) == [False, False]
    assert were_replayed(start(home, "--agent", "Muse")) == [False, False]
    older = start(home, protocol="2024-11-05")
    assert were_replayed(older) == [False, False]
    assert older[0]["result"]["protocolVersion"] == "2024-11-05"
    with Raw(home) as agent:
        assert "error" in agent.ask("tools/list")
        assert "error" in agent.initialize(version=2)
    assert were_replayed(start(home)) == [True, True]
    home.run("settings", "--name", "Ada")
    mark_kept(home)
    assert were_replayed(start(home)) == [False, False]


@pytest.mark.slow
def test_an_upgrade_of_onward_or_the_sdk_ends_the_replay(home, tmp_path):
    site = tmp_path / "site"
    shutil.copytree(Path(onward.__file__).parent, site / "onward")
    copied = {"PYTHONPATH": str(site)}
    start(home, settings=copied)
    mark_kept(home)
    with (site / "onward" / "tools" / "lean.py").open("a") as source:
        source.write("# Upgraded\n")
    assert were_replayed(start(home, settings=copied)) == [False, False]
    mark_kept(home)
    (site / "mcp-2.99.dist-info").mkdir()
    (site / "mcp-2.99.dist-info" / "METADATA").write_text("Name: mcp\nVersion: 2.99\n")
    assert were_replayed(start(home, settings=copied)) == [False, False]


@pytest.mark.parametrize("damage", [b"", b'{"jsonrpc":"2.0","id":0}', b"\xff[" * 9])
def test_a_damaged_answer_is_asked_for_again(home, damage):
    first = start(home)
    for file in kept(home):
        file.write_bytes(damage)
    assert start(home) == first
    assert damage not in [file.read_bytes() for file in kept(home)]


def test_a_home_that_can_keep_no_answer_still_serves(home):
    home.run("list")
    (home.folder / MCP_ANSWERS).touch()
    assert start(home)[2]["result"]["tools"]


def test_what_comes_in_one_piece_or_malformed_reaches_the_sdk_and_few_answers_are_kept(home):
    with Raw(home) as agent:
        agent.initialize()
        for number in range(MAX_KEPT + 5):
            agent.ask("ping", _meta={"progressToken": number})
        assert len(kept(home)) == MAX_KEPT
    start(home)
    with Raw(home) as agent:
        agent.initialize()
        agent.send(
            {"id": "list", "method": "tools/list", "params": {}},
            {"id": "bad", "method": 5},
            {"id": "call", "method": "tools/call", "params": SETTINGS},
        )
        answers = {each["id"]: "result" in each for each in (agent.hear() for _ in range(3))}
    assert answers == {"list": True, "bad": False, "call": True}
