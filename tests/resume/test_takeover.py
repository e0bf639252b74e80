"""Resuming with no link, and the chain's own rules. tests/agents has the real programs' limits."""

import json
import os
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime

import psutil
import pytest

from onward.agents import STARTABLE
from onward.agents.limits import Signs
from onward.capture.resume_prompt import was_just_briefed
from onward.capture.source import Transcript
from tests.resume.support import claude_transcript
from tests.support import ONWARD, Home
from tests.terminal import at_terminal

RULE = "Build the parser, and never use regex."
ONE = "session-one"

# It leaves a command running in a session of its own, as the real programs do.
STUCK_CLAUDE = """
import json, os, subprocess, sys, time
from pathlib import Path

from tests.resume.support import claude_transcript

child = subprocess.Popen(["sleep", "600"], start_new_session=True, stdout=subprocess.DEVNULL)
prompts = [sys.argv[2], "Also add tests"] if os.environ["OWN"] else ["Another session's request"]
path = claude_transcript(Path.home(), Path.cwd(), prompts, "session-two")
said = {"role": "assistant", "content": [{"type": "text", "text": "You've hit your limit"}]}
limit = {"type": "assistant", "isApiErrorMessage": True, "error": "rate_limit", "message": said}
with path.open("a") as file:
    print(json.dumps(limit), file=file)
print(os.getpid(), child.pid, flush=True)
time.sleep(600)
"""


@pytest.fixture
def home(tmp_path, user, agents):
    return Home(tmp_path / "home", PATH=agents.path)


@pytest.fixture
def stuck_claude(agents, pytestconfig):
    start = f"#!{sys.executable}\nimport sys; sys.path.append({str(pytestconfig.rootpath)!r})"
    (agents.folder / "claude").write_text(start + STUCK_CLAUDE)


