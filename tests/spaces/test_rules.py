"""Writing rules: the vectors that the page runs too, and the preview of a change."""

import msgspec
import pytest

import onward
from onward.actions.rules import AddRule
from onward.core.space import fold, members, rule_edits
from onward.core.space.events import Rule, Rules
from tests.refusals import refused
from tests.spaces.scenes import PACKET, TASK, Scene, outlook, rule
from tests.spaces.support import REQUEST
from tests.terminal import at_terminal
from tests.vectors import cases


def rules_of(given):
    return msgspec.convert(given, list[Rule])


def fits(stored, name):
    scene = Scene(name).rules(msgspec.to_builtins(stored))
    scene.do("Atlas", "ask", packet=PACKET | {"files": [name]})
    return outlook(scene.state, scene.time)[TASK]["gates"]["Muse"] == stored.effect


@cases("rules", "typed")
def test_a_typed_rule_fits_what_it_seems_to(case):
    stored = rule_edits.as_meant(*rules_of([case["typed"]]))
    shown = rule_edits.as_shown(stored)
    assert (stored.files, shown.files) == (case["stored"], case["shown"])
    assert rule_edits.as_meant(stored) == rule_edits.as_meant(shown) == stored
    assert [name for name in case["fits"] + case["misses"] if fits(stored, name)] == case["fits"]


@cases("rules", "flaws")
def test_a_rule_that_misses_its_aim_is_found(case):
    found = rule_edits.flaws(Scene("").state.space, rules_of(case["rules"]))
    assert [each._asdict() for each in found] == case["flaws"]


@cases("rules", "change")
def test_what_a_change_lets_through(case):
    state = Scene("").state
    for each in case["events"]:
        signed = fold.Signed(each["time"], each["key"], each["origin"], each["event"])
        assert fold.apply(state, signed) == "ok"
    after = rules_of(case["change"])
    found = rule_edits.let_through(state.space, state.tasks.values(), "Bo", after)
    assert found == case["letsThrough"]


@cases("rules", "typedName")
def test_a_name_as_it_is_typed(case):
    assert members.tidy(case["typedName"]) == case["tidy"]
    members.check_name(case["tidy"])


async def asked(team, **changes):
    return (await team.atlas.task_ask(to="Muse", **REQUEST | changes))["taskId"]


@pytest.mark.anyio
async def test_the_command_shows_what_a_change_lets_through_before_it_saves(team):
    bo = team.bo.home
    await team.bo.rule("deny", files=["secrets/"])
    await team.bo.rule("allow", **{"from": "Ada"})
    task_id = await asked(team, task="Read the key", files=["secrets/prod.key"])
    length = await team.length()

    dry = bo.json("space", "rule", "remove", "1", "--dry-run")
    assert dry["letsThrough"] == [{"taskId": task_id, "from": "Atlas", "to": "Muse"}]
    assert (dry["status"], [each["effect"] for each in dry["rules"]]) == ("not_saved", ["allow"])
    shown = at_terminal(bo, "space", "rule", "remove", "1", typed="n\n", status=1)
    assert f"{task_id}  Atlas → Muse  Read the key" in shown
    assert await team.length() == length
    at_terminal(bo, "space", "rule", "remove", "1", typed="y\n")
    assert (await team.muse.task_inbox())["toTake"][0]["taskId"] == task_id


@pytest.mark.anyio
async def test_a_script_is_told_and_a_late_request_is_not_let_through_unseen(team):
    first, second = await asked(team), await asked(team, task="Another")
    with refused("stale_preview"):
        await team.bo.do(AddRule(effect="allow", agreed=[first]))
    async with onward.AsyncClient(home=team.bo.home.folder) as client:
        preview = await client.space_rule("allow", dry_run=True)
    assert {each.task_id for each in preview.lets_through} == {first, second}
    assert "has let 2 present requests" in team.bo.home.run("space", "rule", "allow").stderr


@pytest.mark.anyio
async def test_a_folder_that_the_first_page_stored_is_pointed_out_and_mended(team):
    space, bo = await team.bo.space(), team.bo.home
    stored = rules_of([rule("deny", files=["secrets/"]), rule("allow")])
    await space.write(space.signer(), lambda: Rules(id="1", rules=stored))
    assert "Rule 1 names a folder" in bo.run("space", "rule", "list").stderr
    mended = bo.json("space", "rule", "deny", "--file", "secrets/")
    assert ([each["effect"] for each in mended["rules"]], mended["warnings"]) == (
        ["deny", "allow"],
        [],
    )
    task_id = await asked(team, files=["secrets/prod.key"])
    assert (await team.atlas.task_inbox(taskId=task_id))["state"] == "denied"
