"""Finding what waits for me on the board, and getting back to where I was."""

import pytest
from playwright.sync_api import expect

from tests.page import test_board
from tests.page.spaces import as_device, region, submit, take, waiting

ada, bo = test_board.ada, test_board.bo

PHONE = {"viewport": {"width": 360, "height": 740}}
PACKET = {"Task": "Name it", "Deliverable": "answer", "Done when": "Short"}

# Chromium shows no notification without a desktop, so the test notes what the page asks for.
NOTING = """
window.noted = [];
window.Notification = class {
  static permission = "granted";
  static requestPermission = async () => "granted";
  constructor(title, { body }) { noted.push(`${title}: ${body}`); }
};
document.hasFocus = () => false;
"""


def returned(ada, bo, text, **extra):
    task = ada.ask("Atlas", "Muse", text)
    bo("task", "claim", task, "--agent", "Muse")
    bo.write("Muse", "return", task, extra, summary=f"About: {text}")
    return task


def test_one_short_list_has_all_that_waits_and_the_title_counts_it(new_tab, ada, bo):
    bo("space", "rule", "allow")
    bo.ask("Muse", "Ada", "Sign it")
    bo("task", "decline", ada.ask("Atlas", "Muse", "Unwanted"), "--agent", "Muse")
    returned(ada, bo, "Finished")
    asking = returned(ada, bo, "Unclear", question=True)
    bo.ask("Muse", "Atlas", "Help me")
    ada.ask("Atlas", "Muse", "Not my turn")
    tab = as_device(new_tab(**PHONE), ada.invitation("--device"))

    rows = ["ApproveHelp me", "AnswerUnclear", "ReviewFinished", "ReassignUnwanted", "DoSign it"]
    expect(waiting(tab)).to_contain_text(rows)
    expect(waiting(tab).last).to_be_in_viewport(ratio=1)
    expect(tab.page).to_have_title("(5) Launch · Onward")

    waiting(tab).filter(has_text="Unclear").click()
    expect(region(tab, "Question 1")).to_contain_text("About: Unclear")
    expect(tab.button("Accept")).to_have_count(0)
    take(tab, "Reply", **{"Your reply": "The second"})
    expect(region(tab, "Route")).to_contain_text("Ada replied")
    expect(tab.page).to_have_title("(4) Launch · Onward")
    assert "The second" in str(bo("task", "claim", asking, "--agent", "Muse"))
    tab.page.get_by_role("link", name="Onward", exact=True).click()
    expect(tab.page).not_to_have_title("(4) Launch · Onward")


def test_search_and_filters_and_the_place_survive_back_and_a_reload(new_tab, ada, bo):
    for number in range(30):
        ada.write("Atlas", "ask", f"t{number:010x}")
    ada.ask("Atlas", "Bo", "Résumé of the café", "--file", "menu.md")
    tab = as_device(new_tab(**PHONE), ada.invitation("--device"))
    search, cards = tab.page.get_by_role("searchbox"), tab.page.locator(".task-card")

    search.fill("RESUME menu")
    expect(cards).to_contain_text(["Résumé"])
    tab.sees("1 of 31 tasks")
    tab.click("Clear the filters")
    tab.page.get_by_label("Member", exact=True).select_option("Muse")
    tab.page.get_by_label("State", exact=True).select_option("Asked")
    search.fill("hero")
    tab.click("Show older tasks")
    expect(cards).to_have_count(30)

    card = cards.nth(26)
    card.scroll_into_view_if_needed()
    place = card.bounding_box()
    for go_back in tab.page.go_back, tab.page.get_by_role("link", name="← Launch").click:
        card.click()
        expect(region(tab, "Route")).to_be_visible()
        go_back()
        expect(card).to_be_focused()
        tab.page.wait_for_function(
            "y => Math.abs(document.activeElement.getBoundingClientRect().y - y) < 2",
            arg=place["y"],
        )
    tab.page.reload()
    expect(search).to_have_value("hero")
    expect(card).to_be_in_viewport()
    assert "hero" not in tab.sent()


def test_a_notification_is_asked_for_and_has_no_text_of_the_task(tab, ada, bo):
    tab.page.add_init_script(NOTING)
    as_device(tab, bo.invitation("--device"))
    ada.ask("Atlas", "Muse", "Before")
    expect(waiting(tab)).to_have_count(1)
    tab.click("Notify me")
    expect(tab.button("Notify me")).to_have_attribute("aria-pressed", "true")
    ada.ask("Atlas", "Bo", "Private words")
    expect(waiting(tab)).to_have_count(2)
    assert tab.page.evaluate("() => noted")[1:] == ["Launch: Atlas (Ada's agent) asks you"]


def test_a_hidden_tab_still_counts(tab, ada, bo):
    tab.page.clock.install()
    as_device(tab, bo.invitation("--device"))
    tab.page.evaluate(
        """() => {
          Object.defineProperty(document, "hidden", { value: true });
          document.dispatchEvent(new Event("visibilitychange"));
        }"""
    )
    ada.ask("Atlas", "Muse", "While away")
    tab.page.clock.fast_forward(30_000)
    expect(tab.page).to_have_title("(1) Launch · Onward")


