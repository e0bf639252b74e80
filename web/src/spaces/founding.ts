/** Creating a space, and adding a hosted agent. Either can be repeated after a lost reply. */

import { FORMAT, KIND } from "spec/constants/spaces.ts";
import { Log } from "../client/log.ts";
import { relay } from "../client/relay.ts";
import { random, utf8 } from "../core/bytes.ts";
import { Keys } from "../core/keys.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { memberKey, spaceKey } from "./core/keys.ts";
import { checkName, holding, lower, present } from "./core/members.ts";
import { newEvent, Space } from "./space.ts";
import { type Seat, seats } from "./storage.ts";

const CLAIM_SECONDS = 30 * 60;

/** Gives the space's id. */
export async function createSpace(name: string, person: string): Promise<string> {
  [name, person].forEach(checkName);
  const namesakes = (await seats.all()).filter((each) => lower(each.name) === lower(name));
  if (namesakes.some(({ pending, removed }) => !pending && !removed)) {
    throw new Refusal("name_taken", `This browser is in a space called ${name}. Choose another.`);
  }
  const tried = namesakes.find((each) =>
    each.pending && each.name === name && each.person === person
  );
  const seat = tried ?? await newSeat(name, person);
  if (!tried || !await exists(seat)) {
    const { signer, box } = await memberKey(seat.seed);
    const fields = { format: FORMAT, name, person, box, claimSeconds: CLAIM_SECONDS };
    const body = utf8(JSON.stringify(newEvent("create", fields)));
    await new Log(relay, (await Keys.fromText(seat.owner!))!)
      .create({ name: person, origin: "human", key: signer }, { kind: KIND }, [body], null);
  }
  await seats.put(seat.id, { ...seat, pending: false });
  return seat.id;
}

async function newSeat(name: string, person: string): Promise<Seat> {
  const keys = await Keys.generate();
  const secrets = { seed: random(32), secrets: [keys.text("edit")], owner: keys.text() };
  const seat = { id: keys.id, name, person, ...secrets, pending: true };
  await seats.put(seat.id, seat);
  return seat;
}

function exists(seat: Seat): Promise<boolean> {
  return Space.open(seat).then(() => true, (error) => {
    if (refused(error, "gone")) return false;
    throw error;
  });
}

/** Gives the agent's Space Key: the same one again, if this browser made it before. */
export async function addHostedAgent(space: Space, typed: string): Promise<string> {
  checkName(typed);
  await space.sync();
  const name = present(space.roster).find((each) => lower(each.name) === lower(typed))?.name ??
    typed;
  const earlier = (await seats.get(space.seat.id))?.hosted?.findLast((each) => each.name === name);
  if (earlier && holding(space.roster, (await memberKey(earlier.seed)).key)) {
    return spaceKey(await space.keys(), earlier.seed);
  }
  const seed = random(32);
  const { key, box } = await memberKey(seed);
  await seats.update(space.seat.id, (seat) => {
    const others = seat!.hosted?.filter((each) => each.name !== name) ?? [];
    return { ...seat!, hosted: [...others, { name, seed }] };
  });
  await space.write(newEvent("agent", { name, key, box, hosted: true }));
  return spaceKey(await space.keys(), seed);
}
