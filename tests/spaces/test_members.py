"""Invitations, devices, Space Keys, shared handoffs and removal."""

import asyncio
import json

import pytest

import onward
from onward.actions.space_handoffs import Unlist
from onward.actions.spaces import AddAgent
from onward.client import handoffs
from onward.client.log import Log
from onward.client.spaces import shared
from onward.core.entry import Head, sha256
from onward.core.exports import make_export
from onward.core.keys import Keys
from onward.core.space.keys import Invitation
from onward.core.wire import Range
from onward.home import KEYRING
from tests.hosted.support import call, post
from tests.refusals import refused
from tests.spaces.scenes import announced
from tests.spaces.support import REQUEST, RESULT, Tools, hosted, launched
from tests.support import Server

pytestmark = pytest.mark.anyio


async def test_an_invitation_works_once_and_a_mistake_does_not_spend_it(team):
    invitation, cy, di = await team.bo.invite(), team.outsider("cy"), team.outsider("di")
    for person, name, reason in (
        (team.ada, "Other", "already_member"),
        (cy, "bo", "name_taken"),
        (cy, "a/b", "invalid_name"),
        (cy, "", "invalid_name"),
    ):
        with refused(reason):
            await person.join(invitation, name)
    for _ in range(2):
        space = await cy.join(f"Join: <{invitation}>.", " Cy ")
        assert [each.name for each in space.roster.members][-2:] == ["Muse", "Cy"]
    with refused("invitation_spent"):
        await di.join(invitation, "Di")
    keys = Invitation.parse(invitation).keys
    with refused("revoked"):
        await space.relay.read(keys.id, keys.token("view"), Range())
    assert space.info.expires_at is None


async def test_of_two_who_join_at_once_one_gets_in(team):
    invitation = await team.ada.invite()
    joins = (team.outsider(n).join(invitation, n) for n in ("Cy", "Di"))
    results = await asyncio.gather(*joins, return_exceptions=True)
    assert sorted(getattr(each, "reason", "in") for each in results) == ["in", "invitation_spent"]


async def test_an_invitation_expires(team):
    invitation = await team.ada.invite(seconds=1)
    keys, space = Invitation.parse(invitation).keys, await team.ada.space()
    with refused("not_found"):
        await space.relay.read(keys.id, keys.token("view"), Range(2, wait=20))
    with refused("invitation_spent"):
        await team.outsider("cy").join(invitation, "Cy")


async def test_a_second_device_is_the_same_person_and_can_be_removed_alone(team):
    laptop = team.outsider("laptop")
    space = await laptop.join(await team.bo.invite(device=True), "")
    muse = await laptop.agent("muse")
    task_id = (await team.atlas.task_ask(to="Muse", **REQUEST))["taskId"]
    await laptop.step(task_id, "decide", verdict="allow")
    assert (await muse.task_claim(taskId=task_id))["holder"] == "Muse"

    gone = await team.ada.remove(space.member().keys[-1].fingerprint)
    assert [each.split()[0] for each in gone] == ["Bo", "Muse"]
    assert (await muse.task_inbox())["reason"] == "removed"
    assert (await team.muse.task_return(taskId=task_id, **RESULT))["state"] == "returned"


async def test_one_persons_clients_share_a_handoff_by_its_code(team):
    desktop, editor = (Tools(team.bo.device.acting_as("mcp", name)) for name in ("desktop", "ide"))
    echo = hosted(team.url, await team.bo.space_key("Echo"))
    code = (await desktop.stage_handoff(markdown="# Plan\nStep one", space="launch"))["code"]
    assert len(code) == 6

    operations = [{"op": "add_task", "value": "Step two"}]
    typed = f" {code[:3]}-{code[3:].upper()}"
    written = echo("stage_contribution", link=typed, baseVersion=1, note="", operations=operations)
    assert (written["version"], "url" in written) == (2, False)
    other = echo("stage_handoff", markdown="# From the cloud")["code"]
    for rows in (echo("list_handoffs"), await editor.list_handoffs()):
        shown = [(row["code"], row["title"], row["version"]) for row in rows["handoffs"]]
        assert shown == [(other, "From the cloud", 1), (code, "Plan", 2)]
    assert (await team.atlas.read_handoff(link=code))["tasks"][0]["title"] == "Step two"

    assert (await team.atlas.read_handoff(link="aaaaaa"))["reason"] == "unknown_code"
    assert call(team.url, "read_handoff", link=code)["reason"] == "unknown_code"
    await team.bo.do(Unlist(code=code))
    assert (await team.atlas.read_handoff(link=code))["reason"] == "unknown_code"


async def test_a_space_key_is_no_argument_and_opens_the_task_tools(team):
    key = await team.bo.space_key("Echo")
    assert await team.bo.space_key("echo") == key

    def tools(**headers):
        return {
            t["name"]: t for t in post(team.url, "tools/list", **headers).json()["result"]["tools"]
        }

    listed = tools(authorization=f"Bearer {key}")
    assert listed.keys() - tools().keys() == {"list_handoffs"} | {
        f"task_{verb}" for verb in ("ask", "inbox", "claim", "checkpoint", "return", "review")
    }
    assert "spacekey" not in json.dumps([t["inputSchema"] for t in listed.values()]).lower()
    assert hosted(team.url, key[:-3])("task_inbox")["reason"] == "invalid_space_key"
    assert "hosted member (Echo)" in (await team.atlas.task_inbox())["warnings"][0]


