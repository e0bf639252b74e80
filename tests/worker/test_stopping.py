"""Signals, kills, limits, failures, and a task that is taken away."""

import json
import os
import subprocess

import psutil
import pytest

from tests.terminal import at_terminal
from tests.worker.support import CLAIM_SECONDS, DONE, STAY, is_running, outcomes, until

pytestmark = pytest.mark.slow


def at_work(team, *flags):
    """A task, and a worker whose agent has written a file and is still at it."""
    task_id = team.ada.ask()
    team.bo.plays(f"echo half > half.txt; {STAY}")
    worker = team.bo.start(*flags)
    team.bo.stays()
    return task_id, worker


@pytest.mark.parametrize("upgraded", [False, True])
def test_sigterm_releases_the_task_with_its_code(team, upgraded):
    ada, bo, cy = team.ada, team.bo, team.joined("Cy", "Sage")
    if upgraded:
        ada("space", "renew", "--upgrade")
    task_id, worker = at_work(team)
    worker.terminate()
    [told] = json.loads(worker.communicate()[0])["tasks"]
    assert (worker.returncode, told["outcome"]) == (0, "released")
    assert ("only when the claim lapses" in told["reason"]) != upgraded
    assert not is_running(bo.given(1)["pid"]) and not bo.worktrees
    task = ada.task(task_id)
    assert task["checkpoint"]["released"] and task["checkpoint"]["filesTouched"] == ["half.txt"]
    if not upgraded:
        assert (task["state"], cy.work()) == ("claimed", "")
        assert task["waitingFor"].startswith("Muse to go on, Atlas to reassign")
        team.clock.advance(CLAIM_SECONDS)
    cy.plays(f"cat half.txt; {DONE}")
    assert cy.work() == "returned"
    assert ada.task(task_id)["result"]["output"].startswith("half\n")


def test_checkpoints_keep_the_claim_and_only_the_newest_keeps_its_handoff(team):
    ada, (task_id, worker) = team.ada, at_work(team)
    first = until(lambda: (t := ada.task(task_id)).get("checkpoint", {}).get("filesTouched") and t)
    for _ in range(2):
        before = ada.task(task_id)["claimUntil"]
        team.clock.advance(CLAIM_SECONDS - 1)
        until(lambda before=before: ada.task(task_id)["claimUntil"] > before)
    assert ada.task(task_id)["checkpoint"] == first["checkpoint"]
    link = first["checkpoint"]["handoff"]["link"]
    assert ada("apply", link, "--dry-run")["files"] == ["add half.txt"]
    worker.terminate()
    assert outcomes(worker) == ["released"]
    assert ada("read", link, status=1)["reason"] == "gone"


def test_a_kill_ends_the_agent_too_and_the_next_start_picks_up_its_folder(team):
    task_id, worker = at_work(team, "--hold")
    refusal = team.bo("task", "work", "--agent", "Muse", "--with", "codex", status=1)
    assert refusal["reason"] == "already_working"
    worker.kill()
    worker.wait()
    until(lambda: not is_running(team.bo.given(1)["pid"]))
    team.bo.plays(f"cat half.txt; {DONE}")
    assert team.bo.work() == "returned"
    assert not team.bo.worktrees
    assert team.ada.task(task_id)["result"]["output"].startswith("half\n")


def test_the_next_start_ends_an_agent_whose_guard_was_killed_too(team):
    task_id, worker = at_work(team)
    children = psutil.Process(worker.pid).children()
    [guard] = [each for each in children if "-P" in each.cmdline()]
    guard.kill()
    worker.kill()
    worker.wait()
    assert is_running(team.bo.given(1)["pid"])
    team.ada("task", "cancel", task_id)
    assert team.bo.work() == ""
    assert not is_running(team.bo.given(1)["pid"]) and not team.bo.worktrees


@pytest.mark.parametrize("how", ["cancel", "denial", "rule", "reassignment"])
def test_the_agent_stops_when_the_task_is_taken_away(team, how):
    task_id, worker = at_work(team, "--once")
    if how == "cancel":
        team.ada("task", "cancel", task_id)
    elif how == "denial":
        at_terminal(team.bo.home, "approve", task_id, typed="n\n")
    elif how == "rule":
        team.bo("space", "rule", "deny", "--from", "Ada", "--at", "1")
    else:
        team.ada("task", "reassign", task_id, "Bo")
    assert outcomes(worker) == ["stopped"]
    assert not is_running(team.bo.given(1)["pid"]) and not team.bo.worktrees
    task = team.ada.task(task_id)
    assert "holder" not in task and "result" not in task


def test_a_task_that_keeps_failing_is_declined_with_the_reason_and_no_more(team):
    task_id = team.ada.ask()
    team.bo.plays("true", *["echo 'my private account' >&2; exit 7"] * 2)
    assert team.bo.work() == "declined"
    task = team.ada.task(task_id)
    assert task["reason"] == "It failed 3 times. Last time: Codex CLI exited with 7."
    assert "private" not in str(task) and not team.bo.worktrees
    assert team.bo.work() == "" and len(list(team.bo.turns.glob("*.json"))) == 3


def test_the_time_limit_releases_it_and_the_third_time_declines_it(team):
    task_id = team.ada.ask()
    team.bo.plays(*[STAY] * 3)
    ended = [team.bo.work("--time-limit", "1s") for _ in range(3)]
    assert ended == ["released", "released", "declined"]
    assert "time limit" in team.ada.task(task_id)["reason"]


