/** Reading a handoff, always against what this browser saw of it before. */

import { MAX_VERSIONS, NOT_DUE, REVOKED } from "spec/constants/page.ts";
import { type Bytes, utf8 } from "../core/bytes.ts";
import { type Entry, openPart, tampered } from "../core/entry.ts";
import { makeExport } from "../core/exports.ts";
import type { Keys } from "../core/keys.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { versionOf } from "../core/results.ts";
import { titleOf } from "../core/state.ts";
import type { Json } from "../core/text.ts";
import { attachmentHashes, notAHandoff, openState, openWhole } from "../core/versions.ts";
import { wordsOfState } from "../core/words.ts";
import { amend, index, isOwned, keyring, remember, revoked } from "./keyring.ts";
import { type Found, Log } from "./log.ts";
import { outlineOf } from "./outlines.ts";
import { type Range, relay } from "./relay.ts";

// A channel's heads have one of these letters where a handoff's have their format.
const CHANNEL_LETTERS = utf8("abx");

/** `checked` is the first and last version whose signatures and chain were checked to get it. */
export interface Snapshot {
  entry: Entry;
  state: Json;
  checked: [number, number];
}

function differs(seq: number, check: string, what: string): Refusal {
  return new Refusal(
    "tampered",
    `This history differs from what this browser saw: version ${seq} ${what}. Do not rely on it; ` +
      "ask the relay's operator whether they restored a backup.",
    { version: seq, check },
  );
}

export class Reader {
  readonly log: Log;

  constructor(readonly keys: Keys) {
    this.log = new Log(relay, keys);
  }

  /** `Log.walk`, widened to take in the version that this browser saw last. */
  async *walk({ first, last, bodies }: Range): AsyncGenerator<Found> {
    const seen = await keyring.get(this.keys.id);
    const anchor = seen?.version ?? 0;
    if (anchor) [first, last] = [Math.min(first ?? anchor, anchor), last && Math.max(last, anchor)];
    let reached = 0;
    try {
      for await (const found of this.log.walk({ first, last, bodies })) {
        reached = found.entry.seq;
        if (reached === anchor && found.entry.hash !== seen!.hash) {
          throw differs(anchor, "fork", "has been replaced");
        }
        yield found;
      }
    } catch (error) {
      throw await this.explained(error);
    }
    if (reached < anchor) throw differs(anchor, "rollback", "is no longer there");
  }

  async saw(entry: Entry, state: Json): Promise<void> {
    const { seq: version, hash, time } = entry;
    const { id } = this.keys;
    const old = await keyring.get(id);
    if (version >= (old?.version ?? 0) && (old?.gone || old?.outline?.version !== version)) {
      await index.put(id, { id, words: wordsOfState(state) });
    }
    const seen = { version, hash, time, expiresAt: this.log.info.expiresAt, seenAt: Date.now() };
    await remember(this.keys, { ...seen, title: titleOf(state), outline: outlineOf(state, entry) });
  }

  async snapshot(version?: number): Promise<Snapshot> {
    // Out of range, it is the latest version that tells the caller how many there are.
    const at = version && version >= 1 && version <= MAX_VERSIONS ? version : undefined;
    let wanted: Found | undefined;
    let checked: [number, number] = [0, 0];
    for await (const found of this.walk({ first: at, last: at, bodies: "last" })) {
      checked = [checked[0] || found.entry.seq, found.entry.seq];
      if (version === undefined || version === found.entry.seq) wanted = found;
    }
    if (!wanted) {
      const { length } = this.log.info;
      throw new Refusal(
        "unknown_version",
        `There is no version ${version}. Ask for one from 1 to ${length}.`,
        { currentVersion: length },
      );
    }
    const { entry, body } = wanted;
    const state = await openState(this.keys, entry, body ?? await this.log.part(entry.seq, 0));
    await this.saw(entry, state);
    return { entry, state, checked };
  }

  async entries(first = 1, last?: number): Promise<Entry[]> {
    const found = await Array.fromAsync(this.walk({ first, last }), ({ entry }) => entry);
    return found.filter(({ seq }) => first <= seq && seq <= (last ?? seq));
  }

  /** Every version with every part checked, and the attachments that it adds. */
  async *wholes() {
    const held = new Set<string>();
    for await (const { entry, body } of this.walk({ first: 1, bodies: "all" })) {
      const sealed = (index: number) => index ? this.log.part(entry.seq, index) : body;
      const { state, attachments } = await openWhole(this.keys, entry, sealed);
      for (const hash of attachments.keys()) held.add(hash);
      if (!attachmentHashes(state).every((hash) => held.has(hash))) {
        throw tampered(entry.seq, "part", "lists an attachment that no version holds");
      }
      yield { entry, state, attachments };
    }
  }

  async exported(): Promise<Json> {
    const [versions, files] = [[] as Json[], new Map<string, Bytes>()];
    for await (const { entry, state, attachments } of this.wholes()) {
      versions.push({ ...await versionOf(entry), state });
      attachments.forEach((data, hash) => files.set(hash, data));
    }
    return makeExport(versions, files);
  }

  /** `entries` spares a walk through the versions, for a caller that has them. */
  async attachment(sha256: string, entries?: Entry[]): Promise<Bytes> {
    entries ??= await this.entries();
    const entry = entries.find(({ head }) => head.parts.includes(sha256, 1));
    if (!entry) {
      throw new Refusal("unknown_attachment", "No version holds that attachment. Ask its sender.");
    }
    const index = entry.head.parts.indexOf(sha256, 1);
    return openPart(this.keys, entry, index, await this.log.part(entry.seq, index));
  }

  /** Says why, if the handoff is not there. */
  async explained(error: unknown): Promise<unknown> {
    if (
      refused(error, "newer_format") && CHANNEL_LETTERS.includes(error.details.format as number)
    ) {
      return notAHandoff();
    }
    if (!refused(error, "revoked", "not_found")) return error;
    const { id } = this.keys;
    const [known, ended] = await Promise.all([keyring.get(id), revoked.get(id)]);
    await amend(id, { gone: true });
    const gone = (why: string) => new Refusal("gone", `This handoff is gone: ${why}.`);
    if (ended?.successor) return gone("you replaced its link in this browser. Use the new one");
    const advice = ended || isOwned(known)
      ? "To go on with the work, create a new handoff"
      : "Ask its sender for a new link";
    if (error.reason === "revoked") {
      return gone(`${ended ? "you revoked it in this browser" : REVOKED}. ${advice}`);
    }
    const cause = known && (known.expiresAt ?? Infinity) > Date.now()
      ? NOT_DUE
      : `it has expired${known ? "" : `, or was never on ${relay.url}`}`;
    return gone(`${cause}. ${advice}`);
  }
}
