"""The gate performs exactly what was previewed, or refuses."""

import json
import re

import pytest

from onward import AsyncClient, Client
from onward.actions import gate, receipts
from onward.actions.contributing import Contribute
from onward.actions.copies import Copy
from onward.actions.documents import Capture
from onward.actions.handoffs import Create
from onward.actions.settings import Configure
from onward.actions.sharing import Share
from onward.actions.transfer import SendLink
from onward.client import handoffs
from onward.client.channels import records
from onward.client.device import Device
from onward.client.listing import listing
from onward.core import secrets
from onward.core.text import iso_time
from tests.refusals import refused
from tests.spaces.support import REQUEST, RESULT
from tests.support import ROOT

pytestmark = pytest.mark.anyio

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
GATE_ON = Configure(require_approval=True)


async def saved(person, objective="Ship"):
    return (await person.do(Create(state={"objective": objective})))["url"]


async def advance(person, link, base=1):
    operations = [{"op": "set_summary", "value": f"After version {base}"}]
    return await person.do(Contribute(link=link, base_version=base, note="", operations=operations))


async def approve(person):
    [waiting] = await gate.for_review(person.device)
    return waiting.preview, await gate.decide(person.device, waiting.receipt_id, "approve")


@pytest.mark.parametrize("verdict", ["accept", "verify", "challenge"])
async def test_a_verdict_never_goes_to_a_result_that_came_after_its_preview(team, verdict):
    task_id = await team.asked()
    await team.muse.task_claim(taskId=task_id)
    await team.muse.task_return(taskId=task_id, **RESULT)
    await team.ada.do(GATE_ON)
    held = await team.atlas.task_review(taskId=task_id, verdict=verdict, reason="Read it")
    assert held["status"] == "pending"

    await team.bo.step(task_id, "challenge", reason="Too long")
    await team.muse.task_claim(taskId=task_id)
    await team.muse.task_return(taskId=task_id, **RESULT | {"summary": "Unseen"})

    assert (await approve(team.ada))[1]["status"] == "refused"
    task = await team.atlas.task_inbox(taskId=task_id)
    assert (task["state"], task["result"]["number"]) == ("returned", 2)
    assert [each["by"] for each in task["reviews"]] == ["Bo"]


async def test_an_ask_shares_the_version_and_keeps_the_deadline_that_were_previewed(team):
    link = await saved(team.ada)
    await team.ada.do(GATE_ON)
    await team.atlas.task_ask(to="Muse", link=link, deadline="2h", **REQUEST)
    await advance(team.ada, link)
    [waiting] = gate.held(team.ada.device)

    preview, asked = await approve(team.ada)
    task = (await team.ada.space()).task(asked["taskId"])
    assert "(version 1)" in preview
    assert task.packet.handoff.version == 1
    assert task.deadline == waiting.write["deadlineAt"]
    assert iso_time(task.deadline) in preview


async def test_a_copy_takes_only_the_versions_that_were_previewed(tmp_path, server):
    person = Device.open("human", home=tmp_path)
    link = (await gate.submit(person, Create(state={"objective": "Ship"})))["url"]
    await gate.submit(person, GATE_ON)
    held = await gate.submit(person.acting_as("cli", ""), Copy(link=link, relay=server.url))
    private = [{"op": "set_summary", "value": "For this machine only"}]
    await gate.submit(person, Contribute(link=link, base_version=1, note="", operations=private))

    copied = await gate.decide(person, held["receiptId"], "approve")
    assert (await handoffs.read(person, copied["url"])).current_version == 1
    await person.aclose()


async def test_a_link_that_was_previewed_as_view_only_is_sent_as_view_only(team):
    link = await saved(team.ada)
    view = await handoffs.link_to(team.ada.device, link, view_only=True)
    await handoffs.read(team.bo.device, view.url)
    [listed] = await listing(team.bo.device)
    await team.bo.do(GATE_ON)
    await gate.submit(team.muse.device, SendLink(link=listed.reference))
    await handoffs.read(team.bo.device, link)

    assert "view link" in (await approve(team.bo))[0]
    assert [each.carries for each in records.recall_all(team.bo.device.keyring)] == [view.url]


async def test_a_save_keeps_the_relay_and_retention_that_were_previewed(team):
    await team.ada.do(GATE_ON)
    await team.atlas.stage_handoff(objective="Ship")
    await team.ada.do(Configure(retention="never"))
    preview, made = await approve(team.ada)
    assert "kept for 7 days" in preview
    assert made["expiresAt"] != "never"


