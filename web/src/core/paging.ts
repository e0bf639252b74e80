/**
 * Reading state in pages that fit a tool's result.
 *
 * All sections lie end to end in reading order, and a position counts code points along them. An
 * offset is `version * STRIDE + position`, so a reading stays on its version while others write.
 */

import { SCRAP, SHORT } from "spec/constants/page.ts";
import { utf8 } from "./bytes.ts";
import { type Section, SECTIONS } from "./spec.ts";
import { asText } from "./state.ts";
import { isEmpty, type Json, lengthOf, only, sliceOf, unique } from "./text.ts";

/** `cut` names the section whose last text or item goes on at position `next`. */
export interface StatePage {
  sections: Json;
  next: number | null;
  cut: string | null;
  remaining: string[];
}

/** A text, an item or a record: the values kept `whole`, and the `long` ones that can be cut. */
interface Piece {
  section: Section;
  start: number;
  length: number;
  whole: Json;
  long: { key: string; text: string; length: number }[];
}

export const jsonSize = (value: unknown) => utf8(JSON.stringify(value)).length;

/**
 * The named sections from `position` on, in at most `budget` bytes of JSON.
 * An item is cut only if it cannot fit a page of its own. Each of its parts carries its `id`.
 */
export function pageState(state: Json, names: string[], position: number, budget: number) {
  const wanted = [...pieces(state)]
    .filter((each) => names.includes(each.section.name) && each.start + each.length > position);
  const page: StatePage = { sections: {}, next: null, cut: null, remaining: [] };
  const { sections } = page;
  let room = budget;
  for (const [index, piece] of wanted.entries()) {
    const { name, shape } = piece.section;
    room -= name in sections ? 1 : name.length + 6;
    const begin = Math.max(position - piece.start, 0);
    const furthest = Math.min(piece.length, begin + Math.max(room, 1));
    let end = largest(begin + 1, furthest, (to) => jsonSize(slice(piece, begin, to)) <= room);
    const value = slice(piece, begin, end);
    const mayCut = shape === "text" && room >= SCRAP;
    if (!isEmpty(sections) && (jsonSize(value) > room || (end < piece.length && !mayCut))) {
      end = begin;
    } else {
      sections[name] = shape === "list" ? [...sections[name] ?? [], value] : value;
      room -= jsonSize(value);
    }
    if (end < piece.length) {
      const remaining = unique(wanted.slice(index).map((each) => each.section.name));
      return { sections, next: piece.start + end, cut: end > begin ? name : null, remaining };
    }
  }
  return page;
}

/** The largest number up to `high` that fits, or else `low`, so that paging always advances. */
export function largest(low: number, high: number, fits: (n: number) => boolean): number {
  if (fits(high)) return high;
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    [low, high] = fits(middle) ? [middle, high] : [low, middle];
  }
  return low;
}

function slice(piece: Piece, begin: number, end: number): unknown {
  const fields = only(piece.whole, (key) => begin === 0 || key === "id");
  for (const { key, text, length } of piece.long) {
    const from = Math.max(begin, 0);
    const part = text.length === length
      ? text.slice(from, Math.max(end, 0))
      : sliceOf(text, from, end - from);
    if (part) fields[key] = part;
    [begin, end] = [begin - length, end - length];
  }
  return piece.section.shape === "text" ? fields[""] : fields;
}

function* pieces(state: Json): Generator<Piece> {
  let start = 0;
  for (const section of Object.values(SECTIONS)) {
    const value = state[section.name];
    if (isEmpty(value)) continue;
    const isText = section.shape === "text";
    for (const fields of section.shape === "list" ? value : [isText ? { "": value } : value]) {
      const long = Object.entries(fields)
        .map(([key, each]) => ({ key, text: asText(each), length: lengthOf(asText(each)) }))
        .filter(({ length }) => isText || length > SHORT);
      const whole = only(fields, (key) => !long.some((each) => each.key === key));
      const length = Math.max(1, long.reduce((sum, each) => sum + each.length, 0));
      yield { section, start, length, whole, long };
      start += length;
    }
  }
}

/** The leading rows that fit in `budget` bytes of JSON, and at least one. */
export function pageList<T>(rows: T[], budget: number): T[] {
  const over = rows.findIndex((row, count) => (budget -= jsonSize(row) + 1) < 0 && count > 0);
  return over < 0 ? rows : rows.slice(0, over);
}
