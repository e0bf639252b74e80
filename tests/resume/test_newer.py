"""A newer release's fields, through a resume, a capture and a review."""

from tests import newer
from tests.newer import assert_kept
from tests.resume.support import claude_transcript
from tests.support import Home


def test_a_resumed_agent_sees_them_and_hands_them_on(tmp_path, server, user, sender, agents):
    home, link = Home(tmp_path / "home", PATH=agents.path), newer.write(server)
    home.run("resume", link, "--with", "claude", cwd=sender.folder)
    seen = agents.seen("claude")
    assert "[cancelled]" in seen["briefing"] and "From a newer Onward" in seen["briefing"]
    assert "Nothing was left out" not in seen["briefing"]
    [whole] = home.folder.glob("briefings/*/whole.md")
    assert "The format may change" in whole.read_text(encoding="utf-8")
    claude_transcript(user, sender.folder, [seen["arguments"][1], "Also add tests"])
    sender.write({"b.txt": "edited\n"})
    saved = home.run("save", "--last", "--with-changes", cwd=sender.folder).stdout.strip()
    assert_kept(home.json("read", saved))
    assert_kept(home.json("save", "--last", "--to", link, "--dry-run", cwd=sender.folder))
    home.run("save", "--last", "--to", link, cwd=sender.folder)
    read = home.json("read", link)
    assert read["requests"][0]["text"] == "Also add tests"
    assert_kept(read)


def test_a_review_carries_them(server, alice, sender):
    alice.run("space", "create", "team", "--as", "alice")
    sender.write({"b.txt": "edited\n"})
    ask = ("task", "ask", "anyone", "Review", "--deliverable", "document", "--done-when", "Read")
    asked = alice.json(*ask, "--with-changes", "--handoff", newer.write(server), cwd=sender.folder)
    read = alice.json(
        "read", alice.json("task", "show", asked["taskId"])["packet"]["handoff"]["link"]
    )
    assert [each["name"] for each in read["attachments"]] == ["changes.diff"]
    assert_kept(read)
