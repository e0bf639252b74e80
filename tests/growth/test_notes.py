"""Every reader of notes on repetitive text, at N and 10N."""

import pytest

from onward.capture.documents import read_document
from onward.capture.notes import note_operations
from onward.capture.printouts import printout_operations
from onward.core.operations import new_state
from tests.growth.support import is_linear, repeated

pytestmark = pytest.mark.slow

N = 3_000
# Lines cost far more than marks do.
N_OF_LINES = 1_000
PRINTOUT = "# Handoff, version 1 of 1\n\n"
# Marks that can open something which never closes.
MARKS = [*" \t\n*_`[(<#-:：\\~{", "\r\n", "**a", "[a](", "- ", "1. ", "a ", "key ", "(id ", "\x1b["]
LINES = [
    *("# a\n", "## Status\n", "## Next steps\n- a\n", "Next steps\na\n", "**Next:** a\n", "a:\n"),
    *(
        "- [ ] a\n",
        "  - a\n",
        "- a\n\n",
        "1. a\n- b\n",
        "- Why: a\n",
        "> a\n",
        "| a |\n",
        "a\n===\n",
    ),
    *("```\n", "```md\n", "---\n", "---\na: b\n", "<div>\n", "[a]: b\n", "• a\n", "    a\n"),
    *("## 2026-03-01\n**Next:**\n- a\n", "## Session 1\n", "### Goal\n", "## Decisions\n- a\n"),
]
PLACES = {
    "alone": ("", ""),
    "in a title": ("# a", "b\n- c\n"),
    "in front matter": ("---\ntitle:", "b\n---\n# c\n"),
    "in a task": ("# T\n## Next steps\n- a", "b\n"),
    "in a decision": ("# T\n## Decisions\n- **a", "b\n"),
    "in a plain note": ("Title\nDecisions\na", "b\nNext steps\nc\n"),
    "in a reply": ("Here it is:\n```markdown\n# T\n", "\n```\nShall I go on?"),
    "before a printout's sections": (PRINTOUT, "\n## Objective\n\na\n"),
    "in a printout's text": (f"{PRINTOUT}## Objective\n\na", "b\n"),
    "before a printout's items": (f"{PRINTOUT}## Tasks\n\n ", "\n- b\n"),
    "in a printout's item": (f"{PRINTOUT}## Commands\n\n- a", "b\n"),
    "in a printout's detail": (f"{PRINTOUT}## Commands\n\n- a\n  Output:\n  ", "\n  b\n"),
    "in a printout's record": (f"{PRINTOUT}## Workspace\n\n- branch: a", "b\n"),
}


@pytest.mark.parametrize("place", PLACES)
def test_a_run_of_marks_is_read_in_linear_time(place):
    units = [*MARKS, "\n  Output:\n  ```\n  "]
    slow = [u for u in units if not is_linear(read_document, repeated(u, *PLACES[place]), N)]
    assert slow == []


@pytest.mark.parametrize("before", ["", "# T\n## Decisions\n- a\n", f"{PRINTOUT}## Tasks\n\n"])
def test_many_lines_are_read_in_linear_time(before):
    slow = [u for u in LINES if not is_linear(read_document, repeated(u, before), N_OF_LINES)]
    assert slow == []


def test_a_revised_note_or_printout_is_compared_in_linear_time():
    def revise(text):
        state = new_state(read_document(text).state)
        edited = text.replace("a", "b", 50) + "c\n"
        return printout_operations(state, edited) or note_operations(state, edited)

    for before in "# T\n## Next steps\n", f"{PRINTOUT}## Document\n\n":
        for unit in "- a\n", "a\nb\n", "a ":
            assert is_linear(revise, repeated(unit, before), N_OF_LINES), (before, unit)
