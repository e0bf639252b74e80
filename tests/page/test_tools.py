"""The page's tools on Chromium's own WebMCP host, and the gate."""

import json

import jsonschema
import pytest
from playwright.sync_api import expect

from onward.tools.page import descriptors
from onward.tools.table import tools_on
from tests.page.support import STATE, contribute, created, op, read, update

TOOLS = {each["name"]: each for each in descriptors()}


def test_the_tools_are_the_python_tools_without_a_link(tab, server):
    tab.open(server.url).sees("WebMCP tools are ready")
    listed = tab.page.evaluate(
        "async () => (await document.modelContext.getTools()).map(t => [t.name, t.annotations])"
    )
    assert sorted(name for name, _ in listed) == sorted(TOOLS)
    for name, annotations in listed:
        assert annotations["readOnlyHint"] == name.startswith(("get_", "read_"))
        assert annotations["untrustedContentHint"] == (name != "handback_settings")
    assert tab.page.evaluate("() => onward.tools()") == descriptors()
    of_a_device = {"link", "captureFrom", "space", "withChanges", "since", "session"}
    of_a_device |= {"withConversation"}
    for name, tool in tools_on("stdio").items():
        if name in TOOLS:
            ours, theirs = TOOLS[name]["inputSchema"]["properties"], tool.input_schema["properties"]
            assert {k: v for k, v in ours.items() if k != "maxChars"} == {
                k: v
                for k, v in theirs.items()
                if k not in of_a_device and (name, k) != ("stage_handoff", "note")
            }


def test_every_result_fits_its_schema_and_no_reading_holds_a_key(tab, server):
    key = created(tab, server).partition("#")[2]
    operations = [op("set_summary", "Next")]
    for name, arguments in [
        ("stage_contribution", {"baseVersion": 1, "note": "n", "operations": operations}),
        ("stage_contribution", {"baseVersion": 1, "note": "stale", "operations": operations}),
        ("update_working_draft", {"operations": [op("add_task", "More")]}),
        ("get_working_draft", {}),
        ("stage_working_draft", {"note": "n"}),
        ("get_handoff_receipt", {}),
        ("read_handoff", {}),
        ("get_handoff_history", {}),
        ("handback_settings", {"retentionDays": 3}),
    ]:
        result = tab.call(name, **arguments)
        jsonschema.validate(result, TOOLS[name]["outputSchema"])
        assert result.get("reason") == ("stale_base" if "stale" in arguments.values() else None)
        assert key not in json.dumps(result)


def test_bad_input_is_refused_as_a_value(tab, server):
    tab.open(server.url)
    assert tab.call("read_handoff")["reason"] == "no_handoff"
    refused = tab.call("stage_handoff", objectve="x", tasks=[{"status": "later"}], retentionDays=-1)
    assert len(refused["problems"]) == 4
    assert "objectve: is not a known field; did you mean objective?" in refused["problems"]
    for call, reason in [
        ("'stage_handoff', {objective: '\\ud800'}", "invalid_input"),
        ("'stage_handoff', JSON.parse('{\"__proto__\": 1, \"constructor\": 1}')", "invalid_input"),
        ("'stage_handoff', (o => o.tasks = o)({})", "too_large"),
        ("'read_handoff', 7", "invalid_input"),
        ("'approve'", "unknown_tool"),
    ]:
        assert tab.page.evaluate(f"() => onward.call({call})")["reason"] == reason

    made = tab.call("stage_handoff", objective="o", tasks='[{"title": "t"}]', retentionDays=None)
    assert made["expiresAt"] == "never"
    assert read(tab, link=made["url"])["reason"] == "invalid_input"
    assert read(tab, version=9)["reason"] == "unknown_version"
    assert read(tab, offset=5)["reason"] == "invalid_offset"
    assert contribute(tab, 1)["reason"] == "no_change"
    assert tab.call("get_handoff_receipt")["status"] == "none"


def test_stale_rebased_and_repeated_contributions(tab, server):
    created(tab, server)
    update(tab, op("set_handoff_note", "Only in the draft"))
    assert contribute(tab, 1, op("set_summary", "A"))["version"] == 2
    assert contribute(tab, 1, op("set_summary", "A"))["duplicate"]
    stale = contribute(tab, 1, op("set_summary", "B"), rebase=True)
    assert (stale["reason"], stale["conflicts"]) == ("stale_base", ["summary: changed “A”"])
    assert contribute(tab, 1, op("add_task", "C"), rebase=True)["version"] == 3
    assert "handoffNote" not in read(tab)
    draft = tab.call("get_working_draft")
    assert (draft["handoffNote"], draft["baseVersion"]) == ("Only in the draft", 3)


@pytest.mark.parametrize("tool", ["read_handoff", "get_working_draft"])
def test_pages_are_short_and_lose_nothing(tab, server, tool):
    document = "".join(f"Line {n} 🧾\n" for n in range(600))
    created(tab, server, **STATE | {"markdown": document})
    pages = [tab.call(tool)]
    update(tab, op("set_markdown", "Changed meanwhile"))
    contribute(tab, 1, op("set_markdown", "Changed meanwhile"))
    while "nextOffset" in pages[-1]:
        pages.append(tab.call(tool, offset=pages[-1]["nextOffset"]))
    assert {"objective", "constraints"} <= set(pages[0])
    assert "".join(page.get("markdown", "") for page in pages) == document
    assert max(len(json.dumps(p, ensure_ascii=False, separators=",:")) for p in pages) <= 1_550


