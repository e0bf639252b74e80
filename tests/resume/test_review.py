"""`onward task ask --with-changes`: a reviewer can read and apply the work, but not change it."""

import pytest

from tests.mcp_agent import stdio_agent
from tests.resume.support import files_in
from tests.terminal import at_terminal

ASK = ("task", "ask", "reviewer", "Review the parser", "--deliverable", "document")
ASK += ("--done-when", "Every finding has a line number", "--with-changes")


@pytest.fixture(autouse=True)
def _team(alice, bob):
    alice.run("space", "create", "team", "--as", "alice")
    alice.run("space", "agent", "coder")
    bob.run("space", "join", alice.run("space", "invite").stdout.strip(), "--as", "bob")
    bob.run("space", "agent", "reviewer")
    bob.run("space", "rule", "allow", "--from", "alice")


def link_in(task):
    return task["packet"]["handoff"]["link"]


@pytest.mark.anyio
async def test_a_reviewer_gets_the_changes_view_only(alice, bob, sender, receiver):
    def ask(status=0):
        return alice.json(*ASK, "--agent", "coder", cwd=sender.folder, status=status)

    assert ask(1)["reason"] == "no_changes"
    sender.commit({"parser.py": "def parse(): ...\n"})
    sender.write({"b.txt": "edited\n"})
    task = ask()["taskId"]
    assert ask()["taskId"] == task
    async with stdio_agent(bob, "--agent", "reviewer") as agent:
        link = link_in(await agent.task_claim(taskId=task))
        assert (await agent.read_handoff(link=link))["access"] == "view"
        page = await agent.read_handoff(link=link, attachment="changes.diff")
        assert "+def parse(): ..." in page["text"] and "+edited" in page["text"]
    bob.run("apply", link, "--yes", cwd=receiver.folder)
    assert files_in(receiver.folder) == files_in(sender.folder)
    sender.write({"b.txt": "edited again\n"})
    assert ask()["taskId"] != task


def test_the_gate_holds_the_changes_with_the_task(alice, bob, sender):
    link = alice.save({"objective": "Write a parser", "constraints": ["No regular expressions"]})
    alice.run("settings", "--gate", "on")
    sender.write({"b.txt": "edited\n"})
    held = alice.json(*ASK, "--handoff", link, "--agent", "coder", cwd=sender.folder)
    assert held["status"] == "pending" and len(alice.json("list")["handoffs"]) == 1
    assert "uncommitted work on 1 file" in at_terminal(alice, "approve", typed="y\n")
    [task] = bob.json("task", "list")["tasks"]
    read = bob.json("read", link_in(bob.json("task", "show", task["taskId"])))
    assert read["constraints"][0]["text"] == "No regular expressions"
    assert [each["name"] for each in read["attachments"]] == ["changes.diff"]
