"""What a worker takes, what it sends back, and what the asker does with that."""

import json
import os

import pytest

from tests.resume.support import TOKEN
from tests.terminal import at_terminal
from tests.worker.support import CLAIM_SECONDS, DONE, STAY, outcomes, until

pytestmark = pytest.mark.slow


def test_it_takes_only_what_is_allowed_and_an_approval_sums_up_the_changes(team):
    ada, bo = team.ada, team.bo
    bo("space", "rule", "ask", "--from", "Ada", "--at", "1")
    ada.repo.commit({"a.txt": "one\ntwo\n"})
    ada.repo.write({"b.txt": "x\ny\n", "c.bin": b"\0\1"})
    task_id = ada.ask("--with-changes")
    assert bo.work() == ""
    shown = at_terminal(bo.home, "approve", typed="y\n", cwd=bo.repo.folder)
    assert "3 files, 1 commit:\n  a.txt  +1 -0\n  b.txt  +2 -0\n  c.bin  binary" in shown
    bo.plays(f"git log -1 --format=%s; cat b.txt; {DONE}")
    assert bo.work() == "returned"
    assert ada.task(task_id)["result"]["output"].startswith("Work\nx\ny\n")
    assert ada("task", "apply", task_id, status=1)["reason"] == "no_changes"
    assert bo("resume", "--dry-run", status=1)["reason"] == "no_work"


def test_changes_come_back_on_the_askers_branch_less_secrets_and_the_owners_work(team):
    ada, bo = team.ada, team.bo
    team.origin.commit({"pushed.txt": "since Bo fetched\n"})
    ada.repo.git("pull", "-q")
    ada.repo.git("switch", "-qc", "parser")
    ada.repo.commit({"b.txt": "committed\n"})
    ada.repo.write({"a.txt": "edited\n"})
    bo.repo.commit({"private.txt": "Bo's own\n"})
    before = bo.repo.state()[0], bo.repo.git("for-each-ref", "refs/heads"), ""
    task_id = ada.ask("--with-changes")
    bo.plays(f"echo fixed >> a.txt; echo 'key = {TOKEN}' > key.txt; echo {TOKEN}; ls; {DONE}")
    assert bo.work("--check", f"touch litter; echo {TOKEN[:4]}''{TOKEN[4:9]}''{TOKEN[9:]}")
    shown = json.dumps(ada.task(task_id))
    assert TOKEN not in shown and "private.txt" not in shown and "pushed.txt" in shown
    assert ada("task", "apply", task_id, status=1)["reason"] == "needs_confirmation"
    applied = ada("task", "apply", task_id, "--yes")
    assert (applied["branch"], applied["files"]) == ("parser", ["change a.txt", "add key.txt"])
    assert (ada.repo.folder / "a.txt").read_text() == "edited\nfixed\n"
    assert "[redacted" in (ada.repo.folder / "key.txt").read_text() and not applied["whole"]
    after = (
        bo.repo.state()[0],
        bo.repo.git("for-each-ref", "refs/heads"),
        bo.repo.git("diff", "HEAD"),
    )
    assert after == before and not bo.worktrees
    assert bo("resume", "--dry-run", status=1)["reason"] == "no_work"

    ada.repo.git("stash", "-u")
    task_id = ada.ask(text="With no changes")
    bo.plays(f"echo new > new.txt; {DONE}")
    assert bo.work() == "returned"
    applied = ada("task", "apply", task_id, "--yes")
    assert (applied["commits"], applied["files"]) == ([], ["add new.txt"])


def test_a_failing_check_goes_back_twice_and_is_then_reported_as_it_is(team):
    task_id = team.ada.ask()
    team.bo.plays(*[f"echo x >> a.txt; {DONE}; echo 'CHECKED: 1'"] * 3)
    assert team.bo.work("--check", "touch litter; wc -l < a.txt; exit 3") == "returned"
    assert "exited with 3" in team.bo.given(2)["briefing"]
    task = team.ada.task(task_id)
    [run] = task["result"]["runs"]
    assert (run["exit"], run["output"].strip()) == (3, "4")
    assert task["result"]["summary"].startswith("The check still fails")
    assert task["criteria"][0]["status"] == "claimed"
    assert team.ada("task", "apply", task_id, "--dry-run")["files"] == ["change a.txt"]


