/** Handoff state: plain JSON objects, so fields that this release does not know survive a write. */

import { random } from "./bytes.ts";
import { type Section, SECTIONS, STATE_SCHEMA } from "./spec.ts";
import { isEmpty, isObject, type Json, only, sliceOf } from "./text.ts";

/** The schema of a text or a record, or of one item of a list. */
export function sectionSchema(section: Section): Json {
  const schema = STATE_SCHEMA.properties[section.name];
  return section.shape === "list" ? schema.items : schema;
}

export const isKnown = (section: Section, field: string) =>
  Object.hasOwn(sectionSchema(section).properties, field);

/** An unknown field may mean something when it is empty, so it stays. */
export const withoutBlanks = (section: Section, fields: Json) =>
  only(fields, (key, value) => value !== "" || !isKnown(section, key));

/** Random, so that two writers who add items at once do not pick the same id. */
export function newId(section: Section, items: Json[]): string {
  const letters = "abcdefghjkmnpqrstuvwxyz23456789";
  while (true) {
    const id = section.name[0] + Array.from(random(4), (n) => letters[n % letters.length]).join("");
    if (!items.some((item) => item.id === id)) return id;
  }
}

/** `state` with one section replaced. An empty section is left out. */
export function withSection(state: Json, name: string, value: unknown): Json {
  return isEmpty(value) ? only(state, (key) => key !== name) : { ...state, [name]: value };
}

/** Whether a stored state is safe to walk. Unknown fields and values are allowed. */
export function isWellFormed(state: unknown): state is Json {
  return isObject(state) &&
    Object.values(SECTIONS).every((each) => !(each.name in state) || fits(each, state[each.name]));
}

function fits({ shape, primary }: Section, value: unknown): boolean {
  if (shape === "text") return typeof value === "string";
  if (shape === "record") return isObject(value);
  return Array.isArray(value) &&
    value.every((item) => typeof item?.id === "string" && typeof item[primary] === "string") &&
    new Set(value.map((item) => item.id)).size === value.length;
}

/** One short line to tell this handoff from others. */
export function titleOf(state: Json): string {
  // Only in a document does a '#' start a heading.
  const text: string = state.objective || (state.markdown ?? "").replace(/^[# \t\r\n]*/, "");
  return sliceOf(/^[ \t\r\n]*([^\n]*)/.exec(text)![1].trim(), 0, 120);
}

/** A stored field of any type, as text. */
export const asText = (value: unknown): string =>
  typeof value === "string" ? value : JSON.stringify(value) ?? "";

export const isDerived = (state: Json) =>
  Boolean(state.objective) && state.objective === state.capture?.derivedObjective;

/** A record's fields, less the one that only repeats the objective. */
export const factsOf = (record: Json) =>
  Object.entries(record).filter(([key]) => key !== "derivedObjective");
