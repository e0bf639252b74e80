/** A Markdown note as state: kept whole, with what it plainly lists copied into fields. */

import { SHORTEST_SUMMARY } from "spec/constants/notes.ts";
import rules from "spec/notes.json" with { type: "json" };
import { type Block, isList, levelOf, parse, words } from "./blocks.ts";
import type { Imported } from "./imports.ts";
import { scan } from "./note-items.ts";
import { current } from "./note-logs.ts";
import { labelled, leadingTopic, LISTS, topic, unbracketed } from "./note-topics.ts";
import { STATE_SCHEMA } from "./spec.ts";
import { type Json, lengthOf, same, sliceOf } from "./text.ts";

const MAX_ITEM_CHARS: number = STATE_SCHEMA.properties.objective.maxLength;
const MAX_ITEMS: number = STATE_SCHEMA.properties.tasks.maxItems;

const BOLD = /^\*\*([^*]+)\*\*$/;
// As "**Date:** Monday", which is about the note and not the work.
const FACT = /^(?:\*\*[^*]{1,40}([:：]\*\*|\*\*[:：])|[^ :：]{1,20}( [^ :：]{1,20})?(: |：))/u;

export function readNote(text: string): Imported {
  // Too long to be worth parsing; the state's own check says so.
  if (lengthOf(text) > STATE_SCHEMA.properties.markdown.maxLength) {
    return { state: { markdown: text } };
  }
  const parsed = parse(text);
  const { blocks, remark } = current(parsed.blocks);
  const title = titleOf(blocks);
  const objective = objectiveOf(parsed.title || (title ? words(title) : ""), blocks);
  const { lists, clipped } = fit(scan(blocks, title));
  const hasLists = Object.keys(lists).length > 0;
  const state: Json = { objective: clip(objective), markdown: text, ...lists };
  const summary = labelledSummary(blocks) || hasLists && title && introduction(blocks, title);
  if (summary) state.summary = clip(summary);
  const remarks = [...clipped].sort().map((name) =>
    `The note's ${name} pass the limits of that field, which holds only their start. ` +
    "The document holds all of them."
  );
  if (hasLists && remark) remarks.push(remark);
  if (hasLists && parsed.unmarked) remarks.push(rules.remarks.unmarked);
  if (parsed.cut) remarks.push(rules.remarks.cut);
  else if (!hasLists && blocks.some((each) => each !== title)) remarks.push(rules.remarks.noFields);
  return { state, remarks };
}

/** The items by section, within the limits, and the sections that those cut short. */
function fit(items: Iterable<[string, Json]>) {
  const [lists, clipped] = [{} as Record<string, Json[]>, new Set<string>()];
  const said = new Set<string>();
  for (const [name, item] of items) {
    const fitted = Object.fromEntries(Object.entries(item).map(([key, each]) => [key, clip(each)]));
    const kept = lists[name] ??= [];
    // Two phases can each have a task "Test", but a decision that is said twice is one.
    const key = name + JSON.stringify(fitted);
    if (name !== "tasks" && said.has(key)) continue;
    said.add(key);
    if (!same(fitted, item) || kept.length === MAX_ITEMS) clipped.add(name);
    if (kept.length < MAX_ITEMS) kept.push(fitted);
  }
  return { lists, clipped };
}

const clip = (text: string) =>
  lengthOf(text) <= MAX_ITEM_CHARS ? text : sliceOf(text, 0, MAX_ITEM_CHARS - 1) + "…";

function objectiveOf(title: string, blocks: Block[]): string {
  title = title.replace(BOLD, "$1").trim();
  const [about, rest] = labelled(title);
  if (title && !["untitled", "summary"].includes(topic(title))) {
    return about === "objective" ? rest : title;
  }
  for (const [index, block] of blocks.entries()) {
    const [stated, below] = [said(block, "objective"), blocks[index + 1]];
    if (stated) return stated;
    const labels = levelOf(block) && topic(words(block)) === "objective";
    if (labels && below?.type === "paragraph") return words(below);
  }
  return title;
}

/** What follows the label `wanted`, in a paragraph or in one of a list's items. */
function said(block: Block, wanted: string): string {
  const firsts = isList(block) ? block.children.map((node) => node.children[0]) : [block];
  return firsts.filter((each) => each?.type === "paragraph").map((each) => labelled(words(each)))
    .find(([about]) => about === wanted)?.[1] ?? "";
}

/** The first top heading, one that stands above all others, or the line that opens the note. */
function titleOf(blocks: Block[]): Block | undefined {
  const [first, ...others] = blocks.filter(({ type }) => type === "heading").map(levelOf);
  const aboveAll = others.length && others.every((level) => first < level) ? first : 1;
  return blocks.find((block) => {
    const level = levelOf(block);
    const opens = block === blocks[0] && level && !/[:：][*_]*$/.test(words(block));
    if (level !== 1 && level !== aboveAll && !opens) return false;
    const about = topic(unbracketed(words(block)));
    return !LISTS[about] && about !== "objective";
  });
}

/** Under the first heading or label such as "Current status". */
function labelledSummary(blocks: Block[]): string {
  let headings = 0;
  for (const [index, block] of blocks.entries()) {
    headings += Number(block.type === "heading");
    // Further down, a line with that label is about one part of the work.
    const stated = headings <= 1 ? said(block, "summary") : "";
    if (lengthOf(stated) >= SHORTEST_SUMMARY) return stated;
    if (!levelOf(block) || leadingTopic(words(block)) !== "summary") continue;
    const below = [...untilHeading(blocks, index)].map(prose).join("\n\n").trim();
    if (below) return below;
  }
  return "";
}

/** The paragraphs between the title and the first list or heading. */
function introduction(blocks: Block[], title: Block): string {
  const paragraphs = [];
  for (const block of untilHeading(blocks, blocks.indexOf(title))) {
    if (isList(block) || levelOf(block)) break;
    if (!FACT.test(words(block)) && !labelled(words(block))[0]) paragraphs.push(words(block));
  }
  return paragraphs.join("\n\n");
}

function* untilHeading(blocks: Block[], index: number): Generator<Block> {
  while (++index < blocks.length) {
    const block = blocks[index];
    if (block.type === "heading" || levelOf(block) && leadingTopic(words(block))) return;
    if (block.type === "paragraph" || isList(block)) yield block;
  }
}

function prose(block: Block): string {
  if (!isList(block)) return words(block);
  return block.children.flatMap(({ children: [first] }) => first ? [`- ${words(first)}`] : [])
    .join("\n");
}
