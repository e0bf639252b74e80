/** This browser as a device: its settings, and the actors who sign in it. */

import { computed } from "@preact/signals";
import { DEFAULT_DAYS } from "spec/constants/page.ts";
import { type Bytes, random, toHex } from "../core/bytes.ts";
import type { Actor, Entry } from "../core/entry.ts";
import { signerFrom } from "../core/signing.ts";
import { Shelf } from "./storage.ts";

export type Author = "person" | "agent";

export interface Settings {
  name: string;
  /** For new handoffs. 0 is never. */
  retentionDays: number;
  requireApproval: boolean;
  /** For a relay that lets only some people create. */
  createToken: string;
}

const DEFAULTS: Settings = {
  name: "",
  retentionDays: DEFAULT_DAYS,
  requireApproval: false,
  createToken: "",
};

const settingsShelf = new Shelf<Partial<Settings>>("settings");
const seeds = new Shelf<Bytes>("actor");
const stored = settingsShelf.live();

/** For display. What decides a write calls `readSettings`, which cannot lag behind another tab. */
export const settings = computed<Settings>(() => ({ ...DEFAULTS, ...stored.value?.[0] }));

export async function readSettings(): Promise<Settings> {
  return { ...DEFAULTS, ...await settingsShelf.get("") };
}

export async function changeSettings(change: Partial<Settings>): Promise<void> {
  await settingsShelf.update("", (old) => ({ ...old, ...change }));
}

/** The person and their agent have a key each, so that a fingerprint tells them apart. */
export async function actorFor(author: Author): Promise<Actor> {
  const key = await signerFrom(await seeds.update(author, (seed) => seed ?? random(32)));
  const { name } = await readSettings();
  if (author === "person") return { name: name || "Browser user", origin: "human", key };
  return { name: name ? `${name}'s browser agent` : "Browser agent", origin: "webmcp", key };
}

/** The public keys of the person and of their agent in this browser. */
export async function ownKeys(): Promise<string[]> {
  const signers = await Promise.all((await seeds.all()).map(signerFrom));
  return signers.map(({ publicKey }) => toHex(publicKey));
}

/** For each version, whether the person or their agent signed it in this browser. */
export async function signedHere(entries: Entry[]): Promise<boolean[]> {
  const own = await ownKeys();
  return entries.map(({ authorKey }) => own.includes(toHex(authorKey)));
}
