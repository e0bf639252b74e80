"""The commands, as a person runs them, with stand-ins for the agent programs."""

import json
import os
import time
from pathlib import Path

import pytest

from onward.agents import STARTABLE, briefings
from onward.core.refusal import Refusal
from tests.mcp_agent import stdio_agent
from tests.resume.support import TOKEN, claude_transcript, files_in
from tests.support import Home
from tests.terminal import at_terminal

RULE = "Never touch b.txt; $(touch pwned) `id` \"quoted\" & 'single' %PATH%"
CODEX = STARTABLE["codex"]
NOTE = "# Finish the parser\n"


def with_changes(home, repo):
    return home.run("save", "-", "--with-changes", input=NOTE, cwd=repo.folder).stdout.strip()


def test_a_transcript_and_a_dirty_checkout_become_a_briefed_agent(
    tmp_path, user, alice, sender, receiver, agents
):
    claude_transcript(user, sender.folder, [RULE, f"Now add the parser, with {TOKEN}"])
    sender.git("switch", "-qc", "parser")
    head = sender.commit({"src/parser.py": "def parse(): ...\n", "logo.png": b"\x89PNG\0\1"})
    sender.write({"src/parser.py": "def parse(): pass\n", "new.txt": "x\r\n", "a.txt": None})
    saved = alice.run("save", "--last", "--with-changes", cwd=sender.folder / "src")
    assert "1 unpushed commit and uncommitted work on 3 files" in saved.stderr
    link = saved.stdout.strip()

    bob = Home(tmp_path / "bob", HOME=tmp_path / "bob", PATH=agents.path)
    bob.run("resume", link, "--with", "codex", "--apply", cwd=receiver.folder, TEST_NO_FORK="1")
    assert files_in(receiver.folder) == files_in(sender.folder)
    assert receiver.git("rev-parse", "HEAD", "--abbrev-ref", "HEAD").split() == [head, "parser"]
    seen = agents.seen("codex")
    assert seen["folder"] == str(receiver.folder)
    for text in (RULE, "Now add the parser", "branch: parser", "has the sender's unpushed work"):
        assert text in seen["briefing"]
    assert link.partition("#")[2] not in json.dumps(seen) and TOKEN not in json.dumps(seen)
    # No `onward` process is left, whose command line would show the link.
    assert seen["parent"] == os.getpid()
    folder = Path(seen["file"]).parent
    assert folder.stat().st_mode & 0o077 == 0
    assert b"+def parse(): pass" in (folder / "attachments" / "1-changes.diff").read_bytes()


@pytest.mark.parametrize(
    ("agent", "arguments"),
    [
        ("claude", ["--print", "{prompt}", "--allowedTools=Read(/{folder}/**)"]),
        ("codex", ["exec", "{prompt}"]),
        ("gemini", ["--prompt={prompt}"]),
        ("opencode", ["run", "{prompt}"]),
    ],
)
def test_from_one_agent_to_another_with_no_link(tmp_path, user, sender, agents, agent, arguments):
    home = Home(tmp_path / "a 'home' $(x)", PATH=agents.path, STAND_IN_STATUS=7)
    claude_transcript(user, sender.folder, [RULE])
    before = sender.state()
    words = ("resume", "--from", "claude", "--with", agent, "--", "--model", "a b")
    assert "Took the Claude Code" in home.run(*words, cwd=sender.folder, status=7).stderr
    seen = agents.seen(agent)
    assert RULE in seen["briefing"] and "Never touch" not in str(seen["arguments"])
    [prompt] = [each[each.find("Continue") :] for each in seen["arguments"] if "Continue" in each]
    folder = str(Path(seen["file"]).parent).replace("'home' $(x)", "*home* *x*")
    wanted = [each.format(prompt=prompt, folder=folder) for each in arguments]
    assert seen["arguments"] == [*wanted, "--model", "a b"]
    assert sender.state() == before
    assert not (home.folder / "relay.db").exists()


