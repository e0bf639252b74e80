"""`onward setup` adds one entry and one skill, and leaves every other byte alone."""

import json
import re
import sys
import tomllib

import mcp
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from onward.agents import PROGRAMS
from onward.agents.setup import jsonc
from onward.capture.readers import FORMATS
from onward.cli.main import COMMANDS
from onward.cli.root import onward
from onward.tools.table import tools_on
from tests.mcp_agent import Agent
from tests.resume.support import files_in

COMMAND = [sys.executable, "-P", "-m", "onward", "mcp", "--tools", "handoffs"]
PLAIN = {"command": COMMAND[0], "args": COMMAND[1:]}
CLIENTS = {
    "claude": (".claude.json", "mcpServers", ".claude/skills"),
    "claude-desktop": (".config/Claude/claude_desktop_config.json", "mcpServers", None),
    "codex": (".codex/config.toml", "mcp_servers", ".agents/skills"),
    "gemini": (".gemini/settings.json", "mcpServers", ".agents/skills"),
    "cursor": (".cursor/mcp.json", "mcpServers", ".agents/skills"),
    "vscode": (".config/Code/User/mcp.json", "servers", ".agents/skills"),
    "opencode": (".config/opencode/opencode.json", "mcp", ".agents/skills"),
}


@pytest.fixture(autouse=True)
def _no_real_clients(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def setup(*arguments, status=0):
    done = CliRunner().invoke(onward, ["setup", *arguments], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def put(user, name, content):
    file = user / CLIENTS[name][0]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def entry(user, name):
    file, servers, _ = CLIENTS[name]
    load = tomllib.loads if name == "codex" else jsonc.load
    return load((user / file).read_text("utf-8-sig"))[servers]["onward"]


@pytest.mark.parametrize("name", CLIENTS)
def test_a_new_client_is_set_up_and_undone(user, name):
    assert "would be written" in setup(name, "--dry-run").stdout
    assert list(user.iterdir()) == []
    setup(name)
    file, _, skills = CLIENTS[name]
    assert set(files_in(user)) == {file, *([f"{skills}/onward/SKILL.md"] if skills else [])}
    wanted = {"type": "local", "command": COMMAND} if name == "opencode" else PLAIN
    assert entry(user, name).items() >= wanted.items()
    assert {row["change"] for row in json.loads(setup(name, "--json").stdout)["changes"]} == {
        "unchanged"
    }
    setup(name, "--undo", "--dry-run")
    assert file in files_in(user)
    setup(name, "--undo")
    assert files_in(user) == {}


JSONC = [
    "",
    "{}",
    '{"a":1}',
    "// only a comment\n{\n  // inside\n}\n",
    '{\n\t"url": "https://x/*y*/", // why\n\t"é": [1.50, {"onward": "}"}] /* last */\n}\n',
    '{\n  "mcpServers": {\n    "other": {"command": "x",}, // keep\n  },\n}',
    '{\n    "mcpServers": {\n        "other": {"command": "x"} // keep\n    }\n}\n',
    '{"projects": {"p": {"mcpServers": {}}}, "mcpServers": {}, "half": "\\ud83d"}',
]
TOML = [
    "",
    '# top\nmodel = "x" # why',
    '[mcp_servers.other]\ncommand = "x"\n\n# about the profile\n[profiles.a]\nmodel = "y"\n',
    'notes = """\n[mcp_servers.onward]\n"""\n[mcp_servers]\nother = { command = "x" }\n',
    'mcp_servers.other.command = "x"\n',
]


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize(
    ("name", "text"), [*(("gemini", each) for each in JSONC), *(("codex", each) for each in TOML)]
)
def test_all_else_is_kept(user, name, text, windows):
    before = ("\ufeff" + text.replace("\n", "\r\n") if windows else text).encode()
    file = put(user, name, before)
    setup(name)
    after = file.read_bytes()
    assert entry(user, name).items() >= PLAIN.items()
    remaining = iter(after)
    assert all(byte in remaining for byte in before)
    assert (b"\r\n" not in before) or not re.search(rb"(?<!\r)\n", after)
    setup(name, "--undo")
    if text:
        assert file.read_bytes().rstrip() == before.rstrip()


def test_an_undo_keeps_what_came_later(user):
    file = put(user, "codex", 'model = "x"\n')
    setup("codex")
    later = '\n# mine\n[projects."/a b"]\ntrust_level = "trusted"\n'
    file.write_text(file.read_text() + later)
    setup("codex", "--undo")
    assert file.read_text() == 'model = "x"\n' + later


def test_servers_in_an_inline_table(user):
    file = put(user, "codex", 'mcp_servers = { other = { command = "x" } } # why\n')
    setup("codex")
    assert entry(user, "codex").items() >= PLAIN.items()
    setup("codex", "--undo")
    assert tomllib.loads(file.read_text()) == {"mcp_servers": {"other": {"command": "x"}}}
    assert "# why" in file.read_text()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cursor", '{"mcpServers": {"onward": {\n"command": "old", // mine\n"env": {"A": "1"}}}}'),
        ("codex", '[mcp_servers.onward]\ncommand = "old" # mine\nenv = { A = "1" }\n'),
    ],
)
def test_an_earlier_entry_keeps_its_extras_and_comes_back(user, name, text):
    file = put(user, name, text)
    setup(name)
    assert entry(user, name).items() >= PLAIN.items()
    assert entry(user, name)["env"].keys() == {"A", "ONWARD_HOME"}
    setup(name, "--undo")
    assert entry(user, name) == {"command": "old", "env": {"A": "1"}}
    assert " mine\n" in file.read_text()


