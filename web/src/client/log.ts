/** A sealed log on a relay: everything read from it is checked, everything written is signed. */

import { LEVELS } from "spec/constants/page.ts";
import { type Bytes, toHex } from "../core/bytes.ts";
import {
  type Actor,
  checkParent,
  type Entry,
  type Head,
  openHead,
  sealEntry,
  tampered,
} from "../core/entry.ts";
import { type Keys } from "../core/keys.ts";
import { readSettings } from "./device.ts";
import type { LogInfo, Range, Relay } from "./relay.ts";

/** An entry, and its body if that came along, still sealed. */
export interface Found {
  entry: Entry;
  body?: Bytes;
}

export interface Written {
  seq: number;
  hash: string;
}

type NewHead = Partial<Head> & { kind: string };

export class Log {
  /** What the relay last said of the log. */
  info!: LogInfo;

  constructor(readonly relay: Relay, readonly keys: Keys) {}

  /**
   * The entries of a range, over as many pages as it takes, each chained to the one before.
   * The caller ties the first of them to what it already knows.
   */
  async *walk(range: Range, signal?: AbortSignal): AsyncGenerator<Found, LogInfo> {
    const token = await this.keys.token("view");
    let parent = null;
    while (true) {
      const { entries, ...info } = await this.relay.read(this.keys.id, token, range, signal);
      this.info = info;
      const last = Math.min(range.last ?? info.length, info.length);
      const first = range.first ?? last;
      const gap = entries.findIndex(({ seq }, i) => seq !== first + i || seq > last);
      const inOrder = gap < 0 ? entries : entries.slice(0, gap);
      // All at once, since each check is a round trip to the browser's crypto threads.
      const opened = await Promise.allSettled(inOrder.map((each) => openHead(this.keys, each)));
      for (const [i, outcome] of opened.entries()) {
        if (outcome.status === "rejected") throw outcome.reason;
        const entry = outcome.value;
        if (parent || entry.seq === 1) checkParent(entry, parent);
        yield { entry, body: inOrder[i].body };
        parent = entry.hash;
      }
      const next = first + inOrder.length;
      if (next > last && info.length > 0) return info;
      if (next === first) {
        throw tampered(Math.max(next, 1), "missing", "is missing from the relay's answer");
      }
      range = { first: next, last, bodies: range.bodies };
    }
  }

  /** Still sealed. */
  async part(seq: number, index: number): Promise<Bytes> {
    return this.relay.part(this.keys.id, await this.keys.token("view"), seq, index);
  }

  /** `time` dates an entry that is a copy of an earlier one. Only the owner may give it. */
  async create(
    actor: Actor,
    head: NewHead,
    parts: Bytes[],
    ttl: number | null,
    time?: number,
  ): Promise<Written> {
    const [view, edit, owner] = await Promise.all(LEVELS.map((each) => this.keys.tokenHash(each)));
    head = { ...head, access: [toHex(edit), toHex(owner)] };
    const { sealed, hash } = await sealEntry(this.keys, actor, 1, head, parts);
    const { createToken } = await readSettings();
    const access = { view, edit, owner };
    this.info = await this.relay.create(
      this.keys.id,
      access,
      { ...sealed, time },
      ttl,
      createToken,
    );
    return { seq: 1, hash };
  }

  /** Refused with `conflict` if someone else took position `seq`. */
  async append(
    actor: Actor,
    seq: number,
    head: NewHead,
    parts: Bytes[],
    time?: number,
  ): Promise<Written> {
    const { sealed, hash } = await sealEntry(this.keys, actor, seq, head, parts);
    const token = await this.keys.token(time === undefined ? "edit" : "owner");
    this.info = await this.relay.append(this.keys.id, token, seq, { ...sealed, time });
    return { seq, hash };
  }
}
