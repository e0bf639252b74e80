import { deepStrictEqual as equal, ok } from "node:assert";
import { changesBetween, operationsBetween } from "../src/core/diff.ts";
import { applyOperations } from "../src/core/operations.ts";
import { jsonSize, pageState } from "../src/core/paging.ts";
import { RULES } from "../src/core/schema.ts";
import { PAGE_TOOLS, SECTIONS, STATE_SCHEMA } from "../src/core/spec.ts";
import type { Json } from "../src/core/text.ts";
import { carried } from "../src/ui/caret.ts";
import { pieces } from "../src/ui/pieces.ts";
import { property, refusalOf } from "./support.ts";

const EDITABLE = ["constraints", "summary", "tasks", "decisions", "openQuestions", "markdown"];

property("the operations between two states turn one into the other", (chance) => {
  const before = chance.state();
  for (const after of [chance.edited(before, EDITABLE), chance.state()]) {
    const { state } = applyOperations(before, operationsBetween(before, after, "why"));
    // An item with a new id and an old text continues the old item.
    const bare = (each: Json) => JSON.parse(JSON.stringify(each, (k, v) => k === "id" ? 0 : v));
    equal(bare(state), bare(after));
  }
  equal(changesBetween(before, structuredClone(before)), []);
});

property("refused operations leave the state as it was", async (chance) => {
  const state = chance.state();
  const copy = structuredClone(state);
  const good = operationsBetween(state, chance.edited(state, EDITABLE), "why");
  const bad = { op: "remove_task", value: "none such" };
  equal((await refusalOf(() => applyOperations(state, [...good, bad]))).problems.length, 1);
  equal(state, copy);
});

property("pages keep to their budget and join to the whole state", (chance) => {
  const [state, budget] = [chance.state(120), 400 + chance.below(1_500)];
  const joined: Json = {};
  for (let position: number | null = 0; position !== null;) {
    const { sections, next }: Json = pageState(state, Object.keys(SECTIONS), position, budget);
    ok(jsonSize(sections) <= budget + 2);
    for (const [name, value] of Object.entries<Json>(sections)) {
      const { shape } = SECTIONS[name];
      if (shape === "text") joined[name] = (joined[name] ?? "") + value;
      for (const part of shape === "list" ? value as Json[] : shape === "record" ? [value] : []) {
        const list = shape === "list" && (joined[name] ??= []);
        if (list && list.at(-1)?.id !== part.id) list.push({});
        const whole = list ? list.at(-1) : joined[name] ??= {};
        for (const key in part) whole[key] = (key === "id" ? "" : whole[key] ?? "") + part[key];
      }
    }
    position = next;
  }
  equal(joined, state);
}, 40);

property("a caret stays by its word when the text changes on both sides", (chance) => {
  const text = (middle: string) => `${chance.text(20)} ${middle} ${chance.text(20)}`;
  const middle = "and here is the word HERE where they are typing now";
  const [before, after] = [text(middle), text(middle)];
  equal(carried(before, after, before.indexOf("HERE") + 2), after.indexOf("HERE") + 2);
});

property("a document's pieces join to it, and none ends inside code", (chance) => {
  const blocks = ["words ".repeat(200), `~~~\n${"code\n\n".repeat(300)}~~~`, "# Title", "- item"];
  const text = chance.some(40, () => chance.pick(blocks)).join("\n\n");
  equal([...pieces(text)].join(""), text);
  for (const piece of pieces(text)) equal(piece.split("~~~").length % 2, 1);
}, 30);

Deno.test("the validator knows every keyword that the schemas use", () => {
  const structure = ["properties", "items", "required", "additionalProperties"];
  const known = [...Object.keys(RULES), ...structure, "description", "title", "default", "$schema"];
  const check = (schema: Json) => {
    equal(Object.keys(schema).filter((keyword) => !known.includes(keyword)), []);
    [...Object.values<Json>(schema.properties ?? {}), schema.items].forEach((s) => s && check(s));
  };
  [STATE_SCHEMA, ...PAGE_TOOLS.map((tool) => tool.inputSchema)].forEach(check);
});