@pytest.mark.parametrize(("name", "words"), [("codex", "args"), ("opencode", "command")])
def test_the_agent_for_spaces_outlasts_another_setup(user, name, words):
    setup("--agent", "coder", status=2)
    setup(name, "--agent", "coder")
    setup(name)
    assert entry(user, name)[words][-5:] == ["mcp", "--tools", "handoffs,tasks", "--agent", "coder"]


def test_the_tools_are_those_in_use_and_those_chosen(user, alice):
    def listed(*flags):
        [server, _] = alice.json("setup", "cursor", *flags)["changes"]
        assert entry(user, "cursor")["args"][4:] == ["--tools", ",".join(server["tools"])]
        return server["tools"]

    assert listed() == ["handoffs"]
    alice.run("channel", "open")
    alice.run("space", "create", "team", "--as", "alice")
    assert listed() == ["handoffs", "channels", "tasks"]
    assert listed("--tools", "Codes, handoffs") == ["handoffs", "codes"]
    assert listed() == listed("--tools", "all") == ["handoffs", "codes", "channels", "tasks"]
    assert "some of handoffs" in setup("cursor", "--tools", "handoff", status=2).output


def test_options_that_were_written_by_hand_stay(user):
    words = ["mcp", "--agent=coder", "--json", "--tools=codes"]
    put(user, "cursor", json.dumps({"mcpServers": {"onward": {"command": "x", "args": words}}}))
    assert "--tools all" in setup("cursor").stderr
    wanted = ["--tools", "handoffs,codes,tasks", "--agent", "coder", "--json"]
    assert entry(user, "cursor")["args"][4:] == wanted


