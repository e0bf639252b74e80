import json
import subprocess
import sys

import pytest

from onward.actions.settings import Configure
from tests.spaces.support import REQUEST, RESULT
from tests.support import ONWARD
from tests.terminal import at_terminal

pytestmark = pytest.mark.anyio

PYTHON = f'"{sys.executable}"'


def test_one_person_on_the_embedded_relay(home):
    assert "space create" in home.run("task", "inbox", status=1).stderr
    made = home.run("space", "create", "Solo", "--as", "Ada", "--claim-time", "2h")
    assert "this machine only" in made.stderr
    home.run("space", "agent", "Muse")
    code = home.save("# Notes", "--space", "solo")
    assert home.json("read", code.upper())["markdown"] == "# Notes"
    assert home.run("list").stdout.startswith(code)
    ask = ("task", "ask", "Muse", "Do\x1b[2J", "--deliverable", "code", "--done-when", "A")
    task_id = home.run(*ask, "--handoff", code).stdout.strip()
    shown = home.run("task", "claim", task_id, "--agent", "Muse").stdout
    assert "Task: Do\\u001b[2J" in shown
    assert "/h/" in shown

    removal = home.run("space", "remove", "Muse").stdout
    assert f"{code}  can edit  Notes" in removal
    old = home.run("link", code).stdout
    assert home.run("space", "replace", code, "--revoke").stdout.strip() == code
    assert home.run("link", code).stdout != old
    assert home.json("space", "show")["claimSeconds"] == 7_200
    home.run("space", "forget", "Solo")
    assert home.json("space", "list") == {"spaces": []}


async def test_rules_and_who_may_change_them(team):
    bo = team.bo.home
    bo.run("space", "rule", "allow", "--from", "ada")
    shadowed = bo.run("space", "rule", "deny", "--from", "Ada", "--file", "secrets/")
    assert "Add --at 1" in shadowed.stderr
    moved = bo.run("space", "rule", "deny", "--from", "Ada", "--file", "secrets/", "--at", "1")
    assert moved.stdout == "1. deny --from Ada --file secrets/*\n2. allow --from Ada\n"
    assert (
        bo.json("space", "rule", "allow", "--agent", "Atlas", status=1)["reason"] == "not_allowed"
    )
    assert len(bo.json("space", "rule", "remove", "2")["rules"]) == 1

    task_id = (await team.atlas.task_ask(to="Muse", **REQUEST))["taskId"]
    assert bo.json("approve", task_id, input="y\n", status=1)["reason"] == "human_only"
    await team.bo.do(Configure(require_approval=True))
    assert bo.json("space", "rule", "allow", status=1)["reason"] == "human_only"
    at_terminal(bo, "approve", task_id, "--reason", "Not now", typed="n\n")
    assert "Denied by Bo" in team.ada.home.run("task", "inbox", "--agent", "Atlas").stdout


async def test_a_run_is_recorded_and_verified_only_once_a_person_confirms(team, tmp_path):
    work, other = tmp_path / "work", tmp_path / "other"
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org", "-C", work]
    for folder in (work, other):
        folder.mkdir()
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "x"], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    task_id = await team.asked(doneWhen=["Runs", "Reads well", "Has the file"])
    await team.muse.task_claim(taskId=task_id)

    token = "ghp_" + "a1B2c3" * 6
    marks = f"""{PYTHON} -c "open('ran', 'w'); print('x' * 9000, 'ghp_' + 'a1B2c3' * 6)" """.strip()
    checks = f"""{PYTHON} -c "import os; exit(not os.path.exists('here'))" """.strip()
    (work / "here").touch()
    returning = ("task", "return", task_id, "Done", "--agent", "Muse", "--output-file", "-")
    flags = ("--evidence", "2=I read it", "--run", marks, "--run", f"3={checks}")
    team.bo.home.run(*returning, *flags, input="Copy\r\n".encode("utf-16"), cwd=work)
    task = await team.atlas.task_inbox(taskId=task_id)
    run = task["result"]["runs"][0]
    assert (run["command"], run["exit"], run["commit"]) == (marks, 0, commit)
    assert (len(run["output"]), token in run["output"]) == (4_000, False)
    assert task["result"]["output"].strip() == "Copy"
    assert [each["status"] for each in task["criteria"]] == ["recorded", "claimed", "recorded"]

    ada, verify = team.ada.home, ("task", "verify", task_id)
    assert ada.json(*verify, input="y\ny\n", cwd=other, status=1)["reason"] == "human_only"
    assert marks in at_terminal(ada, *verify, typed="\nn\n", cwd=other, status=1)
    assert "Run it?" not in at_terminal(team.bo.home, *verify, "--agent", "Muse", status=1)
    assert not (other / "ran").exists()
    assert "A command failed" in at_terminal(ada, *verify, typed="y\ny\n", cwd=other)
    assert (other / "ran").exists()
    task = ada.json("task", "show", task_id)
    assert [each["status"] for each in task["criteria"]] == ["verified", "claimed", "recorded"]
    assert [run["exit"] for run in task["reviews"][0]["runs"]] == [0, 1]


async def test_watch_announces_an_approval_a_task_and_a_result(team, tmp_path):
    hook = f"""{PYTHON} -c "import os; print('hook', os.environ['ONWARD_EVENT'], input())" """
    command = [*ONWARD, "task", "watch", "--json", "--exec", hook]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=team.bo.home.env, **options) as watch:

        def announced():
            news = json.loads(watch.stdout.readline())
            hooked = next(line for line in watch.stderr if line.startswith("hook"))
            assert json.loads(hooked.removeprefix(f"hook {news['event']}")) == news
            assert "hero" not in hooked
            return news["event"], news["taskId"], news["member"]

        try:
            first = (await team.atlas.task_ask(to="Muse", **REQUEST))["taskId"]
            assert announced() == ("approval", first, "Bo")
            await team.bo.step(first, "decide", verdict="allow")
            assert announced() == ("task", first, "Muse")
            await team.ada.rule("allow")
            second = (await team.muse.task_ask(to="Atlas", **REQUEST))["taskId"]
            await team.atlas.task_claim(taskId=second)
            await team.atlas.task_return(taskId=second, **RESULT)
            assert announced() == ("result", second, "Muse")
        finally:
            watch.terminate()
