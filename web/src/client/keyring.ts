/** The handoffs that this browser knows: their keys, and the last version that it saw of each. */

import { LEVELS } from "spec/constants/page.ts";
import { Keys } from "../core/keys.ts";
import { Refusal } from "../core/refusal.ts";
import type { Outline } from "./outlines.ts";
import { Shelf } from "./storage.ts";

export interface Known {
  id: string;
  /** The strongest secret that this browser has held. */
  secret: string;
  version: number;
  hash: string;
  title: string;
  expiresAt: number | null;
  time: number;
  gone?: boolean;
  /** When the relay last answered for it, by this browser's clock. */
  seenAt?: number;
  outline?: Outline;
}

/** The words of a handoff's latest version, for Home's search. */
export interface Indexed {
  id: string;
  words: string;
}

export const keyring = new Shelf<Known>("handoff");
export const index = new Shelf<Indexed>("words");
/** What this browser has asked the relay to delete, and what took its place. It holds no key. */
export const revoked = new Shelf<{ time: number; successor?: string }>("revoked");

const rank = (secret: string) => LEVELS.findIndex((level) => level[0] === secret[0]);

export const isOwned = (known?: Known) => known?.secret[0] === "o";

/** The key only gets stronger, and the version only newer. */
export function remember(keys: Keys, facts: Partial<Known>): Promise<Known> {
  return keyring.update(keys.id, (old) => {
    const blank = { id: keys.id, version: 0, hash: "", title: "", expiresAt: null, time: 0 };
    const secret = old && rank(old.secret) > rank(keys.text()) ? old.secret : keys.text();
    const behind = old && (facts.version ?? old.version) < old.version;
    return { ...blank, ...old, secret, ...behind ? {} : { gone: false, ...facts } };
  });
}

/** Notes what the relay said of a handoff, unless it was forgotten meanwhile. */
export async function amend(id: string, facts: Partial<Known>): Promise<void> {
  await keyring.update(id, (old) => old && { ...old, ...facts, seenAt: Date.now() });
  if (facts.gone) await index.put(id, undefined);
}

export async function forgetKeys(id: string): Promise<void> {
  await index.put(id, undefined);
  await keyring.put(id, undefined);
}

/** Accepts the history as the relay has it now. */
export async function forgetSeen(id: string): Promise<void> {
  await keyring.update(id, (old) => ({ ...old!, version: 0, hash: "", outline: undefined }));
}

export async function keysOf(id: string): Promise<Keys> {
  const keys = await Keys.fromText((await keyring.get(id))?.secret ?? "");
  if (keys) return keys;
  throw new Refusal("missing_key", "This browser has forgotten that handoff. Open its link again.");
}
