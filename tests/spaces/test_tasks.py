import asyncio
import functools
import json

import pytest

import onward
from onward.actions import gate
from onward.actions.settings import Configure
from onward.client import handoffs
from onward.client.spaces import inbox
from onward.core.space.times import parse_deadline, parse_span
from tests.clock import Clock
from tests.refusals import refused
from tests.server.support import Caller, until
from tests.spaces.support import REQUEST, RESULT, Tools, launched, until_offered
from tests.support import Server

pytestmark = pytest.mark.anyio


async def test_rules_decide_in_order_and_the_asker_is_told(team):
    await team.bo.rule("deny", files=[".env"])
    await team.bo.rule("allow", deliverable="document", **{"from": "Ada"})
    asks = ({}, {"deliverable": "code"}, {"files": ["app/.env"]})
    made = [await team.atlas.task_ask(to="muse", **REQUEST | each) for each in asks]
    assert [each["state"] for each in made] == ["open", "waiting", "denied"]
    assert made[2]["deniedBy"] == ["Bo"]

    seen = await team.muse.task_inbox()
    assert [[row["taskId"] for row in seen[name]] for name in ("toTake", "waiting")] == [
        [made[0]["taskId"]],
        [made[1]["taskId"]],
    ]
    await team.bo.step(made[1]["taskId"], "decide", verdict="deny", reason="No code this week")
    row = (await team.atlas.task_inbox())["asked"][1]
    assert (row["state"], row["reason"]) == ("denied", "No code this week")
    assert (await team.muse.task_claim(taskId=row["taskId"]))["reason"] == "denied"


async def test_no_tool_shows_a_request_before_it_is_allowed(team):
    url = (await team.atlas.stage_handoff(objective="Launch notes on the hero"))["url"]
    request = REQUEST | {"deliverable": "hero", "context": "hero", "doneWhen": ["hero"]}
    task_id = (await team.atlas.task_ask(to="anyone", link=url, **request))["taskId"]
    results = [
        await team.muse.task_inbox(),
        await team.muse.task_inbox(taskId=task_id),
        await team.muse.task_inbox(taskId=task_id, offset=0),
        await team.muse.task_inbox(taskId="t0"),
        await team.muse.list_handoffs(),
        await team.muse.task_claim(taskId=task_id),
        await team.muse.task_return(taskId=task_id, **RESULT),
        await team.muse.task_review(taskId=task_id, verdict="verify", criteria=["x"]),
        await team.muse.task_review(taskId=task_id, verdict="decline"),
    ]
    assert task_id in results[2]["text"]
    assert "hero" not in json.dumps(results)
    assert "/h/" not in json.dumps(results)


async def test_a_tool_never_acts_as_the_person(team):
    task_id = (await team.atlas.task_ask(to="Muse", **REQUEST))["taskId"]
    for name in ("", "Bo", "claude-code"):
        client = Tools(team.bo.device.acting_as("mcp", name))
        assert (await client.task_inbox(taskId=task_id))["reason"] == "unknown_agent"
    assert (await team.muse.task_review(taskId=task_id, verdict="allow"))["status"] == "refused"


async def test_a_repeated_call_changes_nothing_twice(team):
    async def twice(tool, **arguments):
        first, length = await tool(**arguments), await team.length()
        again = await tool(**arguments)
        assert (first["status"], "duplicate" in first) == ("done", False), first
        assert (again["taskId"], again["duplicate"]) == (first["taskId"], True)
        assert await team.length() == length
        return first["taskId"]

    await team.bo.rule("allow")
    task_id = await twice(team.atlas.task_ask, to="anyone", deadline="2h", **REQUEST)
    await twice(team.atlas.task_review, taskId=task_id, verdict="reassign", to="Muse")
    await twice(team.atlas.task_review, taskId=task_id, verdict="deadline", deadline="none")
    for verdict in ("challenge", "verify"):
        await twice(team.muse.task_claim, taskId=task_id)
        for _ in range(2):
            await team.muse.task_checkpoint(taskId=task_id, progress="Half")
        await twice(team.muse.task_return, taskId=task_id, **RESULT)
        await twice(team.atlas.task_review, taskId=task_id, verdict=verdict, reason="Why")
    await twice(team.atlas.task_review, taskId=task_id, verdict="accept")
    task = await team.atlas.task_inbox(taskId=task_id)
    assert (task["result"]["number"], "earlierCheckpoints" in task) == (2, False)

    # Once it is finished, the same words are a new request.
    anew = await twice(team.atlas.task_ask, to="anyone", deadline="2h", **REQUEST)
    assert anew != task_id
    await twice(team.muse.task_review, taskId=anew, verdict="decline")
    await twice(team.atlas.task_review, taskId=anew, verdict="cancel")


