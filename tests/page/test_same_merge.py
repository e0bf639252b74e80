"""Python and TypeScript merge seeded random states alike, also when the steps run out."""

import json
import random

from onward.core.merge import merge
from tests.browser import deno


def edited(chance, rows, make, most=4):
    rows = list(rows)
    for _ in range(chance.randint(0, most)):
        at, to = (chance.randint(0, len(rows)) for _ in range(2))
        taken, rows[at : at + 1] = rows[at : at + 1], []
        if chance.random() < 0.3:
            rows[to:to] = taken
        else:
            rows[at:at] = chance.choice([[], [make()], [*taken, make()], [make(), make()]])
    return rows


def random_case(seed, size=12):
    chance = random.Random(seed)
    variety = chance.choice([2, 5, 100])

    def line():
        return chance.choice(["", "🧾\r", *map(str, range(variety))])

    def task():
        return {"id": f"t{chance.getrandbits(40)}", "title": line() + "\nx", "status": "todo"}

    def changed(item):
        more = [{"title": f"{line()}\n{line()}"}, {"status": line()}, {"due": None}, {"due": [1]}]
        return item | chance.choice([{}, {}, {}, *more])

    def state(rows, tasks):
        whole = {"markdown": "\n".join(rows), "tasks": tasks, "workspace": {"branch": line()}}
        return {name: value for name, value in whole.items() if value}

    rows, tasks = [line() for _ in range(size)], [task() for _ in range(6)]
    case = {"name": f"seed {seed}", "base": state(rows, tasks)}
    for side in "mine", "theirs":
        items = [changed(each) for each in edited(chance, tasks, task)]
        case[side] = state(edited(chance, rows, line, size // 3), items)
    case["choose"] = chance.choice(["mine", "theirs", "both"])
    merged = merge(case["base"], case["mine"], case["theirs"], lambda _: case["choose"])
    return case | {"expect": merged._asdict()}


def test_both_languages_give_the_same_answer(tmp_path):
    cases = [random_case(seed) for seed in range(600)]
    assert 25 < sum(not case["expect"]["overlaps"] for case in cases) < 550
    cases += [random_case(seed, size=6_000) for seed in range(600, 604)]
    (file := tmp_path / "cases.json").write_text(json.dumps(cases))
    only = "--filter=as in Python"
    done = deno("test", "--no-check", "--allow-read", only, "tests/merge.test.ts", "--", file)
    assert done.returncode == 0, done.stdout[-4_000:] + done.stderr
    assert f"{len(cases)} passed" in done.stdout
