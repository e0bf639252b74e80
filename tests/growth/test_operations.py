"""Every operation at N and 10N, and the refusal of what is far too much."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward import AsyncClient
from onward.core import effort
from onward.core.diff import changes_between
from onward.core.operations import OPERATIONS, apply_operations, new_state, section_schema
from tests.growth.support import is_linear
from tests.refusals import refused

N = 40
REQUIRED = {"attachments": {"size": 1, "sha256": "0" * 64}}


def case(name, n):
    """A state, and `n` operations of this name that apply to it."""
    verb, section = OPERATIONS[name]
    state, more = {"objective": "a"}, REQUIRED.get(section.name, {})
    if section.shape == "list" and verb != "add":
        state[section.name] = [{section.primary: f"a{i}"} | more for i in range(n)]
    if section.shape == "record":
        operation = {"value": next(iter(section_schema(section)["properties"])), "text": "a"}
    elif verb == "replace":
        state["markdown"] = "".join(f"<a{i}>" for i in range(n))
        return state, [{"op": name, "find": f"<a{i}>", "value": "b"} for i in range(n)]
    elif name == "set_task_status":
        operation = {"status": "done"}
    else:
        operation = {"update": {"text": "b"}, "add": more}.get(verb, {})
    why = {"reason": "b"} if section.name == "constraints" else {}
    return state, [{"op": name, "value": f"a{i}"} | operation | why for i in reversed(range(n))]


def contribute(case):
    state, operations = case
    return changes_between(state, apply_operations(state, operations).state)


@pytest.mark.slow
@pytest.mark.parametrize("name", OPERATIONS)
def test_many_operations_take_linear_time(name):
    def make(n):
        state, operations = case(name, n)
        return new_state(state), operations

    assert contribute(make(N))
    assert is_linear(contribute, make, N)


@pytest.mark.parametrize("unit", ["a", "a\n", "ab", "a\nb\n", "🧾"])
@pytest.mark.parametrize("name", ["replace_text", "append_markdown", "set_markdown"])
def test_an_edit_of_a_repetitive_document_takes_linear_time(name, unit):
    def make(n):
        half = unit * (n // len(unit))
        operation = {"op": name, "value": f"{half}!"}
        if name == "replace_text":
            operation["find"] = f"{half[: n // 2]}c{half[: n // 2]}"
        return {"markdown": f"{half}c{half}"}, [operation]

    assert is_linear(contribute, make, 20_000)


PIECES = st.text("aé支🧾\n", max_size=3)


@given(st.text("aé支🧾\n", max_size=12), st.lists(st.tuples(PIECES, PIECES), max_size=5))
def test_edits_mean_what_they_would_on_plain_text(text, edits):
    expected, operations = text, []
    for find, value in edits:
        places = [at for at in range(len(expected)) if expected.startswith(find, at)]
        if not find:
            expected += value if expected[-1:] in ("", "\n") else f"\n{value}"
            operations.append({"op": "append_markdown", "value": value})
        elif len(places) == 1:
            expected = expected.replace(find, value)
            operations.append({"op": "replace_text", "find": find, "value": value})
    applied = apply_operations(
        {"objective": "a"} | ({"markdown": text} if text else {}), operations
    )
    assert applied.state.get("markdown") == (expected or None)


@pytest.mark.parametrize(
    ("operations", "reason"),
    [
        ([{"op": "add_task", "value": "token a"}] * 1_000_000, "too_large"),
        ([{"op": "append_markdown", "value": "token a " * 7_500_000}], "too_large"),
        ([{"op": "set_summary", "value": "token a " * 100_000}], "invalid_operation"),
    ],
    ids=["a million tasks", "60 MB", "past its section's limit"],
)
@pytest.mark.anyio
async def test_too_much_is_refused_before_it_is_searched_for_secrets(operations, reason):
    spent = []
    async with AsyncClient() as client:
        link = (await client.save({"objective": "a"})).url
        with refused(reason), effort.watched(spent.append):
            await client.contribute(link, operations, base_version=1)
    assert effort.PER_POSSIBLE_SECRET not in spent
