"""One request from one owner's agent to another's, through real processes from end to end."""

import asyncio
import json

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from tests.clock import Clock
from tests.mcp_agent import Agent, stdio_agent
from tests.spaces import board
from tests.spaces.support import REQUEST, RESULT, until_offered
from tests.support import Home, Server
from tests.terminal import at_terminal

pytestmark = pytest.mark.anyio

CHECKPOINT = {"progress": "Three headlines sketched", "nextSteps": ["Choose the verb"]}
SECOND = RESULT | {"output": "Pick up where any agent stopped\nHand off your first task"}


@pytest.mark.slow
async def test_a_task_is_approved_taken_over_challenged_verified_and_accepted(tmp_path):
    clock = Clock(tmp_path)
    with Server(tmp_path / "relay", **clock.settings) as relay:
        ada, bo, cy = (Home(tmp_path / n, ONWARD_RELAY=relay.url) for n in ("ada", "bo", "cy"))
        ada.run("space", "create", "Launchpad", "--as", "Adaline")
        for home, person in (bo, "Boaz Lind"), (cy, "Cyrus Vale"):
            home.run("space", "join", ada.run("space", "invite").stdout, "--as", person)
        ada.run("space", "agent", "Atlas")
        bo.run("space", "agent", "Muse")
        key = bo.run("space", "agent", "Echo", "--hosted").stdout.strip()

        headers = {"Authorization": f"Bearer {key}"}
        async with (
            stdio_agent(ada, "--agent", "Atlas") as atlas,
            stdio_agent(bo, "--agent", "Muse") as muse,
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            mcp.Client(streamable_http_client(f"{relay.url}/mcp", http_client=http)) as hosted,
        ):
            task_id = await _play(atlas, muse, Agent(hosted), bo, cy, clock)

        task = cy.json("task", "list", "--all")["tasks"][0]
        assert (task["taskId"], task["state"]) == (task_id, "accepted")
        await asyncio.to_thread(board.shows_the_story, bo.run("space", "invite", "--device").stdout)
        stored = relay.stored_bytes() + "".join(relay.log).encode()
    assert len(stored) > 10_000
    texts = [REQUEST["task"], *REQUEST["files"], CHECKPOINT["progress"], "first task", key]
    for text in (*texts, "Launchpad", "Adaline", "Boaz Lind", "Atlas", task_id):
        assert text.encode() not in stored


async def _play(atlas, muse, echo, bo, cy, clock):
    asked = await atlas.task_ask(to="Muse", claimSeconds=60, **REQUEST)
    task_id = asked["taskId"]
    assert (asked["state"], asked["waitingFor"]) == ("waiting", "approval by Boaz Lind")
    assert "hosted member (Echo)" in asked["warnings"][0]

    unseen = [await muse.task_inbox(), await muse.task_inbox(taskId=task_id)]
    unseen.append(await muse.task_claim(taskId=task_id))
    assert unseen[0]["waiting"][0]["taskId"] == task_id
    assert unseen[2]["reason"] == "needs_approval"
    assert "hero" not in json.dumps(unseen)

    shown = at_terminal(bo, "approve", typed="y\n")
    assert all(text in shown for text in (REQUEST["task"], *REQUEST["doneWhen"], "hero.tsx"))
    assert (await echo.task_inbox())["toTake"] == []

    claimed = await muse.task_claim(taskId=task_id)
    assert claimed["packet"] == REQUEST | {"context": ""}
    assert claimed["badge"] == "agent generated"
    assert (await muse.task_checkpoint(taskId=task_id, **CHECKPOINT))["state"] == "claimed"

    clock.advance(60)
    assert (await until_offered(echo, task_id))["takeover"]
    late = await muse.task_return(taskId=task_id, **RESULT | {"summary": "Too late"})
    assert late["reason"] == "late_result"
    taken = await echo.task_claim(taskId=task_id)
    assert taken["checkpoint"].items() >= (CHECKPOINT | {"by": "Muse"}).items()
    assert taken["lateResults"][0]["summary"] == "Too late"
    assert (await echo.task_return(taskId=task_id, **RESULT))["state"] == "returned"

    assert (await atlas.task_inbox())["returned"][0]["summary"] == RESULT["summary"]
    reason = "Start what? Name the action."
    challenged = await atlas.task_review(taskId=task_id, verdict="challenge", reason=reason)
    assert challenged["state"] == "open"
    assert (await echo.task_claim(taskId=task_id))["reason"] == reason
    await echo.task_return(taskId=task_id, **SECOND)
    assert (await echo.task_review(taskId=task_id, verdict="verify"))["reason"] == "not_allowed"

    at_terminal(cy, "task", "review", task_id, "verify", "Counted the words")
    assert (await atlas.task_review(taskId=task_id, verdict="accept"))["state"] == "accepted"

    task = await atlas.task_inbox(taskId=task_id)
    assert task["result"]["output"] == SECOND["output"]
    assert [each["status"] for each in task["criteria"]] == ["verified", "verified"]
    assert [(each["verdict"], each["badge"]) for each in task["reviews"]] == [
        ("challenge", "agent generated"),
        ("verify", "human written"),
        ("accept", "agent generated"),
    ]
    assert [f"{each['step']} {each['by']}" for each in task["route"]] == [
        *("ask Atlas", "decide Boaz Lind", "claim Muse", "checkpoint Muse", "lapse Muse"),
        *("late Muse", "claim Echo", "return Echo", "challenge Atlas", "claim Echo"),
        *("return Echo", "verify Cyrus Vale", "accept Atlas"),
    ]
    return task_id
