/** What a device sends: a pointer that only my devices can follow, and the list that it leads to. */

import { FORMAT } from "spec/constants/devices.ts";
import { newerFormat } from "../../core/entry.ts";
import { Refusal } from "../../core/refusal.ts";
import { isObject, lengthOf } from "../../core/text.ts";
import type { Kind, Roster } from "./roster.ts";

const YEAR_3000 = 32_503_680_000_000;

/** Gives the value with its defaults filled in and unknown fields left out, or refuses it. */
type Shape<T> = (value: unknown) => T;

const unreadable = () => new Refusal("tampered", "What it sent cannot be read. Sync on it again.");

function such<T>(holds: (value: unknown) => boolean): Shape<T> {
  return (value) => {
    if (!holds(value)) throw unreadable();
    return value as T;
  };
}

function record<T>(fields: { [Name in keyof T]: Shape<T[Name]> }): Shape<T> {
  return (value) => {
    if (!isObject(value)) throw unreadable();
    const shapes = Object.entries<Shape<unknown>>(fields);
    return Object.fromEntries(shapes.map(([name, shape]) => [name, shape(value[name])])) as T;
  };
}

function or<T, D>(shape: Shape<T>, otherwise: D): Shape<T | D> {
  return (value) => value === undefined || value === otherwise ? otherwise : shape(value);
}

function many<T>(shape: Shape<T>): Shape<T[]> {
  return (value = []) => such<unknown[]>(Array.isArray)(value).map((each) => shape(each));
}

const like = (pattern: RegExp) =>
  such<string>((value) => typeof value === "string" && pattern.test(value));
const text = like(/^/);
const hex = like(/^[0-9a-f]{64}$/);
const secret = like(/^[oev][a-z2-7]{51}[aq]$/);
const whole = such<number>(Number.isSafeInteger);
const time = such<number>((value) => 0 <= whole(value) && whole(value) < YEAR_3000);

export const ROSTER: Shape<Roster> = record({
  cards: many(record({
    key: hex,
    box: hex,
    log: secret,
    kind: or(like(/^(invitation|recovery)$/), "device") as Shape<Kind>,
    name: or(such<string>((value) => lengthOf(text(value)) <= 100), ""),
    by: or(text, ""),
    time: or(time, 0),
    signers: many(text),
  })),
  ended: many(hex),
});

export const DOOR_ENTRY = record({ roster: ROSTER });

/** Each box holds the secret of the list's log. Its writer derives that log from `salt`. */
export const POINTER = record({
  salt: text,
  boxes: many(record({ key: hex, sealed: like(/^[0-9a-f]{160}$/) })),
  ended: many(hex),
});

/** One that is `carried` lives on each machine's embedded relay, and travels in a parcel. */
const ITEM = record({
  relay: text,
  secret,
  title: or(text, ""),
  version: or(whole, 0),
  hash: or(text, ""),
  expiresAt: or(time, null),
  carried: or(such<boolean>((value) => value === true), false),
  parcels: many(record({ secret, version: whole, hash: hex })),
});

/** My seat in a space. `agents` are the public keys of those that the sender runs there. */
const MEMBERSHIP = record({
  id: like(/^[a-z2-7]{26}$/),
  relay: text,
  secret,
  seed: hex,
  owner: or(secret, null),
  agents: many(text),
});

export const LIST = record({
  roster: ROSTER,
  handoffs: many(ITEM),
  ends: many(
    record({ reference: like(/^h[0-9a-f]{11}$/), time, hash: or(text, ""), next: or(text, "") }),
  ),
  spaces: many(MEMBERSHIP),
});

export type Pointer = ReturnType<typeof POINTER>;
export type Item = ReturnType<typeof ITEM>;
export type Membership = ReturnType<typeof MEMBERSHIP>;
export type List = ReturnType<typeof LIST>;

/** Unknown fields are ignored. A later format is refused. */
export function decode<T>(body: unknown, shape: Shape<T>): T {
  const { format } = record({ format: whole })(body);
  if (format > FORMAT) throw newerFormat(`What it sent is in format ${format}`);
  return shape(body);
}
