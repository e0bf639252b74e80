"""Reading repetitive text in a transcript, at N and 10N."""

import json

import pytest

from tests.capture.formats import (
    CONTINUED,
    Claude,
    Codex,
    captured,
    cursor_turn,
    gemini,
    gemini_user,
    lines,
    opencode_message,
    opencode_tool,
)
from tests.growth.support import is_linear, repeated

pytestmark = pytest.mark.slow


def opencode_report(text):
    tool = opencode_tool("task", {})
    tool["state"]["output"] = text
    messages = [opencode_message("1", "user", "Go"), opencode_message("2", "assistant", tool)]
    return json.dumps({"info": {"id": "ses_1"}, "messages": messages}).encode()


LOGS = {
    "prompt": lambda text: Claude().user("Go").user(text),
    "summary": lambda text: Claude().user("Go").compacts(text),
    "codex": lambda text: Codex().user("Go").user(text).injected(text),
    "gemini": lambda text: gemini(gemini_user("1", "Go"), gemini_user("2", text)),
    "cursor": lambda text: lines([cursor_turn("user", "Go"), cursor_turn("user", text)]),
    "report": opencode_report,
    "tool": lambda text: Claude().user("Go").tool(text, {}),
    "command": lambda text: Claude().user("Go").run(text),
    "script": lambda text: Codex().user("Go").script(text, "Script completed"),
    "printed": lambda text: Codex().user("Go").script('tools.exec_command({cmd: "a"})', text),
    "pasted": lambda text: text.encode() + Claude().user("Go").bytes(),
}
TAGS = ["system-reminder", "ide_{}", "local-command-{}", "bash-std{}", "a{}-tool-use-hook"]


@pytest.mark.parametrize(
    ("log", "before", "unit", "after"),
    [
        *(("prompt", "a", f"\n<{tag}>", "") for tag in TAGS),
        ("prompt", "a", "\n \n <ide_{}>", ""),
        ("summary", CONTINUED, "\n<system-reminder>", ""),
        ("prompt", "", "<command-name>", ""),
        ("prompt", "<task-notification>", "<result> and so on", ""),
        ("codex", "# Files mentioned", "## My request", ""),
        ("codex", '<codex_internal_context source="goal">', "<objective>", ""),
        ("codex", "<skill>", "<name> and so on", "</skill>"),
        ("gemini", "a", "<hook_context>", ""),
        ("gemini", "<hook_context>a</hook_context>b", " " * 10, "c"),
    ],
)
def test_a_mark_that_is_never_closed(log, before, unit, after):
    def make(n):
        return LOGS[log](before + "".join(map(unit.format, range(n))) + after)

    assert is_linear(captured, make, 300)


@pytest.mark.parametrize(
    ("log", "before", "unit", "after"),
    [
        ("prompt", "<ide_a>", "\n", "<b>"),
        ("prompt", "a", "\n<ide_a></ide_a>", ""),
        ("codex", "<", "a_", ""),
        ("cursor", "<", "a_", ""),
        ("report", "", "<task ", ""),
        ("tool", "", "get", ""),
        ("command", "", "cat ", "<<END"),
        ("command", "cat > a ", "<<a", ""),
        ("command", "cat > a <<", "a", ""),
        ("script", "tools.exec_command({}) ", '\\"', ""),
        ("printed", "", '{"', ""),
        ("printed", '{"', '"output":', ""),
        ("pasted", "//", "\n", "a"),
    ],
)
def test_a_long_run(log, before, unit, after):
    text = repeated(unit, before, after)
    assert is_linear(captured, lambda n: LOGS[log](text(n)), 8_000)
