/** The write that commits a draft, and what an agent that staged it is told. */

import { revision } from "../core/diff.ts";
import { type DraftRecord, type Kept, tidied } from "../core/drafts.ts";
import { placeOf } from "../core/operations.ts";
import { OPERATIONS, SECTIONS } from "../core/spec.ts";
import type { Json } from "../core/text.ts";
import { readSettings } from "./device.ts";
import { REJECTED, type Write } from "./gate.ts";

/** The id of the draft that is not yet a handoff. */
export const NEW = "new";

export async function writeFor(id: string, record: DraftRecord, note: string): Promise<Write> {
  const { base, reasons, attachments } = record;
  const state = tidied(record.state);
  if (id === NEW) {
    const { retentionDays } = await readSettings();
    // The form has only known fields, so any others came with an import.
    return { kind: "create", state, carried: true, retentionDays, note, attachments };
  }
  const revised = revision(base.state, state);
  const operations = revised.operations.map((operation) => {
    const { verb, section } = OPERATIONS[operation.op];
    const item = SECTIONS[section].shape === "text"
      ? ""
      : operation[verb === "add" ? "id" : "value"];
    const why = reasons[placeOf(section, item)]?.trim();
    // An option that is ruled out has a `reason` of its own.
    return why
      ? { ...operation, [section === "ruledOut" ? "rationale" : "reason"]: why }
      : operation;
  });
  const baseVersion = base.version;
  return { kind: "contribute", id, baseVersion, note, ...revised, operations, attachments };
}

const withdrawn = (why: string) => ({ status: "none", message: `${why} Nothing was saved.` });
export const WITHDRAWN = withdrawn(
  "The draft was staged again or undone, which withdrew this write.",
);
export const OVERTAKEN = withdrawn(
  "Someone else has made the same changes, which withdrew this write.",
);

/** What the agent that staged a draft is told of the person's commit. */
export function told(result: Json, kept: Kept): Json {
  const { version, warnings = [] } = result;
  if (kept === "all") return result;
  if (kept === "none") {
    const message =
      `The person took your edits out, and committed version ${version} without them.`;
    return { ...REJECTED, message: `${message} Ask them what to change.` };
  }
  const warning = `The person changed or removed some of your edits. Read version ${version}.`;
  return { ...result, warnings: [...warnings, warning] };
}
