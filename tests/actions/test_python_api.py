"""Spaces and tasks through `onward.Client` alone."""

import json
import sys
import typing

import pytest

import onward
from onward.api.records import Record
from tests.refusals import refused

ASK = {"deliverable": "code", "done_when": ["It runs", "It is short"]}


@pytest.fixture
def clients(tmp_path, server):
    opened = []

    def client(home, name=""):
        opened.append(onward.Client(home=tmp_path / home, relay=server.url, name=name))
        return opened[-1]

    yield client
    for each in opened:
        each.close()


def whole(record):
    """`record`, after checking that each of its keys, at any depth, is a typed attribute."""
    names = typing.get_type_hints(type(record))
    spelled = {name.replace("_", "").replace("asker", "from") for name in names}
    assert {key.lower() for key in record} - {"keys"} <= spelled
    for value in (getattr(record, name) for name in names):
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, Record):
                whole(inner)
    return record


def test_a_space_is_made_joined_worked_in_and_administered(clients):
    ada, bo, cy = clients("ada"), clients("bo"), clients("cy")
    assert whole(ada.space_create("Launch", "Ada")).member == "Ada"
    for person, name in ((bo, "Bo"), (cy, "Cy")):
        invited = whole(ada.space_invite())
        assert invited.invitation not in repr(invited)
        person.space_join(invited.invitation, name)
    bo.space_agent("Muse")
    assert whole(cy.space_agent("Ghost", hosted=True)).space_key.startswith("onward_sk_")
    bo.space_rule("allow", asker="Ada")
    shadowed = whole(bo.space_rule("deny", asker="Ada", files="secrets/"))
    assert [(rule.effect, rule.files) for rule in shadowed.rules][1] == ("deny", ["secrets/*"])
    assert "never counts" in shadowed.warnings[0]
    assert len(bo.space_rule_remove(2).rules) == 1
    code = whole(ada.space_share(ada.save({"objective": "Ship"}).url)).code

    muse = clients("bo", "Muse")
    task_id = whole(ada.task_ask("Muse", "Write it", link=code, claim_time="1h", **ASK)).task_id
    assert [row.asker for row in whole(muse.task_inbox()).to_take] == ["Ada"]
    claimed = whole(muse.task_claim(task_id))
    assert (claimed.claim_seconds, claimed.packet.handoff.title) == (3600, "Ship")
    assert (claimed.result, claimed.reviews, claimed.reason) == (None, [], "")
    muse.task_checkpoint(task_id, "Half done", next_steps=["Shorten it"])
    muse.task_return(
        task_id, "Done", "", {"It is short": "Two lines"}, run={f"{sys.executable} -V": []}
    )
    ada.task_review(task_id, "verify", criteria=[2], result=1)
    task = whole(ada.task(task_id))
    assert [each.status for each in task.criteria] == ["recorded", "verified"]
    assert (task.result.runs[0].exit, task.checkpoint.next_steps) == (0, ["Shorten it"])
    assert ada.task_review(task_id, "accept").state == "accepted"
    assert (ada.tasks(), len(ada.tasks(finished=True))) == ([], 1)

    with refused("not_allowed"):
        bo.space_remove("Cy")
    removed = whole(ada.space_remove("Cy"))
    assert [each.handoff for each in removed.still_held] == [code, task_id]
    assert "revoked" in whole(ada.space_replace(code, revoke=True)).message
    ada.space_unshare(code)
    seen = whole(bo.space())
    assert ([each.name for each in seen.members], seen.handoffs) == (["Ada", "Bo", "Muse"], [])
    assert bo.space_reload().space == "Launch"
    bo.space_forget("Launch")
    assert (bo.spaces(), [whole(each).space for each in ada.spaces()]) == ([], ["Launch"])


def test_task_results_are_still_the_dicts_that_they_were(clients):
    ada = clients("ada")
    ada.space_create("Launch", "Ada")
    task = ada.task(ada.task_ask("anyone", "Write it", **ASK)["taskId"])
    assert isinstance(task, dict)
    assert json.loads(json.dumps(task)) == task == {**task}
    assert task["packet"]["doneWhen"] == task.packet.done_when == ASK["done_when"]
    assert "result" not in task
    with pytest.raises(AttributeError):
        task.taskId  # noqa: B018


def test_with_the_gate_on_a_program_changes_no_space(clients):
    ada = clients("ada")
    ada.space_create("Launch", "Ada")
    ada.settings(require_approval=True)
    for change in (ada.space_invite, lambda: ada.space_rule("allow"), ada.space_reload):
        with refused("human_only"):
            change()


def test_a_rule_that_is_no_rule_is_refused(clients):
    ada = clients("ada")
    ada.space_create("Launch", "Ada")
    with refused("invalid_input"):
        ada.space_rule("permit")
    with refused("unknown_rule"):
        ada.space_rule_remove(0)
