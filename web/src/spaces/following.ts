/** Following a space: folding what is new, and knowing when that is incomplete. */

import { computed, signal } from "@preact/signals";
import { NEWEST_FORMAT, TRIES, UNREAD } from "spec/constants/spaces.ts";
import { MAX_WAIT } from "spec/constants/page.ts";
import type { LogInfo, Page } from "../client/relay.ts";
import { pauseAfter, whileShown } from "../client/waiting.ts";
import { sameBytes, sha256Hex } from "../core/bytes.ts";
import { newerFormat } from "../core/entry.ts";
import { Keys } from "../core/keys.ts";
import { asRefusal, Refusal, refused } from "../core/refusal.ts";
import { type Json, unique } from "../core/text.ts";
import { waitingFor } from "./core/attention.ts";
import { extraOf, LOG_START, type Opened, take, unseal } from "./core/chain.ts";
import type { Box, Member, Roster, Task } from "./core/events.ts";
import type { State } from "./core/fold.ts";
import { type MemberKey, rekeyPurpose } from "./core/keys.ts";
import { at } from "./core/life.ts";
import { allKeys, holding, present } from "./core/members.ts";
import { Doubts, Misread, readOn, sleep } from "./reads.ts";
import { type Position, positions, type Removals, removals, type Seat, seats } from "./storage.ts";

// Enough to keep the browser's crypto threads busy, and few enough that bombs cannot fill memory.
const OPENED_AT_ONCE = 32;
const LASTING = ["gone", "removed", "tampered", "newer_format"];

export class Follower {
  /** What the relay last said. */
  readonly info = signal<LogInfo>({ length: 0, ttl: null, expiresAt: null, now: 0 });
  /** Why the page cannot follow the space just now. */
  readonly trouble = signal<Refusal | null>(null);
  /** What waits for this browser's person. */
  readonly waiting = computed(() => this.me ? waitingFor(this.roster, this.tasks, this.me) : []);
  #misread: Misread | null = null;
  #removals: Removals = {};
  #logId = "";
  #syncedAt = 0;
  #folding: Promise<unknown> = Promise.resolve();

  constructor(public seat: Seat, readonly key: MemberKey, readonly position: Position) {}