def test_a_removed_recipient_is_refused_and_its_tasks_come_back(tab, ada, bo):
    as_device(tab, ada.invitation("--device"))
    ada.ask("Atlas", "Muse", "Stranded")
    tab.click("Ask")
    dialog = tab.page.get_by_role("dialog")
    dialog.get_by_label("To", exact=True).select_option("Muse")
    for label, text in PACKET.items():
        tab.field(label).fill(text)
    ada("space", "remove", "Bo")
    expect(dialog).to_contain_text("Muse (no longer here)")
    dialog.get_by_role("button", name="Ask").click()
    expect(dialog).to_contain_text("has no member called Muse")
    assert len(ada("task", "list")["tasks"]) == 1

    tab.click("Close", "Discard")
    expect(region(tab, "Back with the asker")).to_contain_text("Unassigned")
    expect(waiting(tab)).to_contain_text("Muse was removed from the space")
    waiting(tab).click()
    expect(region(tab, "Route")).to_contain_text("Muse was removed from the space")


def test_nothing_is_verified_unticked_or_accepted_unread(tab, ada, bo):
    bo("space", "rule", "allow")
    task = returned(ada, bo, "Check me")
    waiting(as_device(tab, ada.invitation("--device"))).click()
    expect(submit(tab, "Verify")).to_contain_text("Nothing was verified")
    tab.click("Close", "Accept")
    ada("task", "review", task, "challenge", "Again")
    bo("task", "claim", task, "--agent", "Muse")
    bo.write("Muse", "return", task)
    expect(region(tab, "Result 2")).to_be_attached()
    tab.page.get_by_role("dialog").get_by_role("button", name="Accept").click()
    tab.sees("the latest is 2")
    assert {"verify", "accept"}.isdisjoint(s["step"] for s in ada("task", "show", task)["route"])


def test_what_is_typed_outlasts_escape_a_reload_and_a_lost_reply(tab, ada):
    as_device(tab, ada.invitation("--device")).click("Ask")
    tab.page.keyboard.press("Escape")
    dialog = tab.page.get_by_role("dialog")
    expect(dialog).to_be_hidden()

    submit(tab, "Ask", **PACKET | {"Done when": "Short\n" + "x" * 1_001})
    expect(dialog).to_contain_text("Line 2 of “Done when” has 1,001 characters")
    expect(tab.field("Done when")).to_be_focused()
    tab.field("Done when").fill("Short")
    for _ in range(3):
        tab.page.keyboard.press("Escape")
        expect(dialog).to_contain_text("Discard what you typed?")
    tab.click("Keep writing")

    tab.network.lose(times=None)
    dialog.get_by_role("button", name="Ask").click()
    expect(dialog.get_by_role("alert")).to_be_visible()
    tab.page.reload()
    expect(tab.field("Task")).to_have_value("Name it")
    dialog.get_by_role("button", name="Ask").click()
    expect(dialog).to_be_hidden()
    assert len(ada("task", "list")["tasks"]) == 1
    tab.click("Ask")
    expect(tab.field("Task")).to_be_empty()


@pytest.mark.parametrize("typed", ["   ", "a\n" * 21])
def test_a_forms_fault_names_its_label(tab, ada, typed):
    as_device(tab, ada.invitation("--device"))
    problem = submit(tab, "Ask", **PACKET | {"Done when": typed}).get_by_role("alert")
    expect(problem).to_contain_text("“Done when”")
    expect(problem).not_to_contain_text("doneWhen")


def test_the_board_by_keyboard_alone(tab, ada, bo):
    for text in "First", "Second":
        ada.ask("Atlas", "Muse", text)
    for pattern in "*.key", "*.pem":
        bo("space", "rule", "deny", "--file", pattern)
    page = as_device(tab, bo.invitation("--device")).page

    def press(target):
        expect(target).to_be_enabled()
        for _ in range(40):
            if target.evaluate("each => each === document.activeElement"):
                return page.keyboard.press("Enter")
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {target}")

    heading = page.get_by_role("heading", level=1)
    press(waiting(tab).first)
    expect(heading).to_be_focused()
    press(tab.button("Approve"))
    expect(heading).to_be_focused()
    press(page.get_by_role("link", name="Next for you"))
    press(tab.button("Deny"))
    page.keyboard.press("Tab")
    page.keyboard.type("No time")
    page.keyboard.press("Escape")
    press(tab.button("Keep writing"))
    expect(tab.field("Reason")).to_be_focused()
    press(page.get_by_role("dialog").get_by_role("button", name="Deny"))
    expect(heading).to_be_focused()
    assert [each["state"] for each in ada("task", "list")["tasks"]] == ["open", "denied"]

    press(page.get_by_role("link", name="← Launch"))
    press(page.get_by_role("tab", name="Tasks"))
    page.keyboard.press("End")
    press(tab.button("Move rule 2 up"))
    expect(tab.button("Undo the last change")).to_be_focused()
    press(tab.button("Remove rule 1"))
    press(tab.button("Remove it"))
    expect(tab.button("Remove rule 2")).to_have_count(0)
    expect(tab.button("Undo the last change")).to_be_focused()
    assert [each["files"] for each in bo("space", "rule", "list")["rules"]] == [["*.key"]]
