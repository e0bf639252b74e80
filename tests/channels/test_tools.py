"""The five tools, through the MCP SDK's client on stdio and on /mcp."""

import pytest

from tests.channels.support import pair, texts, wrong
from tests.mcp_agent import hosted_agent, stdio_agent
from tests.refusals import refused
from tests.support import Home
from tests.terminal import at_terminal

pytestmark = pytest.mark.anyio

NAMES = {f"channel_{verb}" for verb in ("open", "join", "send", "fetch", "close")}


async def descriptions(agent):
    listed = (await agent.client.list_tools()).tools
    return {tool.name: tool.description for tool in listed if tool.name in NAMES}


async def test_a_local_agent_and_a_hosted_one(tmp_path, relay):
    home = Home(tmp_path / "local", ONWARD_RELAY=relay.url)
    async with stdio_agent(home) as local, hosted_agent(relay.url) as hosted:
        here, there = await descriptions(local), await descriptions(hosted)
        assert here.keys() == there.keys() == NAMES
        assert all("prefer the local client" in text for text in there.values())
        for each in here, there:
            assert "only with the person's approval" in each["channel_send"]
            assert "only when the person asks" in each["channel_fetch"]

        opened = await local.channel_open()
        assert "key" not in opened and "gate is off" in opened["warnings"][-1]
        joined = await hosted.channel_join(code=opened["code"])
        key = joined["key"]
        assert not joined.get("peerHosted") and "gate" not in str(joined["warnings"])
        await hosted.channel_send(key=key, text="from the cloud")
        fetched = await local.channel_fetch()
        assert fetched["messages"][0]["text"] == "from the cloud"
        assert fetched["peerHosted"] and "hosted" in fetched["warnings"][0]

        assert (await local.channel_send(text="from the desk"))["seq"] == 1
        for arguments, count in ({"peek": True}, 1), ({}, 1), ({}, 0), ({"after": 0}, 1):
            assert len((await hosted.channel_fetch(key=key, **arguments))["messages"]) == count
        assert (await local.channel_fetch())["peerRead"] == 1
        assert (await hosted.channel_fetch(key=key[:-2]))["reason"] == "invalid_key"
        assert (await local.channel_close())["status"] == "done"
        assert (await hosted.channel_fetch(key=key))["reason"] == "closed"
    assert b"from the cloud" not in relay.stored_bytes()
    assert key.encode() not in relay.stored_bytes()


async def test_a_hosted_opener_needs_only_its_key(relay, ben):
    async with hosted_agent(relay.url) as hosted:
        opened = await hosted.channel_open()
        key = opened["key"]
        assert (await hosted.channel_fetch(key=key))["state"] == "waiting"
        assert (await hosted.channel_send(key=key, text="early"))["reason"] == "not_paired"
        assert ben.channel_join(opened["link"]).peer_hosted
        sent = [await hosted.channel_send(key=key, text="once", requestId="1") for _ in range(2)]
        assert [each["seq"] for each in sent] == [1, 1]
        assert texts(ben.channel_fetch()) == ["once"]
        assert (await hosted.channel_join(code=opened["code"]))["reason"] == "not_found_or_expired"
        elsewhere = opened["link"].replace(relay.url, "https://relay.invalid")
        assert (await hosted.channel_join(code=elsewhere))["reason"] == "other_relay"
        await hosted.channel_close(key=key)
    with refused("closed"):
        ben.channel_fetch()


async def test_a_wrong_code_between_hosted_sides(relay):
    async with hosted_agent(relay.url) as hosted:
        opened = await hosted.channel_open()
        joined = await hosted.channel_join(code=wrong(opened["code"]))
        for side in opened, joined, opened, joined:
            assert (await hosted.channel_fetch(key=side["key"]))["reason"] == "pairing_failed"


@pytest.mark.parametrize("peek", [False, True])
async def test_long_messages_come_in_parts_that_fit_a_result(relay, ann, peek):
    sent = ["short", '支払い "🧾"\n' * 1_500, *(f"{number} " * 300 for number in range(12))]
    async with hosted_agent(relay.url) as hosted:
        key = (await hosted.channel_join(code=ann.channel_open().code))["key"]
        for text in sent:
            ann.channel_send(text)
        got, page = {}, {"more": True}
        while page["more"]:
            place = {"after": page.get("nextAfter"), "offset": page.get("nextOffset")}
            page = await hosted.channel_fetch(key=key, peek=peek, **place)
            for message in page["messages"]:
                assert message.get("offset", 0) == len(got.setdefault(message["seq"], ""))
                got[message["seq"]] += message["text"]
    assert list(got.values()) == sent
    assert ann.channels()[0].peer_read == (0 if peek else len(sent))


async def test_the_gate_holds_a_message_until_a_person_approves_its_text(tmp_path, ann, ben):
    pair(ann, ben, "work")
    home = Home(tmp_path / "ann")
    async with stdio_agent(home) as agent:
        await agent.handback_settings(requireApproval=True)
        held = await agent.channel_send(text="approved words")
        assert (held["status"], texts(ben.channel_fetch())) == ("pending", [])
        assert (await agent.channel_send(text="rejected words"))["status"] == "pending"
        assert (await agent.channel_close())["status"] == "pending"
        shown = at_terminal(home, "approve", typed="y\nn\nn\n")
        assert "channel “work”" in shown and "approved words" in shown
        assert (await agent.get_handoff_receipt(receiptId=held["receiptId"]))["seq"] == 1
    assert texts(ben.channel_fetch()) == ["approved words"]
