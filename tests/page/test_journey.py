"""One handoff through the page, the command and a stdio agent."""

import asyncio
import json

import pytest
from playwright.sync_api import expect

from tests.browser import aside
from tests.mcp_agent import stdio_agent
from tests.page.support import STATE, contribute, created, hand_over, op, read
from tests.support import SAMPLES, needs_samples


def over_stdio(home, tool, **arguments):
    async def call():
        async with stdio_agent(home) as agent:
            return await getattr(agent, tool)(**arguments)

    return aside(asyncio.run, call())


@pytest.mark.journey
def test_a_browser_agent_and_a_stdio_agent_advance_one_handoff(tab, server, alice, bob):
    link = created(tab, server)
    assert tab.page.url == link

    seen = alice.json("read", link)
    assert seen["objective"] == STATE["objective"]
    assert seen["written"]["origin"] == "webmcp"
    tab.sees(f"Seal {seen['seal']} holds")

    operations = [op("add_decision", "Refund in minor units", rationale="No rounding")]
    arguments = {"link": link, "baseVersion": 1, "note": "Settle refunds", "operations": operations}
    assert over_stdio(bob, "stage_contribution", **arguments)["version"] == 2
    tab.sees("Refund in minor units")
    tab.go_to("History")
    tab.sees("Settle refunds")
    tab.sees("through MCP")

    assert contribute(tab, 2, op("set_summary", "Ünïcödé 支払い 🧾"))["version"] == 3
    assert alice.json("read", link)["summary"] == "Ünïcödé 支払い 🧾"
    alice.run("verify", link)

    sent, stored = tab.sent(), server.stored_bytes().decode("latin-1")
    assert "/entries/3" in sent
    owner_secret = json.loads(next(v for k, v in tab.stored().items() if "handoff/" in k))["secret"]
    for secret in link.partition("#")[2][1:], owner_secret[1:], "payments API", "card numbers":
        assert secret not in sent
        assert secret not in stored
    assert all(each.url.startswith(server.url) for each in tab.requests)


@pytest.mark.journey
def test_the_form_does_the_same_without_webmcp(new_tab, server, alice):
    tab = new_tab(webmcp=False).open(server.url)
    tab.sees("No WebMCP in this browser")
    tab.sees("chrome://flags/#enable-webmcp-testing")
    tab.click("Create handoff")
    tab.sees("needs an objective or a markdown document")

    tab.field("Objective").fill("Plan the offsite")
    tab.click("Add constraint")
    tab.page.keyboard.type("Under 5,000")
    tab.page.get_by_label("Constraint 1: kind").select_option("budget")
    tab.click("Add task", "Add decision")
    tab.page.keyboard.type("Go by train")
    tab.field("Decision 1: rationale").fill("Cheaper")
    tab.page.get_by_label("Expires after").select_option("Never")
    tab.click("Create handoff")
    tab.sees("Version 1 by")
    tab.sees("Never expires")

    seen = alice.json("read", tab.page.url)
    assert [(c["kind"], c["text"], c["basis"]) for c in seen["constraints"]] == [
        ("budget", "Under 5,000", "user")
    ]
    assert seen["decisions"][0]["rationale"] == "Cheaper"
    assert "tasks" not in seen
    assert (seen["written"]["origin"], seen["expiresAt"]) == ("human", "never")
    assert "draft/new" not in tab.stored()
    assert "offsite" not in tab.sent()

    reader = new_tab(webmcp=False).open(tab.page.url)
    reader.sees("Under 5,000")
    result = reader.page.evaluate("() => onward.call('read_handoff')")
    assert result["objective"] == "Plan the offsite"


def fields_of(state):
    return {
        name: [{k: v for k, v in item.items() if k != "id"} for item in value]
        if isinstance(value, list)
        else value
        for name, value in state.items()
        if name not in ("seal", "written", "expiresAt", "checked", "notice")
    }


