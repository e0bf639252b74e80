"""An owner's say on the board: rules, approvals and denials."""

import pytest
from playwright.sync_api import expect

from tests.page import test_board
from tests.page.spaces import approve, as_device, region, submit, take, waiting
from tests.page.test_double_click import second_click

ada, bo = test_board.ada, test_board.bo


@pytest.fixture
def board(tab, bo):
    return as_device(tab, bo.invitation("--device"))


def state(person, task):
    return person("task", "show", task)["state"]


def rules(person):
    return [(each["effect"], *each["files"]) for each in person("space", "rule", "list")["rules"]]


def test_a_folder_is_denied_as_the_command_denies_it(board, ada, bo):
    board.go_to("Rules")
    take(board, "Add a rule", "Save", Effect="deny", Files="secrets/")
    take(board, "Add a rule", "Save", From="Ada")
    assert state(ada, ada.ask("Atlas", "Muse", "Read", "--file", "secrets/prod.key")) == "denied"
    bo("space", "rule", "deny", "--file", "secrets/")
    assert rules(bo) == [("deny", "secrets/*"), ("allow",)]


@pytest.mark.journey
def test_a_rule_that_would_never_count_is_moved_up_and_edited(board, ada, bo):
    bo("space", "rule", "allow", "--from", "Ada")
    board.go_to("Rules")
    dialog = submit(board, "Add a rule", "Save", Effect="deny", From="Ada", Files=".env*")
    expect(dialog).to_contain_text("Rule 1 fits first, so this one never counts")
    assert rules(bo) == [("allow",)]
    board.click("Put it before rule 1")
    expect(dialog).to_be_hidden()
    assert state(ada, ada.ask("Atlas", "Muse", "Peek", "--file", ".env")) == "denied"

    dialog = submit(board, "Edit rule 1", "Save", Files="*.key")
    expect(dialog.get_by_role("listitem")).to_contain_text(["Peek"])
    board.click("Save and let through")
    expect(dialog).to_be_hidden()
    board.click("Move rule 1 down")
    expect(region(board, "Your rules")).to_contain_text("never counts")
    assert rules(bo) == [("allow",), ("deny", "*.key")]
    board.click("Undo the last change")
    expect(region(board, "Your rules")).not_to_contain_text("never counts")
    assert rules(bo) == [("deny", "*.key"), ("allow",)]


def test_a_change_shows_what_it_lets_through_and_saves_no_more_than_that(board, ada, bo):
    bo("space", "rule", "deny", "--file", "secrets/")
    bo("space", "rule", "allow", "--from", "Ada")
    first = ada.ask("Atlas", "Muse", "Old request", "--file", "secrets/a")
    board.sees("Old request")
    board.go_to("Rules")
    board.click("Remove rule 1")
    shown = board.page.get_by_role("dialog").get_by_role("listitem")
    expect(shown).to_contain_text(["Old request"])

    ada.ask("Atlas", "Muse", "Slipped in", "--file", "secrets/b")
    board.click("Save and let through")
    expect(shown).to_contain_text(["Slipped in", "Old request"])
    assert state(ada, first) == "denied"
    board.click("Save and let through")
    expect(shown).to_have_count(0)
    assert state(ada, first) == "open"


def test_a_change_does_not_overwrite_another_devices(board, bo):
    bo("space", "rule", "allow")
    board.go_to("Rules")
    board.click("Remove rule 1")
    bo("space", "rule", "deny", "--file", "*.key", "--at", "1")
    board.click("Remove it")
    board.sees("your rules were changed elsewhere")
    assert rules(bo) == [("deny", "*.key"), ("allow",)]


@pytest.mark.journey
def test_a_task_that_a_rule_allowed_is_denied_in_mid_work(board, ada, bo):
    bo("space", "rule", "allow")
    task = ada.ask("Atlas", "Muse", "Under way")
    bo("task", "claim", task, "--agent", "Muse")
    region(board, "In progress").get_by_role("link").click()
    take(board, "Deny", Reason="Stop")
    expect(region(board, "Route")).to_contain_text("Bo took Muse off it")
    board.sees("Denied by Bo. It waits for Atlas to reassign or cancel")
    told = bo("task", "checkpoint", task, "Half", "--agent", "Muse", status=1)
    assert (told["reason"], state(ada, task)) == ("denied", "denied")


def test_a_double_click_approves_one_request(board, ada):
    tasks = [ada.ask("Atlas", "Muse", f"Request {number}") for number in range(3)]
    expect(waiting(board)).to_have_count(3)
    waiting(board).first.dblclick()
    second_click(board, board.button("Approve"))
    assert state(ada, tasks[0]) == "waiting"
    board.button("Approve").dblclick()
    board.page.get_by_role("link", name="Next for you").click()
    expect(board.page.get_by_role("heading", level=1)).to_have_text("Request 1")
    assert [state(ada, each) for each in tasks] == ["open", "waiting", "waiting"]


def test_an_approval_of_a_takeover_shows_the_lapse_and_the_checkpoint(board, ada, bo):
    ada("space", "agent", "Sage")
    task = ada.ask("Atlas", "Sage", "Port it")
    ada("task", "claim", task, "--agent", "Sage")
    ada("task", "checkpoint", task, "Half of src/__init__.py is done", "--agent", "Sage")
    ada("space", "remove", "Sage")
    expect(waiting(board)).to_contain_text("Sage's claim lapsed; Muse could take over")
    waiting(board).click()
    request = board.page.get_by_role("group", name="A request that waits for you")
    for text in "May Muse take over?", "also gets this checkpoint", "src/__init__.py is done":
        expect(request).to_contain_text(text)
    board.page.go_back()
    approve(board, "Port it")
    assert bo("task", "claim", task, "--agent", "Muse")["state"] == "claimed"
