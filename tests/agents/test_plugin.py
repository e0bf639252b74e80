"""The repository as a plugin, with no `onward setup`."""

import re
import shutil
import subprocess

import pytest

from tests.agents.apis import Call
from tests.agents.model import PATIENCE
from tests.agents.programs import CLAUDE, CODEX, GEMINI, write
from tests.agents.test_hooks import NOTICE, settled, texts, trusts
from tests.agents.test_tools import link_in
from tests.support import ROOT

RULE = "Hand off this work, and never touch old.txt."
NEEDS = "needs the onward command"
each_program = pytest.mark.parametrize("program", [CLAUDE, CODEX, GEMINI], ids=lambda p: p.name)


def install(machine, program):
    """From a copy of the tracked files, since Gemini CLI would take all of .venv with it."""
    clone = machine.folder / "clone"
    for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, clone / name)
    if program is GEMINI:
        machine.run("gemini", "extensions", "install", clone, "--consent", input="y\n")
        return
    machine.run(program.name, "plugin", "marketplace", "add", clone)
    machine.run(program.name, "plugin", "add" if program is CODEX else "install", "onward@onward")
    if program is CODEX:
        with (machine.home / ".codex/config.toml").open("a") as settings:
            settings.write('\n[plugins."onward@onward".mcp_servers.onward]\n')
            settings.write('default_tools_approval_mode = "approve"\n')
        terminal = machine.terminal("codex")
        terminal.expect("Trust all and continue")
        machine.until(lambda: trusts(machine, terminal))


def stage(machine, program, **arguments):
    if program is CLAUDE:
        name = "mcp__plugin_onward_onward__stage_handoff"
        allowed = {"permissions": {"allow": [name]}}
        write(machine.project / ".claude/settings.local.json", allowed)

        def step(request):
            if name in request.tools:
                return Call(name, arguments)
            return [Call("ToolSearch", {"query": f"select:{name}"}), step]

        return step
    if program is not CODEX:
        return program.tool("stage_handoff", **arguments)

    # Codex waits for no server of a plugin, so the model looks until the tool is there.
    def once_there(request):
        if request.results and request.results[-1].endswith("function"):
            return program.tool("stage_handoff", **arguments)
        assert len(request.results) < PATIENCE, "The server did not start."
        wait = "await new Promise(go => setTimeout(go, 1000))"
        return [CODEX.script(f"{wait}; text(typeof tools.mcp__onward__stage_handoff)"), once_there]

    return once_there


@each_program
def test_it_brings_the_skill_the_tools_and_the_hooks(machine, program):
    machine.variables["ONWARD_HOME"] = machine.home / "moved"
    install(machine, program)
    write(note := machine.folder / "note.md", "# Objective\n\nWrite calc.py\n")
    machine.onward("save", note)

    step = stage(machine, program, objective="Finish the parser", captureFrom=program.name)
    last = machine.ask(program, RULE, step, "It is handed off.")
    assert re.search("onward/SKILL.md|Hand work to another agent or person", last.text)
    assert NOTICE in last.text and "task_ask" not in last.text
    handoff = machine.onward("read", link_in(last))
    assert (handoff["objective"], texts(handoff)) == ("Finish the parser", [RULE])
    # Beside the note and what the agent staged, what the hooks saved.
    assert len(settled(machine)) == 3


@each_program
def test_without_the_command_it_says_so_and_blocks_nothing(machine, program):
    """As a release from before `onward hook` fails."""
    write(old := machine.folder / "bin" / "onward", "#!/bin/sh\necho No such command >&2\nexit 2\n")
    old.chmod(0o755)
    machine.variables["PATH"] = path = f"{old.parent}:{machine.variables['PATH']}"
    write(machine.home / ".profile", f"export PATH={path}\n")
    install(machine, program)
    machine.ask(program, "Hello.", "Good morning.")
    assert len(machine.model.requests) == 1
    # Codex starts a session, and so runs the hook, with the first prompt.
    machine.model.play("Good evening.")
    machine.terminal(program.name, *(["Hello."] if program is CODEX else [])).expect(NEEDS)
