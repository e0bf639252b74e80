import { LEVELS } from "spec/constants/page.ts";
import noteRules from "spec/notes.json" with { type: "json" };
import { deepStrictEqual as equal } from "node:assert";
import { toHex } from "../src/core/bytes.ts";
import { changesBetween, inBrief, operationsBetween } from "../src/core/diff.ts";
import { readDocument } from "../src/core/documents.ts";
import { Keys } from "../src/core/keys.ts";
import { parseLink, urlOf } from "../src/core/links.ts";
import { readNote } from "../src/core/notes.ts";
import { applyOperations, checkedState } from "../src/core/operations.ts";
import { pageState } from "../src/core/paging.ts";
import { Refusal } from "../src/core/refusal.ts";
import { renderPrintout, renderState } from "../src/core/render.ts";
import { only } from "../src/core/text.ts";
import { unknownNames } from "../src/core/unknown.ts";
import { runVectors } from "./support.ts";

runVectors("keys", async ({ secret }) => {
  const keys = await Keys.fromText(secret);
  if (!keys) throw new Refusal("invalid", "");
  const tokens = await Promise.all(LEVELS.map(async (level) => [level, await keys.token(level)]));
  return {
    edit: keys.text("edit"),
    view: keys.text("view"),
    id: keys.id,
    writeKey: toHex(keys.writeKey.publicKey),
    contentKey: toHex(keys.contentKey),
    tokens: Object.fromEntries(tokens),
  };
});

runVectors("links", async ({ text }) => ({ url: urlOf(await parseLink(text)) }));

runVectors(
  "operations",
  (given) => ({ state: applyOperations(given.state, given.operations).state }),
);

runVectors("diff", ({ old, new: fresh, reason }) => {
  const operations = operationsBetween(old, fresh, reason);
  equal(applyOperations(old, operations).state, fresh);
  return { changes: changesBetween(old, fresh), operations };
});

runVectors("unknown", async ({ state, carried, old }) => {
  const kept = checkedState(state, carried);
  const markdown = renderState(kept);
  const again = await readDocument(renderPrintout({ seq: 1, seal: "0123abcd" }, kept));
  equal(checkedState(again.state, again.carried), kept);
  const changes = changesBetween(old, kept);
  return { state: kept, names: unknownNames(kept), markdown, changes: changes.map(inBrief) };
});

runVectors("paging", ({ state, sections, budget }) => {
  const pages = [];
  for (let position: number | null = 0; position !== null; position = pages.at(-1)!.next) {
    pages.push(pageState(state, sections, position, budget));
  }
  return { pages };
});

runVectors("notes", ({ text, expect }) => {
  const { state: given, remarks = [] } = readNote(text);
  const state = checkedState(given);
  equal(state.markdown, text);
  const fields = only(state, (name) => name !== "markdown");
  const named = Object.entries(noteRules.remarks).filter(([, each]) => remarks.includes(each));
  return expect.remarks ? { fields, remarks: named.map(([name]) => name) } : { fields };
});
