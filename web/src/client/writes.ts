/** The writes to a handoff, as data that can wait. Pass each to the gate's `submit`. */

import { KIND, MAX_VERSIONS, OVERRULED } from "spec/constants/page.ts";
import { type Bytes, sha256Hex, utf8 } from "../core/bytes.ts";
import { type Change, changesBetween } from "../core/diff.ts";
import type { Actor, Entry, Reason } from "../core/entry.ts";
import { Keys } from "../core/keys.ts";
import { isLoopback } from "../core/links.ts";
import type { Answers } from "../core/merge.ts";
import { type Applied, applyOperations, newState } from "../core/operations.ts";
import { rebased, StaleBase } from "../core/rebasing.ts";
import { Refusal, refused } from "../core/refusal.ts";
import { expiry, withoutEmpty } from "../core/results.ts";
import { checked, invalid } from "../core/schema.ts";
import { STATE_SCHEMA } from "../core/spec.ts";
import { titleOf } from "../core/state.ts";
import { grouped, type Json, unique } from "../core/text.ts";
import { attachmentHashes } from "../core/versions.ts";
import { Reader, type Snapshot } from "./handoffs.ts";
import { keysOf, remember, revoked } from "./keyring.ts";
import { Log, type Written } from "./log.ts";
import { noteEnd } from "./mine.ts";
import { relay } from "./relay.ts";

// Each lost race means that another writer won, so this many writers can rebase at once.
const MAX_RACES = 64;
const KEPT_REVOKED = 200;

export const LOCAL_ONLY = "This link works only on this machine. To reach others, use a relay " +
  "that they can reach too.";

export interface Create {
  kind: "create";
  state: unknown;
  /** The state comes from a handoff or the form, so its unknown fields are no slips. */
  carried?: boolean;
  retentionDays: number;
  note: string;
  attachments?: Bytes[];
  requestId?: string;
}

export interface Contribute {
  kind: "contribute";
  id: string;
  baseVersion: number;
  note: string;
  operations: unknown;
  /** The whole new state, if it has unknown data that no operation can spell. */
  carried?: Json;
  rebase?: boolean;
  /** What the person chose, on approving it, where others have changed the same places. */
  answers?: Answers;
  attachments?: Bytes[];
  requestId?: string;
}

/** What a person is asked to approve. */
export interface Preview {
  title: string;
  note: string;
  reasons: Reason[];
  changes: Change[];
}

/** `result` holds no key; `id` is the log that was written. */
export interface Outcome {
  id: string;
  result: Json;
}

export interface Kind<Write> {
  /** Refuses what `perform` would refuse. */
  preview(write: Write): Promise<Preview>;
  /** `nonce` is 32 secret random bytes, the same on every attempt at this write. */
  perform(write: Write, actor: Actor, nonce: Bytes): Promise<Outcome>;
}

const ttlOf = (days: number) => days * 86_400 || null;

export const create: Kind<Create> = {
  async preview(write) {
    const { state } = await firstVersion(write);
    const days = write.retentionDays;
    const kept = days ? `for ${days} day${days > 1 ? "s" : ""}` : "until it is revoked";
    const title = `Create a handoff, kept ${kept}`;
    return { title, note: write.note, reasons: [], changes: changesBetween({}, state) };
  },

  async perform(write, actor, nonce) {
    const { state, parts } = await firstVersion(write);
    const log = new Log(relay, await Keys.from("owner", nonce));
    const head = { kind: KIND, note: write.note, changed: Object.keys(state) };
    const ttl = ttlOf(write.retentionDays);
    const written = await log.create(actor, head, parts, ttl).catch(async (error) => {
      if (!refused(error, "conflict")) throw error;
      // Only this browser had the secret, so it was an earlier attempt whose reply got lost.
      return (await Array.fromAsync(log.walk({ first: 1, last: 1 })))[0].entry;
    });
    const warnings = isLoopback(relay.url) ? [LOCAL_ONLY] : [];
    if (log.info.ttl !== ttl) {
      warnings.push("This relay keeps handoffs for less time than was asked.");
    }
    await rememberWritten(log, written, state);
    return outcome("created", log, written, { warnings });
  },
};

async function firstVersion({ note, state: given, carried, attachments }: Create) {
  checkNote(note);
  const state = newState(given, carried);
  return { state, parts: await partsOf(state, attachments, []) };
}

export const contribute: Kind<Contribute> = {
  async preview(write) {
    const plan = await planned(write, new Reader(await keysOf(write.id)));
    const { note } = write;
    if ("seq" in plan) {
      const title = `Confirm version ${plan.seq}, which an earlier call already wrote`;
      return { title, note, reasons: [], changes: [] };
    }
    const { current: { entry, state }, applied } = plan;
    const title = `Add version ${entry.seq + 1} to “${titleOf(state)}”`;
    return { title, note, reasons: applied.reasons, changes: changesBetween(state, applied.state) };
  },

  async perform(write, actor) {
    const reader = new Reader(await keysOf(write.id));
    for (let race = 0; race < MAX_RACES; race++) {
      const plan = await planned(write, reader);
      if ("seq" in plan) return outcome("committed", reader.log, plan, { duplicate: true });
      const { current: { entry, state }, applied, parts } = plan;
      const head = {
        kind: KIND,
        parent: entry.hash,
        note: write.note,
        requestId: await identityOf(write),
        changed: unique(changesBetween(state, applied.state).map((change) => change.section)),
        reasons: applied.reasons,
      };
      try {
        const written = await reader.log.append(actor, entry.seq + 1, head, parts);
        await rememberWritten(reader.log, written, applied.state);
        return outcome("committed", reader.log, written, { warnings: plan.warnings });
      } catch (error) {
        if (!refused(error, "conflict")) throw await reader.explained(error);
        await new Promise((resolve) => setTimeout(resolve, Math.random() * 10 * race));
      }
    }
    throw new Refusal("busy", "Other writers kept getting there first. Try again in a moment.");
  },
};

