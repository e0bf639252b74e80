"""The manual's commands run, its links lead somewhere, and its generated parts are current."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from scripts.generated import contexts
from tests.support import ROOT, environment

PAGES = [ROOT / "README.md", ROOT / "spec" / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    for token in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
        yield from (token, *(token.children or ()))


def blocks(page, language):
    return [each.content for each in tokens(page) if each.type == "fence" and each.info == language]


def shell(script, folder, home, path):
    env = environment(ONWARD_HOME=home, PATH=os.pathsep.join([str(path), *os.get_exec_path()]))
    done = subprocess.run(["bash", "-euc", script], cwd=folder, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_readmes_first_command_works_in_a_fresh_clone(tmp_path):
    main_job, tests = blocks(PAGES[0], "sh")[0].splitlines()
    assert tests.partition("#")[0].strip() in (ROOT / ".ci" / "run").read_text().splitlines()
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    printed = shell(main_job, tmp_path / "clone", tmp_path / "home", Path(sys.base_prefix, "bin"))
    assert re.fullmatch(r"http://127\.0\.0\.1:7878/h/\w{26}#e\w{52}\n", printed)


def test_the_readmes_walk_through_runs(tmp_path):
    [script] = [each for each in blocks(PAGES[0], "sh") if each.startswith("link=")]
    printed = shell(script, ROOT, tmp_path, Path(sys.executable).parent)
    assert "No new tables" in printed
    assert "+ [x] Resume from the stored offset" in printed


def test_the_python_examples_run():
    examples = blocks(ROOT / "docs" / "python.md", "python")
    assert examples
    exec("\n".join(examples), {})


def test_generated_files_are_current():
    # In a process of its own: click keeps the help option of a command that another test has run.
    script = "import json, scripts.generated as made; print(json.dumps(made.files()))"
    files = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT))
    stale = [name for name, text in files.items() if (ROOT / name).read_text("utf-8") != text]
    assert stale == [], "Run scripts/generate."


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    targets = [each.attrs.get("href") or each.attrs.get("src") for each in tokens(page)]
    for target in [each for each in targets if each and "://" not in each]:
        name, _, anchor = target.partition("#")
        file = page.parent / name if name else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", file.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@each_page
def test_commands_and_options_that_a_page_names_exist(page):
    commands = {context.command_path: context.command for context in contexts()}
    spans = [each.content for each in tokens(page) if each.type == "code_inline"]
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    for text in spans + lines:
        if not (found := re.search(r"(?:^|\$\()(onward [a-z][^|)\\]*)", text.strip())):
            continue
        words = shlex.split(found[1].partition(" -- ")[0], comments=True)
        path = words.pop(0)
        while words and isinstance(commands[path], click.Group):
            path += " " + words.pop(0)
            assert path in commands, text
        known = {name for each in commands[path].params for name in each.opts + each.secondary_opts}
        options = {word.partition("=")[0] for word in words if re.match(r"--\w", word)}
        assert options <= known | {"--help"}, text
