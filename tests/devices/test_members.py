"""Adding, removing and recovering devices."""

import asyncio

import pytest

from onward.actions.sync import choices, doors, exchange, hearing, ways
from onward.client import mine
from onward.client.device import Device
from onward.core import secrets
from onward.core.devices.roster import Identity, Roster
from onward.core.entry import Actor
from tests.clock import Clock
from tests.devices.conftest import by_git, by_relay
from tests.devices.support import pair
from tests.page.support import in_database
from tests.support import Server
from tests.terminal import at_terminal

pytestmark = pytest.mark.slow


def on(machine, work):
    """Run `work(device, heard)` on that machine, with all that its one way shows to it."""

    async def run():
        device = Device.open("cli", home=machine.folder)
        own = mine.own(device.keyring)
        [(name, clone)] = choices.chosen(device, own).items()
        way = await choices.opened(device, name, clone, False)
        heard = hearing.Heard(way, exchange.me_of(own), {})
        try:
            await heard.read(mine.roster(device.keyring).cards)
            return await work(device, heard)
        finally:
            await device.aclose()

    return asyncio.run(run())


def test_an_invitation_works_once(machine, way):
    desk, laptop, late = machine("desk"), machine("laptop"), machine("late")
    invitation = pair(desk, laptop)
    assert desk.devices() == ["desk", "invitation"]
    assert desk.json("devices", "join", invitation, status=1)["reason"] == "own_invitation"
    late.run("devices", "join", invitation, "--name", "late")
    laptop.sync(*way)
    assert late.sync(*way, status=1)["reason"] == "invitation_spent"
    assert desk.sync(*way)["warnings"] == ["laptop is one of your devices now."]
    laptop.sync()
    desk.note("After"), desk.sync()
    assert late.sync(status=1)["reason"] == "invitation_spent"
    assert (late.listed(), desk.devices()) == ({}, ["desk", "laptop"])
    laptop.run("devices", "join", invitation)
    pair(desk, late)
    late.sync()
    assert len(late.listed()) == 1
    other = machine("other").json("devices", "add")["invitation"]
    assert laptop.json("devices", "join", other, status=1)["reason"] == "already_paired"


@by_git
def test_an_unused_invitation_expires_and_one_used_in_time_does_not(machine, way, tmp_path):
    clock = Clock(tmp_path)
    desk, laptop, slow, late = machines = list(map(machine, ["desk", "laptop", "slow", "late"]))
    for each in machines:
        each.env |= {name: str(value) for name, value in clock.settings.items()}
    pair(desk, laptop)
    unused = pair(desk, slow)
    laptop.sync(*way)
    clock.advance(8 * 86_400)
    desk.sync(*way)
    assert desk.devices() == ["desk", "laptop"]
    assert slow.sync(*way, status=1)["reason"] == "invitation_spent"
    assert late.json("devices", "join", unused, status=1)["reason"] == "invitation_spent"


def test_a_removed_device_gets_nothing_further(two, machine, way, server):
    desk, laptop = two
    third = machine("third")
    pair(laptop, third)
    third.sync(*way), laptop.sync()
    carried, linked = desk.note("Carried"), desk.note("Linked", ONWARD_RELAY=server.url)
    desk.sync(), laptop.sync(), third.sync()
    last = laptop.note("Its last work")
    laptop.sync()

    async def parcels_named(device, heard):
        lists = [each.list for each in heard.sent.values() if each.list]
        return [parcel for each in lists for item in each.handoffs for parcel in item.parcels]

    had = on(laptop, parcels_named)
    removal = desk.json("devices", "remove", "LAPTOP")
    held = {each["reference"]: each["live"] for each in removal["stillHeld"]}
    assert held == {carried: False, linked: True, last: False}
    assert "laptop was removed." in third.sync()["warnings"]
    desk.add(carried, "a secret")
    later = third.note("Later")
    desk.sync(), third.sync()
    assert "a secret" in third.text(carried) and {later, last} < desk.listed().keys()
    assert "laptop, a device that you have removed" in desk.run("history", last).stdout

    async def pry(device, heard):
        others = [sent for key, sent in heard.sent.items() if key != heard.me.key]
        lasts = [await ways.last_entry(heard.way, each.keys) for each in had]
        return [sent.keys for sent in others], {each.seq for each in lasts if each}

    opened, versions = on(laptop, pry)
    assert had and opened == [None, None] and versions <= {1}
    assert laptop.sync(status=1)["reason"] == "removed"
    assert later not in laptop.listed() and "a secret" not in laptop.text(carried)
    pair(desk, laptop)
    laptop.sync()
    assert "a secret" in laptop.text(carried)
    assert desk.devices() == ["desk", "third", "laptop"]


