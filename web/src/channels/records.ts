/** The channels that this browser has, and how each begins: by opening, or by joining. */

import { LEVELS, MAX_NAMEPLATE_TTL, UNPAIRED_TTL } from "spec/constants/page.ts";
import { actorFor, readSettings } from "../client/device.ts";
import { relay } from "../client/relay.ts";
import { Shelf } from "../client/storage.ts";
import { type Bytes, random } from "../core/bytes.ts";
import type { Sealed } from "../core/entry.ts";
import { isLoopback } from "../core/links.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { excerpt } from "../core/text.ts";
import { parseCode, spell } from "./code.ts";
import { BLANK, sealAnswer, type Tally } from "./messages.ts";
import {
  accept,
  CARRIES_LINK,
  directionsOf,
  invitationText,
  opener,
  parseInvitation,
  type Side,
} from "./pairing.ts";

export interface Kept {
  id: string;
  side: Side;
  /** The log's owner secret. */
  log: string;
  flags: number;
  code: string;
  time: number;
  /** The opener's, until it has the `root`. */
  seed?: Bytes;
  root?: Bytes;
  /** The joiner's first entry, until the relay has it. */
  answer?: Sealed;
  /** The link that this channel was opened to move. */
  carries?: string;
  /** Seconds after which the relay deletes an unused channel. */
  cap?: number | null;
  codeExpiresAt?: number;
  confirmed?: boolean;
  peer?: string;
  /** The last entry seen, which catches a rollback. */
  seen?: { seq: number; hash: string };
}

export const channels = new Shelf<Kept | undefined>("channel");

export const nameOf = (kept: Kept) => kept.code.slice(0, 3);

export async function ownTally(): Promise<Tally> {
  return { ...BLANK, name: excerpt((await actorFor("person")).name) };
}

export async function openChannel(carries?: string): Promise<Kept> {
  const [seed, flags] = [random(32), carries ? CARRIES_LINK : 0];
  const { secret, invitation } = await opener(seed, flags);
  const { log, offer } = invitation;
  const [view, edit, owner] = await Promise.all(LEVELS.map((each) => log.tokenHash(each)));
  const { createToken: token } = await readSettings();
  // Asking for ever first is what reveals the operator's cap.
  const first = { head: offer, parts: [] };
  const { ttl: cap } = await relay.create(log.id, { view, edit, owner }, first, null, token);
  let slot;
  try {
    await relay.retain(log.id, await log.token("owner"), UNPAIRED_TTL);
    const body = { kind: "nameplate", text: invitationText(invitation), ttl: MAX_NAMEPLATE_TTL };
    slot = await relay.json<{ code: string; expiresAt: number }>("POST", "slots", { token, body });
  } catch (error) {
    await relay.delete(log.id, await log.token("owner")).catch(() => {});
    throw error;
  }
  const [code, codeExpiresAt] = [spell(slot.code, secret), slot.expiresAt];
  return keep({
    id: log.id,
    side: "a",
    log: log.text(),
    flags,
    code,
    codeExpiresAt,
    seed,
    carries,
    cap,
  });
}

/** The same code again takes up the first join, since the nameplate is spent. */
export async function joinChannel(typed: string): Promise<Kept> {
  const { nameplate, secret, relay: named } = parseCode(typed);
  if (named && !isThisRelay(named)) {
    throw new Refusal(
      "other_relay",
      `That code is on ${named}, and this page reaches only ${relay.url}. Open the code's link.`,
    );
  }
  const code = spell(nameplate, secret);
  const same = (await channels.all()).find((each) => each?.code === code && each.side === "b");
  if (same) return same;
  if ((await channels.all()).some((each) => each?.code === code && each.seed)) {
    throw new Refusal("own_code", "This browser made that code. Enter it on the other device.");
  }
  const invitation = await parseInvitation(await take(nameplate));
  const { log, offer } = invitation;
  const { root, answer: message } = await accept(invitation, secret, random(32));
  const paired = { side: "b" as const, directions: await directionsOf(root) };
  const answer = await sealAnswer(paired, offer, message, await ownTally());
  return keep({ id: log.id, side: "b", log: log.text(), flags: offer[1], code, root, answer });
}

function isThisRelay(url: string): boolean {
  const port = (each: string) => isLoopback(each) && new URL(each).port;
  return url === relay.url || port(url) !== false && port(url) === port(relay.url);
}

async function take(code: string): Promise<string> {
  try {
    const call = { body: { code }, once: true };
    return (await relay.json<{ text: string }>("POST", "slots/take", call)).text;
  } catch (error) {
    if (!refused(error, "not_found_or_expired")) throw error;
    throw new Refusal(
      error.reason,
      `No channel waits for that code on ${relay.url}: someone has already joined, it has ` +
        "lapsed, or it is on another relay. Open the code's link, or ask for a new code.",
    );
  }
}

async function keep(fields: Omit<Kept, "time">): Promise<Kept> {
  const kept = { ...fields, time: Date.now() };
  await channels.put(kept.id, kept);
  return kept;
}