async def test_with_the_gate_on_no_tool_changes_the_default_retention(team):
    both = await team.atlas.handback_settings(retentionDays=3, requireApproval=True)
    assert both["settings"] == {"retentionDays": 3, "requireApproval": True}
    assert (await team.atlas.handback_settings(retentionDays=0))["reason"] == "human_only"
    assert await team.atlas.handback_settings(retentionDays=3, requireApproval=True) == both
    with refused("human_only"):
        await gate.submit(team.atlas.device, Configure(name="Someone else"))


def session(folder, text="Ship"):
    folder.mkdir(exist_ok=True)
    prompt = {"type": "user", "uuid": "1", "sessionId": folder.name, "cwd": str(folder)}
    transcript = folder / "session.jsonl"
    transcript.write_text(json.dumps(prompt | {"message": {"role": "user", "content": text}}))
    return transcript


async def test_a_capture_that_was_previewed_as_nothing_new_writes_nothing(team, tmp_path):
    path = str(session(tmp_path / "one"))
    link = (await team.ada.do(Capture(path=path)))["url"]
    await team.ada.do(GATE_ON)
    await gate.submit(team.atlas.device, Capture(path=path, to=link))
    [request] = (await handoffs.read(team.ada.device, link)).state["requests"]
    drop = [{"op": "remove_request", "value": request["id"]}]
    await team.ada.do(Contribute(link=link, base_version=1, note="", operations=drop))

    assert "no version" in (await approve(team.ada))[0]
    assert (await handoffs.read(team.ada.device, link)).version == 2


async def test_a_capture_is_not_merged_again_after_its_preview(team, tmp_path):
    link = await saved(team.ada)
    await team.ada.do(GATE_ON)
    await gate.submit(team.atlas.device, Capture(path=str(session(tmp_path / "one")), to=link))
    await team.ada.do(Capture(path=str(session(tmp_path / "two", "Other work")), to=link))
    assert (await approve(team.ada))[1]["reason"] == "stale_base"


async def test_a_request_id_of_another_project_is_no_repeat(team, tmp_path, monkeypatch):
    links = []
    for name in ("one", "two", "two"):
        monkeypatch.chdir(session(tmp_path / name).parent)
        links.append((await team.ada.do(Capture(path="session.jsonl", request_id="1")))["url"])
    assert links[0] != links[1] == links[2]


async def test_every_write_is_searched_for_secrets_once(team, tmp_path, monkeypatch):
    transcript = session(tmp_path / "project")
    link, atlas, text = await saved(team.ada), team.atlas, f"Use {TOKEN}"
    await team.muse.channel_join(code=(await atlas.channel_open())["link"])
    task_id = await team.asked()
    await team.muse.task_claim(taskId=task_id)
    operations = [{"op": "set_summary", "value": text}]
    writes = [
        lambda: atlas.stage_handoff(objective=text),
        lambda: atlas.stage_handoff(objective="Ship", note=text, space="Launch"),
        lambda: atlas.stage_contribution(link=link, baseVersion=1, note="", operations=operations),
        lambda: team.ada.do(Capture(path=str(transcript), note=text)),
        lambda: team.ada.do(Capture(path=str(transcript), note=text, to=link)),
        lambda: atlas.handoff_put(content=text),
        lambda: atlas.channel_send(text=text),
        lambda: atlas.task_ask(to="Muse", context=text, **REQUEST),
        lambda: team.muse.task_checkpoint(taskId=task_id, progress=text),
        lambda: team.muse.task_review(taskId=task_id, verdict="decline", reason=text),
    ]
    searches, search = [], secrets.warnings
    monkeypatch.setattr(secrets, "warnings", lambda texts: searches.append(1) or search(texts))
    for number, write in enumerate(writes, 1):
        warnings = (await write())["warnings"]
        assert sum("GitHub token" in each for each in warnings) == 1, number
        assert len(searches) == number


async def test_the_action_in_the_manual_is_gated_with_no_other_change(tmp_path):
    manual = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    names = {"__name__": __name__}
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names)
    [kind] = [each for each in names.values() if getattr(each, "kind", "") == "comment"]
    person = Device.open("human", home=tmp_path)
    link = (await gate.submit(person, Create(state={"objective": "Ship"})))["url"]
    await gate.submit(person, GATE_ON)

    held = await gate.submit(person.acting_as("mcp", "Atlas"), kind(link=link, text=f"Use {TOKEN}"))
    assert "GitHub token" in held["warnings"][0]
    assert TOKEN in gate.held(person)[0].preview
    assert (await gate.decide(person, held["receiptId"], "approve"))["version"] == 2
    await person.aclose()


