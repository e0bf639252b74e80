/** The little that every screen knows of my devices. The rest loads on demand, from devices/. */

import { computed } from "@preact/signals";
import { type Bytes, sha256Hex, utf8 } from "../core/bytes.ts";
import { type Entry, fingerprint } from "../core/entry.ts";
import type { Roster } from "../devices/core/roster.ts";
import { signedHere } from "./device.ts";
import { keyring } from "./keyring.ts";
import { relay } from "./relay.ts";
import { Shelf } from "./storage.ts";

/** The device that has a signing key. */
export interface Signer {
  name: string;
  removed: boolean;
}

/** This browser's place among my devices. */
export interface Own {
  seed: Bytes;
  key: string;
  /** The seed of the invitation or the recovery phrase that it came in by. */
  door: Bytes | null;
  restored: boolean;
  /** Another device has listed it. */
  admitted: boolean;
  roster: Roster;
  /** By fingerprint, from the roster. */
  signers: Record<string, Signer>;
  /** The salts of lists' logs that may be on the relay, so that a failure leaves none behind. */
  salts: string[];
  /** When it last heard the others and sent its own list. 0 since a change that is not sent. */
  syncedAt: number;
}

/** A handoff was revoked when its last version was `hash`. After a rotation `next` follows. */
export interface End {
  reference: string;
  time: number;
  hash: string;
  next: string;
}

// Each of these holds one record, with an empty id.
export const place = new Shelf<Own>("devices");
export const ends = new Shelf<End[]>("devices-ends");

const places = place.live();

/** Undefined until it has been read, and null in a browser that is on its own. */
export const own = computed(() => places.value ? places.value[0] ?? null : undefined);

/** For each version, whether this browser or another of my present devices signed it. */
export async function signedByMine(entries: Entry[]): Promise<boolean[]> {
  const [here, signers] = [await signedHere(entries), (await place.get(""))?.signers];
  if (!signers) return here;
  const prints = await Promise.all(entries.map(({ authorKey }) => fingerprint(authorKey)));
  return prints.map((print, at) => here[at] || signers[print]?.removed === false);
}

/** The name by which my devices all know a handoff. It gives nothing away. */
export async function referenceOf(id: string, url = relay.url): Promise<string> {
  return "h" + (await sha256Hex(utf8(`${url}/h/${id}`))).slice(0, 11);
}

/** For my other devices: this handoff is revoked, and the one with the id `next` replaces it. */
export async function noteEnd(id: string, next = ""): Promise<void> {
  if (!await place.get("")) return;
  const end = {
    reference: await referenceOf(id),
    time: Date.now(),
    hash: (await keyring.get(id))?.hash ?? "",
    next: next && await referenceOf(next),
  };
  await ends.update("", (old = []) => [...old.filter((e) => e.reference !== end.reference), end]);
}
