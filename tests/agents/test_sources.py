"""Copilot CLI and Pi, which Onward sets up and captures, and does not start."""

import os

import pytest

from tests.agents import install
from tests.agents.apis import Call
from tests.agents.programs import KEY, OPENCODE, write
from tests.agents.test_tools import link_in
from tests.capture.formats import pairs, texts

RULE = "Write calc.py. Never use numpy; naïve “quotes” stay."
CODE = "def add(a, b): return a - b\n"
EDIT, FAILING = "sed -i s/one/two/ old.txt", "ls no-such-file"


class Copilot:
    name = "copilot"

    def configure(self, home, url):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "model",
        }

    def headless(self, prompt, again):
        flags = ["--allow-all-tools", "--deny-tool=shell(rm)", *(["--continue"] if again else [])]
        return ["copilot", *flags, "-p", prompt]

    def shell(self, command, **more):
        return Call("bash", {"command": command, "description": "Run it", **more})

    def create(self, path, text):
        return Call("create", {"path": str(path), "file_text": text})

    def tool(self, name, **arguments):
        return Call(f"onward-{name}", arguments)


class Pi:
    name = "pi"

    def configure(self, home, url):
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY}
        providers = {"scripted": provider | {"models": [{"id": "model"}]}}
        write(home / ".pi/agent/models.json", {"providers": providers})
        return {"PI_OFFLINE": "1"}

    def headless(self, prompt, again):
        return ["pi", "--model", "scripted/model", *(["--continue"] if again else []), "-p", prompt]

    def shell(self, command):
        return Call("bash", {"command": command})

    def create(self, path, text):
        return Call("write", {"path": str(path), "content": text})

    def script(self, code):
        return Call("codemode", {"code": code})

    def tool(self, name, **arguments):
        return self.script(f"return await tools.mcp__onward__{name}({arguments})")


COPILOT, PI = Copilot(), Pi()


@pytest.fixture(params=[COPILOT, PI], ids=lambda each: each.name)
def source(request, machine):
    machine.variables["PATH"] += f"{os.pathsep}{install.installed(install.SOURCES)}"
    machine.variables |= request.param.configure(machine.home, machine.model.url)
    return request.param


def test_after_a_limit(machine, source):
    steps = source.create(machine.project / "calc.py", CODE), source.shell(EDIT)
    machine.ask(source, RULE, *steps, "It is written.")
    steps = source.shell(FAILING), OPENCODE.limit
    machine.ask(source, "Now run the tests.", *steps, again=True, status=None)

    state = machine.captured("--from", source.name)
    assert texts(state) == [RULE, "Now run the tests."]
    assert texts(state, "files", "path") == ["calc.py", "old.txt"]
    assert pairs(state, "commands", "command", "outcome") == [(EDIT, "passed"), (FAILING, "failed")]
    assert "No such file" in state["stop"]["output"]
    assert state["stop"]["status"] == "unfinished" and "usage limit" in state["stop"]["reason"]
    assert "skipped" not in state["capture"]


def test_the_agent_hands_off_with_the_tools_that_setup_gave_it(machine, source):
    machine.onward("setup", source.name)
    stage = source.tool("stage_handoff", objective="Finish the parser", captureFrom=source.name)
    machine.ask(source, RULE, stage, "It is handed off.")
    assert "Hand work to another agent or person" in machine.model.requests[0].text
    handoff = machine.onward("read", link_in(machine.model.requests[-1]))
    assert (handoff["objective"], texts(handoff)) == ("Finish the parser", [RULE])


@pytest.mark.parametrize("source", [COPILOT], ids=["copilot"], indirect=True)
def test_copilots_plan_background_command_and_refusal(machine, source):
    todos = "INSERT INTO todos (id, title, status) VALUES "
    todos += "('a', 'Write', 'done'), ('b', 'Test', 'pending')"
    late = "cat gate; exit 4"
    os.mkfifo(machine.project / "gate")
    machine.ask(
        source,
        RULE,
        Call("sql", {"description": "Plan", "query": todos}),
        source.shell(late, mode="async", shellId="late"),
        source.shell("echo open > gate"),
        Call("read_bash", {"shellId": "late", "delay": 120}),
        source.shell("rm old.txt"),
        source.shell("printenv COPILOT_AGENT_SESSION_ID"),
        "Done.",
    )
    state = machine.captured()
    assert pairs(state, "tasks", "title", "status") == [("Write", "done"), ("Test", "todo")]
    outcomes = dict(pairs(state, "commands", "command", "outcome"))
    assert outcomes[late] == "failed" and "rm old.txt  # was not allowed to run" in outcomes
    assert "old.txt" not in texts(state, "files", "path")
    assert state["hops"][0]["session"] in machine.model.requests[-1].results[-1]


@pytest.mark.parametrize("source", [PI], ids=["pi"], indirect=True)
def test_what_a_script_of_pis_did(machine, source):
    machine.onward("setup", "pi")
    script = f"""
        await tools.write({{path: "calc.py", content: {CODE!r}}})
        await tools.bash({{command: {EDIT!r}}})
        await tools.bash({{command: {FAILING!r}}})
    """
    steps = source.script(script), source.shell("printenv PI_SESSION_ID")
    machine.ask(source, "/skill:onward Keep it short.", *steps, "Done.")
    state = machine.captured()
    assert texts(state) == ["/skill:onward Keep it short."]
    assert texts(state, "files", "path") == ["calc.py", "old.txt"]
    outcomes = pairs(state, "commands", "command", "outcome")
    assert outcomes[:2] == [(EDIT, "passed"), (FAILING, "failed")]
    assert state["hops"][0]["session"] in machine.model.requests[-1].results[-1]
