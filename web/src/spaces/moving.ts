/** Moving a space to a new log: to remove a member, or to get past an entry. */

import { FORMAT, KIND, OWNER_PURPOSE, SPARE_KEY_SECONDS } from "spec/constants/spaces.ts";
import { Log } from "../client/log.ts";
import { relay } from "../client/relay.ts";
import { random, utf8 } from "../core/bytes.ts";
import { Keys } from "../core/keys.ts";
import { Refusal } from "../core/refusal.ts";
import type { Json } from "../core/text.ts";
import type { PublicKey } from "./core/events.ts";
import { judge } from "./core/fold.ts";
import { type MemberKey, memberKey, rekeyPurpose, sealBox } from "./core/keys.ts";
import { allKeys, named, without } from "./core/members.ts";
import { newEvent, type Space } from "./space.ts";

/** A person's agents go with them. */
export async function remove(space: Space, name: string): Promise<void> {
  const meant = () => named(space.roster, name)!.keys.map(({ key }) => key);
  await space.sync();
  if (meant().length) await move(space, meant);
}

/**
 * Goes on in a new log with the same members. The first release follows a space to a new log only
 * by a removal. So the creator adds a spare key of their own, and removes that.
 */
export async function renew(space: Space): Promise<void> {
  const spare = await memberKey(random(32));
  await addOwnKey(space, spare, true);
  await move(space, () => [spare.key], { renewal: true });
}

/** One more key for this person, as for another device. */
export async function addOwnKey(space: Space, { key, box }: MemberKey, ending = false) {
  const invited = await memberKey(random(32));
  const invite = newEvent("invite", { key: invited.key, seconds: SPARE_KEY_SECONDS, device: true });
  await space.write(invite, { ending });
  const actor = { ...space.actor, key: invited.signer };
  await space.write(newEvent("join", { person: actor.name, key, box }), { actor, ending });
}

/** Ends the log by removing the keys that are `meant`. */
export async function move(space: Space, meant: () => string[], extra?: Json): Promise<void> {
  if (space.behind) throw space.behind;
  const { actor, log, position: { cursor: { format }, secrets, state } } = space;
  const keys = await Keys.generate();
  const base = newEvent("remove", { next: keys.id });
  const staying = () => without(space.roster, new Set(meant()));
  const boxesFor = (holders: PublicKey[], purpose: string) =>
    Promise.all(holders.map(async ({ key, box }) => (
      { key, sealed: await sealBox(keys, box, purpose) }
    )));
  const rebuild = async () => {
    if (space.log !== log) throw new Refusal("busy", "Another removal came first. Try again.");
    return {
      ...base,
      keys: meant(),
      boxes: await boxesFor(allKeys(staying()), rekeyPurpose(format)),
    };
  };

  const event = await rebuild();
  judge(state, { time: space.info.peek().now, key: space.key.key, origin: actor.origin, event });
  const opening = format > FORMAT ? { format, before: secrets[log] } : { previous: secrets[log] };
  const owner = await boxesFor(named(staying(), space.roster.creator)!.keys, OWNER_PURPOSE);
  await new Log(relay, keys)
    .create(actor, { kind: KIND, extra: { owner } }, [utf8(JSON.stringify(opening))], null);
  await space.write(event, { ending: true, extra, rebuild });
}
