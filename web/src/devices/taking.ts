/** Bringing this browser's handoffs up to date with the lists of my other devices. */

import { MAX_ENDS } from "spec/constants/devices.ts";
import { drafts } from "../client/draft.ts";
import { forget } from "../client/gate.ts";
import { Reader } from "../client/handoffs.ts";
import { amend, keyring, type Known, remember as rememberKey } from "../client/keyring.ts";
import { type End, ends, referenceOf } from "../client/mine.ts";
import { relay } from "../client/relay.ts";
import { parseRelay } from "../core/links.ts";
import { asRefusal, type Refusal, refused } from "../core/refusal.ts";
import { excerpt, same } from "../core/text.ts";
import type { Item } from "./core/lists.ts";
import type { Heard } from "./hearing.ts";
import { keysOf } from "./logs.ts";
import { keysIn, takeSeats } from "./seats.ts";
import { remember, remembered, type Visit, visits } from "./storage.ts";

// A browser has six connections to a host, and an open handoff waits on one.
const OPENED_AT_ONCE = 4;

/** Gives why something was left for another time. One list that fails holds up no other. */
export async function take({ others }: Heard): Promise<Refusal | null> {
  const ended = await mergeEnds(others.flatMap(({ list }) => list.ends));
  let failure: Refusal | null = null;
  for (const { key, list, entry: { hash, time } } of others) {
    try {
      if ((await visits.get(key))?.hash !== hash) {
        const elsewhere = await takeHandoffs(list.handoffs, ended);
        await visits.put(key, { key, hash, time, elsewhere, spaces: await keysIn(list.spaces) });
      }
      await takeSeats(list.spaces);
    } catch (error) {
      failure ??= asRefusal(error);
    }
  }
  // Last, so that a rotated handoff's successor is there before it leaves.
  await dropEnded(ended);
  return failure;
}

/** Keeps the latest, which are the same on every device that has heard of them all. */
async function mergeEnds(theirs: End[]): Promise<Set<string>> {
  const latest = (mine: End[] = []) =>
    [...new Map([...theirs, ...mine].map((end) => [end.reference, end])).values()]
      .sort((a, b) => a.time - b.time || (a.reference < b.reference ? -1 : 1)).slice(-MAX_ENDS);
  const before = await ends.get("") ?? [];
  const all = same(latest(before), before) ? before : await ends.update("", latest);
  return new Set(all.map(({ reference }) => reference));
}

/** Gives those that are not on this relay. */
async function takeHandoffs(items: Item[], ended: Set<string>): Promise<Visit["elsewhere"]> {
  const [shared, taken] = [await remembered("shared"), [] as string[]];
  const [queue, elsewhere] = [items.filter(isSound), [] as Visit["elsewhere"]];
  const takeTurns = async () => {
    for (let item; (item = queue.shift());) {
      const { id } = await keysOf(item.secret);
      const [reference, known] = [await referenceOf(id, item.relay), await keyring.get(id)];
      if (ended.has(reference)) continue;
      if (item.carried || item.relay !== relay.url) elsewhere.push({ ...item, reference });
      else if (known || !shared.has(id)) taken.push(...await takeLink(item, known));
    }
  };
  const outcomes = await Promise.allSettled(Array.from({ length: OPENED_AT_ONCE }, takeTurns));
  await remember("shared", taken);
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  return elsewhere;
}

/** Its address becomes a link on the screen, so nothing else may pass for one. */
function isSound(item: Item): boolean {
  try {
    return parseRelay(item.relay) === item.relay;
  } catch {
    return false;
  }
}

/** Gives its id, if this browser has it now. */
async function takeLink(item: Item, known?: Known): Promise<string[]> {
  const keys = await keysOf(item.secret);
  const isChanged = !known || item.version > known.version || item.expiresAt !== known.expiresAt;
  // The secret may be a stronger one.
  if (known && known.secret !== item.secret) await rememberKey(keys, { gone: known.gone });
  try {
    if (isChanged) await new Reader(keys).snapshot();
  } catch (error) {
    if (refused(error, "gone", "not_a_handoff")) return known ? [keys.id] : [];
    if (!refused(error, "tampered", "newer_format")) throw error;
    // Opening it says what is wrong.
    const facts = { title: excerpt(item.title, 300), expiresAt: item.expiresAt };
    if (!known) await rememberKey(keys, facts);
  }
  return [keys.id];
}

/** The device that revoked or rotated it has told the relay. */
async function dropEnded(ended: Set<string>): Promise<void> {
  for (const id of ended.size ? await keyring.ids() : []) {
    if (!ended.has(await referenceOf(id))) continue;
    // The list is the way back to a draft, so a handoff that has one stays there.
    if (!await drafts.get(id)) await forget(id);
    else if (!(await keyring.get(id))?.gone) await amend(id, { gone: true });
  }
}
