"""A teammate is ready in one command."""

import json

import pytest

from tests.support import Home
from tests.terminal import at_terminal


@pytest.fixture
def invitation(alice):
    alice.run("space", "create", "Launch", "--as", "Ada")
    return alice.json("space", "invite")["invitation"]


@pytest.fixture
def bo(tmp_path):
    (tmp_path / "user/.claude").mkdir(parents=True)
    user = tmp_path / "user"
    return Home(tmp_path / "bo", HOME=user, CLAUDE_CONFIG_DIR=user / ".claude")


def registered(tmp_path):
    settings = json.loads((tmp_path / "user/.claude/.claude.json").read_text())
    return " ".join(settings["mcpServers"]["onward"]["args"])


def test_at_a_terminal_it_offers_both(bo, invitation, tmp_path):
    shown = at_terminal(bo, "space", "join", invitation, "--as", "Bo", typed="Muse\n\n")
    assert "onward task work --agent Muse --with claude" in shown
    assert registered(tmp_path).endswith("tasks --agent Muse")
    assert bo.json("task", "inbox", "--agent", "Muse")["toTake"] == []


def test_the_offer_can_be_turned_down(bo, invitation, tmp_path):
    at_terminal(bo, "space", "join", invitation, "--as", "Bo", typed="\n")
    assert [each["name"] for each in bo.json("space", "show")["members"]] == ["Ada", "Bo"]
    assert not list((tmp_path / "user/.claude").iterdir())


def test_a_wrong_option_spends_no_invitation_and_a_taken_name_says_what_is_left(
    bo, invitation, tmp_path
):
    join = ("space", "join", invitation, "--as", "Bo")
    bo.run(*join, "--client", "claude", status=2)
    bo.run(*join, "--agent", "Muse", "--client", "clod", status=2)
    refusal = bo.json(*join, "--agent", "Ada", status=1)
    assert refusal["message"].startswith("You have joined, but no agent was added.")
    assert bo.json(*join, "--agent", "Muse", "--client", "Claude Code")["agent"] == "Muse"
    assert registered(tmp_path).endswith("--agent Muse")
