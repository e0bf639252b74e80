"""What a newer release wrote survives every path, and a slip of the user's is still refused."""

import copy
import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import onward
from onward.client.channels import records
from onward.core.links import Link
from onward.core.pairing import parse_key
from onward.core.render import render_handoff
from tests import newer
from tests.channels.support import pair
from tests.mcp_agent import stdio_agent
from tests.newer import STATE, assert_kept
from tests.refusals import refusal_of
from tests.terminal import at_terminal

NAMES = st.sampled_from(["due", "mood", "__proto__", "Status", "a b", "é\n", "tasks[0]", ""])
TEXTS = st.text() | st.sampled_from(["\n## Tasks\n", "x\r\n", "From a newer Onward: {}", "\u2028"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.just(1.5) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)
FIELDS = st.dictionaries(NAMES, VALUES, max_size=3)


@st.composite
def states(draw):
    status = st.sampled_from(["todo", "done", "cancelled", "Done", "in review"])
    kind, basis = st.sampled_from(["must", "privacy"]), st.sampled_from(["user", "policy"])
    return draw(FIELDS) | {
        "objective": "Ship",
        "constraints": [{"id": "c1", "text": "No logs", "kind": draw(kind)} | draw(FIELDS)],
        "tasks": [
            {"id": f"t{n}", "title": f"Step {n}", "status": draw(status), "basis": draw(basis)}
            | draw(FIELDS)
            for n in range(2)
        ],
        "workspace": {"branch": "main"} | draw(FIELDS),
        "markdown": "# Ship\n",
        "risks": draw(VALUES),
    }


@pytest.fixture
def client(tmp_path, server):
    with onward.Client(home=tmp_path / "client", relay=server.url) as made:
        yield made


def assert_state(client, link, expected):
    """As JSON, in which `false` is not `0`."""
    found = client.read(link).state
    assert json.dumps(found, sort_keys=True) == json.dumps(expected, sort_keys=True)


@settings(max_examples=15)
@given(state=states())
@pytest.mark.slow
def test_unknown_data_survives_every_path(client, server, tmp_path_factory, state):
    state, folder = copy.deepcopy(state), tmp_path_factory.mktemp("newer")
    link = newer.write(server, state)
    assert_state(client, client.save(json.dumps(client.export(link))).url, state)
    assert_state(client, client.save(render_handoff(client.read(link))).url, state)
    named = {name: state[name] for name in ("objective", "tasks", "workspace", "risks")}
    assert_state(client, client.share(link, list(named)).url, named)
    client.pack(link, folder / "pack")
    with onward.Client(home=folder / "other") as other:
        assert_state(other, other.unpack(folder / "pack", link).url, state)

    # Each write is based on version 1, so all but the first are rebased.
    first, printout = copy.deepcopy(state), render_handoff(client.read(link))
    state["mood"] = [state.get("mood")]
    newer.write(server, state, to=link)
    assert [(each["section"], each["after"]) for each in client.diff(link)] == [
        ("mood", state["mood"])
    ]
    operations = [
        {"op": "update_constraint", "value": "c1", "text": "No traces", "reason": "Asked"},
        {"op": "set_workspace", "value": "commit", "text": "abc"},
    ]
    client.contribute(link, operations, base_version=1, rebase=True)
    first["tasks"][0]["title"] = "First"
    assert not client.revise(link, first, base_version=1, rebase=True).warnings
    client.revise(link, printout.replace("Step 1 (", "Second ("), base_version=1, rebase=True)
    client.revise(link, "# Ship\n\nSoon.\n", base_version=1, rebase=True)
    state["constraints"][0]["text"], state["workspace"]["commit"] = "No traces", "abc"
    state["tasks"][0]["title"], state["tasks"][1]["title"] = "First", "Second"
    assert_state(client, link, state | {"markdown": "# Ship\n\nSoon.\n"})


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (
            {"constraint": ["No logs"]},
            "constraint: is not a known field; did you mean constraints?",
        ),
        ({"tasks": [{"title": "New", "status": "cancelled"}]}, "tasks[0].status: is not a known"),
        ({"tasks": [STATE["tasks"][1] | {"due": "May"}]}, "tasks[0].due: is not a known field"),
        ({"tasks": [STATE["tasks"][0] | {"due": "June"}]}, "tasks[0].due: is from a newer Onward"),
        ({"tasks": [STATE["tasks"][0] | {"title": "x" * 4001}]}, "tasks[0].title: has 4,001"),
        ({"tasks": [{"id": [], "title": "A"}]}, "tasks[0].id: must be text"),
        ({"tasks": [{"id": "t1"}]}, "tasks[0].title: is required"),
        ({"tasks": [1]}, "tasks[0]: must be an object"),
        ({"tasks": ["A"] * 9_000}, "tasks: has more than 500 items"),
        ({"tasks": STATE["tasks"] * 2}, "tasks: two items have the same id"),
        ({"workspace": {"brnch": "main"}}, "workspace.brnch: is not a known field"),
        ({"reviewed": 0}, "reviewed: is from a newer Onward"),
    ],
)
def test_what_the_user_changes_is_checked(client, server, change, problem):
    refusal = refusal_of(client.revise, newer.write(server), STATE | change, base_version=1)
    [found] = refusal.details["problems"]
    assert found.startswith(problem)


