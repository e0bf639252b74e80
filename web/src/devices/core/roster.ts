/** Who may read what my devices send. Two rosters merge to the same one in either order. */

import { type Bytes, utf8 } from "../../core/bytes.ts";
import { derive, Keys } from "../../core/keys.ts";
import { only, unique } from "../../core/text.ts";
import { type MemberKey, memberKey } from "../../spaces/core/keys.ts";

export type Kind = "device" | "invitation" | "recovery";

/**
 * A device, or a door: the key of an invitation or a recovery phrase, which lets one in.
 *
 * `log` reads a device's pointer, or reads and appends to a door's log. `by` is the key of the
 * device that made a door, or of the door that a device came through.
 */
export interface Card {
  key: string;
  box: string;
  log: string;
  kind: Kind;
  name: string;
  by: string;
  time: number;
  signers: string[];
}

/** `ended` are the keys that read nothing further. An ended door's card is dropped. */
export interface Roster {
  cards: Card[];
  ended: string[];
}

export const NOBODY: Roster = { cards: [], ended: [] };

/** All that follows from the seed of a device or a door. */
export interface Identity extends MemberKey {
  /** Of its pointer or its door, or else of the list with this salt. */
  log(salt?: string): Promise<Keys>;
  card(kind: Kind, facts?: Partial<Card>): Promise<Card>;
}

export async function identityOf(seed: Bytes): Promise<Identity> {
  const member = await memberKey(seed);
  const log = async (salt = "") =>
    Keys.from("owner", await derive(seed, salt ? "devices/list" : "devices/log", 32, utf8(salt)));
  const card = async (kind: Kind, facts = {}) => {
    const secret = (await log()).text(kind === "device" ? "view" : "edit");
    return cardOf({ key: member.key, box: member.box, log: secret, kind, ...facts });
  };
  return { ...member, log, card };
}

export function cardOf(given: Pick<Card, "key" | "box" | "log"> & Partial<Card>): Card {
  const { key, box, log, kind = "device", name = "", by = "", time = 0, signers = [] } = given;
  return { key, box, log, kind, name, by, time, signers };
}

/** As it is sent: without the fields that are at their defaults. */
export function plain({ cards, ended }: Roster) {
  const says = (field: string, value: unknown) =>
    Array.isArray(value) ? value.length : value && !(field === "kind" && value === "device");
  return only({ cards: cards.map((card) => only(card, says)), ended }, says);
}

export const present = ({ cards, ended }: Roster) => cards.filter((c) => !ended.includes(c.key));

export const devices = (roster: Roster) => present(roster).filter((c) => c.kind === "device");

export const doors = (roster: Roster) => present(roster).filter((c) => c.kind !== "device");

export const phrases = (roster: Roster) => present(roster).filter((c) => c.kind === "recovery");

export const has = (roster: Roster, key: string) => present(roster).some((c) => c.key === key);

/** A device takes along its invitations, and the recovery phrase that it came by. */
export function ending(roster: Roster, keys: string[]): Roster {
  const ended = new Set([...roster.ended, ...keys]);
  const gone = roster.cards.filter(({ kind, key }) => kind === "device" && ended.has(key));
  for (const door of doors(roster)) {
    if (door.kind === "invitation" && ended.has(door.by)) ended.add(door.key);
    if (gone.some(({ by }) => by === door.key)) ended.add(door.key);
  }
  const cards = roster.cards.filter(({ kind, key }) => kind === "device" || !ended.has(key));
  return { cards, ended: [...ended].sort() };
}

/** A card that is here already only gains signers, and what it lacked. */
export function adding(roster: Roster, cards: Card[]): Roster {
  const byKey = new Map(roster.cards.map((card) => [card.key, card]));
  for (const card of cards) {
    const old = byKey.get(card.key) ?? card;
    byKey.set(card.key, {
      ...old,
      name: old.name || card.name,
      by: old.by || card.by,
      time: old.time || card.time,
      signers: unique([...old.signers, ...card.signers]).sort(),
    });
  }
  return ending({ ...roster, cards: [...byKey.keys()].sort().map((key) => byKey.get(key)!) }, []);
}

export function naming(roster: Roster, key: string, name: string): Roster {
  return { ...roster, cards: roster.cards.map((c) => c.key === key ? { ...c, name } : c) };
}

export const merged = (one: Roster, other: Roster) => ending(adding(one, other.cards), other.ended);

/** What a restored device needs of it. A removed device can still read a door's log. */
export function outline(roster: Roster): Roster {
  const cards = devices(roster).map(({ key, box, log, by }) => cardOf({ key, box, log, by }));
  return { cards, ended: roster.ended };
}

/** By key, and no two alike. Where two would be, the earlier keeps its name. */
export function names({ cards, ended }: Roster): Map<string, string> {
  const isEnded = (card: Card) => Number(ended.includes(card.key));
  const since = (card: Card) => card.time || Number.MAX_SAFE_INTEGER;
  const found = new Map<string, string>();
  for (const card of cards.toSorted((a, b) => isEnded(a) - isEnded(b) || since(a) - since(b))) {
    const name = card.kind === "device" ? card.name || "unnamed" : card.kind;
    const isTaken = [...found.values()].some((each) => each.toLowerCase() === name.toLowerCase());
    found.set(card.key, isTaken ? `${name}-${card.key.slice(0, 4)}` : name);
  }
  return found;
}
