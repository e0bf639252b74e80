/** The shape of every event, and of what the fold makes of them. See docs/protocol/spaces.md. */

import schema from "spec/events.schema.json" with { type: "json" };
import { faults, invalid } from "../../core/schema.ts";
import { isObject, type Json } from "../../core/text.ts";

export type Effect = "allow" | "ask" | "deny";

export interface Rule {
  effect: Effect;
  from: string;
  agent: string;
  deliverable: string;
  files: string[];
}

export interface PublicKey {
  key: string;
  box: string;
  hosted: boolean;
  addedBy: string;
}

export interface Box {
  key: string;
  sealed: string;
}

/** A removed member has no keys. */
export interface Member {
  name: string;
  kind: "person" | "agent";
  owner: string;
  keys: PublicKey[];
  rules: Rule[];
}

export interface Roster {
  name: string;
  creator: string;
  claimSeconds: number;
  members: Member[];
  invitations: { key: string; by: string; device: boolean; until: number }[];
  /** The id of each log after the first. */
  logs: string[];
}

/** One version of a handoff. */
export interface Pointer {
  secret: string;
  version: number;
  seal: string;
  title: string;
}

export interface Packet {
  task: string;
  deliverable: string;
  doneWhen: string[];
  context: string;
  files: string[];
  handoff?: Pointer;
}

/** Fields of an event, with whom it counts for, its badge and its stamp. */
export interface Stamped extends Json {
  by: string;
  badge: string;
  time: number;
}

export interface Task {
  id: string;
  from: string;
  owner: string;
  to: string;
  packet: Packet;
  badge: string;
  time: number;
  /** How many removals there had been when its handoff last got a new link. */
  repointed: number;
  deadline: number;
  claimSeconds: number;
  state: string;
  holder: string;
  until: number;
  takeover: boolean;
  decisions: Stamped[];
  declined: string[];
  lapsed: string[];
  route: { step: string; by: string; time: number; note: string }[];
  checkpoints: Stamped[];
  results: Stamped[];
  late: Stamped[];
  reviews: Stamped[];
}

function resolved(node: Json): Json {
  if (node.$ref) return resolved((schema.$defs as Json)[node.$ref.split("/").at(-1)]);
  if (node.items) return { ...node, items: resolved(node.items) };
  if (!node.properties) return node;
  const fields = Object.entries<Json>(node.properties).map(([key, each]) => [key, resolved(each)]);
  return { ...node, properties: Object.fromEntries(fields) };
}

const SHAPES = new Map(
  Object.entries(schema.discriminator.mapping).map(([type, $ref]) => [type, resolved({ $ref })]),
);

/** Unlike a tool's input, an event is taken exactly as it is, or not at all. */
export function wellFormed(value: unknown): Json {
  const shape = isObject(value) && SHAPES.get(value.type);
  const [fault] = shape ? faults(value, shape, "") : ["type: is not a known value"];
  if (fault) throw invalid("this step", [fault]);
  return value as Json;
}

const POINTER = resolved(schema.$defs.Pointer);

/** What a checkpoint's or a result's record keeps of `extra`. What does not fit is ignored. */
export function carried(extra: Json, flag: string): Json {
  const { handoff } = extra;
  const fits = isObject(handoff) && faults(handoff, POINTER, "").next().done;
  return { ...(fits && { handoff }), ...(extra[flag] === true && { [flag]: true }) };
}
