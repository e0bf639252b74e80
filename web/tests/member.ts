/**
 * The page's client as a process, for tests/spaces/test_seeded.py. It takes the relay's URL, then
 * one call a line on standard input, and prints each answer on a line.
 */

import { relay } from "../src/client/relay.ts";
import { Refusal } from "../src/core/refusal.ts";
import type { Json } from "../src/core/text.ts";
import { parseInvitation } from "../src/spaces/core/keys.ts";
import { inspect, join } from "../src/spaces/membership.ts";
import { remove, renew } from "../src/spaces/moving.ts";
import { Space } from "../src/spaces/space.ts";
import { seats } from "../src/spaces/storage.ts";

Object.assign(relay, { url: Deno.args[0] });

const opened = async () => Space.open((await seats.all())[0]);

const CALLS: Record<string, (given: Json) => Promise<unknown>> = {
  async join({ text, name }) {
    const invitation = await parseInvitation(text);
    await join((await inspect(invitation)).space, invitation, name);
  },
  write: async ({ event }) => (await opened()).write(event),
  remove: async ({ name }) => remove(await opened(), name),
  renew: async () => renew(await opened()),
  async state() {
    const { position: { state }, stuck } = await opened();
    return { space: state.space, tasks: Object.fromEntries(state.tasks), stuck: stuck?.reason };
  },
};

for await (const line of Deno.stdin.readable.pipeThrough(new TextDecoderStream())) {
  const { call, ...given } = JSON.parse(line);
  const answer = await CALLS[call](given).then((value) => ({ value }), (error) => {
    if (error instanceof Refusal) return error.asResult();
    throw error;
  });
  console.log(JSON.stringify(answer));
}
Deno.exit();
