/** A draft as it is stored, and what each event makes of it. */

import { TAGS } from "spec/constants/page.ts";
import type { Bytes } from "./bytes.ts";
import { changesBetween } from "./diff.ts";
import { type Choose, merge } from "./merge.ts";
import { placeOf, tidyItem } from "./operations.ts";
import { SECTIONS } from "./spec.ts";
import { withSection } from "./state.ts";
import { type Json, only, same, unique } from "./text.ts";

export interface Base {
  version: number;
  state: Json;
}

/** How much of the agent's work is in the draft as the agent left it. */
export type Kept = "all" | "some" | "none";

/** A commit that has not been answered. `requestId` is what its version's head would hold. */
export interface Sent {
  requestId: string;
  state: Json;
  note: string;
  kept: Kept;
}

/** The sections in which two tabs changed one place at the same moment. `mine` stands for now. */
export interface Clash {
  id: number;
  base: Json;
  mine: Json;
  theirs: Json;
}

export interface DraftRecord {
  base: Base;
  state: Json;
  note: string;
  /** The places that hold each one's edits. The person's may include `EXPLANATIONS`. */
  edited: { person: string[]; agent: string[] };
  /** The base with the agent's edits alone. */
  proposed?: Json;
  /** Why a place changed. A constraint that changes or leaves needs one. */
  reasons: Record<string, string>;
  attachments: Bytes[];
  /** Set while an agent waits to hear what becomes of the draft. */
  receiptId?: string;
  /** The state that it staged. */
  staged?: Json;
  sent?: Sent[];
  /** A creation that has not been answered: the write's digest, and its nonce in hex. */
  creation?: { digest: string; nonce: string };
  clashes?: Clash[];
  /** New with each change, so that a tab can tell whether another has written. */
  stamp?: number;
}

const EXPLANATIONS = ["note", "reasons"];

export const begun = (base: Base): DraftRecord => ({
  base,
  state: base.state,
  note: "",
  edited: { person: [], agent: [] },
  reasons: {},
  attachments: [],
});

/** Without the rows that someone added and left empty. */
export function tidied(state: Json): Json {
  for (const section of Object.values(SECTIONS)) {
    if (section.shape !== "list" || !state[section.name]) continue;
    const filled = state[section.name]
      .map((item: Json) => tidyItem(section, item))
      .filter((item: Json) =>
        Object.keys(item).some((key) => key !== "id" && !TAGS.includes(key) && key !== "basis")
      )
      .map((item: Json) => ({ ...item, [section.primary]: item[section.primary] ?? "" }));
    state = withSection(state, section.name, filled);
  }
  return state;
}

const placesBetween = (old: Json, fresh: Json) =>
  changesBetween(old, fresh).map(({ section, id }) => placeOf(section, id));

export const proposalOf = ({ proposed, edited, state, base }: DraftRecord) =>
  proposed ?? (edited.agent.length ? state : base.state);

export const hasOwnNote = ({ note, edited }: DraftRecord) =>
  Boolean(note) && edited.person.includes("note");

/** Whether it holds nothing that would be missed. */
export const isSpent = (record: DraftRecord) =>
  same(record.state, record.base.state) && !hasOwnNote(record) && !record.sent?.length &&
  !record.clashes?.length;

export function withEdit(old: DraftRecord, author: "person" | "agent", state: Json): DraftRecord {
  const places = unique([...old.edited[author], ...placesBetween(old.state, state)]);
  const record = { ...old, state, edited: { ...old.edited, [author]: places } };
  if (author === "agent") {
    return remarked({ ...record, proposed: merge(old.state, state, proposalOf(old)).state });
  }
  const person = among(places, [...placesBetween(old.base.state, state), ...EXPLANATIONS]);
  const proposed = old.edited.agent.length ? proposalOf(old) : old.proposed;
  return remarked({ ...record, proposed, edited: { ...old.edited, person } });
}

const among = (
  places: string[],
  others: string[],
) => [...new Set(places).intersection(new Set(others))];

/** Where nothing is left of the agent's work, its mark goes, and what it said about that work. */
function remarked(record: DraftRecord): DraftRecord {
  const { base, state, edited } = record;
  if (!edited.agent.length) return record;
  const undone = merge(proposalOf(record), base.state, state).state;
  const agent = among(edited.agent, placesBetween(state, undone));
  const stays = (place: string) => agent.includes(place) || !edited.agent.includes(place);
  const note = agent.length || hasOwnNote(record) ? record.note : "";
  return { ...record, note, reasons: only(record.reasons, stays), edited: { ...edited, agent } };
}

export function keptOf(record: DraftRecord): Kept {
  const { state, overlaps } = merge(record.base.state, proposalOf(record), record.state);
  if (!overlaps.length && same(state, record.state)) return "all";
  return record.edited.agent.length ? "some" : "none";
}

/** Whose work a commit of it would be. */
export function authorOf({ base, state, edited }: DraftRecord) {
  const changed = [...placesBetween(base.state, tidied(state)), ...EXPLANATIONS];
  if (!among(edited.agent, changed).length) return "person";
  return among(edited.person, changed).length ? "both" : "agent";
}

