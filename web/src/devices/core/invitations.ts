/** The two texts that let a device in: an invitation, and a recovery phrase. */

import { PREFIX, SEED_BYTES, WORDS } from "spec/constants/devices.ts";
import {
  type Bytes,
  concat,
  fromBase32,
  fromHex,
  sameBytes,
  sha256,
  toBase32,
  toHex,
  utf8,
} from "../../core/bytes.ts";
import { newerFormat } from "../../core/entry.ts";
import { parseRelay, unmangled } from "../../core/links.ts";
import { Refusal } from "../../core/refusal.ts";
import { sliceOf } from "../../core/text.ts";
import { type Card, cardOf } from "./roster.ts";

const FORMAT = 1;
// Where each field of an invitation starts.
const AT = {
  time: 1,
  seed: 9,
  key: 25,
  box: 57,
  log: 89,
  nameSize: 121,
  relaySize: 122,
  name: 124,
};
const CHECK_BYTES = 4;
const [CONSONANTS, VOWELS] = ["bdfghjklmnprstvz", "aiou"];
const SHAPE = [CONSONANTS, VOWELS, CONSONANTS, VOWELS, CONSONANTS];
const WORD = SHAPE.map((letters) => `[${letters}]`).join("");

/** `door` is its seed, and `time` when it was made. */
export interface Invitation {
  door: Bytes;
  inviter: Card;
  time: number;
  relay: string;
}

export async function invitationText({ door, inviter, time, relay }: Invitation): Promise<string> {
  const [name, address] = [utf8(inviter.name), utf8(relay)];
  const fixed = new Uint8Array(AT.name);
  const numbers = new DataView(fixed.buffer);
  numbers.setUint8(0, FORMAT);
  numbers.setBigUint64(AT.time, BigInt(time));
  fixed.set(concat(door, fromHex(inviter.key + inviter.box)), AT.seed);
  fixed.set(fromBase32(inviter.log.slice(1))!, AT.log);
  numbers.setUint8(AT.nameSize, name.length);
  numbers.setUint16(AT.relaySize, address.length);
  const data = concat(fixed, name, address);
  const text = PREFIX + toBase32(concat(data, await check(data, CHECK_BYTES)));
  return relay ? `${relay}/d#${text}` : text;
}

export async function parseInvitation(typed: string): Promise<Invitation> {
  const text = unmangled(typed).replace(/[\s\x85]/g, "").toLowerCase();
  const letters = new RegExp(`${PREFIX}([a-z2-7]*)`).exec(text)?.[1];
  if (letters === undefined) {
    throw new Refusal(
      "invalid_invitation",
      `That is not an invitation for a device, which has ${PREFIX} in it. Add a device on your ` +
        "other one, and copy all of the invitation.",
    );
  }
  const found = await decoded(letters);
  if (found) return found;
  throw new Refusal(
    "invalid_invitation",
    "This invitation was cut short or changed on the way. Copy all of it again.",
  );
}

async function decoded(letters: string): Promise<Invitation | null> {
  // Words that follow it are letters too, so its end is known only from the lengths in it.
  const start = fromBase32(letters.slice(0, Math.ceil(AT.name / 5) * 8));
  if (!start || start.length < AT.name) return null;
  if (start[0] > FORMAT) throw newerFormat(`This invitation is damaged, or in format ${start[0]}`);
  const numbers = new DataView(start.buffer);
  const relayAt = AT.name + numbers.getUint8(AT.nameSize);
  const size = relayAt + numbers.getUint16(AT.relaySize);
  const data = fromBase32(letters.slice(0, Math.ceil((size + CHECK_BYTES) * 8 / 5)));
  if (!data || !sameBytes(data.slice(size), await check(data.slice(0, size), CHECK_BYTES))) {
    return null;
  }
  const textAt = (from: number, to: number) => new TextDecoder().decode(data.slice(from, to));
  const inviter = cardOf({
    key: toHex(data.slice(AT.key, AT.box)),
    box: toHex(data.slice(AT.box, AT.log)),
    log: `v${toBase32(data.slice(AT.log, AT.nameSize))}`,
    name: sliceOf(textAt(AT.name, relayAt), 0, 100),
  });
  const [door, relay] = [data.slice(AT.seed, AT.key), textAt(relayAt, size)];
  const time = Number(numbers.getBigUint64(AT.time));
  return { door, inviter, time, relay: relay && parseRelay(relay) };
}

/** Words that can be spoken, of 16 bits each. The last is a check. */
export async function phraseOf(door: Bytes): Promise<string> {
  const numbers = new DataView(concat(door, await check(door, 2)).buffer);
  return Array.from({ length: WORDS }, (_, at) => wordOf(numbers.getUint16(2 * at))).join(" ");
}

/** The door's seed, whatever the case, numbering and separators of the phrase in `typed`. */
export async function parsePhrase(typed: string): Promise<Bytes> {
  const text = unmangled(typed.replaceAll("\n", " ")).normalize("NFKC").toLowerCase();
  const words = text.match(/[a-z]+/g) ?? [];
  for (const [, run] of words.join("").matchAll(new RegExp(`(?=((?:${WORD}){${WORDS}}))`, "g"))) {
    const numbers = run.match(/.{5}/g)!.map(numberOf);
    const data = Uint8Array.from(numbers.flatMap((number) => [number >> 8, number & 255]));
    const door = data.slice(0, SEED_BYTES);
    if (sameBytes(data.slice(SEED_BYTES), await check(door, 2))) return door;
  }
  throw new Refusal("invalid_phrase", `${faultIn(words)}. Compare it with what you wrote down.`);
}

function faultIn(words: string[]): string {
  if (words.length !== WORDS) {
    return `A recovery phrase has ${WORDS} words of five letters, and this has ${words.length}`;
  }
  const odd = words.flatMap((word, at) => new RegExp(`^${WORD}$`).test(word) ? [] : at + 1);
  return odd.length
    ? `Word ${odd.join(" and ")} of this recovery phrase is misspelt`
    : "This recovery phrase has a wrong letter, or its words are out of order";
}

export function recoveryFile(phrase: string, relay: string): string {
  return `Onward recovery file, format 1. Whoever has it can read and change all your handoffs.
In a new browser, open ${relay}/d and choose this file.
On a new machine, run: onward devices restore FILE

phrase: ${phrase}
relay: ${relay}
`;
}

/** The relay that a recovery file names. A phrase alone names none. */
export const relayIn = (file: string) => /^relay:[ \t]*(\S*)/m.exec(file)?.[1] ?? "";

function wordOf(number: number): string {
  let word = "";
  for (const letters of SHAPE.toReversed()) {
    word = letters[number % letters.length] + word;
    number = Math.floor(number / letters.length);
  }
  return word;
}

function numberOf(word: string): number {
  return SHAPE.reduce((sum, letters, at) => sum * letters.length + letters.indexOf(word[at]), 0);
}

async function check(data: Bytes, size: number): Promise<Bytes> {
  return (await sha256(concat(utf8("onward/1/devices/check"), data))).slice(0, size);
}
