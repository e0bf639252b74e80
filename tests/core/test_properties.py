import copy
import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from onward.capture.notes import read_note
from onward.core.diff import changes_between, operations_between
from onward.core.entry import Actor, Head, open_head, open_part, seal_entry
from onward.core.keys import Keys
from onward.core.links import Link, parse_link
from onward.core.operations import (
    OPERATIONS,
    Operation,
    apply_operations,
    checked_state,
    new_state,
    section_schema,
)
from onward.core.paging import json_size, page_state
from onward.core.refusal import Refusal
from onward.core.state import SECTIONS, is_well_formed
from onward.core.text import printable
from onward.core.wire import Stored

ACTOR = Actor("Atlas", "mcp", Ed25519PrivateKey.from_private_bytes(bytes(32)))

keys = st.binary(min_size=32, max_size=32).map(lambda secret: Keys("owner", secret))
# Few distinct texts, so that items of two states often match, and some that span pages.
texts = st.sampled_from(["a", "b", "c", '"\n😀' * 150]) | st.text(min_size=1, max_size=20)


def items(**fields):
    basis = {"basis": st.sampled_from(["user", "observed", "agent"])}
    return st.lists(st.fixed_dictionaries(fields, optional=basis), max_size=5)


states = st.fixed_dictionaries(
    {"objective": texts.map("To {}".format)},
    optional={
        "summary": texts,
        "markdown": texts,
        "constraints": items(text=texts, kind=st.sampled_from(["must", "legal"])),
        "tasks": items(title=texts, status=st.sampled_from(["todo", "done"])),
        "decisions": items(decision=texts, rationale=texts | st.just("")),
        "openQuestions": st.lists(texts, max_size=4),
        "workspace": st.fixed_dictionaries({}, optional={"branch": texts, "commit": texts}),
    },
)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 5) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=4,
)


def without_ids(state):
    return {
        name: [{k: v for k, v in item.items() if k != "id"} for item in value]
        if isinstance(value, list)
        else value
        for name, value in state.items()
    }


@given(keys, st.integers(1, 10_000), st.text(), st.lists(st.binary(), max_size=3), st.data())
def test_an_entry_opens_as_it_was_sealed_and_no_changed_bit_does(keys, seq, note, parts, data):
    sealed, entry_hash = seal_entry(keys, ACTOR, seq, Head("handoff", note=note), parts)
    view = keys.at("view")
    entry = open_head(view, Stored(seq, 0, sealed.head))
    assert (entry.hash, entry.head.note, entry.author_key) == (entry_hash, note, ACTOR.public)
    assert [open_part(view, entry, *each) for each in enumerate(sealed.parts)] == parts
    byte, bit = divmod(data.draw(st.integers(0, len(sealed.head) * 8 - 1)), 8)
    changed = bytearray(sealed.head)
    changed[byte] ^= 1 << bit
    with pytest.raises(Refusal):
        open_head(view, Stored(seq, 0, bytes(changed)))


def test_racing_writers_never_share_a_salt():
    keys = Keys.generate()
    sealed = [seal_entry(keys, ACTOR, 2, Head("handoff"), [b"same"])[0] for _ in range(50)]
    assert len({blob[1:33] for each in sealed for blob in (each.head, *each.parts)}) == 100


@given(keys, st.sampled_from(["edit", "view"]), st.text(max_size=30), st.text(max_size=30))
def test_a_link_is_found_in_any_text(keys, level, before, after):
    url = Link("https://relay.example.org", keys.at(level)).url
    found = parse_link(f"{before} {url}{after}")
    assert found.url == url
    assert url.partition("#")[2] not in repr(found) + repr(found.keys)


@given(keys, st.integers(1, 78))
def test_a_cut_link_never_opens(keys, cut):
    with pytest.raises(Refusal) as caught:
        parse_link(Link("https://relay.example.org", keys).url[:-cut])
    assert caught.value.reason == ("missing_key" if cut in (53, 54) else "cut_key")


@given(states, states)
def test_any_whole_state_can_be_written_as_operations(old, new):
    old, new = new_state(old), checked_state(new)
    applied = apply_operations(old, operations_between(old, new, "Asked"))
    assert without_ids(applied.state) == new
    changed = {(each["section"], each["id"]) for each in changes_between(old, applied.state)}
    assert changed <= applied.touched


@given(states, st.data())
def test_any_operations_apply_whole_or_are_refused(state, data):
    state = new_state(state)
    before = copy.deepcopy(state)
    extras = dict.fromkeys(("text", "reason", "find", "position", "status"), texts | any_json)
    operation = st.fixed_dictionaries(
        {"op": st.sampled_from(list(OPERATIONS)), "value": texts}, optional=extras
    )
    try:
        after = apply_operations(state, data.draw(st.lists(operation, max_size=3))).state
    except Refusal as refusal:
        assert refusal.details["problems"]
    else:
        assert is_well_formed(after)
        assert checked_state(after) == after
    assert state == before


@given(states, st.sets(st.sampled_from(list(SECTIONS)), min_size=1), st.integers(400, 2_000))
def test_pages_lose_and_repeat_nothing(state, names, budget):
    state = new_state(state)
    joined, position, cut = {}, 0, None
    while position is not None:
        page = page_state(state, names, position, budget)
        assert json_size(page.sections) <= budget + 2
        for name, value in page.sections.items():
            if isinstance(value, str):
                joined[name] = joined.get(name, "") + value
                continue
            parts = joined.setdefault(name, [])
            value = list(value) if isinstance(value, list) else [value]
            if name == cut:
                for key, text in value.pop(0).items():
                    parts[-1][key] = text if key == "id" else parts[-1].get(key, "") + text
            parts += value
        position, cut = page.next, page.cut
    wanted = {name: value for name, value in state.items() if name in names}
    assert joined == {k: [v] if isinstance(v, dict) else v for k, v in wanted.items()}


@given(st.lists(st.sampled_from(["# ", "## Tasks", "- ", "[x] ", "\n", "  ", "**", ":"]) | texts))
def test_any_note_is_kept_whole(pieces):
    text = "".join(pieces) + "."
    assert checked_state(read_note(text).state)["markdown"] == text


@given(st.text())
def test_printed_text_holds_no_control_character_and_json_keeps_its_meaning(text):
    shown = printable(text).replace("\r\n", "\n")
    assert not [c for c in shown if (c < " " or "\x7f" <= c <= "\x9f") and c not in "\t\n"]
    assert json.loads(printable(json.dumps(text, ensure_ascii=False))) == text


def test_an_operation_can_set_every_field_of_every_item():
    for section in SECTIONS.values():
        if section.shape == "list":
            fields = section_schema(section)["properties"].keys() - {section.primary}
            assert fields <= Operation.__annotations__.keys(), section.name
