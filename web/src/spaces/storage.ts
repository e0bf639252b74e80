/** What this browser keeps of a space: its seat there, and the state folded so far. */

import { Shelf } from "../client/storage.ts";
import type { Bytes } from "../core/bytes.ts";
import type { State } from "./core/fold.ts";

export interface Seat {
  /** Of the space's first log. */
  id: string;
  name: string;
  person: string;
  seed: Bytes;
  /** These open the space's logs, from the first to the one that this browser came in by. */
  secrets: string[];
  /** Holds until the join is done, so that a repeat takes up the same key. */
  pending: boolean;
}

/** How far the fold has come. `anchor` is the hash of entry `seq` as stored. */
export interface Position {
  state: State;
  secrets: string[];
  seq: number;
  parent: string | null;
  anchor: string;
  removed: boolean;
  /** By a handoff's id, and by each of its secrets, the first log that gave any of them. */
  given: Record<string, number>;
}

export const seats = new Shelf<Seat>("space");
export const positions = new Shelf<Position>("space-position");

export async function forget(id: string): Promise<void> {
  await Promise.all([seats.put(id, undefined), positions.put(id, undefined)]);
}
