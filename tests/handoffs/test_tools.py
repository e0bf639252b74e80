"""`onward mcp`, through the MCP SDK's client."""

import json

import jsonschema
import mcp_types as types
import pytest

from tests.mcp_agent import stdio_agent
from tests.support import NOTES
from tests.terminal import at_terminal

pytestmark = pytest.mark.anyio

SUMMARY = [{"op": "set_summary", "value": "Half done"}]


async def read_all(agent, **arguments):
    pages = [await agent.read_handoff(**arguments)]
    while "nextOffset" in pages[-1]:
        pages.append(await agent.read_handoff(**arguments, offset=pages[-1]["nextOffset"]))
    return pages


async def test_two_agents_hand_each_note_on_and_back(alice, bob):
    async with stdio_agent(alice, mode="legacy") as first, stdio_agent(bob) as second:
        assert (await first.get_handoff_receipt())["status"] == "none"
        for note in NOTES:
            text = note.read_bytes().decode()
            rules = [{"kind": "must", "text": "Keep the API"}]
            made = await first.stage_handoff(objective=note.stem, constraints=rules, markdown=text)
            assert (made["status"], made["version"], made["access"]) == ("created", 1, "edit")
            link = made["url"]
            assert (await first.get_handoff_receipt())["url"] == link

            pages = await read_all(second, link=f"<{link}>.")
            assert "".join(page.get("markdown", "") for page in pages) == text
            assert [key for key in pages[0] if key in ("objective", "constraints", "markdown")] == [
                "objective",
                "constraints",
                "markdown",
            ]
            assert all(page["remaining"] == ["markdown"] for page in pages[:-1])
            call = {"link": link, "baseVersion": 1, "note": "Went on", "operations": SUMMARY}
            assert (await second.stage_contribution(**call))["version"] == 2
            assert (await second.stage_contribution(**call))["duplicate"]

            back = await first.read_handoff(link=link, sections=["summary"])
            assert (back["summary"], back["currentVersion"]) == ("Half done", 2)
            assert "objective" not in back
            history = await first.get_handoff_history(link=link)
            assert [each["origin"] for each in history["versions"]] == ["mcp", "mcp"]

        listed = (await second.list_handoffs())["handoffs"]
        assert [each["title"] for each in listed] == [note.stem for note in reversed(NOTES)]
        assert link.partition("#")[2] not in json.dumps(listed)
        by_reference = call | {"link": listed[0]["reference"], "baseVersion": 2}
        written = await second.stage_contribution(**by_reference)
        assert (written["version"], written.get("url")) == (3, None)


async def test_every_tool_has_flat_schemas_and_refusals_are_values(home):
    async with stdio_agent(home) as agent:
        tools = (await agent.client.list_tools()).tools
        for tool in tools:
            for schema in (tool.input_schema, tool.output_schema):
                jsonschema.Draft202012Validator.check_schema(schema)
                text = json.dumps(schema)
                assert schema["type"] == "object"
                assert not [w for w in ("$ref", "$defs", "anyOf", "oneOf") if f'"{w}"' in text]
                assert text.count('"type": "array"') == text.count('"items": {')
            unknown = await getattr(agent, tool.name)(nonsense=1)
            assert any(each.startswith("nonsense:") for each in unknown["problems"])
        readers = {tool.name for tool in tools if tool.annotations.read_only_hint}
        assert readers >= {"read_handoff", "get_handoff_history", "list_handoffs"}
        assert not readers & {"stage_handoff", "stage_contribution", "handback_settings"}

        bad = await agent.stage_handoff(objective=5, tasks=[{"status": "later"}], summry="x")
        fields = sorted(each.partition(":")[0] for each in bad["problems"])
        assert fields == ["objective", "summry", "tasks[0].status", "tasks[0].title"]

        as_strings = {"objective": "Ship", "tasks": '[{"title": "Test"}]', "requestId": "one"}
        made = await agent.stage_handoff(**as_strings)
        assert (await agent.stage_handoff(**as_strings))["url"] == made["url"]
        assert (await agent.read_handoff(link=made["url"]))["tasks"][0]["title"] == "Test"


