/** Exports: plain JSON files that hold a handoff. */

import { type Bytes, toBase64 } from "./bytes.ts";
import type { Json } from "./text.ts";

export const EXPORT_FORMAT = "onward-export";
export const EXPORT_VERSION = 1;

export function makeExport(versions: Json[], attachments: Map<string, Bytes>): Json {
  return {
    format: EXPORT_FORMAT,
    formatVersion: EXPORT_VERSION,
    versions,
    attachments: Object.fromEntries([...attachments].map(([key, data]) => [key, toBase64(data)])),
  };
}
