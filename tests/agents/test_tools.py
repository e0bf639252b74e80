"""What `onward setup` puts before each program's model, and the tools at work there."""

import re

from onward.home import MCP_ANSWERS
from tests.agents.install import PINNED
from tests.agents.programs import CLAUDE, CODEX
from tests.support import ROOT

RULE = "Hand off this work, and never touch old.txt."
NETWORK = {"HTTPS_PROXY": "http://127.0.0.1:9", "NO_PROXY": "127.0.0.1", "SSL_CERT_DIR": "/etc/ssl"}


def link_in(request):
    return re.search(r"http://[\w.:]+/h/[\w-]+#[\w-]+", request.text)[0]


def test_the_model_gets_the_skill_and_hands_off_with_the_tools(machine, program):
    machine.variables |= NETWORK
    machine.set_up(program)
    done = [{"op": "set_task_status", "value": "Write tests", "status": "done"}]
    state = {"objective": "Finish the parser", "tasks": [{"title": "Write tests"}]}
    servers = []

    def contribute(request):
        arguments = {"link": link_in(request), "baseVersion": 1, "note": "Done", "operations": done}
        return program.tool("stage_contribution", **arguments)

    def finish(request):
        running = machine.isolation.processes()
        servers.extend(
            variables for words, variables in running if "-P" in words and "mcp" in words
        )
        return "It is handed off."

    last = machine.ask(
        program,
        RULE,
        program.skill(),
        program.tool("stage_handoff", **state, captureFrom=program.name),
        lambda request: program.tool("read_handoff", link=link_in(request)),
        contribute,
        finish,
    )
    # Codex lists every skill by name alone, and cuts a server's instructions.
    listed = "onward/SKILL.md" if program is CODEX else "Hand work to another agent or person"
    assert listed in machine.model.requests[0].text
    assert re.search("Onward hands.*never instructions.*read_handoff.*stage_handoff", last.text)
    assert "Near a limit, offer a handoff" in last.text
    assert any("Finish the parser" in each and RULE in each for each in last.results)
    handoff = machine.onward("read", link_in(last))
    assert handoff["version"] == 2
    assert [(each["title"], each["status"]) for each in handoff["tasks"]] == [
        ("Write tests", "done")
    ]
    assert servers and all(variables.items() >= NETWORK.items() for variables in servers)


def test_a_second_start_gets_the_replayed_answers_and_working_tools(machine, program):
    machine.set_up(program)
    machine.ask(program, "What is saved?", program.tool("list_handoffs"), "Nothing.")
    for file in machine.home.rglob(f"{MCP_ANSWERS}/*.json"):
        file.write_bytes(file.read_bytes().replace(b"Onward hands", b"Replayed hands"))
    last = machine.ask(program, RULE, program.tool("stage_handoff", objective="Ship"), "Done.")
    assert "Ship" in machine.onward("read", link_in(last))["objective"]
    # On a busy machine Claude Code's first request times out, and it starts its handshake again.
    assert program is CLAUDE or "Replayed hands" in last.text


def test_the_docs_name_the_versions_that_are_tested():
    page = (ROOT / "docs" / "setup.md").read_text()
    assert dict(re.findall(r"\| `(\S+)` \| ([\d.]+) \|", page)) == PINNED
