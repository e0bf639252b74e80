/** One side's hold on a channel: confirming the key, reading it live, and writing. */

import { batch, computed, signal } from "@preact/signals";
import { ANSWER_SEQ, MAX_WAIT, PASSING, UNPAIRED_TTL } from "spec/constants/page.ts";
import { remember } from "../client/keyring.ts";
import { type Range, relay } from "../client/relay.ts";
import { pauseAfter } from "../client/waiting.ts";
import { type Bytes, random, sameBytes, toHex } from "../core/bytes.ts";
import type { Sealed } from "../core/entry.ts";
import { Keys } from "../core/keys.ts";
import { parseLink } from "../core/links.ts";
import { asRefusal, Refusal, refused } from "../core/refusal.ts";
import { excerpt, withoutSpaceKeys } from "../core/text.ts";
import {
  checkFollows,
  encodeText,
  type Entry,
  FAILED,
  openEntry,
  type Paired,
  sealNext,
  type Tally,
  tallyOf,
  tampered,
} from "./messages.ts";
import { CARRIES_LINK, directionsOf, HOSTED, opener, pairingFailed } from "./pairing.ts";
import { channels, type Kept, ownTally } from "./records.ts";

const MAX_RACES = 64;
const DAY = 86_400;
/** These end a channel, and its keys are deleted. */
const ENDINGS = ["closed", "lapsed", "pairing_failed"];

export class Conversation {
  readonly kept;
  /** From the joiner's answer on. Empty while nobody has joined. */
  readonly entries = signal<Entry[]>([]);
  readonly loaded = signal(false);
  readonly trouble = signal<Refusal | null>(null);
  /** For a channel that moves a link: that handoff's id, once this side's part is done. */
  readonly moved = signal("");
  readonly own = computed(() => tallyOf(this.entries.value.at(-1), this.kept.value.side));
  readonly peer = computed(() =>
    tallyOf(this.entries.value.at(-1), this.kept.value.side === "a" ? "b" : "a")
  );
  #paired?: Paired;
  #turn: Promise<unknown> = Promise.resolve();

  private constructor(kept: Kept, private readonly log: Keys) {
    this.kept = signal(kept);
  }

  static async of(kept: Kept): Promise<Conversation> {
    return new Conversation(kept, (await Keys.fromText(kept.log))!);
  }

  get peerHosted(): boolean {
    const { side, flags } = this.kept.value;
    return this.peer.value.hosted || side === "b" && Boolean(flags & HOSTED);
  }

  get ended(): boolean {
    return ENDINGS.includes(this.trouble.value?.reason ?? "");
  }

  /** Keeps up with the relay until `left` aborts or the channel can go no further. */
  async follow(left: AbortSignal): Promise<void> {
    for (let failures = 0; !left.aborted;) {
      try {
        await this.#inTurn(() => this.#sync());
        batch(() => (this.loaded.value = true, this.trouble.value = null));
        if (this.kept.value.flags & CARRIES_LINK && await this.#moveLink()) return;
        const first = (this.entries.value.at(-1)?.seq ?? 1) + 1;
        await this.#read({ first, last: first, wait: MAX_WAIT }, left);
        failures = 0;
      } catch (error) {
        if (left.aborted) return;
        const refusal = this.trouble.value = await this.#explained(error);
        if (!refused(refusal, ...PASSING)) return;
        await pauseAfter(refusal, failures++, left);
      }
    }
  }

  holds(id: string): boolean {
    return this.entries.value.some(({ head }) => head.id === id);
  }

  /** After a failure, the same `id` again is the same message, and arrives once. */
  async send(text: string, id: string): Promise<void> {
    const data = encodeText(withoutSpaceKeys(text));
    await this.#change((own) => this.holds(id) ? null : own, data, id);
  }

  /** Tells the peer that all of its messages so far were shown. */
  async markRead(): Promise<void> {
    const { side } = this.kept.value;
    const last = this.entries.value.findLast(({ writer, head }) => writer !== side && head.body);
    if (!last) return;
    const read = tallyOf(last, last.writer).sent;
    await this.#change((own) =>
      own.read < read ? { ...own, read, readAt: last.seq, part: 0 } : null
    );
  }

