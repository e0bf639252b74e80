/** One space on its relay: folding what is new, and appending an event exactly once. */

import { signal } from "@preact/signals";
import { Log } from "../client/log.ts";
import { type LogInfo, type Page, type Range, relay } from "../client/relay.ts";
import { pauseAfter, WAIT_SECONDS, whileShown } from "../client/waiting.ts";
import { random, sha256Hex, toHex, utf8 } from "../core/bytes.ts";
import { type Actor, newerFormat, type Stored } from "../core/entry.ts";
import { Keys } from "../core/keys.ts";
import { asRefusal, maybeDone, Refusal, refused } from "../core/refusal.ts";
import { type Json, withoutSpaceKeys } from "../core/text.ts";
import { FORMAT, MAX_EVENT_BYTES, type Member, type Roster, type Task } from "./core/events.ts";
import {
  apply,
  chained,
  doneKey,
  emptyState,
  judge,
  KIND,
  type State,
  unseal,
} from "./core/fold.ts";
import { type MemberKey, memberKey } from "./core/keys.ts";
import { at } from "./core/life.ts";
import { holding } from "./core/members.ts";
import { type Position, positions, type Seat } from "./storage.ts";

const MAX_RACES = 100;
// Enough to keep the browser's crypto threads busy, and few enough that bombs cannot fill memory.
const OPENED_AT_ONCE = 32;
const LASTING = ["gone", "removed", "tampered", "newer_format"];

export const newEvent = (type: string, fields: Json): Json => (
  withoutSpaceKeys({ type, id: toHex(random(8)), ...fields })
);

export class Space {
  /** What the relay last said. */
  readonly info = signal<LogInfo>({ length: 0, ttl: null, expiresAt: null, now: 0 });
  /** Why the page cannot follow the space just now. */
  readonly trouble = signal<Refusal | null>(null);
  #syncedAt = 0;
  #folding: Promise<unknown> = Promise.resolve();

  private constructor(public seat: Seat, readonly key: MemberKey, private position: Position) {}

  /** A pending seat is folded afresh, and nothing of it is kept. */
  static async open(seat: Seat): Promise<Space> {
    const kept = seat.pending ? undefined : await positions.get(seat.id);
    const { secrets } = seat;
    const start = { state: emptyState(), secrets, ...LOG_START, removed: false, given: {} };
    const space = new Space(seat, await memberKey(seat.seed), kept ?? start);
    await space.sync();
    if (space.roster) return space;
    throw new Refusal("not_a_space", "This log holds no space. Ask for a new invitation.");
  }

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

