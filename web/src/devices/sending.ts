/** Putting this browser's list on the relay, for my other devices alone. */

import { BOX_PURPOSE } from "spec/constants/devices.ts";
import { keyring, type Known } from "../client/keyring.ts";
import { ends } from "../client/mine.ts";
import { relay } from "../client/relay.ts";
import { random, toHex } from "../core/bytes.ts";
import { refused } from "../core/refusal.ts";
import { same } from "../core/text.ts";
import { sealBox } from "../spaces/core/keys.ts";
import { LIST } from "./core/lists.ts";
import { devices, doors, has, merged, outline, plain, present } from "./core/roster.ts";
import { addToDoor, readDoor } from "./doors.ts";
import type { Heard } from "./hearing.ts";
import { drop, keysOf, lastEntry, write } from "./logs.ts";
import { offeredSeats } from "./seats.ts";
import { remember, store } from "./storage.ts";

// Only the last list is read, so after this many a new log takes the place of theirs.
const LISTS_IN_A_LOG = 30;

const isLive = ({ gone, expiresAt }: Known) => !gone && (expiresAt ?? Infinity) > Date.now();

export async function send(heard: Heard): Promise<void> {
  const live = (await keyring.all()).filter(isLive);
  await remember("shared", live.map(({ id }) => id));
  const salt = await publish(heard, {
    roster: plain(heard.own.roster),
    handoffs: live.map(({ secret, title, version, hash, expiresAt }) => (
      { relay: relay.url, secret, title: title.toWellFormed(), version, hash, expiresAt }
    )),
    ends: await ends.get("") ?? [],
    spaces: await offeredSeats(),
  });
  await useDoors(heard);
  for (const unused of heard.own.salts.filter((each) => each !== salt)) {
    await drop(await heard.me.log(unused));
  }
  heard.own = await store({ ...heard.own, salts: [salt] });
}

/** Gives the salt of the list's log. */
async function publish(heard: Heard, list: object): Promise<string> {
  const { me, own: { roster, salts } } = heard;
  const [before, readers] = [heard.sent.get(me.key), present(roster)];
  const terms = [readers.map(({ key }) => key), roster.ended];
  if (before?.list && !before.fading && same([before.readers, before.pointer.ended], terms)) {
    const [{ salt }, last] = [before.pointer, before.listEntry!];
    if (same(before.list, LIST(list))) return salt;
    if (last.seq < LISTS_IN_A_LOG) {
      await write(await me.log(salt), me.signer, last, "list", list);
      return salt;
    }
  }
  const salt = toHex(random(16));
  heard.own = await store({ ...heard.own, salts: [...salts, salt] });
  const [keys, pointers] = [await me.log(salt), await me.log()];
  await write(keys, me.signer, null, "list", list);
  const boxes = await Promise.all(
    readers.map(async ({ key, box }) => ({ key, sealed: await sealBox(keys, box, BOX_PURPOSE) })),
  );
  const last = before?.pointerEntry ?? await lastEntry(pointers);
  await write(pointers, me.signer, last, "pointer", { salt, boxes, ended: roster.ended });
  return salt;
}

/** Shows this browser at the door that it came by, and the roster at each recovery's. */
async function useDoors(heard: Heard): Promise<void> {
  const { me, own: { roster } } = heard;
  const wroteAt = await showSelf(heard);
  for (const card of doors(roster).filter((c) => c.kind === "recovery" && c.key !== wroteAt)) {
    const door = heard.doors.get(card.key) ?? await readDoor(card);
    const isNews = !same(merged(door.roster, outline(roster)), door.roster);
    if ((isNews || door.fading) && (!door.length || has(door.roster, me.key))) {
      await addToDoor(await keysOf(card.log), me.signer, door, roster);
    }
  }
}

/** Gives the door's key if it wrote there. */
async function showSelf({ door, entrance, own, sent }: Heard): Promise<string | void> {
  const { key, roster, restored, admitted } = own;
  if (!door || !entrance) return;
  const isAwaited = devices(roster).map((card) => sent.get(card.key)?.readers ?? [])
    .some((readers) => readers.includes(door.key) && !readers.includes(key));
  if (!restored && admitted && !isAwaited) {
    return entrance.length ? drop(await door.log()) : undefined;
  }
  if (entrance.came.some((card) => card.key === key)) return;
  if (restored && roster.ended.includes(door.key)) return;
  const shown = restored ? roster : { cards: roster.cards.filter((c) => c.key === key), ended: [] };
  await addToDoor(await door.log(), door.signer, entrance, shown).catch((error) => {
    if (!refused(error, "revoked")) throw error;
  });
  return door.key;
}