  /** The fold changes it in place, so whoever reads it while rendering follows `info` instead. */
  get #state(): State {
    this.info.value;
    return this.position.state;
  }

  get roster(): Roster {
    return this.#state.space!;
  }

  get me(): Member | undefined {
    return holding(this.roster, this.key.key);
  }

  /** As they stand on the relay's clock, newest first. */
  get tasks(): Task[] {
    const { now } = this.info.value;
    return [...this.#state.tasks.values()].map((task) => at(task, now)).reverse();
  }

  task(id: string): Task | undefined {
    const stored = this.#state.tasks.get(id);
    return stored && at(stored, this.info.value.now);
  }

  get handoffs() {
    return [...this.#state.handoffs.values()].filter(({ listed }) => listed).reverse();
  }

  /** Whether a member who has been removed since could read a link to this handoff. */
  isExposed(secret: string): boolean {
    return this.position.given[secret] < this.position.exposedLogs;
  }

  async keys(): Promise<Keys> {
    return (await Keys.fromText(this.position.secrets[this.log]))!;
  }

  /** The present log's place among the space's logs. */
  get log(): number {
    return this.position.state.space?.logs.length ?? 0;
  }

  /** Why the fold has not reached the log's end. */
  get behind(): Refusal | undefined {
    this.info.value;
    if (this.position.cursor.format <= NEWEST_FORMAT) return this.#misread?.refusal;
    return newerFormat("This space is in a later format");
  }

  /** Why nothing can be written. The creator can end all but `behind`, by ending the log. */
  get stuck(): Refusal | undefined {
    return this.behind ?? this.#undone() ?? this.#unread();
  }

  /** `members` in its details are those whose removal would end it. */
  #unread(): Refusal | undefined {
    const { unread } = this.position.cursor;
    if (!unread.length) return;
    const [{ seq, why }] = unread;
    const [first, ...others] = unread.slice(0, 10)
      .map(({ by, invited }) => invited ? `Someone whom ${by} invited` : by);
    const upgrade = why === "newer" ? ", or the relay's operator can upgrade Onward" : "";
    return new Refusal(
      why === "newer" ? "newer_format" : "unreadable_entry",
      `${first} signed entry ${seq}, ${UNREAD[why]}.` +
        (others.length ? ` So did ${others.join(", ")}.` : "") +
        ` ${this.roster.creator} can renew the space${upgrade}.`,
      { members: unread.filter(({ invited }) => !invited).map(({ by }) => by) },
    );
  }

  /** A relay that was restored from a backup can be from before a removal. */
  #undone(): Refusal | undefined {
    const seen = Object.values(this.#removals);
    const gone = new Set(seen.flatMap(({ keys }) => keys));
    const named = new Set(seen.flatMap(({ keys, names }) => keys.length ? [] : names));
    const back = present(this.roster)
      .filter(({ owner, keys }) => named.has(owner) || keys.some(({ key }) => gone.has(key)))
      .map(({ name }) => name);
    const who = back.length ? back : this.#removals[this.#logId]?.names;
    return who && new Refusal(
      "removal_undone",
      `The relay has lost the removal of ${who.join(", ")}, as happens when a backup is ` +
        `restored. They can read the space again. ${this.roster.creator} can ` +
        (back.length ? "remove them again." : "renew the space."),
      { members: back },
    );
  }

  /** Folds the entries that are new. With `wait`, holds on that long for one. */
  async sync(wait = 0, stop?: AbortSignal): Promise<void> {
    let [info, misread]: [LogInfo?, Misread?] = [];
    for (let failures = 0; failures < TRIES; wait = 0) {
      await this.#folding;
      const [start, log] = [{ ...this.position }, this.log];
      if (start.removed) {
        await this.#noteRemoved(true);
        throw removed(this.seat.name);
      }
      if (start.cursor.format > NEWEST_FORMAT && info) break;
      try {
        const keys = await this.keys();
        const page = await readOn(keys, start, wait, stop);
        info = { length: page.length, ttl: page.ttl, expiresAt: page.expiresAt, now: page.now };
        // A write and the long poll can both bring the same entries.
        const folded = this.#folding.then(() => this.#fold(keys, log, page));
        this.#folding = folded.catch(() => {});
        await folded;
        if (this.log !== log || this.position.cursor.seq < page.length) continue;
        misread = undefined;
        break;
      } catch (error) {
        if (!(error instanceof Misread)) throw error;
        failures = this.position.cursor === start.cursor && misread ? failures + 1 : 1;
        // The history counts as changed only if every try says so.
        if (failures === 1 || !error.changed) misread = error;
        await sleep(50 * (failures - 1));
      }
    }
    if (misread?.changed) throw misread.refusal;
    await this.#noteRemoved(false);
    this.#removals = await removals.get(this.seat.id) ?? {};
    [this.#logId, this.#misread, this.#syncedAt] = [
      (await this.keys()).id,
      misread ?? null,
      Date.now(),
    ];
    const last = this.info.peek();
    this.info.value = { ...info ?? last, now: Math.max(info?.now ?? 0, last.now) };
  }

  /** Keeps the state live until `closed`. It also wakes when a claim or a deadline runs out. */
  async follow(closed: AbortSignal): Promise<void> {
    for (let failures = 0; !closed.aborted;) {
      try {
        await whileShown(closed, async (stop) => {
          await this.sync(failures || this.behind ? 0 : this.#secondsUntilDue(), stop);
          if (this.behind) throw this.behind;
          [failures, this.trouble.value] = [0, null];
        });
      } catch (error) {
        // `stuck` already tells of these two.
        const refusal = asRefusal(error);
        this.trouble.value = refused(error, "damaged", "newer_format") ? null : refusal;
        if (refused(error, ...LASTING)) return;
        await pauseAfter(refusal, failures++, closed);
      }
    }
  }

  /** For the lists of spaces, which must not open each one to know. */
  async #noteRemoved(removed: boolean): Promise<void> {
    if (this.seat.pending || Boolean(this.seat.removed) === removed) return;
    this.seat = { ...this.seat, removed };
    // Another of my devices may have replaced the key since.
    const isSame = (seat: Seat) => sameBytes(seat.seed, this.seat.seed);
    await seats.update(this.seat.id, (seat) => seat && isSame(seat) ? { ...seat, removed } : seat);
  }

  #secondsUntilDue(): number {
    const { now } = this.info.peek();
    const due = this.tasks.flatMap(({ until, deadline }) => [until, deadline])
      .reduce((first, time) => time > now ? Math.min(first, time) : first, Infinity);
    const left = due - now - (Date.now() - this.#syncedAt);
    return Math.max(0, Math.min(Math.ceil(left / 1000), MAX_WAIT));
  }

  async #fold(keys: Keys, log: number, page: Page): Promise<void> {
    const { position } = this;
    const fresh = page.entries.filter(({ seq }) => seq > position.cursor.seq);
    const goesOn = () => this.log === log && position.cursor.format <= NEWEST_FORMAT;
    if (!fresh.length || !goesOn()) return;
    const doubts = new Doubts(keys, page);
    try {
      for (let from = 0; from < fresh.length && goesOn(); from += OPENED_AT_ONCE) {
        const batch = await Promise.all(
          fresh.slice(from, from + OPENED_AT_ONCE).map(async (stored) => (
            { stored, opened: await unseal(keys, stored), anchor: await sha256Hex(stored.head) }
          )),
        );
        for (const { stored, opened, anchor } of batch) {
          if (!goesOn()) break;
          if (!opened.intact) await doubts.settle(stored);
          position.anchor = anchor;
          await this.#take(keys, opened);
        }
      }
    } finally {
      if (!this.seat.pending) await positions.put(this.seat.id, position);
    }
  }

  async #take(keys: Keys, opened: Opened): Promise<void> {
    const { position } = this;
    const [before, extra, event] = [position.state.space, extraOf(opened), opened.body as Json];
    const [cursor, outcome] = take(position.state, position.cursor, opened);
    position.cursor = cursor;
    if (
      Array.isArray(extra.owner) && before && holding(before, opened.key)?.name === before.creator
    ) {
      position.ownerBoxes.push(...extra.owner.filter((box) => box?.key === this.key.key));
    }
    if (outcome !== "ok") return;
    await this.#noteLink(event);
    if (event.type !== "remove") return;
    if (extra.renewal !== true) await this.#noteRemoval(keys.id, before!);
    await this.#rekey(event);
  }

  /** An event can be read for ever, whatever later becomes of its code or packet. */
  async #noteLink(event: Json): Promise<void> {
    const { secret } = (event.packet ?? event).handoff ?? event;
    const keys = secret && await Keys.fromText(secret);
    if (keys) this.position.given[secret] = this.position.given[keys.id] ??= this.log;
  }

  /** After a restore a log is ended twice, and both removals must hold. */
  async #noteRemoval(ended: string, before: Roster): Promise<void> {
    this.position.exposedLogs = this.log;
    if (this.seat.pending) return;
    const keys = allKeys(before).map(({ key }) => key).filter((key) => !holding(this.roster, key));
    const names = keys.map((key) => holding(before, key)!.name);
    await removals.update(this.seat.id, (seen = {}) => {
      const old = seen[ended] ?? { names: [], keys: [] };
      const both = {
        names: unique([...old.names, ...names]),
        keys: unique([...old.keys, ...keys]),
      };
      return { ...seen, [ended]: both };
    });
  }

  /** Follows a removal into the new log, unless this browser's key was left behind. */
  async #rekey({ boxes, next }: Json): Promise<void> {
    const { position, log } = this;
    const box = boxes.find(({ key }: Box) => key === this.key.key);
    const found = await Promise.all([
      Keys.fromText(position.secrets[log] ?? ""),
      ...[1, 2].map((format) => box && this.key.openBox(box.sealed, rekeyPurpose(format))),
    ]);
    const secret = found.find((keys) => keys?.id === next)?.text();
    if (!secret) position.removed = true;
    else {
      const known = position.secrets.includes(secret);
      const secrets = known ? position.secrets : [...position.secrets.slice(0, log), secret];
      Object.assign(position, { secrets, cursor: LOG_START, anchor: "", ownerBoxes: [] });
    }
  }
}

function removed(space: string): Refusal {
  return new Refusal(
    "removed",
    `This browser's key was removed from ${space}, and can no longer read or write there. ` +
      "Ask the space's creator.",
  );
}
