"""The long sample sessions as lists of what happened, read with none of the product's code."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple


class Item(NamedTuple):
    """`kind` is user, agent, call, result, summary or other. `record` is its place in the file.

    A result has its call's `command`, and `failed` if the program marked it so.
    """

    kind: str
    text: str
    record: int
    command: str = ""
    failed: bool = False


class Session(NamedTuple):
    path: Path
    records: list[Any]
    items: list[Item]

    def upto(self, record: int) -> bytes:
        """The file as it was when it had that many records."""
        if self.path.suffix == ".jsonl":
            return b"".join(self.path.read_bytes().splitlines(keepends=True)[:record])
        whole = json.loads(self.path.read_bytes())
        return json.dumps(whole | {"messages": self.records[:record]}, indent=1).encode()


def load(path: Path) -> Session:
    data = path.read_bytes()
    if path.suffix == ".jsonl":
        records = [json.loads(line) for line in data.splitlines()]
    else:
        records = json.loads(data)["messages"]
    readers = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}
    items = readers.get(path.name.partition("-")[0], _pi)(records)
    return Session(path, records, [item for item in items if item.text.strip()])


def _strings(value: Any) -> str:
    if isinstance(value, dict):
        value = [each for key, each in value.items() if key not in ("type", "data", "id")]
    if isinstance(value, list):
        return "\n".join(map(_strings, value))
    return value if isinstance(value, str) else ""


def _blocks(content: Any) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _claude(records: list[Any]) -> Iterator[Item]:
    commands = {}
    for at, record in enumerate(records):
        if record["type"] not in ("user", "assistant") or record.get("isSidechain"):
            continue
        for block in _blocks(record["message"]["content"]):
            if block["type"] == "tool_use":
                commands[block["id"]] = block["input"].get("command", "")
                yield Item("call", f"{block['name']} {_strings(block['input'])}", at)
            elif block["type"] == "tool_result":
                command, text = commands.get(block["tool_use_id"], ""), _strings(block["content"])
                yield Item("result", text, at, command, bool(block.get("is_error")))
            elif block["type"] == "text":
                is_typed = not record.get("isMeta") and not block["text"].startswith(("<", "[Req"))
                kind = (
                    "summary" if record.get("isCompactSummary") else "user" if is_typed else "other"
                )
                yield Item("agent" if record["type"] == "assistant" else kind, block["text"], at)


def _codex(records: list[Any]) -> Iterator[Item]:
    commands = {}
    for at, record in enumerate(records):
        payload = record["payload"]
        kind = payload.get("type", "")
        if kind == "user_message":
            yield Item("user", payload["message"].rpartition("My request for Codex:\n")[2], at)
        elif kind == "agent_message":
            yield Item("agent", payload["message"], at)
        elif kind in ("function_call", "custom_tool_call"):
            given = json.loads(payload["arguments"]) if "arguments" in payload else payload["input"]
            commands[payload["call_id"]] = (
                given.get("command", "") if "arguments" in payload else ""
            )
            yield Item("call", f"{payload['name']} {_strings(given)}", at)
        elif kind.endswith("call_output"):
            text = _strings(payload["output"])
            failed = text.startswith("Exit code") and not text.startswith("Exit code: 0")
            yield Item("result", text, at, commands.get(payload["call_id"], ""), failed)
        elif record["type"] == "compacted":
            yield Item("summary", payload["message"], at)


def _gemini(records: list[Any]) -> Iterator[Item]:
    for at, record in enumerate(records):
        kind = {"user": "user", "gemini": "agent"}.get(record["type"], "other")
        yield Item(kind, _strings(record.get("displayContent") or record["content"]), at)
        for call in record.get("toolCalls", ()):
            yield Item("call", f"{call['name']} {_strings(call['args'])}", at)
            text = _strings(call.get("result"))
            yield Item("result", text, at, call["args"].get("command", ""), "Exit Code:" in text)


def _opencode(records: list[Any]) -> Iterator[Item]:
    for at, record in enumerate(records):
        info = record["info"]
        kind = "user" if info["role"] == "user" else "summary" if info.get("summary") else "agent"
        for part in record["parts"]:
            if part["type"] == "text":
                yield Item("other" if part.get("synthetic") else kind, part["text"], at)
            elif part["type"] == "tool":
                state = part["state"]
                yield Item("call", f"{part['tool']} {_strings(state['input'])}", at)
                text, failed = state.get("output", ""), bool(state.get("metadata", {}).get("exit"))
                yield Item("result", text, at, state["input"].get("command", ""), failed)


def _pi(records: list[Any]) -> Iterator[Item]:
    commands = {}
    for at, record in enumerate(records):
        message = record.get("message", {})
        if message.get("role") == "toolResult":
            command = commands.get(message["toolCallId"], "")
            yield Item("result", _strings(message["content"]), at, command, message["isError"])
            continue
        for block in _blocks(message.get("content", [])):
            if block["type"] == "text":
                yield Item("user" if message["role"] == "user" else "agent", block["text"], at)
            elif block["type"] == "toolCall":
                commands[block["id"]] = block["arguments"].get("command", "")
                yield Item("call", f"{block['name']} {_strings(block['arguments'])}", at)