NOTE = (
    "# Fix login\r\n\r\n## Constraints\r\n- No new tables\r\n\r\n## Next steps\r\n- [x] Trace\r\n"
)


@pytest.mark.parametrize("sample", [None, *sorted(SAMPLES.glob("notes/*.md"))], ids=str)
def test_a_note_imports_as_the_command_imports_it(tab, server, alice, tmp_path, sample):
    file = sample or tmp_path / "note.md"
    if not sample:
        file.write_bytes(NOTE.encode("utf-8-sig"))
    tab.open(server.url).page.locator(".dropzone input").set_input_files(file)
    tab.sees("Imported")
    tab.click("Create handoff")
    tab.sees("holds")
    from_command = alice.json("read", alice.run("save", file).stdout.strip())
    assert fields_of(read(tab)) == fields_of(from_command)


def test_a_note_in_the_shape_of_the_prompt_fills_the_form(tab, server):
    prompt = tab.open(server.url).page.locator("details pre").text_content()
    hand_over(tab, "paste", f"```markdown\n{prompt[prompt.index('# The objective') :]}```")
    expect(tab.field("Objective")).to_have_value("The objective, in one sentence")
    draft = tab.call("get_working_draft", maxChars=9_000)
    assert {"constraints", "decisions", "ruledOut", "tasks", "openQuestions"} <= set(draft)

    hand_over(tab, "drop", '{"objective": "Half')
    tab.sees("not valid JSON")
    hand_over(tab, "drop", '{"format": "handback-portable-v1", "state": {"objective": "Theirs"}}')
    tab.click("Replace")
    expect(tab.field("Objective")).to_have_value("Theirs")


def test_every_section_shows_and_an_attachment_survives_an_export(tab, server, alice, tmp_path):
    state = STATE | {
        "handoffNote": "Start with JPY",
        "ruledOut": [{"option": "Dual writes", "reason": "Two ledgers"}],
        "sources": [{"title": "Guide", "url": "https://example.org/guide"}],
        "requests": [{"text": "Please migrate it"}],
        "files": [{"path": "src/__init__.py", "change": "added"}],
        "commands": [{"command": "make *all*", "outcome": "failed", "output": "3 errors"}],
        "workspace": {"branch": "payments-v2"},
        "capture": {"agent": "some-agent"},
        "markdown": "| a | b |\n|---|---|\n| 1 | 2 |\n\n- [x] ticked\n\n```\n<code>\n```\n",
    }
    tab.open(alice.save(state))
    for text in "Start with JPY", "Two ledgers", "src/__init__.py", "make *all*", "3 errors":
        tab.sees(text)
    for text in "Please migrate it", "payments-v2", "some-agent", "Who signs off", "<code>":
        tab.sees(text)
    expect(tab.page.get_by_role("cell", name="2")).to_be_visible()
    expect(tab.page.get_by_role("checkbox")).to_be_checked()
    expect(tab.page.locator(".sections h2").first).to_contain_text("Constraints")
    title, sections = tab.download("Markdown").decode().split("\n\n", 1)
    assert title.startswith("# Handoff, version 1")
    assert sections in alice.run("read", tab.page.url).stdout + "\n"

    data = bytes(range(256))
    tab.go_to("Draft")
    file = {"name": "dump.bin", "mimeType": "text/html", "buffer": data}
    tab.page.locator("input[type=file]").set_input_files(file)
    tab.click("Commit")
    assert tab.download("Download dump.bin") == data

    (tmp_path / "export.json").write_bytes(tab.download("JSON"))
    assert json.loads((tmp_path / "export.json").read_bytes()) == json.loads(
        alice.run("export", tab.page.url).stdout
    )
    tab.open(alice.run("save", tmp_path / "export.json").stdout.strip())
    assert tab.download("Download dump.bin") == data


