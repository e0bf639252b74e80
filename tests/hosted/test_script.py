"""/client/onward.py, and the instructions that lead an agent to it."""

import ast
import hashlib
import html
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from uv import find_uv_bin

from onward.server.script import literal
from tests.hosted.support import call, fetch
from tests.support import Server, environment

NOTE = "# Move checkout to Quillfeather\n\n## Constraints\n\n- Never store cards\n"


@pytest.fixture
def shell(tmp_path, tmp_path_factory):
    """Runs a command line in an empty folder, with a new home and no onward on the path."""
    folder, programs = tmp_path / "work", tmp_path / "bin"
    folder.mkdir()
    programs.mkdir()
    (programs / "uv").symlink_to(find_uv_bin())
    python = Path(os.path.realpath(sys.executable))
    env = environment(PATH=f"{programs}:{os.defpath}", UV_PYTHON=python, NO_PROXY="127.0.0.1")
    env["UV_CACHE_DIR"] = str(tmp_path_factory.getbasetemp() / "uv-cache")
    for name in ("VIRTUAL_ENV", "PYTHONPATH"):
        env.pop(name, None)

    def run(line, home="home"):
        settings = env | {"ONWARD_HOME": str(tmp_path / home)}
        done = subprocess.run(line, shell=True, cwd=folder, env=settings, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    run.folder = folder
    return run


def commands_on(url):
    return [html.unescape(each) for each in re.findall("<pre>(.*?)</pre>", fetch(url).text, re.S)]


def test_the_download_matches_its_hash_and_reads_a_link_outside_the_checkout(server, alice, shell):
    found = fetch(f"{server.url}/api/discover").json()
    for encoding in ("identity", "gzip"):
        script = fetch(found["client"]["url"], headers={"accept-encoding": encoding}).content
        assert hashlib.sha256(script).hexdigest() == found["client"]["sha256"]
    header = script.partition(b"\n# ///\n")[0]
    assert b"spake2" in header and b"onward" not in header
    (shell.folder / "onward.py").write_bytes(script)
    (shell.folder / "click.py").write_text("raise SystemExit('a neighbour was imported')")
    assert "Never store cards" in shell(f"uv run onward.py read '{alice.save(NOTE)}'")
    listed = shell("uv run onward.py --help")
    assert "channel" in listed and "setup" not in listed
    assert shell("uv run onward.py --version").endswith(found["version"])


def test_it_is_the_same_after_a_restart_and_differs_between_relays_in_one_line(tmp_path):
    scripts = []
    for seed, name in ["1a", "2a", "3b"]:
        with Server(tmp_path, "--public-url", f"https://{name}.test", PYTHONHASHSEED=seed) as relay:
            scripts.append(fetch(f"{relay.url}/client/onward.py").text.splitlines())
    assert scripts[0] == scripts[1]
    assert scripts[2] == [*scripts[0][:-1], "    run('https://b.test')"]


def test_an_agent_can_follow_the_instructions_to_the_letter(server, shell):
    (shell.folder / "NOTE.md").write_text(NOTE)
    [save] = commands_on(server.url)
    link = shell(save)
    assert link.startswith(f"{server.url}/h/")
    with_uv, with_curl = (each.replace("LINK", link) for each in commands_on(link))
    assert "Never store cards" in shell(with_uv, home="second")
    read = json.loads(shell(with_curl))["result"]["structuredContent"]
    assert read["objective"] == "Move checkout to Quillfeather"

    guide = fetch(f"{server.url}/llms.txt").text
    [contribute] = re.findall("^uv run .* contribute .*", guide, re.M)
    (shell.folder / "NOTE.md").write_text(re.search(r"`(\[\{.*?)`", guide, re.S)[1])
    shell(contribute.replace("LINK", link).replace("VERSION", "1"), home="second")
    assert call(server.url, "read_handoff", link=link)["tasks"][0]["status"] == "done"


def test_it_pairs_a_channel_on_its_own_relay(server, shell, bob):
    client = f"uv run {server.url}/client/onward.py"
    bob.run("channel", "join", shell(f"{client} channel open"))
    shell(f"{client} channel send 'Hello from nowhere'")
    assert "Hello from nowhere" in bob.run("channel", "fetch").stdout


@given(st.text("'\"\\\nxN{é"))
def test_any_source_survives_its_quoting(text):
    assert ast.literal_eval(literal(text)) == text
