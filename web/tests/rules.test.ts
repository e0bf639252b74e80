import { deepStrictEqual as equal } from "node:assert";
import type { Json } from "../src/core/text.ts";
import type { Rule, Task } from "../src/spaces/core/events.ts";
import { apply, emptyState } from "../src/spaces/core/fold.ts";
import * as members from "../src/spaces/core/members.ts";
import { asMeant, asShown, flaws, letThrough } from "../src/spaces/core/rule-edits.ts";
import { ruling } from "../src/spaces/core/rules.ts";
import { vectors } from "./support.ts";

// tests/page/test_same_fold.py names a file of random cases that Python has answered.
const [file] = Deno.args;
const CASES: Json[] = file ? JSON.parse(Deno.readTextFileSync(file)) : vectors("rules");
const CAST = vectors("spaces").find(({ name }) => name === "the cast")!.events;

function folded(events: Json[] = []) {
  const state = emptyState();
  for (const each of [...CAST, ...events]) equal(apply(state, each), "ok");
  return { space: state.space!, tasks: [...state.tasks.values()] };
}

function fits(rule: Rule, name: string): boolean {
  const { space } = folded();
  const after = members.rules(space, members.named(space, "Bo")!, { rules: [rule] });
  const task = { owner: "Ada", decisions: [], packet: { deliverable: "", files: [name] } };
  return ruling(after, task as unknown as Task, members.named(after, "Muse")!) === rule.effect;
}

const RUNS: Record<string, (given: Json) => void> = {
  typed(given) {
    const rule = asMeant(given.typed);
    equal([rule.files, asShown(rule).files], [given.stored, given.shown]);
    equal([...given.fits, ...given.misses].filter((name) => fits(rule, name)), given.fits);
  },
  flaws: (given) => equal(flaws(folded().space, given.rules), given.flaws),
  change(given) {
    const { space, tasks } = folded(given.events);
    const found = letThrough(space, tasks, "Bo", given.change);
    equal(Object.fromEntries(found.map(({ task, names }) => [task.id, names])), given.letsThrough);
  },
  typedName: (given) => equal(members.tidy(given.typedName), given.tidy),
};

for (const each of CASES) {
  const kind = Object.keys(RUNS).find((name) => name in each)!;
  Deno.test(each.name, () => RUNS[kind](each));
}
