"""A revoked link's key leaves the keyring's file."""

import pytest

from onward import Client
from onward.actions import gate
from onward.actions.handoffs import Create
from onward.actions.revoking import Forget, Revoke
from onward.actions.settings import Configure
from onward.actions.transfer import SendLink
from onward.client.known import owner_keys
from onward.core.links import parse_link
from onward.core.revoke_keys import revoke_key_of
from tests.refusals import refused
from tests.support import Server

pytestmark = pytest.mark.anyio


def stored(person):
    return (person.home.folder / "keyring").read_bytes().decode(errors="replace")


def spellings(person, url):
    owner = owner_keys(person.device.keyring, parse_link(url))
    return [owner.secret.hex(), *(owner.at(level).text for level in ("owner", "edit", "view"))]


@pytest.mark.parametrize("by", ["url", "reference", "revoke key"])
async def test_nothing_that_gives_the_key_stays_in_the_file(team, by):
    ada, atlas = team.ada, team.atlas
    made = await atlas.stage_handoff(objective="Ship", requestId="once")
    url, operations = made["url"], [{"op": "set_summary", "value": "Half done"}]
    await atlas.stage_contribution(link=url, baseVersion=1, note="", operations=operations)
    await ada.do(SendLink(link=url, view_only=True))
    await ada.do(Configure(require_approval=True))
    held = await atlas.stage_contribution(link=url, baseVersion=2, note="n", operations=operations)
    secrets = spellings(ada, url)
    assert sum(each in stored(ada) for each in secrets) == 3

    key = revoke_key_of(owner_keys(ada.device.keyring, parse_link(url)))
    revoking = await atlas.handoff_revoke(revoke_key=made.get(by, key))
    assert revoking["status"] == "pending"
    assert (await gate.decide(ada.device, revoking["receiptId"], "approve"))["status"] == "done"

    assert not [each for each in secrets if each in stored(ada)]
    assert (await atlas.read_handoff(link=url))["reason"] == "gone"
    assert (await atlas.get_handoff_receipt(receiptId=held["receiptId"]))["reason"] == "gone"
    again = await atlas.stage_handoff(objective="Ship", requestId="once")
    assert "url" not in again
    assert "revoked" in again["message"]


async def test_a_forgotten_link_leaves_the_receipts_and_can_still_be_revoked(team):
    url = (await team.ada.do(Create(state={"objective": "Ship"})))["url"]
    await team.ada.do(Forget(link=url))
    assert url.partition("#")[2] not in stored(team.ada)
    assert (await team.ada.do(Revoke(target=url)))["status"] == "done"


async def test_a_revoked_code_leaves_the_receipts(team):
    made = await team.atlas.handoff_put(content="Text")
    await team.atlas.handoff_revoke(revoke_key=made["revoke_key"])
    assert made["code"] not in stored(team.ada)
    assert made["revoke_key"] not in stored(team.ada)


def test_the_owner_can_still_revoke_a_copy_that_someone_else_made(tmp_path, server):
    owner, other = (Client(home=tmp_path / name, relay=server.url) for name in ("owner", "other"))
    with owner, other, Server(tmp_path / "elsewhere") as elsewhere:
        link = owner.save({"objective": "Ship"}).url
        copy = other.copy(link, elsewhere.url).url
        owner.revoke(link)
        with refused("not_owner"):
            other.revoke(copy)
        assert owner.revoke(copy).status == "done"
