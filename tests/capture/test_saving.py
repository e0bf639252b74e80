import json

import pytest

import onward
from onward.cli import progress
from tests.capture import formats
from tests.capture.formats import TOKEN, Claude, Codex, keep, pairs, texts
from tests.terminal import at_terminal


@pytest.fixture
def client(home):
    with onward.Client(home=home.folder) as opened:
        yield opened


@pytest.fixture
def agents(user, project):
    """A transcript of each agent for the project, and newer ones that must not be taken."""
    keep(user, "claude", Claude(project).user("Asked of Claude").says("Yes."), 400)
    keep(user, "codex", Codex(project).user("Asked of Codex").says("Yes."), 300)
    keep(user, "gemini", formats.gemini(formats.gemini_user("1", "Asked of Gemini")), 200, project)
    asked = [formats.opencode_message("m", "user", "Asked of OpenCode")]
    database = user / ".local/share/opencode/opencode.db"
    formats.opencode_database(database, ("ses_1", "Work", project, 100, None, asked))
    keep(user, "claude", Claude(user / "other").user("Another project"), 500)
    keep(user, "claude", Claude(project).user("<command-name>/exit</command-name>"), 600)
    keep(user, "codex", Codex(project, {"subagent": "review"}).user("A sub-agent's"), 700)


def file_of(tmp_path, log):
    path = tmp_path / "transcript.jsonl"
    path.write_bytes(log.bytes())
    return path


def test_last_takes_the_newest_for_this_folder_and_names_it(agents, home, client):
    done = home.run("save", "--last")
    assert "Took the Claude Code transcript “Asked of Claude” from " in done.stderr
    assert "400.jsonl" in done.stderr
    assert texts(client.read(done.stdout.strip()).state) == ["Asked of Claude"]
    for agent in "Codex", "Gemini", "OpenCode":
        state = home.json("save", "--last", "--from", agent.lower(), "--dry-run")
        assert texts(state) == [f"Asked of {agent}"]
    assert len(client.handoffs()) == 1


def test_a_checkouts_folders_are_one_project_but_a_homes_are_not(agents, user, project, client):
    (user / ".git").mkdir()
    (project / "src").mkdir()
    with pytest.raises(onward.Refusal, match=r"Found no transcript of Claude Code, Codex CLI"):
        client.capture(project / "src")
    (project / ".git").mkdir()
    assert texts(client.read(client.capture(project / "src").url).state) == ["Asked of Claude"]


def test_a_dry_run_stores_nothing(home, tmp_path):
    state = home.json("save", "-", "--dry-run", input=Codex().user("Piped in").bytes())
    assert texts(state) == ["Piped in"]
    assert not list(home.folder.glob("relay.db*"))


def test_the_picker_previews_and_saves_only_on_a_yes(agents, home, client):
    shown = at_terminal(home, "save", typed="2\nn\n", status=1)
    listed = [line.split("  ")[-1].strip() for line in shown.splitlines() if " 1970-" in line]
    assert listed == [f"Asked of {name}" for name in ("Claude", "Codex", "Gemini", "OpenCode")]
    assert shown.index("## Requests\n\n- Asked of Codex") < shown.index("Save this, encrypted, on")
    assert client.handoffs() == []
    at_terminal(home, "save", "--from", "gemini", typed="\ny\n")
    assert [each.title for each in client.handoffs()] == ["Asked of Gemini"]
    assert "--last" in home.run("save", status=2).stderr


def test_a_conversation_is_asked_for_at_a_terminal_and_named_elsewhere(home, client, tmp_path):
    path = tmp_path / "conversations.json"
    path.write_text(json.dumps([formats.chatgpt("A", 1, "Rome"), formats.chatgpt("B", 2, "Oslo")]))
    assert "--conversation" in home.run("save", path, status=1).stderr
    assert texts(home.json("save", path, "--conversation", "b", "--dry-run")) == ["Oslo"]
    at_terminal(home, "save", path, typed="2\n")
    assert [each.title for each in client.handoffs()] == ["Rome"]


def test_the_objective_and_constraints_survive_every_hop(user, project, alice, bob):
    written = {
        "objective": "Ship refunds",
        "constraints": ["Never touch the schema"],
        "summary": "Charges work.",
        "tasks": ["Refund", "Announce"],
    }
    link = alice.save(written)
    first = Claude(project).user("continue").user("Use euros").edit("a.py")
    keep(user, "claude", first.plan(Refund="in_progress").run("make", None), 100)
    alice.run("save", "--last", "--to", link, "--trace")
    second = Codex(project).user("continue").patch("*** Delete File: a.py\n*** Add File: b.py")
    second.call("update_plan", {"plan": [{"step": "Refund", "status": "completed"}]}, "ok")
    keep(user, "codex", second.says("Half done."), 200)
    bob.run("save", "--last", "--to", link)
    keep(user, "codex", second.user("Now document it").says("All done."), 200)
    assert bob.json("save", "--last", "--to", link)["version"] == 4
    assert bob.json("save", "--last", "--to", link)["version"] == 4
    state = alice.json("read", link)
    assert state["objective"] == "Ship refunds"
    assert texts(state, "constraints") == ["Never touch the schema"]
    assert texts(state) == ["continue", "Use euros", "continue", "Now document it"]
    assert pairs(state, "tasks", "title", "status") == [("Refund", "done"), ("Announce", "todo")]
    assert pairs(state, "files", "path", "change") == [("a.py", "deleted"), ("b.py", "added")]
    assert state["summary"].startswith("Charges work.\n\n**The agent's last message")
    assert state["summary"].endswith("checked):**\n\nAll done.")
    assert state["capture"] == {"agent": "Codex CLI", "model": "model-x"}
    assert "trace.md" not in texts(state, "attachments", "name")
    trace = alice.run("read", link, "--version", "2", "--attachment", "trace.md").stdout
    assert "**User** Use euros" in trace


