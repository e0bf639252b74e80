/** The handoffs that this browser knows: their keys, and the last version that it saw of each. */

import { LEVELS } from "spec/constants/page.ts";
import { Keys } from "../core/keys.ts";
import { Refusal } from "../core/refusal.ts";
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
}

export const keyring = new Shelf<Known>("handoff");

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

/** Accepts the history as the relay has it now. */
export async function forgetSeen(id: string): Promise<void> {
  await keyring.update(id, (old) => ({ ...old!, version: 0, hash: "" }));
}

export async function keysOf(id: string): Promise<Keys> {
  const keys = await Keys.fromText((await keyring.get(id))?.secret ?? "");
  if (keys) return keys;
  throw new Refusal("missing_key", "This browser has forgotten that handoff. Open its link again.");
}
