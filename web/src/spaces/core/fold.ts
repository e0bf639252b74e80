/**
 * The fold: events in, state out, the same on every client.
 *
 * Any member can sign anything. So nothing here throws on an event: one that does not fit its shape
 * or breaks a rule changes nothing.
 */

import { FINISHED, FORMAT } from "spec/constants/spaces.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Json } from "../../core/text.ts";
import { type Member, type Roster, type Stamped, type Task, wellFormed } from "./events.ts";
import { abandon, at, lapse, routed } from "./life.ts";
import * as members from "./members.ts";
import { type Act, ask, stamped, step } from "./steps.ts";

type ByAPerson = (space: Roster, person: Member, event: Json, time: number) => Roster;

const BY_A_PERSON: Record<string, ByAPerson> = {
  invite: members.invite,
  agent: members.agent,
  rules: members.rules,
  remove: members.remove,
};

export interface State {
  space: Roster | null;
  tasks: Map<string, Task>;
  handoffs: Map<string, Stamped>;
  done: Map<string, string>;
}

/** An entry's stamp, its author's key and origin, its body and `extra`, and its log's format. */
export interface Signed {
  time: number;
  key: string;
  origin: string;
  event: unknown;
  extra?: Json;
  format?: number;
}

interface Change {
  member: string;
  outcome?: string;
  space?: Roster;
  tasks?: Task[];
  handoff?: Stamped;
}

export function emptyState(): State {
  return { space: null, tasks: new Map(), handoffs: new Map(), done: new Map() };
}

export const doneKey = (member: string, event: Json) => `${member}/${event.id}`;

/** Folds one event in. Gives `ok`, `late`, or the reason why it changed nothing. */
export function apply(state: State, signed: Signed): string {
  let change;
  try {
    change = judge(state, signed);
  } catch (error) {
    if (error instanceof Refusal) return error.reason;
    throw error;
  }
  const { member, outcome = "ok", space = state.space, tasks = [], handoff } = change;
  state.space = space;
  for (const task of tasks) state.tasks.set(task.id, task);
  if (handoff) state.handoffs.set(handoff.code, handoff);
  state.done.set(doneKey(member, signed.event as Json), outcome);
  return outcome;
}

/** What an event would change, or the refusal that its writer should hear. */
export function judge(state: State, signed: Signed): Change {
  const event = wellFormed(signed.event);
  const [{ space }, { type }, { key, time }] = [state, event, signed];
  if (!space && type === "create") {
    return { member: event.person, space: members.create(event, key) };
  }
  if (!space || type === "create") {
    throw new Refusal("out_of_order", "A space is created once, by its first event.");
  }
  if (type === "join") {
    return { member: event.person, space: members.join(space, key, event, time) };
  }
  const act = actOf(space, signed, event);
  const member = act.member.name;
  if (state.done.has(doneKey(member, event))) {
    throw new Refusal("duplicate", "An earlier event already did this.");
  }
  if (type in BY_A_PERSON) {
    if (act.member.kind !== "person") {
      throw new Refusal("not_allowed", "Only a person can do that. Ask your owner.");
    }
    const after = BY_A_PERSON[type](space, act.member, { ...event, signer: key }, time);
    return { member, space: after, tasks: type === "remove" ? leftBehind(state, after, time) : [] };
  }
  if (type === "share" || type === "unshare") {
    return { member, handoff: shared(space, state.handoffs.get(event.code), act) };
  }
  const task = state.tasks.get(event.task);
  if (type === "ask") {
    if (task) throw new Refusal("duplicate", "A task already has that id.");
    return { member, tasks: [ask(space, act)] };
  }
  if (!task) throw new Refusal("unknown_task", "There is no such task. Pick one on the board.");
  if (type === "repoint") return { member, tasks: [repointed(space, task, act)] };
  const [after, outcome] = step(space, task, act);
  return { member, outcome, tasks: [after] };
}

/** The badge follows from the signature, and from nothing that an event says of itself. */
function actOf(space: Roster, signed: Signed, event: Json): Act {
  const { key, origin, time } = signed;
  const entry = { event, time, extra: signed.extra ?? {}, format: signed.format ?? FORMAT };
  const signer = members.holding(space, key);
  if (!signer) throw new Refusal("not_a_member", "This key is no member's. Ask for an invitation.");
  const inPerson = signer.kind === "person" && origin === "human";
  if (!("for" in event)) {
    return { ...entry, member: signer, badge: inPerson ? "human written" : "agent generated" };
  }
  const agent = members.named(space, event.for);
  if (!inPerson || !agent?.keys.length || agent.owner !== signer.name) {
    throw new Refusal("not_allowed", "Only an agent's owner can sign for it. Ask them.");
  }
  return { ...entry, member: agent, badge: "human approved" };
}

function shared(space: Roster, old: Stamped | undefined, act: Act): Stamped {
  const person = act.member.owner;
  if (old && person !== old.owner && person !== space.creator) {
    throw new Refusal(
      "not_allowed",
      `Only ${old.owner} or the space's creator can change that code. Ask one of them.`,
    );
  }
  if (act.event.type === "share") {
    const place = { owner: old?.owner ?? person, listed: true };
    return { ...stamped(act, "code", "secret", "title"), ...place };
  }
  if (!old) throw new Refusal("unknown_code", "No handoff has that code. Look at the list again.");
  return { ...old, listed: false };
}

/** The one change that a packet can take, and only once for each removal. */
function repointed(space: Roster, task: Task, { event, member, time }: Act): Task {
  if (member.owner !== task.owner && member.owner !== space.creator) {
    throw new Refusal("not_allowed", `Only ${task.owner} or the creator can do that. Ask them.`);
  }
  const removals = space.logs.length;
  if (!task.packet.handoff || task.repointed === removals) {
    throw new Refusal(
      "out_of_order",
      "No removed member has seen a link in this packet. Leave it.",
    );
  }
  const moved = { packet: { ...task.packet, handoff: event.handoff }, repointed: removals };
  return { ...routed(at(task, time), "repoint", member.name, time), ...moved };
}

/** A removed person's requests end, and what a removed member held is open to the others. */
function leftBehind(state: State, space: Roster, time: number): Task[] {
  const staying = new Set(members.present(space).map(({ name }) => name));
  const leaving = members.present(state.space!).map(({ name }) => name)
    .filter((name) => !staying.has(name));
  return [...state.tasks.values()].map((task) => at(task, time)).flatMap((task) => {
    if (FINISHED.includes(task.state)) return [];
    if (!staying.has(task.owner)) return abandon(task, time);
    if (task.state === "claimed" && !staying.has(task.holder)) return lapse(task, time);
    const stranded = leaving.includes(task.to) && !task.takeover;
    return stranded ? routed(task, "removed", task.to, time) : [];
  });
}
