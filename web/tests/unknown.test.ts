import { deepStrictEqual as equal, ok } from "node:assert";
import { changesBetween, revision } from "../src/core/diff.ts";
import { readDocument } from "../src/core/documents.ts";
import { makeExport } from "../src/core/exports.ts";
import { merge } from "../src/core/merge.ts";
import { applyOperations, newState } from "../src/core/operations.ts";
import { renderPrintout } from "../src/core/render.ts";
import { restored } from "../src/core/restoring.ts";
import { SECTIONS } from "../src/core/spec.ts";
import type { Json } from "../src/core/text.ts";
import { type Chance, property } from "./support.ts";

const EDITABLE = ["constraints", "summary", "tasks", "decisions"];
const NAMES = ["due", "mood", "__proto__", "constructor", "a b", "é"];

/** `state` as a newer release might write it. */
function newer(chance: Chance, state: Json): Json {
  const value = () => chance.pick([null, false, 0, "", [], {}, chance.text(), [{ a: [1.5] }]]);
  const more = () => Object.fromEntries(chance.some(2, () => [chance.pick(NAMES), value()]));
  const grown = Object.entries(state).map(([name, each]) => {
    const status = () => name === "tasks" && chance.below(2) ? { status: "cancelled" } : {};
    const kind = () => name === "constraints" && chance.below(2) ? { kind: "privacy" } : {};
    const item = (fields: Json) => ({ ...fields, ...more(), ...status(), ...kind() });
    const { shape } = SECTIONS[name];
    return [name, shape === "text" ? each : shape === "list" ? each.map(item) : item(each)];
  });
  return { ...Object.fromEntries(grown), ...more(), risks: value() };
}

/** The state that a contribution of `fresh` writes. */
function written(old: Json, fresh: Json): Json {
  const { operations, carried } = revision(old, fresh, "why");
  const { state } = applyOperations(old, operations);
  return carried ?? state;
}

property("unknown data comes back from either export", async (chance) => {
  // Markdown keeps no blank lines at a text's end.
  const { capture: _, ...plain } = JSON.parse(
    JSON.stringify(chance.state()),
    (_, value) => typeof value === "string" ? value.trimEnd() : value,
  );
  const state = newer(chance, plain);
  const json = JSON.stringify(makeExport([{ version: 1, state }], new Map()));
  for (const text of [json, renderPrintout({ seq: 1, seal: "0123abcd" }, state)]) {
    const imported = await readDocument(text);
    equal(newState(imported.state, imported.carried), state);
    ok(imported.remarks![0].includes("risks"));
  }
});

property("an edit leaves the unknown data of every item that stays", (chance) => {
  const base = newer(chance, chance.state());
  const next = written(base, chance.edited(base, EDITABLE));
  for (const { section, before, after } of changesBetween(base, next)) {
    ok(EDITABLE.includes(section));
    if (SECTIONS[section].shape !== "list" || !before || !after) continue;
    const blank = { [SECTIONS[section].primary]: "" };
    equal({ ...after as Json, ...blank }, { ...before as Json, ...blank });
  }
});

property("a merge keeps the unknown fields that the other side added", (chance) => {
  const base = chance.state();
  const [mine, theirs] = [chance.edited(base, EDITABLE), newer(chance, base)];
  const next = written(theirs, merge(base, mine, theirs).state);
  equal(next.risks, theirs.risks);
  for (const item of next.tasks ?? []) {
    const other = theirs.tasks?.find(({ id }: Json) => id === item.id) ?? {};
    for (const key of NAMES.filter((key) => Object.hasOwn(other, key))) {
      equal(item[key], other[key]);
    }
  }
});

property("restoring brings unknown data back, and removes none", (chance) => {
  const plain = chance.state();
  const grown = newer(chance, plain);
  equal(written(plain, restored(grown, plain)), grown);
  equal(written({ objective: "Emptied" }, restored(grown, { objective: "Emptied" })), grown);
  const back = written(grown, restored(plain, grown));
  // Only a value that took the place of a known one goes back.
  const known = { status: "", kind: "" };
  for (const { section, before, after } of changesBetween(grown, back)) {
    ok(["tasks", "constraints"].includes(section));
    equal({ ...after as Json, ...known }, { ...before as Json, ...known });
  }
});
