"""Cursor's database, and the lines that its agent writes."""

import contextlib
import hashlib
import json
import re

import apsw
import pytest

from onward.capture.choosing import find_transcripts
from onward.capture.transcripts import capture_file, capture_newest
from onward.core.briefing import brief
from onward.core.refusal import Refusal
from onward.programs import app_settings
from tests.capture.formats import captured, cursor_turn, lines, pairs, texts
from tests.capture.test_copilot import said
from tests.support import SAMPLES, needs_samples

EMPTY = f"composer.content.{hashlib.sha256().hexdigest()}"


def typed(text):
    return {"type": 1, "text": text}


def call(name, given, result=None, status="completed", **extra):
    data = {"name": name, "params": json.dumps(given), "result": json.dumps(result)}
    return {"type": 2, "toolFormerData": data | {"status": status, "additionalData": extra}}


def shell(command, verdict, **result):
    bubble = call("run_terminal_command_v2", {"command": command}, result)
    bubble["toolFormerData"]["additionalData"]["status"] = verdict
    return bubble


def rows(key, *bubbles, **chat):
    headers = [{"bubbleId": f"b{number}"} for number in range(len(bubbles))]
    listed = {f"bubbleId:{key}:b{number}": each for number, each in enumerate(bubbles)}
    return listed | {f"composerData:{key}": {"fullConversationHeadersOnly": headers, **chat}}


