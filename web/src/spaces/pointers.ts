/** The handoffs that a space lists, and the version that a packet points to. */

import { CHANGES } from "spec/constants/spaces.ts";
import { perform } from "../client/gate.ts";
import { Reader } from "../client/handoffs.ts";
import { keysOf } from "../client/keyring.ts";
import { relay } from "../client/relay.ts";
import type { Bytes } from "../core/bytes.ts";
import { Keys } from "../core/keys.ts";
import { urlOf } from "../core/links.ts";
import { Refusal } from "../core/refusal.ts";
import { SECTIONS } from "../core/spec.ts";
import { titleOf } from "../core/state.ts";
import { type Json, only } from "../core/text.ts";
import { attachmentHashes, openState } from "../core/versions.ts";
import type { Pointer } from "./core/events.ts";
import { type Changes, parseChanges } from "./core/patches.ts";

export async function linkTo(secret: string): Promise<string> {
  return urlOf({ relay: relay.url, keys: (await Keys.fromText(secret))! });
}

/** One version, or the latest. Unlike opening it, this adds nothing to the browser's keyring. */
export async function peek(keys: Keys, version?: number) {
  const reader = new Reader(keys);
  const walk = reader.log.walk({ first: version, last: version, bodies: "all" });
  const [found] = await Array.fromAsync(walk).catch(async (error) => {
    throw await reader.explained(error);
  });
  if (!found) {
    throw new Refusal("unknown_version", "Its handoff has no such version. Ask its sender.");
  }
  return { reader, entry: found.entry, state: await openState(keys, found.entry, found.body) };
}

export type Attached = Changes & { bytes: Bytes };

/** The changes that a pointer's version holds, or null if it holds none. */
export async function changesAt({ secret, version, seal }: Pointer): Promise<Attached | null> {
  const { reader, entry, state } = await peek((await Keys.fromText(secret))!, version);
  if (entry.seal !== seal) {
    throw new Refusal(
      "tampered",
      "Its handoff is not the one that the sender signed for. Do not rely on it; ask the sender.",
    );
  }
  const item = state.attachments?.find(({ name }: Json) => name === CHANGES);
  if (!item) return null;
  const bytes = await reader.attachment(item.sha256);
  return { ...parseChanges(new TextDecoder().decode(bytes)), bytes };
}

/** Points to the latest version. It must outlive the task, so one that expires is copied. */
export async function pointerTo(secret: string): Promise<Pointer> {
  const reader = new Reader((await Keys.fromText(secret))!);
  const { entry, state } = await reader.snapshot();
  const title = titleOf(state);
  if (reader.log.info.ttl === null) {
    return { secret: reader.keys.text("view"), version: entry.seq, seal: entry.seal, title };
  }
  const { id, result } = await perform({
    kind: "create",
    state: only(state, (name) => name in SECTIONS),
    attachments: await Promise.all(attachmentHashes(state).map((hash) => reader.attachment(hash))),
    retentionDays: 0,
    note: "",
  }, "person");
  return { secret: (await keysOf(id)).text("view"), version: 1, seal: result.seal, title };
}
