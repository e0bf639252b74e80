"""Finding OpenCode's database, and reading the tables of OpenCode 2."""

import contextlib
import json

import apsw
import pytest

from tests.capture import formats


def upgraded(path, folder, *messages, key="ses_new", revert=None):
    """A database with one session of OpenCode 1, and a later one of OpenCode 2."""
    before = [formats.opencode_message("m", "user", "Before the upgrade")]
    formats.opencode_database(path, ("ses_old", "Old", folder, 100, None, before))
    with contextlib.closing(apsw.Connection(str(path))) as database, database:
        database.execute(
            "CREATE TABLE session_v2 (id, title, directory, time_updated, parent_id, revert);"
            "CREATE TABLE session_message (id, session_id, type, seq, data)"
        )
        row = key, str(folder), revert and json.dumps({"messageID": revert})
        database.execute("INSERT INTO session_v2 VALUES (?, NULL, ?, 200000, NULL, ?)", row)
        for seq, (kind, data) in reversed(list(enumerate(messages))):
            row = f"msg_{seq}", key, kind, seq, data if isinstance(data, str) else json.dumps(data)
            database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?)", row)


def tool(name, given, status="completed", text="", **more):
    state = {"status": status, "input": given, "content": [{"type": "text", "text": text}], **more}
    return {"type": "tool", "id": json.dumps(given), "name": name, "state": state}


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data" / "opencode"


@pytest.fixture
def last(home, tmp_path, data):
    def capture(**settings):
        words = "save", "--last", "--from", "opencode", "--dry-run"
        settings = {"XDG_DATA_HOME": str(data.parent), "OPENCODE_DB": ""} | settings
        return home.json(*words, cwd=tmp_path, **settings)

    return capture


def asked(state):
    return [each["text"] for each in state["requests"]]


@pytest.mark.parametrize("key", ["ses_new", "ses_old"])
def test_the_session_of_today_is_taken_after_an_upgrade(tmp_path, data, last, key):
    content = [
        {"type": "reasoning", "text": "private thoughts"},
        tool("write", {"path": "a.py"}, text="Created file successfully: a.py"),
        tool("edit", {"path": "b.py"}, "error", error={"type": "tool.execution", "message": "No"}),
        tool("shell", {"command": "npm test"}, text="1 failing", metadata={"exit": 1}),
        tool("shell", {"command": "npm run build"}, metadata={"exit": 0}),
        {"type": "text", "text": "One test fails."},
    ]
    limit = {"type": "provider.rate-limit", "message": "Out of quota"}
    upgraded(
        data / "opencode.db",
        tmp_path,
        ("user", {"text": "Add refunds"}),
        ("synthetic", {"text": "A reminder"}),
        ("assistant", {"model": {"id": "m"}, "content": content, "snapshot": {"files": ["c.py"]}}),
        ("compaction", {"status": "completed", "summary": "Refunds are half done."}),
        ("user", {"text": "Go on"}),
        ("assistant", {"content": [tool("shell", '{"comm', "streaming")], "error": limit}),
        key=key,
    )
    state = last()
    assert asked(state) == ["Add refunds", "Go on"]
    files = {each["path"]: each["change"] for each in state["files"]}
    assert files == {"a.py": "added", "c.py": "changed"}
    outcomes = {each["command"]: each["outcome"] for each in state["commands"]}
    assert outcomes == {"npm test": "failed", "npm run build": "passed"}
    assert "skipped" not in state["capture"]
    for text in ("1 failing", "Refunds are half done.", "Out of quota"):
        assert text in json.dumps(state)
    for text in ("private thoughts", "A reminder", "End Old"):
        assert text not in json.dumps(state)


def test_what_was_undone_is_left_out_and_what_cannot_be_read_is_counted(tmp_path, data, last):
    messages = [("user", {"text": "Kept"}), ("user", '{"te'), ("novel", {}), ("system", {})]
    upgraded(data / "opencode.db", tmp_path, *messages, ("user", {"text": "Gone"}), revert="msg_3")
    state = last()
    assert asked(state) == ["Kept"]
    assert state["capture"]["skipped"] == "1 damaged record and 1 record of an unknown kind"


def test_the_newest_session_of_every_database_is_found(tmp_path, data, last):
    files = [data / "opencode.db", data / "opencode-dev.db", data / "mine.db", tmp_path / "far.db"]
    for seconds, path in enumerate(files, 1):
        messages = [formats.opencode_message("m", "user", path.name)]
        formats.opencode_database(path, ("ses_1", "Work", tmp_path, seconds, None, messages))
    (data / "opencode-broken.db").write_text("not a database")
    assert asked(last()) == ["opencode-dev.db"]
    assert asked(last(OPENCODE_DB="mine.db")) == ["mine.db"]
    assert asked(last(OPENCODE_DB=str(tmp_path / "far.db"))) == ["far.db"]