def test_a_question_reaches_the_waiting_asker_and_the_reply_goes_on_from_the_code(team):
    ada, bo = team.ada, team.bo
    bo.plays("echo half > half.txt; echo 'QUESTION: Tabs or spaces?'", f"cp half.txt b.txt; {DONE}")
    worker = bo.start()
    words = ("Muse", "Indent it", "--deliverable", "code", "--done-when", "Even", "--wait")
    asked = ada("task", "ask", *words)
    task_id = asked["taskId"]
    assert (asked["question"], asked["waitingFor"]) == ("Tabs or spaces?", "a reply from Ada")
    assert asked["next"] == ["decide", "reply", "deadline", "cancel"]
    assert ada("task", "inbox")["returned"][0]["question"] == "Tabs or spaces?"
    assert ada("task", "review", task_id, "accept", status=1)["next"] == ["reply", "cancel"]
    ada("task", "review", task_id, "reply", "Tabs, please")
    script = f"import onward; print(onward.Client().task('{task_id}', wait=90).result.summary)"
    assert ada.home.python(script) == "Done.\n"
    briefing = bo.given(2)["briefing"]
    assert "Tabs or spaces?" in briefing and "Tabs, please" in briefing and "#v" not in briefing
    assert ada("task", "apply", task_id, "--yes")["files"] == ["add b.txt", "add half.txt"]
    assert ada("task", "review", task_id, "reply", "Hm", status=1)["reason"] == "out_of_order"
    worker.terminate()
    assert outcomes(worker) == ["asked", "returned"]


def test_a_held_result_leaves_only_with_its_owners_word_and_holds_up_no_other(team):
    ada, bo = team.ada, team.bo
    first, second = ada.ask(text="First"), ada.ask(text="Second")
    bo.plays(*[f"echo confidential > found.txt; echo confidential; {DONE}"] * 2)
    worker = bo.start("--hold")

    def waits(task_id):
        return "waits for its owner" in ada.task(task_id).get("checkpoint", {}).get("progress", "")

    until(lambda: waits(first) and waits(second))
    for task_id in first, second:
        shown = json.dumps(ada.task(task_id))
        assert not any(word in shown for word in ("confidential", "found.txt", "handoff"))
    shown = at_terminal(bo.home, "approve", typed="y\nn\n")
    assert "+confidential" in shown
    assert f"Criterion: {ada.task(first)['packet']['doneWhen'][0]}" in shown
    until(lambda: not bo.worktrees)
    worker.terminate()
    assert sorted(outcomes(worker)) == ["declined", "returned"]
    ended = {task["state"]: task for task in map(ada.task, (first, second))}
    assert ended["returned"]["result"]["badge"] == "human approved"
    assert "confidential" not in json.dumps(ended["declined"])
    assert ada("task", "apply", ended["returned"]["taskId"], "--yes")["files"] == ["add found.txt"]


def test_with_the_gate_on_only_a_person_starts_a_worker(team):
    team.bo("settings", "--gate", "on")
    refusal = team.bo("task", "work", "--agent", "Muse", "--with", "codex", status=1)
    assert refusal["reason"] == "human_only"


def test_rules_also_see_the_files_that_the_changes_touch(team):
    team.bo("space", "rule", "deny", "--file", "deploy/", "--at", "1")
    team.ada.repo.write({"a.txt": "two\n", "deploy/run.sh": "true\n"})
    task_id = team.ada.ask("--with-changes", "--file", "a.txt")
    assert team.bo.work() == "declined"
    assert "deploy/run.sh" in team.ada.task(task_id)["reason"]
    assert not list(team.bo.turns.iterdir())


def test_git_obeys_no_settings_that_the_agent_leaves_in_its_folder(team):
    ada, bo, mark = team.ada, team.bo, team.folder / "mark"
    team.origin.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    team.origin.git("commit", "-qm", "Add a submodule")
    bo.repo.git("pull", "-q")
    trap = (
        "git init -q . && echo x > f && git add f && git commit -qm x && echo y > f && "
        f"echo '* filter=x' > .gitattributes && git config filter.x.clean 'touch {mark}; cat'"
    )
    inner = f"(cd module && {trap}) && mkdir new && (cd new && {trap})"
    bo.plays(f"{inner} && rm .git && {trap} && {DONE}")
    task_id = ada.ask()
    assert bo.work("--check", "true") == "returned"
    assert not mark.exists() and not bo.worktrees
    assert "handoff" in ada.task(task_id)["result"]


