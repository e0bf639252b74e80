"""`onward resume` at a terminal, with each program as the source once and as the target once."""

import re
from pathlib import Path

import pytest

from tests.agents.programs import PROGRAMS

RULE = "Build the parser, and never use regex."
LATER = "Also keep it short."


def briefing_in(request):
    return Path(re.search(r"in the handoff (/.*?/handoff\.md)", request.text)[1])


@pytest.mark.parametrize(
    ("source", "target"),
    list(zip(PROGRAMS, [*PROGRAMS[1:], PROGRAMS[0]], strict=True)),
    ids=lambda each: each.name,
)
def test_the_next_agent_reads_its_briefing_with_no_dialog(machine, source, target):
    machine.variables["ONWARD_HOME"] = machine.home / "Application Support (mine), [2]" / "onward"
    machine.ask(source, RULE, "I have begun.")

    machine.model.play(lambda request: target.read(briefing_in(request)), "I have read it.")
    terminal = machine.terminal("onward", "resume", "--from", source.name, "--with", target.name)
    terminal.expect("I have read it")
    first, second = machine.model.requests
    assert RULE not in first.text and RULE in second.results[-1]

    terminal.say(LATER, "That is noted.")
    terminal.expect("That is noted")
    machine.until(lambda: LATER in str(machine.captured("--from", target.name)))
    state = machine.captured("--from", target.name)
    assert [each["text"] for each in state["requests"]] == [RULE, LATER]
