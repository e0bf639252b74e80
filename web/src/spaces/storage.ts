/** What this browser keeps of a space: its seat there, and the state folded so far. */

import { FOLD_VERSION } from "spec/constants/spaces.ts";
import { Shelf } from "../client/storage.ts";
import type { Bytes } from "../core/bytes.ts";
import { Keys } from "../core/keys.ts";
import { type Cursor, LOG_START } from "./core/chain.ts";
import type { Box, Roster } from "./core/events.ts";
import { emptyState, type State } from "./core/fold.ts";

export interface Seat {
  /** Of the space's first log. */
  id: string;
  name: string;
  person: string;
  seed: Bytes;
  /** These open the space's logs, from the first to the one that this browser came in by. */
  secrets: string[];
  /** That log's owner secret, in a browser of the creator's. */
  owner?: string;
  /** Holds until the join is done, so that a repeat takes up the same key. */
  pending: boolean;
  /** The id of the invitation that it came by. */
  invitation?: string;
  /** As this browser last learned from the relay. */
  removed?: boolean;
  /** The seeds of the Space Keys that were made here. */
  hosted?: { name: string; seed: Bytes }[];
}

/** How far the fold has come, for the seat with this `key`. */
export interface Position {
  version: number;
  key: string;
  state: State;
  secrets: string[];
  cursor: Cursor;
  /** The hash of the last entry as stored, which shows if the relay's history changes. */
  anchor: string;
  removed: boolean;
  /** By a handoff's id, and by each of its secrets, the first log that gave any of them. */
  given: Record<string, number>;
  /** A removed member could read so many of the logs. */
  exposedLogs: number;
  ownerBoxes: Box[];
}

/**
 * The removals that this browser saw, by the id of the log that each ended. They outlive the fold,
 * so that a relay cannot undo one unnoticed. One with no `keys` is from the first release's fold.
 */
export type Removals = Record<string, { names: string[]; keys: string[] }>;

export const seats = new Shelf<Seat>("space");
export const positions = new Shelf<Position>("space-fold");
export const removals = new Shelf<Removals>("space-removals");
// The first release's fold has no version, and a tab may still run that release. So it lies apart.
const firstPositions = new Shelf<{ state: { space: Roster | null }; secrets: string[] }>(
  "space-position",
);

/** The kept fold, if this version made it for this key, or else an empty one. */
export async function positionFor(seat: Seat, key: string): Promise<Position> {
  const kept = seat.pending ? undefined : await positions.get(seat.id);
  if (kept?.version === FOLD_VERSION && kept.key === key) return kept;
  if (!kept && !seat.pending) await noteFirstRemovals(seat.id);
  // deno-fmt-ignore
  return {
    version: FOLD_VERSION, key, state: emptyState(), secrets: seat.secrets, cursor: LOG_START,
    anchor: "", removed: false, given: {}, exposedLogs: 0, ownerBoxes: [],
  };
}

async function noteFirstRemovals(id: string): Promise<void> {
  const old = await firstPositions.get(id);
  const { members = [], logs = [] } = old?.state.space ?? {};
  const names = members.filter(({ keys }) => !keys.length).map(({ name }) => name);
  for (const secret of names.length ? old!.secrets.slice(0, logs.length) : []) {
    const ended = (await Keys.fromText(secret))!.id;
    await removals.update(id, (seen) => ({ [ended]: { names, keys: [] }, ...seen }));
  }
}

export async function forget(id: string): Promise<void> {
  await Promise.all([seats, positions, firstPositions, removals].map((s) => s.put(id, undefined)));
}
