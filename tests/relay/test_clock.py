"""What a clock that leaps ahead, and is corrected, leaves behind."""

import pytest

from onward.core.wire import Sealed
from onward.relay import rules, service
from onward.relay.store import Charge
from tests.relay.support import ALL, DAY, create, entry, until

pytestmark = pytest.mark.anyio


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        ahead = looks = 0

    def now(real=rules.clock):
        Clock.looks += 1
        return real() + Clock.ahead * 1000

    monkeypatch.setattr(rules, "clock", now)
    monkeypatch.setattr(service, "SWEEP_SECONDS", 0.001)
    return Clock


async def test_nothing_is_erased_until_the_leap_has_lasted(node, on_sqlite, clock, monkeypatch):
    relay = await node(on_sqlite)
    log = await create(relay, ttl=DAY)
    clock.ahead, clock.looks = 3 * DAY, 0
    await until(lambda: clock.looks > 20)
    clock.ahead = 0
    assert (await relay.read(log, "view", ALL)).length == 1
    monkeypatch.setattr(service, "DOUBT_SECONDS", 0.01)
    clock.ahead = 3 * DAY
    await until(lambda: on_sqlite.count("logs") == 0)


async def test_a_leap_just_as_a_sweep_begins_erases_nothing(node, on_sqlite, clock, monkeypatch):
    relay = await node(on_sqlite)
    log, usual, swept = await create(relay, ttl=DAY), relay.store.sweep, []

    async def sweep(*limit):
        if not swept:
            clock.ahead = 3 * DAY
            swept.append(await usual(*limit))
        return 0

    monkeypatch.setattr(relay.store, "sweep", sweep)
    await until(lambda: swept)
    clock.ahead = 0
    assert (await relay.read(log, "view", ALL)).length == 1


async def test_no_writer_stays_locked_out(node, on_sqlite, clock):
    relay = await node(on_sqlite)
    log, last_call = await create(relay, ttl=None), [Charge(b"calls", 1, 1, DAY)]
    clock.ahead = 3 * DAY
    await relay.append(log, "owner", 2, Sealed(b"head", priority=True))
    assert await relay.store.spend(last_call) is None
    clock.ahead = 0
    assert (await relay.append(log, "edit", 3, entry())).length == 3
    assert await relay.store.spend(last_call) is None


async def test_an_entry_from_a_clock_that_is_behind_ends_no_log_early(node, on_sqlite, clock):
    relay = await node(on_sqlite)
    log = await create(relay, ttl=DAY)
    clock.ahead = -3 * DAY
    await relay.append(log, "edit", 2, entry())
    clock.ahead = 0
    assert (await relay.read(log, "view", ALL)).length == 2
