"""Damaged reads, junk, and entries that a member signed but that cannot be read."""

import os

import pytest
from msgspec.structs import replace

from onward import AsyncClient
from onward.actions.spaces import Reload, Renew
from onward.client.spaces import inbox, records
from onward.core.space import chain
from tests.refusals import refused
from tests.spaces.between import Between, flip, junk, signed
from tests.spaces.support import REQUEST, Tools, hosted

pytestmark = pytest.mark.anyio


def names(space):
    return [each.name for each in space.roster.present]


@pytest.fixture
async def line(team):
    """Di is a member whose calls pass through it."""
    with Between(team.url) as between:
        team.di = team.outsider("Di")
        await team.di.join(between.through(await team.ada.invite()), "Di")
        yield between
        assert between.past_damage == []


def damaging(seq, how, times):
    left = [times]

    def change(_log, page):
        for entry in [each for each in page["entries"] if each["seq"] == seq and left[0]]:
            left[0] -= 1
            if how == "withheld":
                page["entries"].remove(entry)
            elif how == "no body":
                del entry["body"]
            else:
                flip(entry, *{"head": ["head"], "body": ["body"], "format": ["head", 1]}[how])

    return change


HOW = ["head", "body", "format", "no body", "withheld"]


@pytest.mark.parametrize("how", HOW)
async def test_a_removal_that_arrives_damaged_is_never_missed(team, line, how):
    removal = await team.length() + 1
    await team.ada.remove("Bo")

    # The same damage in every read looks like junk, but for the relay's word on what it stores.
    line.change = damaging(removal, how, times=1_000)
    stuck = await team.di.space()
    assert "Bo" in names(stuck)
    assert f"Entry {removal} of Launch keeps arriving damaged" in stuck.warnings[0]
    with refused("damaged"):
        await team.di.rule("allow")

    line.change = damaging(removal, how, times=1)
    healed = await team.di.space()
    assert (names(healed), healed.warnings) == (["Ada", "Atlas", "Di"], [])
    await team.di.rule("allow")


async def test_damage_to_a_known_entry_is_not_taken_for_a_changed_history(team, line):
    line.change = damaging(await team.length(), "head", times=1_000)
    assert "keeps arriving damaged" in (await team.di.space()).warnings[0]


async def test_a_damaged_first_entry_does_not_cut_the_chain_of_logs(team, line):
    await team.ada.remove("Bo")
    line.change = damaging(1, "body", times=1_000)
    with refused("damaged"):
        await team.di.do(Reload())
    line.change = damaging(1, "body", times=2)
    assert names(await team.di.space()) == ["Ada", "Atlas", "Di"]


@pytest.mark.slow
async def test_junk_of_any_shape_stops_nobody(team, line):
    space, big = await team.bo.space(), os.urandom(5 << 20)
    for entries in (
        [[os.urandom(300)], [b"\x02", b""], [b"\x01", b"a", b"", b"c"]],
        # Neither fits in a page with the other.
        [[b"\x01", big], [b"\x01", big]],
    ):
        await junk(space, *entries)
        assert (await team.di.space()).warnings == []
    await junk(space, *([b"\x01"] for _ in range(200)))
    before = line.appends
    await team.di.rule("allow")
    assert line.appends - before < 70
    assert (await team.ada.space()).roster == (await team.di.space()).roster


NEWER = {"type": "rules", "id": "1", "rules": [], "until": 5}


@pytest.mark.parametrize(
    ("body", "reason"), [(NEWER, "newer_format"), (b"{", "unreadable_entry")], ids=["newer", "bad"]
)
async def test_what_a_member_signed_stops_writes_until_the_creator_renews(team, body, reason):
    task_id, echo = await team.asked(), hosted(team.url, await team.bo.space_key("Echo"))
    await team.ada.do(Renew())
    await signed(team.bo, body)
    said = "In Launch, Bo signed entry 2, which"

    shown = await team.muse.task_inbox()
    assert [row["taskId"] for row in shown["toTake"]] == [task_id]
    for result in shown, await team.muse.task_inbox(taskId=task_id), echo("task_inbox"):
        assert said in result["warnings"][0]
    for command in ["task", "list"], ["task", "show", task_id], ["space", "show"]:
        done = team.ada.home.run(*command)
        assert said in done.stdout + done.stderr
    for result in (
        await team.muse.task_claim(taskId=task_id),
        await team.atlas.stage_handoff(objective="Plan", space="Launch"),
        echo("task_ask", to="Muse", **REQUEST),
    ):
        assert result["reason"] == reason
    with refused("not_allowed"):
        await team.bo.do(Renew())
    assert await team.length() == 2

    assert team.ada.home.json("space", "renew")["format"] == 1
    assert (await team.muse.task_claim(taskId=task_id))["holder"] == "Muse"
    assert (await team.ada.space()).roster == (await team.bo.space()).roster


