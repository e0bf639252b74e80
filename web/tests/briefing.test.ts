/** The briefing, search and printouts equal Python's. An argument names a file of further cases. */

import { BEST } from "spec/constants/reading.ts";
import { deepStrictEqual as equal, throws } from "node:assert";
import { briefing } from "../src/core/briefing/brief.ts";
import { sha256Hex, utf8 } from "../src/core/bytes.ts";
import { decodeConversation, renderConversation } from "../src/core/conversation.ts";
import { overview, stopped } from "../src/core/overview.ts";
import { renderState } from "../src/core/render.ts";
import { indexOf, marked, search } from "../src/core/search.ts";
import { type Json, lengthOf } from "../src/core/text.ts";
import { runVectors, vectors } from "./support.ts";

const [file] = Deno.args;
const cases: Json[] = file ? JSON.parse(Deno.readTextFileSync(file)) : vectors("briefing");

for (const { name, state, parts, facts, whole, expect } of cases) {
  Deno.test(`briefing: ${name}`, async () => {
    const pinned = (text: string) =>
      whole || lengthOf(text) <= 1_600 ? text : sha256Hex(utf8(text));
    const entries = decodeConversation(parts.map(utf8));
    for (const [budget, text] of Object.entries(expect.briefings)) {
      equal(await pinned(briefing(state, entries, Number(budget), facts)), text);
    }
    const index = indexOf(state, entries, new Map());
    for (const [query, text] of Object.entries(expect.found)) {
      const found = search(index, query);
      const best = found.slice(0, BEST).map(({ where, text }) => `${where}: ${text}`);
      equal(await pinned(`${found.length}\n${best.join("\n")}`), text);
    }
    equal(await pinned(renderConversation(state, entries)), expect.conversation);
    equal(await pinned(renderState(state)), expect.printout);
    equal(stopped(state, 500), expect.stopped);
    equal(state.requests ? overview(state, 500) : null, expect.overview);
  });
}

if (!file) {
  runVectors("conversation", ({ state, parts, query }) => {
    const found = search(indexOf(state, decodeConversation(parts.map(utf8)), new Map()), query);
    return found.slice(0, BEST).map(({ where, text }) => ({ where, text }));
  });

  Deno.test("a match is marked in the text as it was written", () => {
    equal(marked("Die Straße, cafe\u0301 🧾", "STRASSE café"), [
      "Die ",
      "Straße",
      ", ",
      "cafe\u0301",
      " 🧾",
    ]);
    equal(marked("a.*b axb", "a.*b"), ["", "a.*b", " axb"]);
    throws(() => marked("text", " "), { reason: "invalid_input" });
  });
}
