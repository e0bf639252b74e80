/** What the keyring keeps of a handoff's latest version, so that a list opens no handoff. */

import { toHex } from "../core/bytes.ts";
import type { Entry } from "../core/entry.ts";
import { excerpt, type Json } from "../core/text.ts";

/** `signer` is the author's public key. */
export interface Outline {
  version: number;
  project: string;
  branch: string;
  agent: string;
  signer: string;
}

// Any editor can put anything in a record.
const textOf = (value: unknown) => typeof value === "string" ? value.slice(0, 300) : "";

export function outlineOf({ hops = [], workspace, stop, capture }: Json, entry: Entry): Outline {
  const last = hops.find(({ id }: Json) => id === stop?.hop) ?? hops.at(-1);
  const remote = textOf(workspace?.remote).replace(/[?#].*/s, "").replace(/\/+$/, "");
  const project = remote.replace(/\.git$/, "").split(/[/\\:@]/).at(-1)!.toLowerCase();
  return {
    version: entry.seq,
    project: excerpt(project, 60),
    branch: excerpt(textOf(workspace?.branch), 60),
    agent: excerpt(textOf(last?.agent) || textOf(capture?.agent) || entry.head.author, 60),
    signer: toHex(entry.authorKey),
  };
}