def test_failures_still_count_after_another_agent_has_had_the_task(team):
    bo, cy, task_id = team.bo, team.joined("Cy", "Sage"), team.ada.ask()
    bo.plays(*[STAY] * 3)
    assert [bo.work("--time-limit", "1s") for _ in range(2)] == ["released"] * 2
    team.clock.advance(CLAIM_SECONDS)
    cy("task", "claim", task_id, "--agent", "Sage")
    assert bo.work() == "" and not bo.worktrees
    team.clock.advance(CLAIM_SECONDS)
    assert bo.work("--time-limit", "1s") == "declined"


def test_a_stop_ends_the_check_too_and_no_checkpoint_has_its_files(team):
    ada, task_id = team.ada, team.ada.ask()
    team.bo.plays(f"echo x > b.txt; {DONE}")
    worker = team.bo.start("--check", f'echo x > litter; echo $$ > "$TURNS/pid"; {STAY}')
    team.bo.stays()
    for _ in range(2):
        before = ada.task(task_id)["claimUntil"]
        team.clock.advance(1)
        until(lambda before=before: ada.task(task_id)["claimUntil"] > before)
    assert ada.task(task_id)["checkpoint"]["filesTouched"] == ["b.txt"]
    worker.terminate()
    assert outcomes(worker) == ["released"]
    assert not is_running(int((team.bo.turns / "pid").read_text()))


def test_a_cancel_ends_a_check_that_cleared_its_environment(team):
    task_id, turns = team.ada.ask(), team.bo.turns
    team.bo.plays(DONE)
    check = f"env -i TURNS={turns} /bin/sh -c 'echo $$ > $TURNS/pid; {STAY} && touch $TURNS/ended'"
    worker = team.bo.start("--once", "--check", check)
    team.bo.stays()
    team.ada("task", "cancel", task_id)
    assert outcomes(worker) == ["stopped"]
    assert not is_running(int((turns / "pid").read_text())) and not (turns / "ended").exists()


def test_what_a_check_leaves_running_is_ended_and_not_waited_for(team):
    task_id, check = team.ada.ask(), "(sleep 100; echo waited) & echo passed"
    team.bo.plays(DONE)
    assert team.bo.work("--check", check) == "returned"
    [run] = team.ada.task(task_id)["result"]["runs"]
    assert (run["command"], run["exit"]) == (check, 0)
    assert "passed" in run["output"] and "waited" not in run["output"]


def test_one_task_at_a_time_unless_told_and_none_that_the_agent_holds_elsewhere(team):
    ada, bo = team.ada, team.bo
    elsewhere, *others = (ada.ask(text=text) for text in ("One", "Two", "Three"))
    bo("task", "claim", elsewhere, "--agent", "Muse")
    bo.plays(*[STAY] * 3)
    worker = bo.start()
    until(lambda: any("checkpoint" in ada.task(each) for each in others))
    bo.stays()
    assert sorted(ada.task(each)["state"] for each in others) == ["claimed", "open"]
    worker.terminate()
    assert outcomes(worker) == ["released"]
    worker = bo.start("--jobs", "3")
    until((bo.turns / "3.json").exists)
    assert len(bo.worktrees) == 2
    worker.terminate()
    assert outcomes(worker) == ["released"] * 2
    assert "checkpoint" not in ada.task(elsewhere)


def test_the_result_outlasts_a_relay_that_is_away(team):
    task_id = team.ada.ask()
    team.bo.plays(f'touch "$TURNS/staying"; timeout 120 cat "$TURNS/go"; echo x > b.txt; {DONE}')
    os.mkfifo(team.bo.turns / "go")
    worker = team.bo.start("--once")
    team.bo.stays()
    team.server.stop(kill=True)
    (team.bo.turns / "go").write_text("")
    until(lambda: not is_running(team.bo.given(1)["pid"]))
    team.server.start()
    assert outcomes(worker) == ["returned"]
    assert team.ada("task", "apply", task_id, "--yes")["files"] == ["add b.txt"]


def test_an_idle_worker_outlasts_a_relay_that_is_away(team):
    ada = team.ada
    first = ada.ask()
    team.bo.plays(DONE, DONE)
    worker = team.bo.start(stderr=subprocess.PIPE)
    until(lambda: ada.task(first)["state"] == "returned")
    team.server.stop(kill=True)
    assert any("cannot be reached" in line for line in worker.stderr)
    team.server.start()
    second = ada.ask(text="Another")
    until(lambda: ada.task(second)["state"] == "returned")
    worker.terminate()
    assert outcomes(worker) == ["returned"] * 2


def test_a_revoked_handoff_declines_its_task_and_the_worker_goes_on(team):
    ada = team.ada
    link = ada.home.save("# Background")
    broken, sound = ada.ask("--handoff", link), ada.ask(text="Another")
    ada("revoke", link)
    team.bo.plays(DONE)
    worker = team.bo.start()
    until(lambda: [ada.task(each)["state"] for each in (broken, sound)] == ["declined", "returned"])
    worker.terminate()
    assert sorted(outcomes(worker)) == ["declined", "returned"]


def test_a_removed_agents_worker_ends_and_leaves_nothing(team):
    _, worker = at_work(team)
    team.ada("space", "remove", "Muse")
    assert json.loads(worker.communicate()[0])["reason"] == "removed"
    assert not is_running(team.bo.given(1)["pid"]) and not team.bo.worktrees


def test_every_run_after_a_takeover_gets_the_checkpoint_that_was_taken_over(team):
    cy, task_id = team.joined("Cy", "Sage"), team.ada.ask(to="Sage")
    cy("task", "claim", task_id, "--agent", "Sage")
    cy("task", "checkpoint", task_id, "Half", "--decision", "No regex", "--agent", "Sage")
    team.clock.advance(CLAIM_SECONDS)
    team.bo.plays(DONE, f"touch b.txt; {DONE}")
    assert team.bo.work("--check", "test -e b.txt") == "returned"
    assert all("No regex" in team.bo.given(turn)["briefing"] for turn in (1, 2))
