"""Small transcripts in each agent's format, and the places where the agents keep them."""

import contextlib
import io
import json
import os
from pathlib import Path

import apsw

from onward.capture.transcripts import Options, capture_file

INPUTS = Path(__file__).parent / "inputs"
PROJECT = "/home/dev/shop"
# How Claude Code opens the summary of a compaction.
CONTINUED = "This session is being continued from a previous conversation that ran out of context."
# Assembled here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "q7Zr2LmX9vBt4KcW8nYd3HsF6jPg1RaE5uTo"


def lines(records):
    return b"".join(json.dumps(each, ensure_ascii=False).encode() + b"\n" for each in records)


def captured(data, trace=False, **options):
    return capture_file(
        io.BytesIO(data if isinstance(data, bytes) else data.bytes()),
        options=Options(trace=trace),
        **options,
    )


def texts(state, section="requests", field="text"):
    return [each[field] for each in state.get(section, [])]


def pairs(state, section, first, second):
    return [(each[first], each[second]) for each in state.get(section, [])]


class Claude:
    """Each call adds records after `self.last`."""

    def __init__(self, folder=PROJECT, session="s"):
        self.session = session
        self.folder, self.records, self.last = str(folder), [], None

    def add(self, kind, content=None, **more):
        key = f"u{len(self.records)}"
        record = {"parentUuid": self.last, "type": kind, "uuid": key, "cwd": self.folder}
        if content is not None:
            model = {"model": "model-c"} if kind == "assistant" else {}
            record["message"] = {"role": kind, "content": content, **model}
        self.records.append(record | {"sessionId": self.session} | more)
        if not more.get("isSidechain"):
            self.last = key
        return self

    def user(self, text, **more):
        return self.add("user", text, **more)

    def says(self, text, **more):
        return self.add("assistant", [{"type": "text", "text": text}], **more)

    def tool(self, name, given, result="ok", error=False, details=None, **more):
        call = f"call{len(self.records)}"
        self.add(
            "assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}], **more
        )
        if result is None:
            return self
        block = {"type": "tool_result", "tool_use_id": call, "content": result, "is_error": error}
        return self.add("user", [block], toolUseResult=details, **more)

    def run(self, command, result="ok", error=False):
        return self.tool("Bash", {"command": command}, result, error)

    def edit(self, path, **options):
        return self.tool("Edit", {"file_path": f"{self.folder}/{path}"}, **options)

    def plan(self, **statuses):
        todos = [{"content": title, "status": status} for title, status in statuses.items()]
        return self.tool("TodoWrite", {"todos": todos})

    def compacts(self, summary):
        before, self.last = self.last, None
        self.add("system", subtype="compact_boundary", logicalParentUuid=before)
        return self.user(summary, isCompactSummary=True)

    def bytes(self):
        return lines(self.records)


