"""A released client in a space with today's: it stays right, or it stops."""

import pytest

from onward.actions.spaces import Renew
from onward.core.space import events
from onward.core.wire import Range
from tests.spaces.between import Between, flip, junk, signed
from tests.spaces.support import REQUEST, hosted

pytestmark = pytest.mark.anyio

ASK = ("task", "ask", "anyone", "Review", "--deliverable", "note", "--done-when", "Read")


async def old_member(team, release, name, through=str):
    home = release.home(team.folder / name)
    home.run("space", "join", through(await team.ada.invite()), "--as", name)
    return home


def members(home):
    return home.json("space", "show")["members"]


async def test_it_ignores_extra_data_and_follows_a_renewal(team, release):
    old, space = await old_member(team, release, "Cy"), await team.ada.space()
    rule = events.Rule(effect="deny", asker="Cy", agent="", deliverable="", files=[])
    event = events.Rules(id="1", rules=[rule])
    await space.write(space.signer(), lambda: event, extra={"note": {"any": ["thing"]}})
    assert members(old)[0]["rules"][0]["from"] == "Cy"
    await signed(team.bo, {"type": "question", "id": "2"})
    await team.ada.do(Renew())
    task_id = old.json(*ASK)["taskId"]
    assert (await team.bo.space()).task(task_id).asker == "Cy"
    await team.ada.remove("Bo")
    newcomer = await old_member(team, release, "Di")
    assert members(old) == members(team.ada.home) == members(newcomer)


async def test_it_is_locked_out_of_a_newer_format_until_it_is_upgraded(team, release):
    old, key = await old_member(team, release, "Cy"), await team.bo.space_key("Echo")
    first = await team.ada.space()
    assert team.ada.home.json("space", "renew", "--upgrade")["format"] == 2
    task_id = (await team.atlas.task_ask(to="Muse", **REQUEST))["taskId"]
    await team.ada.remove("Muse")
    invitation, length = await team.ada.invite(), await team.length()

    for command in ASK, ("task", "list"):
        assert old.json(*command, status=1)["reason"] == "removed"
    newcomer = release.home(team.folder / "Di")
    refusal = newcomer.json("space", "join", invitation, "--as", "Di", status=1)
    assert (refusal["reason"], "Upgrade" in refusal["message"]) == ("newer_format", True)
    assert await team.length() == length
    # Only the invitation, the join and the removal of the spare key.
    ended = await first.relay.read(first.keys.id, first.keys.token("view"), Range())
    assert ended.length == first.info.length + 3

    upgraded = team.outsider("Cy")
    assert (await upgraded.space()).task(task_id).to == "Muse"
    await upgraded.rule("allow")
    await team.outsider("Di").join(invitation, "Di")
    assert hosted(team.url, key)("task_ask", to="Atlas", **REQUEST)["state"] == "waiting"
    assert team.bo.home.json("space", "show")["format"] == 2


async def test_a_device_that_skipped_a_removal_is_healed_and_stays_so(team, release):
    with Between(team.url) as line:
        old = await old_member(team, release, "Cy", line.through)
        await team.ada.remove("Bo")
        line.change = lambda _, page: flip(page["entries"][-1], "body")
        assert "Bo" in str(members(old))
        line.change = lambda *_: None
        today = team.outsider("Cy").home
        # The two take turns in one home, and the release still has its wrong fold.
        for _ in range(2):
            assert "Bo" in str(members(old))
            assert members(today) == members(team.ada.home)


async def test_a_space_in_which_it_skipped_entries_opens_whole(team, release):
    old, space = await old_member(team, release, "Cy"), await team.bo.space()
    await junk(space, [b"\x01junk"], [b"\x07newer"])
    await signed(team.bo, b"{not JSON")
    await signed(team.bo, {"type": "future", "id": "1"})
    task_id = old.json(*ASK)["taskId"]
    today = team.outsider("Cy").home
    listed = today.json("task", "list")
    assert listed["tasks"] == old.json("task", "list")["tasks"]
    assert (listed["tasks"][0]["taskId"], "Bo signed" in listed["warnings"][0]) == (task_id, True)

    release.home(team.ada.home.folder).run("space", "remove", "Bo")
    assert "warnings" not in today.json("task", "list")
    today.run("task", "cancel", task_id)
