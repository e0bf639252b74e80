"""The draft that a person and an agent share, and its conflicts."""

from playwright.sync_api import expect

from tests.page.support import STATE, created, id_of, op, put_caret_after, read, update


def test_person_and_agent_edit_one_draft(tab, server):
    link = created(tab, server)
    assert update(tab, op("add_task", "Tell support"))["changed"] == ["tasks"]
    expect(tab.field("Task 3")).to_have_value("Tell support")
    tab.sees("Edited by the agent")

    put_caret_after(tab, "Document", "Then a")
    tab.page.keyboard.type(" care")
    around = (
        op("replace_text", "First all our staff", find="First staff"),
        op("append_markdown", "End"),
    )
    assert update(tab, *around)["personEdited"]
    tab.page.keyboard.type("ful")
    expected = "# Rollout\n\nFirst all our staff.\n\nThen a careful tenth.\n\nThen everyone.\nEnd"
    expect(tab.field("Document")).to_have_value(expected)

    tab.page.reload()
    expect(tab.field("Document")).to_have_value(expected)
    expect(tab.another().open(link).page.get_by_role("tab", name="Draft 2")).to_be_visible()
    assert [each.method for each in tab.requests if each.method != "GET"] == ["PUT"]
    tab.click("Review 2 changes")
    expect(tab.page.locator("ins").first).to_have_text("Tell support")

    staged = tab.call("stage_working_draft", note="Refine the rollout")
    assert staged["status"] == "pending"
    assert tab.call("stage_working_draft", note="Again")["receiptId"] == staged["receiptId"]
    assert read(tab)["version"] == 1
    tab.click("Commit")
    tab.sees("Version 2 by")
    latest = read(tab)
    assert (latest["markdown"], latest["written"]["note"]) == (expected, "Again")
    assert tab.call("get_handoff_receipt")["version"] == 2
    # Only the words for Home's search are left.
    holding = [key for key, kept in tab.stored().items() if "careful" in kept]
    assert holding == [f"words/{id_of(tab.page.url)}"]


def test_no_keystroke_is_lost_while_the_agent_writes_without_pause(tab, server):
    created(tab, server)
    tab.go_to("Draft")
    put_caret_after(tab, "Document", "tenth")
    tab.page.evaluate(
        """() => { window.writing = (async () => {
          for (window.count = 0; !window.typed; count++) {
            await onward.call("update_working_draft", { operations: [
              { op: "replace_text", find: "# Rollout", value: "# Rollout+" },
              { op: "append_markdown", value: "more" },
            ] });
          }
        })(); }"""
    )
    sentence = ", and the quick brown fox jumps over the lazy dog"
    tab.page.keyboard.type(sentence, delay=5)
    count = tab.page.evaluate("async () => { window.typed = true; await writing; return count; }")
    text = tab.field("Document").input_value()
    assert f"Then a tenth{sentence}." in text
    assert text.count("+") == text.count("more") == count > 1


def test_an_agent_cannot_overwrite_what_it_has_not_read(tab, server):
    created(tab, server)
    tab.go_to("Draft")
    put_caret_after(tab, "Document", "everyone")
    tab.page.keyboard.type(" else")
    tab.field("Summary").fill("Mine")
    tab.field("Task 2").fill("Migrate refunds first")
    task = read(tab)["tasks"][1]["id"]

    update(tab, op("set_markdown", STATE["markdown"].replace("Rollout", "Plan")))
    both = STATE["markdown"].replace("Rollout", "Plan").replace("everyone", "everyone else")
    expect(tab.field("Document")).to_have_value(both)
    assert update(tab, op("set_task_status", task, status="done"))["status"] == "updated"
    for blind in op("set_summary", "Theirs"), op("remove_task", task):
        assert update(tab, blind)["reason"] == "draft_changed"

    assert tab.call("get_working_draft", sections=["summary"])["summary"] == "Mine"
    update(tab, op("set_summary", "Mine, and theirs"))
    expect(tab.field("Summary")).to_have_value("Mine, and theirs")


def test_the_agents_own_draft_commits_at_once_even_as_a_new_handoff(tab, server):
    tab.open(server.url)
    assert tab.call("stage_working_draft", note="")["reason"] == "no_change"
    update(tab, op("add_constraint", "Be brief"))
    update(tab, op("set_objective", "Write the memo"))
    expect(tab.field("Objective")).to_have_value("Write the memo")
    assert tab.call("stage_working_draft", note="Begin")["url"] == tab.page.url

    assert update(tab, op("remove_constraint", "Be brief"))["reason"] == "invalid_operation"
    update(tab, op("remove_constraint", "Be brief", reason="The user lifted it"))
    assert tab.call("stage_working_draft", note="Loosen")["version"] == 2
    assert read(tab)["written"]["reasons"][0]["reason"] == "The user lifted it"
    assert not [key for key in tab.stored() if key.startswith("draft/")]


def test_a_constraint_leaves_only_with_a_reason_and_discarding_erases(tab, server):
    link = created(tab, server)
    tab.go_to("Draft")
    tab.click("Remove constraint 1", "Commit")
    tab.sees("only with a reason")
    tab.page.get_by_label("Why is “Store card numbers” removed?").fill("We use a vault")
    tab.click("Commit")
    tab.sees("Version 2 by")
    assert "constraints" not in read(tab)

    tab.go_to("Draft")
    tab.field("Summary").fill("Second thoughts")
    assert tab.call("stage_working_draft", note="")["status"] == "pending"
    assert f"draft/{id_of(link)}" in tab.stored()
    tab.click("Discard", "Discard the draft")
    expect(tab.field("Summary")).to_have_value(STATE["summary"])
    assert "Second thoughts" not in str(tab.stored())
    assert tab.call("get_handoff_receipt")["status"] == "rejected"


def test_a_document_keeps_its_line_endings(tab, server):
    created(tab, server, markdown="one\r\ntwo\r\n")
    tab.go_to("Draft")
    put_caret_after(tab, "Document", "one")
    tab.page.keyboard.type("!\n")
    assert tab.call("get_working_draft")["markdown"] == "one!\r\n\r\ntwo\r\n"