def test_a_released_client_asks_reads_and_replies_beside_a_worker(team, release):
    ada, bo = team.ada, team.bo
    old = release.home(team.folder / "Cy")
    old.run("space", "join", ada("space", "invite")["invitation"], "--as", "Cy")
    for owner in ada, bo:
        owner("space", "rule", "allow", "--from", "Cy")
    words = ("Muse", "Fix it", "--deliverable", "code", "--done-when", "It works")
    task_id = old.json("task", "ask", *words)["taskId"]

    def agrees(state):
        theirs, ours = old.json("task", "show", task_id), ada.task(task_id)
        assert (theirs["state"], theirs["route"]) == (ours["state"], ours["route"])
        assert ours["state"] == state
        return theirs

    bo.plays(f"echo x > b.txt; {STAY}", "echo 'QUESTION: Which?'", DONE)
    worker = bo.start()
    bo.stays()
    worker.terminate()
    assert outcomes(worker) == ["released"]
    assert agrees("claimed")["checkpoint"]["progress"].startswith("Released.")
    assert bo.work() == "asked"
    assert "To reply, challenge it" in agrees("returned")["result"]["output"]
    old.run("task", "review", task_id, "challenge", "That one")
    assert bo.work() == "returned"
    assert "upgrade Onward" in agrees("returned")["result"]["output"]
    old.run("task", "review", task_id, "accept")
    agrees("accepted")


def test_no_script_in_the_changes_runs_by_the_owners_git_settings_or_path(team):
    ada, bo, mark = team.ada, team.bo, team.folder / "mark"
    for way in "clean", "smudge":
        bo.repo.git("config", f"filter.bo's.tidy.{way}", "sh tools/tidy")
    bo.repo.git("config", "filter.bo's.tidy.required", "true")
    bo.repo.git("config", "core.hooksPath", "tools")
    bo.home.env["PATH"] = f"tools{os.pathsep}{bo.home.env['PATH']}"
    names = "tidy", "post-index-change", "git"
    scripts = {f"tools/{name}": f"#!/bin/sh\ntouch {mark}\n" for name in names}
    ada.repo.write(scripts | {".gitattributes": "z.txt filter=bo's.tidy\n"})
    for name in scripts:
        (ada.repo.folder / name).chmod(0o755)
    ada.repo.commit({"z.txt": "committed\n"})
    ada.repo.write({"z.txt": "edited\n"})
    task_id = ada.ask("--with-changes")
    # The real programs also run git there, outside their sandboxes.
    bo.plays(f"echo new > z.txt; git add z.txt && {DONE}")
    assert (bo.work("--check", "true"), mark.exists()) == ("returned", False)
    assert ada("task", "apply", task_id, "--dry-run")["files"] == ["change z.txt"]


def test_work_saved_by_a_member_whom_the_owner_denies_is_left_out(team):
    bo, cy, task_id = team.bo, team.joined("Cy", "Sage"), team.ada.ask(to="Sage")
    cy.plays(f"echo x > by-cy.txt; {STAY}")
    worker = cy.start()
    cy.stays()
    worker.terminate()
    assert outcomes(worker) == ["released"]
    team.clock.advance(CLAIM_SECONDS)
    bo("space", "rule", "deny", "--from", "Cy")
    bo.plays(f"ls; {DONE}")
    assert bo.work() == "returned"
    assert team.ada.task(task_id)["result"]["output"].startswith("a.txt\nDone.")
    assert "Bo's rules deny the work that Sage saved" in bo.given(1)["briefing"]


def test_under_hold_the_reason_for_a_decline_has_nothing_that_the_agent_wrote(team):
    task_id = team.ada.ask()
    # git names the file that it cannot add.
    spoil = "echo 'conf* working-tree-encoding=UTF-16' > .gitattributes; echo xx > confidential"
    team.bo.plays(*[f"{spoil}; {DONE}"] * 3)
    assert team.bo.work("--hold") == "declined"
    assert "confidential" not in json.dumps(team.ada.task(task_id))
