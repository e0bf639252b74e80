/** What a person does with their devices. No tool reaches any of this. */

import { INVITATION_MS, SEED_BYTES } from "spec/constants/devices.ts";
import { actorFor } from "../client/device.ts";
import { type Own, place } from "../client/mine.ts";
import { relay } from "../client/relay.ts";
import { type Bytes, random, sameBytes } from "../core/bytes.ts";
import { fingerprint } from "../core/entry.ts";
import { Refusal } from "../core/refusal.ts";
import { checkName } from "../spaces/core/members.ts";
import { type Invitation, invitationText, phraseOf } from "./core/invitations.ts";
import {
  adding,
  type Card,
  devices,
  doors,
  ending,
  has,
  identityOf,
  names,
  NOBODY,
  phrases,
  type Roster,
} from "./core/roster.ts";
import { exchange, hear, inTurn, noteUnheard, trouble } from "./exchange.ts";
import { Heard, spent } from "./hearing.ts";
import { drop } from "./logs.ts";
import { shutOut } from "./seats.ts";
import { erase, isFree, isRemoved, remembered, removals, store, visits } from "./storage.ts";
import { take } from "./taking.ts";

/** An invitation or a phrase, and the key of its door. */
export interface Made {
  key: string;
  text: string;
}

/** `name` is for this browser, if it has none yet. */
export function addDevice(name: string): Promise<Made> {
  return inTurn(async () => {
    const { door, card, heard: { own } } = await openDoor("invitation", name);
    const inviter = own.roster.cards.find(({ key }) => key === own.key)!;
    const text = await invitationText({ door, inviter, time: card.time, relay: relay.url });
    return { key: card.key, text };
  });
}

/** The new phrase takes the place of any earlier one. This browser does not keep it. */
export function makeRecovery(name: string): Promise<Made> {
  return inTurn(async () => {
    const { door, card } = await openDoor("recovery", name);
    return { key: card.key, text: await phraseOf(door) };
  });
}

async function openDoor(kind: "invitation" | "recovery", name: string) {
  // First, since another device may have made a phrase that this browser has not heard of.
  const heard = await place.get("") ? await hear() : await Heard.by(await newPlace(name));
  const [door, { roster, key: by }] = [random(SEED_BYTES), heard.own];
  const card = await (await identityOf(door)).card(kind, { by, time: Date.now() });
  const replaced = doors(roster).filter((each) => kind === "recovery" && each.kind === kind);
  await change(heard, ending(adding(roster, [card]), replaced.map(({ key }) => key)));
  await exchange(heard);
  return { door, card, heard };
}

async function change(heard: Heard, roster: Roster): Promise<void> {
  heard.own = await store({ ...heard.own, roster, syncedAt: 0 });
}

async function newPlace(typed: string, by = "", seed = random(32)): Promise<Own> {
  const name = typed.normalize().replace(/\s+/g, " ").trim();
  checkName(name);
  // Both keys are made now, so that the others know them from the start.
  const actors = [await actorFor("person"), await actorFor("agent")];
  const signers = await Promise.all(actors.map(({ key }) => fingerprint(key.publicKey)));
  const card = await (await identityOf(seed)).card("device", {
    name,
    by,
    time: Date.now(),
    signers,
  });
  const fresh = { door: null, restored: false, admitted: false, signers: {}, salts: [] };
  return { ...fresh, seed, key: card.key, roster: adding(NOBODY, [card]), syncedAt: 0 };
}

