/** An entry's parts, read as a version of a handoff. */

import { KIND, MAX_VERSIONS, OTHER_KINDS } from "spec/constants/page.ts";
import type { Bytes } from "./bytes.ts";
import { type Entry, newerFormat, openBody, openPart, tampered } from "./entry.ts";
import type { Keys } from "./keys.ts";
import { Refusal } from "./refusal.ts";
import { isWellFormed } from "./state.ts";
import { excerpt, type Json } from "./text.ts";

export const attachmentHashes = (state: Json): string[] =>
  (state.attachments ?? []).map((item: Json) => String(item.sha256));

export const notAHandoff = () =>
  new Refusal("not_a_handoff", "This link is not a handoff's. Ask its sender what it is.");

export async function openState(keys: Keys, entry: Entry, body?: Bytes): Promise<Json> {
  const { kind } = entry.head;
  if (OTHER_KINDS.includes(kind)) throw notAHandoff();
  if (kind !== KIND) {
    throw newerFormat(`Version ${entry.seq} is of the kind “${excerpt(kind, 40)}”`);
  }
  const state = await openBody(keys, entry, body);
  if (!isWellFormed(state) || entry.seq > MAX_VERSIONS) {
    throw tampered(entry.seq, "malformed", "does not hold a handoff's state");
  }
  return state;
}

/** The state, and by hash the attachments that this version adds. `sealed` fetches a part. */
export async function openWhole(
  keys: Keys,
  entry: Entry,
  sealed: (index: number) => Promise<Bytes> | Bytes | undefined,
) {
  const state = await openState(keys, entry, await sealed(0));
  const attachments = new Map<string, Bytes>();
  for (const [index, hash] of [...entry.head.parts.entries()].slice(1)) {
    attachments.set(hash, await openPart(keys, entry, index, await sealed(index)));
  }
  return { state, attachments };
}