  get handoffs() {
    return [...this.#state.handoffs.values()].filter(({ listed }) => listed).reverse();
  }

  /** Whether a member who has been removed since could read a link to this handoff. */
  isExposed(secret: string): boolean {
    return this.position.given[secret] < this.#log;
  }

  get actor(): Actor {
    return { name: this.seat.person, origin: "human", key: this.key.signer };
  }

  async keys(): Promise<Keys> {
    return (await Keys.fromText(this.position.secrets[this.#log]))!;
  }

  get #log(): number {
    return this.position.state.space?.logs.length ?? 0;
  }

  /** Folds the entries that are new. With `wait`, holds on that long for one. */
  async sync(wait = 0, stop?: AbortSignal): Promise<void> {
    for (let caughtUp = false; !caughtUp; wait = 0) {
      await this.#folding;
      const [start, log] = [{ ...this.position }, this.#log];
      if (start.removed) throw removed(this.seat.name);
      const keys = await this.keys();
      const first = wait ? start.seq + 1 : Math.max(start.seq, 1);
      const page = await read(keys, { first, bodies: "all", wait }, stop);
      await checkHistory(start, page, first);
      // A write and the long poll can both bring the same entries.
      const folded = this.#folding.then(() => this.#fold(keys, log, page.entries));
      this.#folding = folded.catch(() => {});
      await folded;
      const { entries: _, ...info } = page;
      caughtUp = this.#log === log && this.position.seq >= page.length;
      if (!caughtUp) continue;
      this.#syncedAt = Date.now();
      this.info.value = { ...info, now: Math.max(info.now, this.info.peek().now) };
    }
  }

  /** Keeps the state live until `closed`. It also wakes when a claim or a deadline runs out. */
  async follow(closed: AbortSignal): Promise<void> {
    for (let failures = 0; !closed.aborted;) {
      try {
        await whileShown(closed, async (stop) => {
          await this.sync(failures ? 0 : this.#secondsUntilDue(), stop);
          [failures, this.trouble.value] = [0, null];
        });
      } catch (error) {
        this.trouble.value = asRefusal(error);
        if (refused(error, ...LASTING)) return;
        await pauseAfter(this.trouble.value, failures++, closed);
      }
    }
  }

  /**
   * An entry is only ever sent for one position, and `done` shows whether it counted. So neither a
   * lost race nor a second try with the same event makes it count twice.
   */
  async write(event: Json, actor = this.actor): Promise<string> {
    const body = utf8(JSON.stringify(event));
    if (body.length > MAX_EVENT_BYTES) {
      throw new Refusal("too_large", "This is too large for a space. Save it as a handoff.");
    }
    for (let race = 0; race < MAX_RACES; race++) {
      await this.sync().catch((error) => Promise.reject(race ? maybeDone(error) : error));
      const log = new Log(relay, await this.keys());
      const { state, seq, parent } = this.position;
      const outcome = state.done.get(doneKey(actor.name, event));
      if (outcome) return this.#keepEarlierLogs(actor).then(() => outcome);
      const key = toHex(actor.key.publicKey);
      judge(state, { time: this.info.peek().now, key, origin: actor.origin, event });
      await log.append(actor, seq + 1, { kind: KIND, parent }, [body]).catch(async (error) => {
        if (!refused(error, "conflict")) throw error;
        await new Promise((resolve) =>
          setTimeout(resolve, Math.random() * Math.min(20 * race, 500))
        );
      });
    }
    throw new Refusal("busy", "Other members kept getting there first. Try again in a moment.");
  }

  #secondsUntilDue(): number {
    const { now } = this.info.peek();
    const due = this.tasks.flatMap(({ until, deadline }) => [until, deadline])
      .reduce((first, time) => time > now ? Math.min(first, time) : first, Infinity);
    const left = due - now - (Date.now() - this.#syncedAt);
    return Math.max(0, Math.min(Math.ceil(left / 1000), WAIT_SECONDS));
  }

  async #fold(keys: Keys, log: number, entries: Stored[]): Promise<void> {
    const { position } = this;
    const fresh = entries.filter(({ seq }) => seq > position.seq);
    if (this.#log !== log || !fresh.length) return;
    for (let from = 0; from < fresh.length && this.#log === log; from += OPENED_AT_ONCE) {
      const batch = fresh.slice(from, from + OPENED_AT_ONCE);
      const opened = await Promise.all(batch.map((stored) => unseal(keys, stored)));
      const anchor = await sha256Hex(batch.at(-1)!.head);
      for (const entry of opened) {
        const { parent, signed } = chained(entry, position.parent);
        if (signed && !position.state.space) checkFormat(signed.event as Json);
        if (signed && apply(position.state, signed) === "ok") {
          await this.#noteLink(signed.event as Json);
        }
        Object.assign(position, { seq: position.seq + 1, parent, anchor });
        if (this.#log === log) continue;
        await this.#rekey(signed!.event as Json);
        break;
      }
    }
    if (!this.seat.pending) await positions.put(this.seat.id, position);
  }

  /** An event can be read for ever, whatever later becomes of its code or packet. */
  async #noteLink(event: Json): Promise<void> {
    const { secret } = (event.packet ?? event).handoff ?? event;
    const keys = secret && await Keys.fromText(secret);
    if (keys) this.position.given[secret] = this.position.given[keys.id] ??= this.#log;
  }

  /** Follows a removal into the new log, unless this browser's key was left behind. */
  async #rekey({ boxes, next }: Json): Promise<void> {
    const { position } = this;
    const known = position.secrets[this.#log];
    const box = boxes.find(({ key }: Json) => key === this.key.key);
    const keys = await (known ? Keys.fromText(known) : box && this.key.openBox(box.sealed));
    if (keys?.id !== next) position.removed = true;
    else {
      const secrets = known ? position.secrets : [...position.secrets, keys.text()];
      Object.assign(position, { secrets, ...LOG_START });
    }
  }

  /** Under an operator's cap they would expire, and a newcomer needs the whole chain. */
  async #keepEarlierLogs(actor: Actor): Promise<void> {
    const { ttl } = this.info.peek();
    if (ttl === null) return;
    await Promise.allSettled(
      this.position.secrets.slice(0, this.#log).map(async (secret) => {
        const keys = (await Keys.fromText(secret))!;
        const { expiresAt, now, length } = await read(keys, {});
        if (!expiresAt || expiresAt - now >= ttl * 900) return;
        await new Log(relay, keys).append(actor, length + 1, { kind: "keep" }, []);
      }),
    );
  }
}

const LOG_START = { seq: 0, parent: null, anchor: "" };

/** The secrets of a space's logs, from its first to this one. */
export async function chainTo(last: Keys): Promise<string[]> {
  const secrets: string[] = [];
  for (let keys: Keys | null = last; keys && !secrets.includes(keys.text());) {
    secrets.unshift(keys.text());
    const [first]: Stored[] = (await read(keys, { first: 1, last: 1, bodies: "all" })).entries;
    const body = chained(first && await unseal(keys, first), null).signed?.event as Json;
    keys = await Keys.fromText(String(body?.previous));
  }
  return secrets;
}

async function read(keys: Keys, range: Range, stop?: AbortSignal): Promise<Page> {
  return relay.read(keys.id, await keys.token("view"), range, stop).catch((error) => {
    if (!refused(error, "not_found", "revoked")) throw error;
    throw new Refusal(
      "gone",
      "This space is not on its relay: it was deleted, or expired under the operator's cap. " +
        "Ask its creator.",
    );
  });
}

async function checkHistory(start: Position, { entries, length }: Page, first: number) {
  const ends = first - 1 + entries.length;
  const inOrder = entries.every(({ seq }, i) => seq === first + i);
  const advances = length <= start.seq || ends > start.seq;
  const same = first !== start.seq ||
    entries[0] && await sha256Hex(entries[0].head) === start.anchor;
  if (inOrder && advances && same && Math.max(start.seq, ends) <= length) return;
  throw new Refusal(
    "tampered",
    "This space's history differs from what this browser saw. Do not rely on it; ask the relay's " +
      "operator whether they restored a backup.",
  );
}

function checkFormat(event: Json | null): void {
  if (event?.format > FORMAT) throw newerFormat(`This space is in format ${Number(event!.format)}`);
}

function removed(space: string): Refusal {
  return new Refusal(
    "removed",
    `This browser's key was removed from ${space}, and can no longer read or write there. ` +
      "Ask the space's creator.",
  );
}
