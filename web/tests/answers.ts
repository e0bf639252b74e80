/** Prints what each parser makes of the `[parser, input]` pairs in a file, for Python to compare. */

import { parseCode as parseChannelCode } from "../src/channels/code.ts";
import { parseCode } from "../src/codes/typed.ts";
import { readDocument } from "../src/core/documents.ts";
import { parseLink, parseRelay, urlOf } from "../src/core/links.ts";
import { applyOperations, checkedState } from "../src/core/operations.ts";
import { Refusal } from "../src/core/refusal.ts";
import { find } from "../src/core/secrets.ts";
import { decodeStrictly } from "../src/core/text.ts";
import { wellFormed } from "../src/spaces/core/events.ts";
import { invitationUrl, parseInvitation } from "../src/spaces/core/keys.ts";

const strictly = (text: string) => decodeStrictly(new TextEncoder().encode(text));

const PARSERS: Record<string, (text: string) => unknown> = {
  link: async (text) => urlOf(await parseLink(text)),
  relay: parseRelay,
  invitation: async (text) => invitationUrl(await parseInvitation(text)),
  code: parseCode,
  channel: parseChannelCode,
  json: (text) => void strictly(text),
  event: (text) => wellFormed(strictly(text)).type,
  secrets: (text) => find(text).map(({ kind, start, end }) => [kind, text.slice(start, end)]),
  async document(text) {
    const { state, carried } = await readDocument(text);
    return checkedState(state, carried);
  },
  operations(text) {
    const { state, operations } = JSON.parse(text);
    const applied = JSON.stringify(applyOperations(state, operations).state);
    // A new item's id is random.
    return JSON.parse(applied.replace(/"id":"[a-z0-9]{5}"/g, '"id":""'));
  },
};

const answers = [];
for (const [parser, text] of JSON.parse(Deno.readTextFileSync(Deno.args[0]))) {
  try {
    answers.push({ value: await PARSERS[parser](text) ?? null });
  } catch (error) {
    answers.push(error instanceof Refusal ? { refused: error.reason } : { crashed: `${error}` });
  }
}
console.log(JSON.stringify(answers));
