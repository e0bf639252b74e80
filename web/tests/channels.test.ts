/** spec/vectors/channels.json, whose SPAKE2 values come from the Python package spake2. */

import { ANSWER_SEQ } from "spec/constants/page.ts";
import { parseCode } from "../src/channels/code.ts";
import { checkFollows, type Entry, openEntry } from "../src/channels/messages.ts";
import {
  accept,
  directionsOf,
  invitationText,
  opener,
  parseInvitation,
} from "../src/channels/pairing.ts";
import { fromBase64, fromHex, toHex } from "../src/core/bytes.ts";
import type { Json } from "../src/core/text.ts";
import { runVectors } from "./support.ts";

async function pair({ openerSeed, flags, joinerSeed, entered }: Json) {
  const { secret, invitation, finish } = await opener(fromHex(openerSeed), flags);
  const text = invitationText(invitation);
  const { root, answer } = await accept(await parseInvitation(text), entered, fromHex(joinerSeed));
  const openerRoot = toHex(await finish(answer));
  return { secret, invitation: text, answer: toHex(answer), openerRoot, joinerRoot: toHex(root) };
}

async function read(given: Json) {
  const paired = { side: "a" as const, directions: await directionsOf(fromHex(given.root)) };
  const entries: Entry[] = [];
  for (const { head, parts: [body] } of given.entries) {
    const seq = ANSWER_SEQ + entries.length;
    const stored = { seq, time: 0, head: fromBase64(head), body: body && fromBase64(body) };
    const entry = await openEntry(paired, stored);
    if (entries.length) checkFollows(entries.at(-1)!, entry);
    entries.push(entry);
  }
  const { a = null, b } = entries.at(-1)!.head;
  return {
    texts: entries.filter(({ text }) => text).map(({ writer, text }) => [writer, text]),
    a,
    b,
  };
}

runVectors("channels", async (given) => {
  if ("typed" in given) return parseCode(given.typed);
  if ("entered" in given) return pair(given);
  if ("invitation" in given) return parseInvitation(given.invitation);
  if ("entries" in given) return read(given);
  return (await opener(fromHex(given.openerSeed), 0)).finish(fromHex(given.answer));
});
