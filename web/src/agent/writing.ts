/** The tools that write handoffs, their receipts, and the settings that govern them. */

import { changeSettings, readSettings } from "../client/device.ts";
import { NEW } from "../client/draft.ts";
import { currentReceipt, type Receipt, submit } from "../client/gate.ts";
import { keysOf } from "../client/keyring.ts";
import { relay } from "../client/relay.ts";
import { Shelf } from "../client/storage.ts";
import { urlOf } from "../core/links.ts";
import { Refusal } from "../core/refusal.ts";
import type { Json } from "../core/text.ts";
import { opening, show } from "../ui/opening.ts";
import { requireOpen } from "./pages.ts";
import { saw, viewOf } from "./views.ts";

/** For each screen, the receipt of the last write staged there. */
const lastStaged = new Shelf<string>("last");
/** The same for this tab alone. A new tab on the home screen is not told an old handoff's link. */
const stagedHere = new Set<string>();

const screen = () => opening.value?.id ?? NEW;

/** Runs a write so that its receipt is this screen's last, and no older one passes for it. */
export async function staging(write: () => Promise<Json>): Promise<Json> {
  const from = screen();
  await lastStaged.put(from, undefined);
  const receipt = await write() as Receipt;
  stagedHere.add(receipt.receiptId);
  await lastStaged.put(from, receipt.receiptId);
  await arrive(receipt);
  return withUrl(receipt);
}

/** After a handoff is created, the page is that handoff's page. */
export async function arrive({ id, receiptId, result }: Receipt): Promise<void> {
  if (result.status !== "created") return;
  await lastStaged.put(id!, receiptId);
  await show(id!);
  // The agent knows what it created without reading it.
  const draft = opening.value?.workspace?.draft;
  if (draft) await viewOf(draft);
}

async function withUrl({ id, result }: Receipt): Promise<Json> {
  if (result.status !== "created") return result;
  return { ...result, url: urlOf({ relay: relay.url, keys: await keysOf(id!) }) };
}

export async function stageHandoff({ retentionDays, requestId, ...state }: Json) {
  retentionDays ??= (await readSettings()).retentionDays;
  return submit({ kind: "create", state, retentionDays, note: "", requestId });
}

export async function stageContribution(
  { baseVersion, note, operations, rebase, requestId }: Json,
) {
  const workspace = await requireOpen();
  const { id } = workspace.keys;
  // The keyring may hold a stronger key than the link that is open.
  workspace.keys.secret("edit");
  const receipt = await workspace.guarded(() =>
    submit({ kind: "contribute", id, baseVersion, note, operations, rebase, requestId })
  );
  await workspace.catchUp();
  const { entry, state } = workspace.latest.value;
  if (receipt.result.version === entry.seq && entry.seq === baseVersion + 1) {
    await saw(workspace.draft, state, entry.head.changed);
  }
  return receipt;
}

export async function getReceipt({ receiptId }: Json): Promise<Json> {
  const asked = receiptId?.trim();
  const found = await currentReceipt(asked || (await lastStaged.get(screen()) ?? ""));
  const open = opening.value?.workspace?.keys;
  const ours = found && (!found.id || asked || stagedHere.has(found.receiptId) ||
    found.id === open?.id && open.allows("edit"));
  if (!ours) {
    const message = asked
      ? "This browser has no write with that receiptId."
      : "Nothing was staged on this page, or the last staging was refused.";
    return { status: "none", message };
  }
  const result = await withUrl(found);
  return result.status === "committed" ? { ...result, status: "created" } : result;
}

export async function handbackSettings(given: Json): Promise<Json> {
  if (given.requireApproval === false) {
    throw new Refusal(
      "human_only",
      "Only the person can turn the gate off. Ask them to use its switch in the page.",
    );
  }
  const before = await readSettings();
  if (
    before.requireApproval && (given.retentionDays ?? before.retentionDays) !== before.retentionDays
  ) {
    throw new Refusal(
      "human_only",
      "Only the person can change a setting while the gate is on. Ask them to do it in the page.",
    );
  }
  await changeSettings(given);
  const { retentionDays, requireApproval } = await readSettings();
  return { status: "ok", settings: { retentionDays, requireApproval } };
}
