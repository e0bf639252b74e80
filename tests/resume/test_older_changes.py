"""A later save that does not renew the changes: every reader learns that they are older."""

import pytest

from tests.browser import *  # noqa: F403
from tests.mcp_agent import stdio_agent
from tests.resume.support import claude_transcript

OLDER = "older than the rest of the handoff"


@pytest.fixture
def link(user, alice, sender):
    claude_transcript(user, sender.folder, ["Write the parser"])
    sender.write({"new": "1"})
    link = alice.run("save", "--last", "--with-changes", cwd=sender.folder).stdout.strip()
    claude_transcript(user, sender.folder, ["Write the parser", "Now the tests"])
    sender.write({"new": "2"})
    alice.run("save", "--last", "--to", link, cwd=sender.folder)
    return link


def test_the_commands_say_so_until_they_are_renewed(alice, bob, sender, receiver, link):
    where = {"cwd": receiver.folder}
    assert OLDER in bob.run("read", link, **where).stdout
    assert OLDER in bob.run("read", link, "--budget", "1000", **where).stdout
    assert OLDER in bob.run("resume", link, "--with", "codex", "--dry-run", **where).stdout
    assert OLDER in bob.run("apply", link, "--yes", **where).stderr
    assert OLDER not in bob.run("read", link, "--version", "1", **where).stdout
    alice.run("save", "--last", "--to", link, "--with-changes", cwd=sender.folder)
    assert OLDER not in bob.run("read", link, **where).stdout
    assert OLDER not in bob.run("apply", link, "--yes", **where).stderr
    assert (receiver.folder / "new").read_text() == "2"


@pytest.mark.anyio
async def test_the_tool_says_so(bob, link):
    async with stdio_agent(bob) as agent:
        assert OLDER in str((await agent.read_handoff(link=link))["attachments"])
        assert OLDER in (await agent.read_handoff(link=link, budget=1000))["briefing"]


def test_the_page_says_so(tab, link):
    tab.open(link).sees(OLDER)


def test_a_released_client_reads_it_and_renews_them(tmp_path, release, server, sender, link):
    old, where = release.home(tmp_path / "old", ONWARD_RELAY=server.url), {"cwd": sender.folder}
    assert OLDER in old.run("read", link, **where).stdout
    old.run("save", "--last", "--to", link, "--with-changes", **where)
    assert "\n+2\n" in old.run("read", link, "--attachment", "changes.diff").stdout
