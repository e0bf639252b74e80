/** Reading what each of my devices has sent, and learning from it who they are. It stores nothing. */

import { BOX_PURPOSE, INVITATION_MS } from "spec/constants/devices.ts";
import type { Own } from "../client/mine.ts";
import type { Entry } from "../core/entry.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { decode, LIST, type List, POINTER, type Pointer } from "./core/lists.ts";
import {
  adding,
  type Card,
  doors,
  ending,
  has,
  type Identity,
  identityOf,
  merged,
  naming,
  present,
  type Roster,
} from "./core/roster.ts";
import { type Door, readDoor } from "./doors.ts";
import { keysOf, lastBody } from "./logs.ts";

/** One device's. It has no `list` if that is not meant for this browser, or cannot be read. */
export interface Sent {
  pointerEntry: Entry;
  pointer: Pointer;
  readers: string[];
  fading: boolean;
  listEntry?: Entry;
  list?: List;
}

export const isLate = ({ kind, time }: Card) =>
  kind === "invitation" && time + INVITATION_MS < Date.now();

export function spent(restored: boolean): Refusal {
  return new Refusal(
    "invitation_spent",
    restored
      ? "This recovery phrase has been replaced or removed. Restore from the newer one."
      : "This invitation was used by another device, was removed, or has expired. Add a device " +
        "again on your other one, and join with the new invitation.",
  );
}

export class Heard {
  // By a card's key.
  readonly sent = new Map<string, Sent>();
  readonly doors = new Map<string, Door>();
  readonly unreadable = new Map<string, string>();
  /** With all that was learned. */
  own: Own;

  /** What was sent before this browser came in opens only to its `door`. */
  private constructor(own: Own, readonly me: Identity, readonly door: Identity | null) {
    this.own = { ...own };
  }

  /** Each device that is read can name others, which are read in turn. */
  static async by(own: Own): Promise<Heard> {
    const heard = new Heard(
      own,
      await identityOf(own.seed),
      own.door && await identityOf(own.door),
    );
    const cameBy = await heard.door?.card(own.restored ? "recovery" : "invitation");
    const asked = new Set<string>();
    while (has(heard.own.roster, own.key)) {
      const cards = [...present(heard.own.roster), ...cameBy ? [cameBy] : []];
      const fresh = cards.filter(({ key }) => !asked.has(key));
      if (!fresh.length) break;
      for (const { key } of fresh) asked.add(key);
      await Promise.all(fresh.map((card) => heard.#read(card)));
      heard.#checkDoor();
      heard.#learn();
    }
    const { roster } = heard.own;
    heard.own.admitted ||= heard.others.some(({ list }) => has(list.roster, own.key));
    heard.own.roster = ending(roster, doors(roster).filter(isLate).map(({ key }) => key));
    return heard;
  }

  /** The lists of my other devices. A removed one's counts for nothing. */
  get others(): { key: string; list: List; entry: Entry }[] {
    const { roster, key: mine } = this.own;
    return present(roster).flatMap(({ key }) => {
      const { list, listEntry } = this.sent.get(key) ?? {};
      return key !== mine && list ? { key, list, entry: listEntry! } : [];
    });
  }

  /** The log of the door that this browser came in by. */
  get entrance(): Door | undefined {
    return this.doors.get(this.door?.key ?? "");
  }

  async #read(card: Card): Promise<void> {
    if (card.kind !== "device") return void this.doors.set(card.key, await readDoor(card));
    try {
      await this.#readDevice(card);
    } catch (error) {
      // These are about what one device sent. Any other refusal is about the relay.
      if (!refused(error, "tampered", "newer_format")) throw error;
      this.unreadable.set(card.key, error.message);
    }
  }

  async #readDevice({ key, log }: Card): Promise<void> {
    const found = await lastBody(await keysOf(log), key, "pointer");
    if (!found) return;
    const pointer = decode(found.body, POINTER);
    const readers = pointer.boxes.map((box) => box.key);
    const sent: Sent = { pointerEntry: found.entry, pointer, readers, fading: found.fading };
    this.sent.set(key, sent);
    const opener = [this.me, this.door].find((each) => each && readers.includes(each.key));
    if (!opener) return;
    const { sealed } = pointer.boxes[readers.indexOf(opener.key)];
    const keys = await opener.openBox(sealed, BOX_PURPOSE);
    const listed = keys && await lastBody(keys, key, "list");
    if (!listed) throw new Refusal("tampered", "Its list is not there. Sync on it again.");
    Object.assign(sent, { list: decode(listed.body, LIST), listEntry: listed.entry });
  }

  #checkDoor(): void {
    const { door, entrance, own: { key, admitted, restored, roster } } = this;
    if (!door || !entrance || admitted) return;
    const theirs = [...this.sent].filter(([sender]) => sender !== key).map(([, sent]) => sent);
    const ended = theirs.flatMap(({ pointer }) => pointer.ended);
    if (ended.includes(key) || theirs.some(({ readers }) => readers.includes(key))) return;
    const isUsed = !restored && entrance.came.some((card) => card.key !== key);
    // A restored browser may itself have replaced the phrase since.
    const isNews = !restored || !roster.ended.includes(door.key);
    const isEnded = [...ended, ...entrance.roster.ended].includes(door.key);
    if (isUsed || isNews && isEnded) throw spent(restored);
  }

  /** Removals come first, so that a removed device cannot bring in another. */
  #learn(): void {
    const { own, entrance } = this;
    // Only at first: later, the recovery's log is not needed, and a removed device can write there.
    if (own.restored && entrance && own.roster.cards.filter(isDevice).length === 1) {
      own.roster = merged(own.roster, entrance.roster);
    }
    const ended = ({ key }: Card) => this.sent.get(key)?.pointer.ended ?? [];
    own.roster = ending(own.roster, present(own.roster).flatMap(ended));
    for (const { key, list } of this.others) {
      own.roster = adding(own.roster, list.roster.cards);
      const itself = list.roster.cards.find((card) => card.key === key);
      if (itself) own.roster = naming(own.roster, key, itself.name);
    }
    own.roster = doors(own.roster).reduce((roster: Roster, { key, kind }) => {
      const came = this.doors.get(key)?.came ?? [];
      return ending(adding(roster, came), came.length && kind === "invitation" ? [key] : []);
    }, own.roster);
  }
}

const isDevice = (card: Card) => card.kind === "device";
