"""How long a client tries, and what it says when it cannot know the outcome."""

import asyncio
import contextlib
import socket

import pytest

from onward.actions import gate, receipts
from onward.actions.contributing import Contribute
from onward.actions.handoffs import Create
from onward.actions.tasks import Step
from onward.client import handoffs, http
from onward.client.device import Device
from onward.client.http import HttpRelay
from onward.client.spaces.space import Space
from onward.core.refusal import Refusal
from onward.core.wire import NewSlot
from tests.proxy import Proxy
from tests.refusals import refused
from tests.relay.support import ALL, create, entry
from tests.spaces.support import launched
from tests.support import Server

pytestmark = pytest.mark.anyio

TRIES = len(http.RETRY_DELAYS) + 1
SLOT = NewSlot("code", "Read me once", 60)


@pytest.fixture
def tries(monkeypatch):
    """Every request that is tried, with no pause between them."""
    requests, usual = [], HttpRelay._try

    def counted(relay, request):
        requests.append(request)
        return usual(relay, request)

    monkeypatch.setattr(http, "RETRY_DELAYS", (0,) * (TRIES - 1))
    monkeypatch.setattr(HttpRelay, "_try", counted)
    return requests


@pytest.fixture
def proxy(server):
    with Proxy(server.port) as running:
        yield running


@pytest.fixture
async def relay(proxy):
    async with contextlib.aclosing(HttpRelay(proxy.url)) as opened:
        yield opened


def lose(proxy, start, times):
    for _ in range(times):
        proxy.lose_reply_to(start)


async def test_a_write_outlasts_all_but_the_last_lost_reply(relay, proxy, tries):
    log = await create(relay)
    lose(proxy, b"PUT", TRIES - 1)
    assert (await relay.append(log, "edit", 2, entry())).length == 2
    assert proxy.dropped == TRIES - 1


async def test_a_write_with_every_reply_lost_may_have_been_done_and_a_read_not(relay, proxy, tries):
    log = await create(relay)
    lose(proxy, b"PUT", TRIES)
    with refused("unreachable") as write:
        await relay.append(log, "edit", 2, entry())
    lose(proxy, b"GET", TRIES)
    with refused("unreachable") as read:
        await relay.read(log, "view", ALL)
    assert (write.value.details, read.value.details) == ({"maybeDone": True}, {})
    assert "may have been done" in write.value.message
    assert (await relay.read(log, "view", ALL)).length == 2


async def test_a_lost_race_is_certain_even_after_a_lost_reply(relay, proxy, tries):
    log = await create(relay)
    lose(proxy, b"PUT", 1)
    with refused("conflict") as caught:
        await relay.append(log, "edit", 1, entry())
    assert "maybeDone" not in caught.value.details


async def test_a_refusal_that_the_first_try_caused_says_so(relay, proxy, tries):
    slot = await relay.put_slot(SLOT)
    lose(proxy, b"POST", 1)
    with refused("not_found_or_expired") as caught:
        await relay.revoke_slot(slot.revoke_key)
    assert caught.value.details["maybeDone"]


async def test_a_code_is_sent_once_and_its_reader_told_that_it_may_be_spent(relay, proxy, tries):
    slot = await relay.put_slot(SLOT)
    lose(proxy, b"POST", 1)
    with refused("unreachable") as caught:
        await relay.take_slot(slot.code)
    assert caught.value.details["maybeDone"] and "may have been spent" in caught.value.message
    assert len(tries) == 2


async def test_a_code_is_read_from_a_relay_that_is_restarting(tmp_path):
    with Server(tmp_path) as server:
        async with contextlib.aclosing(HttpRelay(server.url)) as relay:
            slot = await relay.put_slot(SLOT)
            await asyncio.to_thread(server.stop, kill=True)
            taken, _ = await asyncio.gather(
                relay.take_slot(slot.code), asyncio.to_thread(server.start)
            )
    assert taken.text == SLOT.text


async def test_an_address_that_never_connects_is_given_up_early_with_nothing_done(tries):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        relay = HttpRelay(f"http://127.0.0.1:{unused.getsockname()[1]}")
        async with contextlib.aclosing(relay):
            with refused("unreachable") as caught:
                await create(relay)
    assert (caught.value.details, len(tries)) == ({}, 5)


async def test_a_step_that_cannot_be_read_back_may_have_been_taken(tmp_path, server, monkeypatch):
    async with launched(tmp_path, server.url) as team:
        task_id, usual = await team.asked(), Space.sync

        async def once(space):
            if hasattr(space, "position"):
                raise Refusal("rate_limited", "That is enough calls. Wait.", retryAfter=9)
            await usual(space)

        with monkeypatch.context() as patch, refused("rate_limited") as caught:
            patch.setattr(Space, "sync", once)
            await gate.submit(team.muse.device, Step(task=task_id, step="claim"))
        assert caught.value.details == {"retryAfter": 9, "maybeDone": True}
        assert (await team.ada.space()).task(task_id).holder == "Muse"


async def test_a_write_that_the_keyring_cannot_note_may_have_been_done(tmp_path, server):
    async with contextlib.aclosing(Device.open("cli", home=tmp_path, relay=server.url)) as device:
        link = (await gate.submit(device, Create(state={"objective": "Ship"})))["url"]
        operations = [{"op": "set_summary", "value": "Half"}]
        write = Contribute(link=link, base_version=1, note="", operations=operations)
        device.keyring._db.pragma("query_only", True)
        with refused("keyring_error") as caught:
            await gate.submit(device, write)
        device.keyring._db.pragma("query_only", False)
        assert caught.value.details["maybeDone"]
        assert (await gate.submit(device, write))["duplicate"]
        assert len(await handoffs.history(device, link)) == 2


@pytest.mark.parametrize("lost", [b"GET", b"PUT"])
async def test_a_receipt_admits_that_an_approved_write_may_be_done(tmp_path, proxy, tries, lost):
    async with contextlib.aclosing(Device.open("cli", home=tmp_path, relay=proxy.url)) as device:
        link = (await gate.submit(device, Create(state={"objective": "Ship"})))["url"]
        operations = [{"op": "set_summary", "value": "Half"}]
        write = Contribute(link=link, base_version=1, note="", operations=operations)
        receipt_id = (await gate.submit(device, write, hold=True))["receiptId"]
        person = device.acting_as("human", "")
        lose(proxy, lost, TRIES)
        with refused("unreachable"):
            await gate.decide(person, receipt_id, "approve")
        is_done = len(await handoffs.history(device, link)) == 2
        assert is_done == (lost == b"PUT")
        assert ("may be done" in receipts.find(device.keyring, receipt_id)["message"]) == is_done
        assert ("maybeDone" in await gate.decide(person, receipt_id, "reject")) == is_done
