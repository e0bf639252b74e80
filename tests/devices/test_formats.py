import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.core import secrets
from onward.core.devices.invitations import Invitation, parse_phrase, phrase_of
from onward.core.devices.lists import BOX_PURPOSE, List, decode
from onward.core.devices.roster import Identity, Roster
from onward.core.refusal import Refusal
from tests.vectors import cases

IDENTITIES = [Identity(bytes([number]) * 32) for number in range(6)]
KINDS = ["device", "device", "device", "invitation", "recovery", "device"]
BY = [3, 4, 0, 2, 0, 4]
CARDS = [
    each.card(kind, "one", IDENTITIES[by].public)
    for each, kind, by in zip(IDENTITIES, KINDS, BY, strict=True)
]
some_cards = st.lists(st.sampled_from(CARDS), unique=True)
rosters = st.builds(
    lambda cards, ended: Roster().adding(cards + ended).ending(card.key for card in ended),
    some_cards,
    some_cards.map(lambda cards: cards[:1]),
)


def plain(value):
    return json.loads(msgspec.json.encode(value))


def outcome(parse, text):
    try:
        return {"expect": parse(text)}
    except Refusal as refusal:
        return {"error": refusal.reason}


@cases("devices", "seed")
def test_keys(case):
    identity = Identity(bytes.fromhex(case["seed"]))
    card = identity.card(case["kind"])
    assert case["expect"] == {
        "key": card.key,
        "box": card.box,
        "log": card.log,
        "list": identity.log("list", case["salt"]).text,
        "opens": identity.open_box(case["sealed"], BOX_PURPOSE).text,
    }


@cases("devices", "invitation")
def test_invitations(case):
    def parse(text):
        door, inviter, time, relay = Invitation.parse(text)
        return {"seed": door.seed.hex(), "inviter": plain(inviter), "time": time, "relay": relay}

    assert outcome(parse, case["invitation"]).items() <= case.items()


@cases("devices", "phrase")
def test_phrases(case):
    assert (
        outcome(lambda text: parse_phrase(text).seed.hex(), case["phrase"]).items() <= case.items()
    )


@cases("devices", "rosters")
def test_merges(case):
    one, other = msgspec.convert(case["rosters"], list[Roster])
    assert plain(one.merged(other)) == plain(other.merged(one)) == case["expect"]


@given(rosters, rosters)
def test_rosters_merge_alike_in_either_order_and_a_repeat_changes_nothing(one, other):
    both = one.merged(other)
    assert both == other.merged(one) == both.merged(one) == both.merged(other)
    assert not any(map(both.has, (*one.ended, *other.ended)))
    assert len(set(both.names().values())) == len(both.cards)


@given(st.binary(min_size=16, max_size=16), st.text(max_size=40), st.booleans())
def test_invitations_and_phrases_read_back(seed, name, has_relay):
    door, inviter = Identity(seed), IDENTITIES[0].card("device", name)
    relay = "https://relay.example.org" if has_relay else ""
    text = Invitation(door, inviter, 5, relay).text
    read = Invitation.parse(f"<{text}> is the one")
    assert (read.door.seed, *read[1:]) == (seed, inviter, 5, relay)
    assert parse_phrase(phrase_of(door)).seed == seed
    assert [each.kind for each in secrets.find(text)] == ["Onward key"]


def test_a_mistyped_phrase_is_told_which_word():
    words = phrase_of(Identity(bytes(16))).split()
    words[4] = "eeeee"
    with pytest.raises(Refusal, match="Word 5 of this"):
        parse_phrase(" ".join(words))


def test_a_list_may_have_more_fields_but_not_a_later_format():
    assert decode({"format": 1, "roster": {}, "more": 1}, List).handoffs == ()
    assert outcome(lambda body: decode(body, List), {"format": 2}) == {"error": "newer_format"}
    assert outcome(lambda body: decode(body, List), [1]) == {"error": "tampered"}
