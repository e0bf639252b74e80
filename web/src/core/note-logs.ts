/** A note that is a log: an entry for each day or session, of which only the newest is current. */

import { MONTHS, REPLACED } from "spec/constants/notes.ts";
import rules from "spec/notes.json" with { type: "json" };
import { type Block, isList, levelOf, words } from "./blocks.ts";
import { labelled, leadingTopic } from "./note-topics.ts";
import { sliceOf } from "./text.ts";

const DATES = rules.dates.map(([pattern, ...orders]) => ({ pattern: new RegExp(pattern), orders }));
const SUPERSEDED = new RegExp(rules.superseded);

const opening = (text: string) => sliceOf(text, 0, 200).toLowerCase();
const numberOf = (part = "0") => /^\d/.test(part) ? Number(part) : MONTHS.indexOf(part) / 4 + 1;

/** Its date as text that sorts, for each possible reading. */
export function dates(title: string): string[] {
  for (const { pattern, orders } of DATES) {
    const found = pattern.exec(opening(title));
    if (!found) continue;
    return orders.map((order) => [...order].map((group) => numberOf(found[Number(group)])))
      .filter(([, month = 0]) => month <= 12)
      .map((each) => each.map((number) => String(number).padStart(4, "0")).join(""));
  }
  return [];
}

/** The blocks that still hold, newest entry first, and what to say about the rest. */
export function current(blocks: Block[]): { blocks: Block[]; remark?: string } {
  const dated = [...blocks.keys()]
    .filter((n) => blocks[n].type === "heading" && dates(words(blocks[n])).length);
  // A title may carry a date too, so the entries are the highest headings that recur.
  const starts = [1, 2, 3, 4, 5, 6].map((each) => dated.filter((n) => levelOf(blocks[n]) === each))
    .find((found) => found.length > 1);
  if (!starts) return { blocks };
  const level = levelOf(blocks[starts[0]]);
  const edges = [...blocks.keys()].filter((n) => (levelOf(blocks[n]) || 8) <= level);
  const ends = new Map(edges.map((edge, i) => [edge, edges[i + 1] ?? blocks.length]));
  const [first, last] = [starts[0], starts.at(-1)!].map((n) => dates(words(blocks[n])));
  const rising = first[0] < last[0] && first.at(-1)! < last.at(-1)!;
  const falling = first[0] > last[0] && first.at(-1)! > last.at(-1)!;
  const seen = new Set<string>();
  const kept: Block[][] = [];
  let [at, plans] = [0, 0];
  for (const [i, start] of (rising ? starts.toReversed() : starts).entries()) {
    if (!rising && !falling) seen.clear();
    kept.push(blocks.slice(at, starts[i]), holding(blocks.slice(start, ends.get(start)), seen));
    plans += Number(seen.has("tasks"));
    at = ends.get(starts[i])!;
  }
  const all = [...kept, blocks.slice(at)].flat();
  if (!rising && !falling && plans > 1) return { blocks: all, remark: rules.remarks.unordered };
  // Dated lists of which none replaces another are a schedule, and keep their order.
  return all.length < blocks.length ? { blocks: all, remark: rules.remarks.passed } : { blocks };
}

/** Adds to `seen` the topics that the entry covers. */
function holding(entry: Block[], seen: Set<string>): Block[] {
  const says = (block: Block) => !isList(block) && SUPERSEDED.test(opening(words(block)));
  if (entry.slice(0, 4).some(says)) return [];
  const [newer, kept] = [new Set(seen), entry.slice(0, 1)];
  let skipping = 0;
  for (const block of entry.slice(1)) {
    const level = levelOf(block);
    const about = level ? leadingTopic(words(block)) : labelled(words(block))[0];
    if (level && level <= skipping) skipping = 0;
    if (REPLACED.includes(about)) seen.add(about);
    if (newer.has(about) && !skipping) skipping = level;
    else if (!skipping) kept.push(block);
  }
  return kept;
}