async def test_a_refusal_gives_the_state_and_the_next_steps(team):
    unknown = await team.atlas.task_ask(to="Nobody", **REQUEST)
    assert (unknown["reason"], unknown["members"][-1]) == ("unknown_agent", "Muse (Bo's agent)")
    assert (await team.atlas.task_inbox(space="Other"))["spaces"][0].startswith("Launch (")
    assert (await team.atlas.task_ask(to="Muse", **REQUEST, context="é" * 9_000))[
        "reason"
    ] == "too_large"
    task_id = await team.asked()
    assert (await team.muse.task_claim(taskId="t1"))["tasks"] == [f"{task_id} from Atlas"]

    early = await team.muse.task_checkpoint(taskId=f" `{task_id.upper()}`", progress="x")
    assert (early["reason"], early["state"]) == ("out_of_order", "open")
    assert early["next"] == ["claim", "decline"]
    await team.muse.task_claim(taskId=task_id)
    blank = [RESULT["evidence"][0], {"criterion": "2", "detail": " "}]
    short = await team.muse.task_return(taskId=task_id, **RESULT | {"evidence": blank})
    assert (short["reason"], short["missing"]) == ("missing_evidence", REQUEST["doneWhen"][1:])
    odd = [{"criterion": "It rhymes", "detail": "x"}]
    wrong = await team.muse.task_return(taskId=task_id, **RESULT | {"evidence": odd})
    assert (wrong["reason"], wrong["criteria"]) == ("unknown_criterion", REQUEST["doneWhen"])
    assert "reason: is required" in str(
        await team.atlas.task_review(taskId=task_id, verdict="challenge")
    )


async def test_a_takeover_follows_the_other_owners_rules(team):
    cy = await team.joined("Cy")
    sage = await cy.agent("Sage")
    task_id = await team.asked(claimSeconds=1)
    await team.muse.task_claim(taskId=task_id)
    await until_offered(team.muse, task_id)
    assert (await sage.task_claim(taskId=task_id))["reason"] == "needs_approval"
    assert [task.id for _, task in await inbox.approvals(cy.device)] == [task_id]
    await cy.rule("allow")
    assert (await sage.task_claim(taskId=task_id))["status"] == "done"


async def test_a_wait_ends_at_news(team):
    await team.bo.rule("allow")
    waiting = asyncio.create_task(team.muse.task_inbox(waitSeconds=20))
    task_id = (await team.atlas.task_ask(to="Muse", **REQUEST))["taskId"]
    assert (await waiting)["toTake"][0]["taskId"] == task_id


async def test_a_wait_ends_at_a_deadline(tmp_path):
    clock = Clock(tmp_path)
    with Server(tmp_path / "relay", **clock.settings) as relay:
        async with launched(tmp_path, relay.url) as team:
            await team.asked(deadline="1s")
            assert (await team.atlas.task_inbox())["asked"][0]["state"] == "open"
            async with onward.AsyncClient(home=team.ada.home.folder, name="Atlas") as atlas:
                waiting = asyncio.create_task(atlas.task_inbox(wait=86_400))
                readers = functools.partial(Caller(relay.url).metric, "onward_waiting_readers")
                await asyncio.to_thread(until, readers)
                clock.advance(1)
                assert (await waiting)["asked"][0]["state"] == "expired"


async def test_the_badge_follows_from_who_signed(team):
    await team.ada.do(Configure(require_approval=True))
    pending = await team.atlas.task_ask(to="Muse", **REQUEST)
    assert (pending["status"], (await team.muse.task_inbox())["waiting"]) == ("pending", [])
    assert all(text in gate.held(team.ada.device)[0].preview for text in REQUEST["doneWhen"])
    task_id = (await gate.decide(team.ada.device, pending["receiptId"], "approve"))["taskId"]

    await team.ada.step(task_id, "reassign", to="Bo")
    await team.bo.step(task_id, "claim")
    await team.bo.step(task_id, "return", **RESULT)
    task = await team.atlas.task_inbox(taskId=task_id)
    assert (task["from"], task["badge"]) == ("Atlas", "human approved")
    assert task["result"]["badge"] == "human written"
    claimed = await team.muse.task_ask(to="Atlas", badge="human written", **REQUEST)
    assert claimed["reason"] == "invalid_input"


async def test_the_largest_packet_and_result_are_read_in_pages(team):
    context, output = "é" * 7_000 + "END", '"' * 63_990 + "LAST"
    task_id = await team.asked(context=context)
    claimed = await team.muse.task_claim(taskId=task_id)
    assert (claimed["omitted"], len(json.dumps(claimed)) < 8_000) == (["packet"], True)
    await team.muse.task_return(taskId=task_id, **RESULT | {"output": output})
    page, text = {"nextOffset": 0}, ""
    while "nextOffset" in page:
        page = await team.atlas.task_inbox(taskId=task_id, offset=page["nextOffset"])
        assert len(json.dumps(page, ensure_ascii=False).encode()) < 8_000
        text += page["text"]
    assert context in text
    assert output in text


