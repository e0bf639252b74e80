/** What this browser keeps of my devices, beside its own place among them. */

import { ends, type Own, place, type Signer } from "../client/mine.ts";
import { Shelf } from "../client/storage.ts";
import { same, unique } from "../core/text.ts";
import type { Item } from "./core/lists.ts";
import { devices, has, names, present } from "./core/roster.ts";

/** What another device's last list said. */
export interface Visit {
  key: string;
  /** Of that list, once all its handoffs have been taken. */
  hash: string;
  /** When it was sent. */
  time: number;
  /** Its handoffs that are not on this relay, where a page cannot open them as its own. */
  elsewhere: (Item & { reference: string })[];
  /** Its public keys in each space. */
  spaces: { id: string; relay: string; person: string; agents: string[] }[];
}

/** What is left to do about a removed device, until the person puts it away. */
export interface Removal {
  key: string;
  /** The ids of the handoffs whose links it has. */
  handoffs: string[];
  /** The titles of those on other relays. */
  elsewhere: string[];
  notes: string[];
  /** It may still act in a space, and trying again can end that. */
  unfinished: boolean;
}

export const visits = new Shelf<Visit>("devices-visit");
/** One record: which devices came and went, until the person has seen that. */
export const news = new Shelf<string[]>("devices-news");
export const removals = new Shelf<Removal>("devices-removal");
/**
 * `shared` are the ids of the handoffs, and `seats` the keys of the seats, that this browser has
 * sent or taken: one that it no longer holds was forgotten, and must not come back.
 */
const sets = new Shelf<string[]>("devices-set");
type SetName = "shared" | "seats";

export const remembered = async (name: SetName) => new Set(await sets.get(name));

export async function remember(name: SetName, more: string[]): Promise<void> {
  const before = await remembered(name);
  if (more.every((each) => before.has(each))) return;
  await sets.update(name, (old = []) => unique([...old, ...more]));
}

export const isRemoved = ({ roster, key }: Own) => !has(roster, key);

/** It can join others: it has no other device, or none has admitted it yet. */
export const isFree = ({ roster, door, admitted, restored }: Own) =>
  devices(roster).length === 1 || !!door && !admitted && !restored;

export async function store(own: Own): Promise<Own> {
  const [called, signers] = [names(own.roster), new Map<string, Signer>()];
  // A browser that joined again has the same signing keys on two cards. The present one counts.
  for (const { key, signers: prints } of [...own.roster.cards, ...present(own.roster)]) {
    const signer = { name: called.get(key)!, removed: !has(own.roster, key) };
    for (const print of prints) signers.set(print, signer);
  }
  own = { ...own, signers: Object.fromEntries(signers) };
  if (!same(own, await place.get(""))) await place.put("", own);
  return own;
}

/** Erases all that it knew of other devices. Its handoffs and spaces stay. */
export async function erase(): Promise<void> {
  for (const shelf of [place, ends, visits, news, removals, sets]) {
    for (const id of await shelf.ids()) await shelf.put(id, undefined);
  }
}
