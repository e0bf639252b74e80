"""`onward resume --with A,B`: each program stops at a limit, and each takes over."""

import json
import re

import pytest

from tests.agents.model import Failure
from tests.agents.programs import CLAUDE, CODEX, GEMINI, OPENCODE, PROGRAMS
from tests.agents.test_hooks import NOTICE, set_up, settled, state_of
from tests.agents.test_resume import briefing_in

RULE = "Never use regex."
LATER = "Also keep it short."
# OpenCode retries this one for ever.
RETRIED = Failure(429, {"error": {"message": "The usage limit is reached"}})

pairs = pytest.mark.parametrize(
    ("first", "second"),
    list(zip(PROGRAMS, [*PROGRAMS[1:], PROGRAMS[0]], strict=True)),
    ids=lambda each: each.name,
)


@pytest.fixture(autouse=True)
def _saved_work(machine):
    state = {"objective": "Build the parser", "constraints": [RULE]}
    machine.onward("save", "-", input=json.dumps(state))


def limit_of(program):
    return RETRIED if program is OPENCODE else program.limit


def reads(program):
    return lambda request: program.read(briefing_in(request))


def works(machine, program):
    """Steps that any program may take unasked, and then its limit."""
    return [reads(program), program.read(machine.project / "old.txt"), limit_of(program)]


def agents_left(machine):
    ours = re.compile("claude|codex|gemini|opencode")
    running = (words for words, _ in machine.isolation.processes())
    return [words for words in running if ours.search(" ".join(words[:2])) and "-c" not in words]


@pairs
def test_headless_the_next_takes_over_by_itself(machine, first, second):
    machine.model.play(*works(machine, first), reads(second), "It is done.")
    done = machine.run("onward", "resume", "--with", f"{first.name},{second.name}")
    assert "newest work is “Build the parser”" in done.stderr and "It is done." in done.stdout
    told = machine.model.requests[-1].results[-1]
    assert told.count(RULE) == 1 and "old.txt" in told
    assert not agents_left(machine)


@pairs
def test_at_a_terminal_one_key_hands_over_and_the_last_limit_ends_it(machine, first, second):
    machine.model.play(reads(first), "I have read it.")
    line = f"stty -g > ../before; onward resume --with {first.name},{second.name}"
    terminal = machine.terminal("sh", "-c", f"{line}; s=$?; stty -g > ../after; exit $s")
    terminal.expect("I have read it")
    terminal.say(LATER, first.read(machine.project / "old.txt"), limit_of(first))
    terminal.expect(r"stopped at a usage limit: .*\n.*Press Enter for")
    assert not agents_left(machine) and terminal.modes == "plain"

    machine.model.play(reads(second), limit_of(second))
    terminal.press("Enter")
    assert terminal.status() == 1
    told = machine.model.requests[1].results[-1]
    assert RULE in told and LATER in told and "old.txt" in told
    assert f"run `onward resume --with {first.name},{second.name}`" in terminal.screen
    assert not agents_left(machine) and terminal.modes == "plain"
    assert (machine.folder / "before").read_text() == (machine.folder / "after").read_text()

    # Other sessions could have joined it, and would have been stopped too.
    assert not (machine.home / ".codex/app-server-daemon/daemon.pid").exists()

    later = machine.onward("resume", "--dry-run")["briefing"]
    assert RULE in later and LATER in later and "hop 2" in later


def test_an_error_that_is_no_limit_ends_the_chain(machine, program):
    machine.model.play(Failure(400, {"error": {"code": 400, "message": "That is malformed"}}))
    other = CODEX if program is CLAUDE else CLAUDE
    done = machine.run(
        "onward", "resume", "--with", f"{program.name},{other.name}", "--json", status=None
    )
    result = json.loads(done.stdout)
    assert [each["agent"] for each in result["runs"]] == [program.name]
    assert result["exitStatus"] == done.returncode != 0


def test_a_limit_that_gemini_keeps_retrying_counts(machine):
    error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Quota exceeded for now"}
    machine.model.play(reads(GEMINI), Failure(429, {"error": error}))
    terminal = machine.terminal("onward", "resume", "--with", "gemini,claude")
    terminal.expect("Press Enter for Claude Code")
    terminal.press("C-c")
    assert terminal.status() == 1 and not agents_left(machine)


def test_with_hooks_three_agents_leave_one_handoff(machine):
    set_up(machine, CLAUDE, GEMINI)
    made = CLAUDE.create(machine.project / "parser.py", "pass\n")
    machine.model.play(
        *(reads(CLAUDE), made, CLAUDE.limit), *works(machine, CODEX), reads(GEMINI), "It is done."
    )
    options = ("--", "--permission-mode=acceptEdits")
    machine.run("onward", "resume", "--with", "claude,codex,gemini", *options)
    last = machine.model.requests[-1]
    assert last.results[-1].count(RULE) == 1 and "parser.py" in last.results[-1]
    assert NOTICE not in last.text and (machine.project / "parser.py").exists()
    [handoff] = settled(machine)
    agents = [each["agent"] for each in state_of(machine, handoff)["hops"]]
    assert agents == ["Claude Code", "Codex CLI", "Gemini CLI"]
