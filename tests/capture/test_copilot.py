"""Copilot CLI's events and VS Code's chats. tests/agents/test_sources.py runs the real CLI."""

import json
import os

import pytest

from onward.capture.choosing import find_transcripts
from onward.capture.transcripts import capture_newest
from onward.programs import app_settings
from tests.capture.formats import PROJECT, TOKEN, captured, lines, pairs, texts
from tests.support import SAMPLES, needs_samples


def event(kind, agent=None, /, **data):
    return {"type": kind, "data": data} | ({"agentId": agent} if agent else {})


def use(tool, arguments, content, agent=None, **more):
    key = f"{tool} {arguments}"
    end = {"success": True, "result": {"content": content}} | more
    return [
        event("tool.execution_start", agent, toolCallId=key, toolName=tool, arguments=arguments),
        event("tool.execution_complete", agent, toolCallId=key, **end),
    ]


def cli(*records, folder=PROJECT):
    start = event("session.start", sessionId="7e57ab1e-0001", context={"cwd": str(folder)})
    return lines([start, event("user.message", content="Add a cart."), *records])


def said(capture, kind):
    return [each.text for each in capture.conversation if each.kind == kind]


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("2 passed\n<shellId: 0 completed with exit code 0>", "passed"),
        ("no\n<shellId: 0 completed with exit code 1>", "failed"),
        ("no newline<exited with exit code 2>", "failed"),
        ("<exited with exit code 0>\n<command with shellId: 3 is still running>", "unknown"),
    ],
)
def test_a_commands_outcome_is_its_status_and_not_the_calls(output, outcome):
    state = captured(cli(*use("bash", {"command": "pytest"}, output))).state
    assert pairs(state, "commands", "command", "outcome") == [("pytest", outcome)]


def test_a_notice_ends_a_command_in_the_background():
    begun = use("bash", {"command": "make"}, "<command started in background with shellId: b>")
    kind = {"type": "shell_completed", "shellId": "b", "exitCode": 2}
    state = captured(cli(*begun, event("system.notification", kind=kind))).state
    assert pairs(state, "commands", "command", "outcome") == [("make", "failed")]


def test_only_the_users_own_words_are_requests():
    refusal = {"code": "rejected", "message": "The user rejected this. User feedback: Keep it."}
    capture = captured(
        cli(
            event("user.message", content="A skill's text", source="skill-pdf"),
            event("user.message", content="Go on", isAutopilotContinuation=True),
            event("user.message", "helper", content="Count the words"),
            *use("create", {"path": "count.py"}, "Created", "helper"),
            event("assistant.message", "helper", content="Thinking aloud"),
            *use("task", {"description": "Count"}, f"Nine words. {TOKEN}"),
            *use("ask_user", {"question": "Which store?"}, "User selected: SQLite"),
            *use("bash", {"command": "rm a"}, None, success=False, error=refusal),
            event("session.compaction_complete", summaryContent="So far, a cart."),
            event("session.something_new"),
            event("tool.execution_start", toolName="ask_user", arguments={"question": "Taxes?"}),
        )
    )
    answer = "The agent asked: Which store?\nThe user answered: SQLite"
    assert texts(capture.state) == ["Add a cart.", answer, "Keep it."]
    assert pairs(capture.state, "files", "path", "change") == [("count.py", "added")]
    assert said(capture, "report") == ["Nine words. [redacted GitHub token]"]
    assert (said(capture, "summary"), said(capture, "message")) == (["So far, a cart."], [])
    assert capture.state["stop"]["question"] == "Taxes?" and not capture.unknown


def test_a_patch_that_failed_half_way_and_a_call_that_never_ended():
    patch = "*** Begin Patch\n*** Add File: a.py\n+1\n*** Update File: b.py\n*** End Patch"
    made = [{"path": f"{PROJECT}/a.py", "kind": "create"}]
    call = {"toolCallId": "c", "name": "bash", "arguments": {"command": "make"}}
    capture = captured(
        cli(
            *use("apply_patch", patch, None, success=False, fileEdits=made),
            event("assistant.message", content="Building.", toolRequests=[call]),
            event("abort", reason="user_initiated"),
            event("novel.kind"),
        )
    )
    assert texts(capture.state, "files", "path") == ["a.py"]
    assert capture.state["stop"]["reason"] == "Interrupted: `make` (aborted: user_initiated)."
    assert capture.unknown == 1