@by_relay
def test_a_removal_tells_of_the_ways_back_in_that_the_device_has_left(two, machine, way):
    desk, laptop = two
    other = machine("other")
    pair(laptop, other)
    other.sync(*way)
    laptop.run("devices", "recovery")
    said = desk.run("devices", "remove", "laptop").stderr
    assert "other is one of your devices now." in said
    assert "A recovery phrase was made on laptop" in said and "so it may hold that" in said
    assert "These still get your work: desk, other, recovery." in said
    other.run("devices", "remove", "recovery")
    assert "Your recovery phrase was ended" in desk.run("devices", "recovery").stderr


@by_git
def test_a_removal_made_offline_holds_and_travels_later(two, bare):
    desk, laptop = two
    away = bare.folder.rename(bare.folder.with_name("away"))
    warnings = " ".join(desk.json("devices", "remove", "laptop")["warnings"])
    assert "has not reached" in warnings and desk.devices() == ["desk"]
    away.rename(bare.folder)
    laptop.note("Too late"), laptop.sync()
    desk.sync()
    assert desk.listed() == {}
    assert laptop.sync(status=1)["reason"] == "removed"
    assert desk.json("devices", "remove", "desk", status=1)["reason"] == "not_allowed"
    assert desk.json("devices", "remove", "tablet", status=1)["devices"] == ["desk"]


def test_the_recovery_file_works_after_a_removal(two, machine, way, tmp_path):
    desk, laptop = two
    file = tmp_path / "recovery.txt"
    assert "phrase" not in desk.json("devices", "recovery", "-o", file)
    assert file.stat().st_mode & 0o077 == 0
    first = desk.note("By the desk")
    desk.sync()
    laptop.run("devices", "remove", "desk")
    second = laptop.note("After the removal")
    laptop.sync()
    file.write_text(file.read_text().replace("\n", "\r\n"), "utf-16")
    new = machine("new")
    new.run("devices", "restore", file, "--name", "new")
    if way == ["--git"]:
        new.sync(*way)
    assert {ref: row["owner"] for ref, row in new.listed().items()} == {first: True, second: True}
    assert new.devices() == ["new", "laptop", "recovery"]
    assert "new is one of your devices now." in laptop.sync()["warnings"]

    new.run("devices", "remove", "laptop")
    newer = machine("newer")
    newer.run("devices", "restore", file)
    newer.sync(*way)
    assert newer.listed().keys() == {first, second}
    newer.run("devices", "add", "--name", "newer")
    assert "that phrase has ended" in " ".join(newer.json("devices", "remove", "new")["warnings"])


def test_a_phrase_that_an_agents_shell_showed_is_taken_for_a_secret(home):
    done = home.run("devices", "recovery")
    for shown in (done.stderr + done.stdout, f"onward devices restore {done.stdout}"):
        assert [each.kind for each in secrets.find(shown)] == ["Onward key"]


@by_relay
def test_a_new_phrase_ends_the_old_one(two, machine, way):
    desk, laptop = two
    old = desk.json("devices", "recovery")["phrase"]
    assert laptop.json("devices", "recovery")["replaced"]
    new = machine("new")
    assert "replaced" in new.json("devices", "restore", old, *way, status=1)["message"]
    assert new.json("devices", "list")["devices"] == []
    assert desk.devices() == ["desk", "laptop", "recovery"]


