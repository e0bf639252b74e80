/** Every write passes here. With the gate on, an agent's waits for the person. */

import { MAX_HELD } from "spec/constants/page.ts";
import { type Bytes, random, sha256Hex } from "../core/bytes.ts";
import type { Actor } from "../core/entry.ts";
import type { Answers } from "../core/merge.ts";
import { maybeDone, Refusal, refused } from "../core/refusal.ts";
import { type Json, withoutSpaceKeys } from "../core/text.ts";
import { actorFor, type Author, readSettings } from "./device.ts";
import { forgetKeys } from "./keyring.ts";
import { Shelf } from "./storage.ts";
import { warningsOf, warnOf } from "./warnings.ts";
import {
  type Contribute,
  contribute,
  type Create,
  create,
  digestOf,
  type Kind,
  type Preview,
} from "./writes.ts";

const KEPT_RECEIPTS = 500;

export type Write = Create | Contribute;

// A held write is stored under its kind, so a kind keeps its name and its fields' names.
const KINDS = { create, contribute };

// An approved write that fails for one of these can succeed later, so it stays held. One that is
// out of date needs the person to say what stands.
const PASSING = [
  "stale_base",
  "unreachable",
  "unavailable",
  "rate_limited",
  "unauthorized",
  "busy",
];

/** A write that waits for the person. */
export interface Held {
  receiptId: string;
  write: Write;
  nonce: Bytes;
  preview: Preview;
  warnings: string[];
  time: number;
  /** It was approved, and may have reached the relay. */
  tried?: boolean;
}

/** What became of an agent's write. `id` is the log that was written, if one was. */
export interface Receipt {
  receiptId: string;
  result: Json;
  id?: string;
  time: number;
}

export const held = new Shelf<Held>("held");
export const receipts = new Shelf<Receipt>("receipt");
/** Once its handoff is forgotten, an attempt has its receipt's id in place of the nonce. */
const attempts = new Shelf<{ digest: string; nonce: Bytes | string; time: number }>("attempt");

const receiptOf = async (nonce: Bytes | string) =>
  receipts.get(typeof nonce === "string" ? nonce : await newReceiptId(nonce));

const kindOf = (write: Write) => KINDS[write.kind] as Kind<Write>;

export const newReceiptId = async (nonce = random(32)) =>
  "r" + (await sha256Hex(nonce)).slice(0, 11);

export async function perform(write: Write, author: Author | "both", nonce = random(32)) {
  const actor = await (author === "both" ? personWithAgent() : actorFor(author));
  const done = await kindOf(write).perform(withoutSpaceKeys(write), actor, nonce);
  return { ...done, result: withWarnings(done.result, await warnOf(textsOf(write))) };
}

/** The person signs, but does not claim to have written all of it by hand. */
async function personWithAgent(): Promise<Actor> {
  const [person, { origin }] = [await actorFor("person"), await actorFor("agent")];
  return { ...person, name: `${person.name} and their agent`, origin };
}

function textsOf(write: Write): Json {
  const texts = write.kind === "create" ? write.state as Json : { operations: write.operations };
  return { ...texts, note: write.note };
}

function withWarnings(result: Json, more: string[]): Json {
  return more.length ? { ...result, warnings: [...result.warnings ?? [], ...more] } : result;
}

/** An agent's write: done at once, or held. A repeat takes up the same attempt. */
export async function submit(write: Write): Promise<Receipt> {
  write = withoutSpaceKeys(write);
  const gated = (await readSettings()).requireApproval;
  let nonce = random(32);
  if (write.requestId || gated) {
    const digest = await digestOf({ ...write, attachments: undefined });
    const attempt = { digest, nonce, time: Date.now() };
    const earlier = await attempts.update(digest, (old) => old ?? attempt);
    const found = await receiptOf(earlier.nonce);
    const { status } = found?.result ?? {};
    if (status === "pending") return await currentReceipt(found!.receiptId) ?? found!;
    if (found && write.requestId && status !== "refused") return found;
    if (found || typeof earlier.nonce === "string") await attempts.put(digest, attempt);
    else nonce = earlier.nonce;
  }
  const receiptId = await newReceiptId(nonce);
  if (!gated) {
    const { result, id } = await perform(write, "agent", nonce);
    return record(receiptId, result, id);
  }
  if ((await held.ids()).length >= MAX_HELD) {
    throw new Refusal(
      "too_many_held",
      `${MAX_HELD} writes already wait. Ask the person to approve or reject them in the page.`,
    );
  }
  const preview = await kindOf(write).preview(write);
  const warnings = await warningsOf(textsOf(write));
  await held.put(receiptId, { receiptId, write, nonce, preview, warnings, time: Date.now() });
  return record(receiptId, withWarnings(pending("approve this in the page"), warnings));
}