def test_a_linked_file_stays_linked_with_its_mode(user, tmp_path):
    target = tmp_path / "dotfiles.json"
    target.write_text("{}\n")
    target.chmod(0o640)
    (user / ".claude.json").symlink_to(target)
    setup("claude-code")
    assert (user / ".claude.json").is_symlink() and "onward" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("gemini", '// c\n{\n"a": 1\n"b": 2}', "line 4"),
        ("gemini", "[]", "not an object"),
        ("gemini", '{"mcpServers": []}', "mcpServers is not an object"),
        ("gemini", "{} /* open", "line 1"),
        ("gemini", "[" * 100_000, "recursion"),
        ("gemini", "{}".encode("utf-16"), "not UTF-8"),
        ("gemini", '{"mcpServers": {"onward": {"httpUrl": "x"}}}', "remote server"),
        ("codex", "model = \n", "line 1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_changed_is_left_and_others_go_on(user, name, content, told):
    file = put(user, name, content)
    before = file.read_bytes()
    assert told in setup(name, "cursor", status=1).stderr
    assert file.read_bytes() == before
    assert entry(user, "cursor")["type"] == "stdio"


def test_the_default_is_what_is_installed_and_a_shared_skill_goes_last(user):
    assert "Name one" in setup(status=1).stderr
    for folder in (".codex", ".cursor"):
        (user / folder).mkdir()
    setup()
    skill = ".agents/skills/onward/SKILL.md"
    assert set(files_in(user)) == {".codex/config.toml", ".cursor/mcp.json", skill}
    setup("codex", "--undo")
    assert skill in files_in(user)
    setup("--undo")
    assert files_in(user) == {}


def test_the_users_own_skill_stays(user):
    skill = user / ".claude/skills/onward/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("mine")
    assert "your own" in setup("claude").stderr
    setup("claude", "--undo")
    assert skill.read_text() == "mine"


def test_the_skill_names_what_exists(user):
    setup("claude")
    text = (user / ".claude/skills/onward/SKILL.md").read_text()
    assert re.match(r"---\nname: onward\ndescription: (?:(?!: | #).){1,1024}\n---\n", text)
    assert set(re.findall(r"`(\w+_\w+)`", text)) <= set(tools_on("stdio"))
    for command, flags in re.findall(r"`onward (\w+)([^`]*)`", text):
        assert command in COMMANDS
        found = onward.get_command(None, command)
        if command == "task":
            found = found.commands[flags.split()[0]]
        options = {each for p in found.params for each in p.opts}
        assert set(re.findall(r"--[\w-]+", flags)) <= options


def test_both_forms_of_opencode(user):
    file = put(user, "opencode", "{}").with_suffix(".jsonc")
    file.write_text('{"mcp": {"servers": {"other": {"type": "local"}}}}')
    setup("opencode")
    assert jsonc.load(file.read_text())["mcp"]["servers"]["onward"]["command"] == COMMAND


def test_each_platform_and_each_moved_home(user, monkeypatch):
    support = user / "Library" / "Application Support"
    monkeypatch.setattr(sys, "platform", "darwin")
    assert PROGRAMS["vscode"].settings == support / "Code/User/mcp.json"
    assert PROGRAMS["claude-desktop"].settings == support / "Claude/claude_desktop_config.json"
    assert PROGRAMS["opencode"].settings == user / ".config/opencode/opencode.json"
    for name in ("APPDATA", "LOCALAPPDATA", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(name, str(user / name))
    monkeypatch.setattr(sys, "platform", "win32")
    assert PROGRAMS["claude-desktop"].folder == user / "APPDATA/Claude"
    packaged = user / "LOCALAPPDATA/Packages/Claude_abc/LocalCache/Roaming/Claude"
    packaged.mkdir(parents=True)
    assert {n: str(each.settings.relative_to(user)) for n, each in PROGRAMS.items()} == {
        "claude": "CLAUDE_CONFIG_DIR/.claude.json",
        "claude-desktop": f"{packaged.relative_to(user)}/claude_desktop_config.json",
        "codex": "CODEX_HOME/config.toml",
        "gemini": "GEMINI_CLI_HOME/.gemini/settings.json",
        "copilot": ".copilot/mcp-config.json",
        "pi": ".pi/agent/mcp.json",
        "cursor": ".cursor/mcp.json",
        "vscode": "APPDATA/Code/User/mcp.json",
        "opencode": ".config/opencode/opencode.json",
    }


def test_a_token_is_written_only_where_it_cannot_be_named(user, monkeypatch):
    monkeypatch.setenv("ONWARD_RELAY_TOKEN", "the-token")
    monkeypatch.setenv("ONWARD_SECRET", "the-relays")
    assert "the-token" not in setup(*CLIENTS, "--dry-run").output + setup(*CLIENTS).output
    holding = [name for name, (data, _) in files_in(user).items() if b"the-" in data]
    assert holding == [CLIENTS["claude-desktop"][0]]
    assert entry(user, "claude-desktop")["env"].keys() == {"ONWARD_HOME", "ONWARD_RELAY_TOKEN"}
    assert "ONWARD_RELAY_TOKEN" in entry(user, "codex")["env_vars"]
    assert entry(user, "gemini")["env"]["ONWARD_RELAY_TOKEN"] == "${ONWARD_RELAY_TOKEN}"
    assert entry(user, "vscode")["env"]["ONWARD_RELAY_TOKEN"] == "${env:ONWARD_RELAY_TOKEN}"


def test_the_server_is_given_the_proxy_and_the_certificates(user, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://me:the-password@proxy.example:3128")
    monkeypatch.setenv("SSL_CERT_FILE", "/etc/company.pem")
    assert "the-password" not in setup(*CLIENTS, "--dry-run").output + setup(*CLIENTS).output
    holding = [name for name, (data, _) in files_in(user).items() if b"the-password" in data]
    assert holding == [CLIENTS["claude-desktop"][0]]
    assert entry(user, "claude-desktop")["env"]["SSL_CERT_FILE"] == "/etc/company.pem"
    assert entry(user, "gemini")["env"]["SSL_CERT_FILE"] == "${SSL_CERT_FILE}"
    passed = {"https_proxy", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "OPENCODE_DB"}
    assert passed <= set(entry(user, "codex")["env_vars"])


def test_each_program_names_a_reader_that_finds_its_transcripts():
    readers = {each.reader for each in PROGRAMS.values()} - {""}
    assert readers and all(FORMATS[name].find for name in readers)


@pytest.mark.anyio
@pytest.mark.slow
async def test_the_entry_starts_a_server_on_this_home_and_relay(user, alice, server, tmp_path):
    alice.run("setup", "codex")
    (tmp_path / "onward.py").write_text("raise SystemExit('a project of the same name')")
    started = {key: entry(user, "codex")[key] for key in ("command", "args", "env")}
    async with mcp.Client(mcp.StdioServerParameters(**started, cwd=tmp_path)) as client:
        receipt = await Agent(client).stage_handoff(objective="Set up")
    assert receipt["url"].startswith(server.url)
    assert alice.json("read", receipt["reference"])["objective"] == "Set up"


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\/*,{}]é\n'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('b"/'), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.text('b"/,'), VALUES), VALUES, st.sampled_from([None, 2, "\t"]))
def test_a_member_comes_and_goes_without_a_trace(document, value, indent):
    text = json.dumps(document, indent=indent).replace("\n", ' // "},\n')
    changed = jsonc.put(text, ["new", "inner"], value)
    assert jsonc.load(changed) == document | {"new": {"inner": value}}
    assert jsonc.remove(changed, ["new"]) == text