async def test_a_long_list_pages_on_its_own_version_while_others_write(home):
    tasks = [{"title": f"{index} {'😀' * (index * 7 % 90)}"} for index in range(499)]
    tasks.append({"title": "😀" * 4_000})
    async with stdio_agent(home) as agent:
        link = (await agent.stage_handoff(objective="Many", tasks=tasks))["url"]
        first = await agent.read_handoff(link=link, sections=["tasks"])
        removal = [{"op": "remove_task", "value": tasks[0]["title"]}]
        await agent.stage_contribution(link=link, baseVersion=1, note="", operations=removal)
        titles, page = {}, first
        while True:
            for task in page["tasks"]:
                titles[task["id"]] = titles.get(task["id"], "") + task["title"]
            if "nextOffset" not in page:
                break
            page = await agent.read_handoff(
                link=link, sections=["tasks"], offset=page["nextOffset"]
            )
    assert list(titles.values()) == [task["title"] for task in tasks]
    assert (page["version"], page["currentVersion"]) == (1, 2)


async def test_the_gate_holds_writes_over_a_restart_until_a_person_decides(home):
    async with stdio_agent(home) as agent:
        await agent.handback_settings(requireApproval=True)
        lowered = await agent.handback_settings(requireApproval=False, retentionDays=1)
        assert lowered["reason"] == "human_only"
        settings = (await agent.handback_settings())["settings"]
        assert settings == {"retentionDays": 7, "requireApproval": True}
        good = await agent.stage_handoff(objective="Good \x1b[2J plan")
        assert (await agent.stage_handoff(objective="Good \x1b[2J plan")) == good
        bad = await agent.stage_handoff(objective="Bad plan")
        assert (await agent.get_handoff_receipt())["status"] == good["status"] == "pending"
    assert home.json("save", "-", input="# From a script")["status"] == "pending"
    assert home.json("list")["handoffs"] == []
    assert home.json("approve", input="y\n", status=1)["reason"] == "human_only"
    assert home.json("settings", "--gate", "off", status=1)["reason"] == "human_only"

    shown = at_terminal(home, "approve", typed="y\nn\nlater\n")
    assert "+ Good \\u001b[2J plan" in shown
    async with stdio_agent(home) as agent:
        assert (await agent.get_handoff_receipt())["status"] == "none"
        created = await agent.get_handoff_receipt(receiptId=good["receiptId"])
        assert (created["status"], created["version"]) == ("created", 1)
        assert (await agent.read_handoff(link=created["url"]))["written"]["origin"] == "mcp"
        assert (await agent.get_handoff_receipt(receiptId=bad["receiptId"]))["status"] == "rejected"
        at_terminal(home, "settings", "--gate", "off")
        assert (await agent.stage_handoff(objective="Free"))["status"] == "created"


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_person_decides_in_the_clients_own_prompt(home, mode):
    link = home.save({"objective": "Ship"})
    home.run("settings", "--gate", "on")
    prompts = []
    answers = [
        types.ElicitResult(action="cancel"),
        types.ElicitResult(action="accept", content={}),
        types.ElicitResult(action="decline"),
        types.ElicitResult(action="accept", content={"approve": True}),
    ]

    async def person(_context, question):
        prompts.append(question.message)
        return answers.pop(0)

    async with stdio_agent(home, mode=mode, elicitation_callback=person) as agent:
        call = {"link": link, "baseVersion": 1, "note": "Went on", "operations": SUMMARY}
        statuses = [(await agent.stage_contribution(**call))["status"] for _ in range(4)]
    assert statuses == ["pending", "pending", "rejected", "committed"]
    assert all("+ Half done" in prompt for prompt in prompts)
    assert home.json("read", link)["version"] == 2
