import { deepStrictEqual as equal, ok } from "node:assert";
import { changesBetween } from "../src/core/diff.ts";
import { merge } from "../src/core/merge.ts";
import { applyOperations } from "../src/core/operations.ts";
import { rebased } from "../src/core/rebasing.ts";
import { type Json, same } from "../src/core/text.ts";
import { UndoHistory } from "../src/ui/undo.ts";
import { property, runVectors } from "./support.ts";

function run({ base, mine, theirs, operations, choose = "mine" }: Json) {
  if (!operations) return merge(base, mine, theirs, () => choose);
  const { applied, unanswered } = rebased(base, applyOperations(base, operations), theirs);
  return { state: applied.state, overlaps: unanswered };
}

// tests/page/test_same_merge.py gives a file of Python's answers.
if (Deno.args.length) {
  for (const each of JSON.parse(Deno.readTextFileSync(Deno.args[0]))) {
    Deno.test(`as in Python: ${each.name}`, () => equal(run(each), each.expect));
  }
} else runVectors("merge", run);

const EDITABLE = ["constraints", "summary", "tasks", "decisions"];

property("a change that only one side made survives, whatever is chosen", (chance) => {
  const base = chance.state();
  const [mine, theirs] = [chance.edited(base, EDITABLE), chance.edited(base, EDITABLE)];
  const { state } = merge(base, mine, theirs, () => chance.pick(["mine", "theirs"] as const));
  for (const [one, other] of [[mine, theirs], [theirs, mine]]) {
    const others = changesBetween(base, other);
    const kept = changesBetween(base, state);
    for (const change of changesBetween(base, one)) {
      if (others.some(({ section, id }) => section === change.section && id === change.id)) {
        continue;
      }
      // An order can lose its meaning when the other side removes an item.
      ok(change.change === "reordered" || kept.some((each) => same(each, change)));
    }
  }
});

property("undo takes back what was typed, and keeps what others wrote", (chance) => {
  const [history, start] = [new UndoHistory(), "First line\nMiddle\nLast line"];
  let [text, others] = [start, start];
  for (const letter of " and some more words") {
    const next = text.replace("\nLast", `${letter}\nLast`);
    history.typed(text, next, { inputType: "insertText", data: letter } as InputEvent);
    text = next;
    const theirs = chance.pick([(old: string) => `New ${old}`, (old: string) => `${old} more`]);
    if (!chance.below(4)) [text, others] = [theirs(text), theirs(others)];
  }
  const typed = text;
  for (const [way, end] of [["undo", others], ["redo", typed]] as const) {
    for (let step; (step = history.step(way, text));) text = step.text;
    equal(text, end);
  }
});