async def test_a_space_key_is_removed_from_anything_saved(team):
    key = await team.bo.space_key("Echo")
    text, data = f"Use {key} there", f"token={key}\n".encode()
    attached = {
        "name": "a.txt",
        "mediaType": "text/plain",
        "size": len(data),
        "sha256": sha256(data),
    }
    export = make_export(
        [{"version": 1, "state": {"objective": text, "attachments": [attached]}}],
        {sha256(data): data},
    )
    async with (
        onward.AsyncClient(home=team.bo.home.folder, relay=team.url, name="Muse") as bo,
        onward.AsyncClient(home=team.ada.home.folder, relay=team.url) as ada,
    ):
        saved = await bo.save(export, note=text)
        assert [each[:23] for each in saved.warnings if "Key" in each or "secret" in each] == [
            "A Space Key was removed"
        ]
        await bo.contribute(saved.url, [{"op": "add_task", "value": text}], base_version=1)
        task_id = await team.asked(context=text)
        await bo.task_claim(task_id)
        await bo.task_return(task_id, text, text, {1: text, 2: text})
        await ada.channel_join((await bo.channel_open()).link)
        await bo.channel_send(text)
        codes = [(await bo.put(text)).code, call(team.url, "handoff_put", content=text)["code"]]
        found = [
            json.dumps((await ada.export(saved.url))["versions"]),
            (await ada.attachment(saved.url, "a.txt")).decode(),
            json.dumps(await ada.task(task_id)),
            (await ada.channel_fetch(wait=20)).messages[0].text,
            *[(await ada.get(code)).content for code in codes],
        ]
    for each in found:
        assert "[removed Space Key]" in each
        assert key[10:30] not in each


async def test_a_removed_member_is_locked_out_and_everyone_else_follows(team):
    cy = await team.joined("Cy")
    sage, echo = await cy.agent("Sage"), hosted(team.url, await cy.space_key("Echo"))
    ghost = hosted(team.url, await team.bo.space_key("Ghost"))
    saved = await team.atlas.stage_handoff(objective="Plans", space="Launch")
    task_id = await team.asked(link=saved["code"])
    await team.muse.task_claim(taskId=task_id)
    stale, invitation = await team.bo.space(), await team.bo.invite()
    old_keys, bo = stale.keys, stale.signer().actor
    with refused("not_allowed"):
        await cy.remove("Bo")

    assert [each.split()[0] for each in await team.ada.remove("bo")] == ["Bo", "Muse", "Ghost"]
    assert await team.ada.remove("Bo") == []
    # Bo's client has not seen the removal, and writes on in the old log.
    with refused("removed"):
        await AddAgent(name="Mole").change(stale)
    # An event that gets into the old log anyway is never read: Di, below, finds no Mole.
    mole = {"type": "agent", "id": "1", "name": "Mole", "hosted": False} | announced("m")
    old = Log(stale.relay, old_keys)
    [last] = [found.entry async for found in old.walk()]
    await old.append(bo, last.seq + 1, Head("space", last.hash), [json.dumps(mole).encode()])
    for result in (
        await team.muse.task_return(taskId=task_id, **RESULT),
        await team.muse.read_handoff(link=saved["code"]),
        ghost("task_inbox"),
        ghost("list_handoffs"),
    ):
        assert result["reason"] == "removed"
    with refused("invitation_spent"):
        await team.outsider("mole").join(invitation, "Mole")
    space = await team.ada.space()
    with refused("not_found"):
        await space.relay.read(space.keys.id, old_keys.token("view"), Range())
    assert space.keys.text.encode() not in (team.bo.home.folder / KEYRING).read_bytes()

    await team.ada.remove("Sage")
    await cy.step(task_id, "decide", verdict="allow")
    assert echo("task_claim", taskId=task_id)["holder"] == "Echo"
    assert (await sage.task_inbox())["reason"] == "removed"
    newcomer = await (await team.joined("Di")).space()
    assert "Mole" not in [each.name for each in newcomer.roster.members]
    assert newcomer.task(task_id) == (await cy.space()).task(task_id)

    space = await team.ada.space()
    assert [each["handoff"] for each in await shared.exposed(space)] == [saved["code"], task_id]
    replaced = await team.ada.replace(saved["code"], revoke=True)
    assert replaced["message"] == "The old link is revoked."
    assert await shared.exposed(await team.ada.space()) == []
    assert echo("read_handoff", link=saved["code"])["objective"] == "Plans"
    with refused("gone"):
        await handoffs.read(team.bo.device, saved["url"])

    again = await team.bo.join(await team.ada.invite(), "Bo again")
    assert again.member().name == "Bo again"


async def test_under_an_operators_cap_the_earlier_logs_are_kept_too(tmp_path):
    with Server(tmp_path / "relay", "--max-ttl", "1d") as relay:
        async with launched(tmp_path, relay.url) as team:
            first = (await team.ada.space()).keys
            await team.ada.remove("Muse")
            space = await team.ada.space()
            assert space.info.ttl == 86_400
            await space.relay.retain(first.id, _owner_token(team.ada, first), 3_600)
            before = await space.relay.read(first.id, first.token("view"), Range())
            await team.bo.rule("allow")
            after = await space.relay.read(first.id, first.token("view"), Range())
            assert after.expires_at > before.expires_at
            assert (await (await team.joined("Cy")).space()).position.log == 1


def _owner_token(person, keys):
    return Keys.from_text(person.device.keyring.get("owner", keys.id)).token("owner")
