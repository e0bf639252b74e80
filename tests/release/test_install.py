"""The package as users get it: outside the checkout, with no Node."""

import asyncio
import os
import subprocess
import sys

import mcp
import pytest
from uv import find_uv_bin

from tests.browser import Tab, chromiums
from tests.mcp_agent import Agent
from tests.programs import find
from tests.support import ROOT, Server, environment

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def check(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def no_node(tmp_path_factory):
    """An environment in which Node and npm fail."""
    folder = tmp_path_factory.mktemp("no-node")
    for name in ("node", "npm", "npx"):
        (folder / name).write_text("#!/bin/sh\nexit 1\n")
        (folder / name).chmod(0o755)
    return environment(PATH=os.pathsep.join([str(folder), *os.get_exec_path()]))


@pytest.fixture(scope="module")
def sources(tmp_path_factory, no_node):
    folder = tmp_path_factory.mktemp("dist")
    # By way of the source archive, so that it is shown to be whole too.
    check(find_uv_bin(), "build", "--python", sys.executable, "-o", folder, ROOT, env=no_node)
    [wheel] = folder.glob("*.whl")
    return {"wheel": wheel, "git": f"git+{ROOT.as_uri()}"}


@pytest.fixture(params=["wheel on 3.11", "wheel on 3.13", "git on 3.11", "git on 3.13"])
def program(request, sources, no_node, tmp_path):
    source, _, version = request.param.split()
    uv, venv = find_uv_bin(), tmp_path / "venv"
    check(uv, "venv", "--python", find(f"python{version}"), venv)
    install = ["install", "--constraint", ROOT / "constraints.txt", sources[source]]
    # pip and uv isolate a build in different ways, and the page is built in there.
    if request.param == "git on 3.13":
        check(sys.executable, "-m", "pip", "--python", venv, *install, "--no-compile", env=no_node)
    else:
        check(uv, "pip", *install, "--python", venv, env=no_node)
    return str(venv / "bin" / "onward")


def test_an_install_runs_the_command_both_mcp_servers_and_the_page(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Server(tmp_path / "relay", program=[program]) as server:
        env = environment(ONWARD_HOME=tmp_path / "home", ONWARD_RELAY=server.url)
        link = check(program, "save", "-", input="# Installed", env=env).strip()
        assert "onward" in check(program, "setup", "claude", "--dry-run", env=env | {"HOME": "."})

        async def advance(target, base):
            async with mcp.Client(target) as client:
                change = [{"op": "add_task", "value": f"Step {base}"}]
                await Agent(client).stage_contribution(
                    link=link, baseVersion=base, note="", operations=change
                )

        stdio = mcp.StdioServerParameters(command=program, args=["mcp"], env=env)
        asyncio.run(advance(stdio, 1))
        asyncio.run(advance(f"{server.url}/mcp", 2))
        with chromiums() as launch:
            tab = Tab(launch(True).new_context()).open(link)
            for text in ("Installed", "Step 1", "Step 2"):
                tab.sees(text)
            assert tab.errors == []


@pytest.mark.parametrize(
    "platform", ["x86_64-apple-darwin", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"]
)
def test_an_install_needs_no_compiler(platform):
    """uv takes the newest release even if it has to be built, unless it is told not to."""
    command = [find_uv_bin(), "pip", "compile", ROOT / "pyproject.toml", "--no-header"]
    command += ["--python", sys.executable, "--python-platform", platform]
    assert check(*command) == check(*command, "--only-binary", ":all:")
