/** What differs between two states, as changes to show and as operations to apply. */

import { ORDER } from "spec/constants/page.ts";
import { type Section, SECTIONS } from "./spec.ts";
import { asText, sectionSchema } from "./state.ts";
import { excerpt, isEmpty, type Json, only, same } from "./text.ts";
import { sectionNamed, unknownNames, unknownPart, unknownSections } from "./unknown.ts";

/** One difference. `id` is an item's id or a record's field; it is empty for a text. */
export interface Change {
  section: string;
  id: string;
  change: "added" | "removed" | "changed" | "reordered";
  before?: Json | string;
  after?: Json | string;
}

/** Unknown sections come last, by name. */
export function changesBetween(old: Json, fresh: Json): Change[] {
  const unknown = Object.keys(unknownSections({ ...old, ...fresh })).sort();
  return [...Object.keys(SECTIONS), ...unknown].map(sectionNamed).flatMap((section) => [
    ...changes(section.name, byId(section, old), byId(section, fresh)),
  ]);
}

export function byId({ name, shape }: Section, state: Json): Map<string, Json | string> {
  const value = state[name];
  if (!(name in SECTIONS)) return new Map(Object.hasOwn(state, name) ? [["", value]] : []);
  if (isEmpty(value)) return new Map();
  if (shape === "list") return new Map(value.map((item: Json) => [item.id, item]));
  if (shape === "text") return new Map([["", value]]);
  return new Map(Object.keys(value).sort().map((key) => [key, value[key]]));
}

type ById = ReturnType<typeof byId>;

function* changes(section: string, old: ById, fresh: ById): Generator<Change> {
  for (const [id, before] of old) {
    if (!fresh.has(id)) yield { section, id, change: "removed", before };
  }
  for (const [id, after] of fresh) {
    const before = old.get(id);
    if (!old.has(id)) yield { section, id, change: "added", after };
    else if (!same(before, after)) yield { section, id, change: "changed", before, after };
  }
  const order = (of: ById, within: ById) => [...of.keys()].filter((id) => within.has(id));
  if (!same(order(old, fresh), order(fresh, old))) {
    yield { section, id: ORDER, change: "reordered" };
  }
}

/** One line, for an agent that has to decide what to read again. */
export function inBrief({ section, id, change, before, after }: Change): string {
  if (!(section in SECTIONS)) return `${excerpt(section)}: ${change}`;
  const { shape, primary } = SECTIONS[section];
  const value = (after ?? before) as Json | undefined;
  if (value == null || section === "markdown") return `${section}: ${change}`;
  const text = `“${excerpt(asText(shape === "list" ? value[primary] : value), 120)}”`;
  const status = shape === "list" && "status" in value ? `(${excerpt(asText(value.status))})` : "";
  return [`${section}:`, change, id, text, status].filter(Boolean).join(" ");
}

/**
 * Operations that turn `old` into `fresh`, a whole state whose items may lack ids.
 * `reason` goes on each constraint that changes or leaves; without one, applying them is refused.
 * No operation names an unknown section or field, so those stay as they are in `old`.
 */
export function operationsBetween(old: Json, fresh: Json, reason = ""): Json[] {
  return Object.values(SECTIONS).flatMap((section) => {
    const [before, after] = [old[section.name], fresh[section.name]];
    const op = `set_${section.noun}`;
    if (section.shape === "list") {
      return [...listOperations(section, before ?? [], after ?? [], reason)];
    }
    if (section.shape === "text") {
      return (before ?? "") === (after ?? "") ? [] : [{ op, value: after ?? "" }];
    }
    return Object.keys(sectionSchema(section).properties)
      .filter((key) => !same(before?.[key] ?? "", after?.[key] ?? ""))
      .map((key) => ({ op, value: key, text: after?.[key] ?? "" }));
  });
}

/**
 * What writes `fresh`, a draft or an earlier version, in place of `old`. No operation can bring
 * unknown data back, so a state that has some is `carried` whole. The operations then still check
 * what was typed, and give the reasons.
 */
export function revision(old: Json, fresh: Json, reason = "") {
  if (!unknownNames(fresh).length || same(old, fresh)) {
    return { operations: operationsBetween(old, fresh, reason) };
  }
  const typed = { ...fresh };
  for (const section of Object.values(SECTIONS).filter(({ shape }) => shape === "list")) {
    const earlier = byId(section, old) as Map<string, Json>;
    typed[section.name] = fresh[section.name]?.map((item: Json) => {
      const unknown = unknownPart(section, item);
      const stays = (key: string) =>
        !(key in unknown) || same(earlier.get(item.id)?.[key], item[key]);
      return { ...section.defaults, ...only(item, stays) };
    });
  }
  return { operations: operationsBetween(old, typed, reason), carried: fresh };
}

function* listOperations(section: Section, old: Json[], fresh: Json[], reason: string) {
  const { name, noun, primary } = section;
  const why = reason && name === "constraints" ? { reason } : {};
  const known = Object.keys(sectionSchema(section).properties).filter((key) => key !== "id");
  const continued = pair(section, old, fresh);
  for (const item of old) {
    if (!continued.includes(item)) yield { op: `remove_${noun}`, value: item.id, ...why };
  }
  // The kept items that are not yet in place; all of them lie after the ones that are.
  const waiting = old.filter((item) => continued.includes(item));
  for (const [index, after] of fresh.entries()) {
    const before = continued[index];
    const fields: Json = {};
    if (!before) {
      for (const key of ["id", ...known]) {
        if (key in after && key !== primary) fields[key] = after[key];
      }
      if (waiting.length) fields.position = index + 1;
      yield { op: `add_${noun}`, value: after[primary], ...fields };
      continue;
    }
    for (const key of known.filter((key) => !same(before[key], after[key]))) {
      fields[key === primary ? "text" : key] = after[key] ?? (key === "basis" ? "agent" : "");
    }
    if (waiting[0] !== before) fields.position = index + 1;
    waiting.splice(waiting.indexOf(before), 1);
    if (!isEmpty(fields)) yield { op: `update_${noun}`, value: before.id, ...fields, ...why };
  }
}

/** For each new item, the old one that it continues: by id, or else by its exact text. */
function pair({ primary }: Section, old: Json[], fresh: Json[]): (Json | undefined)[] {
  const withId = new Map(old.map((item) => [item.id, item]));
  const named = new Set(fresh.map((item) => item.id));
  const withText = Map.groupBy(old.filter(({ id }) => !named.has(id)), (item) => item[primary]);
  return fresh.map((item) => withId.get(item.id) ?? withText.get(item[primary])?.shift());
}
