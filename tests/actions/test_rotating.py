"""Replacing a leaked link."""

import itertools

import pytest

from onward import Client
from onward.actions import gate
from onward.actions.contributing import Contribute
from onward.actions.handoffs import Create
from onward.actions.revoking import Revoke
from onward.actions.rotating import Rotate
from onward.actions.settings import Configure
from onward.client import handoffs
from onward.client.keyring import Keyring
from onward.client.listing import listing
from onward.core.entry import sha256
from tests.refusals import refused
from tests.support import Server

pytestmark = pytest.mark.anyio

FILE = {"name": "a.txt", "mediaType": "text/plain", "size": 5, "sha256": sha256(b"Hello")}


async def add(person, url, base):
    operations = [{"op": "set_summary", "value": f"After {base}"}]
    await person.do(Contribute(link=url, base_version=base, note="Step", operations=operations))


async def leaked(team):
    state = {"objective": "Ship", "attachments": [FILE]}
    url = (await team.ada.do(Create(state=state, attachments=(b"Hello",))))["url"]
    await add(team.bo, url, 1)
    await add(team.ada, url, 2)
    return url


async def content(person, url):
    exported = await handoffs.export(person.device, url)
    versions = [(each["version"], each["time"], each["state"]) for each in exported["versions"]]
    return versions, exported["attachments"]


@pytest.mark.parametrize("up_to", [None, 2])
async def test_the_history_moves_and_the_old_link_dies(team, up_to):
    url = await leaked(team)
    versions, attachments = await content(team.ada, url)
    theirs = (await handoffs.history(team.ada.device, url))[1]
    new = (await team.ada.do(Rotate(link=url, up_to=up_to)))["url"]

    with refused("gone"):
        await handoffs.read(team.bo.device, url)
    assert url.partition("#")[2].encode() not in (team.ada.home.folder / "keyring").read_bytes()
    assert await content(team.bo, new) == (versions[:up_to], attachments)
    again = (await handoffs.history(team.bo.device, new))[1]
    assert again.fingerprint in team.ada.device.signers
    assert again.seal != theirs.seal
    assert all(each in again.note for each in ("Step", theirs.fingerprint, theirs.seal))
    await add(team.bo, new, up_to or 3)
    assert (await team.ada.do(Revoke(target=new)))["status"] == "done"


async def test_a_refused_rotation_changes_nothing(team):
    url = await leaked(team)
    with refused("not_owner"):
        await team.bo.do(Rotate(link=url))
    for version in 0, 4:
        with refused("unknown_version"):
            await team.ada.do(Rotate(link=url, up_to=version))
    assert (await handoffs.read(team.bo.device, url)).version == 3


async def test_a_held_rotation_loses_no_version_that_came_while_it_waited(team):
    url = await leaked(team)
    await team.ada.do(Configure(require_approval=True))
    held = await gate.submit(team.atlas.device, Rotate(link=url))
    assert "3 versions" in gate.held(team.ada.device)[0].preview
    await add(team.bo, url, 3)
    assert (await gate.decide(team.ada.device, held["receiptId"], "approve"))[
        "reason"
    ] == "stale_base"
    held = await gate.submit(team.atlas.device, Rotate(link=url))
    assert (await handoffs.read(team.bo.device, url)).version == 4
    assert (await gate.decide(team.ada.device, held["receiptId"], "approve"))["version"] == 4


class Killed(BaseException):
    pass


@pytest.mark.parametrize("up_to", [None, 2])
@pytest.mark.slow
async def test_cut_off_at_any_write_a_repeat_ends_with_one_whole_handoff(team, monkeypatch, up_to):
    device = team.ada.device
    relay = type((await device.relays.at(team.url))[1])
    writes = [(relay, "create"), (relay, "append"), (relay, "delete")]
    writes += [(Keyring, "put"), (Keyring, "delete")]
    for cut in itertools.count():
        url, calls = await leaked(team), itertools.count()
        versions, attachments = await content(team.ada, url)

        def or_die(write, calls=calls, cut=cut):
            def call(*arguments):
                if next(calls) == cut:
                    raise Killed
                return write(*arguments)

            return call

        with monkeypatch.context() as patch:
            for owner, name in writes:
                patch.setattr(owner, name, or_die(getattr(owner, name)))
            try:
                await team.ada.do(Rotate(link=url))
                break
            except Killed:
                pass
        new = await team.ada.do(Rotate(link=url, up_to=up_to))
        kept = None if new.get("duplicate") else up_to
        assert await content(team.bo, new["url"]) == (versions[:kept], attachments)
        with refused("gone"):
            await handoffs.read(team.bo.device, url)
        listed = [each.reference for each in await listing(device)]
        assert up_to or listed == [new["reference"]]
        for each in listed:
            await team.ada.do(Revoke(target=each))
    assert cut > 8


def test_the_command_repeats_by_reference_and_names_a_copy_that_still_opens(home, tmp_path):
    with Server(tmp_path / "relay") as relay, Client(home=home.folder) as client:
        old = client.save({"objective": "Ship"})
        copy = client.copy(old.url, relay.url)
        first = home.run("rotate", old.reference)
        assert "#" not in first.stdout
        assert f"onward revoke {copy.reference}" in first.stderr
        assert home.run("rotate", old.reference).stdout == first.stdout
        assert client.rotate(old.url).url == client.link(first.stdout)
