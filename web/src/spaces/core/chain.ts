/**
 * From a log's entries to events: what each entry is, and what a reader could not take in.
 *
 * An entry is an event, or junk that no member signed, or something that a member signed and this
 * page cannot read. A damaged read looks like either of the last two. So an entry that is not
 * `intact` may be given to `take` only once the relay has confirmed that it stores those bytes.
 */

import { FORMAT, KIND, MAX_EVENT_BYTES, NEWEST_FORMAT } from "spec/constants/spaces.ts";
import { FORMAT_VERSION } from "spec/constants/page.ts";
import { concat, toHex } from "../../core/bytes.ts";
import { type Entry, openHead, openPart, signedBy, type Stored } from "../../core/entry.ts";
import type { Keys } from "../../core/keys.ts";
import { Refusal } from "../../core/refusal.ts";
import { decodeStrictly, isObject, type Json, unique } from "../../core/text.ts";
import type { Roster } from "./events.ts";
import { apply, type State } from "./fold.ts";
import { holding } from "./members.ts";

/** `by` is a member or, if `invited`, whoever holds an invitation from that member. */
export interface Unread {
  seq: number;
  by: string;
  invited: boolean;
  /** `lost`: the entry follows one that does not open, which therefore was no junk. */
  why: "newer" | "unreadable" | "lost";
}

/** How far one log has been read. */
export interface Cursor {
  seq: number;
  parent: string | null;
  format: number;
  /** An entry did not open, and no member has written past it yet. */
  gap: boolean;
  /** Each signer's first such entry. */
  unread: Unread[];
}

export const LOG_START: Cursor = { seq: 0, parent: null, format: FORMAT, gap: false, unread: [] };

/** `key` is the author's, if the signatures hold, and `entry` is there if the head is read. */
export interface Opened {
  seq: number;
  time: number;
  key: string;
  entry?: Entry;
  intact?: boolean;
  readable?: boolean;
  body?: unknown;
}

function ignoreRefusal(error: unknown): undefined {
  if (!(error instanceof Refusal)) throw error;
}

/** It needs no other entry, so many can be opened at once. `take` then takes them in order. */
export async function unseal(keys: Keys, stored: Stored): Promise<Opened> {
  const { seq, time } = stored;
  const entry = await openHead(keys, stored).catch(ignoreRefusal);
  if (!entry) return { seq, time, key: await signerOfNewer(keys, stored) };
  const opened: Opened = { seq, time, key: toHex(entry.authorKey), entry };
  try {
    const body = await openPart(keys, entry, 0, stored.body);
    opened.intact = true;
    opened.body = body.length <= MAX_EVENT_BYTES ? decodeStrictly(body) : null;
    opened.readable = true;
  } catch (error) {
    ignoreRefusal(error);
  }
  return opened;
}

/** A head that is marked or worded as newer still shows who signed it, or else is junk. */
async function signerOfNewer(keys: Keys, stored: Stored): Promise<string> {
  for (const version of unique([...stored.head.subarray(0, 1), FORMAT_VERSION])) {
    const head = concat(Uint8Array.of(version), stored.head.subarray(1));
    const signed = await signedBy(keys, { ...stored, head }, version).catch(ignoreRefusal);
    if (signed) return toHex(signed.authorKey);
  }
  return "";
}

export function extraOf({ entry }: Opened): Json {
  const extra = entry?.head.extra;
  return isObject(extra) ? extra : {};
}

/** Folds in the next entry. The outcome is the fold's, or `skipped` if it holds no event. */
export function take(state: State, before: Cursor, opened: Opened): [Cursor, string] {
  const { seq, time, key, entry } = opened;
  let cursor = { ...before, seq };
  if (seq === 1 && state.space) {
    const { format } = opening(opened);
    return [{ ...LOG_START, seq, parent: entry?.hash ?? null, format }, "skipped"];
  }
  if (!key) return [{ ...cursor, gap: true }, "skipped"];
  const signer = state.space && signerOf(state.space, opened);
  const unread = (why: Unread["why"]): Cursor =>
    !signer ||
      cursor.unread.some(({ by, invited }) => by === signer.by && invited === signer.invited)
      ? cursor
      : { ...cursor, unread: [...cursor.unread, { seq, ...signer, why }] };

  if (entry?.head.kind !== KIND) return [unread("newer"), "skipped"];
  if (entry.head.parent !== cursor.parent) return [cursor.gap ? unread("lost") : cursor, "skipped"];
  cursor = { ...cursor, parent: entry.hash, gap: cursor.gap && !signer };
  if (!opened.readable) return [unread("unreadable"), "skipped"];
  const signed = { time, key, origin: entry.head.origin, event: opened.body };
  const outcome = apply(state, { ...signed, extra: extraOf(opened), format: cursor.format });
  if (outcome !== "invalid_input") return [cursor, outcome];
  if (!state.space && opening(opened).format > FORMAT) {
    return [{ ...cursor, format: NEWEST_FORMAT + 1 }, outcome];
  }
  return [unread("newer"), outcome];
}

/** Nobody, if the key is neither a member's nor an open invitation's, and so can change nothing. */
function signerOf(space: Roster, { key, time }: Opened) {
  const member = holding(space, key);
  if (member) return { by: member.name, invited: false };
  const offer = space.invitations.find((each) => each.key === key && time < each.until);
  return offer && { by: offer.by, invited: true };
}

/** What the first entry of a later log says. What cannot be read counts as a newer format. */
export function opening({ body }: Opened): { format: number; earlier: string } {
  const { format = FORMAT, previous = "", before = "" } = isObject(body) ? body : {} as Json;
  const sound = isObject(body) && Number.isInteger(format) &&
    [previous, before].every((each) => typeof each === "string");
  return sound
    ? { format, earlier: previous || before }
    : { format: NEWEST_FORMAT + 1, earlier: "" };
}
