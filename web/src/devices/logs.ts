/** The devices' logs on the relay. Of a pointer or a list, only the last entry counts. */

import { FORMAT } from "spec/constants/devices.ts";
import { readSettings } from "../client/device.ts";
import { type Page, type Range, relay } from "../client/relay.ts";
import { toHex, utf8 } from "../core/bytes.ts";
import { type Entry, openBody, openHead, sealEntry } from "../core/entry.ts";
import { Keys } from "../core/keys.ts";
import { Refusal, refused } from "../core/refusal.ts";
import type { Signer } from "../core/signing.ts";

export const keysOf = async (secret: string) => (await Keys.fromText(secret))!;

function unlessAbsent(error: unknown): null {
  if (refused(error, "not_found", "revoked")) return null;
  throw error;
}

/** Null if there is no such log. */
export async function read(keys: Keys, range: Range): Promise<Page | null> {
  return relay.read(keys.id, await keys.token("view"), range).catch(unlessAbsent);
}

/** Under an operator's cap a log expires. Once half its time is gone, it is written again. */
export const isFading = ({ ttl, expiresAt, now }: Page) =>
  ttl !== null && expiresAt! - now < ttl * 1000 / 2;

export async function lastEntry(keys: Keys): Promise<Entry | null> {
  const stored = (await read(keys, {}))?.entries.at(-1);
  return stored ? openHead(keys, stored) : null;
}

// By author and kind, the body that was opened last: a long list is fetched only when it changes.
const opened = new Map<string, { hash: string; body: unknown }>();

/** The last entry, which only `author` may have written. */
export async function lastBody(keys: Keys, author: string, kind: "pointer" | "list") {
  const before = opened.get(author + kind);
  const page = await read(keys, { bodies: before ? "none" : "last" });
  const stored = page?.entries.at(-1);
  if (!page || !stored) return null;
  const [entry, fading] = [await openHead(keys, stored), isFading(page)];
  if (toHex(entry.authorKey) !== author) {
    throw new Refusal("tampered", "What stands in its name was not signed by it.");
  }
  if (entry.hash === before?.hash) return { entry, fading, body: before.body };
  const sealed = stored.body ??
    await relay.part(keys.id, await keys.token("view"), entry.seq, 0).catch(unlessAbsent);
  if (!sealed) return null;
  const body = await openBody(keys, entry, sealed);
  opened.set(author + kind, { hash: entry.hash, body });
  return { entry, fading, body };
}

/** Adds the entry that follows `last`, which in a door's log has no hash. */
export async function write(
  keys: Keys,
  key: Signer,
  last: { seq: number; hash?: string } | null,
  kind: string,
  body: object,
): Promise<void> {
  const [seq, head] = [(last?.seq ?? 0) + 1, { kind: `devices/${kind}`, parent: last?.hash }];
  const parts = [utf8(JSON.stringify({ format: FORMAT, ...body }))];
  const { sealed } = await sealEntry(keys, { name: "", origin: "human", key }, seq, head, parts);
  if (seq > 1) return void await relay.append(keys.id, await keys.token("edit"), seq, sealed);
  // No device keeps what would delete a recovery phrase's log.
  const owner = keys.allows("owner") ? keys : await Keys.generate();
  const access = {
    view: await keys.tokenHash("view"),
    edit: await keys.tokenHash("edit"),
    owner: await owner.tokenHash("owner"),
  };
  await relay.create(keys.id, access, sealed, null, (await readSettings()).createToken);
}

export async function drop(keys: Keys): Promise<void> {
  await relay.delete(keys.id, await keys.token("owner")).catch(unlessAbsent);
}
