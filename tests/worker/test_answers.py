import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.worker.answers import MAX_SAID_CHARS, NO_EVIDENCE, parse
from tests.resume.support import TOKEN


@pytest.mark.parametrize(
    "line",
    [
        "EVIDENCE 2: Seen",
        "**EVIDENCE 2:** Seen",
        "- **Evidence 2**: Seen\r\n",
        "### EVIDENCE #2:\nSeen",
        "```\nEVIDENCE 2: Seen\n```",
    ],
)
def test_evidence_as_models_write_it(line):
    answer = parse(f"Fixed it.\n\n{line}", 2)
    assert [each["detail"] for each in answer.evidence_for(2)] == [NO_EVIDENCE, "Seen"]
    assert (answer.summary, answer.question) == ("Fixed it.", "")


def test_nothing_is_taken_for_evidence_or_a_question_that_is_none():
    said = "An evidence 1: a\nQuestion: why?\nEVIDENCE 1:\nCHECKED: 0, 2, 9\nQUESTION: none"
    answer = parse(said, 2)
    assert (answer.evidence, answer.checked, answer.question) == ({}, [2], "")


@pytest.mark.parametrize(
    ("line", "checked"),
    [
        ("CHECKED: 1, 2 and 3.", [1, 2, 3]),
        ("**CHECKED: 1 3**", [1, 3]),
        ("CHECKED: 1 (it does not test 2)", [1]),
        ("CHECKED: none, since 1 needs a browser", []),
        ("Checked: 2 files", []),
        ("Checked: 3.11 and newer", []),
    ],
)
def test_only_the_criteria_that_it_lists_count_as_checked(line, checked):
    assert parse(f"Done.\n{line}", 3).checked == checked


def test_a_secret_is_removed_before_the_text_is_cut():
    answer = parse(f"EVIDENCE 1: {'x ' * (MAX_SAID_CHARS // 2 - 20)}{TOKEN}{' y' * 50}", 1)
    assert TOKEN[:8] not in answer.evidence[1] and len(answer.evidence[1]) == MAX_SAID_CHARS


@given(st.lists(st.sampled_from(["EVIDENCE 1:", "QUESTION:", "CHECKED: 1", "\n", "*", "a b"])))
def test_all_evidence_is_the_agents_own_words(pieces):
    said = "".join(pieces)
    for detail in parse(said, 1).evidence.values():
        assert detail and all(line in said for line in detail.split("\n"))
