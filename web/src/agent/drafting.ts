/** The tools that work on the draft beside the person, without undoing what the person types. */

import { STRIDE, UNTRUSTED } from "spec/constants/page.ts";
import { type Draft, newDraft, tidied } from "../client/draft.ts";
import { composed } from "../client/composing.ts";
import { held, newReceiptId, pending, type Receipt, record } from "../client/gate.ts";
import { merge } from "../core/merge.ts";
import { applyOperations } from "../core/operations.ts";
import { sectionOf } from "../core/rebasing.ts";
import { Refusal } from "../core/refusal.ts";
import { OPERATIONS } from "../core/spec.ts";
import { withSection } from "../core/state.ts";
import { type Json, same, unique } from "../core/text.ts";
import { openWorkspace } from "../ui/opening.ts";
import { invalidOffset, paged, requireOpen } from "./pages.ts";
import { knows, sectionsRead, viewOf } from "./views.ts";

// These overwrite nothing that they do not quote, so they need no fresh read.
const HARMLESS = ["add", "append", "replace"];

async function openDraft() {
  const workspace = await openWorkspace() && await requireOpen();
  const draft = workspace?.draft ?? newDraft;
  await draft.loaded;
  await draft.load();
  return { workspace, draft, view: await viewOf(draft) };
}

function statusOf(draft: Draft): Json {
  const { base, edited } = draft.record.value ?? { base: draft.latest.value };
  return {
    baseVersion: base.version,
    currentVersion: draft.latest.value.version,
    changed: unique(draft.changes.value.map((change) => change.section)),
    personEdited: Boolean(edited?.person.length),
    conflict: draft.blocked.value,
  };
}

export async function getDraft(given: Json): Promise<Json> {
  const { draft, view } = await openDraft();
  if (!given.offset) {
    view.reading = { number: (view.reading?.number ?? 0) + 1, state: tidied(draft.state.value) };
  } else if (Math.floor(given.offset / STRIDE) !== view.reading?.number) throw invalidOffset();
  const { number, state } = view.reading;
  const header = { notice: UNTRUSTED, ...statusOf(draft) };
  const page = paged("get_working_draft", header, state, number, given);
  await knows(draft, state, sectionsRead(given, page));
  return page;
}

export async function updateDraft({ operations }: Json): Promise<Json> {
  const { workspace, draft, view } = await openDraft();
  workspace?.keys.secret("edit");
  await composed();
  // Nothing below waits until the draft is replaced, so no keystroke can come in between.
  const { base = draft.latest.value, edited, reasons } = draft.record.value ?? {};
  const now = draft.state.value;
  const personal = edited?.person ?? [];
  const applied = applyOperations(now, operations, true);
  let { state } = applied;
  const written: Json = {};
  for (const [name, own] of Map.groupBy(applied.operations, sectionOf)) {
    // The form for a new handoff is emptied each time that one is made.
    const emptied = !workspace && !(name in now);
    const seen = withSection({}, name, emptied ? undefined : view.seen[name]);
    const meant = appliedOrNull(seen, own);
    const outdated = !emptied && view.outdated.has(name);
    if (!outdated) written[name] = (meant ?? seen)[name];
    if (own.every(({ op }) => HARMLESS.includes(OPERATIONS[op].verb))) continue;
    const merged = meant && merge(seen, meant, withSection({}, name, now[name]));
    // Setting what it last saw there is no change of its own, yet would undo someone's.
    const undoes = same(meant, seen) && !same(applied.state[name], now[name]);
    if (outdated || !merged || merged.overlaps.length || undoes) throw draftChanged(name);
    state = withSection(state, name, merged.state[name]);
  }
  if (draft.record.value && same(state, base.state) && (personal.length || draft.blocked.value)) {
    throw new Refusal(
      "human_only",
      "Nothing was changed: this would discard a draft that holds the person's edits or a " +
        "conflict. Ask the person to discard it in the page.",
    );
  }
  const why = Object.fromEntries([...applied.touched].filter(([, reason]) => reason));
  await Promise.all([
    draft.edit("agent", state, { reasons: { ...reasons, ...why } }),
    knows(draft, written, Object.keys(written)),
  ]);
  return { status: "updated", ...statusOf(draft) };
}

function appliedOrNull(state: Json, operations: Json[]): Json | null {
  try {
    return applyOperations(state, operations, true).state;
  } catch {
    return null;
  }
}

function draftChanged(name: string): Refusal {
  return new Refusal(
    "draft_changed",
    `Nothing was changed: this would overwrite what someone wrote in ${name} since you read ` +
      "it. Read it again with get_working_draft, or make a smaller edit with replace_text.",
  );
}

export async function stageDraft({ note }: Json): Promise<Receipt> {
  const { workspace, draft } = await openDraft();
  workspace?.keys.secret("edit");
  await workspace?.refresh();
  await draft.load();
  if (!draft.changes.value.length) {
    throw new Refusal("no_change", "The draft changes nothing. Call update_working_draft first.");
  }
  const staged = draft.record.value!;
  const { base, edited, receiptId } = staged;
  if (draft.blocked.value) {
    const currentVersion = draft.latest.value.version;
    const what = draft.behind.value
      ? `the draft began from version ${base.version}, and overlaps version ${currentVersion}`
      : "two tabs changed the same place in the draft";
    throw new Refusal(
      "stale_base",
      `Nothing was written: ${what}. Ask the person to resolve the conflict in the page.`,
      { currentVersion },
    );
  }
  let receipt;
  if (edited.person.length) {
    receipt = await record(
      // Staging twice before the person commits is one request, with one receipt. A write at the
      // gate is another request: approving it would not save the person's edits.
      receiptId && !await held.get(receiptId) ? receiptId : await newReceiptId(),
      pending("press Commit in the page, because the draft holds their own edits"),
    );
    await draft.staged(receipt, staged, note);
  } else receipt = await draft.submit(note);
  await workspace?.catchUp();
  return receipt;
}
