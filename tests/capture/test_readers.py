import io
import json
import zipfile

import pytest

from onward.capture.transcripts import capture_file
from onward.core.refusal import Refusal
from tests.capture import formats
from tests.capture.formats import PROJECT, TOKEN, Claude, Codex, captured, pairs, texts


def test_claude_keeps_every_typed_word_across_compaction_and_nothing_injected():
    log = Claude().user("Add refunds.  Never touch the schema.\n").says("Starting.")
    log.records += [{"type": kind} for kind in ("api-request-shape", "tools-used", "mode")]
    log.user("Caveat: local commands", isMeta=True)
    log.user("<command-name>/clear</command-name>\n<command-args></command-args>")
    log.user("<local-command-stdout>done</local-command-stdout>")
    log.user("<task-notification>a job ended</task-notification>")
    log.add("attachment", attachment={"type": "queued_command", "prompt": "And use euros"})
    log.tool("AskUserQuestion", {}, details={"answers": {"Which bank?": "The old one"}})
    log.tool("ExitPlanMode", {"plan": "Rejected plan"}, "The user doesn't want to", error=True)
    log.tool("ExitPlanMode", {"plan": "1. Refund\n2. Test"})
    log.compacts("Earlier, refunds were begun.")
    reminder = {"type": "text", "text": "<system-reminder>Be brief</system-reminder>"}
    log.user([reminder, {"type": "text", "text": "Now the tests"}]).says("Tests pass.")
    state = captured(log).state
    assert pairs(state, "requests", "kind", "text") == [
        ("prompt", "Add refunds.  Never touch the schema.\n"),
        ("prompt", "And use euros"),
        ("answer", "The agent asked: Which bank?\nThe user answered: The old one"),
        ("plan", "1. Refund\n2. Test"),
        ("prompt", "Now the tests"),
    ]
    assert state["summary"] == (
        "**The agent's last message (its own claims, not checked):**\n\nTests pass.\n\n"
        "**The agent's latest summary (its own claims, not checked):**\n\n"
        "Earlier, refunds were begun."
    )
    objective = "Now the tests"
    assert state["objective"] == objective
    assert state["capture"] == {
        "agent": "Claude Code",
        "model": "model-c",
        "derivedObjective": objective,
    }


def test_claude_leaves_out_a_rewound_branch_and_a_sub_agents_instructions():
    log = Claude().user("Keep this").says("Kept.")
    fork = log.last
    log.user("A wrong turn").edit("wrong.py").says("Done wrongly.")
    log.last = fork
    log.user("The right turn")
    log.user("You are a sub-agent", isSidechain=True).edit("helped.py", isSidechain=True)
    capture = captured(log.says("Done."))
    assert texts(capture.state) == ["Keep this", "The right turn"]
    assert texts(capture.state, "files", "path") == ["helped.py"]
    assert "Left out 1 request that had been rewound." in capture.notices()


def test_a_file_counts_once_whatever_names_it_and_only_if_the_change_passed():
    log = Claude("/tmp/shop").user("Edit")
    log.tool("Write", {"file_path": "/private/tmp/shop/a.py"}, "File created successfully")
    log.tool("Edit", {"file_path": "a.py"}).edit("src/../a.py").edit("failed.py", error=True)
    log.run("rm old.py && echo x > /dev/null").run("sed -i s/a/b/ never.py", "Exit code 1", True)
    log.tool("Edit", {"file_path": "/etc/hosts"})
    assert pairs(captured(log).state, "files", "path", "change") == [
        ("a.py", "added"),
        ("old.py", "deleted"),
        ("/etc/hosts", "changed"),
    ]


def test_windows_paths_are_relative_too():
    log = Claude("C:\\Users\\dev\\shop").user("Edit")
    log.tool("Edit", {"file_path": "c:\\users\\dev\\shop\\src\\a.py"})
    assert texts(captured(log).state, "files", "path") == ["src/a.py"]


def test_the_last_plan_and_the_interrupted_step_become_tasks():
    log = Claude().user("Go").plan(Dropped="pending")
    log.plan(Charge="completed", Refund="in_progress", Document="pending").run("make all", None)
    assert pairs(captured(log).state, "tasks", "title", "status") == [
        ("Charge", "done"),
        ("Refund", "in_progress"),
        ("Document", "todo"),
        ("Interrupted: `make all`", "in_progress"),
    ]


def test_a_command_that_did_not_run_says_so():
    log = Claude().user("Go").run("rm a", "This command requires approval", True).run("make", None)
    assert pairs(captured(log).state, "commands", "command", "outcome") == [
        ("rm a  # was not allowed to run", "unknown"),
        ("make  # did not finish", "unknown"),
    ]


