"""Python and TypeScript fold seeded random events, sound and spoiled, to the same state."""

import copy
import json
import random

from msgspec import convert, to_builtins

from onward.core.space import fold, rule_edits
from onward.core.space.events import Rule
from tests.browser import deno
from tests.spaces.scenes import DEFAULTS, PACKET, RUN, TASK, Scene, key_of, outlook, rule

NAMES = ["Ada", "Bo", "Cy", "Atlas", "Muse", "Echo"]
PATHS = ["brand.md", "*.MD", "./src//*", "/etc/x", "..\\x", "*", "src/*o*.tsx", ".", "é/*"]
ODD = [None, True, -1, 0, 2.0, 1.5, "", "__proto__", "constructor", "😀" * 40, [], [0], {}]


def random_event(chance, number, time):
    def some(among):
        return chance.sample(among, chance.randint(0, 2))

    kind = chance.choice([*DEFAULTS, *["claim", "return", "decide"] * 3, "rules"])
    rules = [rule(chance.choice(["allow", "ask", "deny"]), files=some(PATHS)) for _ in range(2)]
    rules[0] |= {chance.choice(["from", "agent"]): chance.choice(NAMES)}
    to, deadline = chance.choice([*NAMES, "anyone"]), chance.choice([0, 0, time, time + 90_000])
    fields = {
        "ask": {"to": to, "deadline": deadline, "packet": PACKET | {"files": some(PATHS)}},
        "decide": {"verdict": chance.choice(["allow", "allow", "deny"]), "agents": some(NAMES)},
        "return": {"runs": some([RUN, RUN | {"exit": 1}, RUN | {"criteria": [1]}])},
        "verify": {"criteria": some([0, 1, 2]), "result": chance.randint(1, 2)},
        "reassign": {"to": to},
        "deadline": {"deadline": deadline},
        "rules": {"rules": rules},
    }.get(kind, {})
    step = {"task": TASK[:-1] + chance.choice("99a")} | DEFAULTS[kind] if kind in DEFAULTS else {}
    event = copy.deepcopy({"type": kind, "id": f"e{number}"} | step | fields)
    if chance.random() < 0.1:
        event["for"] = chance.choice(NAMES)
    if chance.random() < 0.15:
        spoiled = event.get("packet", event)
        spoiled[chance.choice([*spoiled, "toString"])] = chance.choice(ODD)
    return event


def random_case(seed):
    chance, scene = random.Random(seed), Scene("the cast").do("Atlas", "ask", to="anyone")
    for number in range(120):
        scene.wait(chance.choice([0, 0, 0, 1, 1, 30, 60]))
        key, origin = key_of(chance.choice(NAMES)).public, chance.choice(["human", "mcp"])
        signed = fold.Signed(scene.time, key, origin, random_event(chance, number, scene.time))
        scene.case["events"].append(signed._asdict() | {"outcome": fold.apply(scene.state, signed)})
        if number == 90:
            scene.remove("Ada", chance.choice(NAMES[1:]))
    state, seen = to_builtins(scene.state), outlook(scene.state, scene.time)
    return scene.case | {"name": f"seed {seed}", "state": state, "now": scene.time, "outlook": seen}


def test_both_languages_reach_the_same_state(tmp_path):
    cases = [random_case(seed) for seed in range(60)]
    taken = {e["event"]["type"] for case in cases for e in case["events"] if e["outcome"] == "ok"}
    assert taken >= set(DEFAULTS)
    (file := tmp_path / "cases.json").write_text(json.dumps(cases))
    done = deno("test", "--no-check", "--allow-read", "tests/spaces.test.ts", "--", file)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "60 passed" in done.stdout


def random_rule_cases(seed):
    chance, space = random.Random(seed), Scene("").state.space

    def some_rule():
        pieces = ["a", "B", ".", "*", "**", "/", "/", "\\", " ", "\n", "é"]
        files = ["".join(chance.choices(pieces, k=chance.randint(1, 4))) for _ in range(2)]
        fields = {"from": chance.choice(["", "", *NAMES]), "agent": chance.choice(["", "Muse"])}
        effect = chance.choice(["allow", "ask", "deny"])
        return rule(effect, files=files[: chance.randint(0, 2)], **fields)

    rules = [some_rule() for _ in range(6)]
    found = [each._asdict() for each in rule_edits.flaws(space, convert(rules, list[Rule]))]
    yield {"name": f"flaws {seed}", "rules": rules, "flaws": found}
    for typed in rules:
        stored = rule_edits.as_meant(convert(typed, Rule))
        files = {"stored": stored.files, "shown": rule_edits.as_shown(stored).files}
        yield {"name": f"typed {seed}", "typed": typed, **files, "fits": [], "misses": []}


def test_both_languages_read_typed_rules_alike(tmp_path):
    cases = [case for seed in range(100) for case in random_rule_cases(seed)]
    (file := tmp_path / "cases.json").write_text(json.dumps(cases))
    done = deno("test", "--no-check", "--allow-read", "tests/rules.test.ts", "--", file)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "700 passed" in done.stdout
