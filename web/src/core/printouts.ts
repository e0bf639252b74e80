/** The Markdown that the page and `onward export` write, edited or not, as state again. */

import { DERIVED, NEWER, TAGS } from "spec/constants/page.ts";
import { PARTIAL } from "spec/constants/notes.ts";
import { carriedRemarks, type Imported } from "./imports.ts";
import { Refusal } from "./refusal.ts";
import { BASES, END, HEADING, START } from "./render.ts";
import { checked } from "./schema.ts";
import { type Section, SECTIONS, STATE_SCHEMA } from "./spec.ts";
import { sectionSchema } from "./state.ts";
import { capitalized, decodeJson, excerpt, isObject, type Json, only } from "./text.ts";
import { unknownSections } from "./unknown.ts";

const TITLE = /^\s*# Handoff, version \d+(?: of \d+|, seal [0-9a-f]{8})[ \t]*\r?\n/;
const DOCUMENT = /(?<![^\n])## Document[ \t]*(?:\r?\n){1,2}/;
const NEWER_LINE = new RegExp(`${START}${NEWER}: (\\{[^\\n]*\\}) *$`);
const MARKS = new RegExp(
  `(?:^| )\\((?:(${
    [...BASES.values()].join("|")
  }), )?(?:hop \\d+, (?:[^(),]+, )?)?id ([a-z0-9]{2,16})\\) *$`,
);

/** Nothing if `text` is not one. */
export function readPrintout(text: string): Imported | undefined {
  const title = TITLE.exec(text)?.[0];
  if (!title) return undefined;
  const document = DOCUMENT.exec(text);
  let fields = text.slice(title.length, document?.index);
  if (title.endsWith("\r\n")) fields = fields.replaceAll("\r\n", "\n");
  const [facts, ...sections] = fields.split(new RegExp(START + HEADING + END));
  if (facts.includes(PARTIAL)) {
    throw new Refusal(
      "invalid_input",
      "This is only part of a handoff. Read it without --section.",
    );
  }
  const stray = facts.split("\n").find((line) => line.trim() && line[0] !== ">");
  if (stray) throw misplaced(stray, "is under no section's heading");
  let state: Json = document ? { markdown: text.slice(document.index + document[0].length) } : {};
  for (let at = 0; at < sections.length; at += 2) {
    if (sections[at] === NEWER) {
      state = { ...state, ...unknownSections(newerIn(sections[at + 1])) };
      continue;
    }
    const section = Object.values(SECTIONS).find(({ title }) => title === sections[at])!;
    const body = sections[at + 1].replace(/^\n+|(?<!\n)\n+$/g, "");
    if (section.name in state) throw misplaced(`## ${section.title}`, "is there twice");
    state[section.name] = section.shape === "text"
      ? body.replace(new RegExp(`${START}\\\\(?=\\\\*${HEADING}\\r?${END})`, "g"), "")
      : section.shape === "record"
      ? recordOf(section, bullets(body))
      : bullets(body).map((each) => itemOf(section, each));
  }
  const mark = `\n\n(${DERIVED})`;
  if (state.objective?.endsWith(mark)) {
    state.objective = state.objective.slice(0, -mark.length);
    state.capture = { ...state.capture, derivedObjective: state.objective };
  }
  const remark = "Markdown holds no attachments, so they are left out. The JSON export holds them.";
  const remarks = state.attachments?.length ? [remark] : [];
  state = only(state, (name) => name !== "attachments");
  const newer = carriedRemarks(state);
  return { state, remarks: [...remarks, ...newer], carried: newer.length > 0 };
}

function bullets(body: string): string[] {
  const [before, ...items] = body.split(/(?<![^\n])[-*] /);
  const stray = body.split("\n").find((line) => /^(?![-*] )[^ ]/.test(line)) ?? before.trim();
  if (stray) throw misplaced(stray, "is in a list, but is no item of it");
  return items.map((each) => each.replace(/(?<!\n)\n+$/, "").replaceAll("\n  ", "\n"));
}

/** The unknown data that was printed as JSON. */
function newerIn(text: string): Json {
  try {
    const value = decodeJson(text);
    if (isObject(value)) return value;
  } catch { /* Refused below. */ }
  throw misplaced(text, "is no longer the JSON that was printed");
}

function recordOf({ name }: Section, lines: string[]): Json {
  let [fields, newer]: Json[] = [{}, {}];
  for (const text of lines) {
    const line = NEWER_LINE.exec(text);
    const [, key, value] = /^(.*?)(?:: |$)(.*)/s.exec(text)!;
    if (line?.index === 0) newer = { ...newer, ...newerIn(line[1]) };
    else fields = { ...fields, [key]: value };
  }
  // Only the marked line is carried. Any other unknown name is a slip.
  checked({ [name]: fields }, STATE_SCHEMA, "the handoff's state");
  return { ...fields, ...newer };
}

/** The inverse of `renderItem`. An item that someone added needs no marks. */
function itemOf(section: Section, text: string): Json {
  const fields: Json = sectionSchema(section).properties;
  const line = NEWER_LINE.exec(text);
  const item = line?.index ? newerIn(line[1]) : {};
  if (line?.index) text = text.slice(0, line.index - 1);
  const box = section.name === "tasks" ? /^\[([ xX])\] /.exec(text) : null;
  text = text.slice(box?.[0].length ?? 0);
  for (const key of TAGS.filter((key) => key in fields)) {
    const tag = (value: string) => `**${value.replaceAll("_", " ")}:** `;
    const value = fields[key].enum.find((each: string) => text.startsWith(tag(each)));
    if (value) [item[key], text] = [value, text.slice(tag(value).length)];
  }
  if (box && box[1] !== " ") item.status = "done";
  const [first] = text.split("\n", 1);
  const marks = MARKS.exec(first);
  if (marks) {
    item.id = marks[2];
    for (const [basis, words] of BASES) if (words === marks[1]) item.basis = basis;
    text = first.slice(0, marks.index) + text.slice(first.length + (marks.index ? 0 : 1));
  }
  // Each reaches to the end of what is left, so the last goes first.
  const label = (key: string) => capitalized(key.toLowerCase());
  const place = (key: string) => text.indexOf(`\n${label(key)}:`);
  for (const key of Object.keys(fields).sort((one, other) => place(other) - place(one))) {
    if (["id", "basis", section.primary, ...TAGS].includes(key)) continue;
    // Known beforehand, or every fence within the text would be tried to its end.
    const fence = /^`{3,}$/.exec(text.slice(text.lastIndexOf("\n") + 1))?.[0] ?? "(?!)";
    const detail = new RegExp(`\\n${label(key)}:(?: (.*)|\\n${fence}\\n(.*)\\n${fence}$)`, "s")
      .exec(text);
    if (detail) [item[key], text] = [detail[1] ?? detail[2], text.slice(0, detail.index)];
  }
  return { ...item, [section.primary]: text };
}

const misplaced = (line: string, fault: string) =>
  new Refusal(
    "invalid_input",
    `This is a handoff as Onward prints it, but “${excerpt(line, 60)}” ${fault}. ` +
      "Mend that, or remove the first line to take it all as a note.",
  );