def test_the_first_rules_survive_a_second_hop(tmp_path, user, sender, agents):
    home = Home(tmp_path / "home", PATH=agents.path)
    os.utime(claude_transcript(user, sender.folder, [RULE + " long" * 1_000]), (1, 1))
    home.run("resume", "--from", "claude", "--with", "claude", cwd=sender.folder)
    prompt = agents.seen("claude")["arguments"][1]
    claude_transcript(user, sender.folder, [prompt, "Also add tests"], "two")
    home.run("resume", "--from", "claude", "--with", "gemini", cwd=sender.folder)
    briefing = agents.seen("gemini")["briefing"]
    assert RULE in briefing and "Also add tests" in briefing and prompt not in briefing
    state = home.json("save", "--last", "--dry-run", cwd=sender.folder)
    assert [each["text"][:11] for each in state["requests"]] == ["Never touch", "Also add te"]


def test_a_links_rules_survive_a_second_hop(tmp_path, user, sender, agents):
    home = Home(tmp_path / "home", PATH=agents.path)
    link = home.save({"objective": "Finish the parser", "constraints": [RULE]})
    home.run("resume", "-", "--with", "claude", input=link, cwd=sender.folder)
    claude_transcript(user, sender.folder, [agents.seen("claude")["arguments"][1]])
    home.run("resume", "--from", "claude", "--with", "codex", cwd=sender.folder)
    assert RULE in agents.seen("codex")["briefing"]
    state = home.json("save", "--last", "--to", link, "--dry-run", cwd=sender.folder)
    assert "requests" not in state and len(state["constraints"]) == 1


def test_resume_asks_about_changes_and_can_use_a_worktree(alice, sender, receiver, agents):
    sender.write({"new": "shown first\n"})
    link = with_changes(alice, sender)
    words, where = ("resume", link, "--with", "claude"), {"cwd": receiver.folder}
    assert "+shown first" in at_terminal(alice, *words, typed="n\n", PATH=agents.path, **where)
    assert "`onward apply h" in agents.seen("claude")["briefing"]
    alice.run(*words, "--worktree", PATH=agents.path, **where)
    assert files_in(Path(agents.seen("claude")["folder"])) == files_in(sender.folder)
    assert not (receiver.folder / "new").exists()


def test_what_stops_a_resume(home, tmp_path, agents):
    link = home.save(NOTE)
    words = ("resume", link, "--with", "codex")
    assert home.json(*words, status=1, PATH=str(tmp_path))["reason"] == "no_agent"
    assert "Finish the parser" in home.run(*words, "--dry-run", PATH=agents.path).stdout
    home.run(*words, "--from", "claude", status=2, PATH=agents.path)
    assert agents.seen("codex") is None
    with pytest.raises(Refusal, match="batch file"):
        briefings.Start(CODEX, "C:\\npm\\codex.CMD").command(Path("R&D/handoff.md"))
    assert briefings.Start(CODEX, "C:\\npm\\codex.CMD").command(Path("a b/handoff.md"))


def test_a_briefing_keeps_to_its_folder_and_is_swept():
    names = {"../../escaped": b"1", "CLAUDE.md": b"2"}
    old = briefings.write(briefings.Briefing("text", names, {}), CODEX, Path()).parent
    assert set(files_in(old)) == {
        "handoff.md",
        "state-1.json",
        "origin-1.json",
        "attachments/1",
        "attachments/2-CLAUDE.md",
    }
    os.utime(old, (0, time.time() - 8 * 86_400))
    new = briefings.write(briefings.Briefing("text", {}, {}), CODEX, Path()).parent
    assert list(new.parent.iterdir()) == [new]


@pytest.mark.parametrize("agent", ["gemini", "opencode"])
def test_a_copy_in_the_agents_own_folder_is_private_and_is_swept(user, tmp_path, agent):
    briefing = briefings.Briefing("text", {"a.txt": b"1"}, {})
    old = briefings.write(briefing, STARTABLE[agent], tmp_path / "project").parent
    assert old.is_relative_to(user) and old.stat().st_mode & 0o077 == 0
    assert set(files_in(old)) == {"handoff.md", "attachments/1-a.txt"}
    kept = briefings.write(briefing, STARTABLE[agent], tmp_path / "project").parent
    os.utime(briefings.briefings() / old.name, (0, time.time() - 8 * 86_400))
    briefings.write(briefing, CODEX, tmp_path / "another")
    assert list(old.parent.iterdir()) == [kept]


