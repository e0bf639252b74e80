/** Validation against spec/'s flat schemas, which names every problem in Python's words. */

import { Refusal } from "./refusal.ts";
import { checkDepth, decodeJson, excerpt, grouped, isObject, type Json, lengthOf } from "./text.ts";

const TYPES: Record<string, [string, (value: unknown) => boolean]> = {
  string: ["text", (value) => typeof value === "string"],
  integer: ["a whole number", Number.isInteger],
  number: ["a number", Number.isFinite],
  boolean: ["true or false", (value) => typeof value === "boolean"],
  array: ["a list", Array.isArray],
  object: ["an object", isObject],
};

// deno-lint-ignore no-explicit-any
type Rule = (limit: any, value: any) => string | false;

/** Each keyword that constrains one value, and its fault. */
export const RULES: Record<string, Rule> = {
  type: (name, value) => !TYPES[name][1](value) && `must be ${TYPES[name][0]}`,
  enum: (known, value) =>
    !known.includes(value) && `is not a known value; ${nearest(String(value), known)}`,
  maxLength: (limit, value) =>
    typeof value === "string" && value.length > limit && lengthOf(value) > limit &&
    `has ${grouped(lengthOf(value))} characters; the limit is ${grouped(limit)}`,
  maxItems: (limit, value) =>
    Array.isArray(value) && value.length > limit &&
    `has more than ${grouped(limit)} items, which is the limit`,
  minLength: (limit, value) =>
    typeof value === "string" && value.length < limit && "must not be empty",
  minItems: (limit, value) => Array.isArray(value) && value.length < limit && "must not be empty",
  minimum: (limit, value) =>
    typeof value === "number" && value < limit && `must be at least ${grouped(limit)}`,
  maximum: (limit, value) =>
    typeof value === "number" && value > limit && `must be at most ${grouped(limit)}`,
  pattern: (pattern, value) =>
    typeof value === "string" && !new RegExp(pattern).test(value) && `must match ${pattern}`,
};

/** For data that a newer release may have written: any field and any word, in today's limits. */
export function widened({ additionalProperties: _, minLength: __, ...wide }: Json): Json {
  wide.items &&= widened(wide.items);
  wide.properties &&= Object.fromEntries(
    Object.entries<Json>(wide.properties).filter(([, each]) => !each.enum)
      .map(([key, each]) => [key, widened(each)]),
  );
  return wide;
}

/** `value`, tidied, if it fits `schema`. */
export function checked(given: unknown, schema: Json, what: string): Json {
  const [value, problems] = examine(given, schema);
  if (problems.length) throw invalid(what, problems);
  return value;
}

export function invalid(what: string, problems: string[], reason = "invalid_input"): Refusal {
  const count = problems.length === 1 ? "a problem" : `${problems.length} problems`;
  return new Refusal(reason, `Nothing was done: found ${count} in ${what}. Mend and try again.`, {
    problems,
  });
}

/** `value`, tidied, and its problems. */
export function examine(given: unknown, schema: Json, path = ""): [Json, string[]] {
  checkDepth(given);
  const problems: string[] = [];
  const value = tidy(given, schema, path, problems);
  return [value as Json, [...new Set([...problems, ...faults(value, schema, path)])]];
}

/** Undoes what clients do to arguments: JSON inside a string, and null for an omitted field. */
function tidy(value: unknown, schema: Json, path: string, problems: string[]): unknown {
  if (typeof value === "string" && schema.type in TYPES && schema.type !== "string") {
    try {
      value = decodeJson(value);
    } catch {
      return value;
    }
  }
  if (typeof value === "string" && schema.enum && !schema.enum.includes(value)) {
    // So that "In progress" is `in_progress`.
    const letters = (word: string) => word.slice(0, 100).toLowerCase().replace(/[\s\x85_.-]/g, "");
    const typed = letters(value);
    value = schema.enum.find((each: string) => letters(each) === typed) ?? value;
  }
  if (typeof value === "string" && !value.isWellFormed()) {
    problems.push(`${path}: holds half of a character (a lone surrogate)`);
  } else if (Array.isArray(value) && schema.items) {
    // One item past the limit is enough to refuse, however long the list is.
    return value.slice(0, (schema.maxItems ?? value.length) + 1)
      .map((each, index) => tidy(each, schema.items, join(path, index), problems));
  } else if (isObject(value) && schema.properties) {
    const known = (key: string) => Object.hasOwn(schema.properties, key);
    return Object.fromEntries(
      Object.entries(value).filter(([key, each]) => each != null || !known(key)).map((
        [key, each],
      ) => [key, tidy(each, known(key) ? schema.properties[key] : {}, join(path, key), problems)]),
    );
  }
  return value;
}

export function* faults(value: unknown, schema: Json, path: string): Generator<string> {
  for (const [keyword, limit] of Object.entries(schema)) {
    const fault = RULES[keyword]?.(limit, value);
    if (fault) yield `${path || "the input"}: ${fault}`;
    if (keyword === "items" && Array.isArray(value)) {
      for (const [index, each] of value.entries()) yield* faults(each, limit, join(path, index));
    }
    if (!isObject(value)) continue;
    if (keyword === "properties") {
      for (const key of Object.keys(limit).filter((key) => Object.hasOwn(value, key))) {
        yield* faults(value[key], limit[key], join(path, key));
      }
    } else if (keyword === "required") {
      for (const key of limit) if (!(key in value)) yield `${join(path, key)}: is required`;
    } else if (keyword === "additionalProperties" && limit === false) {
      const known = Object.keys(schema.properties);
      for (const key of Object.keys(value).filter((key) => !known.includes(key)).slice(0, 100)) {
        yield `${join(path, key)}: is not a known field; ${nearest(key, known)}`;
      }
    }
  }
}

function join(path: string, step: string | number): string {
  if (typeof step === "number") return `${path}[${step}]`;
  step = excerpt(step, 60).toWellFormed();
  return path ? `${path}.${step}` : step;
}

function nearest(word: string, known: string[]): string {
  word = word.slice(0, 60);
  const likeness = (each: string) => 2 * shared(each, word) / (each.length + word.length);
  const best = known.toSorted().sort((a, b) => likeness(a) - likeness(b)).at(-1);
  if (!best) return "there are none";
  return known.length > 6 && likeness(best) >= 0.75
    ? `did you mean ${best}?`
    : `use one of: ${known.join(", ")}`;
}

/** The letters in the longest common run, and in the like on each side of it. */
function shared(a: string, b: string): number {
  for (let size = Math.min(a.length, b.length); size > 0; size--) {
    for (let i = 0; i + size <= a.length; i++) {
      const j = b.indexOf(a.slice(i, i + size));
      if (j < 0) continue;
      const before = shared(a.slice(0, i), b.slice(0, j));
      return before + size + shared(a.slice(i + size), b.slice(j + size));
    }
  }
  return 0;
}
