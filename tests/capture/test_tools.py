import pytest

import onward
from onward.capture import choosing
from onward.tools.table import tools_on
from tests.capture.formats import TOKEN, Claude, Codex, keep, texts
from tests.mcp_agent import stdio_agent
from tests.terminal import at_terminal

pytestmark = pytest.mark.anyio


async def pages_of(agent, **arguments):
    pages = [await agent.read_handoff(**arguments)]
    while "nextOffset" in pages[-1]:
        pages.append(await agent.read_handoff(**arguments, offset=pages[-1]["nextOffset"]))
    return pages


async def test_an_agent_takes_over_anothers_work_and_is_shown_what_matters_first(
    user, project, home
):
    prompts = [f"Request {number}: " + "請求 " * 600 for number in range(12)]
    log = Claude(project)
    for text in prompts:
        log.user(text)
    log.plan(Charge="completed", Refund="in_progress", Announce="pending").says("word " * 3_000)
    path = keep(user, "claude", log, 100)
    keep(user, "codex", Codex(project).user("continue Claude's work"), 200)
    async with stdio_agent(home) as agent:
        made = await agent.capture_handoff(agent="claude")
        assert str(path) in made["warnings"][0]
        first, *rest = await pages_of(agent, link=made["reference"])
        assert first["message"].startswith("Read all 12 requests before you act")
        assert first["overview"]["firstRequest"].startswith("Request 0: 請求")
        assert first["overview"]["latestRequest"].startswith("Request 11: 請求")
        assert first["overview"]["openTasks"] == ["Refund", "Announce"]
        assert "".join(text for page in rest for text in texts(page)) == "".join(prompts)

        added = await agent.capture_handoff(agent="codex", link=made["reference"])
        assert (added["status"], added["version"]) == ("committed", 2)
        assert (await agent.capture_handoff(agent="gemini"))["reason"] == "no_transcript"
        for arguments in {"agent": str(path)}, {"agent": "claude", "file": str(path)}:
            assert (await agent.capture_handoff(**arguments))["reason"] == "invalid_input"


async def test_staging_adds_captured_facts_to_what_the_agent_wrote(user, project, home):
    log = Claude(project).user(f"Never touch the schema. Use {TOKEN}").edit("a.py").says("Old.")
    keep(user, "claude", log.run("pytest").tool("mcp__onward__stage_handoff", {}, None), 100)
    written = {"objective": "Ship refunds", "summary": f"Set {TOKEN}", "openQuestions": ["When?"]}
    async with stdio_agent(home) as agent:
        made = await agent.stage_handoff(**written, captureFrom="claude", requestId="one")
        assert "Removed 1 secret: GitHub token in requests[1]." in made["warnings"]
        assert any("hold 1 secret: GitHub token in summary" in each for each in made["warnings"])
        read = await agent.read_handoff(link=made["url"])
        assert (read["objective"], read["summary"]) == ("Ship refunds", f"Set {TOKEN}")
        assert texts(read) == ["Never touch the schema. Use [redacted GitHub token]"]
        assert texts(read, "openQuestions") == ["When?"]
        assert texts(read, "files", "path") == ["a.py"]
        assert texts(read, "commands", "command") == ["pytest"]
        assert "tasks" not in read
        assert read["message"].startswith("Read the request before you act")

        keep(user, "claude", log.user("It has grown since"), 100)
        assert await agent.stage_handoff(**written, captureFrom="claude", requestId="one") == made
        # The link says where a write goes, so its key is nothing to warn of.
        change = {"baseVersion": 1, "note": "n", "operations": [{"op": "add_task", "value": "x"}]}
        assert "warnings" not in await agent.stage_contribution(link=made["url"], **change)


async def test_a_capture_waits_at_the_gate_and_the_person_sees_what_was_taken(user, project, home):
    keep(user, "codex", Codex(project).user("What was approved"), 100)
    with onward.Client(home=home.folder) as client:
        client.settings(require_approval=True)
        async with stdio_agent(home) as agent:
            assert (await agent.capture_handoff(agent="codex"))["status"] == "pending"
            assert client.handoffs() == []
            keep(user, "codex", Codex(project).user("What came later"), 100)
            shown = at_terminal(home, "approve", typed="y\n")
            assert shown.index("Took the Codex CLI transcript") < shown.index("Approve?")
            link = (await agent.get_handoff_receipt())["url"]
        assert texts(client.read(link).state) == ["What was approved"]


async def test_an_attachment_is_paged_whole_on_the_version_that_was_begun(tmp_path, home):
    log = Claude().user("Go")
    for number in range(60):
        log.says(f'Step {number}: "😀"\n' * 30)
    (tmp_path / "log.jsonl").write_bytes(log.bytes())
    with onward.Client(home=home.folder) as client:
        link = client.capture(tmp_path / "log.jsonl", trace=True).url
        whole = client.attachment(link, "trace.md").decode()
        async with stdio_agent(home) as agent:
            pages = await pages_of(agent, link=link, attachment="trace.md")
            assert len(pages) > 3
            assert "".join(page["text"] for page in pages) == whole
            gone = [{"op": "remove_attachment", "value": "trace.md"}]
            client.contribute(link, gone, base_version=1)
            asked = {"link": link, "attachment": "trace.md"}
            assert await agent.read_handoff(**asked, offset=pages[0]["nextOffset"]) == pages[1]
            assert (await agent.read_handoff(**asked))["reason"] == "unknown_attachment"


@pytest.mark.parametrize("surface", ["hosted", "member"])
def test_a_relay_never_offers_to_read_its_own_transcripts(surface):
    tools = tools_on(surface)
    assert tools
    assert "capture_handoff" not in tools
    assert not any("captureFrom" in tool.input_schema["properties"] for tool in tools.values())


def test_a_first_call_waits_for_the_program_to_write_its_transcript(user, project, monkeypatch):
    log = Claude(project).user("Keep the flags").tool("mcp__onward__stage_handoff", {}, None)
    written = []
    monkeypatch.setattr("time.sleep", lambda _: written.append(keep(user, "claude", log, 100)))
    assert [choosing.calling(project, "claude", "stage_handoff").path] == written
