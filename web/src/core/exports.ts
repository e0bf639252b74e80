/** Exports: plain JSON files that hold a handoff. */

import { EXPORT_FORMAT, EXPORT_VERSION } from "spec/constants/page.ts";
import { type Bytes, toBase64 } from "./bytes.ts";
import type { Json } from "./text.ts";

export function makeExport(versions: Json[], attachments: Map<string, Bytes>): Json {
  return {
    format: EXPORT_FORMAT,
    formatVersion: EXPORT_VERSION,
    versions,
    attachments: Object.fromEntries([...attachments].map(([key, data]) => [key, toBase64(data)])),
  };
}
