/** From a code to a shared secret. docs/protocol/channels.md has it all. */

import { ALPHABET, PAIRING_VERSION, SECRET_LETTERS } from "spec/constants/page.ts";
import { type Bytes, concat, fromBase32, toBase32, utf8 } from "../core/bytes.ts";
import { newerFormat } from "../core/entry.ts";
import { derive, Keys } from "../core/keys.ts";
import { Refusal } from "../core/refusal.ts";
import { type Exchange, start, toNumber } from "./spake2.ts";

const OFFER_BYTES = 35;
/** An offer's flags. */
export const [HOSTED, CARRIES_LINK] = [1, 2];

/** a opened the channel, b joined it. */
export type Side = "a" | "b";

/** What the nameplate holds: the way into the log, and a copy of its first entry. */
export interface Invitation {
  log: Keys;
  offer: Bytes;
}

export function pairingFailed(): Refusal {
  return new Refusal(
    "pairing_failed",
    "Pairing failed: the code that was entered is wrong, or someone else tried to guess it. " +
      "No message could be read, and the code is spent. Open a new channel for a new code.",
  );
}

/** The side that makes the code. All that it needs to finish later follows from `seed`. */
export async function opener(seed: Bytes, flags: number) {
  const number = toNumber(await derive(seed, "channel/letters"));
  const base = BigInt(ALPHABET.length);
  const letter = (_: unknown, at: number) => ALPHABET[Number(number / base ** BigInt(at) % base)];
  const secret = Array.from({ length: SECRET_LETTERS }, letter).join("");
  const exchange = await exchangeOf("A", secret, seed);
  const invitation: Invitation = {
    log: await Keys.from("owner", await derive(seed, "channel/log")),
    offer: concat(Uint8Array.of(PAIRING_VERSION, flags), exchange.message),
  };
  return { secret, invitation, finish: (answer: Bytes) => rootOf(exchange, answer, invitation) };
}

/** The joiner's secret, and its answer for the opener. */
export async function accept(invitation: Invitation, secret: string, seed: Bytes) {
  const exchange = await exchangeOf("B", secret, seed);
  const root = await rootOf(exchange, invitation.offer.slice(2), invitation);
  return { root, answer: exchange.message };
}

export const invitationText = ({ log, offer }: Invitation) => `${log.text()} ${toBase32(offer)}`;

export async function parseInvitation(text: string): Promise<Invitation> {
  const [secret, spelled = "", ...rest] = text.split(" ");
  const [log, offer] = [await Keys.fromText(secret), fromBase32(spelled)];
  if (!log || !offer || rest.length) throw pairingFailed();
  if (offer[0] > PAIRING_VERSION) throw newerFormat(`This channel is in format ${offer[0]}`);
  if (log.level !== "owner" || offer.length !== OFFER_BYTES || offer[0] !== PAIRING_VERSION) {
    throw pairingFailed();
  }
  return { log, offer };
}

/** What each side seals with. */
export async function directionsOf(root: Bytes): Promise<Record<Side, Keys>> {
  const keys = async (side: Side) => Keys.from("view", await derive(root, `channel/${side}`));
  return { a: await keys("a"), b: await keys("b") };
}

async function exchangeOf(side: "A" | "B", secret: string, seed: Bytes): Promise<Exchange> {
  const entropy = await derive(seed, "channel/scalar", 64);
  return start(side, utf8(secret), entropy, [
    utf8("onward/1/channel/a"),
    utf8("onward/1/channel/b"),
  ]);
}

async function rootOf(exchange: Exchange, message: Bytes, { log, offer }: Invitation) {
  const shared = await exchange.finish(message);
  if (!shared) throw pairingFailed();
  return derive(shared, "channel/root", 32, concat(log.rawId, offer));
}
