import json

import pytest

from onward.capture.notes import read_note
from onward.capture.printouts import read_printout
from onward.client.handoffs import open_whole
from onward.core.diff import changes_between, in_brief, operations_between
from onward.core.entry import check_parent, open_head
from onward.core.keys import LEVELS, Keys
from onward.core.links import parse_link
from onward.core.operations import apply_operations, checked_state
from onward.core.paging import page_state
from onward.core.refusal import Refusal
from onward.core.render import render_state
from onward.core.unknown import unknown_names
from onward.core.wire import Stored
from tests.support import ROOT
from tests.vectors import cases, sealed_entries


def check(case, run):
    try:
        outcome = {"expect": run()}
    except Refusal as refusal:
        fields = sorted(each.partition(": ")[0] for each in refusal.details.get("problems", ()))
        found = refusal.as_result() | {"fields": fields}
        outcome = {"error": {key: found.get(key) for key in case.get("error", found)}}
    assert outcome == {key: case[key] for key in ("expect", "error") if key in case}


@cases("keys", "expect")
def test_keys(case):
    keys = Keys.from_text(case["secret"])
    assert case["expect"] == {
        "edit": keys.at("edit").text,
        "view": keys.at("view").text,
        "id": keys.id,
        "writeKey": keys.write_key.public_key().public_bytes_raw().hex(),
        "contentKey": keys.content_key.hex(),
        "tokens": {level: keys.token(level) for level in LEVELS},
    }


@cases("keys", "error")
def test_what_is_no_secret(case):
    with pytest.raises(ValueError):
        Keys.from_text(case["secret"])


@cases("links")
def test_links(case):
    check(case, lambda: {"url": parse_link(case["text"]).url})


@cases("entries")
def test_entries(case):
    def run():
        keys, hashes = Keys.from_text(case["secret"]), [None]
        for seq, sealed in enumerate(sealed_entries(case), 1):
            entry = open_head(keys, Stored(seq, 0, sealed.head))
            check_parent(entry, hashes[-1])
            state = open_whole(keys, entry, sealed).state
            hashes.append(entry.hash)
        return {"hashes": hashes[1:], "state": state}

    check(case, run)


@cases("operations")
def test_operations(case):
    check(case, lambda: {"state": apply_operations(case["state"], case["operations"]).state})


@cases("diff")
def test_diff(case):
    old, new = case["old"], case["new"]
    operations = operations_between(old, new, case["reason"])
    assert case["expect"] == {"changes": changes_between(old, new), "operations": operations}
    assert apply_operations(old, operations).state == new


@cases("unknown")
def test_unknown(case):
    def run():
        state = checked_state(case["state"], case["carried"])
        markdown = render_state(state)
        again = read_printout(f"# Handoff, version 1 of 1\n\n{markdown}")
        assert checked_state(again.state, again.carried) == state
        changes = list(map(in_brief, changes_between(case["old"], state)))
        names = unknown_names(state)
        return {"state": state, "names": names, "markdown": markdown, "changes": changes}

    check(case, run)


@cases("paging")
def test_paging(case):
    position = 0
    for expected in case["expect"]["pages"]:
        page = page_state(case["state"], case["sections"], position, case["budget"])
        assert page._asdict() == expected
        position = page.next
    assert position is None


@cases("notes")
def test_notes(case):
    note = read_note(case["text"])
    assert checked_state(note.state) == case["expect"]["fields"] | {"markdown": case["text"]}
    if "remarks" in case["expect"]:
        named = json.loads((ROOT / "spec/notes.json").read_bytes())["remarks"]
        assert note.remarks == tuple(named[name] for name in case["expect"]["remarks"])
