/** Reading a space's logs, and telling a damaged read from what the relay really stores. */

import { CONFIRMED_PER_PAGE, LEAP_SECONDS, NEWEST_FORMAT, TRIES } from "spec/constants/spaces.ts";
import { MAX_PARTS } from "spec/constants/page.ts";
import { type Page, type Range, relay } from "../client/relay.ts";
import { type Bytes, sameBytes, sha256Hex } from "../core/bytes.ts";
import { newerFormat, type Stored } from "../core/entry.ts";
import { Keys } from "../core/keys.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { type Opened, opening, unseal } from "./core/chain.ts";
import type { Position } from "./storage.ts";

/** An answer that cannot be trusted. `changed`: or else the relay's history has changed. */
export class Misread extends Error {
  constructor(readonly seq: number, readonly changed = false) {
    super();
  }

  get refusal(): Refusal {
    if (this.changed) return historyChanged();
    return new Refusal(
      "damaged",
      `Entry ${this.seq} of this space keeps arriving damaged or not at all. If that lasts, tell ` +
        "the relay's operator.",
    );
  }
}

function historyChanged(): Refusal {
  return new Refusal(
    "tampered",
    "This space's history differs from what this browser saw. Do not rely on it; ask the relay's " +
      "operator whether they restored a backup.",
  );
}

export const sleep = (milliseconds: number) =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function read(keys: Keys, range: Range, stop?: AbortSignal): Promise<Page> {
  return relay.read(keys.id, await keys.token("view"), range, stop).catch((error) => {
    if (!refused(error, "not_found", "revoked")) throw error;
    const deleted = error.reason === "revoked";
    const cause = deleted
      ? "it was deleted"
      : "it expired under the operator's cap, or an earlier backup was restored";
    const message = `This space is not on its relay: ${cause}. Ask its creator.`;
    throw new Refusal("gone", message, { deleted });
  });
}

/** The page after `start`. Unless it waits, it begins with the last known entry, as a check. */
export async function readOn(keys: Keys, start: Position, wait: number, stop?: AbortSignal) {
  const known = start.cursor.seq;
  if (known && !wait) {
    const page = await pageFrom(keys, start, known, wait, stop);
    const [anchor, next] = page.entries;
    if (await sha256Hex(anchor.head) !== start.anchor) {
      throw new Misread(known, await isStored(keys, anchor));
    }
    // A large entry can fill a page by itself.
    if (next || page.length === known) return page;
  }
  return pageFrom(keys, start, known + 1, wait, stop);
}

/** They fall only where the relay's clock was set back by a leap. Damage can look like that. */
async function stampsHold(keys: Keys, { entries, now }: Page, stop?: AbortSignal) {
  const leap = LEAP_SECONDS * 1000;
  const falls = entries.map(({ time }, i) => time - (entries[i + 1]?.time ?? now));
  if (falls.every((fall) => fall <= 0)) return true;
  if (falls.some((fall) => fall > 0 && fall <= leap)) return false;
  const again = await read(keys, { first: entries[0].seq, last: entries.at(-1)!.seq }, stop);
  return Math.abs(again.now - now) < leap &&
    entries.every(({ time }, i) => time === again.entries[i]?.time);
}

async function pageFrom(
  keys: Keys,
  start: Position,
  first: number,
  wait: number,
  stop?: AbortSignal,
) {
  const page = await read(keys, { first, bodies: "all", wait }, stop).catch(async (error) => {
    if (!refused(error, "gone") || error.details.deleted || keys.text() === start.secrets[0]) {
      throw error;
    }
    // Logs expire together. If the first is there, the move to this one was undone.
    await read((await Keys.fromText(start.secrets[0]))!, {}, stop);
    throw historyChanged();
  });
  const [{ entries, length }, known] = [page, start.cursor.seq];
  if (length < known) throw new Misread(known, true);
  const last = first - 1 + entries.length;
  const whole = entries.every(({ seq }, i) => seq === first + i) &&
    Math.max(Math.min(first, length), 1) <= last && last <= length;
  if (whole && await stampsHold(keys, page, stop)) return page;
  throw new Misread(known + 1);
}

/**
 * Whether the relay holds exactly these bytes. It takes an entry that it already has as a resend,
 * and refuses any other in that place. Unlike a second read, that cannot repeat the first's damage.
 */
async function isStored(keys: Keys, { seq, head, body }: Stored): Promise<boolean> {
  const [view, edit] = [await keys.token("view"), await keys.token("edit")];
  const resend = (parts: Bytes[]) =>
    relay.append(keys.id, edit, seq, { head, parts }).then(() => true, (error) => {
      if (refused(error, "conflict", "invalid_input", "too_large")) return false;
      throw error;
    });
  if (!body) return resend([]);
  if (await resend([body])) return true;
  // A read brings only an entry's first part, and junk may have more.
  const parts = [body];
  while (parts.length < MAX_PARTS) {
    const part = await relay.part(keys.id, view, seq, parts.length).catch(() => null);
    if (!part) break;
    parts.push(part);
  }
  return parts.length > 1 && resend(parts);
}

/**
 * Confirms the entries of a page that do not open: each must be the same in a second read, and be
 * confirmed by `isStored`. That is a write, so in a flood of junk it is left out for entries that
 * later ones follow. If one was an event after all, the next member's entry shows that.
 */
export class Doubts {
  #again?: Map<number, Stored>;
  #confirmed = 0;

  constructor(readonly keys: Keys, readonly page: Page) {}

  async settle(stored: Stored): Promise<void> {
    const { keys, page: { entries, length } } = this;
    const range = { first: stored.seq, last: entries.at(-1)!.seq, bodies: "all" } as const;
    this.#again ??= new Map((await read(keys, range)).entries.map((each) => [each.seq, each]));
    const again = this.#again.get(stored.seq);
    const same = again?.time === stored.time && sameBytes(again.head, stored.head) &&
      (again.body && stored.body ? sameBytes(again.body, stored.body) : again.body === stored.body);
    const flooded = this.#confirmed++ >= CONFIRMED_PER_PAGE &&
      stored.seq <= length - CONFIRMED_PER_PAGE;
    if (!same || !(flooded || await isStored(keys, stored))) throw new Misread(stored.seq);
  }
}

/** The secrets of a space's logs, from its first to this one. */
export async function chainTo(last: Keys): Promise<string[]> {
  const secrets: string[] = [];
  for (let keys: Keys | null = last; keys && !secrets.includes(keys.text());) {
    secrets.unshift(keys.text());
    const first: Opened = await firstEntry(keys);
    const { format, earlier } = opening(first);
    if (first.readable && format > NEWEST_FORMAT) {
      throw newerFormat(`This space is in format ${format}`);
    }
    keys = await Keys.fromText(earlier);
  }
  return secrets;
}

async function firstEntry(keys: Keys): Promise<Opened> {
  for (let failures = 0; failures < TRIES; await sleep(50 * failures++)) {
    const page = await read(keys, { first: 1, last: 1, bodies: "all" });
    const [stored] = page.entries;
    if (stored?.seq !== 1) continue;
    const opened = await unseal(keys, stored);
    try {
      if (!opened.intact) await new Doubts(keys, page).settle(stored);
      return opened;
    } catch (error) {
      if (!(error instanceof Misread)) throw error;
    }
  }
  throw new Misread(1).refusal;
}
