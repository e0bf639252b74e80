"""Writes samples.json: what each sample transcript holds, as hashes. It uses no code of Onward's.

The labels are model-labelled. A model read each file's records and noted below where the typed
prompts lie, which files were changed successfully and which plan items were left open.
"""

import hashlib
import json
from pathlib import Path

from tests.support import SAMPLES

LABELS = Path(__file__).with_name("samples.json")


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _lines(name):
    return [json.loads(line) for line in (SAMPLES / "transcripts" / name).read_bytes().splitlines()]


def _value(name):
    value = json.loads((SAMPLES / "transcripts" / name).read_bytes())
    return value[0] if isinstance(value, list) else value


def _written(messages):
    calls = [call for message in messages for call in message.get("toolCalls", [])]
    return [c["args"]["file_path"] for c in calls if c["name"] in ("write_file", "replace")]


def _labels():
    # Every attempt to write was refused.
    first = next(each for each in _lines("claude-code.jsonl") if each["type"] == "user")
    yield "claude-code.jsonl", [first["message"]["content"]], []

    # The first patch adds four files, and the later ones change one of those.
    codex = [each["payload"] for each in _lines("codex.jsonl")]
    paths = [path.removeprefix(codex[0]["cwd"] + "/") for path in codex[64]["changes"]]
    yield "codex.jsonl", [codex[6]["message"]], paths

    # Record 5 repeats record 3, and record 49 repeats the goal that record 37 sets.
    shapes = [each["payload"] for each in _lines("codex-record-shapes.jsonl")]
    prompts = [shapes[at]["message"] for at in (3, 70, 84)]
    prompts.insert(1, shapes[37]["goal"]["objective"])
    prompts.append(shapes[100]["item"]["content"][0]["text"])
    paths = [path.removeprefix(shapes[0]["cwd"] + "/") for path in shapes[16]["changes"]]
    yield "codex-record-shapes.jsonl", prompts, paths

    for name, messages in (
        ("gemini.jsonl", _lines("gemini.jsonl")),
        ("gemini-legacy.json", _value("gemini-legacy.json")["messages"]),
    ):
        prompts = [each["content"][0]["text"] for each in messages if each.get("type") == "user"]
        yield name, prompts, _written(messages)

    parts = [part for each in _value("opencode.json")["messages"] for part in each["parts"]]
    written = [part["state"]["input"]["filePath"] for part in parts if part.get("tool") == "write"]
    # `opencode run` put the quotes around it.
    yield (
        "opencode.json",
        [parts[0]["text"].strip()[1:-1].replace('\\"', '"')],
        [path.rpartition("/")[2] for path in written],
    )

    # Of ten nodes by the user, the first is the profile, and the second and ninth were edited.
    nodes = [node.get("message") for node in _value("chatgpt.json")["mapping"].values()]
    typed = [node["content"] for node in nodes if node and node["author"]["role"] == "user"]
    yield "chatgpt.json", [typed[at]["parts"][0] for at in (2, 3, 4, 5, 6, 7, 9)], []

    messages = _value("claude-ai.json")["chat_messages"]
    yield "claude-ai.json", [messages[at]["content"][0]["text"] for at in (0, 2)], []


def expected():
    return json.loads(LABELS.read_text())


def carried(state):
    """A captured state in the labels' terms. A step that was cut short is no plan item."""
    plan = [each for each in state.get("tasks", []) if each.get("basis") != "observed"]
    return {
        "requests": [digest(each["text"]) for each in state.get("requests", [])],
        "files": sorted(digest(each["path"]) for each in state.get("files", [])),
        "openPlanItems": [digest(each["title"]) for each in plan if each["status"] != "done"],
    }


if __name__ == "__main__":
    # No sample's agent kept a plan.
    labels = {
        name: {
            "requests": list(map(digest, prompts)),
            "files": sorted(set(map(digest, paths))),
            "openPlanItems": [],
        }
        for name, prompts, paths in _labels()
    }
    LABELS.write_text(json.dumps(labels, indent=2) + "\n")
