/**
 * A door's log: where a new device shows itself, and where a restored one finds the others.
 *
 * A removed device can still append to it. So an entry counts only if the door's own key signed it,
 * or a device that the entries before it have left in the roster.
 */

import { toHex } from "../core/bytes.ts";
import { openBody, openHead, type Stored } from "../core/entry.ts";
import type { Keys } from "../core/keys.ts";
import { Refusal } from "../core/refusal.ts";
import type { Signer } from "../core/signing.ts";
import { decode, DOOR_ENTRY } from "./core/lists.ts";
import {
  type Card,
  devices,
  has,
  merged,
  NOBODY,
  outline,
  plain,
  type Roster,
} from "./core/roster.ts";
import { isFading, keysOf, read, write } from "./logs.ts";

export interface Door {
  length: number;
  /** The devices that the door's own key let in. */
  came: Card[];
  roster: Roster;
  fading?: boolean;
}

export async function readDoor({ key, log, kind }: Card): Promise<Door> {
  const keys = await keysOf(log);
  const door: Door = { length: 0, came: [], roster: NOBODY };
  for (let isWhole = false; !isWhole;) {
    const first = door.length + 1;
    const page = await read(keys, { first, bodies: "all" });
    for (const stored of page?.entries ?? []) {
      door.length = stored.seq;
      const { author, said } = await open(keys, stored);
      if (author === key) door.came.push(...devices(said).filter(({ by }) => by === key));
      if (author === key || stored.seq === 1 || has(door.roster, author)) {
        door.roster = merged(door.roster, said);
      }
    }
    if (page) door.fading = isFading(page);
    isWhole = !page || door.length < first || door.length >= page.length;
  }
  return kind === "invitation" ? { ...door, came: door.came.slice(0, 1) } : door;
}

/** An entry that does not open says nothing. */
async function open(keys: Keys, stored: Stored): Promise<{ author: string; said: Roster }> {
  try {
    const entry = await openHead(keys, stored);
    const { roster } = decode(await openBody(keys, entry, stored.body), DOOR_ENTRY);
    return { author: toHex(entry.authorKey), said: roster };
  } catch (error) {
    if (error instanceof Refusal) return { author: "", said: NOBODY };
    throw error;
  }
}

export function addToDoor(keys: Keys, signer: Signer, door: Door, roster: Roster): Promise<void> {
  return write(keys, signer, { seq: door.length }, "door", { roster: plain(outline(roster)) });
}
