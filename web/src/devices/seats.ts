/** My spaces on all my devices. They share my key in each, and each has its own agents. */

import { relay } from "../client/relay.ts";
import { type Bytes, fromHex, random, sameBytes, toHex } from "../core/bytes.ts";
import { asRefusal, refused } from "../core/refusal.ts";
import { fingerprint } from "../core/entry.ts";
import { unique } from "../core/text.ts";
import { memberKey } from "../spaces/core/keys.ts";
import { addOwnKey, move } from "../spaces/moving.ts";
import { chainTo } from "../spaces/reads.ts";
import { Space } from "../spaces/space.ts";
import { positions, type Seat, seats } from "../spaces/storage.ts";
import type { Membership } from "./core/lists.ts";
import { has, type Roster } from "./core/roster.ts";
import { keysOf } from "./logs.ts";
import { remember, remembered, type Visit, visits } from "./storage.ts";

// About a space itself, and no better at the next try.
const LASTING = ["gone", "removed", "tampered", "newer_format", "not_a_space", "damaged"];

const publicOf = async (seed: Bytes) => (await memberKey(seed)).key;

const agentsOf = ({ hosted = [] }: Seat) => Promise.all(hosted.map(({ seed }) => publicOf(seed)));

export const usableSeats = async () =>
  (await seats.all()).filter(({ pending, removed }) => !pending && !removed);

export async function offeredSeats(): Promise<Membership[]> {
  const usable = await usableSeats();
  await remember("seats", await Promise.all(usable.map(({ seed }) => publicOf(seed))));
  return Promise.all(usable.map(async (seat) => ({
    id: seat.id,
    relay: relay.url,
    secret: seat.secrets.at(-1)!,
    seed: toHex(seat.seed),
    owner: seat.owner ?? null,
    agents: await agentsOf(seat),
  })));
}

export function keysIn(memberships: Membership[]): Promise<Visit["spaces"]> {
  return Promise.all(memberships.map(async ({ id, relay, seed, agents }) => (
    { id, relay, person: await publicOf(fromHex(seed)), agents }
  )));
}

/** Takes a seat where this browser has none that works, unless it has had that one before. */
export async function takeSeats(memberships: Membership[]): Promise<void> {
  const had = await remembered("seats");
  for (const each of memberships.filter((each) => each.relay === relay.url)) {
    const [key, old] = [await publicOf(fromHex(each.seed)), await seats.get(each.id)];
    if (old && each.owner && each.owner !== old.owner) await takeOwner(old, each.owner);
    if (had.has(key) || old && sameBytes(old.seed, fromHex(each.seed))) continue;
    try {
      if (old && !old.pending && !await isShutOut(old)) continue;
      await sit(each, old);
    } catch (error) {
      if (!refused(error, ...LASTING)) throw error;
      if (error.reason !== "removed") continue;
    }
    await remember("seats", [key]);
  }
}

/** It counts only for the present log. */
async function takeOwner({ id, secrets }: Seat, owner: string): Promise<void> {
  const present = ((await positions.get(id))?.secrets ?? secrets).at(-1);
  const keys = await keysOf(owner);
  if (!keys.allows("owner") || keys.text("edit") !== present) return;
  await seats.update(id, (seat) => seat && { ...seat, owner });
}

const isShutOut = (seat: Seat) =>
  Space.open(seat).then(
    ({ me }) => !me,
    (error) => refused(error, "removed") || Promise.reject(error),
  );

async function sit({ id, secret, seed, owner }: Membership, old?: Seat): Promise<void> {
  const secrets = await chainTo(await keysOf(secret));
  const seat = { id, secrets, seed: fromHex(seed), owner: owner ?? undefined, hosted: old?.hosted };
  const { roster, me } = await Space.open({ ...seat, name: "", person: "", pending: true });
  if (me) await seats.put(id, { ...seat, name: roster.name, person: me.name, pending: false });
}

/** Replaces my key in each space, since a removed device has it. */
export async function shutOut(roster: Roster, name: string) {
  const [notes, failures] = [[] as string[], [] as string[]];
  const heard = await visits.all();
  for (const seat of await usableSeats()) {
    try {
      notes.push(await replaceKey(seat, roster, heard));
    } catch (error) {
      if (refused(error, "gone", "removed")) continue;
      const { message } = asRefusal(error);
      failures.push(`It may still act as you in the space ${seat.name}. ${message}`);
    }
  }
  const afar = heard.flatMap(({ spaces }) => spaces.map((each) => each.relay))
    .filter((url) => url !== relay.url);
  if (afar.length) {
    notes.push(
      `It may still act as you in your spaces on ${unique(afar).join(" and ")}. To end that, run ` +
        `\`onward devices remove "${name}"\` on one of your machines.`,
    );
  }
  return { notes: [...failures, ...notes], unfinished: failures.length > 0 };
}

async function replaceKey(old: Seat, roster: Roster, heard: Visit[]): Promise<string> {
  const here = heard.flatMap(({ key, spaces }) =>
    spaces.filter(({ id }) => id === old.id).map((each) => ({ ...each, stays: has(roster, key) }))
  );
  const staying = [...await agentsOf(old), ...here.flatMap((e) => e.stays ? e.agents : [])];
  await remember("seats", [await publicOf(old.seed)]);
  const exposed = [...await remembered("seats"), ...here.flatMap((e) => [e.person, ...e.agents])]
    .filter((key) => !staying.includes(key));

  const [before, seed] = [await Space.open(old), random(32)];
  await addOwnKey(before, await memberKey(seed));
  const seat = { ...old, seed, secrets: before.position.secrets.slice(0, before.log + 1) };
  seat.owner = (await before.ownerKeys())?.text();
  await seats.put(seat.id, seat);

  const space = await Space.open(seat);
  const { name, creator } = space.roster;
  const meant = () =>
    space.roster.members.filter(({ owner }) => owner === seat.person).flatMap(({ keys }) => keys)
      .filter(({ key, addedBy }) => exposed.includes(key) || exposed.includes(addedBy))
      .map(({ key }) => key).filter((key) => !staying.includes(key));
  if (seat.person === creator) {
    await move(space, meant);
    return `It is out of the space ${name}, but keeps the links that were shared there.`;
  }
  const prints = await Promise.all(meant().map((key) => fingerprint(fromHex(key))));
  return `It can still act as you in the space ${name}. Ask ${creator} to run ` +
    `\`onward space remove ${prints.join(" ")}\`, and then add your agents again.`;
}
