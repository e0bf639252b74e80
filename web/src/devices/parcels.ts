/** Reading a handoff that lives on my machines' embedded relays, from the parcel that carries it. */

import { relay } from "../client/relay.ts";
import { type Bytes, concat, fromBase64 } from "../core/bytes.ts";
import { openHead, openPart, tampered } from "../core/entry.ts";
import type { Keys } from "../core/keys.ts";
import { Refusal } from "../core/refusal.ts";
import { decodeJson, type Json } from "../core/text.ts";
import { openState } from "../core/versions.ts";
import type { Item } from "./core/lists.ts";
import { keysOf, read } from "./logs.ts";

/** Its last version, which the list vouches for by its hash. */
export async function readCarried({ secret, parcels: [parcel] }: Item) {
  if (!parcel) throw missing();
  const [keys, outer] = [await keysOf(secret), await keysOf(parcel.secret)];
  const { entry, parts } = await versionIn(outer, keys, parcel.version);
  if (entry.hash !== parcel.hash) throw missing();

  async function attachment(sha256: string): Promise<Bytes> {
    for (let seq = entry.seq; seq > 0; seq--) {
      const found = await versionIn(outer, keys, seq);
      const index = found.entry.head.parts.indexOf(sha256, 1);
      if (index > 0) return openPart(keys, found.entry, index, found.parts[index]);
    }
    throw missing();
  }
  return { entry, state: await openState(keys, entry, parts[0]), attachment };
}

const missing = () =>
  new Refusal("gone", "This handoff is not all on the relay. Sync on the device that has it.");

/** Entry N of a parcel holds version N, as a line of a pack that is cut into parts. */
async function versionIn(outer: Keys, keys: Keys, seq: number) {
  const stored = (await read(outer, { first: seq, last: seq, bodies: "all" }))?.entries[0];
  if (stored?.seq !== seq) throw missing();
  const [wrapper, token] = [await openHead(outer, stored), await outer.token("view")];
  const pieces = await Promise.all(wrapper.head.parts.map(async (_, at) => {
    const sealed = at ? await relay.part(outer.id, token, seq, at) : stored.body;
    return openPart(outer, wrapper, at, sealed);
  }));
  const { time, head, parts } = lineOf(concat(...pieces), seq);
  return { entry: await openHead(keys, { seq, time, head }), parts };
}

function lineOf(data: Bytes, seq: number): { time: number; head: Bytes; parts: Bytes[] } {
  try {
    const { time, head, parts } = decodeJson(data) as Json;
    return { time: Number(time), head: fromBase64(head), parts: parts.map(fromBase64) };
  } catch {
    throw tampered(seq, "malformed", "cannot be read");
  }
}
