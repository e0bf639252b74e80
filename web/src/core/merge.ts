/**
 * Two sides' changes to one state, brought together by field and by line.
 * docs/protocol/handoffs.md gives the rules, and core/merge.py follows the same ones.
 */

import { MAX_MERGE_STEPS, ORDER } from "spec/constants/page.ts";
import { partNumber } from "./conversation-parts.ts";
import { patched, regions } from "./lines.ts";
import { type Section, SECTIONS } from "./spec.ts";
import { isKnown, sectionSchema } from "./state.ts";
import { isEmpty, type Json, only, same, unique } from "./text.ts";
import { unknownSections } from "./unknown.ts";

export type Side = "mine" | "theirs" | "both";

/** `id` is as in a `Change`, `field` is an item's, and `line` counts from 1 in the base's text. */
interface Place {
  section: string;
  id: string;
  field?: string;
  line?: number;
}

/** A place that the sides changed differently. A side that has nothing there is left out. */
export interface Overlap extends Place {
  base?: unknown;
  mine?: unknown;
  theirs?: unknown;
}

export type Choose = (overlap: Overlap) => Side;

/** What a person chose for each overlap that they were shown. */
export type Answers = [Overlap, Side][];

export const answerTo = (overlap: Overlap, answers: Answers) =>
  answers.find(([asked]) => same(asked, overlap))?.[1];

/** Where there is no answer, mine stands. */
export const following = (answers: Answers): Choose => (overlap) =>
  answerTo(overlap, answers) ?? "mine";

/** `choose` says what stands in each overlap. Only lines can be kept from `both`. */
export function merge(base: Json, mine: Json, theirs: Json, choose: Choose = () => "mine") {
  const [merger, states] = [new Merger(choose), [base, mine, theirs]];
  const known = Object.values(SECTIONS)
    .map((section) => [section.name, merger.section(section, at(states, section.name))])
    .filter(([, value]) => !isEmpty(value));
  const unknown = Object.keys(unknownSections({ ...base, ...mine, ...theirs })).sort()
    .map((name) => [name, merger.whole({ section: name, id: "" }, at(states, name))])
    .filter(([, value]) => value !== undefined);
  return { state: Object.fromEntries([...known, ...unknown]) as Json, overlaps: merger.overlaps };
}

/** The base's value, mine and theirs. */
// deno-lint-ignore no-explicit-any
type Three = any[];

const at = (records: Three, key: string): Three =>
  records.map((each) => Object.hasOwn(each, key) ? each[key] : undefined);

const filled = (values: Three, empty: unknown): Three =>
  values.map((each) => each === undefined ? empty : each);

/** Whether both sides made a change, and not the same one. */
const differ = ([base, mine, theirs]: Three) =>
  !(same(base, mine) || same(base, theirs) || same(mine, theirs));

const changed = ([base, mine, theirs]: Three) => same(base, mine) ? theirs : mine;

class Merger {
  readonly overlaps: Overlap[] = [];
  readonly #allowance = { steps: MAX_MERGE_STEPS };

  constructor(private choose: Choose) {}

  section(section: Section, values: Three): unknown {
    const place = { section: section.name, id: "" };
    if (!differ(values)) return changed(values);
    if (section.shape === "text") return this.#text(place, values);
    if (section.shape === "list") return this.#list(section, filled(values, []));
    // Parts of where two sessions stopped would describe neither.
    const twoStops = section.name === "stop" && differ(at(filled(values, {}), "hop"));
    return twoStops ? this.whole(place, values) : this.#fields(section, place, filled(values, {}));
  }

  whole(place: Place, values: Three) {
    if (!differ(values)) return changed(values);
    return this.#ask(place, values) === "theirs" ? values[2] : values[1];
  }

