"""`onward --help`, and `onward` alone."""

import re

from onward.cli.main import COMMANDS

HELP = """
import sys
from onward.cli.root import onward
onward(["--help"], standalone_mode=False)
print("LOADED", *sys.modules)
"""


def test_the_help_leads_with_ten_commands_names_each_once_and_loads_none(home):
    text, loaded = home.python(HELP).split("LOADED")
    everyday, by_job = text.split("Everyday commands:\n")[1].split("More, by job:\n")
    first = re.findall(r"^  (\w+)", everyday, re.MULTILINE)
    rest = re.findall(r"(?:\S  +|, )([a-z]+)", by_job)
    assert "resume" in first
    assert len(first) <= 10
    assert sorted(first + rest) == sorted(COMMANDS)
    modules = {f"onward.cli.{each.partition(':')[0]}" for each in COMMANDS.values()}
    assert not modules & set(loaded.split())


def test_alone_it_names_the_unfinished_work_and_a_command_that_continues_it(home, tmp_path):
    project, other = tmp_path / "shop", tmp_path / "blog"
    for folder in project, other:
        folder.mkdir()

    def save(objective, status):
        state = f'{{"objective": "{objective}", "tasks": [{{"title": "T", "status": "{status}"}}]}}'
        home.run("save", "-", input=state, cwd=project)

    def briefing():
        said = home.run(cwd=project).stdout
        assert "“Mend the cart”" in said
        assert "Paint" not in said
        command = said.split("Continue it: onward ")[1].split()
        return home.run(*command, "--dry-run", cwd=project).stdout

    save("Paint the door", "done")
    assert "nothing left open" in home.run(cwd=project).stdout
    save("Mend the cart", "todo")
    assert "Mend the cart" in briefing()
    save("Paint the wall", "done")
    assert "Mend the cart" in briefing()
    assert "no work to continue" in home.run(cwd=other).stdout
