"""An exchange that is cut short loses nothing, and the next one carries on."""

import asyncio
import contextlib

import pytest

from onward.actions.sync import exchange, parcels
from onward.checkout import remote
from onward.client.device import Device
from onward.relay.service import Service
from tests.devices.conftest import by_git, by_relay
from tests.devices.support import pair
from tests.support import Server

pytestmark = pytest.mark.slow


def cut_short(machine, owner, name, turn=1):
    """An exchange whose time runs out just as that function has done its work."""
    real, calls = getattr(owner, name), []

    async def late(*arguments):
        calls.append(await real(*arguments))
        if len(calls) == turn:
            raise TimeoutError
        return calls[-1]

    async def run():
        device = Device.open("cli", home=machine.folder)
        try:
            return await exchange.exchange(device)
        finally:
            await device.aclose()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, late)
        assert [why.reason for why in asyncio.run(run()).failed.values()] == ["timeout"]
    return calls


@by_relay
def test_versions_that_were_stored_and_not_yet_listed_are_listed_next_time(two):
    desk, laptop = two
    reference = desk.note("Mend the cart")
    desk.sync()
    cut_short(laptop, Service, "adopt")
    assert laptop.listed()[reference]["version"] == 1

    desk.add(reference, "wheels")
    laptop.add(reference, "axle")
    desk.sync()
    cut_short(laptop, Service, "adopt")
    laptop.sync()
    texts = [laptop.text(each) for each in laptop.listed()]
    assert sorted(("wheels" in each, "axle" in each) for each in texts) == [(0, 1), (1, 0)]


@by_relay
def test_a_sending_goes_on_where_it_stopped(two):
    desk, laptop = two
    notes = {desk.note(title) for title in ("One", "Two", "Three")}
    first = cut_short(desk, parcels, "fill", turn=2)
    second = cut_short(desk, parcels, "fill", turn=3)
    assert second[:2] == first
    desk.sync()
    assert laptop.listed().keys() == notes


def test_a_relays_allowance_holds_up_neither_a_removal_nor_what_fits(machine, tmp_path):
    desk, laptop, third = map(machine, ["desk", "laptop", "third"])
    relay = Server(tmp_path / "relay")

    def allowing(creates):
        relay.env["ONWARD_LIMITS"] = f"creates={creates}"
        return relay

    with allowing("off"):
        pair(desk, laptop), pair(desk, third)
        for each in (laptop, third, desk):
            each.sync("--relay", relay.url)
    notes = [desk.note(title) for title in ("One", "Two", "Three", "Four")]
    with allowing(3):
        assert "Some work has not reached" in desk.run("devices", "remove", "laptop").stderr
        assert third.devices() == ["third", "desk"]
        assert third.listed().keys() == set(notes[2:])
        assert desk.sync(status=1)["reason"] == "rate_limited"
    with allowing(5):
        assert desk.sync()["sent"] == sorted(notes[:2])
        assert third.listed().keys() == set(notes)


@by_git
def test_a_remote_that_never_answers_is_given_up(two, monkeypatch):
    desk, _ = two
    desk.repo.git("config", "remote.origin.uploadpack", "sleep 600 #")
    monkeypatch.setattr(remote, "CALL_SECONDS", 0.2)

    async def run():
        async with contextlib.aclosing(Device.open("cli", home=desk.folder)) as device:
            return await exchange.exchange(device)

    [why] = asyncio.run(run()).failed.values()
    assert why.reason == "timeout" and "git ls-remote did not end" in why.message