@needs_samples
def test_a_captured_handoff_reads_well(tab, server, alice):
    tab.open(alice.run("save", SAMPLES / "transcripts/codex.jsonl").stdout.strip())
    tab.sees("local/codex-python-parser/src/lib.rs")
    commands = tab.page.get_by_role("region", name="Commands")
    expect(commands.get_by_text("test result: ok")).to_be_visible()
    expect(commands.get_by_text("conflicting implementations")).to_be_hidden()
    expect(tab.page.get_by_role("region", name="Files").get_by_text("Observed")).to_have_count(1)

    requests = [f"Request {n}." for n in range(40)] + ["word " * 700]
    created(tab, server, objective="Long")
    contribute(tab, 1, *(op("add_request", each) for each in requests))
    tab.sees("Request 39.")
    tab.click("Show all", "Show less", "Show 29 more")
    tab.sees("Request 20.")

    tab.go_to("Draft")
    file = {"name": "page.html", "mimeType": "text/html", "buffer": b"<h1>Only text</h1>"}
    tab.page.locator("input[type=file]").set_input_files(file)
    tab.click("Commit", "View page.html")
    tab.sees("<h1>Only text</h1>")


@needs_samples
def test_a_dropped_transcript_is_sent_to_the_command(tab, server):
    tab.open(server.url)
    for sample in SAMPLES.glob("transcripts/*"):
        tab.page.locator(".dropzone input").set_input_files(sample)
        tab.sees("onward save FILE")
        tab.click("Dismiss")


@pytest.mark.journey
def test_history_opens_compares_and_restores(tab, server):
    created(tab, server)
    contribute(tab, 1, op("add_constraint", "Ship by March"), op("set_summary", "Refunds too."))
    tab.go_to("History")
    expect(tab.button("Open version 2")).to_be_visible()
    tab.click("Verify all")
    tab.sees("Every byte of every version holds")
    tab.click("Compare")
    expect(tab.page.locator("dialog ins").first).to_have_text("Ship by March")
    tab.page.get_by_label("From").select_option("2")
    tab.sees("No differences")
    tab.click("Close", "Open version 1")
    tab.sees("This is version 1 of 2")
    tab.click("Restore as a new version", "Commit as version 3")
    tab.sees("Version 3 by")
    restored, first = read(tab), read(tab, version=1)
    assert (restored["summary"], restored["constraints"]) == (
        first["summary"],
        first["constraints"],
    )
    history = tab.call("get_handoff_history")
    assert history["versions"][0]["reasons"][0]["reason"] == "Restore version 1"


@pytest.mark.journey
def test_links_retention_and_revoking(new_tab, server, alice):
    owner = new_tab(permissions=["clipboard-read", "clipboard-write"])
    link = created(owner, server)
    owner.click("Copy view-only link")
    owner.sees("Copied")
    view_link = owner.page.evaluate("() => navigator.clipboard.readText()")
    assert view_link == alice.run("link", link, "--view").stdout.strip()
    owner.click("Show QR code")
    expect(owner.page.get_by_role("img", name="QR code of the view link")).to_be_visible()
    assert link not in owner.page.get_by_role("dialog").inner_text()
    owner.click("Edit link")
    expect(owner.page.get_by_role("img", name="QR code of the edit link")).to_be_visible()
    owner.page.keyboard.press("Escape")

    for viewer in new_tab().open(view_link), owner.another().open(view_link):
        viewer.sees("View only")
        expect(viewer.button("Copy edit link")).to_have_count(0)
        expect(viewer.button("Revoke")).to_have_count(0)
        assert contribute(viewer, 1, op("set_summary", "Mine"))["reason"] == "view_only"
        assert viewer.call("get_handoff_receipt")["status"] == "none"

    owner.page.get_by_label("Expires after").select_option("30 days")
    owner.page.get_by_role("link", name="New handoff").click()
    expect(owner.page.get_by_role("region", name="In this browser")).to_contain_text("in 30 days")
    owner.click(f"Revoke {STATE['objective']}", "Revoke for good")
    viewer.sees("you revoked it in this browser")
    assert alice.json("read", link, status=1)["reason"] == "gone"
