"""A task that is denied in mid-work or loses its recipient, and a verification of nothing."""

import pytest

from onward.core.space.events import Decide
from tests.refusals import refused
from tests.spaces.scenes import RUN
from tests.spaces.support import REQUEST, RESULT

pytestmark = pytest.mark.anyio


async def claimed(team):
    task_id = await team.asked()
    await team.muse.task_claim(taskId=task_id)
    return task_id


async def test_a_denial_ends_the_claim_and_the_agent_is_told(team):
    task_id = await claimed(team)
    denied = await team.bo.step(task_id, "decide", verdict="deny", reason="Not now")
    assert (denied["state"], denied["deniedBy"], "holder" in denied) == ("denied", ["Bo"], False)
    for told in (
        await team.muse.task_checkpoint(taskId=task_id, progress="Half"),
        await team.muse.task_return(taskId=task_id, **RESULT),
    ):
        assert (told["reason"], "Bo has denied" in told["message"]) == ("denied", True)
    [row] = (await team.atlas.task_inbox())["asked"]
    assert (row["state"], row["reason"]) == ("denied", "Not now")

    await team.bo.step(task_id, "decide", verdict="allow")
    await team.atlas.task_review(taskId=task_id, verdict="reassign", to="Muse")
    assert (await team.muse.task_claim(taskId=task_id))["state"] == "claimed"


async def test_a_denial_leaves_the_claim_of_another_owners_agent(team):
    task_id = await claimed(team)
    assert (await team.ada.step(task_id, "decide", verdict="deny"))["holder"] == "Muse"
    assert (await team.muse.task_return(taskId=task_id, **RESULT))["state"] == "returned"


async def test_a_denial_as_the_first_release_writes_it_stops_the_agent_too(team):
    task_id, space = await claimed(team), await team.bo.space()
    bare = Decide(id="1", task=task_id, verdict="deny", agents=["Muse"], reason="")
    await space.write(space.signer(), lambda: bare)
    told = await team.muse.task_return(taskId=task_id, **RESULT)
    assert (told["reason"], told["next"]) == ("denied", ["decline"])


async def test_a_released_agent_cannot_return_what_was_denied(team, release):
    task_id, old = await claimed(team), release.home(team.bo.home.folder)
    await team.bo.step(task_id, "decide", verdict="deny")
    evidence = ["--evidence", "1=Six", "--evidence", "2=Clear", "--agent", "Muse"]
    old.run("task", "return", task_id, "Done", *evidence, status=1)
    [row] = release.home(team.ada.home.folder).json("task", "list")["tasks"]
    assert (row["state"], row["waitingFor"]) == ("declined", "Atlas to reassign or cancel")


async def test_the_asker_is_told_that_the_recipient_was_removed(team):
    task_id = (await team.atlas.task_ask(to="Muse", **REQUEST))["taskId"]
    await team.ada.remove("Bo")
    [row] = (await team.atlas.task_inbox())["asked"]
    assert row["waitingFor"] == "Atlas to reassign or cancel, because Muse was removed"
    last = team.ada.home.json("task", "show", task_id)["route"][-1]
    assert (last["step"], last["by"]) == ("removed", "Muse")


async def test_nothing_counts_as_verified_unless_it_is_named(team):
    task_id = await claimed(team)
    await team.muse.task_return(taskId=task_id, **RESULT)
    told = await team.atlas.task_review(taskId=task_id, verdict="verify", criteria=[])
    assert told["reason"] == "invalid_input"
    with refused("invalid_input"):
        await team.ada.step(task_id, "verify", criteria=[])
    await team.ada.step(task_id, "verify", criteria=[], runs=[RUN | {"exit": 1, "criteria": [1]}])
    shown = team.ada.home.run("task", "show", task_id).stdout
    assert "verify Ada confirmed no criterion" in shown


async def test_the_list_of_handoffs_follows_a_new_title_and_a_revocation(team):
    ada, bo = team.ada.home, team.bo.home
    links = [ada.json("save", "-", input=f"# {title}")["url"] for title in ("First", "Dead")]
    for link in links:
        ada.run("space", "share", link)
    rename = [{"op": "set_objective", "value": "Renamed"}]
    await team.atlas.stage_contribution(link=links[0], baseVersion=1, note="n", operations=rename)
    ada.run("revoke", links[1])
    for listed in bo.json("space", "show"), bo.json("list"):
        assert [each["title"] for each in listed["handoffs"]] == ["Renamed"]