  async close(): Promise<void> {
    await relay.delete(this.log.id, await this.log.token("owner")).catch((error) => {
      if (!refused(error, "revoked", "not_found")) throw error;
    });
    await this.#forget();
  }

  #change(tally: (own: Tally) => Tally | null, text?: Bytes, id?: string): Promise<void> {
    return this.#inTurn(() => this.#write(tally, text, id)).catch(async (error) => {
      throw await this.#explained(error);
    });
  }

  #inTurn<T>(action: () => Promise<T>): Promise<T> {
    return this.#turn = this.#turn.then(action, action);
  }

  async #sync(): Promise<void> {
    // Another tab may have taken a step.
    this.kept.value = await channels.get(this.log.id) ?? this.kept.value;
    const { side, answer, seed } = this.kept.value;
    if (answer) await this.#answer(answer);
    if (seed && !await this.#finish(seed)) return;
    this.#paired ??= { side, directions: await directionsOf(this.kept.value.root!) };
    await this.#catchUp();
    const isConfirmed = () => this.entries.value.at(-1)!.head.a;
    if (side === "b" || isConfirmed()) return;
    const own = await ownTally();
    await this.#write(() => isConfirmed() ? null : own);
  }

  async #answer(answer: Sealed): Promise<void> {
    // First, since the opener may come back at once to shorten it, or in a month.
    const { ttl: cap } = await this.#retain(null);
    await this.#append(ANSWER_SEQ, answer).catch((error) => {
      throw refused(error, "conflict") ? pairingFailed() : error;
    });
    await this.#note({ answer: undefined, cap });
  }

  /** Whether someone has joined with the right code. */
  async #finish(seed: Bytes): Promise<boolean> {
    const { length, now, entries } = await this.#read({
      first: 1,
      last: ANSWER_SEQ,
      bodies: "last",
    });
    const stored = entries.at(-1);
    if (length < ANSWER_SEQ) {
      if (!stored || now <= stored.time + UNPAIRED_TTL * 1000) return false;
      await this.close();
      throw new Refusal("not_found", "The code has lapsed.");
    }
    if (stored?.seq !== ANSWER_SEQ) throw tampered(ANSWER_SEQ, "missing");
    // Two tabs that wait must not allow two guesses.
    const kept = await channels.get(this.log.id);
    if (!kept) throw new Refusal("closed", "This code was used in another tab. Look there.");
    this.kept.value = kept;
    if (kept.root) return true;
    let root, entry;
    try {
      root = await (await opener(seed, this.kept.value.flags)).finish(
        stored.body ?? new Uint8Array(),
      );
      entry = await openEntry({ side: "a", directions: await directionsOf(root) }, stored);
    } catch {
      // The code goes before anything else can fail, so that it is never guessed at twice.
      await this.#forget();
      await this.#retain(UNPAIRED_TTL)
        .then((info) => this.#append(info.length + 1, { head: FAILED, parts: [] }))
        .catch(() => {});
      throw pairingFailed();
    }
    await this.#note({ seed: undefined, root, seen: { seq: entry.seq, hash: entry.hash } });
    return true;
  }

  async #catchUp(): Promise<void> {
    const entries = [...this.entries.value];
    const { seen, confirmed } = this.kept.value;
    const next = () => ANSWER_SEQ + entries.length;
    for (let length = Infinity; next() <= length;) {
      const first = next();
      const page = await this.#read({ first, bodies: "all" });
      length = page.length;
      const known = Math.max(seen?.seq ?? 0, first - 1, ANSWER_SEQ);
      if (length < known) throw tampered(known, "rollback");
      for (const stored of page.entries) {
        if (stored.seq !== next()) break;
        const unconfirmed = !confirmed && !entries.at(-1)?.head.a;
        if (unconfirmed && sameBytes(stored.head, FAILED)) throw pairingFailed();
        const entry = await openEntry(this.#paired!, stored);
        if (entries.length) checkFollows(entries.at(-1)!, entry);
        if (entry.seq === seen?.seq && entry.hash !== seen.hash) throw tampered(entry.seq, "fork");
        entries.push(entry);
      }
      if (next() === first && first <= length) throw tampered(first, "missing");
    }
    await this.#saw(entries);
  }

  async #write(tally: (own: Tally) => Tally | null, text?: Bytes, id?: string): Promise<void> {
    for (let race = 0; race < MAX_RACES; race++) {
      const [last, own] = [this.entries.value.at(-1)!, tally(this.own.value)];
      if (!own) return;
      const seq = last.seq + 1;
      const sealed = await sealNext(this.#paired!, last, own, text, id);
      try {
        const { now: time } = await this.#append(seq, sealed);
        const stored = { seq, time, head: sealed.head, body: sealed.parts[0] };
        return await this.#saw([...this.entries.value, await openEntry(this.#paired!, stored)]);
      } catch (error) {
        if (!refused(error, "conflict")) throw error;
        await this.#catchUp();
      }
    }
    throw new Refusal("busy", "This channel is too busy to write to. Try again.");
  }

  /** Whether this side's part in moving the link is done. */
  async #moveLink(): Promise<boolean> {
    const { carries } = this.kept.value;
    const text = carries ??
      this.entries.value.find((each) => each.writer === "a" && each.text)?.text;
    if (!text || !this.entries.value.length) return false;
    const { keys } = await parseLink(text);
    if (!carries) {
      // Kept before the channel goes, so that no failure from here on can lose it.
      await remember(keys, {});
      await this.close().catch(() => {});
    } else if (!this.own.value.sent) {
      // The receiver closes the channel. If it never comes back, the relay clears it away.
      await this.#retain(DAY);
      await this.send(carries, toHex(random(16)));
    }
    await this.#forget();
    this.moved.value = keys.id;
    return true;
  }

  async #saw(entries: Entry[]): Promise<void> {
    if (entries.length === this.entries.value.length) return;
    const { seq, hash, head } = entries.at(-1)!;
    this.entries.value = entries;
    const peer = excerpt(this.peer.value.name);
    await this.#note({ seen: { seq, hash }, confirmed: Boolean(head.a), peer });
  }

  /** What was seen only grows, and what another tab has deleted stays deleted. */
  async #note(facts: Partial<Kept>): Promise<void> {
    const merged = (old: Kept) =>
      (facts.seen?.seq ?? Infinity) < (old.seen?.seq ?? 0) ? old : { ...old, ...facts };
    const stored = await channels.update(this.log.id, (old) => old && merged(old));
    this.kept.value = stored ?? merged(this.kept.value);
  }

  #forget(): Promise<void> {
    return channels.put(this.log.id, undefined);
  }

  async #read(range: Range, signal?: AbortSignal) {
    return relay.read(this.log.id, await this.log.token("view"), range, signal);
  }

  async #append(seq: number, sealed: Sealed) {
    return relay.append(this.log.id, await this.log.token("edit"), seq, sealed);
  }

  async #retain(ttl: number | null) {
    return relay.retain(this.log.id, await this.log.token("owner"), ttl);
  }

  async #explained(error: unknown): Promise<Refusal> {
    const refusal = explained(asRefusal(error), this.kept.value);
    if (ENDINGS.includes(refusal.reason)) await this.#forget();
    return refusal;
  }
}

function explained(refusal: Refusal, { confirmed, seed }: Kept): Refusal {
  if (refusal.reason === "revoked") {
    return new Refusal(
      "closed",
      "This channel was closed, and its messages are deleted. Open a new one.",
    );
  }
  if (refusal.reason !== "not_found") return refusal;
  if (confirmed) {
    return new Refusal(
      "gone",
      `${relay.url} no longer has this channel: it went unused for longer than the relay ` +
        "allows, or an earlier backup was restored. Close it, and open a new one.",
    );
  }
  if (seed) return new Refusal("lapsed", "This code lapsed before it paired. Make a new one.");
  return new Refusal(
    "pairing_failed",
    "Pairing failed: the code was wrong, or the channel lapsed before the other side confirmed " +
      "it. Ask them to open a new channel for a new code.",
  );
}
