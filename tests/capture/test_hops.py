"""Saving sessions to one handoff, again and again and side by side."""

import asyncio
import json
import subprocess
import sys

import pytest

import onward
from tests.capture.formats import Claude, Codex, keep, pairs, texts
from tests.mcp_agent import stdio_agent


@pytest.fixture
def client(home):
    with onward.Client(home=home.folder) as opened:
        yield opened


@pytest.fixture
def save(client, tmp_path):
    def saved(log, to=None, **options):
        (tmp_path / "log.jsonl").write_bytes(log.bytes())
        return client.capture(tmp_path / "log.jsonl", to=to, **options)

    return saved


@pytest.mark.parametrize("whole", [True, False])
def test_saving_after_each_turn_gives_what_one_save_does(client, save, whole):
    log = Claude().user("Add refunds").says("Added.")
    fork = log.last
    link = save(log.user("DROP the old tables").edit("drop.sql"), with_conversation=whole).url
    log.last = fork
    for number in range(20):
        save(log.user(f"Step {number}").says(f"Found {number}."), link, with_conversation=whole)
    once = save(log, with_conversation=whole).url
    grown, state = client.read(link).state, client.read(once).state
    assert len(grown.pop("attachments", ())) <= 6 and bool(state.pop("attachments", ())) == whole
    assert grown == state and len(state["requests"]) == 21
    assert client.search(link, "drop") == []
    if whole:
        assert client.attachment(link, "conversation") == client.attachment(once, "conversation")


def test_a_later_save_stores_only_the_new_part(client, save):
    log = Claude().user("One").says("The first finding.").run("make", None)
    link = save(log).url
    [first] = client.read(link).state["attachments"]
    log.add("user", [{"type": "tool_result", "tool_use_id": "call2", "content": "ok"}])
    save(log.says("The second finding."), link)
    kept, new = client.read(link).state["attachments"]
    assert kept == first and b"first" not in client.attachment(link, new["name"])


def test_alternating_sessions_keep_their_order_and_nothing_new_is_no_version(
    client, save, home, tmp_path
):
    one, two = Claude(session="session-one"), Claude(session="session-two")
    link = client.save({"objective": "Ship"}).url
    for number in range(3):
        save(one.user("continue").says(f"A{number}"), link)
        save(two.user(f"Two {number}").says(f"B{number}"), link)
    typed = [text for number in range(3) for text in ("continue", f"Two {number}")]
    assert texts(client.read(link).state) == typed
    assert save(one, link).duplicate
    again = home.run("save", tmp_path / "log.jsonl", "--to", link)
    assert "no version was written" in again.stderr
    assert client.read(link).version == 7


def test_five_hops_keep_their_findings_and_one_plan(client, save, home):
    link = None
    for hop in range(1, 6):
        log = Claude(session=f"session-{hop}").user(f"Go on with part {hop}")
        log.says(f"Finding {hop}: the cache is no cause.").plan(**{f"Mend it ({hop})": "pending"})
        link = save(log.says(f"Paused {hop}. Shall I go on?"), link).url
    state, text = client.read(link).state, client.briefing(link)
    assert pairs(state, "tasks", "title", "status") == [("Mend it (5)", "todo")]
    assert len(state["openQuestions"]) == 1 and state["objective"] == "Go on with part 5"
    for hop in range(1, 6):
        assert f"(hop {hop}, Claude Code):\n- Finding {hop}" in text
        assert f"{hop}. (hop {hop}, Claude Code) Go on with part {hop}" in text
    printed = home.run("read", link).stdout
    assert "Go on with part 2 (the user said so, hop 2, Claude Code, id h2r1)" in printed
    client.revise(link, printed.replace("part 2 (", "part two ("), base_version=5)
    assert client.history(link)[-1].changed == ("requests",)
    assert "“Where it stopped” dates from version 5" in client.briefing(link)


def test_a_fork_does_not_repeat_its_parent(client, save):
    parent, fork = (Claude(session=f"session-{name}") for name in "ab")
    for log in parent, fork:
        log.user("One").says("The shared finding.").user("Two").says("Done.")
    link = save(parent).url
    save(fork.user("Three"), link)
    assert texts(client.read(link).state) == ["One", "Two", "Three"]
    assert client.attachment(link, "conversation").count(b"shared finding") == 1


@pytest.mark.anyio
@pytest.mark.slow
async def test_twenty_sessions_save_at_once(home, server, tmp_path):
    async with onward.AsyncClient(home=home.folder, relay=server.url) as client:
        link = (await client.save({"objective": "Ship"})).url
        paths = [tmp_path / f"{number}.jsonl" for number in range(20)]
        for path in paths:
            path.write_bytes(Claude().user(f"Do {path.stem}").says(f"Did {path.stem}.").bytes())
        await asyncio.gather(*(client.capture(path, to=link) for path in paths))
        assert sorted(texts((await client.read(link)).state)) == sorted(
            f"Do {n}" for n in range(20)
        )
        assert (await client.attachment(link, "conversation")).count(b"Did ") == 20


