"""The three-way merge: its vectors, what it promises, and its bound."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.core import effort, lines
from onward.core.merge import merge
from onward.core.operations import apply_operations, new_state
from onward.core.rebasing import rebased
from tests.core.test_vectors import check
from tests.refusals import refused
from tests.vectors import cases


def run(case):
    if "operations" in case:
        applied, overlaps, _ = rebased(case["base"], case["operations"], case["theirs"])
        return {"state": applied.state, "overlaps": overlaps}
    side = case.get("choose", "mine")
    return merge(case["base"], case["mine"], case["theirs"], lambda _: side)._asdict()


@cases("merge")
def test_vectors(case):
    check(case, lambda: run(case))


def document(rows):
    return {"markdown": "\n".join(rows)}


# What happens to each line or item: by nobody, by one side, or by both in their own ways.
fates = st.lists(
    st.tuples(
        st.sampled_from(["", "", "mine", "theirs", "mine theirs"]),
        st.sampled_from(["change", "remove", "add"]),
    ),
    min_size=1,
    max_size=12,
)
sides = st.sampled_from(["mine", "theirs"])


def edited(fates, side):
    rows = ["start"]
    for number, (who, what) in enumerate(fates):
        old, new = f"old {number}", f"{side} {number}"
        made = {"change": [new], "remove": [], "add": [old, new]}[what]
        # A line that stays parts each edit from the next.
        rows += [*(made if side in who.split() else [old]), f"after {number}"]
    return rows


@given(fates, sides)
def test_lines_that_only_one_side_changed_survive_and_only_true_overlaps_ask(fates, chosen):
    states = (document(edited(fates, side)) for side in ("base", "mine", "theirs"))
    state, overlaps = merge(*states, lambda _: chosen)
    expected = ["start"]
    for number, (who, _) in enumerate(fates):
        rows = edited(fates, chosen if " " in who else who or "base")
        expected += [row for row in rows if row.endswith(f" {number}")]
    assert state == document(expected)
    assert len(overlaps) == sum(" " in who and what != "remove" for who, what in fates)


@given(st.lists(st.dictionaries(st.sampled_from(["decision", "rationale", "due"]), sides)), sides)
def test_fields_that_only_one_side_changed_survive(owners, chosen):
    def state(*acting):
        items = [
            {"id": f"d{number}", "decision": "Old", "basis": "user"}
            | {key: f"By {side}" for key, side in each.items() if side in acting}
            for number, each in enumerate(owners)
        ]
        return {"decisions": items} if items else {}

    merged = merge(state(), state("mine"), state("theirs"), lambda _: chosen)
    assert merged == (state("mine", "theirs"), [])


repetitive = st.lists(st.sampled_from(["a", "b", "", "c"]), max_size=14)


@given(repetitive, st.data())
def test_no_line_that_a_side_wrote_is_lost_among_repeated_ones(base, data):
    written = {}
    for side in "mine", "theirs":
        rows = data.draw(st.lists(st.sampled_from(["a", "b", "", side]), min_size=1, max_size=14))
        written[side] = [f"{row} {n}" if row == side else row for n, row in enumerate(rows)]
    states = [document(["x", *each]) for each in (base, *written.values())]
    kept = merge(*states, lambda _: "both").state["markdown"].split("\n")
    for side, rows in written.items():
        assert [row for row in kept if side in row] == [row for row in rows if side in row]


@given(repetitive, repetitive, st.integers(0, 200))
def test_a_lone_side_comes_out_whole_however_few_steps_are_left(base, mine, steps):
    result = list(base)
    for region in reversed(lines.regions(base, mine, base, lines.Allowance(steps))):
        result[region.start : region.end] = region.mine
    assert result == mine


def test_a_long_document_merges_with_edits_all_through_it():
    base = [row for n in range(25_000) for row in (f"Paragraph {n}", "")]

    def marked(*remainders):
        return document(f"{r}!\nMore" if n % 40 in remainders else r for n, r in enumerate(base))

    assert merge(marked(), marked(0), marked(20)) == (marked(0, 20), [])


@pytest.mark.parametrize("count", [20_000, 900_000])
def test_repetitive_lines_take_a_bounded_number_of_steps(count, monkeypatch):
    taken, step = [], lines._step
    monkeypatch.setattr(lines, "_step", lambda *given: taken.append(1) or step(*given))
    states = [document(random.Random(seed).choices("ab", k=count)) for seed in range(3)]
    assert merge(*states).overlaps
    assert len(taken) <= lines.MAX_MERGE_STEPS


def test_a_costly_merge_can_be_stopped():
    spent = []
    states = [document(random.Random(seed).choices("ab", k=500)) for seed in range(3)]
    with effort.watched(spent.append):
        merge(*states)
    assert len(spent) > 100 and sum(spent) > 10_000 * effort.PER_MERGE_STEP


def test_two_changes_that_each_fit_are_refused_if_together_they_do_not():
    base = new_state({"objective": "Ship", "summary": "one\ntwo"})
    mine, theirs = (
        [{"op": "replace_text", "section": "summary", "find": word, "value": "x" * 15_000}]
        for word in ("one", "two")
    )
    with refused("invalid_input"):
        rebased(base, mine, apply_operations(base, theirs).state)
