"""Whatever one member does, the creator can remove them."""

import contextlib

import pytest
from msgspec import to_builtins

from onward.actions.spaces import Remove, Renew
from onward.client.spaces import overview, shared
from onward.core.keys import Keys
from onward.core.links import Link
from onward.core.refusal import Refusal
from tests.refusals import refused
from tests.spaces.between import Between, junk, rival
from tests.spaces.page_client import page_client
from tests.spaces.support import REQUEST, launched
from tests.support import Server

pytestmark = pytest.mark.anyio

SMALL = ("--max-log-bytes", "30K")


async def fill(person):
    space = await person.space()
    for size in 10_000, 1_000, 100:
        with contextlib.suppress(Refusal):
            await junk(space, *([b"\x01" * size] for _ in range(50)))


async def second_device(team, through=str):
    laptop = team.outsider("laptop")
    await laptop.join(through(await team.ada.invite(device=True)), "")
    return laptop


async def test_a_full_log_is_ended_from_any_device_of_the_creators(tmp_path):
    with Server(tmp_path / "relay", *SMALL) as relay:
        async with launched(tmp_path, relay.url) as team:
            laptop, cy = await second_device(team), await team.joined("Cy")
            await fill(team.bo)
            full = await team.atlas.task_ask(to="anyone", **REQUEST)
            assert (full["reason"], "onward space renew" in full["message"]) == ("log_full", True)
            await laptop.do(Renew())
            # The laptop made this log, and the first device ends it.
            await fill(team.bo)
            await team.ada.remove("Bo")
            await cy.rule("allow")
            rosters = [(await each.space()).roster for each in (team.ada, laptop, cy)]
            assert rosters[0] == rosters[1] == rosters[2]
            assert [each.name for each in rosters[0].present] == ["Ada", "Atlas", "Cy"]
            assert (await cy.space()).owner_keys is None


async def test_a_member_who_always_gets_there_first_is_removed(team):
    with Between(team.url) as line:
        laptop = await second_device(team, line.through)
        line.before_append = rival(team.url, (await team.bo.space()).keys)
        assert len(await laptop.remove("Bo")) == 2
        assert (await laptop.space()).roster == (await team.ada.space()).roster
    with refused("removed"):
        await team.bo.space()


async def test_a_member_who_keeps_inviting_others_cannot_outpace_the_creator(team):
    await team.joined("Cy")
    await team.outsider("Di").join(await team.bo.invite(), "Di")
    spare = await team.bo.invite()
    with Between(team.url) as line:
        laptop = await second_device(team, line.through)

        def join_first(_log):
            line.before_append = lambda _: None
            team.outsider("Ed").home.run("space", "join", spare, "--as", "Ed")

        line.before_append = join_first
        result = await laptop.do(Remove(members=["cy"], all_but=True))
    assert [each.split()[0] for each in result["removed"]] == ["Bo", "Muse", "Di", "Ed"]
    assert [each.name for each in (await team.ada.space()).roster.present] == ["Ada", "Atlas", "Cy"]


async def test_several_members_go_in_one_removal_or_none_does(team):
    await team.joined("Cy")
    run = team.ada.home.json
    for names in ["Bo", "Nobody"], ["--all-but", "Nobody"]:
        assert run("space", "remove", *names, status=1)["reason"] == "unknown_agent"
    assert len(run("space", "remove", "Bo", "Muse", "Cy")["removed"]) == 3
    assert len((await team.ada.space()).roster.logs) == 1


async def test_a_device_that_joined_by_an_earlier_release_gets_priority(team, release, tmp_path):
    laptop = team.outsider("laptop")
    release.home(tmp_path / "laptop").run("space", "join", await team.ada.invite(device=True))
    assert (await laptop.space()).owner_keys is None
    await team.ada.rule("allow")
    assert (await laptop.space()).owner_keys.text == (await team.ada.space()).owner_keys.text


async def test_a_released_relay_has_no_priority_and_the_creator_is_told(release, tmp_path):
    with release.server(tmp_path / "relay", *SMALL) as relay:
        async with launched(tmp_path, relay.url) as team:
            await fill(team.bo)
            assert (await team.ada.space()).warnings == []
            with pytest.raises(Refusal, match="Ask its operator to upgrade"):
                await team.ada.remove("Bo")
    # Today's relay, on the same port and database.
    upgraded = Server(tmp_path / "relay", *SMALL)
    upgraded.port = relay.port
    with upgraded:
        assert len(team.ada.home.json("space", "remove", "Bo")["removed"]) == 2


async def test_the_pages_client_removes_a_member_who_races_it_or_fills_the_log(tmp_path):
    with Server(tmp_path / "relay", *SMALL) as relay, Between(relay.url) as line:
        async with launched(tmp_path, relay.url) as team, page_client(line.url) as page:
            cy, _ = await team.joined("Cy"), await team.joined("Di")
            await page("join", text=line.through(await team.ada.invite(device=True)), name="Ada")
            line.before_append = rival(relay.url, (await cy.space()).keys)
            await page("remove", name="Cy")
            line.before_append = lambda _: None
            # Each ends a full log that the other made.
            await fill(team.bo)
            await team.ada.do(Renew(upgrade=True))
            await fill(team.bo)
            await page("remove", name="Bo")
            space = await team.ada.space()
            assert [each.name for each in space.roster.present] == ["Ada", "Atlas", "Di"]
            assert (await page("state"))["space"] == to_builtins(space.roster)
            assert space.position.cursor.format == 2


async def test_dead_links_that_spend_the_creators_allowance_do_not_hide_a_removal(tmp_path):
    with Server(tmp_path / "relay", ONWARD_LIMITS="team calls=8") as relay:
        async with launched(tmp_path, relay.url) as team:
            space = await team.bo.space()
            for _ in range(10):
                await shared.share(space, Link(relay.url, Keys.generate()), "Never saved")
            assert len(await team.ada.remove("Bo")) == 2
            # What could not be looked up may still be there.
            assert len((await overview.describe(await team.ada.space()))["stillHeld"]) == 10
