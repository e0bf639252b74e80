/** Who is in a space. Each function gives a new roster, or refuses and changes nothing. */

import { ANYONE, MAX_INVITATIONS, MAX_KEYS, MAX_NAME_CHARS } from "spec/constants/spaces.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Json } from "../../core/text.ts";
import type { Member, Roster } from "./events.ts";

const NAME = /^(?! )[\w .'\-\u00c0-\u1fff\u2070-\ufefe\uff00-\u{10ffff}]+(?<! )$/u;

/** A to Z alone: what other letters lower to depends on the language and its release. */
export const lower = (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase());

/** For a name that a person typed, perhaps on a phone. The fold never calls this. */
export function tidy(typed: string): string {
  return typed.replace(/[\u2018\u2019\u00b4]/g, "'").replace(/[\u2010\u2011\u2013]/g, "-")
    .replace(/[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]/g, "")
    .normalize().replace(/\s+/g, " ").trim();
}

export function checkName(name: string): void {
  if (NAME.test(name) && [...name].length <= MAX_NAME_CHARS && lower(name) !== ANYONE) return;
  throw new Refusal(
    "invalid_name",
    `A name has 1 to ${MAX_NAME_CHARS} letters, digits, spaces or . _ - ' and is not ` +
      `“${ANYONE}”. Choose another.`,
  );
}

/** Whether removed or not. */
export const named = (space: Roster, name: string) => space.members.find((m) => m.name === name);

export const present = (space: Roster) => space.members.filter(({ keys }) => keys.length);

export const holding = (space: Roster, key: string) =>
  space.members.find(({ keys }) => keys.some((each) => each.key === key));

export const isHosted = (member: Member) => member.keys.some(({ hosted }) => hosted);

export const allKeys = (space: Roster) => space.members.flatMap(({ keys }) => keys);

export function create(event: Json, key: string): Roster {
  const { name, person, claimSeconds } = event;
  checkName(name);
  const space = { name, creator: person, claimSeconds, members: [], invitations: [], logs: [] };
  return withKey(space, { name: person, kind: "person", owner: person }, { ...event, key });
}

export function invite(space: Roster, person: Member, event: Json, time: number): Roster {
  const stillOpen = space.invitations.filter(({ until }) => time < until);
  if (stillOpen.length >= MAX_INVITATIONS) {
    throw new Refusal("too_large", "Too many invitations are open. Wait for one to expire.");
  }
  const { key, device, seconds } = event;
  checkUnused(space, key);
  const invitation = { key, by: person.name, device, until: time + seconds * 1000 };
  return { ...space, invitations: [...stillOpen, invitation] };
}

export function invitationOf(space: Roster, key: string, time: number) {
  const found = space.invitations.find((each) => each.key === key && time < each.until);
  if (!found) throw spentInvitation();
  return found;
}

export function spentInvitation(): Refusal {
  return new Refusal(
    "invitation_spent",
    "This invitation was already used, has expired, or ended when a member was removed. " +
      "Ask for a new one.",
  );
}

export function join(space: Roster, key: string, event: Json, time: number): Roster {
  const { device, by } = invitationOf(space, key, time);
  const name = event.person;
  if (device && name !== by) {
    throw new Refusal("not_allowed", `This invitation adds a device of ${by}. Join as them.`);
  }
  if (!device && named(space, name)) throw taken(name);
  const invitations = space.invitations.filter((each) => each.key !== key);
  return { ...withKey(space, { name, kind: "person", owner: name }, event), invitations };
}

/** A new agent, or one more key for an agent of the same owner. */
export function agent(space: Roster, person: Member, event: Json): Roster {
  const known = named(space, event.name);
  if (known && (known.kind !== "agent" || known.owner !== person.name)) throw taken(event.name);
  return withKey(space, { name: event.name, kind: "agent", owner: person.name }, event);
}

export function rules(space: Roster, person: Member, event: Json): Roster {
  return replacing(space, { ...person, rules: event.rules });
}

export function remove(space: Roster, person: Member, event: Json): Roster {
  if (person.name !== space.creator) {
    throw new Refusal("not_allowed", `Only the creator can remove. Ask ${space.creator}.`);
  }
  if (!event.keys.every((key: string) => holding(space, key))) {
    throw new Refusal("unknown_key", "No member has that key. Name another.");
  }
  const after = without(space, new Set(event.keys));
  if (!named(after, space.creator)!.keys.length) {
    throw new Refusal("not_allowed", "The creator cannot be removed. Name another member.");
  }
  const listed = (holders: Json[]) => holders.map(({ key }) => key).join();
  if (listed(event.boxes) !== listed(allKeys(after))) {
    throw new Refusal("bad_boxes", "Every key that stays must get the new secret. Try again.");
  }
  // The removed one may have seen any open invitation.
  return { ...after, invitations: [], logs: [...space.logs, event.next] };
}

/** Without these keys, and without the agents of a person who has no key left. */
export function without(space: Roster, gone: Set<string>): Roster {
  const left = space.members.map((m) => ({ ...m, keys: m.keys.filter((k) => !gone.has(k.key)) }));
  const owners = new Set(
    left.filter((m) => m.kind === "person" && m.keys.length).map((m) => m.name),
  );
  return { ...space, members: left.map((m) => owners.has(m.owner) ? m : { ...m, keys: [] }) };
}

function withKey(space: Roster, who: Pick<Member, "name" | "kind" | "owner">, event: Json): Roster {
  checkName(who.name);
  checkUnused(space, event.key);
  if (Math.max(allKeys(space).length, space.members.length) >= MAX_KEYS) {
    throw new Refusal("too_large", `A space holds at most ${MAX_KEYS} keys. Make another space.`);
  }
  const { box, hosted = false, signer = event.key } = event;
  const key = { key: event.key, box, hosted, addedBy: signer };
  const known = named(space, who.name);
  if (known) return replacing(space, { ...known, keys: [...known.keys, key] });
  if (space.members.some(({ name }) => lower(name) === lower(who.name))) throw taken(who.name);
  return { ...space, members: [...space.members, { ...who, keys: [key], rules: [] }] };
}

function replacing(space: Roster, member: Member): Roster {
  return { ...space, members: space.members.map((m) => m.name === member.name ? member : m) };
}

function checkUnused(space: Roster, key: string): void {
  if (holding(space, key) || space.invitations.some((each) => each.key === key)) {
    throw new Refusal("key_taken", "That key is already in this space. Try again.");
  }
}

function taken(name: string): Refusal {
  return new Refusal(
    "name_taken",
    `This space has or had a member called ${name}. Choose another name. To add this browser as ` +
      "a device of your own, use “Add a device of mine” on a board where you are one.",
  );
}
