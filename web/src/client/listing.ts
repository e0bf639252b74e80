/** This browser's handoffs as a list: bringing rows up to date, and finding some by their words. */

import { signal } from "@preact/signals";
import { PASSING } from "spec/constants/page.ts";
import { refused } from "../core/refusal.ts";
import { termsOf, wordsIn } from "../core/words.ts";
import { Reader } from "./handoffs.ts";
import { amend, keysOf, type Known } from "./keyring.ts";

const LOOKUPS_AT_ONCE = 4;

/** The handoffs that the relay has answered for since the list was last shown. */
export const confirmed = signal<ReadonlySet<string>>(new Set());

export const isRead = ({ outline, version }: Known) => outline?.version === version;

/** Asks the relay about each. One that it does not answer for stays as it was last seen. */
export async function lookUp(handoffs: Known[]): Promise<void> {
  const waiting = handoffs.filter(({ gone }) => !gone);
  const takeTurns = async () => {
    while (waiting.length) {
      const known = waiting.shift()!;
      const failure = await refresh(known).then(() => null, (error) => error);
      const now = new Set(confirmed.value);
      failure ? now.delete(known.id) : now.add(known.id);
      confirmed.value = now;
      if (refused(failure, ...PASSING)) {
        for (const { id } of waiting.splice(0)) now.delete(id);
        confirmed.value = new Set(now);
      }
    }
  };
  await Promise.all(Array.from({ length: LOOKUPS_AT_ONCE }, takeTurns));
}

/** Heads alone show that nothing is new, so most lookups fetch no content. */
async function refresh(known: Known): Promise<void> {
  const reader = new Reader(await keysOf(known.id));
  if (isRead(known)) {
    await reader.entries(known.version, known.version);
    const { length, expiresAt } = reader.log.info;
    if (length === known.version) return amend(known.id, { expiresAt });
  }
  await reader.snapshot();
}

const ownWords = new WeakMap<Known, string>();

/** `words` is all of the `index`. */
export function matching(handoffs: Known[], query: string, words: Map<string, string>): Known[] {
  const terms = termsOf(query);
  return handoffs.filter((known) => {
    if (!ownWords.has(known)) {
      const { project = "", branch = "", agent = "" } = known.outline ?? {};
      ownWords.set(known, wordsIn([known.title, project, branch, agent]));
    }
    const texts = [ownWords.get(known)!, words.get(known.id) ?? ""];
    return terms.length > 0 && terms.every((term) => texts.some((text) => text.includes(term)));
  });
}