def test_what_the_user_leaves_is_not_checked(client, server):
    odd = STATE | {"summary": "x" * 30_000, "sources": [{"id": "S-1", "title": "", "url": 5}]}
    link = newer.write(server, odd)
    client.revise(link, odd | {"objective": "Land it"}, base_version=1)
    assert_state(client, link, odd | {"objective": "Land it"})


def test_typed_state_is_not_carried(client):
    assert "risks: is not a known field" in str(refusal_of(client.save, STATE).details["problems"])
    printout = "# Handoff, version 1 of 1\n\n## Objective\n\nShip\n\n## Workspace\n\n- brnch: a\n"
    refusal = refusal_of(client.save, printout + '- From a newer Onward: {"dirty":true}\n')
    assert refusal.details["problems"][0].startswith("workspace.brnch: is not a known field")


def test_leaving_unknown_data_out_does_not_remove_it(client, server):
    link = newer.write(server)
    fewer = {name: value for name, value in STATE.items() if name != "risks"}
    refusal = refusal_of(client.revise, link, fewer, base_version=1)
    assert refusal.reason == "no_change" and "risks" in refusal.message
    fewer["tasks"] = ["Write the parser", STATE["tasks"][1]]
    [warning] = client.revise(link, fewer | {"summary": "Begun"}, base_version=1).warnings
    assert "risks, tasks.due, tasks.owner" in warning
    assert_kept(client.read(link).state)


def test_limits_hold_for_unknown_data(client, server):
    export = client.export(newer.write(server))
    for value, reason in [
        ("x" * (17 << 20), "too_large"),
        (json.loads("[" * 32 + "]" * 32), "too_large"),
        ("\ud800", "invalid_input"),
    ]:
        export["versions"][0]["state"]["risks"] = [value]
        assert refusal_of(client.save, export).reason == reason


def test_share_takes_only_the_unknown_sections_that_are_named(alice, server):
    link = newer.write(server)
    shared = alice.json("share", link, "--only", "tasks", "--dry-run")
    assert shared == {"objective": "Part of a handoff: tasks", "tasks": STATE["tasks"]}
    done = alice.run("share", link, "--only", "Risks")
    assert "The format may change" in done.stderr
    read = alice.json("read", done.stdout.strip())
    assert read["risks"] == STATE["risks"] and "reviewed" not in read
    assert "risks, reviewed" in alice.run("share", link, "--only", "risk", status=1).stderr


@pytest.mark.parametrize("flags", [(), ("--fields",)])
def test_edit(home, server, tmp_path, flags):
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import pathlib, sys\n"
        "file = pathlib.Path(sys.argv[1])\n"
        "file.write_bytes(file.read_bytes().replace(b'the old one', b'it all'))\n"
    )
    link = newer.write(server, STATE | {"markdown": "Drop the old one.\n"})
    at_terminal(home, "edit", link, *flags, VISUAL=f"{sys.executable} {editor}")
    read = home.json("read", link)
    assert read["markdown"] == "Drop it all.\n"
    assert read["tasks"][1]["title"] == ("Port it all" if flags else "Port the old one")
    assert_kept(read)


def test_the_gate_shows_and_keeps_it(alice, server):
    export = alice.run("export", newer.write(server)).stdout
    alice.run("settings", "--gate", "on")
    assert alice.json("save", "-", input=export)["status"] == "pending"
    shown = at_terminal(alice, "approve", typed="y\n")
    assert "From a newer Onward: risks" in shown and "The format may change" in shown
    assert_kept(alice.json("read", alice.json("list")["handoffs"][0]["reference"]))


@pytest.mark.anyio
async def test_diff_and_read_show_it_as_text(home, server):
    link = newer.write(server)
    newer.write(server, STATE | {"reviewed": 0, "a\n\x1b[2J": "b\nTasks:"}, to=link)
    assert home.run("diff", link).stdout.splitlines() == [
        "From a newer Onward: a \\u001b[2J:",
        '+ "b\\nTasks:"',
        "",
        "From a newer Onward: reviewed:",
        "- false",
        "+ 0",
    ]
    text = home.run("read", link).stdout
    assert '{"status":"cancelled","after":["t1"]}' in text and "The format may change" in text
    async with stdio_agent(home) as agent:
        page = await agent.read_handoff(link=link)
    assert page["tasks"] == STATE["tasks"] and "risks, reviewed" in page["message"]


def test_a_newer_kind_of_entry_says_to_upgrade_and_stops_writes(client, server):
    link = newer.write(server, to=newer.write(server), kind="merge")
    change = [{"op": "set_summary", "value": "Begun"}]
    for refusal in (
        refusal_of(client.read, link),
        refusal_of(client.contribute, link, change, base_version=1, rebase=True),
    ):
        assert refusal.reason == "newer_format" and "Upgrade Onward" in refusal.message
    assert client.read(link, version=1).state == STATE


def test_another_log_is_no_handoff(client, server, tmp_path):
    with onward.Client(home=tmp_path / "other", relay=server.url) as other:
        pair(client, other)
    [channel] = records.recall_all(client._client._device.keyring)
    links = [newer.write(server, kind=kind) for kind in ("space", "invitation", "keep")]
    for link in (*links, Link(server.url, parse_key(channel.key).log).url):
        assert refusal_of(client.read, link).reason == "not_a_handoff"