async def test_a_held_write_of_a_newer_kind_says_to_upgrade_and_stays(team):
    await team.ada.do(GATE_ON)
    receipt_id = (await team.atlas.handoff_put(content="Text"))["receiptId"]
    keyring = team.ada.device.keyring
    keyring.put("held", receipt_id, keyring.get("held", receipt_id) | {"kind": "teleport"})
    with refused("newer_format"):
        await gate.decide(team.ada.device, receipt_id, "approve")
    assert receipts.find(keyring, receipt_id)["status"] == "pending"


def test_no_two_plans_are_stored_under_one_kind():
    source = "".join(path.read_text() for path in (ROOT / "src/onward/actions").glob("*.py"))
    kinds = re.findall(r'^    kind = "(\w+)"', source, re.M)
    assert len(kinds) == len(set(kinds)) >= 14


async def test_the_same_call_waits_again_if_it_now_means_something_else(team):
    link, script = await saved(team.ada), team.ada.device.acting_as("cli", "")
    await team.ada.do(GATE_ON)
    action = Share(link=link, sections=["objective", "summary"])
    first = await gate.submit(script, action)
    assert await gate.submit(script, action) == first

    await advance(team.ada, link)
    assert (await gate.submit(script, action))["receiptId"] != first["receiptId"]
    previews = [each.preview for each in gate.held(script)]
    assert ["After version 1" in each for each in previews] == [False, True]


async def test_a_repeat_waits_once_though_its_ids_and_deadline_are_new(team):
    task_id = await team.asked()
    await team.ada.do(GATE_ON)
    for _ in range(2):
        await team.atlas.stage_handoff(objective="Ship", tasks=[{"title": "Write tests"}])
        await team.atlas.task_ask(to="anyone", deadline="2h", **REQUEST)
        await team.atlas.task_review(taskId=task_id, verdict="deadline", deadline="2h")
    assert [each.kind for each in gate.held(team.ada.device)] == ["create", "task_ask", "task_step"]


async def test_a_slow_twin_of_a_call_never_replaces_the_plan_that_was_shown(team):
    link, script = await saved(team.ada), team.ada.device.acting_as("cli", "")
    await team.ada.do(GATE_ON)
    action, shown = Share(link=link, sections=["objective", "summary"], request_id="once"), []

    async def overtaken(_plan):
        await advance(team.ada, link)
        await gate.submit(script, action)
        shown.extend(gate.held(script))

    await gate.submit(script, action, overtaken)
    assert gate.held(script) == shown


async def test_a_request_id_counts_apart_on_each_relay(tmp_path, server):
    with Client(home=tmp_path) as here, Client(home=tmp_path, relay=server.url) as there:
        here.save({"objective": "Ship"}, request_id="nightly")
        assert there.save({"objective": "Ship"}, request_id="nightly").url.startswith(server.url)


async def test_a_secret_is_found_in_a_tuple_as_in_a_list(team):
    async with AsyncClient(home=team.ada.home.folder) as client:
        asked = await client.task_ask("Muse", "Ship", deliverable="code", done_when=(TOKEN,))
    assert "GitHub token" in asked.warnings[0]


async def test_a_capture_waits_once_until_its_transcript_grows(team, tmp_path):
    transcript, script = tmp_path / "session.jsonl", team.ada.device.acting_as("cli", "")
    await team.ada.do(GATE_ON)
    for number, words in enumerate(["Ship", "Test it first"], 1):
        prompt = {"type": "user", "uuid": str(number), "sessionId": "s", "cwd": str(tmp_path)}
        with transcript.open("a") as file:
            print(json.dumps(prompt | {"message": {"role": "user", "content": words}}), file=file)
        for _ in range(2):
            await gate.submit(script, Capture(path=str(transcript)))
        assert len(gate.held(script)) == number


async def test_a_request_id_counts_apart_on_each_channel(team):
    for _ in range(2):
        await team.muse.channel_join(code=(await team.atlas.channel_open())["link"])
        for _ in range(2):
            assert (await team.atlas.channel_send(text="Hello", requestId="1"))["seq"] == 1
        assert [each["text"] for each in (await team.muse.channel_fetch())["messages"]] == ["Hello"]
        await team.atlas.channel_close()
