"""The page's parsers answer as Python's do, on sound input that is then damaged at random.

TEST_FUZZ sets the number of inputs for each parser.
"""

import json
import os
import random
import re

import pytest

from onward.capture.documents import read_document
from onward.client import codes
from onward.core import pairing, secrets
from onward.core.keys import Keys
from onward.core.links import parse_link, parse_relay
from onward.core.operations import apply_operations, checked_state, new_state
from onward.core.refusal import Refusal
from onward.core.render import render_state
from onward.core.space.events import well_formed
from onward.core.space.keys import Invitation
from onward.core.text import decode_strictly
from tests.browser import deno
from tests.capture.test_secrets import ORDINARY, SECRETS
from tests.page.support import STATE
from tests.support import ROOT

COUNT = int(os.environ.get("TEST_FUZZ", "1000"))
# What keyboards, editors and chat apps put in, much of which the two languages class differently.
PIECES = [
    *" \t\n\r\u00a0\u3000\u200b\u00ad\ufeff\u2028\x85\x0c",
    *"#/:.-_*`'\"()[]{}<>%?&=\\,!|@~+09azAZ",
    *"éßİıſK支٣３²：・•–“🧾\u0301",
    *["\r\n", "\n\n", "\n- ", "\n## ", "\n1. ", "    ", "**", "```", "---", "- [x] ", "%23", "%e2"],
    *["](", "http://", ":80", ":0443", ":99999", "[::1]", "/h/", "/c#", "\\u", "\\ud800", "1e400"],
]
RANDOM_ID = r'"id": "[a-z0-9]{5}"'
ODD_VALUES = [None, True, 0, -1, 1, 2.0, 1.5, 2**53, "", " ", "1", "t1", "🧾" * 40, [], [1], {}]


def vectors(name):
    return json.loads((ROOT / f"spec/vectors/{name}.json").read_bytes())


def damaged_text(chance, text):
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(text))
        end = at + chance.choice([0, 0, 0, 1, 1, 5])
        put = chance.choice([*chance.choices(PIECES, k=6), "", text[at:end].upper()])
        text = text[:at] + put + text[end:]
    return text


def damaged_value(chance, value):
    if value and isinstance(value, (dict, list)) and chance.random() < 0.9:
        value = value.copy()
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if chance.random() < 0.1:
            del value[key]
        else:
            value[key] = damaged_value(chance, value[key])
        return value
    if isinstance(value, str) and chance.random() < 0.6:
        return damaged_text(chance, value)
    return chance.choice(ODD_VALUES)


def texts(*sound):
    return lambda chance: damaged_text(chance, chance.choice(sound))


EVENTS = [step["event"] for case in vectors("spaces") for step in case.get("events", ())]
OPERATIONS = [case for case in vectors("operations") if "expect" in case]


def events(chance):
    return json.dumps(damaged_value(chance, chance.choice(EVENTS)), ensure_ascii=False)


def operations(chance):
    case = chance.choice(OPERATIONS)
    damaged = damaged_value(chance, case["operations"])
    return json.dumps({"state": case["state"], "operations": damaged})


def document(text):
    found = read_document(text)
    return checked_state(found.state, found.carried)


def applied(text):
    given = json.loads(text)
    state = apply_operations(given["state"], given["operations"]).state
    return json.loads(re.sub(RANDOM_ID, '"id":""', json.dumps(state)))


def strictly(text):
    decode_strictly(text.encode())


INVITATION = Invitation("https://relay.example.org/base", Keys("owner", bytes(range(32)))).url
PRINTOUT = f"# Handoff, version 1 of 1\n\n{render_state(new_state(STATE))}"
PARSERS = {
    "link": (lambda text: parse_link(text).url, texts(*(c["text"] for c in vectors("links")))),
    "relay": (
        parse_relay,
        texts("https://relay.example.org/a/b/", "localhost:7878", "http://[::1]:80", "127.0.0.1"),
    ),
    "invitation": (lambda text: Invitation.parse(text).url, texts(INVITATION, f"<{INVITATION}>.")),
    "code": (
        lambda text: dict(zip(("relay", "letters"), codes.parse_code(text), strict=True)),
        texts(*(case["text"] for case in vectors("codes"))),
    ),
    "channel": (
        lambda text: pairing.parse_code(text)._asdict(),
        texts(*(case["typed"] for case in vectors("channels") if "typed" in case)),
    ),
    "json": (strictly, texts('{"a": [1, -2.5e3, null], "b": {"c": "\\u00e9\\n"}, "ab": true}')),
    "event": (
        lambda text: well_formed(decode_strictly(text.encode())).__struct_config__.tag,
        events,
    ),
    "secrets": (
        lambda text: [[each.kind, text[each.start : each.end]] for each in secrets.find(text)],
        texts(*ORDINARY, *(around.replace("{}", secret) for around, secret in SECRETS)),
    ),
    "document": (
        document,
        texts(*(case["text"] for case in vectors("notes")), *[json.dumps(STATE), PRINTOUT] * 8),
    ),
    "operations": (applied, operations),
}


# What long runs have found, so that every run holds it.
FOUND = {
    "relay": ["127.0.\u0663.1", "http://[:1]", "\ufeffrelay.example.org\x85"],
    "code": ["b\xfccher.example/abcdefgh", "https://relay.ex\u200bample.org\n/abcdefgh"],
    "secrets": ["http://me:passworD@host/db", "Uid=a;Pwd=\u3000s3cretPw9;"],
    "document": ["# Fix\ufeff\u2028## Next steps\u2028- [ ] Patch\n\x0c"],
}


def answer(parse, text):
    try:
        return {"value": parse(text)}
    except Refusal as refusal:
        return {"refused": refusal.reason}


@pytest.mark.parametrize("name", PARSERS)
def test_both_give_the_same_answer(name, tmp_path):
    parse, make = PARSERS[name]
    inputs = [make(random.Random(seed)) for seed in range(COUNT)] + FOUND.get(name, [])
    (file := tmp_path / "inputs.json").write_text(json.dumps([[name, text] for text in inputs]))
    done = deno("run", "--no-check", "--allow-read", "tests/answers.ts", file)
    assert done.returncode == 0, done.stderr
    ours = [answer(parse, text) for text in inputs]
    assert sum("value" in each for each in ours) > COUNT // 10
    answers = zip(inputs, ours, json.loads(done.stdout), strict=True)
    differing = [(text, one, other) for text, one, other in answers if one != other]
    assert sorted(differing, key=lambda each: len(each[0]))[:5] == []