def database(path, items, values, headers=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(apsw.Connection(str(path))) as made, made:
        for table, content in {"ItemTable": items, "cursorDiskKV": values}.items():
            made.execute(f"CREATE TABLE {table} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
            for key, value in content.items():
                text = value if isinstance(value, str) else json.dumps(value)
                made.execute(f"INSERT INTO {table} VALUES (?, ?)", [key, text])
        if headers:
            made.execute(
                "CREATE TABLE composerHeaders (composerId, workspaceId, isSubagent, value)"
            )
            made.executemany("INSERT INTO composerHeaders VALUES (?, ?, ?, ?)", headers)
    return path


def editor(project, values, index="table"):
    """Each chat is in `project` but `far`, and `helper` is a sub-agent's."""
    user, items, headers = app_settings() / "Cursor" / "User", {}, []
    keys = [key.partition(":")[2] for key in values if key.startswith("composerData:")]
    heads = [{"composerId": key, "lastUpdatedAt": time} for time, key in enumerate(keys)]
    for window, folder in {"here": project, "far": project.parent}.items():
        storage = user / "workspaceStorage" / window
        own = [h for h in heads if (h["composerId"] == "far") == (window == "far")]
        old = [h for h in own if h["composerId"] != "helper"]
        listed = {"allComposers": old if index == "window" else []}
        database(storage / "state.vscdb", {"composer.composerData": listed}, {})
        (storage / "workspace.json").write_text(json.dumps({"folder": folder.as_uri()}))
        if index == "table":
            headers += [(h["composerId"], window, h not in old, json.dumps(h)) for h in own]
        elif index == "row":
            listed = items.setdefault("composer.composerHeaders", {"allComposers": []})
            where = {"workspaceIdentifier": {"uri": {"path": folder.as_posix()}}}
            listed["allComposers"] += [h | where for h in old]
    items["cursorAuth/accessToken"] = "the-users-own-token"
    return database(user / "globalStorage" / "state.vscdb", items, values, headers)


QUESTIONS = {
    "questions": [
        {"id": "q", "prompt": "Which store?", "options": [{"id": "s", "label": "SQLite"}]}
    ]
}
WORK = rows(
    "cart",
    typed("Add a cart."),
    {"type": 2, "capabilityType": 30, "text": "Hidden reasoning"},
    call("ask_question", QUESTIONS, {"answers": [{"questionId": "q", "selectedOptionIds": ["s"]}]}),
    call(
        "edit_file_v2",
        {"relativeWorkspacePath": "cart.py"},
        {"beforeContentId": EMPTY, "afterContentId": "composer.content.1"},
    ),
    call("edit_file_v2", {"relativeWorkspacePath": "never.py"}, status="error"),
    call("task_v2", {"description": "Tidy"}, subagentComposerId="helper"),
    shell("make", "success", notInterrupted=True),
    shell("pytest", "success", output="1 failed", exitCode=1, notInterrupted=True),
    shell("npm test", "success", notInterrupted=True, isRunningInBackground=True),
    shell("rm cart.py", None, rejected=True),
    {"type": 2, "text": "One test fails.", "turnDurationMs": 9},
    name="A cart",
    todos=[{"id": "1", "content": "Test", "status": "in_progress"}],
    blobEncryptionKey="a-key-of-the-chat",
)
WORK |= {"composer.content.1": "class Cart:\n    pass\n", "bubbleId:cart:gone": typed("Rewound")}
WORK |= rows(
    "helper",
    typed("Tidy up."),
    call("delete_file", {"relativeWorkspacePath": "old.py"}),
    {"type": 2, "text": "One file was unused."},
)
OTHERS = rows("first", typed("Begin."), name="The start") | rows("far", typed("Elsewhere."))


@pytest.mark.parametrize("index", ["table", "row", "window"])
def test_the_editors_newest_chat_in_this_folder(project, index):
    path = editor(project, OTHERS | WORK | rows("draft"), index)
    before = path.read_bytes()
    assert [each.session for each in find_transcripts(project)] == ["cart", "first"]
    capture = capture_newest(project, "cursor")
    state = capture.state
    assert texts(state) == [
        "Add a cart.",
        "The agent asked: Which store?\nThe user answered: SQLite",
    ]
    assert pairs(state, "files", "path", "change") == [("cart.py", "added"), ("old.py", "deleted")]
    assert [each.names for each in capture.conversation if each.action == "edit"] == [("Cart",)]
    assert pairs(state, "commands", "command", "outcome") == [
        ("make", "passed"),
        ("pytest", "failed"),
        ("npm test", "unknown"),
        ("rm cart.py  # was not allowed to run", "unknown"),
    ]
    assert said(capture, "message") == ["One test fails."]
    assert said(capture, "report") == ["One file was unused."]
    assert pairs(state, "tasks", "title", "status") == [("Test", "in_progress")]
    assert capture.folder == str(project) and "skipped" not in state["capture"]
    assert not re.search("own-token|key-of", repr(capture)) and path.read_bytes() == before


def test_a_chat_is_chosen_from_a_database_that_is_given(project):
    path = editor(project, OTHERS | WORK | {"bubbleId:cart:b1": "{cut"})
    with path.open("rb") as file:
        assert texts(capture_file(file, path, conversation="the start").state) == ["Begin."]
        assert capture_file(file, path, conversation="cart").damaged == 1
        with pytest.raises(Refusal, match="--conversation"):
            capture_file(file, path)


def test_a_broken_database_does_not_hide_other_sessions(project):
    editor(project, WORK).write_bytes(b"SQLite format 3\0" + b"broken" * 99)
    keep(project, "one", LINES)
    assert [each.session for each in find_transcripts(project)] == ["one"]


LINES = [
    cursor_turn("user", "<timestamp>Monday</timestamp>\n<user_query>\nAdd a cart.\n</user_query>"),
    cursor_turn(
        "assistant",
        "Looking.\n\n[REDACTED]",
        Read={"path": "shop.py"},
        TodoWrite={"todos": [{"id": "a", "content": "Test", "status": "pending"}]},
    ),
    cursor_turn(
        "assistant", "[REDACTED]", StrReplace={"path": "shop.py"}, Shell={"command": "pytest"}
    ),
    cursor_turn(
        "assistant", "", TodoWrite={"merge": True, "todos": [{"id": "a", "status": "completed"}]}
    ),
    cursor_turn("assistant", "All tests pass."),
    {"type": "turn_ended", "status": "success"},
]


def keep(folder, session, records):
    kept = folder.home() / ".cursor" / "projects" / re.sub(r"[\W_]+", "-", str(folder)).strip("-")
    (kept / "agent-transcripts" / session).mkdir(parents=True)
    (kept / "agent-transcripts" / session / f"{session}.jsonl").write_bytes(lines(records))
    return kept


def test_lines_have_no_results_so_nothing_counts_as_passed_or_seen():
    capture = captured(lines(LINES))
    state = capture.state
    assert texts(state) == ["Add a cart."]
    assert said(capture, "message") == ["Looking.", "All tests pass."]
    assert pairs(state, "commands", "command", "outcome") == [("pytest", "unknown")]
    assert pairs(state, "files", "path", "basis") == [("shop.py", "agent")]
    briefing = brief(state, capture.conversation, 2_000)
    assert "shop.py (changed, but the result was not seen)" in briefing
    assert pairs(state, "tasks", "title", "status") == [("Test", "done")]
    assert state["stop"]["reason"] == "The agent ended its turn."
    assert "skipped" not in state["capture"]


def test_lines_that_end_at_a_limit():
    limit = {"type": "turn_ended", "status": "error", "error": "Usage limit reached"}
    stop = captured(lines([*LINES[:3], limit])).state["stop"]
    assert stop["status"] == "unfinished" and "`pytest` (Usage limit reached)" in stop["reason"]


def test_lines_are_found_by_the_name_of_their_folder(project):
    for folder in ".git", "my_api", "../shop-two", "web", "../shop-web":
        (project / folder).mkdir()
    editor(project, WORK)
    keep(project, "cart", LINES)
    keep(project / "my_api", "inside", LINES)
    keep(project.with_name("shop-two"), "beside", LINES)
    either = keep(project / "web", "either", LINES)
    found = {each.session: each.path.suffix for each in find_transcripts(project)}
    assert found == {"cart": ".vscdb", "inside": ".jsonl"}
    (either / ".workspace-trusted").write_text(json.dumps({"workspacePath": str(project / "web")}))
    assert capture_newest(project, session="either").folder == str(project / "web")


@needs_samples
def test_the_editors_sample():
    state = captured((SAMPLES / "other-agents" / "cursor-editor-rows.json").read_bytes()).state
    assert pairs(state, "files", "path", "change") == [("notes.md", "added"), ("count.sh", "added")]
    assert texts(state, "commands", "outcome") == ["passed", "passed"]
    assert len(texts(state)) == 1 and "skipped" not in state["capture"]
