/** The entries of a channel. Each restates where both sides stand, so the last one says it all. */

import { ANSWER_SEQ, MAX_ENTRIES, MAX_MESSAGE_BYTES } from "spec/constants/page.ts";
import { type Bytes, concat, sha256Hex, utf8 } from "../core/bytes.ts";
import { openBlob, sealBlob, type Sealed, type Stored } from "../core/entry.ts";
import type { Keys } from "../core/keys.ts";
import { Refusal } from "../core/refusal.ts";
import { decodeJson, isObject, lengthOf, same } from "../core/text.ts";
import type { Side } from "./pairing.ts";

/** The head with which an opener tells the joiner that the code was wrong. */
export const FAILED = utf8("x");

/** One side. It has `read` that many messages, the last at `readAt`, and `part` of the next. */
export const BLANK = { name: "", hosted: false, sent: 0, read: 0, readAt: 0, part: 0 };
export type Tally = typeof BLANK;

/** `a` is absent until the opener confirms. With a `body`, the entry is a message. */
export interface Head {
  parent: string;
  a?: Tally;
  b: Tally;
  body: string;
  id: string;
}

export interface Entry {
  seq: number;
  time: number;
  hash: string;
  writer: Side;
  head: Head;
  /** If it is a message. */
  text?: string;
}

export interface Paired {
  side: Side;
  directions: Record<Side, Keys>;
}

const FAULTS = {
  cipher: "was altered, replayed or moved after it was sealed",
  malformed: "cannot be read",
  chain: "does not follow from the one before it, so one was dropped, replaced or reordered",
  missing: "was dropped",
  body: "holds a text that was altered or dropped",
  fork: "is not the one that this browser saw, so it was dropped or replaced",
  rollback: "was dropped after this browser saw it",
};

export function tampered(seq: number, check: keyof typeof FAULTS): Refusal {
  const what = ["fork", "rollback"].includes(check)
    ? "has lost entries, as when the relay's operator restores a backup"
    : "was tampered with";
  return new Refusal(
    "tampered",
    `This channel ${what}: entry ${seq} on the relay ${FAULTS[check]}. ` +
      "Do not rely on it. Close the channel and open a new one.",
    { check },
  );
}

export const tallyOf = (entry: Entry | undefined, side: Side) => entry?.head[side] ?? BLANK;

export function encodeText(text: string): Bytes {
  if (!text.trim()) throw new Refusal("invalid_input", "There is no text to send. Type some.");
  const data = utf8(text);
  if (data.length <= MAX_MESSAGE_BYTES) return data;
  throw new Refusal(
    "too_large",
    `A message holds at most ${MAX_MESSAGE_BYTES >> 10} KiB. Split it, or save it as a handoff ` +
      "and send the link.",
  );
}

/** The joiner's SPAKE2 message, under a head that only the right code opens. */
export async function sealAnswer(paired: Paired, offer: Bytes, answer: Bytes, own: Tally) {
  const head = { parent: await sha256Hex(offer), b: own, body: "", id: "" };
  return { head: await sealHead(paired, ANSWER_SEQ, head), parts: [answer] };
}

/** The entry after `last`: this side's new tally, with a message if there is `text`. */
export async function sealNext(
  paired: Paired,
  last: Entry,
  own: Tally,
  text?: Bytes,
  id = "",
): Promise<Sealed> {
  const seq = last.seq + 1;
  const parts = text ? [await sealBlob(paired.directions[paired.side], seq, 1, text)] : [];
  const body = text ? await sha256Hex(parts[0]) : "";
  own = { ...own, sent: own.sent + parts.length };
  const head = { ...last.head, parent: last.hash, body, id, [paired.side]: own };
  return { head: await sealHead(paired, seq, head), parts };
}

export async function openEntry(paired: Paired, stored: Stored): Promise<Entry> {
  const { seq, time } = stored;
  const writer = String.fromCharCode(stored.head[0]);
  if (writer !== "a" && writer !== "b") throw tampered(seq, "cipher");
  const open = (slot: number, blob: Bytes) =>
    openBlob(paired.directions[writer], seq, slot, blob).catch(() => {
      throw tampered(seq, "cipher");
    });
  const plain = await open(0, stored.head.slice(1));
  const head = wellFormed(seq, () => headFrom(decodeJson(plain), seq));
  const entry: Entry = { seq, time, hash: await sha256Hex(stored.head), writer, head };
  if (!head.body) return entry;
  if (!stored.body || await sha256Hex(stored.body) !== head.body) throw tampered(seq, "body");
  const data = await open(1, stored.body);
  if (data.length > MAX_MESSAGE_BYTES) throw tampered(seq, "malformed");
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  return { ...entry, text: wellFormed(seq, () => decoder.decode(data)) };
}

/** A writer counts its own message, and leaves the other side's tally alone. */
export function checkFollows(before: Entry, entry: Entry): void {
  const { writer, head } = entry;
  const other = writer === "a" ? "b" : "a";
  const counted =
    tallyOf(entry, writer).sent === tallyOf(before, writer).sent + (head.body ? 1 : 0);
  if (head.parent !== before.hash || !same(head[other], before.head[other]) || !counted) {
    throw tampered(entry.seq, "chain");
  }
}

async function sealHead({ side, directions }: Paired, seq: number, head: Head): Promise<Bytes> {
  return concat(utf8(side), await sealBlob(directions[side], seq, 0, utf8(JSON.stringify(head))));
}

function wellFormed<T>(seq: number, read: () => T): T {
  try {
    return read();
  } catch {
    throw tampered(seq, "malformed");
  }
}

function headFrom(json: unknown, seq: number): Head {
  if (!isObject(json)) throw new TypeError();
  const { parent, a, b, body = "", id = "" } = json;
  if (![parent, body, id].every((each) => typeof each === "string")) throw new TypeError();
  return { parent, a: a == null ? undefined : tallyFrom(a, seq), b: tallyFrom(b, seq), body, id };
}

function tallyFrom(json: unknown, seq: number): Tally {
  if (!isObject(json)) throw new TypeError();
  const { name, hosted, sent, read, readAt, part } = { ...BLANK, ...json };
  const counts = [sent, read, readAt, part];
  const fits = typeof name === "string" && lengthOf(name) <= 200 && typeof hosted === "boolean" &&
    counts.every((each) => Number.isInteger(each) && each >= 0 && each <= MAX_ENTRIES);
  if (!fits || readAt >= seq) throw new TypeError();
  return { name, hosted, sent, read, readAt, part };
}
