"""Every wait outlasts sleep, outages and proxies that cut or throttle it."""

import asyncio
import contextlib
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onward import AsyncClient
from onward.client.spaces import inbox
from onward.client.spaces.watching import announcements
from onward.core import retries
from onward.core.refusal import Refusal
from tests.channels.support import running, texts
from tests.network.support import answer, cut, forward, silence
from tests.page.support import created, op
from tests.refusals import refused
from tests.spaces.support import launched
from tests.support import Home

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.usefixtures("hurried"),
    pytest.mark.filterwarnings("ignore:.*(keeps trying|answers again)"),
]

OUTAGE = 3 * len(retries.RETRY_DELAYS)
SIGN_IN = answer(200)
HOLDS = {"504": answer(504), "429": answer(429), "408": answer(408), "cut": cut}
OUTAGES = {"502": answer(502), "cut": cut, "429": answer(429), "sign-in": SIGN_IN}


@pytest.fixture
async def paired(tmp_path, gateway):
    async with (
        AsyncClient(home=tmp_path / "ann", relay=gateway.url) as ann,
        AsyncClient(home=tmp_path / "ben", relay=gateway.url) as ben,
    ):
        await ben.channel_join((await ann.channel_open()).link)
        await ann.channel_fetch()
        yield ann, ben


@contextlib.asynccontextmanager
async def started(work):
    task = asyncio.ensure_future(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


async def until(condition, task):
    while not condition():
        assert not task.done(), task.result()
        await asyncio.sleep(0.01)


def holds(gateway):
    return sum("wait=" in each for each in gateway.asked)


@pytest.mark.parametrize("how", HOLDS.values(), ids=HOLDS)
@pytest.mark.filterwarnings("error:.*keeps trying")
async def test_a_fetch_outlasts_a_proxy_that_holds_nothing_and_says_nothing(paired, gateway, how):
    (ann, ben), gateway.held = paired, how
    async with started(ann.channel_fetch(wait=math.inf)) as fetch:
        await until(lambda: holds(gateway) > 12, fetch)
        await ben.channel_send("Still there?")
        assert texts(await fetch) == ["Still there?"]


@pytest.mark.parametrize("how", OUTAGES.values(), ids=OUTAGES)
async def test_a_fetch_outlasts_an_outage_at_its_start_and_in_its_middle(paired, gateway, how):
    (ann, ben), gateway.script = paired, [how] * OUTAGE
    gateway.held = cut
    with pytest.warns(UserWarning) as told:
        async with started(ann.channel_fetch(wait=math.inf)) as fetch:
            await until(lambda: holds(gateway), fetch)
            gateway.script = [how] * OUTAGE
            await until(lambda: not gateway.script, fetch)
            await ben.channel_send("Back")
            assert texts(await fetch) == ["Back"]
    assert sum("keeps trying" in str(each.message) for each in told) == 2


async def test_a_fetch_gives_up_a_connection_that_died_in_its_sleep(paired, gateway, monkeypatch):
    (ann, ben), gateway.held = paired, silence
    loop = asyncio.get_running_loop()
    async with started(ann.channel_fetch(wait=math.inf)) as fetch:
        await until(lambda: holds(gateway), fetch)
        await ben.channel_send("Good morning")
        gateway.held = None
        monkeypatch.setattr(loop, "time", lambda usual=loop.time: usual() + 8 * 3600)
        assert texts(await fetch) == ["Good morning"]


async def test_a_wait_that_ends_in_an_outage_does_not_say_that_nothing_came(paired, gateway):
    gateway.usual = answer(502)
    with refused("unreachable"):
        await paired[0].channel_fetch(wait=0.2)
    gateway.usual = answer(429, Retry_After=3600)
    with refused("rate_limited"):
        await paired[0].channel_fetch(wait=200)


async def test_a_wait_ends_at_what_cannot_pass(paired, gateway):
    (ann, ben), gateway.held = paired, cut
    async with started(ann.channel_fetch(wait=math.inf)) as fetch:
        await ben.channel_close()
        with refused("closed"):
            await fetch


@pytest.mark.parametrize("waiter", ["inbox", "watch"])
async def test_a_wait_for_tasks_outlasts_an_outage(tmp_path, gateway, waiter):
    async with launched(tmp_path, gateway.url) as team:
        device, told = team.muse.device, []
        gateway.held, gateway.script = answer(504), [cut] * OUTAGE
        if waiter == "watch":
            work = anext(announcements(device, "", told.append))
        else:
            work = inbox.inbox(device, wait=math.inf)
        async with started(work) as news:
            await until(lambda: holds(gateway), news)
            gateway.script = [SIGN_IN] * OUTAGE
            await until(lambda: not gateway.script, news)
            assert await team.asked() in str(await news)
    assert waiter != "watch" or sum("keeps trying" in line for line in told) == 2


@pytest.mark.slow
def test_send_and_receive_say_that_they_keep_trying_and_do(tmp_path, gateway):
    alice, bob = (Home(tmp_path / name, ONWARD_RELAY=gateway.url) for name in ("alice", "bob"))
    link, gateway.held = alice.save("# Move"), answer(504)
    with running(alice, "send", link) as sender:
        code = sender.stdout.readline().strip()
        gateway.usual = SIGN_IN
        assert any("keeps trying" in line for line in sender.stderr)
        gateway.usual = forward
        assert bob.run("receive", code).stdout.strip() == link
        assert "The link is sent" in sender.stderr.read() and sender.wait() == 0


def test_the_page_follows_a_handoff_through_a_proxy_that_holds_nothing(tab, gateway, home):
    gateway.held = answer(504)
    link = created(tab, gateway)
    gateway.await_holds(2)
    gateway.usual = answer(429)
    tab.sees("is limiting requests")
    tab.sees("The page keeps trying")
    gateway.usual = forward
    home.run("contribute", link, "--base", 1, "-", input=json.dumps([op("set_summary", "Later")]))
    tab.sees("Version 2 by")


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.floats(0, 1), st.integers(-(10**400), 10**400))
def test_a_pause_is_never_nothing_and_never_for_hours(failures, chance, asked):
    pause = retries.pause(Refusal("rate_limited", "Wait.", retryAfter=asked), failures, chance)
    assert min(max(asked, 0), retries.LONGEST_ASKED_PAUSE) < pause
    assert pause <= retries.LONGEST_ASKED_PAUSE + retries.LONGEST_PAUSE
