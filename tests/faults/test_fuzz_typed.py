"""What people type or paste gives a value that can be used, or a refusal."""

import httpx2
import pytest
from hypothesis import given

from onward.client import codes
from onward.client.network import check_host
from onward.core import pairing
from onward.core.keys import Keys
from onward.core.links import Link, parse_link, parse_relay
from onward.core.retention import parse_retention
from onward.core.space import keys as space_keys
from onward.core.space.times import parse_deadline, parse_span
from tests.faults import mutations
from tests.faults.mutations import attempt, chances

RELAYS = ("https://relay.example.org/team", "http://127.0.0.1:7878", "http://[::1]:80", "localhost")
KEYS = Keys("owner", bytes(32))
CHANNEL = pairing.Code("abc", "defgh")
OPENER = pairing.Opener(bytes(32), 0)


def usable(relay):
    """The client refuses it or can form a request for it. Nothing is sent."""
    if relay is not None:
        assert parse_relay(relay) == relay
        check_host(relay)
        request = httpx2.Request("GET", f"{relay}/api/health")
        assert request.url.raw_host.decode().encode("idna")


def relay_address(typed):
    usable(parse_relay(typed))


def link(typed):
    found = parse_link(typed)
    assert parse_link(found.url).keys.id == KEYS.id
    usable(found.relay)


def code(typed):
    relay, letters = codes.parse_code(typed)
    assert len(letters.encode().decode()) == 8
    usable(relay)


def channel_code(typed):
    found = pairing.parse_code(typed)
    assert pairing.parse_code(found.text)[:2] == found[:2]
    usable(found.relay)


def invitation(typed):
    found = space_keys.Invitation.parse(typed)
    assert found.keys.id == KEYS.id
    usable(found.relay)


def channel_key(typed):
    assert pairing.parse_key(typed) == OPENER


def nameplate(typed):
    pairing.Invitation.from_text(typed).accept("defgh", bytes(32))


def deadline(typed):
    assert parse_deadline(typed, 1) >= 0


VALID = {
    relay_address: RELAYS,
    link: [Link(relay, KEYS).url for relay in RELAYS],
    code: ["abcd-efgh", *(f"{relay}/abcdefgh" for relay in RELAYS)],
    channel_code: [CHANNEL.text, *(CHANNEL._replace(relay=relay).link for relay in RELAYS)],
    invitation: [space_keys.Invitation(relay, KEYS).url for relay in RELAYS[:3]],
    channel_key: [OPENER.key],
    nameplate: [OPENER.invitation().text],
    space_keys.parse_space_key: [space_keys.space_key(KEYS, space_keys.MemberKey(bytes(32)))],
    deadline: ["in 2 hours", "2030-01-31T17:00+02:00", "0002-01-01", "9999-12-31"],
    parse_span: ["90s", "7 days"],
    parse_retention: ["7", "30d", "never"],
}


@pytest.mark.parametrize("parse", VALID, ids=lambda parse: parse.__name__)
@given(chance=chances)
def test_mangled_text_is_understood_or_refused(parse, chance):
    parse(valid := chance.choice(VALID[parse]))
    for _ in range(10):
        attempt(parse, mutations.text(chance, valid))
