"""Telling a program's own text from the user's and the agent's, at N and 10N."""

import pytest

from tests.capture.formats import CONTINUED, Claude, Codex, captured, gemini, gemini_user
from tests.growth.support import is_linear

pytestmark = pytest.mark.slow

LOGS = {
    "prompt": lambda text: Claude().user("Go").user(text),
    "summary": lambda text: Claude().user("Go").compacts(text),
    "codex": lambda text: Codex().user("Go").user(text).injected(text),
    "gemini": lambda text: gemini(gemini_user("1", "Go"), gemini_user("2", text)),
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
