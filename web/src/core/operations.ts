/** The only ways that state comes to be: checked from input, or changed by operations. */

import { NEEDS_CONTENT, ORDER } from "spec/constants/page.ts";
import type { Reason } from "./entry.ts";
import { examine, invalid, widened } from "./schema.ts";
import { OPERATIONS, OPERATIONS_SCHEMA, type Section, SECTIONS, STATE_SCHEMA } from "./spec.ts";
import { newId, sectionSchema, withoutBlanks, withSection } from "./state.ts";
import { excerpt, grouped, isEmpty, isObject, type Json, lengthOf, only } from "./text.ts";
import { unknownSections } from "./unknown.ts";

/** Names an item by id, a record's field by name, a text by "" and a list's order by ORDER. */
export const placeOf = (section: string, id = "") => `${section}/${id}`;

/** `operations` name every item by id, so they mean the same on a later version. */
export interface Applied {
  state: Json;
  operations: Json[];
  /** Each place that they touch, and why, if they say. */
  touched: Map<string, string>;
  reasons: Reason[];
}

/** What is wrong with one operation: each fault is `field: fault`. */
class Problem extends Error {
  readonly faults: string[];

  constructor(...faults: string[]) {
    super();
    this.faults = faults;
  }
}

/**
 * State, valid and tidy. Items have only the ids that they came with.
 * In what someone typed, an unknown field or value is a slip. In state that is `carried` from a
 * handoff it is a newer release's, and stays as it is.
 */
export function checkedState(given: unknown, carried = false): Json {
  if (isObject(given)) given = Object.fromEntries(Object.entries(given).map(spelledOut));
  const [state, problems] = examine(given, carried ? widened(STATE_SCHEMA) : STATE_SCHEMA);
  if (isObject(state) && !hasContent(state)) problems.push(NEEDS_CONTENT);
  if (problems.length) throw invalid("the handoff's state", problems);
  const tidy: Json = {};
  for (const section of Object.values(SECTIONS)) {
    const { name, shape } = section;
    let value = state[name];
    if (isEmpty(value)) continue;
    if (shape === "record") value = withoutBlanks(section, value);
    if (shape === "list") {
      const { primary } = section;
      value = value.map((item: Json) => ({ ...tidyItem(section, item), [primary]: item[primary] }));
      const ids = value.flatMap((item: Json) => item.id ?? []);
      if (new Set(ids).size < ids.length) {
        problems.push(`${name}: two items have the same id; leave out a new item's id`);
      }
    }
    if (!isEmpty(value)) tidy[name] = value;
  }
  if (problems.length) throw invalid("the handoff's state", problems);
  return { ...tidy, ...unknownSections(state) };
}

/** The state of a first version. */
export function newState(given: unknown, carried = false): Json {
  const state = checkedState(given, carried);
  for (const [name, items] of Object.entries(state)) {
    if (SECTIONS[name]?.shape !== "list") continue;
    items.forEach((item: Json, i: number) => {
      items[i] = { id: item.id ?? newId(SECTIONS[name], items), ...item };
    });
  }
  return state;
}

/** A bare text in a list is an item with that text. */
function spelledOut([name, value]: [string, unknown]): [string, unknown] {
  const { shape, primary } = SECTIONS[name] ?? {};
  if (shape !== "list" || !Array.isArray(value)) return [name, value];
  return [name, value.map((each) => typeof each === "string" ? { [primary]: each } : each)];
}

export function tidyItem(section: Section, item: Json): Json {
  const filled = { ...item, ...only(section.defaults, (key) => !(key in item)) };
  return only(withoutBlanks(section, filled), (key, each) => key !== "basis" || each !== "agent");
}

function hasContent(state: Json): boolean {
  return [state.objective, state.markdown].some((text) => String(text ?? "").trim());
}

/** Applies all of them, or refuses with every problem. Only a draft may be `unfinished`. */
export function applyOperations(state: Json, given: unknown, unfinished = false): Applied {
  const [operations, problems] = examine(given, { ...OPERATIONS_SCHEMA, items: {} }, "operations");
  if (problems.length) throw invalid("the operations", problems, "invalid_operation");
  const applied: Applied = { state, operations: [], touched: new Map(), reasons: [] };
  for (const [index, each] of (operations as unknown[]).entries()) {
    const path = `operations[${index}]`;
    const [operation, found] = examine(each, OPERATIONS_SCHEMA.items, path);
    problems.push(...found);
    try {
      if (!found.length) apply(applied, operation);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      problems.push(...error.faults.map((fault) => `${path}.${fault}`));
    }
  }
  if (!problems.length && !unfinished && !hasContent(applied.state)) problems.push(NEEDS_CONTENT);
  if (problems.length) throw invalid("the operations", problems, "invalid_operation");
  return applied;
}