def test_claudes_task_calls_are_replayed():
    log = Claude().user("Go")
    for number, title in enumerate(["One", "Two", "Three"], 1):
        log.tool("TaskCreate", {"subject": title}, details={"task": {"id": str(number)}})
    log.tool("TaskUpdate", {"taskId": "1", "status": "completed"})
    log.tool("TaskUpdate", {"taskId": "3", "status": "deleted"}).says("Paused.")
    assert pairs(captured(log).state, "tasks", "title", "status") == [
        ("One", "done"),
        ("Two", "todo"),
    ]


def test_a_usage_limit_is_named_as_the_reason_for_stopping():
    log = Claude().user("Go").says("You've hit your limit", isApiErrorMessage=True)
    assert texts(captured(log).state, "tasks", "title") == [
        "Act on the latest request: the agent had not begun (You've hit your limit)"
    ]


def test_the_latest_test_run_and_failure_stay_among_the_last_commands():
    log = Codex().user("Go").run("pytest -q", 0, "3 passed", workdir=f"{PROJECT}/api")
    log.run("make lint", 2, "\x1b[31mbad name\x1b[0m")
    for number in range(20):
        log.run(f"ls {number}", 0, "a listing", workdir=PROJECT)
    commands = captured(log).state["commands"]
    assert [(c["command"], c["outcome"], c.get("output")) for c in commands] == [
        ("pytest -q  # in api", "passed", "3 passed"),
        ("make lint", "failed", "bad name"),
        *((f"ls {number}", "passed", None) for number in range(12, 20)),
    ]


def test_codex_tells_a_prompt_once_and_honours_a_rollback():
    log = Codex().injected("<environment_context>\n<cwd>/x</cwd>\n</environment_context>")
    log.injected("# AGENTS.md instructions for /x\nBe kind").user("again").says("Yes.")
    log.user("again").patch("*** Add File: a.py\n+x\n*** Update File: b.py\n*** Move to: c.py")
    log.patch("*** Delete File: kept.py", "error: no such file")
    asked = {"questions": [{"id": "q", "question": "Which?"}]}
    log.call("request_user_input", asked, json.dumps({"answers": {"q": {"answers": ["Blue"]}}}))
    log.call("update_plan", {"plan": [{"step": "Ship", "status": "pending"}]}, "Plan updated")
    log.add("compacted", message="").says("Fine.")
    log.user("A wrong turn").patch("*** Add File: wrong.py")
    log.add("event_msg", type="thread_rolled_back", num_turns=1)
    state = captured(log.injected("Told in one way only").says("Done.")).state
    assert texts(state) == [
        "again",
        "again",
        "The agent asked: Which?\nThe user answered: Blue",
        "Told in one way only",
    ]
    assert pairs(state, "files", "path", "change") == [
        ("a.py", "added"),
        ("b.py", "deleted"),
        ("c.py", "added"),
    ]
    assert pairs(state, "tasks", "title", "status") == [("Ship", "todo")]


def test_a_codex_sub_agents_instructions_are_no_requests():
    log = Codex(source={"subagent": "review"}).user("Review this").says("Looks fine.")
    assert "requests" not in captured(log).state


def test_gemini_takes_the_last_of_a_repeated_id_and_honours_a_rewind():
    def call(name, status, **given):
        return {"id": name, "name": name, "status": status, "args": given}

    todos = [{"description": "Ship", "status": "in_progress"}]
    calls = [
        call("write_file", "success", file_path="a.py"),
        call("write_todos", "success", todos=todos),
    ]
    calls.append(call("replace", "error", file_path="b.py"))
    state = captured(
        formats.gemini(
            formats.gemini_user("0", "<session_context>a tree</session_context>"),
            formats.gemini_user("1", "First"),
            {"id": "2", "type": "gemini", "content": "Growing"},
            {"id": "2", "type": "gemini", "content": "Grown", "toolCalls": calls, "model": "m"},
            formats.gemini_user("3", "A wrong turn"),
            {"$rewindTo": "3"},
            {"$set": {"summary": "A title"}},
            formats.gemini_user("4", "Second"),
        )
    ).state
    assert texts(state) == ["First", "Second"]
    assert texts(state, "files", "path") == ["a.py"]
    assert texts(state, "tasks", "title")[0] == "Ship"
    assert state["summary"].endswith("Grown")
    assert (state["capture"]["model"], state["capture"]["title"]) == ("m", "A title")