  #ask(place: Place, [base, mine, theirs]: Three): Side {
    const present = only({ base, mine, theirs }, (_, value) => value !== undefined);
    this.overlaps.push({ ...place, ...present });
    return this.choose(this.overlaps.at(-1)!);
  }

  #text(place: Place, values: Three): unknown {
    if (!values.slice(1).every((each) => typeof each === "string" && each)) {
      return this.whole(place, values);
    }
    const [base, own, other] = values.map((each): string[] => each ? each.split("\n") : []);
    const kept = regions(base, own, other, this.#allowance).map((region) => {
      const { start, end, mine, theirs, overlaps } = region;
      if (!overlaps) return { start, end, lines: mine };
      const texts = [base.slice(start, end), mine, theirs]
        .map((lines) => lines.length ? lines.join("\n") : undefined);
      const side = this.#ask({ ...place, line: start + 1 }, texts);
      return { start, end, lines: { mine, theirs, both: theirs.concat(mine) }[side] };
    });
    return patched(base, 0, base.length, kept).join("\n");
  }

  /** A record, or an item that both sides have. */
  #fields(section: Section, place: Place, records: Three): Json {
    const merged = unique(records.flatMap(Object.keys)).sort().map((key) => {
      const values = at(records, key);
      const where = { ...place, [section.shape === "list" ? "field" : "id"]: key };
      const isProse = isKnown(section, key) && !sectionSchema(section).properties[key].enum;
      const byLine = differ(values) && isProse && typeof filled(values, "")[0] === "string";
      return [key, byLine ? this.#text(where, values) : this.whole(where, values)];
    });
    const fields = { ...records[2], ...Object.fromEntries(merged) };
    return only(fields, (_, value) => value !== undefined);
  }

  #list(section: Section, lists: Json[][]): Json[] {
    const { name } = section;
    const parts = lists.map((each) => name === "attachments" ? each.filter(partNumber) : []);
    if (differ(parts)) {
      // Parts of two conversations make none.
      const kept: Json[] = this.whole({ section: name, id: "" }, parts);
      const others = this.#list(section, lists.map((each) => each.filter((i) => !partNumber(i))));
      const taken = new Set(others.map(({ id }) => id));
      return [...others, ...kept.filter(({ id }) => !taken.has(id))];
    }
    const byId = lists.map((each) => new Map(each.map((item) => [item.id as string, item])));
    const items = new Map<string, Json>();
    for (const id of unique(lists.flat().map((item) => item.id))) {
      const [place, sides] = [{ section: name, id }, byId.map((each) => each.get(id))];
      // An attachment's size and hash only make sense together.
      const item = differ(sides) && sides[1] && sides[2] && name !== "attachments"
        ? this.#fields(section, place, filled(sides, {}))
        : this.whole(place, sides);
      if (item) items.set(id, item);
    }
    return this.#order(section, byId, items).map((id) => items.get(id)!);
  }

  /** An item that not every side has follows its neighbour, or stays at the end. */
  #order(section: Section, byId: Map<string, Json>[], kept: Map<string, Json>): string[] {
    const isShared = (id: string) => byId.every((each) => each.has(id));
    const after = new Map<string | null, string[]>();
    let last: string[] = [];
    for (const side of [byId[2], byId[1]]) {
      let [neighbour, run] = [null as string | null, [] as string[]];
      for (const id of side.keys()) {
        if (isShared(id)) {
          after.set(neighbour, [...after.get(neighbour) ?? [], ...run]);
          [neighbour, run] = [id, []];
        } else if (kept.has(id)) run.push(id);
      }
      last = last.concat(run);
    }
    const order = this.#moved(section, byId.map((each) => [...each.keys()].filter(isShared)))
      .flatMap((id) => [id, ...after.get(id) ?? []]);
    return unique([...after.get(null) ?? [], ...order, ...last]);
  }

  /** Moves in separate parts of a list merge as lines do. */
  #moved({ name }: Section, orders: string[][]): string[] {
    if (differ(orders)) {
      const [base, mine, theirs] = orders;
      const found = regions(base, mine, theirs, this.#allowance);
      const moves = found.map((each) => ({ ...each, lines: each.mine }));
      const order = patched(base, 0, base.length, moves);
      const clean = !found.some(({ overlaps }) => overlaps);
      if (clean && same(order.toSorted(), base.toSorted())) return order;
    }
    return this.whole({ section: name, id: ORDER }, orders);
  }
}
