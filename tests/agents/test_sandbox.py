"""The Skill's commands, run by each program's model inside that program's default sandbox."""

import re

from tests.agents.programs import CODEX, write

NOTE = "# Finish the parser\n"
LINK = re.compile(r"http://\S+#[\w-]+")


def saved_with_changes(machine):
    """The link of a handoff whose changes this checkout lacks."""
    write(machine.project / "new.txt", "a new line\n")
    link = machine.onward("save", "-", "--with-changes", input=NOTE)["url"]
    (machine.project / "new.txt").unlink()
    return link


def outputs(machine, program, *commands, link=""):
    steps = [program.shell(f"{command}; echo status=$?") for command in commands]
    return machine.ask(program, f"Take over, then hand off. {link}", *steps, "Done.").results


def test_the_skills_commands(machine, program):
    link = saved_with_changes(machine)
    read, shown, applied, saved, added = outputs(
        machine,
        program,
        f"onward read '{link}'",
        f"onward apply '{link}' --dry-run",
        f"onward apply '{link}' --yes",
        "onward save --last",
        f"onward save --last --with-changes --to '{link}'",
        link=link,
    )
    assert "Finish the parser" in read and "status=0" in read
    assert "+a new line" in shown and "status=0" in shown
    if program is CODEX:
        for refused in (applied, saved, added):
            assert "status=1" in refused and "Codex's sandbox" in refused and "MCP" in refused
        assert machine.onward("read", link)["version"] == 1
        assert not (machine.project / "new.txt").exists()
    else:
        for done in (applied, saved, added):
            assert "status=0" in done
        assert (machine.project / "new.txt").read_text() == "a new line\n"
        assert "Take over, then" in machine.run("onward", "read", LINK.search(saved)[0]).stdout
        assert machine.onward("read", link)["version"] == 2


def test_in_codexs_sandbox_a_first_use_needs_no_home_and_a_relay_is_out_of_reach(machine):
    sender = "env", f"ONWARD_HOME={machine.folder}/sender", f"ONWARD_RELAY={machine.relay()}"
    link = machine.run(*sender, "onward", "save", "-", input=NOTE).stdout.strip()
    shown, read = outputs(machine, CODEX, "onward save --last --dry-run", f"onward read '{link}'")
    assert "Take over, then" in shown and "status=0" in shown
    assert "Codex's sandbox" in read and "status=1" in read


def test_in_codexs_sandbox_a_home_that_is_made_writable_can_be_saved_to(machine):
    (home := machine.home / ".local/share/onward").mkdir(parents=True)
    settings = machine.home / ".codex/config.toml"
    settings.write_text(
        f'sandbox_workspace_write.writable_roots = ["{home}"]\n{settings.read_text()}'
    )
    script = "import onward; print(onward.Client().save({'objective': 'From Python'}).url)"
    saved, scripted = outputs(machine, CODEX, "onward save --last", f'python -c "{script}"')
    assert "Take over, then" in machine.run("onward", "read", LINK.search(saved)[0]).stdout
    assert machine.onward("read", LINK.search(scripted)[0])["objective"] == "From Python"


def test_in_codexs_sandbox_commands_read_what_the_running_server_has_saved(machine):
    machine.set_up(CODEX)

    def commands(request):
        link = LINK.search(request.results[-1])[0]
        words = f"read '{link}'", f"history '{link}'", "list", "settings"
        return [CODEX.shell(f"onward {each}; echo status=$?") for each in words]

    saving = CODEX.tool("stage_handoff", objective="Finish the parser")
    read, *others = machine.ask(CODEX, "Hand off.", saving, commands, "Done.").results[1:]
    assert "Finish the parser" in read
    assert len(others) == 3 and all("status=0" in each for each in (read, *others))