class Codex:
    def __init__(self, folder=PROJECT, source="cli"):
        self.records = []
        self.add("session_meta", cwd=str(folder), source=source)
        self.add("turn_context", cwd=str(folder), model="model-x")

    def add(self, kind, **payload):
        self.records.append({"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload})
        return self

    def injected(self, text):
        content = [{"type": "input_text", "text": text}]
        return self.add("response_item", type="message", role="user", content=content)

    def user(self, text):
        """In all three ways at once."""
        self.injected(text).add("event_msg", type="user_message", message=text)
        item = {"type": "UserMessage", "content": [{"type": "text", "text": text}]}
        return self.add("event_msg", type="item_completed", item=item)

    def says(self, text):
        return self.add("event_msg", type="agent_message", message=text)

    def call(self, name, given, output):
        key = f"call{len(self.records)}"
        self.add(
            "response_item",
            type="function_call",
            name=name,
            call_id=key,
            arguments=json.dumps(given),
        )
        if output is not None:
            self.add("response_item", type="function_call_output", call_id=key, output=output)
        return self

    def run(self, command, code=0, output="", **more):
        result = f"Wall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
        return self.call("exec_command", {"cmd": command, **more}, result)

    def custom(self, name, key, text, output):
        self.add("response_item", type="custom_tool_call", name=name, call_id=key, input=text)
        if output is not None:
            self.add("response_item", type="custom_tool_call_output", call_id=key, output=output)
        return self

    def script(self, code, output):
        return self.custom("exec", code, code, output)

    def patch(self, body, output="Success. Updated the following files:"):
        key, text = f"call{len(self.records)}", f"*** Begin Patch\n{body}\n*** End Patch"
        return self.custom("apply_patch", key, text, output)

    def bytes(self):
        return lines(self.records)


def gemini(*messages):
    return lines([{"sessionId": "s", "projectHash": "0" * 64}, *messages])


def gemini_user(key, text):
    return {"id": key, "type": "user", "content": [{"text": text}]}


def opencode_message(key, role, *parts, **info):
    parts = [{"type": "text", "text": each} if isinstance(each, str) else each for each in parts]
    return {"info": {"id": key, "role": role, **info}, "parts": parts}


def opencode_tool(name, given, status="completed", **metadata):
    state = {"status": status, "input": given, "output": "", "metadata": metadata}
    return {"type": "tool", "tool": name, "callID": json.dumps(given), "state": state}


def opencode_database(path, *sessions):
    """Each session is (id, title, folder, seconds, parent, messages)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(apsw.Connection(str(path))) as database, database:
        database.execute(
            "CREATE TABLE session (id, title, directory, time_updated, parent_id);"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id, message_id, data);"
            "CREATE TABLE todo (session_id, content, status, position);"
            "CREATE TABLE account (token); INSERT INTO account VALUES ('the account token')"
        )
        for key, title, folder, seconds, parent, messages in sessions:
            row = key, title, str(folder), seconds * 1000, parent
            database.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?)", row)
            database.execute("INSERT INTO todo VALUES (?, ?, 'pending', 0)", (key, f"End {title}"))
            for number, message in enumerate(messages):
                info = message["info"]
                row = info["id"], key, number, json.dumps(info)
                database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
                for at, part in enumerate(message["parts"]):
                    row = at, info["id"], json.dumps(part)
                    database.execute("INSERT INTO part VALUES (?, ?, ?)", row)
    return path


def cursor_turn(role, text, **tools):
    blocks = [{"type": "tool_use", "name": name, "input": given} for name, given in tools.items()]
    return {"role": role, "message": {"content": [{"type": "text", "text": text}, *blocks]}}


def chatgpt(title, seconds, *prompts):
    mapping, parent = {"root": {"parent": None, "message": None}}, "root"
    for number, text in enumerate(prompts):
        message = {"author": {"role": "user"}, "content": {"content_type": "text", "parts": [text]}}
        mapping[f"n{number}"], parent = {"parent": parent, "message": message}, f"n{number}"
    about = {"id": f"id-{seconds}", "title": title, "update_time": seconds}
    return about | {"mapping": mapping, "current_node": parent}


def claude_ai(title, day, *prompts):
    messages = [
        {"sender": "human", "text": "", "content": [{"type": "text", "text": text}]}
        for text in prompts
    ]
    about = {"uuid": f"id-{day}", "name": title, "updated_at": f"2026-01-{day:02}T00:00:00Z"}
    return about | {"chat_messages": messages}


def keep(user, agent, data, seconds, folder=None):
    """Store a transcript under the home folder `user`, as last written at `seconds`."""
    path = (
        user
        / {
            "claude": f".claude/projects/lossy-name/{seconds}.jsonl",
            "codex": f".codex/sessions/2026/01/01/rollout-{seconds}.jsonl",
            "gemini": f".gemini/tmp/shop/chats/session-{seconds}.jsonl",
        }[agent]
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.bytes())
    os.utime(path, (seconds, seconds))
    if folder:
        (path.parent.parent / ".project_root").write_text(str(folder))
    return path


def fixture(name):
    path = INPUTS / f"{name}.jsonl"
    with path.open("rb") as file:
        return capture_file(file, path)


def said(capture, kind):
    return [each.text for each in capture.conversation if each.kind == kind]