def test_what_overflows_is_attached_whole_and_stays_so_over_hops(client, home, tmp_path):
    prompts = ["long " * 2_000, *(f"Request {number}" for number in range(600))]
    log = Claude()
    for text in prompts:
        log.user(text)
    link = client.capture(file_of(tmp_path, log.says("word " * 5_000))).url
    state = client.read(link).state
    assert len(state["requests"]) == 500
    assert texts(state)[0].endswith("10,000 characters are in the attachment requests.jsonl]")
    assert texts(state)[100] == "[102 more requests are in the attachment requests.jsonl]"
    assert client.attachment(link, "summary.md").count(b"word") == 5_000
    client.capture(file_of(tmp_path, Codex().user("One more")), to=link)
    home.run("read", link, "--attachment", "requests.jsonl", "-o", tmp_path / "all")
    stored = [json.loads(line)["text"] for line in (tmp_path / "all").read_bytes().splitlines()]
    assert stored == [*prompts, "One more"]
    assert texts(client.read(link).state)[-1] == "One more"
    assert client.verify(link).version == 2
    refusal = home.json("read", link, "--attachment", "nothing", status=1)
    assert "requests.jsonl" in refusal["attachments"]


def test_share_holds_only_the_named_sections_and_no_history(client, home, tmp_path):
    log = Claude().user("PRIVATE " * 1_000).edit("a.py").plan(Ship="pending").says("Paused.")
    link = client.capture(file_of(tmp_path, log), trace=True).url
    client.contribute(link, [{"op": "add_task", "value": "Test"}], base_version=1, note="PRIVATE")
    done = home.run("share", link, "--only", "Tasks, files", "--only", "capture")
    assert "- [ ] Ship" in done.stderr
    export = client.export(shared := done.stdout.strip())
    assert shared.partition("#")[0] != link.partition("#")[0]
    assert "PRIVATE" not in json.dumps(export)
    [version] = export["versions"]
    assert list(version["state"]) == ["objective", "tasks", "files", "capture"]
    assert texts(version["state"], "tasks", "title") == ["Ship", "Test"]
    for only, attached in ("requests", "requests.jsonl"), ("attachments", "trace.md"):
        part = client.share(link, [only]).url
        assert texts(client.read(part).state, "attachments", "name") == [attached]
        assert client.attachment(part, attached) == client.attachment(link, attached)
    count = len(client.handoffs())
    assert "- [ ] Ship" in at_terminal(
        home, "share", link, "--only", "tasks", typed="n\n", status=1
    )
    assert "tasks" in home.json("share", link, "--only", "tasks", "--dry-run")
    for only in "taks", "decisions":
        with pytest.raises(onward.Refusal, match=r"Name some of these: objective"):
            client.share(link, [only])
    assert len(client.handoffs()) == count


def test_text_written_on_purpose_is_saved_unchanged_with_a_warning(client, home):
    note = f"# Deploy\n\nUse {TOKEN}\n"
    done = home.run("save", "-", input=note)
    assert "seems to hold 1 secret: GitHub token in markdown" in done.stderr
    link = done.stdout.strip()
    assert client.read(link).state["markdown"] == note
    change = [{"op": "set_summary", "value": TOKEN}]
    done = home.run("contribute", link, "-", "--base", 1, input=json.dumps(change))
    assert "GitHub token in operations[1]" in done.stderr
    assert TOKEN not in done.stderr
    assert client.read(link).state["summary"] == TOKEN
    assert "1 secret" in client.revise(link, f"{note}More.\n", base_version=2).warnings[0]
    assert (
        client.contribute(link, [{"op": "add_task", "value": "x"}], base_version=3).warnings == ()
    )


def test_a_captured_secret_never_reaches_the_handoff(client, tmp_path):
    receipt = client.capture(file_of(tmp_path, Claude().user(f"Push with {TOKEN}")))
    assert receipt.warnings[1] == "Removed 1 secret: GitHub token in requests[1]."
    assert not any("seems to hold" in each for each in receipt.warnings)
    assert texts(client.read(receipt.url).state) == ["Push with [redacted GitHub token]"]


def test_only_long_work_shows_progress(capsys, monkeypatch):
    for quiet, expected in (3_600, ""), (0, "Reading the transcript: 25%\n"):
        monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
        with progress.reading() as report:
            report(1, 4)
        assert capsys.readouterr() == ("", expected)
