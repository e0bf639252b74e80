/** Writing to a space: appending an event exactly once. */

import { KIND, MAX_EVENT_BYTES, OWNER_PURPOSE } from "spec/constants/spaces.ts";
import { Log } from "../client/log.ts";
import { relay } from "../client/relay.ts";
import { random, toHex, utf8 } from "../core/bytes.ts";
import { type Actor, sealEntry } from "../core/entry.ts";
import { Keys } from "../core/keys.ts";
import { maybeDone, Refusal, refused } from "../core/refusal.ts";
import { type Json, withoutSpaceKeys } from "../core/text.ts";
import { doneKey, judge } from "./core/fold.ts";
import { memberKey } from "./core/keys.ts";
import { Follower } from "./following.ts";
import { read, sleep } from "./reads.ts";
import { positionFor, type Seat } from "./storage.ts";

const MAX_RACES = 100;

export const newEvent = (type: string, fields: Json): Json => (
  withoutSpaceKeys({ type, id: toHex(random(8)), ...fields })
);

interface Writing {
  actor?: Actor;
  /** The creator is ending this log, which neither its entries nor its members may prevent. */
  ending?: boolean;
  /** Goes with the event, and any client may ignore it. */
  extra?: Json;
  /** Gives the event anew for the present state, with the same id. */
  rebuild?(): Promise<Json>;
}

export class Space extends Follower {
  /** A pending seat is folded afresh, and nothing of it is kept. */
  static async open(seat: Seat): Promise<Space> {
    const key = await memberKey(seat.seed);
    const space = new Space(seat, key, await positionFor(seat, key.key));
    await space.sync();
    // Part of a history may not yet have this browser's key, or the invitation.
    if (space.behind && (seat.pending || !space.roster || !space.me)) throw space.behind;
    if (space.roster) return space;
    throw new Refusal("not_a_space", "This log holds no space. Ask for a new invitation.");
  }

  get actor(): Actor {
    return { name: this.seat.person, origin: "human", key: this.key.signer };
  }

  /**
   * An entry is only ever sent for one position, and `done` shows whether it counted. So neither a
   * lost race nor a second try with the same event makes it count twice.
   */
  async write(event: Json, writing: Writing = {}): Promise<string> {
    const { actor = this.actor, ending = false, extra, rebuild } = writing;
    for (let race = 0; race < MAX_RACES; race++) {
      await this.sync().catch((error) => Promise.reject(race ? maybeDone(error) : error));
      const [keys, owner] = [await this.keys(), ending && race ? await this.ownerKeys() : null];
      const outcome = this.position.state.done.get(doneKey(event.for ?? actor.name, event));
      if (outcome) return this.#keepEarlierLogs(actor).then(() => outcome);
      if (rebuild) event = await rebuild();
      // From here to `judge` nothing is awaited, so the long poll cannot move the fold on.
      if (keys.text() !== this.position.secrets[this.log]) continue;
      if (this.behind) throw race ? maybeDone(this.behind) : this.behind;
      if (this.stuck && !ending) throw this.stuck;
      const { state, cursor: { seq, parent } } = this.position;
      const body = utf8(JSON.stringify(event));
      if (body.length > MAX_EVENT_BYTES) {
        throw new Refusal("too_large", "This is too large for a space. Save it as a handoff.");
      }
      const key = toHex(actor.key.publicKey);
      judge(state, { time: this.info.peek().now, key, origin: actor.origin, event });
      const { sealed } = await sealEntry(keys, actor, seq + 1, { kind: KIND, parent, extra }, [
        body,
      ]);
      const token = await (owner?.token("owner") ?? keys.token("edit"));
      const entry = owner ? { ...sealed, priority: true } : sealed;
      await relay.append(keys.id, token, seq + 1, entry).catch(async (error) => {
        if (refused(error, "log_full") && (race || !ending)) throw await this.#full(ending);
        if (!refused(error, "conflict", "log_full")) throw error;
        await sleep(Math.random() * Math.min(20 * race, 500));
      });
    }
    const advice = ending ? await this.#howToInsist() : "Try again in a moment.";
    throw new Refusal("busy", `Other members kept getting there first. ${advice}`);
  }

  /** Of the present log, which only the creator's devices have. */
  async ownerKeys(): Promise<Keys | null> {
    const { id } = await this.keys();
    const found = await Promise.all([
      Keys.fromText(this.seat.owner ?? ""),
      ...this.position.ownerBoxes.map(({ sealed }) => this.key.openBox(sealed, OWNER_PURPOSE)),
    ]);
    return found.find((keys) => keys?.id === id && keys.level === "owner") ?? null;
  }

  async #full(ending: boolean): Promise<Refusal> {
    const advice = ending
      ? await this.#howToInsist()
      : `Ask ${this.roster.creator} to renew the space, which starts a new one.`;
    return new Refusal("log_full", `This space's log has reached the relay's cap. ${advice}`);
  }

  async #howToInsist(): Promise<string> {
    return await this.ownerKeys()
      ? "This relay gives the creator no priority. Ask its operator to upgrade Onward."
      : "Do this on the device that created the space or made its latest removal.";
  }

  /** Under an operator's cap they would expire, and a newcomer needs the whole chain. */
  async #keepEarlierLogs(actor: Actor): Promise<void> {
    const { ttl } = this.info.peek();
    if (ttl === null) return;
    await Promise.allSettled(
      this.position.secrets.slice(0, this.log).map(async (secret) => {
        const keys = (await Keys.fromText(secret))!;
        const { expiresAt, now, length } = await read(keys, {});
        if (!expiresAt || expiresAt - now >= ttl * 900) return;
        await new Log(relay, keys).append(actor, length + 1, { kind: "keep" }, []);
      }),
    );
  }
}