def test_opencodes_export_and_database_give_the_same_facts(tmp_path):
    message, tool = formats.opencode_message, formats.opencode_tool
    messages = [
        message("m1", "user", "Add refunds", {"type": "text", "text": "a file", "synthetic": True}),
        message(
            "m2",
            "assistant",
            {"type": "reasoning", "text": "private thoughts"},
            tool("write", {"filePath": f"{PROJECT}/a.py"}, exists=False),
            tool("edit", {"filePath": f"{PROJECT}/b.py"}, "error"),
            tool("bash", {"command": "npm test"}, exit=1),
            tool("todowrite", {"todos": [{"content": "End Refunds", "status": "pending"}]}),
            "One test fails.",
            modelID="model-o",
        ),
    ]
    info = {"id": "ses_1", "title": "Refunds", "directory": PROJECT}
    export = json.dumps({"info": info, "messages": messages}, indent=2).encode()
    path = formats.opencode_database(
        tmp_path / "opencode.db",
        ("ses_1", "Refunds", PROJECT, 1, None, messages),
        ("ses_2", "Helper", PROJECT, 2, "ses_1", [message("m3", "user", "You are a sub-agent")]),
    )
    with path.open("rb") as file:
        state = capture_file(file, path).state
    assert state == captured(export).state == captured(b"Exporting session: ses_1\n" + export).state
    assert texts(state) == ["Add refunds"]
    assert pairs(state, "files", "path", "change") == [("a.py", "added")]
    assert pairs(state, "commands", "command", "outcome") == [("npm test", "failed")]
    assert pairs(state, "tasks", "title", "status") == [("End Refunds", "todo")]
    assert "private thoughts" not in str(state)


@pytest.mark.parametrize("conversation", [formats.chatgpt, formats.claude_ai])
@pytest.mark.parametrize("zipped", [False, True])
def test_a_conversation_is_picked_by_number_id_or_title(conversation, zipped):
    chats = [conversation("Old trip", 1, "To Rome"), conversation("New trip", 9, "To Oslo")]
    data = json.dumps(chats).encode()
    if zipped:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for number, chat in enumerate(chats):
                archive.writestr(f"export/conversations-00{number}.json", json.dumps([chat]))
        data = buffer.getvalue()
    for choice, text in ("1", "To Oslo"), ("id-1", "To Rome"), (" OLD ", "To Rome"):
        assert texts(captured(data, conversation=choice).state) == [text]
    for choice in None, "trip", "moon":
        with pytest.raises(Refusal) as refusal:
            captured(data, conversation=choice)
        assert refusal.value.details["problems"] == ["1: New trip (id-9)", "2: Old trip (id-1)"]


def test_claude_ai_loses_its_reasoning_and_shows_an_artifact_as_code():
    chat = formats.claude_ai("Chart", 1, "Draw it")
    text = '<antThinking>hmm</antThinking>\nHere.\n<antArtifact title="Bars">\n<b/>\n</antArtifact>'
    chat["chat_messages"].append({"sender": "assistant", "text": text})
    capture = captured(json.dumps([chat]).encode(), trace=True)
    assert capture.state["summary"].endswith("\n\nHere.\nArtifact “Bars”:\n\n```\n<b/>\n```")
    assert b"<b/>" not in capture.attachments["trace.md"]


def test_a_trace_is_bounded_and_holds_no_contents_images_or_reasoning():
    log = Claude().user("Go")
    for number in range(1_200):
        log.says(f"Step {number} " + "x" * 1_500)
    log.add("assistant", [{"type": "thinking", "thinking": "PRIVATE"}])
    log.tool("Read", {"file_path": "a.py"}, [{"type": "image", "source": {"data": "PRIVATE"}}])
    log.tool("Write", {"file_path": "a.py", "content": "PRIVATE"})
    log.run("cat > b.py <<'EOF'\nPRIVATE\nEOF").run("cat b.py", "PRIVATE")
    assert captured(log).attachments == {}
    capture = captured(log, trace=True)
    trace = capture.attachments["trace.md"].decode()
    assert "205 earlier steps are left out" in trace
    assert trace.endswith("**Bash (passed)** cat b.py\n")
    assert len(trace) < 1_010_000
    assert "PRIVATE" not in trace + str(capture.state)


def test_secrets_go_wherever_they_sit_and_each_place_is_named():
    log = Claude().user(f"Deploy with {TOKEN}").compacts(f"The token was {TOKEN}")
    log.plan(**{f"Rotate {TOKEN}": "pending"}).user("x " * 3_000 + TOKEN)
    nested = json.dumps({"body": json.dumps({"note": f"first\n{TOKEN}"})})
    log.run(f"git push https://dev:s3cr3t@git.internal/a && echo {TOKEN}", nested, error=True)
    capture = captured(log.says('api_key = os.environ["KEY"]'), trace=True)
    everything = json.dumps(capture.state).encode() + b"".join(capture.attachments.values())
    everything += " ".join(capture.notices()).encode()
    assert TOKEN[4:12].encode() not in everything
    assert b"s3cr3t" not in everything
    assert 'api_key = os.environ["KEY"]' in capture.state["summary"]
    assert {where for _, where in capture.secrets} == {
        "summary",
        "tasks[1]",
        "requests[1]",
        "requests[2]",
        "commands[1]",
        "trace.md",
    }
    assert capture.notices()[1].startswith("Removed 11 secrets: GitHub token in summary, ")