function apply(applied: Applied, operation: Json): void {
  const { op, value } = operation;
  const { verb, section: named } = OPERATIONS[op];
  const section = SECTIONS[verb === "replace" ? operation.section ?? named : named];
  const takes = fieldsTaken(verb, section);
  const extra = only(operation, (key, each) => !takes.includes(key) && each !== "");
  const { op: _op, value: _value, reason, rationale, ...stray } = extra;
  if (!isEmpty(stray)) {
    throw new Problem(...Object.keys(stray).map((key) => `${key}: does not apply to ${op}`));
  }
  const fields = only(operation, (key) => takes.includes(key));
  // Where it is no field of the item, either word says why the change is made.
  const why = [reason, rationale].filter(Boolean).join(" ").trim();
  const old = applied.state[section.name];
  const touch = (id: string) => {
    const place = placeOf(section.name, id);
    applied.touched.set(place, why || (applied.touched.get(place) ?? ""));
  };
  let [subject, changed] = [value, old];
  if (section.shape === "text") {
    changed = newText(verb, section, old ?? "", value, fields);
    touch("");
  } else if (section.shape === "record") {
    const field = { [value]: fields.text ?? "" };
    require(sectionSchema(section), field, value, "value");
    changed = withoutBlanks(section, { ...old, ...field });
    touch(value);
  } else {
    if (op === "set_task_status" && !fields.status) throw new Problem("status: is required");
    changed = [...old ?? []];
    const item = changeList(verb, section, changed, value, fields);
    const movedOnly = Object.keys(fields).join() === "position";
    if (section.name === "constraints" && verb !== "add" && !why && !movedOnly) {
      throw new Problem(`reason: is required to ${verb} the constraint “${excerpt(item.text)}”`);
    }
    subject = item[section.primary];
    operation = { ...operation, [verb === "add" ? "id" : "value"]: item.id };
    touch(item.id);
    if (fields.position) touch(ORDER);
  }
  applied.state = withSection(applied.state, section.name, changed);
  applied.operations.push(operation);
  if (why) applied.reasons.push({ op, text: excerpt(subject), reason: why });
}

function fieldsTaken(verb: string, section: Section): string[] {
  if (verb === "add" || verb === "update") {
    const own = Object.keys(sectionSchema(section).properties)
      .filter((key) => key !== "id" && key !== section.primary);
    return [...own, "position", verb === "add" ? "id" : "text"];
  }
  if (verb === "replace") return ["find", "section"];
  return section.shape === "record" ? ["text"] : [];
}

function newText(verb: string, section: Section, old: string, value: string, { find }: Json) {
  const { name } = section;
  if (verb === "append") value = old + (old && !old.endsWith("\n") ? "\n" : "") + value;
  if (verb === "replace") {
    if (!find) throw new Problem("find: is required");
    const at = old.indexOf(find);
    if (at < 0) throw new Problem(`find: does not occur in ${name}; copy it exactly`);
    if (old.includes(find, at + 1)) {
      throw new Problem(`find: occurs more than once in ${name}; quote more around it`);
    }
    value = old.slice(0, at) + value + old.slice(at + find.length);
  }
  const limit = sectionSchema(section).maxLength;
  if (value.length > limit && lengthOf(value) > limit) {
    const length = grouped(lengthOf(value));
    throw new Problem(
      `value: ${name} would have ${length} characters; the limit is ${grouped(limit)}`,
    );
  }
  return value;
}

/** Changes `items` in place. Returns the added item, or the named one as it was. */
function changeList(verb: string, section: Section, items: Json[], value: string, fields: Json) {
  const { position, text, ...given } = fields;
  const { name, primary } = section;
  let index = items.length;
  let named: Json;
  if (verb === "add") {
    const limit = STATE_SCHEMA.properties[name].maxItems;
    if (index >= limit) {
      throw new Problem(`op: ${name} already has ${limit} items, which is the limit`);
    }
    if (items.some(({ id }) => id === given.id)) throw new Problem("id: is taken; leave it out");
    named = { id: newId(section, items), [primary]: value, ...given };
    require(sectionSchema(section), named, primary, "value");
  } else {
    index = find(section, items, value);
    [named] = items.splice(index, 1);
    if (verb === "remove") return named;
    if (isEmpty(fields)) {
      throw new Problem("op: names nothing to change; give text or another field");
    }
    if (text !== undefined) given[primary] = text;
    require({ ...sectionSchema(section), required: [] }, given, primary, "text");
  }
  const item = { ...named, ...given };
  // Another client may have left these empty, and without them the state cannot be read.
  const needed = { id: item.id, [section.primary]: item[section.primary] };
  items.splice((position ?? index + 1) - 1, 0, { ...tidyItem(section, item), ...needed });
  return named;
}

/** Checks an item's fields, and reports `field` under the operation's name for it. */
function require(schema: Json, fields: Json, field: string, spelled: string): void {
  const found = examine(fields, schema)[1]
    .map((each) => each.startsWith(`${field}: `) ? spelled + each.slice(field.length) : each);
  if (found.length) throw new Problem(...found);
}

function find({ name, primary }: Section, items: Json[], wanted: string): number {
  for (const key of ["id", primary]) {
    const matches = items.filter((item) => item[key] === wanted);
    if (matches.length === 1) return items.indexOf(matches[0]);
    if (matches.length) {
      const ids = matches.slice(0, 10).map(({ id }) => id).join(", ");
      throw new Problem(`value: is the text of several ${name}; use an id: ${ids}`);
    }
  }
  const known = items.slice(0, 8).map((each) => `${each.id} “${excerpt(each[primary], 40)}”`);
  const listed = (known.join("; ") || "none") + (items.length > 8 ? "; and more" : "");
  throw new Problem(`value: is not the id or exact text of any of the ${name} (${listed})`);
}
