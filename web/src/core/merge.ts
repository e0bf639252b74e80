/** Two people's changes to one state, brought together. */

import { diffArrays } from "diff/lib/diff/array.js";
import { ORDER } from "spec/constants/page.ts";
import { conversationOf, partNumber } from "./conversation-parts.ts";
import { byId, type Change, changesBetween } from "./diff.ts";
import { placeOf } from "./operations.ts";
import { type Section, SECTIONS } from "./spec.ts";
import { isKnown, withSection } from "./state.ts";
import { type Json, only, same } from "./text.ts";
import { sectionNamed, unknownFields } from "./unknown.ts";

export interface Layered {
  state: Json;
  /** My changes that replaced one of theirs. */
  overlaps: Change[];
}

/** My changes laid over theirs. With `blend`, a text that both changed in separate lines has both. */
export function layer(base: Json, mine: Json, theirs: Json, blend: boolean): Layered {
  const theirChanges = new Map(
    changesBetween(base, theirs).map((change) => [placeOf(change.section, change.id), change]),
  );
  const overlaps: Change[] = [];
  let state = theirs;
  for (const [name, changes] of Map.groupBy(changesBetween(base, mine), (each) => each.section)) {
    const section = sectionNamed(name);
    const values = byId(section, theirs);
    for (const change of changes) {
      const other = theirChanges.get(placeOf(name, change.id));
      let { after } = change;
      if (other && (change.id === ORDER || !same(other.after, after))) {
        const blended = blend && SECTIONS[name]?.shape === "text"
          ? mergeText(base[name] ?? "", mine[name] ?? "", theirs[name] ?? "")
          : null;
        if (blended === null) overlaps.push(change);
        else after = blended;
        if (section.shape === "list" && after && other.after) {
          // Nobody edits an unknown field in this page, so theirs are the newer ones.
          const known = only(after as Json, (key) => isKnown(section, key));
          after = { ...known, ...unknownFields(section, other.after as Json) };
        }
      }
      if (after === undefined) values.delete(change.id);
      else values.set(change.id, after);
    }
    const reordered = changes.at(-1)!.id === ORDER;
    const [leading, following] = reordered ? [mine, theirs] : [theirs, mine];
    const value = assembled(section, values, leading, following);
    state = name in SECTIONS || !values.size
      ? withSection(state, name, value)
      : { ...state, [name]: value };
  }
  // Parts of two conversations make none, so where both changed it, mine stands whole.
  const [old, own, other] = [base, mine, theirs].map(conversationOf);
  if (!same(old, own) && !same(old, other) && !same(own, other)) {
    const files = (state.attachments ?? []).filter((item: Json) => !partNumber(item));
    state = withSection(state, "attachments", [...files, ...own]);
    overlaps.push({ section: "attachments", id: "", change: "changed" });
  }
  return { state, overlaps };
}

/** A list takes the order of `leading`; another item goes after its neighbour in `following`. */
function assembled(section: Section, values: Map<string, unknown>, leading: Json, following: Json) {
  if (section.shape === "text") return values.get("");
  if (section.shape === "record") return Object.fromEntries(values);
  const ids = (state: Json) => [...byId(section, state).keys()].filter((id) => values.has(id));
  const [order, others] = [ids(leading), ids(following)];
  let next = 0;
  for (const id of others) {
    if (order.includes(id)) next = order.indexOf(id) + 1;
    else {
      while (next < order.length && !others.includes(order[next])) next++;
      order.splice(next++, 0, id);
    }
  }
  return order.map((id) => values.get(id));
}

interface Hunk {
  from: number;
  to: number;
  lines: string[];
}

/** Both sets of changes, or null if they touch the same lines. */
export function mergeText(base: string, mine: string, theirs: string): string | null {
  const lines = base.split("\n");
  const [first, second] = [hunks(lines, mine), hunks(lines, theirs)];
  if (!first || !second) return null;
  const merged: string[][] = [];
  let last: Hunk | undefined;
  for (const hunk of [...first, ...second].sort((a, b) => a.from - b.from || a.to - b.to)) {
    if (same(hunk, last)) continue;
    if (last && (hunk.from < last.to || hunk.to === last.from)) return null;
    merged.push(lines.slice(last?.to ?? 0, hunk.from), hunk.lines);
    last = hunk;
  }
  return [...merged, lines.slice(last?.to ?? 0)].flat().join("\n");
}

function hunks(base: string[], changed: string): Hunk[] | undefined {
  const parts = diffArrays(base, changed.split("\n"), { timeout: 1_000 });
  const found: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of parts ?? []) {
    if ((added || removed) && found.at(-1)?.to !== at) found.push({ from: at, to: at, lines: [] });
    if (!added) at += value.length;
    if (added) found.at(-1)!.lines = value;
    if (removed) found.at(-1)!.to = at;
  }
  return parts && found;
}
