/** Reading an export, ours or Handback's. Apart from exports.ts, so that it loads on demand. */

import { HANDBACK_FORMAT } from "spec/constants/notes.ts";
import { EXPORT_FORMAT, EXPORT_VERSION } from "spec/constants/page.ts";
import { type Bytes, fromBase64 } from "./bytes.ts";
import { newerFormat } from "./entry.ts";
import { Refusal } from "./refusal.ts";
import { isObject, type Json } from "./text.ts";
import { listed, unknownNames } from "./unknown.ts";

/** State that is not yet checked, the bytes of its attachments, and remarks for the user. */
export interface Imported {
  state: unknown;
  attachments?: Bytes[];
  remarks?: string[];
  /** It comes from a handoff, so a newer release's fields in it are kept, not refused. */
  carried?: boolean;
}

/** What to tell someone who imports a file: a slip in an edited export looks the same. */
export function carriedRemarks(state: Json): string[] {
  const names = listed(unknownNames(state));
  return names ? [`Kept as it is, though this Onward does not know it: ${names}.`] : [];
}

/** The state in an export of either kind. Any other JSON is taken as state itself. */
export function importJson(value: unknown): Imported {
  if (!isObject(value) || !("format" in value)) return { state: value };
  if (value.format === HANDBACK_FORMAT) return { state: value.state };
  if (value.format !== EXPORT_FORMAT) {
    throw new Refusal(
      "unknown_format",
      "This file's format is not one that Onward reads. It takes handoff state as JSON, " +
        `${EXPORT_FORMAT}, ${HANDBACK_FORMAT} or a Markdown note.`,
    );
  }
  if (value.formatVersion > EXPORT_VERSION) {
    throw newerFormat(`This export is in format ${value.formatVersion}`);
  }
  try {
    const latest = (value.versions as Json[]).reduce((a, b) => b.version > a.version ? b : a);
    const remark = `The new handoff starts from version ${latest.version} of the export. ` +
      "To move a handoff with its history, use `onward pack`.";
    return {
      state: latest.state,
      attachments: Object.values<string>(value.attachments ?? {}).map(fromBase64),
      remarks: [...value.versions.length > 1 ? [remark] : [], ...carriedRemarks(latest.state)],
      carried: true,
    };
  } catch {
    throw new Refusal("invalid_input", "This export is damaged. Export the handoff again.");
  }
}
