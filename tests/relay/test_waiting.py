"""Reads that wait for the next entry, on both databases."""

import asyncio

import pytest

from onward.core.wire import MAX_WAIT, Range
from tests.refusals import refused
from tests.relay.support import client, create, entry, waiting

pytestmark = pytest.mark.anyio


async def test_an_append_wakes_waiters_on_every_relay(relay, other):
    log, second = await create(relay), entry()
    waiters = [await waiting(at, log, 2) for at in (relay, other, other)]
    later = await waiting(other, log, 3)
    await relay.append(log, "edit", 2, second)
    for page in await asyncio.gather(*waiters):
        assert [each.body for each in page.entries] == second.parts
    assert not later.done()
    await relay.append(log, "edit", 3, entry())
    assert (await later).length == 3


async def test_a_write_in_another_process_wakes_a_waiter(relay, database, tmp_path):
    log = await create(relay)
    with database.server(tmp_path) as server:
        async with client(server) as remote:
            waiter = await waiting(relay, log, 2)
            await remote.append(log, "edit", 2, entry())
            assert (await waiter).length == 2

            # Each side answers the other, so one lost wake-up stalls both.
            async def answer(at, seqs):
                for seq in seqs:
                    # The other process ends a wait after MAX_WAIT, and would then find the entry.
                    async with asyncio.timeout(MAX_WAIT - 2):
                        await at.read(log, "view", Range(first=seq - 1, wait=MAX_WAIT))
                    await at.append(log, "edit", seq, entry())

            await asyncio.gather(answer(relay, range(3, 43, 2)), answer(remote, range(4, 44, 2)))


async def test_revocation_and_expiry_end_a_wait(relay, other):
    revoked, expiring = await create(relay), await create(relay)
    waiters = [await waiting(other, log, 2) for log in (revoked, expiring)]
    await relay.delete(revoked, "owner")
    await relay.retain(expiring, "owner", 1)
    for waiter, reason in zip(waiters, ["revoked", "not_found"], strict=True):
        with refused(reason):
            await waiter


async def test_a_wait_ends_empty_at_its_time_or_when_the_relay_stops(relay):
    log = await create(relay)
    assert (await relay.read(log, "view", Range(first=2, wait=0.05))).entries == []
    waiter = await waiting(relay, log, 2)
    relay.release_waiters()
    assert (await waiter).entries == []
