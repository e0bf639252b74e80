"""What must not cost the person their draft or their say: other tabs, the agent, the storage."""

from playwright.sync_api import expect

from tests.page.support import STATE, contribute, created, op, read, update


def drafts_in(tab):
    return [key for key in tab.stored() if key.startswith("draft/")]


def test_two_tabs_that_write_at_once_lose_nothing(tab, server):
    link = created(tab, server)
    other = tab.another().open(link)
    tab.go_to("Draft")
    tab.field("Summary").fill("Mine:")
    other.page.evaluate(
        """() => { window.writing = (async () => {
          for (window.count = 0; !window.typed; count++) {
            await onward.call("update_working_draft", {
              operations: [{ op: "append_markdown", value: "more" }],
            });
          }
        })(); }"""
    )
    sentence = " the quick brown fox jumps over the lazy dog"
    for word in sentence.split():
        # The other tab writes again during every word, however slow the machine is.
        before = other.page.evaluate("count")
        tab.page.keyboard.type(f" {word}", delay=5)
        other.page.wait_for_function("(before) => count > before", arg=before, polling=10)
    count = other.page.evaluate("async () => { window.typed = true; await writing; return count; }")
    for each in tab, other:
        draft = each.call("get_working_draft", maxChars=100_000)
        assert (draft["summary"], draft["markdown"].count("more")) == (f"Mine:{sentence}", count)
        assert draft["personEdited"] and count > 1


def test_a_keystroke_just_before_a_reload_is_kept(tab, server):
    created(tab, server)
    tab.go_to("Draft")
    with tab.page.expect_event("load"):
        tab.field("Summary").evaluate(
            "box => { box.value = 'Last'; box.dispatchEvent(new Event('input'));"
            "location.reload(); }"
        )
    expect(tab.field("Summary")).to_have_value("Last")


def test_a_tab_that_closes_in_mid_write_keeps_its_edit_and_the_other_tabs(tab, server):
    link = created(tab, server)
    tab.go_to("Draft")
    with tab.context.expect_page() as opened:
        tab.page.evaluate("link => void (window.other = open(link))", link)
    opened.value.get_by_role("tab", name="Draft").click()
    expect(opened.value.get_by_label("Summary", exact=True)).to_be_visible()
    with opened.value.expect_event("close"):
        tab.page.evaluate(
            """async () => {
              const done = call => new Promise(ok => call.onsuccess = () => ok(call.result));
              const database = await done(indexedDB.open((await indexedDB.databases())[0].name));
              const store = database.transaction("kept", "readwrite").objectStore("kept");
              // Both tabs' writes wait behind this one.
              (async () => { while (!window.released) await done(store.count()); })();
              for (const [each, field] of [[window, ".summary"], [other, ".objective"]]) {
                const box = each.document.querySelector(`${field} textarea`);
                box.value = `Typed in ${field}`;
                box.dispatchEvent(new each.Event("input"));
              }
              setTimeout(() => other.close());
            }"""
        )
    tab.page.evaluate("window.released = true")
    expect(tab.field("Objective")).to_have_value("Typed in .objective")
    expect(tab.field("Summary")).to_have_value("Typed in .summary")
    tab.page.wait_for_function("() => !localStorage.length")


def test_an_agent_cannot_discard_by_undoing_nor_commit_a_typed_note(tab, server):
    created(tab, server)
    undo = op("set_summary", STATE["summary"])
    update(tab, op("set_summary", "The agent's"))
    assert update(tab, undo)["changed"] == []

    update(tab, op("set_summary", "The agent's"))
    contribute(tab, 1, op("set_summary", "First"))
    assert update(tab, undo)["reason"] == "human_only"
    tab.click("Keep mine")
    undo = op("set_summary", "First")

    tab.field("Note for the history").fill("My words")
    assert update(tab, undo)["reason"] == "human_only"
    assert tab.call("stage_working_draft", note="Its words")["status"] == "pending"
    expect(tab.field("Note for the history")).to_have_value("My words")


def test_a_held_draft_is_withdrawn_when_it_is_staged_again(tab, server):
    created(tab, server)
    tab.call("handback_settings", requireApproval=True)
    update(tab, op("add_task", "The agent's"))
    first = tab.call("stage_working_draft", note="")["receiptId"]
    tab.field("Summary").fill("Mine")
    assert tab.call("stage_working_draft", note="")["receiptId"] != first
    expect(tab.button("Approve")).to_have_count(0)
    tab.click("Commit")
    tab.sees("Version 2 by")
    assert read(tab)["summary"] == "Mine"

    update(tab, op("add_task", "Another"))
    tab.call("stage_working_draft", note="")
    tab.page.get_by_role("switch").click()
    assert tab.call("stage_working_draft", note="")["version"] == 3
    expect(tab.button("Approve")).to_have_count(0)


def test_a_draft_approved_on_another_screen_is_erased(tab, server):
    created(tab, server)
    tab.call("handback_settings", requireApproval=True)
    update(tab, op("add_task", "Held"))
    tab.call("stage_working_draft", note="")
    tab.open(server.url).click("Approve")
    tab.sees("Approved")
    assert drafts_in(tab) == []


def test_a_double_click_answers_one_write(tab, server):
    created(tab, server)
    tab.call("handback_settings", requireApproval=True)
    contribute(tab, 1, op("add_task", "Seen"))
    unseen = contribute(tab, 1, op("add_task", "Unseen"), rebase=True)["receiptId"]
    tab.button("Reject").first.click()
    expect(tab.button("Reject")).to_have_count(1)
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)
    read(tab)
    assert tab.call("get_handoff_receipt", receiptId=unseen)["status"] == "pending"


def test_storage_that_fails_later_keeps_the_gate_the_key_and_the_draft(tab, server):
    created(tab, server)
    tab.call("handback_settings", requireApproval=True)
    update(tab, op("set_summary", "Drafted"))
    tab.page.evaluate(
        "() => { IDBDatabase.prototype.transaction = () => { throw new DOMException(); }; }"
    )
    assert tab.call("handback_settings", retentionDays=7)["settings"]["requireApproval"]
    assert tab.call("stage_working_draft", note="")["status"] == "pending"
    tab.sees("storage is blocked")
    tab.click("Approve")
    tab.sees("Version 2 by")
    assert read(tab)["summary"] == "Drafted"
