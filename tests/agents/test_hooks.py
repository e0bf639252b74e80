"""The real programs after `onward setup --auto`, and nothing else."""

import json
import os
import re
import time

from tests.agents.model import Full
from tests.agents.programs import CLAUDE, CODEX, GEMINI, OPENCODE
from tests.agents.test_resume import briefing_in
from tests.resume.support import claude_transcript

RULE = "Never use numpy; the board has no room for it."
TASK = "Now write calc.py."
NOTICE = "this project has unfinished work"
REMINDER = "Your context was compacted"


def set_up(machine, *programs):
    for program in programs:
        machine.set_up(program, "--auto")
    if CODEX in programs:
        terminal = machine.terminal("codex")
        terminal.expect("Trust all and continue")
        machine.until(lambda: trusts(machine, terminal))


def trusts(machine, terminal):
    """Choose as a user does. Codex drops the keys that come while it is still starting."""
    if re.search(r"› +\d\. Trust all", screen := terminal.screen):
        terminal.press("Enter")
    elif "Trust all" in screen:
        terminal.press("Down")
    machine.run("sleep", "1")
    return "trusted_hash" in (machine.home / ".codex/config.toml").read_text()


def settled(machine):
    """The handoffs, once every save has ended by itself, and none has failed."""

    def is_saving():
        # Set-up's hooks run `python -m onward.hooks`, and a plugin's `onward hook`.
        commands = (" ".join(words) for words, _ in machine.isolation.processes())
        return any(re.search(r"onward(\.hooks| hook) (turn|end)", each) for each in commands)

    machine.until(lambda: not is_saving())
    assert [file.read_text() for file in machine.home.rglob("failures.log")] == []
    return machine.onward("list")["handoffs"]


def state_of(machine, handoff):
    return machine.onward("read", handoff["reference"])


def texts(state):
    return [each["text"] for each in state["requests"]]


def follows_the_notice(program):
    def step(request):
        assert request.text.count(NOTICE) == 1 and "read_handoff" in request.text
        link, budget = re.search(r"onward read (h\w{11}) --budget (\d+)", request.text).groups()
        return program.tool("read_handoff", link=link, budget=int(budget))

    return step


def test_a_rule_outlives_a_compaction_a_limit_and_two_hops(machine):
    set_up(machine, CLAUDE, CODEX, GEMINI)
    machine.ask(CLAUDE, RULE, "Understood.")
    steps = Full(CLAUDE.shell("echo one")), CLAUDE.shell("echo two"), CLAUDE.limit
    last = machine.ask(CLAUDE, TASK, *steps, again=True, status=None)
    assert machine.model.summaries and REMINDER in last.text and "Never use numpy" in last.text

    steps = follows_the_notice(CODEX), CODEX.create(machine.project / "calc.py", "pass\n")
    last = machine.ask(CODEX, "continue", *steps, CODEX.limit, status=None)
    assert "unfinished work of Claude Code" in last.text and RULE in last.text

    # Codex called no hook at its limit.
    last = machine.ask(GEMINI, "continue", follows_the_notice(GEMINI), "It is finished.")
    assert "unfinished work of Codex CLI" in last.text
    briefing = str(last.results[-1])
    assert briefing.count("Never use numpy") == 1 and "calc.py" in briefing

    [handoff] = settled(machine)
    state = state_of(machine, handoff)
    assert [each["agent"] for each in state["hops"]] == ["Claude Code", "Codex CLI", "Gemini CLI"]
    assert texts(state) == [RULE, TASK, "continue", "continue"]


def test_each_program_is_told_reminded_and_saved(machine, program):
    set_up(machine, program)
    note = machine.folder / "note.md"
    note.write_text("# Objective\n\nWrite calc.py\n\n## Constraints\n\n- Keep it under ten lines\n")
    machine.onward("save", note)

    machine.ask(program, RULE, follows_the_notice(program), "Understood.")
    steps = Full(program.shell("echo one")), program.shell("echo two"), "It is written."
    last = machine.ask(program, TASK, *steps, again=True)
    assert machine.model.summaries and last.text.count(REMINDER) == 1
    reminder = last.text[last.text.index(REMINDER) :]
    assert "Never use numpy" in reminder and "Keep it under ten lines" in reminder
    assert last.text.count(NOTICE) <= 1

    [handoff] = settled(machine)
    state = state_of(machine, handoff)
    assert texts(state) == [RULE, TASK] and len(state["hops"]) == 1
    assert NOTICE not in json.dumps(state) and REMINDER not in json.dumps(state)


def test_a_tool_is_told_which_session_calls_it(machine, program):
    set_up(machine, program)
    # With no captureFrom the tool leaves the hook's note, where this test can see it.
    machine.ask(program, RULE, program.tool("stage_handoff", objective="Write calc.py"), "Done.")
    [noted] = machine.home.rglob("hooks/*/*/call-*")
    assert json.loads(noted.read_text()) == machine.captured()["hops"][0]["session"]


def test_a_command_saves_the_session_that_runs_it_though_another_is_newer(machine, program):
    set_up(machine, program)
    # Dated ahead, as a session that is at work beside this one would keep it.
    other = claude_transcript(machine.home, machine.project, ["Something else"])
    os.utime(other, (time.time() + 3_600,) * 2)
    last = machine.ask(program, RULE, program.shell("onward save --last --dry-run"), "Done.")
    assert "Never use numpy" in str(last.results[-1])


def test_the_next_agent_is_told_where_a_killed_one_was(machine):
    set_up(machine, GEMINI, CLAUDE)
    machine.ask(GEMINI, RULE, "Understood.")
    os.mkfifo(begun := machine.project / "begun")
    machine.model.play(GEMINI.shell("echo > begun; tail -f /dev/null"))
    process = machine.start(*GEMINI.headless(TASK, again=True))
    machine.run("cat", begun)
    machine.kill(process)

    last = machine.ask(CLAUDE, "continue", follows_the_notice(CLAUDE), "It is finished.")
    assert TASK in str(last.results[-1]) and "Never use numpy" in str(last.results[-1])
    [handoff] = settled(machine)
    assert texts(state_of(machine, handoff)) == [RULE, TASK, "continue"]
    assert NOTICE not in machine.ask(GEMINI, "What is in old.txt?", "One word.").text
    assert len(settled(machine)) == 2


def test_resume_adds_a_hop_after_all_that_the_last_agent_did(machine):
    set_up(machine, CODEX, OPENCODE)
    machine.ask(CODEX, RULE, "Understood.")
    machine.ask(CODEX, TASK, CODEX.limit, again=True, status=None)
    machine.model.play(lambda request: OPENCODE.read(briefing_in(request)), "It is finished.")
    machine.run("onward", "resume", "--with", "opencode")
    assert machine.model.is_done and NOTICE not in machine.model.requests[-1].text

    [handoff] = settled(machine)
    state = state_of(machine, handoff)
    assert texts(state) == [RULE, TASK] and state["stop"]["hop"] == "h2"
    assert [each["agent"] for each in state["hops"]] == ["Codex CLI", "OpenCode"]
