"""A log's owner can always write, on both databases."""

import pytest
from msgspec.structs import replace

from onward.core import wire
from tests.refusals import refused
from tests.relay.support import ALL, create, entry

pytestmark = pytest.mark.anyio


def urgent(*sizes):
    return replace(entry(*sizes), priority=True)


async def test_only_the_owner_has_priority(relay):
    log = await create(relay)
    with refused("forbidden"):
        await relay.append(log, "edit", 2, urgent())
    await relay.append(log, "edit", 2, entry())


async def test_an_owner_who_lost_a_race_wins_the_next_on_any_node(relay, other, monkeypatch):
    log = await create(relay, first := entry(5, 6))
    await other.append(log, "edit", 2, second := entry())
    with refused("conflict"):
        await relay.append(log, "owner", 2, urgent())
    with refused("conflict"):
        await other.append(log, "edit", 3, entry())
    # Reads and resends go on meanwhile.
    await other.append(log, "edit", 2, second)
    assert len((await other.read(log, "view", ALL)).entries) == 2
    assert [await other.part(log, "view", 1, index) for index in (0, 1)] == first.parts

    monkeypatch.setattr("onward.relay.rules.PRIORITY_SECONDS", 0)
    await relay.append(log, "owner", 3, urgent())
    assert (await other.append(log, "edit", 4, entry())).length == 4


async def test_a_full_log_has_a_little_room_for_its_owner(node, database, monkeypatch):
    relay = await node(database, max_log_bytes=1_000)
    monkeypatch.setattr("onward.relay.rules.MAX_ENTRIES", 1)
    monkeypatch.setattr("onward.relay.rules.SPARE_ENTRIES", 1)
    log = await create(relay, entry(900))
    with refused("log_full"):
        await relay.append(log, "edit", 2, entry(1))
    with refused("log_full"):
        await relay.append(log, "owner", 2, urgent(wire.SPARE_BYTES + 100))
    await relay.append(log, "owner", 2, urgent(wire.SPARE_BYTES - 100))
    with refused("log_full"):
        await relay.append(log, "owner", 3, urgent(1))
