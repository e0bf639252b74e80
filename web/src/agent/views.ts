/** What the agent knows of a draft, which is what its edits are merged from. */

import type { Draft } from "../client/draft.ts";
import { SECTIONS } from "../core/spec.ts";
import { type Json, same } from "../core/text.ts";

interface View {
  /** The sections as the agent last read or wrote them. */
  seen: Json;
  /** The draft as it was at the first page, so that typing cannot shift the later ones. */
  reading?: { number: number; state: Json };
}

const views = new WeakMap<Draft, View>();

export function viewOf(draft: Draft): View {
  if (!views.has(draft)) views.set(draft, { seen: { ...draft.atOpening } });
  return views.get(draft)!;
}

/** The agent knows these sections of a version, and so of the draft where that has the same. */
export function saw(draft: Draft, state: Json, names: string[]): void {
  for (const name of names.filter((name) => name in SECTIONS)) {
    if (same(state[name], draft.state.value[name])) viewOf(draft).seen[name] = state[name];
  }
}

/** The sections that a page of state has brought to their end. */
export const sectionsRead = ({ sections }: Json, { remaining }: Json): string[] =>
  (sections?.length ? sections : Object.keys(SECTIONS))
    .filter((name: string) => !remaining?.includes(name));
