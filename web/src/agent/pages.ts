/** What the tools that read share: the open handoff, and a page of its state. */

import { STRIDE } from "spec/constants/page.ts";
import type { Workspace } from "../client/workspace.ts";
import { jsonSize, pageState } from "../core/paging.ts";
import { Refusal } from "../core/refusal.ts";
import { PAGE_CHARS, SECTIONS } from "../core/spec.ts";
import type { Json } from "../core/text.ts";
import { openWorkspace } from "../ui/opening.ts";

// What a page's last fields take: nextOffset, remaining and their message.
export const FOOTER_CHARS = 300;

export async function requireOpen(): Promise<Workspace> {
  const workspace = await openWorkspace();
  if (workspace?.broken.value) throw workspace.broken.value;
  if (workspace) return workspace;
  throw new Refusal(
    "no_handoff",
    "No handoff is open in this page. Open its link here, or create one with stage_handoff.",
  );
}

export const invalidOffset = () =>
  new Refusal(
    "invalid_offset",
    "That offset is not from a page of this version. Pass the last nextOffset exactly as it was " +
      "given, or omit offset to start again.",
  );

/** `header`, then as much of `state` as fits, then how to get the rest from `tool`. */
export function paged(tool: string, header: Json, state: Json, version: number, given: Json): Json {
  const names = given.sections?.length ? given.sections : Object.keys(SECTIONS);
  const room = Math.max((given.maxChars ?? PAGE_CHARS) - jsonSize(header) - FOOTER_CHARS, 300);
  const page = pageState(state, names, (given.offset ?? 0) % STRIDE, room);
  if (page.next === null) return { ...header, ...page.sections };
  const nextOffset = version * STRIDE + page.next;
  const message = `More remains. Call ${tool} again with offset ${nextOffset}` +
    `${given.sections?.length ? " and the same sections" : ""}; maxChars asks for longer pages.` +
    (page.remaining.includes("constraints") ? " Read all the constraints before you act." : "");
  const cut = page.cut ? { cut: page.cut } : {};
  return { ...header, ...page.sections, ...cut, nextOffset, remaining: page.remaining, message };
}