def test_the_receipt_outlasts_the_tab(tab, server):
    link = created(tab, server, objective="Once", requestId="first")
    again = tab.another().open(link)
    tab.page.close()
    receipt = again.call("get_handoff_receipt")
    assert (receipt["status"], receipt["url"], receipt["version"]) == ("created", link, 1)
    assert again.open(server.url).call("get_handoff_receipt")["status"] == "none"
    assert again.call("stage_handoff", objective="Once", requestId="first")["url"] == link


_STORED_SECRETS = """async () => {
  const done = (asked) => new Promise((resolve) => asked.onsuccess = () => resolve(asked.result));
  const database = await done(indexedDB.open((await indexedDB.databases())[0].name));
  const [name] = database.objectStoreNames;
  const records = await done(database.transaction(name).objectStore(name).getAll());
  return records.filter((each) => each.secret || each.nonce instanceof Uint8Array).length;
}"""


def test_revoking_leaves_nothing_in_the_browser_that_gives_the_key(tab, server):
    tab.open(server.url).call("stage_handoff", objective="Once", requestId="first")
    assert tab.page.evaluate(_STORED_SECRETS) == 2
    tab.page.get_by_role("link", name="New handoff").click()
    tab.click("Revoke Once", "Revoke for good")
    expect(tab.page.get_by_role("dialog")).to_have_count(0)
    assert tab.page.evaluate(_STORED_SECRETS) == 0
    again = tab.call("stage_handoff", objective="Once", requestId="first")
    assert again["reason"] == "missing_key"


@pytest.mark.journey
def test_the_gate_holds_writes_and_no_tool_lowers_it(tab, server):
    link = created(tab, server)
    switch = tab.page.get_by_role("switch")
    expect(switch).not_to_be_checked()
    tab.sees("binds tools, not browser automation")
    assert tab.call("handback_settings", requireApproval=True)["settings"]["requireApproval"]
    assert tab.call("handback_settings", requireApproval=False)["reason"] == "human_only"
    assert tab.call("handback_settings", retentionDays=0)["reason"] == "human_only"
    assert tab.call("handback_settings", retentionDays=7)["settings"]["retentionDays"] == 7
    expect(switch).to_be_checked()

    held = contribute(tab, 1, op("add_task", "Held"))
    assert held["status"] == "pending"
    assert contribute(tab, 1, op("add_task", "Held")) == held
    later = tab.another()
    tab.page.close()
    later.open(link)
    expect(later.page.locator(".approval ins").first).to_have_text("Held")
    assert (later.call("get_handoff_receipt"), read(later)["version"]) == (held, 1)
    later.click("Approve")
    later.sees("Version 2 by Browser agent")
    assert later.call("get_handoff_receipt")["status"] == "created"

    update(later, op("set_summary", "From the draft"))
    assert later.call("stage_working_draft", note="n")["status"] == "pending"
    later.click("Reject")
    expect(later.button("Reject")).to_have_count(0)
    assert later.call("get_handoff_receipt")["status"] == "rejected"
    assert later.call("get_working_draft")["changed"] == []
    update(later, op("set_summary", "From the draft"))
    later.call("stage_working_draft", note="n")
    later.click("Approve")
    later.sees("Version 3 by")
    expect(later.button("Commit")).to_have_count(0)

    assert "url" not in later.call("stage_handoff", objective="Another")
    later.click("Approve")
    expect(later.page.get_by_role("heading", level=1)).to_have_text("Another")
    assert later.call("get_handoff_receipt")["url"] == later.page.url != link

    later.page.get_by_role("switch").click()
    assert contribute(later, 1, op("set_summary", "Free"))["status"] == "committed"


def test_a_receipt_does_not_say_pending_while_the_approved_write_is_under_way(tab, server):
    created(tab, server)
    tab.call("handback_settings", requireApproval=True)
    contribute(tab, 1, op("add_task", "Held"))
    with tab.network.holding("^PUT") as answered:
        tab.click("Approve")
        answered()
        tab.page.evaluate("() => { window.asked = onward.call('get_handoff_receipt', {}) }")
        tab.sees("Version 2 by")
    assert tab.page.evaluate("() => asked")["status"] == "created"


def test_a_receipt_admits_that_an_approved_write_with_no_reply_may_be_done(tab, server):
    created(tab, server)
    tab.call("handback_settings", requireApproval=True)
    tab.call("stage_handoff", objective="Another", requestId="once")
    tab.network.lose(times=None)
    tab.click("Approve")
    tab.sees("It may have been done all the same")
    assert "may be done" in tab.call("get_handoff_receipt")["message"]
    again = tab.call("stage_handoff", objective="Another", requestId="once")
    assert "may be done" in again["message"]
    tab.click("Reject")
    expect(tab.button("Reject")).to_have_count(0)
    receipt = tab.call("get_handoff_receipt")
    assert (receipt["status"], receipt["maybeDone"]) == ("rejected", True)


def test_a_late_host_gets_each_tool_once_and_loses_them_with_the_page(new_tab, server):
    tab = new_tab(webmcp=False).open(server.url)
    tab.page.evaluate(
        """() => {
          const decoy = Object.assign(document.createElement("img"), { name: "modelContext" });
          document.body.append(decoy);
          window.signals = [];
          navigator.modelContext = { registerTool: (_, { signal }) => signals.push(signal) };
        }"""
    )
    tab.sees("WebMCP tools are ready")
    tab.page.evaluate("() => dispatchEvent(new Event('pagehide'))")
    assert tab.page.evaluate("() => signals.map(each => each.aborted)") == [True] * len(TOOLS)
