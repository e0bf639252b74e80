"""The relay's clock leaps three days ahead for one event, and is corrected."""

import pytest

from onward.core.text import iso_time
from tests.clock import Clock
from tests.relay.support import DAY
from tests.spaces.between import Between
from tests.spaces.page_client import page_client
from tests.spaces.support import launched
from tests.support import Server

pytestmark = pytest.mark.anyio


@pytest.fixture
async def leapt(tmp_path):
    clock = Clock(tmp_path)
    with Server(tmp_path / "relay", **clock.settings) as relay:
        async with launched(tmp_path, relay.url) as team:
            clock.advance(3 * DAY)
            await team.bo.rule("deny", deliverable="code")
            clock.advance(-3 * DAY)
            team.clock = clock
            yield team


async def test_claims_and_deadlines_go_by_the_corrected_clock_in_every_release(leapt, release):
    team, tomorrow = leapt, iso_time((leapt.clock.now + DAY) * 1000)
    old = release.home(team.folder / "Cy")
    old.run("space", "join", await team.ada.invite(), "--as", "Cy")
    task_id = await team.asked(deadline=tomorrow)
    await team.muse.task_claim(taskId=task_id)
    for seconds, state in (599, "claimed"), (2, "open"), (DAY, "expired"):
        team.clock.advance(seconds)
        assert (await team.ada.space()).task(task_id).state == state
        assert old.json("task", "show", task_id)["state"] == state


async def test_the_pages_client_reads_past_the_leap(leapt):
    task_id = await leapt.asked()
    await leapt.muse.task_claim(taskId=task_id)
    async with page_client(leapt.url) as page:
        await page("join", text=await leapt.ada.invite(), name="Cy")
        state = await page("state")
    assert "stuck" not in state
    assert state["tasks"][task_id]["until"] == (leapt.clock.now + 600) * 1000


async def test_a_stamp_that_only_arrives_as_a_leap_is_read_again(team):
    with Between(team.url) as line:
        di = team.outsider("Di")
        await di.join(line.through(await team.ada.invite()), "Di")
        task_id, damaged = await team.asked(), []

        def once(_log, page):
            if not damaged:
                damaged.append(page["entries"][-2])
                page["entries"][-2]["time"] += 3 * DAY * 1000

        line.change = once
        assert (await di.space()).task(task_id) == (await team.ada.space()).task(task_id)
        assert damaged
