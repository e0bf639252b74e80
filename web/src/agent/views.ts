/** What the agent knows of a draft, which is what its edits are merged from. */

import { type Draft, tidied } from "../client/draft.ts";
import { keptInTab } from "../client/tab-storage.ts";
import { digestOf } from "../client/writes.ts";
import { SECTIONS } from "../core/spec.ts";
import { type Json, same } from "../core/text.ts";

interface View {
  /** The sections as the agent last read or wrote them. */
  seen: Json;
  /** The sections that it last saw before a reload, in a form that is gone. */
  outdated: Set<string>;
  /** The draft as it was at the first page, so that typing cannot shift the later ones. */
  reading?: { number: number; state: Json };
}

const views = new WeakMap<Draft, Promise<View>>();

/** A digest of each section in `seen`. These outlive a reload, and hold none of the draft's text. */
const digestsOf = ({ id }: Draft) => keptInTab<Record<string, string>>(`seen ${id}`, {});

const sectionDigest = (value: unknown) => digestOf(value ?? null);

export function viewOf(draft: Draft): Promise<View> {
  if (!views.has(draft)) views.set(draft, recalled(draft));
  return views.get(draft)!;
}

/** An agent outlives a reload, and goes on from what it read before. */
async function recalled(draft: Draft): Promise<View> {
  const view: View = { seen: { ...draft.atOpening }, outdated: new Set() };
  const [now, digests] = [tidied(draft.state.value), { ...digestsOf(draft).value }];
  for (const name of Object.keys(SECTIONS)) {
    const atOpening = await sectionDigest(view.seen[name]);
    digests[name] ??= atOpening;
    if (digests[name] === atOpening) continue;
    if (digests[name] === await sectionDigest(now[name])) view.seen[name] = now[name];
    else view.outdated.add(name);
  }
  digestsOf(draft).value = digests;
  return view;
}

/** The agent has read or written these sections of `state`. */
export async function knows(draft: Draft, state: Json, names: string[]): Promise<void> {
  const [view, digests] = [await viewOf(draft), digestsOf(draft)];
  for (const name of names) {
    view.seen[name] = state[name];
    view.outdated.delete(name);
    const digest = await sectionDigest(state[name]);
    digests.value = { ...digests.value, [name]: digest };
  }
}

/** The agent knows these sections of a version, and so of the draft where that has the same. */
export function saw(draft: Draft, state: Json, names: string[]): Promise<void> {
  const isInDraft = (name: string) =>
    name in SECTIONS && same(state[name], draft.state.value[name]);
  return knows(draft, state, names.filter(isInDraft));
}

/** The sections that a page of state has brought to their end. */
export const sectionsRead = ({ sections }: Json, { remaining }: Json): string[] =>
  (sections?.length ? sections : Object.keys(SECTIONS))
    .filter((name: string) => !remaining?.includes(name));