def test_the_conversation_can_be_left_out_and_is_shared_only_by_name(client, home, user, project):
    keep(user, "claude", Claude(project).user("Go").says("A finding.").run("ls").says("Done."), 1)

    def has_it(*words):
        done = home.run("save", "--last", "--dry-run", "--json", *words)
        assert ("conversation is included" in done.stderr) == ("conversation-1" in done.stdout)
        return "attachments" in json.loads(done.stdout)

    assert has_it() and not has_it("--no-conversation")
    link = client.capture().url
    for only, found in (["requests", "attachments"], 0), (["conversation"], 1):
        assert len(client.search(client.share(link, only).url, "finding")) == found
    home.run("settings", "--conversation", "off")
    assert not has_it() and has_it("--with-conversation")


def test_the_checkout_tells_of_an_unfinished_merge(client, user, project):
    def git(*words):
        identity = "-c", "user.name=A", "-c", "user.email=a@example.org"
        subprocess.run(["git", *identity, *words], capture_output=True)

    git("init", "-b", "main")
    for text, branch in ("base", "main"), ("ours", "ours"), ("theirs", "theirs"):
        git("checkout", "-B", branch, *["main"] * (text != "base"))
        (project / "a.txt").write_text(text)
        git("add", ".")
        git("commit", "-m", text)
    git("merge", "ours")
    keep(user, "claude", Claude(project).user("Merge it"), 1)
    text = client.briefing(client.capture().url)
    assert "A merge was in progress in the checkout, with conflicts in a.txt." in text


def test_last_prefers_the_own_session_and_a_persons_and_one_can_be_named(home, user, project):
    keep(user, "claude", Claude(project).user("Older"), 100_000)
    keep(user, "claude", Claude(project).user("The person's"), 200_000)
    keep(user, "claude", Claude(project).user("A plugin's", entrypoint="sdk-ts"), 200_100)
    keep(user, "codex", Codex(project, "exec").user("A script's"), 200_200)

    def taken(*words, **variables):
        return home.json("save", "--dry-run", *words, **variables)["objective"]

    assert taken("--last") == "The person's"
    assert taken("--last", CLAUDE_CODE_SESSION_ID="100000") == taken("--session", "10") == "Older"
    assert home.json("save", "--session", "200", status=1)["reason"] == "choose_session"
    keep(user, "codex", Codex(project, "exec").user("Days later"), 900_000)
    assert taken("--last") == "Days later"


@pytest.mark.anyio
async def test_an_agent_that_stages_gets_its_own_session(user, project, home):
    mine = Claude(project).user("Add refunds")
    keep(user, "claude", mine, 100)
    keep(user, "claude", Claude(project).user("Delete the legacy billing module").run("ls"), 101)
    async with stdio_agent(home) as agent:

        async def staged(**more):
            made = await agent.stage_handoff(objective="Ship", captureFrom="claude", **more)
            return await agent.read_handoff(link=made["url"]) if "url" in made else made

        assert (await staged())["problems"][1] == "100: Claude Code, “Add refunds”"
        read = await staged(session="100", withConversation=False)
        assert texts(read) == ["Add refunds"] and "attachments" not in read
        keep(user, "claude", mine.tool("mcp__onward__stage_handoff", {}, None), 100)
        read = await staged()
        assert texts(read) == ["Add refunds"]
        assert read["stop"]["reason"] == "The agent handed the work off itself."


def test_a_released_client_works_on_such_a_handoff(release, server, home, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(
        Claude().user("Never touch the schema").plan(Ship="pending").says("Go?").bytes()
    )
    link = home.run("save", path, ONWARD_RELAY=server.url).stdout.strip()
    path.write_bytes(Codex().user("Use euros").says("Euros are in.").bytes())
    home.run("save", path, "--to", link)
    old = release.home(tmp_path / "old")
    printed = old.run("read", link).stdout
    assert "Never touch the schema" in printed and "Euros are in." in printed
    old.run("contribute", link, "-", "--base", 2, input=printed.replace("[ ] Ship", "[x] Ship"))
    change = json.dumps([{"op": "add_decision", "value": "Round half up"}])
    old.run("contribute", link, "-", "--base", 3, input=change)
    assert old.json("verify", link)["version"] == len(old.json("export", link)["versions"]) == 4
    assert "Use euros" in old.run("resume", link, "--with", "codex", "--dry-run").stdout
    assert [each["changed"] for each in home.json("history", link)["versions"][:2]] == [
        ["decisions"],
        ["tasks"],
    ]
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import pathlib, sys\n"
        "file = pathlib.Path(sys.argv[1])\n"
        "file.write_text(file.read_text().replace('Round half up', 'Round down'))\n"
    )
    program = f'"{sys.executable}" "{editor}"'
    old.run("edit", link, "--fields", EDITOR=program, VISUAL=program)
    text = home.run("read", link, "--budget", 8_000).stdout
    assert "hop 2, Codex CLI" in text and "Round down" in text and "Where it stopped" in text
    part = old.run("share", link, "--only", "requests", ONWARD_RELAY=server.url).stdout.strip()
    assert "Euros are in." not in home.run("read", part, "--budget", 8_000).stdout