/** Erases a handoff's key, and the nonce that it came from. */
export async function forget(id: string): Promise<void> {
  for (const attempt of await attempts.all()) {
    const receipt = await receiptOf(attempt.nonce);
    if (receipt?.id !== id) continue;
    await attempts.put(attempt.digest, { ...attempt, nonce: receipt.receiptId });
  }
  // Last, so that it leaves the list only once nothing else gives its key.
  await forgetKeys(id);
}

export function pending(what: string): Json {
  return {
    status: "pending",
    message: `Nothing is saved yet: the person has to ${what}. Ask them to, then call ` +
      "get_handoff_receipt. Do not stage it again.",
  };
}

export const REJECTED = {
  status: "rejected",
  message: "The person rejected this write; nothing was saved. Ask them what to change.",
};

const UNCONFIRMED = {
  status: "pending",
  message: "It was approved and may be done, but the relay has not confirmed that. Ask the " +
    "person to approve it again, then call get_handoff_receipt. Do not stage it again.",
};
const REJECTED_LATE = {
  status: "rejected",
  message: "This write was dropped after a try that may have done it. Check that.",
  maybeDone: true,
};

/** A person approves its changes, so they stand on whatever others have written meanwhile. */
const approved = (write: Write, answers: Answers): Write =>
  write.kind === "contribute" ? { ...write, rebase: true, answers } : write;

/** What approving a write would do now. */
export const previewNow = ({ write }: Held, answers: Answers): Promise<Preview> =>
  kindOf(write).preview(approved(write, answers));

/** Carries out the person's answer. A write that is already settled stays as it is. */
export function decide(receiptId: string, verdict: "approve" | "reject", answers: Answers = []) {
  // Two tabs can show the same write.
  return inTurn(receiptId, () => decided(receiptId, verdict, answers));
}

/** Waits for an approved write that is under way, and says so if its outcome stays unknown. */
export async function currentReceipt(receiptId: string) {
  const known = await receipts.get(receiptId);
  if (known?.result.status !== "pending") return known;
  return inTurn(receiptId, async () => {
    const [found, waiting] = [await receipts.get(receiptId), await held.get(receiptId)];
    const unsure = waiting?.tried && found?.result.status === "pending";
    return unsure ? { ...found, result: { ...found.result, ...UNCONFIRMED } } : found;
  });
}

function inTurn(receiptId: string, run: () => Promise<Receipt | undefined>) {
  return navigator.locks.request(receiptId, run).catch((error) => {
    // Where storage is blocked so are locks, and there no other tab knows of the write.
    if (error.name === "SecurityError") return run();
    throw error;
  });
}

async function decided(receiptId: string, verdict: string, answers: Answers) {
  const waiting = await held.get(receiptId);
  if (!waiting) return receipts.get(receiptId);
  if (verdict === "reject") return settle(receiptId, REJECTED);
  const note = (tried?: boolean) => held.update(receiptId, (old) => old && { ...old, tried });
  try {
    await note(true);
    const { result, id } = await perform(approved(waiting.write, answers), "agent", waiting.nonce);
    return await settle(receiptId, result, id);
  } catch (error) {
    if (error instanceof Refusal && !refused(error, ...PASSING)) {
      await settle(receiptId, ((waiting.tried ? maybeDone(error) : error) as Refusal).asResult());
    } else if (error instanceof Refusal && !error.details.maybeDone) await note(waiting.tried);
    throw error;
  }
}

export async function settle(receiptId: string, result: Json, id?: string): Promise<Receipt> {
  const isLate = result.status === "rejected" && (await held.get(receiptId))?.tried;
  const receipt = await record(receiptId, isLate ? REJECTED_LATE : result, id);
  await held.put(receiptId, undefined);
  return receipt;
}

export async function record(receiptId: string, result: Json, id?: string): Promise<Receipt> {
  const receipt = { receiptId, result: { ...result, receiptId }, id, time: Date.now() };
  await receipts.put(receiptId, receipt);
  await Promise.all([receipts.trim(KEPT_RECEIPTS), attempts.trim(KEPT_RECEIPTS)]);
  return receipt;
}
