/** A note's lists as items of the state's sections. */

import { CODE_LINES, SECOND_FIELD } from "spec/constants/notes.ts";
import rules from "spec/notes.json" with { type: "json" };
import { type Block, isList, levelOf, words } from "./blocks.ts";
import { dates } from "./note-logs.ts";
import { labelled, leadingTopic, LISTS, type Meaning, topic, unbracketed } from "./note-topics.ts";
import { SECTIONS } from "./spec.ts";
import type { Json } from "./text.ts";

type Items = Generator<[string, Json]>;

const BOX = /^(?:\[([ xX~/-]?)\](?:\s+|(?<=\[[ xX]\])(?=[\p{L}\p{N}_]))|([✅☑☒✔✓☐⬜])\ufe0f?\s*)/u;
const BOXES: Json = Object.fromEntries([
  ...[..."xX✅☑☒✔✓"].map((mark) => [mark, "done"]),
  ...[..."~/"].map((mark) => [mark, "in_progress"]),
]);
const STATED = /(?:\((in[ _]progress|blocked|done)\)|✅)\.?$/i;
const LEAD = /^\*\*([^*]{1,300}?)(?:[:：]\*\*|\*\*(?: ?[:：]| [—–-]{1,2} )) ?(.+)$/su;
const WHY = / (?:[—–-] )?(?:\*\*)?(?:Rationale|Reason|Why)[a-z ]{0,20}(?::\*\*|\*\*:|:) /;
const KIND = /^`(must|must_not|budget|deadline|legal|technical)` (.+)$/s;
// What is struck out no longer holds.
const NOTHING = /^(?:(none|n\/a|nothing)( yet| so far)?\.?|~~[^~]+~~(\s*[(—–-].*)?)$/is;

export function* scan(blocks: Block[], title: Block | undefined): Items {
  let above: [number, Meaning][] = [];
  // Under a heading about something else, "Tasks: ..." more likely describes than lists.
  let atTop = true;
  for (const block of blocks) {
    const level = levelOf(block);
    if (isList(block)) yield* itemsOf(block, above.at(-1)?.[1], atTop);
    else if (level) {
      above = above.filter(([each]) => each < level);
      above.push([level, meaningOf(words(block), above.at(-1)?.[1])]);
      if (block.type === "heading") atTop = block === title || dates(words(block)).length > 0;
    } else if (atTop && block.type === "paragraph") yield* oneItem(words(block), []);
  }
}

function meaningOf(title: string, inherited: Meaning): Meaning {
  const status = topic(unbracketed(title));
  if (inherited?.[0] === "tasks" && rules.stages.includes(status)) return ["tasks", { status }];
  const about = leadingTopic(title);
  return ["aside", "why", "offer"].includes(about) ? undefined : LISTS[about] ?? inherited;
}

/** As in "**Next step:** patch it". */
function* oneItem(text: string, below: string[]): Items {
  const [about, rest] = labelled(text);
  if (LISTS[about] && /^[^\p{L}\p{N}_]*[\p{L}_]/u.test(rest)) {
    yield* item(LISTS[about], rest, "", below);
  }
}

const opening = ({ children: [first] }: Block) => first?.type === "paragraph" ? words(first) : "";

function* itemsOf(list: Block, meaning: Meaning, atTop = false): Items {
  for (const node of meaning && SECOND_FIELD[meaning[0]] ? withReasons(list) : list.children) {
    const first = opening(node);
    const box = BOX.exec(first);
    const [text, mark] = box ? [first.slice(box[0].length), box[1] || box[2] || " "] : [first, ""];
    const nested = node.children.filter(isList);
    const inTasks = !meaning || meaning[0] === "tasks";
    // In an outline, an item is the heading of those under it.
    if (nested.length && inTasks && !box && text.length <= 30) {
      const about = topic(text);
      if (
        LISTS[about] || meaning && rules.stages.includes(about) && text.split(/\s+/).length <= 2
      ) {
        for (const inner of nested) yield* itemsOf(inner, meaningOf(text, meaning));
        continue;
      }
    }
    const below = paragraphs(node, inTasks).slice(1);
    // Outside a list of tasks a tick is often decoration, so only a checkbox counts there.
    if (meaning || box && !box[2]) yield* item(meaning, text, mark, below);
    else if (atTop) yield* oneItem(text, below);
    if (inTasks) { for (const inner of nested) yield* itemsOf(inner, undefined); }
  }
}

/** Its items, of which one that is labelled "Why" goes under the one before it. */
function withReasons(list: Block): Block[] {
  const nodes: Block[] = [];
  for (const node of list.children) {
    if (nodes.length && labelled(opening(node))[0] === "why") nodes.at(-1)!.children.push(node);
    else nodes.push({ ...node, children: [...node.children] });
  }
  return nodes;
}

function* item(meaning: Meaning, text: string, mark: string, below: string[]): Items {
  const [section, fields] = meaning ?? ["tasks", {}];
  const name = mark === " " && SECOND_FIELD[section] ? "tasks" : section;
  // A cancelled item, or a question that is ticked off.
  const over = mark === "-" || name === "openQuestions" && BOXES[mark] === "done";
  if (!text || over || NOTHING.test(text)) return;
  const own = name === "tasks" ? task(text, mark, below) : explained(name, text, below);
  yield [name, { ...fields, ...own }];
}

function task(text: string, mark: string, below: string[]): Json {
  const [stated, title] = [STATED.exec(text), [text, ...below].join("\n- ")];
  const status = BOXES[mark] ??
    (stated ? (stated[1] ?? "done").toLowerCase().replace(" ", "_") : mark && "todo");
  return status ? { title, status } : { title };
}

function explained(name: string, text: string, below: string[]): Json {
  const { primary } = SECTIONS[name];
  const kind = name === "constraints" && KIND.exec(text);
  if (kind) return { kind: kind[1], [primary]: [kind[2], ...below].join("\n- ") };
  if (!SECOND_FIELD[name]) return { [primary]: [text, ...below].join("\n- ") };
  text = unlabelled(text, name, "tried");
  const why = WHY.exec(text);
  const [lead, ...rest] = LEAD.exec(text)?.slice(1) ??
    (why ? [text.slice(0, why.index), text.slice(why.index + why[0].length)] : [text]);
  const reasons = [...rest, ...below].map((each) => unlabelled(each, "why"));
  return { [primary]: lead, [SECOND_FIELD[name]]: reasons.join("\n") };
}

function unlabelled(text: string, ...topics: string[]): string {
  const [about, rest] = labelled(text);
  return topics.includes(about) ? rest : text;
}

/** All that it says. Within a task, a checkbox is a task of its own. */
function paragraphs(block: Block, ofTask: boolean): string[] {
  if (block.type === "paragraph") return [words(block)];
  if (block.type === "fence") {
    const lines = block.content.split("\n").map((line) => line.trim()).filter(Boolean);
    const short = lines.length <= CODE_LINES && !block.content.includes("`");
    return short ? lines.map((line) => `\`${line}\``) : ["(see the code in the document)"];
  }
  return block.children.flatMap((each) => {
    const box = ofTask && BOX.exec(opening(each));
    return box && !box[2] ? [] : paragraphs(each, ofTask);
  });
}
