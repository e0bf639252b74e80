/** The tools that work on the draft beside the person, without undoing what the person types. */

import { STRIDE, UNTRUSTED } from "spec/constants/page.ts";
import { type Draft, newDraft, tidied } from "../client/draft.ts";
import { held, newReceiptId, pending, type Receipt, record, submit } from "../client/gate.ts";
import { byId } from "../core/diff.ts";
import { mergeText } from "../core/merge.ts";
import { applyOperations, placeOf } from "../core/operations.ts";
import { Refusal } from "../core/refusal.ts";
import { OPERATIONS, SECTIONS } from "../core/spec.ts";
import { withSection } from "../core/state.ts";
import { type Json, same, unique } from "../core/text.ts";
import { openWorkspace } from "../ui/opening.ts";
import { composed } from "../ui/text-box.tsx";
import { invalidOffset, paged, requireOpen } from "./pages.ts";

interface View {
  /** The sections as the agent last read or wrote them. */
  seen: Json;
  /** The draft as it was at the first page, so that typing cannot shift the later ones. */
  reading?: { number: number; state: Json };
}

const views = new WeakMap<Draft, View>();

async function openDraft() {
  const workspace = await openWorkspace() && await requireOpen();
  const draft = workspace?.draft ?? newDraft;
  await draft.loaded;
  await draft.load();
  if (!views.has(draft)) views.set(draft, { seen: {} });
  return { workspace, draft, view: views.get(draft)! };
}

function statusOf(draft: Draft): Json {
  const { base, edited } = draft.record.value ?? { base: draft.latest.value };
  return {
    baseVersion: base.version,
    currentVersion: draft.latest.value.version,
    changed: unique(draft.changes.value.map((change) => change.section)),
    personEdited: Boolean(edited?.person.length),
    conflict: draft.behind.value,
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
  for (const name of given.sections?.length ? given.sections : Object.keys(SECTIONS)) {
    if (!page.remaining?.includes(name)) view.seen[name] = state[name];
  }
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
  for (const name of unique([...applied.touched.keys()].map((place) => place.split("/")[0]))) {
    const section = SECTIONS[name];
    const own = applied.operations.filter((each) => sectionOf(each) === name);
    const untouched = !personal.some((place) => place.startsWith(placeOf(name)));
    const source = untouched ? now : name in view.seen ? view.seen : base.state;
    const seen = withSection({}, name, source[name]);
    const meant = appliedOrNull(seen, own);
    if (section.shape !== "text") {
      const [before, after] = [seen, tidied(now)].map((each) => byId(section, each));
      const unseen = (each: Json) =>
        personal.includes(placeOf(name, each.value)) &&
        overwrites(each, section.primary, before.get(each.value), after.get(each.value));
      if (own.some(unseen)) throw draftChanged(name);
    } else if (seen[name] !== now[name] && own.some(({ op }) => OPERATIONS[op].verb === "set")) {
      const merged = meant && mergeText(seen[name] ?? "", now[name] ?? "", meant[name] ?? "");
      if (merged === null) throw draftChanged(name);
      state = withSection(state, name, merged);
    }
    written[name] = (meant ?? seen)[name];
  }
  if (draft.record.value && same(state, base.state) && (personal.length || draft.behind.value)) {
    throw new Refusal(
      "human_only",
      "Nothing was changed: this would discard a draft that holds the person's edits or a " +
        "conflict. Ask the person to discard it in the page.",
    );
  }
  Object.assign(view.seen, written);
  const why = Object.fromEntries([...applied.touched].filter(([, reason]) => reason));
  await draft.edit("agent", state, { reasons: { ...reasons, ...why } });
  return { status: "updated", ...statusOf(draft) };
}

function sectionOf({ op, section }: Json): string {
  return section ?? OPERATIONS[op].section;
}

function appliedOrNull(state: Json, operations: Json[]): Json | null {
  try {
    return applyOperations(state, operations, true).state;
  } catch {
    return null;
  }
}

/** Whether an operation would replace something in an item that differs from what was `seen`. */
function overwrites(operation: Json, primary: string, seen: unknown, now: unknown): boolean {
  const { verb } = OPERATIONS[operation.op];
  if (verb !== "update") return verb !== "add" && !same(seen, now);
  return Object.keys(operation).map((key) => key === "text" ? primary : key)
    .some((key) => !same((seen as Json)?.[key], (now as Json)?.[key]));
}

function draftChanged(name: string): Refusal {
  return new Refusal(
    "draft_changed",
    `Nothing was changed: this would overwrite what the person typed in ${name} since you read ` +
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
  const { base, state, edited, receiptId } = draft.record.value!;
  if (draft.behind.value) {
    const currentVersion = draft.latest.value.version;
    throw new Refusal(
      "stale_base",
      `Nothing was written: the draft began from version ${base.version}, and the handoff is ` +
        `now at ${currentVersion}. Ask the person to resolve the conflict in the page.`,
      { currentVersion },
    );
  }
  const receipt = edited.person.length
    ? await record(
      // Staging twice before the person commits is one request, with one receipt. A write at the
      // gate is another request: approving it would not save the person's edits.
      receiptId && !await held.get(receiptId) ? receiptId : await newReceiptId(),
      pending("press Commit in the page, because the draft holds their own edits"),
    )
    : await submit(await draft.asWrite(note));
  await draft.staged(receipt, state, note);
  await workspace?.catchUp();
  return receipt;
}
