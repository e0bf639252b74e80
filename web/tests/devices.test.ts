import { deepStrictEqual as equal } from "node:assert";
import { BOX_PURPOSE } from "spec/constants/devices.ts";
import { fromHex, toHex } from "../src/core/bytes.ts";
import type { Json } from "../src/core/text.ts";
import {
  invitationText,
  parseInvitation,
  parsePhrase,
  phraseOf,
  recoveryFile,
  relayIn,
} from "../src/devices/core/invitations.ts";
import { decode, LIST, ROSTER } from "../src/devices/core/lists.ts";
import { identityOf, merged, NOBODY, plain } from "../src/devices/core/roster.ts";
import { Chance, refusalOf, vectors } from "./support.ts";

const RUNS: Record<string, (given: Json) => unknown> = {
  async seed({ seed, kind, salt, sealed }) {
    const identity = await identityOf(fromHex(seed));
    const { key, box, log } = await identity.card(kind);
    const opens = (await identity.openBox(sealed, BOX_PURPOSE))!.text();
    return { key, box, log, list: (await identity.log(salt)).text(), opens };
  },
  async invitation(given) {
    const { door, inviter, time, relay } = await parseInvitation(given.invitation);
    const [card] = plain({ ...NOBODY, cards: [inviter] }).cards;
    return { seed: toHex(door), inviter: card, time, relay };
  },
  phrase: async ({ phrase }) => toHex(await parsePhrase(phrase)),
  rosters({ rosters }) {
    const [one, other] = rosters.map(ROSTER);
    equal(merged(one, other), merged(other, one));
    return plain(merged(one, other));
  },
};

for (const each of vectors("devices")) {
  Deno.test(`devices: ${each.name}`, async () => {
    const run = () => RUNS[Object.keys(RUNS).find((name) => name in each)!](each);
    if (each.error) equal((await refusalOf(run)).reason, each.error);
    else equal(await run(), each.expect);
  });
}

Deno.test("what is made here reads back, and no damage goes unnoticed", async () => {
  const chance = new Chance(13);
  for (let round = 0; round < 50; round++) {
    const [door, relay] = [chance.bytes(16), chance.pick(["", "https://relay.example.org/x"])];
    const name = chance.some(40, () => chance.pick(["a", " ", "ü", "支", "🧾"])).join("");
    const inviter = await (await identityOf(chance.bytes(32))).card("device", { name });
    const invitation = { door, inviter, time: chance.below(2 ** 32) * 1000, relay };
    const text = await invitationText(invitation);
    equal(await parseInvitation(text), invitation);
    const cut = text.slice(0, text.length - 1 - chance.below(200));
    equal((await refusalOf(() => parseInvitation(cut))).reason, "invalid_invitation");

    const file = recoveryFile(await phraseOf(door), relay);
    equal([await parsePhrase(file), relayIn(file)], [door, relay]);
  }
});

Deno.test("a list may leave out defaults and have more fields, but no other shape", async () => {
  const empty = { roster: NOBODY, handoffs: [], ends: [], spaces: [] };
  equal(decode({ format: 1, roster: {}, later: true }, LIST), empty);
  const reasonOf = async (body: unknown) => (await refusalOf(() => decode(body, LIST))).reason;
  equal(await reasonOf({ format: 2 }), "newer_format");
  const item = { relay: "https://relay.example.org", secret: "javascript:" };
  for (const body of [null, [], { format: 1 }, { format: 1, roster: {}, handoffs: [item] }]) {
    equal(await reasonOf(body), "tampered");
  }
});
