"""The links that a removed member still holds."""

import pytest

from onward.actions.space_handoffs import GiveCode, Unlist
from onward.client.spaces import shared
from tests import newer
from tests.refusals import refused
from tests.spaces.support import REQUEST

pytestmark = pytest.mark.anyio


async def still_held(person):
    return {row["handoff"]: row["access"] for row in await shared.exposed(await person.space())}


async def pointed(agent, task_id):
    pointer = (await agent.task_inbox(taskId=task_id))["packet"]["handoff"]
    read = await agent.read_handoff(link=pointer["link"], version=pointer["version"])
    assert read["seal"] == pointer["seal"]
    return read["objective"]


async def test_a_link_stays_listed_however_it_comes_back(team):
    saved = await team.atlas.stage_handoff(objective="Plans", space="Launch")
    code = saved["code"]
    await team.ada.remove("Muse")
    fresh = await team.atlas.stage_handoff(objective="Later plans", space="Launch")
    await team.ada.do(Unlist(code=code))
    assert (await team.ada.do(GiveCode(link=saved["url"])))["code"] == code
    task_id = (await team.atlas.task_ask(to="Bo", link=code, **REQUEST))["taskId"]
    assert await still_held(team.bo) == {code: "edit", task_id: "edit"}

    assert "No removed member" in (await team.ada.replace(fresh["code"], True))["message"]
    assert "onward revoke" in (await team.ada.replace(code, False))["message"]
    assert await still_held(team.bo) == {}
    again = (await team.ada.do(GiveCode(link=saved["url"])))["code"]
    assert await still_held(team.bo) == {again: "edit"}


async def test_packets_follow_a_replacement_at_their_own_version(team):
    await team.joined("Cy")
    saved = await team.atlas.stage_handoff(objective="First", space="Launch")
    code = saved["code"]
    old = await team.asked(link=code)
    await team.ada.step(old, "cancel")
    change = [{"op": "set_objective", "value": "Second"}]
    await team.atlas.stage_contribution(link=code, baseVersion=1, operations=change, note="New")
    new = await team.asked(link=code, context="again")
    await team.ada.remove("Cy")

    with refused("not_allowed"):
        await team.bo.replace(code)
    await team.ada.replace(code)
    assert (await team.atlas.read_handoff(link=saved["url"]))["reason"] == "gone"
    assert [await pointed(team.muse, each) for each in (old, new)] == ["First", "Second"]
    assert (await team.muse.read_handoff(link=code))["objective"] == "Second"


async def test_replacing_a_waiting_tasks_handoff_shows_no_agent_its_text(team):
    await team.joined("Cy")
    saved = await team.atlas.stage_handoff(objective="Unapproved")
    task_id = (await team.atlas.task_ask(to="Muse", link=saved["url"], **REQUEST))["taskId"]
    await team.ada.remove("Cy")
    await team.ada.replace(task_id)
    assert (await team.muse.list_handoffs())["handoffs"] == []
    await team.bo.step(task_id, "decide", verdict="allow")
    assert await pointed(team.muse, task_id) == "Unapproved"


async def test_a_link_that_anothers_packet_needs_is_not_revoked(team):
    await team.joined("Cy")
    code = (await team.muse.stage_handoff(objective="Plans", space="Launch"))["code"]
    task_id = await team.asked(link=code)
    await team.ada.remove("Cy")
    assert task_id in (await team.bo.replace(code))["message"]
    assert await pointed(team.muse, task_id) == "Plans"
    assert await still_held(team.ada) == {task_id: "edit"}


async def test_a_replacement_keeps_a_newer_releases_fields(team, server):
    await team.joined("Cy")
    saved = await team.atlas.stage_handoff(objective="Plans", space="Launch")
    code = saved["code"]
    newer.write(server, to=saved["url"])
    task_id = await team.asked(link=code)
    await team.ada.remove("Cy")
    assert "is revoked" in team.ada.home.json("space", "replace", code, "--revoke")["message"]
    pointer = (await team.muse.task_inbox(taskId=task_id))["packet"]["handoff"]
    for copy in (code, pointer["link"]):
        assert team.bo.home.json("export", copy)["versions"][0]["state"] == newer.STATE