/** The place that this browser would have, and what it would hear there. Nothing is written. */
export async function approach(way: Invitation | Bytes, name: string): Promise<Heard> {
  const old = await place.get("");
  const restored = way instanceof Uint8Array;
  const seed = restored ? way : way.door;
  const door = await identityOf(seed);
  if (!restored) checkInvitation(way, old);
  if (old && !isRemoved(old)) checkAlone(old, door.key, seed);
  // One that is on its own keeps its key, and so its recovery phrase.
  const kept = old && !isRemoved(old) && !old.door && devices(old.roster).length === 1 ? old : null;
  const own = await newPlace(name, door.key, kept?.seed);
  const met = restored ? await door.card("recovery") : way.inviter;
  const others = kept?.roster.cards.filter(({ key }) => key !== kept.key) ?? [];
  const ended = [...kept?.roster.ended ?? [], ...restored ? [] : [door.key]];
  const roster = ending(adding(own.roster, [met, ...others]), ended);
  const heard = await Heard.by({ ...own, door: seed, restored, roster, salts: kept?.salts ?? [] });
  if (restored && !heard.entrance!.length) {
    throw new Refusal(
      "not_found",
      `${relay.url} has nothing for this recovery phrase. Open the page of the relay that your ` +
        "devices used, or if they used git, run `onward devices restore`.",
    );
  }
  return heard;
}

function checkInvitation({ inviter, time, relay: named }: Invitation, old?: Own): void {
  if (inviter.key === old?.key) {
    const message = "This browser made that invitation. Open it on your other device.";
    throw new Refusal("own_invitation", message);
  }
  if (named && named !== relay.url) {
    throw new Refusal(
      "other_relay",
      `That invitation is for ${named}. Open ${named}/d, and paste it there.`,
    );
  }
  if (time + INVITATION_MS < Date.now()) throw spent(false);
}

function checkAlone(own: Own, doorKey: string, seed: Bytes): void {
  if (own.door && sameBytes(own.door, seed) || has(own.roster, doorKey)) {
    throw new Refusal("already_in", "This browser is one of those devices already.");
  }
  if (isFree(own)) return;
  throw new Refusal(
    "already_paired",
    "This browser is paired already. Add a device here, and join on the other one; or first " +
      "remove the devices that are listed here.",
  );
}

/** By an invitation, or by the seed of a recovery phrase. */
export function enter(way: Invitation | Bytes, name: string): Promise<void> {
  return inTurn(async () => {
    const [old, heard] = [await place.get(""), await approach(way, name)];
    if (old && old.key !== heard.own.key) await abandon(old);
    heard.own = await store(heard.own);
    noteUnheard(heard);
    await exchange(heard);
  });
}

/** For a browser that was removed: it goes on alone, with the handoffs and spaces that it has. */
export const startAnew = () => inTurn(async () => abandon((await place.get(""))!));

async function abandon({ seed, salts }: Own): Promise<void> {
  const me = await identityOf(seed);
  // Nobody else can delete its lists. If this fails they stay, as a lost device's do.
  await Promise.allSettled(salts.map(async (salt) => drop(await me.log(salt))));
  await erase();
  trouble.value = null;
}

/** A device, an invitation or the recovery phrase. For a removed device, it tries the spaces again. */
export function remove(card: Card): Promise<void> {
  return inTurn(async () => {
    // What it has sent so far is still the person's work.
    const heard = await hear();
    const failure = await take(heard);
    const { roster: before } = heard.own;
    const earlier = await removals.get(card.key);
    await change(heard, ending(before, [card.key]));
    if (card.kind === "device") {
      const { roster } = heard.own;
      const removal = earlier ?? { ...await heldBy(card), notes: [], unfinished: true };
      await removals.put(card.key, removal);
      const { notes, unfinished } = await shutOut(roster, names(roster).get(card.key)!);
      if (phrases(before).some(({ key }) => !has(roster, key))) {
        notes.push(
          "It was restored from your recovery phrase and holds it, so that phrase has ended too. " +
            "Make another.",
        );
      }
      if (phrases(roster).some(({ by }) => by === card.key)) {
        notes.push(
          "Your recovery phrase was made on it, so it may hold that. If so, or if you do not have " +
            "the phrase, make another.",
        );
      }
      if (failure) notes.push("What it had sent, and this browser could not fetch, is left out.");
      await removals.put(card.key, { ...removal, notes, unfinished });
    }
    await exchange(heard);
  });
}

async function heldBy({ key }: Card) {
  const links = (await visits.all()).flatMap(({ elsewhere }) => elsewhere).filter((e) =>
    !e.carried
  );
  const titles = new Map(links.map(({ reference, title }) => [reference, title]));
  return { key, handoffs: [...await remembered("shared")], elsewhere: [...titles.values()] };
}