def are_gone(line):
    running = {p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"}
    first, second = map(int, line.split())
    return not running & {first, second}


def test_the_newest_work_is_named_and_joined_with_its_handoff(user, home, sender, agents):
    where = {"cwd": sender.folder}
    claude_transcript(user, sender.folder, [RULE], ONE)
    sender.write({"new": "1"})
    reference = home.json("save", "--last", "--with-changes", **where)["reference"]
    added = json.dumps([{"op": "add_constraint", "value": "Keep the old flags"}])
    home.run("contribute", reference, "-", "--base", 1, input=added)
    sender.write({"new": "2"})
    claude_transcript(user, sender.folder, [RULE, "Now mend the lexer"], ONE)

    shown = at_terminal(home, "resume", "--with", "codex", "--", "-m", "x", **where)
    assert "newest work is “Now mend the lexer” (Claude Code, on main, just now" in shown
    seen = agents.seen("codex")
    assert seen["arguments"][1:] == ["-m", "x"] and "Apply" not in shown
    for text in (RULE, "Keep the old flags", "Now mend the lexer", f"--to {reference}"):
        assert text in seen["briefing"]


def test_in_another_clone_it_brings_the_changes(user, home, sender, receiver, agents):
    claude_transcript(user, sender.folder, [RULE], ONE)
    sender.write({"new": "1"})
    home.run("save", "--last", "--with-changes", cwd=sender.folder)
    home.run("resume", "--with", "gemini", "--apply", cwd=receiver.folder)
    assert RULE in agents.seen("gemini")["briefing"] and (receiver.folder / "new").exists()


def test_with_no_agent_named_it_asks_or_says_what_to_pass(user, home, sender, agents):
    where = {"cwd": sender.folder}
    assert home.json("resume", status=1, **where)["reason"] == "no_work"
    claude_transcript(user, sender.folder, [RULE], ONE)
    assert "Pass --with" in home.run("resume", status=2, **where).stderr
    assert RULE in home.run("resume", "--dry-run", **where).stdout
    for names in ("claude,claude", "claude,cursor", ","):
        home.run("resume", "--with", names, status=2, **where)
    assert not any(map(agents.seen, STARTABLE))
    assert "[codex]" in at_terminal(home, "resume", typed="\n", **where)
    assert RULE in agents.seen("codex")["briefing"]


@pytest.mark.parametrize(
    ("agent", "first"),
    [("claude", "Continue"), ("gemini", "--prompt-interactive="), ("opencode", "--prompt")],
)
def test_at_a_terminal_the_agent_is_not_headless(home, agents, agent, first):
    at_terminal(home, "resume", home.save("# A note\n"), "--with", agent)
    assert agents.seen(agent)["arguments"][0].startswith(first)


@pytest.mark.parametrize("status", [0, 7])
def test_an_exit_that_is_no_limit_ends_the_chain(home, agents, status):
    words = ("resume", home.save("# A note\n"), "--with", "Gemini, codex")
    home.run(*words, status=status, STAND_IN_STATUS=str(status))
    assert agents.seen("gemini") and not agents.seen("codex")


def test_the_next_gets_the_work_and_its_own_options(user, home, sender, agents, stuck_claude):
    claude_transcript(user, sender.folder, [RULE], ONE)
    words = ("resume", "--with", "claude,codex", "--", "--model", "a", "--", "--model", "b")
    done = home.run(*words, cwd=sender.folder, OWN="1")
    assert "usage limit: You've hit your limit" in done.stderr and are_gone(done.stdout)
    seen = agents.seen("codex")
    assert [seen["arguments"][0], *seen["arguments"][2:]] == ["exec", "--model", "b"]
    assert RULE in seen["briefing"] and "Also add tests" in seen["briefing"]


@pytest.mark.slow
def test_another_sessions_limit_is_none_and_a_signal_leaves_nothing(
    home, sender, agents, stuck_claude
):
    command = [*ONWARD, "resume", home.save("# A note\n"), "--with", "claude,codex"]
    variables = home.env | {"OWN": "", "TEST_NO_FORK": "1"}
    with subprocess.Popen(command, cwd=sender.folder, env=variables, stdout=subprocess.PIPE) as run:
        line = run.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            run.wait(2)
        os.kill(run.pid, signal.SIGTERM)
    assert run.returncode == 143 and are_gone(line) and not agents.seen("codex")


@pytest.mark.parametrize(
    ("error", "age", "then", "is_limit"),
    [
        ("The usage limit is reached", 0, "", True),
        ("Rate limit exceeded", 0, "", False),
        ("Rate limit exceeded", 40, "", True),
        ("Rate limit exceeded", 40, "stream", False),
        ("The usage limit is reached", 40, "loop", False),
        ("Overloaded", 40, "", False),
    ],
)
def test_what_opencode_retries_counts_only_if_it_lasts(user, error, age, then, is_limit):
    stamp = datetime.fromtimestamp(time.time() - age, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    failed = f'message="stream error" session.id=ses_1 small=false error.error="AI_Error: {error}"'
    log = user / ".local/share/opencode/log/opencode.log"
    log.parent.mkdir(parents=True)
    lines = [failed, *([f"message={then} session.id=ses_1 step=1"] if then else [])]
    log.write_text("".join(f"timestamp={stamp} level=ERROR {each}\n" for each in lines))
    for session, wanted in (("ses_1", error if is_limit else ""), ("ses_2", "")):
        signs = Signs(Transcript("opencode", log, 0, session=session))
        assert STARTABLE["opencode"].limit(signs) == wanted


def test_words_on_geminis_screen_are_not_its_dialog():
    shown = "│ Usage limit reached for all Pro models. │\r\n│ TerminalQuotaError: in a test │\r\n"
    assert not STARTABLE["gemini"].limit(Signs(output=shown))
    assert STARTABLE["gemini"].limit(Signs(output=shown + "│   2. Stop   │\r\n"))


def test_a_daemon_that_the_agent_left_is_not_briefed_for_ever(home, agents, monkeypatch):
    assert not was_just_briefed()
    home.run("resume", home.save("# A note\n"), "--with", "codex")
    began = agents.seen("codex")["environment"]["ONWARD_BRIEFED"]
    for age, is_briefed in ((0, True), (3_600, False)):
        monkeypatch.setenv("ONWARD_BRIEFED", str(int(began) - age))
        assert was_just_briefed() == is_briefed
