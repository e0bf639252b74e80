/** What stops a draft or a version from being written, in a person's words. */

import { computed, type ReadonlySignal } from "@preact/signals";
import type { Draft } from "../client/draft.ts";
import { placeOf } from "../core/operations.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { SECTIONS, STATE_SCHEMA } from "../core/spec.ts";
import { sectionSchema } from "../core/state.ts";
import { grouped, type Json, lengthOf } from "../core/text.ts";

/** A note and a reason may be as long as an objective. */
export const SHORT_TEXT = STATE_SCHEMA.properties.objective;

export function tooLong(text: unknown, { maxLength = Infinity }: Json = {}): string {
  if (typeof text !== "string" || text.length <= maxLength) return "";
  const excess = lengthOf(text) - maxLength;
  return excess > 0
    ? `Too long by ${grouped(excess)}: the limit is ${grouped(maxLength)} characters.`
    : "";
}

const known = new WeakMap<Draft, ReadonlySignal<Map<string, string>>>();

/** By place. An item's field is at `place/field`. */
export function faultsOf(draft: Draft): Map<string, string> {
  if (!known.has(draft)) {
    known.set(draft, computed(() => new Map([...faults(draft)].filter(([, fault]) => fault))));
  }
  return known.get(draft)!.value;
}

function* faults(draft: Draft): Generator<[string, string]> {
  for (const { section: name, id, before, after } of draft.changes.value) {
    const [section, place] = [SECTIONS[name], placeOf(name, id)];
    if (!section || after === undefined) continue;
    const schema = sectionSchema(section);
    if (section.shape === "text") yield [place, tooLong(after, schema)];
    else if (section.shape === "record") yield [place, tooLong(after, schema.properties[id])];
    else {
      for (const [key, value] of Object.entries(after)) {
        if (value === (before as Json)?.[key]) continue;
        const missing = key === section.primary && !value;
        const fault = missing
          ? "Fill this in, or remove the row."
          : tooLong(value, schema.properties[key]);
        yield [`${place}/${key}`, fault];
      }
      const limit = STATE_SCHEMA.properties[name].maxItems;
      const excess = draft.state.value[name].length - limit;
      if (excess > 0 && !before) {
        yield [placeOf(name), `A list holds ${limit} items. Remove ${excess}.`];
      }
    }
  }
}

/** Refusals of bad input are worded for agents, who sent operations. A person sent none. */
export function forPerson(error: unknown, advice: string): unknown {
  if (!refused(error, "invalid_operation", "invalid_input")) return error;
  const why = error.problems.some((each) => /\blimit\b/.test(each))
    ? "it is more than one version can hold"
    : "it would not be a valid version";
  return new Refusal(error.reason, `Nothing was written: ${why}. ${advice}`);
}
