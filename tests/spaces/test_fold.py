import base64
import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from msgspec import to_builtins

from onward.core.keys import Keys
from onward.core.refusal import Refusal
from onward.core.space import chain, events, fold, tasks
from onward.core.space.keys import Invitation, MemberKey, parse_space_key, seal_box
from onward.core.wire import Stored
from tests.spaces.scenes import DEFAULTS, TASK, Scene, key_of, outlook
from tests.support import ROOT
from tests.vectors import cases

BY_NAME = {c["name"]: c for c in json.loads((ROOT / "spec/vectors/spaces.json").read_bytes())}
SCHEMA = Draft202012Validator(events.schema())


@cases("spaces", "events")
def test_events_fold_to_the_stated_outcomes_and_state(case):
    state = fold.State()
    earlier = BY_NAME[case["after"]]["events"] if "after" in case else []
    for each in earlier + case["events"]:
        before = copy.deepcopy(state)
        signed = fold.Signed(each["time"], each["key"], each["origin"], each["event"])
        signed = signed._replace(extra=each.get("extra"), format=each.get("format", 1))
        assert fold.apply(state, signed) == each["outcome"]
        assert (state == before) == (each["outcome"] not in ("ok", "late"))
    assert to_builtins(state) == case["state"]
    assert outlook(state, case["now"]) == case["outlook"]
    for each in case["events"]:
        assert SCHEMA.is_valid(each["event"]) == (each["outcome"] != "invalid_input")


@cases("spaces", "log")
def test_each_entry_is_an_event_or_junk_or_stays_unread(case):
    keys, state, cursor = Keys.from_text(case["secret"]), fold.State(), chain.Cursor()
    for each in case["log"]:
        head, body = (base64.b64decode(each[name]) for name in ("head", "body"))
        opened = chain.unseal(keys, Stored(each["seq"], each["time"], head, body))
        cursor, outcome = chain.take(state, cursor, opened)
        assert (outcome, cursor.parent) == (each["outcome"], each["parent"])
        assert opened.intact == each.get("intact", opened.intact)
    if "unread" in case:
        assert (to_builtins(list(cursor.unread)), cursor.format) == (case["unread"], case["format"])


@cases("spaces", "seed")
def test_member_keys(case):
    member = MemberKey(bytes.fromhex(case["seed"]))
    assert (member.public, member.box) == (case["key"], case["box"])
    if "sealed" in case:
        opened = member.open_box(case["sealed"], case.get("purpose", "space/rekey"))
        assert (opened and opened.text) == case["opens"]
    else:
        log, parsed = parse_space_key(f" {case['spaceKey'].upper()}\n")
        assert (log.text, parsed.seed) == (case["secret"], member.seed)


@cases("spaces", "invitation")
def test_invitations_as_people_paste_them(case):
    if "error" in case:
        with pytest.raises(Refusal) as refused:
            Invitation.parse(case["invitation"])
        assert refused.value.reason == case["error"]
    else:
        relay, keys = parsed = Invitation.parse(case["invitation"])
        assert {"relay": relay, "id": keys.id, "key": parsed.signer.public} == case["parsed"]


def test_a_box_opens_for_one_key_and_an_unusable_key_blocks_nothing():
    sealed = seal_box(Keys.generate(), key_of("Bo").box)
    assert key_of("Bo").open_box(sealed)
    assert key_of("Cy").open_box(sealed) is None
    assert seal_box(Keys.generate(), "00" * 32) == "00" * 80


STEPS = st.tuples(
    st.sampled_from(["Ada", "Bo", "Cy", "Atlas", "Muse", "Echo"]),
    st.sampled_from([*DEFAULTS, "claim", "claim", "return", "return"]),
    st.sampled_from([0, 0, 0, 1, 61]),
)


@given(st.lists(STEPS, min_size=30, max_size=80))
def test_any_order_of_steps_keeps_to_the_table(steps):
    scene = Scene("any").do("Atlas", "ask", to="anyone").do("Bo", "decide")
    state, time = scene.state, scene.time
    for number, (who, kind, pause) in enumerate(steps):
        time += pause * 1000
        extra = {"reassign": {"to": "Echo"}, "deadline": {"deadline": time + 90_000}}.get(kind, {})
        event = {"type": kind, "id": f"n{number}", "task": TASK} | DEFAULTS[kind] | extra
        stored = copy.deepcopy(state.tasks[TASK])
        before = tasks.at(stored, time)
        outcome = fold.apply(state, fold.Signed(time, key_of(who).public, "mcp", event))
        after = state.tasks[TASK]
        if outcome not in ("ok", "late"):
            assert after == stored
            continue
        assert (kind, before.state, after.state) in [(s, a, b) for s, a, _, b in tasks.LIFE]
        assert bool(after.holder) == (after.state == "claimed")
        if len(after.results) > len(before.results):
            assert before.holder == who
        assert after.holder not in after.lapsed
