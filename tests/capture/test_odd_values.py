"""These readers walk untyped JSON, so any value may be missing or of another type."""

import contextlib
import copy
import json

import pytest

from onward.core.refusal import Refusal
from tests.capture import test_copilot as copilot
from tests.capture import test_cursor as cursor
from tests.capture.formats import captured, lines, texts

CLI = copilot.cli(
    *copilot.use("bash", {"command": "make"}, "<command started in background with shellId: b>"),
    *copilot.use("edit", {"path": "a"}, "Done", fileEdits=[{"path": "a", "kind": "edit"}]),
    copilot.event("system.notification", kind={"shellId": "b", "exitCode": 2}),
    copilot.event("assistant.message", toolRequests=[{"name": "view", "arguments": {"path": "a"}}]),
)
BUBBLES = [each for key, each in cursor.WORK.items() if key.startswith("bubbleId:cart:b")]
ROWS = {
    "data": cursor.WORK["composerData:cart"] | {"composerId": "cart"},
    "bubbles": [each | {"bubbleId": f"b{number}"} for number, each in enumerate(BUBBLES)],
}
TRANSCRIPTS = {
    "copilot": list(map(json.loads, CLI.splitlines())),
    "vscode": copilot.LOG,
    "cursor-lines": cursor.LINES,
    "cursor-rows": [ROWS],
}


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_one_odd_value_is_read_past_or_refused(name):
    records, tried, kept = copy.deepcopy(TRANSCRIPTS[name]), 0, 0
    for parent, key in list(places(records)):
        usual = parent[key]
        for parent[key] in None, 7, "x", [[]], {"a": {}}:
            tried += 1
            with contextlib.suppress(Refusal):
                capture = captured(lines(records))
                kept += bool(capture) and "Add a cart." in texts(capture.state)
        parent[key] = usual
    assert kept > 0.8 * tried