def test_the_clis_sessions_are_found_by_folder(user, project, monkeypatch):
    for seconds, (name, folder) in enumerate({"old": project, "new": project, "far": user}.items()):
        file = user / ".copilot" / "session-state" / name / "events.jsonl"
        file.parent.mkdir(parents=True)
        file.write_bytes(cli(folder=folder))
        os.utime(file, (seconds, seconds))
    assert [each.session for each in find_transcripts(project)] == ["new", "old"]
    monkeypatch.setenv("COPILOT_AGENT_SESSION_ID", "old")
    assert capture_newest(project).taken.endswith(f"old{os.sep}events.jsonl")


@needs_samples
def test_the_clis_sample():
    capture = captured((SAMPLES / "other-agents" / "copilot-cli.jsonl").read_bytes())
    assert texts(capture.state, "files", "path") == ["notes.md", "count.sh"]
    assert len(said(capture, "request")) == 1 and "16 words" in said(capture, "report")[0]
    assert "skipped" not in capture.state["capture"]


def uri(name, folder=PROJECT):
    return {"$mid": 1, "scheme": "file", "path": f"{folder}/{name}"}


def tool(name, data=None, confirmed=1, **more):
    part = {"kind": "toolInvocationSerialized", "toolId": name, "isComplete": True}
    return part | {"isConfirmed": {"type": confirmed}, "toolSpecificData": data} | more


def terminal(command, code=None, output="", **more):
    data = {"kind": "terminal", "commandLine": {"original": command}}
    data["terminalCommandOutput"] = {"text": output}
    data["terminalCommandState"] = {} if code is None else {"exitCode": code}
    return tool("run_in_terminal", data, **more)


def request(text, *response, state=1, **more):
    return {
        "message": {"text": text},
        "response": [*response],
        "modelState": {"value": state},
    } | more


def chat(*requests):
    return {
        "responderUsername": "GitHub Copilot",
        "sessionId": "c4a7-0001",
        "requests": [*requests],
    }


TODOS = [{"title": "Cart", "status": "completed"}, {"title": "Test", "status": "in-progress"}]
QUESTION = {"kind": "questionCarousel", "questions": [{"id": "q", "title": "Which store?"}]}
WORK = request(
    "Add a cart.",
    {"kind": "thinking", "value": "Hidden reasoning"},
    {"value": "I will read ", "baseUri": uri("")},
    {"kind": "inlineReference", "inlineReference": uri("shop.py")},
    {"value": " first."},
    tool("copilot_readFile", invocationMessage={"value": "Reading", "uris": {"u": uri("shop.py")}}),
    QUESTION | {"isUsed": True, "data": {"q": {"selectedValue": "SQLite"}}},
    tool("manage_todo_list", {"kind": "todoList", "todoList": TODOS}),
    tool("copilot_createFile"),
    {"value": "\n```\n"},
    {"kind": "undoStop", "id": "before the cart"},
    {"kind": "textEditGroup", "uri": uri("cart.py"), "edits": [[{"text": "class Cart:\n"}], []]},
    {"value": "\n```\nNow the tests."},
    tool("copilot_replaceString", invocationMessage={"uris": {"u": uri("never.py")}}),
    terminal("pytest", 1, "1 failed"),
    terminal("npm test"),
    terminal("rm shop.py", confirmed=5),
    tool("runSubagent", {"kind": "subagent", "description": "Look", "result": "It rounds."}),
    {"value": "One test fails:\n```\nassert 1 == 2\n```"},
    modelId="copilot/gpt-5",
)
LOG = [
    {"kind": 0, "v": chat()},
    {"kind": 2, "k": ["requests"], "v": [request("A prompt that was edited")]},
    {"kind": 2, "k": ["requests"], "i": 0, "v": [WORK | {"response": None, "modelState": None}]},
    {"kind": 2, "k": ["requests", 0, "response"], "v": [*WORK["response"][:3], {"value": " fi"}]},
    {"kind": 2, "k": ["requests", 0, "response"], "i": 3, "v": WORK["response"][3:]},
    {"kind": 1, "k": ["requests", 0, "isCanceled"], "v": True},
    {"kind": 3, "k": ["requests", 0, "isCanceled"]},
    {"kind": 1, "k": ["requests", 0, "modelState"], "v": {"value": 1}},
]


