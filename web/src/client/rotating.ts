/** Replacing a leaked link: its history is sealed again under a new key, and then it is revoked. */

import { PASSING } from "spec/constants/page.ts";
import { type Bytes, random, utf8 } from "../core/bytes.ts";
import { type Entry, fingerprint } from "../core/entry.ts";
import { derive, Keys } from "../core/keys.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { excerpt } from "../core/text.ts";
import { actorFor } from "./device.ts";
import { Reader } from "./handoffs.ts";
import { keysOf, revoked } from "./keyring.ts";
import { Log } from "./log.ts";
import { relay } from "./relay.ts";
import { Shelf } from "./storage.ts";
import { revoke } from "./writes.ts";

/** Kept under the old id, so that a repeat carries on. `last` is the hash of the last version kept. */
interface Rotation {
  last: string;
  salt: Bytes;
  /** Its copy is complete and listed, so it may have been used since. */
  whole?: boolean;
}

const rotations = new Shelf<Rotation>("rotation");

export interface Plan {
  /** The last version to keep. */
  upTo: number;
  /** The latest that the person has seen. With `upTo` at that, no later one may be lost. */
  seen: number;
}

/** Gives the new handoff's id. */
export async function rotate(id: string, plan: Plan): Promise<string> {
  try {
    const successor = await copy(new Reader(await keysOf(id)), plan);
    await revoke(id, successor);
    await rotations.put(id, undefined);
    return successor;
  } catch (error) {
    // An earlier try revoked it, and the reply was lost.
    const successor = refused(error, "gone") && (await revoked.get(id))?.successor;
    if (successor) return successor;
    if (!refused(error, ...PASSING, "conflict")) throw error;
    const advice = "The old link may still work. Replace it again, which carries on from here.";
    throw new Refusal(error.reason, `${error.message} ${advice}`, error.details);
  }
}

async function copy(reader: Reader, plan: Plan): Promise<string> {
  const { entry } = await reader.snapshot(plan.upTo);
  checkNoneIsLost(reader, plan);
  const rotation = await begin(reader.keys, entry.hash);
  const keys = await keysFor(reader.keys, rotation);
  await send(reader, new Log(relay, keys), plan.upTo);
  // Reading it back also puts it in the keyring, before the old one goes.
  await new Reader(keys).snapshot();
  await rotations.put(reader.keys.id, { ...rotation, whole: true });
  await reader.entries(plan.upTo, plan.upTo);
  checkNoneIsLost(reader, plan);
  return keys.id;
}

function checkNoneIsLost({ log: { info: { length } } }: Reader, { upTo, seen }: Plan): void {
  if (upTo < seen || length <= seen) return;
  throw new Refusal(
    "stale_base",
    `Version ${length} was written meanwhile, so the old link still works. Choose whether to ` +
      `keep it, or only the versions up to ${seen}.`,
    { currentVersion: length },
  );
}

/** The earlier attempt if it keeps the same versions, or else a new one. */
async function begin(old: Keys, last: string): Promise<Rotation> {
  const earlier = await rotations.get(old.id);
  if (earlier) {
    const keys = await keysFor(old, earlier);
    const isLost = earlier.whole && !await latestOf(new Log(relay, keys));
    if (earlier.last === last && !isLost) return earlier;
    await rotations.put(old.id, undefined);
    if (!earlier.whole) await relay.delete(keys.id, await keys.token("owner")).catch(() => {});
  }
  return rotations.update(old.id, (other) => other ?? { last, salt: random(32) });
}

/** From the owner's secret, which no link gives. */
async function keysFor(old: Keys, { salt }: Rotation): Promise<Keys> {
  return Keys.from("owner", await derive(old.secret("owner"), "rotate", 32, salt));
}

async function latestOf(log: Log): Promise<Entry | undefined> {
  try {
    return (await Array.fromAsync(log.walk({}))).at(-1)?.entry;
  } catch (error) {
    if (!refused(error, "not_found", "revoked")) throw error;
  }
}

/** The versions that `log` lacks, each with the time that it had. */
async function send(reader: Reader, log: Log, upTo: number): Promise<void> {
  const actor = await actorFor("person");
  let last: { seq: number; hash: string } | undefined = await latestOf(log);
  for await (const { entry, state, attachments } of reader.wholes()) {
    if (entry.seq > (last?.seq ?? 0)) {
      const head = { ...entry.head, parent: last?.hash ?? null, access: null };
      head.note = await noteOf(entry);
      const parts = [utf8(JSON.stringify(state)), ...attachments.values()];
      last = await (last
        ? log.append(actor, entry.seq, head, parts, entry.time)
        : log.create(actor, head, parts, reader.log.info.ttl, entry.time));
    }
    if (entry.seq === upTo) return;
  }
}

async function noteOf({ head, authorKey, seal }: Entry): Promise<string> {
  const author = `“${excerpt(head.author, 60)}” ` +
    `(${excerpt(head.origin, 20)}, ${await fingerprint(authorKey)})`;
  return `${head.note} [Before the link was replaced: by ${author}, seal ${seal}]`.trimStart();
}
