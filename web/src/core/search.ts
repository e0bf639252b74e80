/**
 * The passages of a handoff that best match some words, in any script. Words match inside text,
 * since Chinese, Japanese and Thai put no spaces between them, and code joins them.
 */

import { BOOKKEEPING, UNSPACED } from "spec/constants/page.ts";
import { MAX_QUERY_CHARS, PASSAGE_CHARS } from "spec/constants/reading.ts";
import { type Said, speaker, textOf } from "./conversation.ts";
import { agentsOf, hopLabel } from "./hops.ts";
import { split } from "./passages.ts";
import { Refusal } from "./refusal.ts";
import { SECTIONS } from "./spec.ts";
import { asText } from "./state.ts";
import { first, strip, wordsOf } from "./strings.ts";
import { isEmpty, type Json, lengthOf } from "./text.ts";
import { folded } from "./words.ts";

/** `at` is its entry's place in the conversation, if it is from there. */
export interface Passage {
  where: string;
  text: string;
  at?: number;
}

/** Each passage of a handoff with its folded text, ready for any number of searches. */
export type Index = { passage: Passage; plain: string }[];

export function indexOf(state: Json, entries: Said[], attachments: Map<string, string>): Index {
  return [...texts(state, entries, attachments)].flatMap((whole) =>
    split(whole.text, PASSAGE_CHARS)
      .map((text) => ({ passage: { ...whole, text }, plain: folded(text) }))
  );
}

/** Every passage that matches, best first. Of equals, the later wins. */
export function search(index: Index, query: string): Passage[] {
  const terms = [...termsOf(query)];
  const patterns = terms.map(([text]) => patternOf(text));
  const byText = new Map<string, { passage: Passage; counts: number[] }>();
  for (const { passage, plain } of index) {
    const counts = patterns.map((pattern) => plain.match(pattern)?.length ?? 0);
    if (counts.some(Boolean) && !byText.has(passage.text)) {
      byText.set(passage.text, { passage, counts });
    }
  }
  const found = [...byText.values()];
  const worth = terms.map(([, weight], at) =>
    weight * Math.log(1 + index.length / (1 + found.filter(({ counts }) => counts[at]).length))
  );
  const scored = found.map(({ passage, counts }) => {
    // One more of the words counts for more than one word again and again.
    const size = lengthOf(passage.text) / PASSAGE_CHARS;
    const each = counts.map((n, at) => n && worth[at] * (1 + 0.3 * n / (n + 1 + size)));
    return { passage, score: each.reduce((sum, part) => sum + part) };
  });
  return scored.sort((a, b) => a.score - b.score).reverse().map(({ passage }) => passage);
}

/** `text` in runs, of which every second one matches the query. */
export function marked(text: string, query: string): string[] {
  const letters = text.match(/\P{M}\p{M}*|\p{M}+/gu) ?? [];
  const plain = letters.map(folded);
  const owners = plain.flatMap((each, at) => Array<number>(each.length).fill(at));
  const hits = new Set<number>();
  for (const term of termsOf(query).keys()) {
    for (const { index } of plain.join("").matchAll(patternOf(term))) {
      owners.slice(index, index + term.length).forEach((at) => hits.add(at));
    }
  }
  const runs = [""];
  for (const [at, letter] of letters.entries()) {
    if (hits.has(at) !== (runs.length % 2 === 0)) runs.push("");
    runs[runs.length - 1] += letter;
  }
  return runs;
}

/** What to look for, and the weight of each. */
function termsOf(query: string): Map<string, number> {
  if (!strip(query) || lengthOf(query) > MAX_QUERY_CHARS) {
    throw new Refusal(
      "invalid_input",
      `Give words to search for, in at most ${MAX_QUERY_CHARS} characters.`,
    );
  }
  const words = wordsOf(folded(query)).map((word) => bare(word) || word);
  const weights = new Map([[words.join(" "), 1]]);
  const offer = (text: string, weight: number) => weights.set(text, weights.get(text) ?? weight);
  for (const word of words) {
    weights.set(word, 1);
    for (const piece of wordsOf(word.replace(UNSPACED, " "))) offer(bare(piece), 1);
    // Such a run can be a whole sentence, so its pairs of characters stand in for its words.
    for (const run of word.match(UNSPACED) ?? []) {
      for (let at = 0; at < run.length - 1; at++) {
        offer(run.slice(at, at + 2), 1 / (run.length - 1));
      }
    }
  }
  weights.delete("");
  return weights;
}

/** Without the quotes and punctuation around it. */
const bare = (word: string) => word.replace(/^[\p{P}`]+|[\p{P}`]+$/gu, "");

function patternOf(term: string): RegExp {
  // Inside other words, so few letters match nearly everything.
  const start = /^[a-z0-9]{1,3}$/.test(term) ? "(?<![a-z0-9])" : "";
  return new RegExp(start + term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "g");
}

function* texts(state: Json, entries: Said[], files: Map<string, string>): Generator<Passage> {
  const agents = agentsOf(state);
  for (const [at, entry] of entries.entries()) {
    yield { where: `${speaker(entry)}, ${hopLabel(entry.hop, agents)}`, text: textOf(entry), at };
  }
  for (const { name, title, shape } of Object.values(SECTIONS)) {
    if (isEmpty(state[name])) continue;
    for (const each of shape === "list" ? state[name] : [state[name]]) {
      yield { where: title, text: shape === "text" ? each : fieldsOf(each) };
    }
  }
  for (const [name, text] of files) {
    yield { where: `Attachment ${first(wordsOf(name).join(" "), 120)}`, text };
  }
}

const UNSEARCHED = [...BOOKKEEPING, "kind", "status", "change", "hop"];

const fieldsOf = (item: Json) =>
  Object.keys(item).filter((key) => !UNSEARCHED.includes(key)).map((key) => asText(item[key]))
    .join("\n");
