/** One exchange with my other devices: hear them, take what is new, and send. */

import { signal } from "@preact/signals";
import { type Own, place } from "../client/mine.ts";
import { relay } from "../client/relay.ts";
import { NAME } from "../client/storage.ts";
import { asRefusal, Refusal, refused } from "../core/refusal.ts";
import { devices, has, names, phrases } from "./core/roster.ts";
import { Heard } from "./hearing.ts";
import { send } from "./sending.ts";
import { isRemoved, news, store } from "./storage.ts";
import { take } from "./taking.ts";

const RACES = 4;

/** Why this tab's last exchange failed. */
export const trouble = signal<Refusal | null>(null);
/** By a device's key, why its list was not taken then. */
export const unheard = signal(new Map<string, string>());

let turn: Promise<unknown> = Promise.resolve();

/** Only one tab at a time changes this browser's place, or writes its logs. */
export function inTurn<T>(action: () => Promise<T>): Promise<T> {
  let hasRun = false;
  const run = () => {
    hasRun = true;
    return action();
  };
  // Where storage is blocked so are locks, and there no other tab shares the place.
  const locked = () =>
    navigator.locks.request(`${NAME} devices`, run)
      .catch((error) => hasRun ? Promise.reject(error) : run());
  const done = turn.then(locked);
  turn = done.catch(() => {});
  return done;
}

/** Does nothing in a browser that is on its own, or was removed. */
export function sync(): Promise<void> {
  return inTurn(async () => {
    const own = await place.get("");
    if (own && !isRemoved(own)) await exchange();
  });
}

/** For a caller whose turn it is. How it ended is in `trouble`. */
export async function exchange(first?: Heard): Promise<void> {
  for (let race = 1; race <= RACES; race++) {
    try {
      const heard = race === 1 && first || await hear();
      const failure = await take(heard);
      await send(heard);
      // A view that lacks something keeps its older date.
      const syncedAt = failure && heard.own.syncedAt || Date.now();
      heard.own = await store({ ...heard.own, syncedAt });
      return void (trouble.value = failure);
    } catch (error) {
      // Another device wrote to a door first.
      if (refused(error, "conflict") && race < RACES) continue;
      return void (trouble.value = refused(error, "removed") ? null : asRefusal(error));
    }
  }
}

/** Learns who my devices are now, and stores that. */
export async function hear(): Promise<Heard> {
  const before = (await place.get(""))!;
  const heard = await Heard.by(before);
  heard.own = await store(heard.own);
  if (isRemoved(heard.own)) {
    throw new Refusal("removed", "This browser was removed from your devices. Join them again.");
  }
  const changes = changesBetween(before, heard.own);
  if (changes.length) await news.update("", (old = []) => [...old, ...changes]);
  noteUnheard(heard);
  return heard;
}

export function noteUnheard({ own: { roster, key: mine }, sent, unreadable }: Heard): void {
  const why = (key: string) => {
    const readers = sent.get(key)?.readers;
    if (unreadable.has(key)) return `Nothing was taken from it. ${unreadable.get(key)}`;
    if (readers?.includes(mine)) return "";
    return readers
      ? "It has not heard of this browser yet. Run `onward sync` on it, or open its page."
      : `It has sent nothing to this relay. Run \`onward sync --relay ${relay.url}\` on it.`;
  };
  const others = devices(roster).filter(({ key }) => key !== mine);
  unheard.value = new Map(others.map(({ key }) => [key, why(key)]));
}

function changesBetween({ roster: before }: Own, { roster }: Own): string[] {
  const called = names(roster);
  const lines = roster.cards
    .filter(({ kind, key }) => kind === "device" && has(roster, key) !== has(before, key))
    .map(({ key }) =>
      `${called.get(key)} ${has(roster, key) ? "is one of your devices now" : "was removed"}.`
    );
  for (const { by } of phrases(roster).filter(({ key }) => !has(before, key))) {
    const maker = called.get(by) ?? "another device";
    lines.push(`A recovery phrase was made on ${maker}. If you did not make it, make another.`);
  }
  if (phrases(before).length && !phrases(roster).length) {
    lines.push("Your recovery phrase was ended. Make another.");
  }
  return lines;
}