@pytest.mark.parametrize(
    "data", [lines(LOG), json.dumps(chat(WORK), indent=2).encode()], ids=["log", "export"]
)
def test_a_chat(data):
    capture = captured(data)
    state = capture.state
    assert texts(state) == [
        "Add a cart.",
        "The agent asked: Which store?\nThe user answered: SQLite",
    ]
    assert said(capture, "message") == [
        "I will read `shop.py` first.",
        "Now the tests.",
        "One test fails:\n```\nassert 1 == 2\n```",
    ]
    assert pairs(state, "files", "path", "change") == [("cart.py", "added")]
    touched = [(each.action, each.files, each.names) for each in capture.conversation if each.files]
    assert touched == [("read", ("shop.py",), ()), ("edit", ("cart.py",), ("Cart",))]
    assert pairs(state, "commands", "command", "outcome") == [
        ("pytest", "failed"),
        ("npm test", "unknown"),
        ("rm shop.py  # was not allowed to run", "unknown"),
    ]
    assert pairs(state, "tasks", "title", "status") == [("Cart", "done"), ("Test", "in_progress")]
    assert said(capture, "report") == ["It rounds."] and state["stop"]["status"] == "answered"
    assert state["capture"]["model"] == "gpt-5" and "skipped" not in state["capture"]


@pytest.mark.parametrize(
    ("last", "reason"),
    [
        (request("Test it.", terminal("make"), state=2), "Interrupted: `make` (cancelled)."),
        (request("Test it.", QUESTION, state=4), "The agent asked the user a question."),
        (
            request("Test it.", state=3, result={"errorDetails": {"message": "No quota"}}),
            "No quota",
        ),
    ],
)
def test_why_a_chat_stopped(last, reason):
    assert reason in captured(lines([chat(WORK, last)])).state["stop"]["reason"]


def test_what_was_undone_or_not_typed_is_left_out():
    partly = WORK | {"shouldBeRemovedOnSend": {"afterUndoStop": "before the cart"}}
    wholly = request("Undone", shouldBeRemovedOnSend={"requestId": "r"})
    click = request("@agent Continue", confirmation="Continue")
    state = captured(lines([chat(partly, wholly, click)])).state
    assert len(texts(state)) == 2 and "files" not in state


def test_a_change_whose_place_was_lost_is_counted():
    capture = captured(lines([*LOG, {"kind": 1, "k": ["requests", 7, "result"], "v": {}}]))
    assert capture.damaged == 1 and texts(capture.state)[0] == "Add a cart."


def test_a_windows_path_is_relative_to_its_project():
    edit = {"kind": "textEditGroup", "uri": uri("src/a.py", "/c:/Shop")}
    work = request("Fix it.", {"value": "Yes.", "baseUri": uri("", "/c:/Shop")}, edit)
    assert texts(captured(lines([chat(work)])).state, "files", "path") == ["src/a.py"]


def test_chats_are_found_by_their_windows_folder(user):
    (project := user / "my shop").mkdir(parents=True)
    several = user / "all.code-workspace"
    several.write_text(
        '{"folders": [\n// {"path": "far"},\n{"path": "docs"}, {"path": "my shop"},]}'
    )
    windows = {
        "one": {"folder": project.as_uri()},
        "several": {"workspace": several.as_uri()},
        "other": {"folder": (user / "far").as_uri()},
    }
    for seconds, (name, about) in enumerate(windows.items()):
        chats = app_settings() / "Code" / "User" / "workspaceStorage" / name / "chatSessions"
        chats.mkdir(parents=True)
        (chats.parent / "workspace.json").write_text(json.dumps(about))
        (chats / f"{name}.json").write_text(json.dumps(chat()))
        (chats / f"{name}.jsonl").write_bytes(lines(LOG))
        os.utime(chats / f"{name}.jsonl", (seconds, seconds))
    assert [each.path.name for each in find_transcripts(project)] == ["several.jsonl", "one.jsonl"]
    assert [each.session for each in find_transcripts(user / "far")] == ["other"]
    assert capture_newest(project, "vscode", session="one").folder == str(project)