async def test_a_packet_points_to_a_version_that_outlives_the_task(team):
    url = (await team.atlas.stage_handoff(objective="First", retentionDays=1))["url"]
    operations = [{"op": "set_objective", "value": "Second"}]
    await team.atlas.stage_contribution(link=url, baseVersion=1, note="", operations=operations)
    theirs = (await team.muse.stage_handoff(objective="Bo's", retentionDays=1))["url"]
    for link, objective in (url, "First"), (theirs, "Bo's"):
        claimed = await team.muse.task_claim(taskId=await team.asked(link=link, version=1))
        pointer = claimed["packet"]["handoff"]
        read = await handoffs.read(team.bo.device, pointer["link"], pointer["version"])
        assert (read.state["objective"], read.seal) == (objective, pointer["seal"])
        assert (read.access, read.expires_at) == ("view", "never")


async def test_a_device_in_two_spaces(team):
    await team.bo.create("Side", "Bo")
    await team.bo.agent("Muse", "side")
    scout = await team.bo.agent("Scout", "side")
    ids = [await team.asked(), (await scout.task_ask(to="Muse", **REQUEST))["taskId"]]
    rows = (await team.muse.task_inbox())["toTake"]
    assert {row["taskId"]: row["space"] for row in rows} == {ids[0]: "Launch", ids[1]: "Side"}
    assert (await team.muse.task_claim(taskId=ids[1]))["space"] == "Side"
    assert (await team.muse.task_ask(to="anyone", **REQUEST))["reason"] == "ambiguous_space"
    assert (await team.muse.task_ask(to="Scout", space="side", **REQUEST))["state"] == "open"


async def test_the_python_api(team):
    await team.bo.rule("allow")
    async with (
        onward.AsyncClient(home=team.ada.home.folder, name="Atlas") as atlas,
        onward.AsyncClient(home=team.bo.home.folder, name="Muse") as muse,
    ):
        code = (await atlas.save("# Brand", space="Launch")).code
        asked = await atlas.task_ask(
            "Muse", "Do", deliverable="answer", done_when=("A",), link=code
        )
        [row] = (await muse.task_inbox())["toTake"]
        assert (await muse.task_claim(row["taskId"]))["packet"]["handoff"]["title"] == "Brand"
        await muse.task_checkpoint(row["taskId"], "Half", next_steps=["More"])
        await muse.task_return(row["taskId"], "Done", "42", {1: "Checked"})
        assert (await atlas.task(asked["taskId"]))["result"]["output"] == "42"
        assert (await atlas.task_review(asked["taskId"], "accept"))["state"] == "accepted"
        with refused("invalid_input"):
            await atlas.task_ask("Muse", "Do", deliverable="answer", done_when="not a list")
        with refused("invalid_input"):
            await atlas.task_review(asked["taskId"], "decide")


def test_spans_and_deadlines_as_people_type_them():
    assert [parse_span(each) for each in ("90s", " 30 Min", "2 hours", "1w")] == [
        90,
        1_800,
        7_200,
        604_800,
    ]
    for bad in ("30", "0s", "31d", "soon", "1mo"):
        with refused("invalid_input"):
            parse_span(bad)
    moments = ("in 2h", "none", "1970-01-02T00:00Z", "1970-01-02 01:00+01:00")
    assert [parse_deadline(each, 5) for each in moments] == [7_200_005, 0, 86_400_000, 86_400_000]
    with refused("invalid_deadline"):
        parse_deadline("Friday", 0)


async def test_an_agent_neither_probes_nor_judges_a_task_that_it_may_not_see(team):
    cy = await team.joined("Cy")
    sage, task_id = await cy.agent("Sage"), await team.asked()
    await team.muse.task_claim(taskId=task_id)
    await team.muse.task_return(taskId=task_id, **RESULT)
    for result in (
        await sage.task_review(taskId=task_id, verdict="verify"),
        await sage.task_review(taskId=task_id, verdict="challenge", reason="Unread"),
        await sage.task_return(taskId=task_id, **RESULT),
    ):
        assert (result["reason"], result["next"]) == ("needs_approval", [])
        assert f"Cy runs `onward approve {task_id}`" in result["message"]
    await cy.step(task_id, "decide", verdict="allow")
    assert (await sage.task_review(taskId=task_id, verdict="verify"))["status"] == "done"

    other = (await team.atlas.task_ask(to="Muse", context="Other", **REQUEST))["taskId"]
    await team.ada.step(other, "cancel")
    assert "onward approve" not in (await sage.task_inbox(taskId=other))["hidden"]


async def test_an_agent_at_a_terminal_sees_no_more_than_its_tools_do(team):
    task_id = (await team.atlas.task_ask(to="Muse", **REQUEST))["taskId"]
    as_agent = await inbox.detail(team.bo.device.acting_as("human", "Muse"), task_id)
    assert as_agent == await team.muse.task_inbox(taskId=task_id)
    assert "packet" not in as_agent
    assert (await inbox.detail(team.bo.device, task_id))["packet"]["task"] == REQUEST["task"]
