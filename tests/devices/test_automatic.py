"""Automatic saves, with other devices."""

import asyncio

import pytest

from onward.hooks import saving, sending
from tests.devices.conftest import by_git
from tests.devices.support import pair
from tests.hooks.support import Session, settle

pytestmark = [pytest.mark.slow, by_git]


@pytest.fixture
def session(two, monkeypatch):
    desk, _ = two
    monkeypatch.setenv("ONWARD_HOME", str(desk.folder))
    return Session(desk, desk.user, desk.repo.folder)


def test_a_session_is_sent_only_once_that_is_turned_on(two, session, bare):
    desk, laptop = two
    before = bare.ours()
    session.asks("Mend the cart").hook("turn")
    settle(desk)
    assert len(desk.listed()) == 1 and bare.ours() == before
    desk.sync("--auto"), laptop.sync("--auto")
    session.asks("And the wheel").hook("end")
    settle(desk)
    # Its fetch is brief, and on a busy machine may take more than one session's start.
    notices = (Session(laptop, laptop.user, laptop.repo.folder).hook("start") for _ in range(20))
    assert "on another device (“desk”)" in next(filter(None, notices))
    assert "And the wheel" in laptop.text(next(iter(laptop.listed())))


def test_what_is_heard_in_the_background_is_told_by_the_next_command(two, session, machine):
    desk, laptop = two
    desk.sync("--auto")
    third = machine("third")
    pair(laptop, third)
    third.sync("--git"), laptop.sync()
    session.hook("start")
    saving.send(at_once=True)
    assert "third is one of your devices now." in desk.run("list").stderr
    assert "third" not in desk.run("list").stderr


def test_saves_between_two_sendings_make_one_version(two, session, monkeypatch):
    desk, laptop = two
    desk.sync("--auto")
    monkeypatch.setattr(sending, "EVERY_SECONDS", 10**6)
    session.takes_a_turn(0).save_here()
    saving.send(at_once=False)

    async def saves():
        async with saving.opened() as device:
            waiting = asyncio.create_task(sending.send(device, at_once=False))
            for turn in range(1, 9):
                await asyncio.to_thread(session.takes_a_turn(turn).save_here)
                await sending.send(device, at_once=False)
            assert not waiting.done()
            assert "Request 1" not in laptop.text(next(iter(laptop.listed())))
            monkeypatch.setattr(sending, "EVERY_SECONDS", 0)
            await waiting

    asyncio.run(saves())
    [(reference, row)] = laptop.listed().items()
    assert row["version"] == 2 and "Request 8" in laptop.text(reference)


@pytest.mark.parametrize("where", [0, 1], ids=["here", "there"])
def test_saves_follow_a_rotation(two, session, where):
    desk, laptop = two
    session.asks("Mend the cart").answers().save_here()
    [old] = desk.sync()["sent"]
    laptop.sync()
    new = two[where].json("rotate", old)["reference"]
    laptop.sync(), desk.sync()
    session.asks("And the wheel").answers().save_here()
    assert list(desk.listed()) == [new] and "And the wheel" in desk.text(new)


def test_saves_stay_with_their_own_history_whichever_keeps_the_link(two, session):
    desk, laptop = two
    session.asks("Mend the cart").answers().save_here()
    # The lower hash keeps the link, so it takes a few tries to see both outcomes.
    own, outcomes = desk.sync()["sent"][0], set()
    for turn in range(25):
        laptop.sync()
        laptop.add(own, f"rival {turn}")
        laptop.sync()
        session.asks(f"Offline {turn}").answers().save_here()
        both = desk.sync()["received"]
        session.asks(f"Afterwards {turn}").answers().save_here()
        [now] = [each for each in both if f"Afterwards {turn}" in desk.text(each)]
        assert f"Offline {turn}" in desk.text(now) and f"rival {turn}" not in desk.text(now)
        outcomes.add(now == own)
        if len(outcomes) == 2:
            return
        own = now
        desk.sync()
    pytest.fail("One history always kept the link.")