async def test_a_renewal_exposes_no_link_and_a_removal_ends_the_stop_too(team):
    await team.atlas.stage_handoff(objective="Plan", space="Launch")
    await team.ada.do(Renew())
    assert team.ada.home.json("space", "show")["stillHeld"] == []
    await signed(team.bo, NEWER)
    assert len(team.ada.home.json("space", "remove", "Bo")["stillHeld"]) == 1
    assert (await team.ada.space()).warnings == []


async def test_a_waiting_reader_hears_that_the_space_is_stuck(team):
    spaces = [await team.ada.space()]
    await signed(team.bo, NEWER)
    [warning] = await inbox.changed(spaces, lambda: inbox.troubles_of(spaces), 20, [])
    assert "Bo signed" in warning


async def test_a_move_to_a_format_that_is_still_to_come_says_to_upgrade(team, monkeypatch):
    task_id = await team.asked()
    with monkeypatch.context() as later:
        for module in "moving", "following":
            later.setattr(f"onward.client.spaces.{module}.NEWEST_FORMAT", 3)
        await team.ada.do(Renew(upgrade=True))
        await team.ada.step(task_id, "cancel")
        invitation = await team.ada.invite()
    shown = await team.muse.task_inbox(waitSeconds=0)
    assert (len(shown["toTake"]), "Upgrade Onward" in shown["warnings"][0]) == (1, True)
    assert (await team.muse.task_claim(taskId=task_id))["reason"] == "newer_format"
    with refused("newer_format"):
        await team.outsider("Cy").join(invitation, "Cy")


async def test_a_fold_of_another_version_is_made_anew(team):
    task_id = await team.asked()
    space = await team.bo.space()
    space.state.tasks[task_id] = replace(space.task(task_id), to="Atlas")
    space.state.flush()
    assert (await team.bo.space()).task(task_id).to == "Atlas"
    stale = replace(space.position, version=records.FOLD_VERSION + 1, cursor=chain.Cursor(99))
    records.keep_position(space.device.keyring, space.seat, stale)
    assert (await team.bo.space()).task(task_id).to == "Muse"


@pytest.mark.slow
async def test_a_stuck_spaces_codes_are_read_with_a_warning_and_never_written_to(team, line):
    code = (await team.atlas.stage_handoff(objective="Ship", space="Launch"))["code"]
    di = Tools(team.di.device.acting_as("mcp", "Nova"))
    assert "warnings" not in await di.read_handoff(link=code)
    removal = await team.length() + 1
    await team.ada.remove("Bo")
    await team.ada.replace(code, revoke=False)
    line.change = damaging(removal, "body", times=1_000)

    # For Di the code still stands for the link that Bo has.
    operations = [{"op": "set_summary", "value": "Not for Bo"}]
    refusal = await di.stage_contribution(link=code, baseVersion=1, note="", operations=operations)
    assert refusal["reason"] == "damaged"
    for result in await di.list_handoffs(), await di.read_handoff(link=code):
        assert result["warnings"] == [refusal["message"]]
    for command in ["list"], ["read", code]:
        assert team.di.home.run(*command).stderr.count("keeps arriving damaged") == 1
    async with AsyncClient(home=team.di.home.folder) as client:
        with pytest.warns(UserWarning, match="keeps arriving damaged"):
            assert (await client.read(code)).state["objective"] == "Ship"


async def test_a_list_says_when_it_lacks_the_handoffs_of_a_space(team, line):
    await team.atlas.stage_handoff(objective="Ship", space="Launch")
    line.change = lambda _log, page: page.update(length=0, entries=[])
    listed = await Tools(team.di.device).list_handoffs()
    assert (listed["handoffs"], "history differs" in listed["warnings"][0]) == ([], True)
    await team.ada.remove("Bo")
    assert "warnings" not in await team.muse.list_handoffs()