/** After the person rejected what the agent staged. What was edited since then stays. */
export function withoutStaged({ staged, receiptId: _, ...record }: DraftRecord): DraftRecord {
  const without = (state: Json) => merge(staged!, state, record.base.state).state;
  const note = hasOwnNote(record) ? record.note : "";
  return remarked({
    ...record,
    note,
    state: without(record.state),
    proposed: without(proposalOf(record)),
  });
}

/** Moved onto a later version. */
export function onto(record: DraftRecord, base: Base, choose: Choose): DraftRecord {
  const moved = (state: Json) => merge(record.base.state, state, base.state, choose).state;
  const state = moved(record.state);
  const { person, agent } = record.edited;
  return remarked({
    ...record,
    base,
    state,
    edited: {
      agent,
      person: among(person, [...placesBetween(base.state, state), ...EXPLANATIONS]),
    },
    proposed: record.proposed && moved(record.proposed),
    staged: record.staged && moved(record.staged),
    // Their place in the history is taken.
    sent: [],
  });
}

/** What was edited after `sent` left, as a draft on `base`. */
export function remainder(record: DraftRecord, sent: Pick<Sent, "state" | "note">, base: Base) {
  const { state, attachments, clashes } = record;
  const later = placesBetween(sent.state, state);
  const note = record.note === sent.note ? "" : record.note;
  const edited = {
    person: among(record.edited.person, note ? [...later, "note"] : later),
    agent: among(record.edited.agent, later),
  };
  const reasons = only(record.reasons, (place) => later.includes(place));
  return { base, state, note, edited, reasons, attachments, clashes };
}

/** One tab's record, `mine`, with what others have stored since it last looked and found `common`. */
export function reconciled(
  common: DraftRecord | null,
  mine: DraftRecord | null,
  theirs: DraftRecord | null,
): DraftRecord | null {
  if (theirs?.stamp === common?.stamp) return mine;
  // An edit outweighs an erasure at the same moment.
  if (!mine || mine.stamp === common?.stamp || mine.stamp === theirs?.stamp) return theirs;
  return theirs ? { ...combined(common, mine, theirs), stamp: Math.random() } : mine;
}

/** What two tabs made of `common` at the same moment. */
function combined(common: DraftRecord | null, mine: DraftRecord, theirs: DraftRecord) {
  const [older, newer] = [mine, theirs].sort((a, b) => a.base.version - b.base.version);
  const old = common ?? begun(older.base);
  const { state, overlaps } = merge(old.state, mine.state, theirs.state);
  const part = (each: DraftRecord) =>
    only(each.state, (name) => overlaps.some(({ section }) => section === name));
  const clash = { id: Math.random(), base: part(old), mine: part(mine), theirs: part(theirs) };
  const text = (of: (record: DraftRecord) => string) => bothOf(of(old), of(mine), of(theirs));
  const reasons = Object.keys({ ...mine.reasons, ...theirs.reasons })
    .map((place) => [place, text((each) => each.reasons[place] ?? "")]);
  const both = (who: "person" | "agent") => unique([...mine.edited[who], ...theirs.edited[who]]);
  const listed = <T>(of: (record: DraftRecord) => T[] | undefined) =>
    joined(of(old) ?? [], of(mine) ?? [], of(theirs) ?? []);
  const proposals = [old, mine, theirs].map(proposalOf) as [Json, Json, Json];
  return {
    ...mine.receiptId === old.receiptId ? theirs : mine,
    base: newer.base,
    state,
    note: text((each) => each.note),
    edited: { person: both("person"), agent: both("agent") },
    proposed: (mine.proposed ?? theirs.proposed) && merge(...proposals).state,
    reasons: Object.fromEntries(reasons),
    attachments: [...theirs.attachments, ...mine.attachments.slice(old.attachments.length)],
    sent: listed((each) => each.sent),
    clashes: [...listed((each) => each.clashes), ...overlaps.length ? [clash] : []],
  };
}

/** Two versions of a short text, with all that either typed. */
function bothOf(base: string, mine: string, theirs: string): string {
  const all: Choose = (overlap) => overlap.mine === undefined ? "theirs" : "both";
  return merge({ summary: base }, { summary: mine }, { summary: theirs }, all).state.summary ?? "";
}

/** What either side added, less what either removed. */
function joined<T>(base: T[], mine: T[], theirs: T[]): T[] {
  const has = (list: T[], item: T) => list.some((each) => same(each, item));
  return [
    ...theirs.filter((item) => has(mine, item) || !has(base, item)),
    ...mine.filter((item) => !has(theirs, item) && !has(base, item)),
  ];
}

/** After the person has said what stands in a clash. Later edits stay, unless that overrides them. */
export function withoutClash(
  record: DraftRecord,
  { id, base, mine, theirs }: Clash,
  choose: Choose,
) {
  const [standing, chosen] = [merge(base, mine, theirs), merge(base, mine, theirs, choose)];
  const { state } = merge(standing.state, chosen.state, record.state);
  const clashes = record.clashes!.filter((each) => each.id !== id);
  return withEdit({ ...record, clashes }, "person", state);
}