@by_relay
def test_a_removed_device_cannot_bring_another_in_by_the_recoverys_log(two, machine, way):
    desk, laptop = two
    phrase = desk.json("devices", "recovery")["phrase"]
    laptop.sync()
    desk.run("devices", "remove", "laptop")

    async def plant(device, heard):
        [door], stranger = mine.roster(device.keyring).doors, Identity(bytes(32))
        roster = Roster(cards=(stranger.card("device", by=door.key),))
        for at, signer in enumerate([heard.me.identity, stranger], heard.doors[door.key].length):
            await doors.add(heard.way, door.keys, Actor("", "cli", signer.signing), at + 1, roster)

    on(laptop, plant)
    new = machine("new")
    new.run("devices", "restore", phrase, *way, "--name", "new")
    assert new.devices() == ["new", "desk", "recovery"]
    assert desk.devices() == ["desk", "new", "recovery"]


@by_git
def test_my_spaces_are_shared_and_a_removed_device_leaves_them(two, machine, way, server, bob):
    desk, laptop = two
    third = machine("third")
    pair(desk, third)
    desk.run("space", "create", "Shop", "--as", "Ada", ONWARD_RELAY=server.url)
    bob.run("space", "create", "Club", "--as", "Bob")
    desk.run("space", "join", bob.json("space", "invite")["invitation"], "--as", "Ada")
    desk.run("space", "agent", "Scout", "--space", "Shop")
    desk.sync(), third.sync(*way)
    assert "You are Ada in Shop on this device too." in laptop.sync()["warnings"]
    laptop.run("space", "agent", "Rover", "--space", "Shop")
    laptop.sync()

    warnings = " ".join(desk.json("devices", "remove", "laptop")["warnings"])
    assert "It is out of the space Shop" in warnings
    bob.run("space", "remove", *warnings.split("`onward space remove ")[1].split("`")[0].split())
    third.sync()
    for space in ("Shop", "Club"):
        assert laptop.json("space", "invite", "--space", space, status=1)["reason"] == "removed"
        for each in (desk, third):
            assert each.json("space", "invite", "--space", space)["member"] == "Ada"
    desk.run("task", "inbox", "--agent", "Scout")
    assert laptop.json("task", "inbox", "--agent", "Rover", status=1)["reason"] == "removed"
    third.run("space", "forget", "Club")
    third.sync()
    assert "Club" not in third.run("space", "list").stdout


def test_with_the_gate_on_it_takes_a_person(machine):
    desk, laptop = machine("desk"), machine("laptop")
    invitation = laptop.json("devices", "add")["invitation"]
    at_terminal(desk, "settings", "--gate", "on")
    for words in (
        ["devices", "add"],
        ["devices", "join", invitation],
        ["devices", "recovery"],
        ["devices", "restore", "anything"],
        ["devices", "remove", "laptop"],
        ["sync", "--git"],
        ["sync", "--auto"],
    ):
        assert desk.json(*words, status=1)["reason"] == "human_only"
    assert "onward_dev_" in at_terminal(desk, "devices", "add")


def test_under_a_relays_cap_a_sync_renews_what_the_phrase_needs(machine, tmp_path):
    desk, spare = machine("desk"), machine("spare")
    with Server(tmp_path / "capped", "--max-ttl", "10d") as relay:
        desk.env["ONWARD_RELAY"] = relay.url
        phrase = desk.json("devices", "recovery")["phrase"]
        six_days_pass = "UPDATE logs SET expires_at = expires_at - 6 * 86400000"
        in_database(relay, six_days_pass)
        reference = desk.note("Recent")
        desk.sync()
        in_database(relay, six_days_pass)
        spare.run("devices", "restore", phrase, "--relay", relay.url)
        assert reference in spare.listed()