def test_geminis_copy_goes_to_the_folder_that_it_has_for_the_project(user, tmp_path):
    project, folders = tmp_path / "project", user / ".gemini" / "tmp"
    (folders / "marked").mkdir(parents=True)
    (folders / "marked" / ".project_root").write_text(f"{project}\n")
    assert STARTABLE["gemini"].readable_folder(project) == folders / "marked"
    (user / ".gemini/projects.json").write_text(json.dumps({"projects": {str(project): "listed"}}))
    assert STARTABLE["gemini"].readable_folder(project) == folders / "listed"


def test_apply_shows_first_and_needs_a_yes(alice, bob, sender, receiver):
    sender.write({"new": f"\x1b[2Jkey = '{TOKEN}'\n"})
    link, where = with_changes(alice, sender), {"cwd": receiver.folder}
    assert "+\\u001b[2Jkey" in bob.run("apply", link, "--dry-run", **where).stdout
    assert bob.json("apply", link, status=1, **where)["reason"] == "needs_confirmation"
    shown = at_terminal(bob, "apply", link, typed="\n", status=1, **where)
    assert (
        shown.index("+\\u001b[2Jkey") < shown.index("Not whole: new") < shown.index("Apply them?")
    )
    assert not (receiver.folder / "new").exists()
    done = bob.run("apply", link, "--yes", "--json", **where)
    assert "Applied, but not whole" in done.stderr and json.loads(done.stdout)["whole"] is False
    assert "[redacted GitHub token]" in (receiver.folder / "new").read_text()


def test_a_later_version_does_not_pass_old_changes_off_as_new(user, home, sender):
    claude_transcript(user, sender.folder, [RULE])
    sender.write({"new": "1"})
    link, where = with_changes(home, sender), {"cwd": sender.folder}
    sender.commit({})
    assert "only earlier versions" in home.run("save", "--last", "--to", link, **where).stderr
    assert home.json("apply", link, status=1, **where)["reason"] == "no_changes"
    home.run("save", "--last", "--to", link, "--with-changes", **where)
    assert "already has" in home.run("apply", link, **where).stderr


def test_reading_starts_git_only_for_a_workspace(tmp_path, home, sender, receiver):
    sender.git("switch", "-qc", "feature")
    sender.write({"new": "1"})
    link, where = with_changes(home, sender), {"cwd": receiver.folder}
    done = home.run("read", link, **where)
    assert "on branch main, the handoff on feature" in done.stderr and "onward apply" in done.stderr
    (tmp_path / "git").write_text(f"#!/bin/sh\necho > '{tmp_path}/ran'\nexit 1\n")
    (tmp_path / "git").chmod(0o755)
    assert "checkout" not in home.json("read", home.save(NOTE), PATH=str(tmp_path), **where)
    assert not (tmp_path / "ran").exists()
    assert "not be compared" in home.json("read", link, PATH=str(tmp_path), **where)["checkout"][0]


@pytest.mark.anyio
async def test_an_agent_sees_the_difference_and_pages_the_diff(home, sender, receiver, monkeypatch):
    lines = "".join(f"é line {number}\n" for number in range(1_500))
    sender.write({"new": lines})
    link = with_changes(home, sender)
    monkeypatch.chdir(receiver.folder)
    async with stdio_agent(home) as agent:
        assert "is at the handoff's commit" in (await agent.read_handoff(link=link))["checkout"][0]
        pages = [await agent.read_handoff(link=link, attachment="changes.diff")]
        while offset := pages[-1].get("nextOffset"):
            pages.append(
                await agent.read_handoff(link=link, attachment="changes.diff", offset=offset)
            )
    assert len(pages) > 2
    assert "".join(page["text"] for page in pages).endswith(lines.replace("é", "+é"))
