/** The tools that read the open handoff, a page at a time. */

import { STRIDE, UNTRUSTED } from "spec/constants/page.ts";
import type { Workspace } from "../client/workspace.ts";
import { accessOf } from "../core/links.ts";
import { overview, readRequests } from "../core/overview.ts";
import { jsonSize, largest, pageList, pageState } from "../core/paging.ts";
import { Refusal } from "../core/refusal.ts";
import { expiry, versionOf } from "../core/results.ts";
import { PAGE_CHARS, SECTIONS } from "../core/spec.ts";
import { excerpt, grouped, type Json, lengthOf, sliceOf } from "../core/text.ts";
import { notShown } from "../core/unknown.ts";
import { openWorkspace } from "../ui/opening.ts";

// What a page's last fields take: nextOffset, remaining and their message.
const FOOTER_CHARS = 300;
const SMALLEST_RECORD = 100;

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

export async function readHandoff(given: Json): Promise<Json> {
  const workspace = await requireOpen();
  const pagedVersion = Math.floor((given.offset ?? 0) / STRIDE);
  const version = given.version ?? (pagedVersion || undefined);
  if (given.offset && pagedVersion !== version) throw invalidOffset();
  const { entry, state, checked: [first, last] } = version
    ? await workspace.guarded((reader) => reader.snapshot(version))
    : await workspace.refresh();
  const { length, expiresAt } = workspace.reader.log.info;
  const header = {
    notice: UNTRUSTED,
    version: entry.seq,
    currentVersion: length,
    seal: entry.seal,
    access: accessOf(workspace.keys),
  };
  const about = pagedVersion ? {} : {
    written: brief(await versionOf(entry), 300),
    expiresAt: expiry(expiresAt),
    checked: `version ${entry.seq}'s content and signatures` +
      (first < last ? `, and the chain from ${first} to ${last}` : ""),
  };
  if (given.attachment) return attachmentPage(workspace, state, entry.seq, given);
  const all = !given.sections?.length;
  const requests = !pagedVersion && (all || given.sections.includes("requests")) &&
    state.requests?.length;
  const message = [requests && readRequests(requests), !pagedVersion && notShown(state)]
    .filter(Boolean).join(" ");
  const page = (more: Json) =>
    paged("read_handoff", { ...header, ...about, ...more }, state, entry.seq, given);
  if (!message) return page({});
  let result = page({ message });
  if (requests && all && result.remaining?.includes("requests")) {
    const budget = Math.floor((given.maxChars ?? PAGE_CHARS) / 3);
    result = page({ message, overview: overview(state, budget) });
  }
  return result.nextOffset ? { ...result, message: `${message} ${result.message}` } : result;
}

async function attachmentPage(workspace: Workspace, state: Json, version: number, given: Json) {
  const { attachment, offset = 0, maxChars = PAGE_CHARS } = given;
  const listed: Json[] = state.attachments ?? [];
  const item = listed.find(({ name, id }) => [name, id].includes(attachment.trim()));
  if (!item) {
    throw new Refusal(
      "unknown_attachment",
      `Version ${version} has no attachment “${excerpt(attachment)}”. Ask for one that is listed.`,
      { attachments: listed.slice(0, 20).map(({ name }) => excerpt(name)) },
    );
  }
  const whole = new TextDecoder().decode(
    await workspace.guarded((reader) => reader.attachment(item.sha256)),
  );
  const [position, room] = [offset % STRIDE, Math.max(maxChars - FOOTER_CHARS, 300)];
  const rest = sliceOf(whole, position, room);
  const text = sliceOf(rest, 0, largest(1, room, (end) => jsonSize(sliceOf(rest, 0, end)) <= room));
  const result = { notice: UNTRUSTED, version, attachment, text };
  const remain = lengthOf(whole) - position - lengthOf(text);
  if (remain <= 0) return result;
  const nextOffset = version * STRIDE + position + lengthOf(text);
  const message = `${grouped(remain)} characters remain. Call read_handoff again with offset ` +
    `${nextOffset} and the same attachment; maxChars asks for longer pages.`;
  return { ...result, nextOffset, message };
}

/** A version's record, shortened if a long note or many reasons would crowd out the page. */
function brief(record: Json, budget: number): Json {
  if (jsonSize(record) <= budget) return record;
  const { author, origin, note = "", changed: _changed, reasons: _reasons, ...rest } = record;
  const short = { author: excerpt(author, 40), origin: excerpt(origin, 40) };
  return { ...rest, ...short, note: excerpt(note, Math.floor(budget / 6)), shortened: true };
}

export async function getHistory(given: Json): Promise<Json> {
  const workspace = await requireOpen();
  const current = (await workspace.refresh()).entry.seq;
  const last = Math.min(given.offset || current, current);
  const budget = (given.maxChars ?? PAGE_CHARS) - 150;
  const first = Math.max(last - Math.ceil(budget / SMALLEST_RECORD), 1);
  const entries = await workspace.guarded((reader) => reader.entries(first, last));
  const records = await Promise.all(entries.reverse().map(versionOf));
  const versions = pageList(records.map((record) => brief(record, budget)), budget);
  const more = last > versions.length ? { nextOffset: last - versions.length } : {};
  return { notice: UNTRUSTED, currentVersion: current, versions, ...more };
}