/** A hash that does not depend on the order in which a caller spelled its fields. */
export function digestOf(value: unknown): Promise<string> {
  const sorted = (_: string, each: unknown) =>
    each?.constructor === Object
      ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => a < b ? -1 : 1))
      : each;
  return sha256Hex(utf8(JSON.stringify(value, sorted)));
}

/** What the head of its version holds as `requestId`. */
export async function identityOf(
  { baseVersion, note, operations, carried, requestId = "" }: Contribute,
) {
  const fields = [baseVersion, note, operations, requestId];
  return (await digestOf(carried ? [...fields, carried] : fields)).slice(0, 32);
}

interface Plan {
  current: Snapshot;
  applied: Applied;
  parts: Bytes[];
  warnings: string[];
}

/** What to write now, or the version that already is this contribution. */
async function planned(write: Contribute, reader: Reader): Promise<Plan | Entry> {
  reader.keys.secret("edit");
  checkNote(write.note);
  const { operations } = write;
  if (Array.isArray(operations) && !operations.length && !write.carried) {
    throw new Refusal("no_change", "This changes nothing, so no version was written.");
  }
  const current = await reader.snapshot();
  const appliedTo = ({ state }: Snapshot) => {
    const applied = applyOperations(state, operations);
    return { ...applied, state: write.carried ?? applied.state };
  };
  let merged;
  if (write.baseVersion !== current.entry.seq) {
    const base = await reader.snapshot(write.baseVersion);
    const since = await reader.entries(write.baseVersion + 1, current.entry.seq);
    const identity = await identityOf(write);
    const repeated = since.find(({ head }) => head.requestId === identity);
    if (repeated) return repeated;
    const versions = [write.baseVersion, current.entry.seq];
    if (!write.rebase) throw new StaleBase(versions, base.state, current.state);
    merged = rebased(base.state, appliedTo(base), current.state, write.answers);
    const { unanswered } = merged;
    if (unanswered.length) throw new StaleBase(versions, base.state, current.state, unanswered);
  }
  if (current.entry.seq >= MAX_VERSIONS) {
    throw new Refusal(
      "log_full",
      `This handoff has ${grouped(MAX_VERSIONS)} versions, which is the limit. ` +
        "Save its latest state as a new handoff.",
    );
  }
  const applied = merged?.applied ?? appliedTo(current);
  let held = attachmentHashes(current.state);
  if (!attachmentHashes(applied.state).every((hash) => held.includes(hash))) {
    held = (await reader.entries()).flatMap(({ head }) => head.parts.slice(1));
  }
  const parts = await partsOf(applied.state, write.attachments, held);
  return { current, applied, parts, warnings: merged?.overruled.length ? [OVERRULED] : [] };
}

/** The contribution with that identity, if it is among the versions from `first` to `last`. */
export async function findWritten(reader: Reader, requestId: string, first: number, last: Entry) {
  if (first > last.seq) return;
  const entries = first === last.seq ? [last] : await reader.entries(first, last.seq);
  const found = entries.find(({ head }) => head.requestId === requestId);
  return found && outcome("committed", reader.log, found);
}

/** No tool changes retention or revokes, so these two need no gate. */
export async function retain(id: string, days: number) {
  const keys = await keysOf(id);
  const info = await relay.retain(id, await keys.token("owner"), ttlOf(days));
  await remember(keys, { expiresAt: info.expiresAt });
  return info;
}

/** `successor` is the handoff that takes its place. */
export async function revoke(id: string, successor?: string): Promise<void> {
  const keys = await keysOf(id);
  // First, since a tab that has it open learns of the end before this one does.
  await revoked.put(id, { time: Date.now(), successor });
  await revoked.trim(KEPT_REVOKED);
  await relay.delete(id, await keys.token("owner")).catch((error) => {
    // A resend after a lost reply finds the first one's tombstone.
    if (!refused(error, "revoked", "not_found")) throw error;
  });
  await noteEnd(id, successor);
}

function checkNote(note: string): void {
  const properties = { note: STATE_SCHEMA.properties.objective };
  checked({ note }, { properties }, "the version's note");
}

/** The state, then each attachment that it lists and the log does not hold yet. */
async function partsOf(state: Json, attachments: Bytes[] = [], held: string[]): Promise<Bytes[]> {
  const hashes = await Promise.all(attachments.map(sha256Hex));
  const needed = unique(attachmentHashes(state)).filter((hash) => !held.includes(hash));
  const problems = needed.filter((hash) => !hashes.includes(hash))
    .map((hash) => `attachments: no content came with ${hash.slice(0, 12)}…`);
  if (problems.length) throw invalid("the handoff's state", problems);
  return [utf8(JSON.stringify(state)), ...needed.map((hash) => attachments[hashes.indexOf(hash)])];
}

function rememberWritten({ keys, info }: Log, { seq, hash }: Written, state: Json) {
  const { expiresAt, now: time } = info;
  return remember(keys, { version: seq, hash, title: titleOf(state), expiresAt, time });
}

function outcome(status: string, log: Log, { seq, hash }: Written, more: Json = {}): Outcome {
  const facts = { version: seq, seal: hash.slice(0, 8), expiresAt: expiry(log.info.expiresAt) };
  return { id: log.keys.id, result: { status, access: "edit", ...facts, ...withoutEmpty(more) } };
}
