/** The tools that read the open handoff, a page at a time. Loaded on demand. */

import "../ui/loaded.ts";
import { STRIDE, UNTRUSTED } from "spec/constants/page.ts";
import { BEST, BINDING, BRIEFING_PAGE_BYTES, NAME, PAGE_BYTES } from "spec/constants/reading.ts";
import { Contents, signed } from "../client/contents.ts";
import type { Snapshot } from "../client/handoffs.ts";
import type { Workspace } from "../client/workspace.ts";
import { renderConversation } from "../core/conversation.ts";
import { conversationOf } from "../core/conversation-parts.ts";
import { accessOf } from "../core/links.ts";
import { overview, readRequests, stopped } from "../core/overview.ts";
import { jsonSize, largest, pageList } from "../core/paging.ts";
import { Refusal } from "../core/refusal.ts";
import { expiry, versionOf } from "../core/results.ts";
import { PAGE_CHARS } from "../core/spec.ts";
import { excerpt, grouped, isEmpty, type Json, lengthOf, sliceOf } from "../core/text.ts";
import { listed, notShown } from "../core/unknown.ts";
import { fetched } from "../ui/controls.tsx";
import { FOOTER_CHARS, invalidOffset, paged, requireOpen } from "./pages.ts";
import { saw, sectionsRead, viewOf } from "./views.ts";

const SMALLEST_RECORD = 100;
const WAYS = ["budget", "query", "attachment", "sections"];

export async function readHandoff(given: Json): Promise<Json> {
  const workspace = await requireOpen();
  const pagedVersion = Math.floor((given.offset ?? 0) / STRIDE);
  const version = given.version ?? (pagedVersion || undefined);
  if (given.offset && pagedVersion !== version) throw invalidOffset();
  const ways = WAYS.filter((key) => !isEmpty(given[key]));
  if (ways.length > 1 && (given.budget || given.query)) {
    throw new Refusal("invalid_input", `Give only one of these: ${WAYS.join(", ")}.`);
  }
  const snapshot = version
    ? await workspace.guarded((reader) => reader.snapshot(version))
    : await workspace.refresh();
  // However it reads, what comes after this is news to it.
  await viewOf(workspace.draft);
  const contents = new Contents(workspace, snapshot);
  if (given.budget) return briefingPage(contents, given);
  if (given.query) return passages(contents, given);
  if (given.attachment) return attachmentPage(contents, given);
  const page = await statePage(workspace, snapshot, given);
  await saw(workspace.draft, snapshot.state, sectionsRead(given, page));
  return page;
}

async function statePage(workspace: Workspace, snapshot: Snapshot, given: Json): Promise<Json> {
  const { entry, state, checked: [first, last] } = snapshot;
  const { length, expiresAt } = workspace.reader.log.info;
  const header = {
    notice: UNTRUSTED,
    version: entry.seq,
    currentVersion: length,
    seal: entry.seal,
    access: accessOf(workspace.keys),
  };
  if (given.offset) return paged("read_handoff", header, state, entry.seq, given);
  const about = {
    written: brief(await versionOf(entry), 300),
    expiresAt: expiry(expiresAt),
    checked: `version ${entry.seq}'s content and signatures` +
      (first < last ? `, and the chain from ${first} to ${last}` : ""),
  };
  const all = !given.sections?.length;
  const requests = (all || given.sections.includes("requests")) && state.requests?.length;
  const note = [
    notShown(state),
    requests && `${BINDING} ${await signed([entry])}`,
    conversationOf(state).length &&
    "With budget you also get what the agent learned, and query searches it all.",
  ];
  const said = (paging?: string) =>
    [requests && readRequests(requests), paging, ...note].filter(Boolean).join(" ");
  const page = (more: Json) => {
    const lead = { ...header, ...about, ...more, ...said() && { message: said() } };
    return paged("read_handoff", lead, state, entry.seq, given);
  };
  let result = page({});
  // The overview takes room, which can push more to the next page.
  for (let round = 0; all && round < 2; round++) {
    const ahead = overviewOf(state, result.remaining ?? [], given.maxChars ?? PAGE_CHARS);
    if (!isEmpty(ahead)) result = page({ overview: ahead });
  }
  return result.nextOffset ? { ...result, message: said(result.message) } : result;
}

function overviewOf(state: Json, remaining: string[], chars: number): Json {
  const hasStop = remaining.includes("stop");
  const budget = Math.floor(chars / (hasStop ? 4 : 3));
  return {
    ...hasStop && { stopped: stopped(state, budget) },
    ...remaining.includes("requests") && overview(state, budget),
  };
}

/** Whoever gives a budget has asked for that much, so these pages are as long as Python's. */
async function briefingPage(contents: Contents, given: Json): Promise<Json> {
  const { budget, offset = 0, maxChars } = given;
  const { briefingOf } = await fetched(import("./briefing.ts"));
  const [whole, position] = [await briefingOf(contents, budget), offset % STRIDE];
  const { version, workspace } = contents;
  const header = { version, currentVersion: workspace.reader.log.info.length };
  const room = maxChars ? maxChars - FOOTER_CHARS : BRIEFING_PAGE_BYTES - jsonSize(header);
  const briefing = pageText(whole, position, room);
  const end = position + lengthOf(briefing);
  if (end >= lengthOf(whole)) return { ...header, briefing };
  const nextOffset = version * STRIDE + end;
  const message = `${grouped(lengthOf(whole) - end)} characters remain. Before you act, call ` +
    `read_handoff again with offset ${nextOffset} and the same budget.`;
  return { ...header, briefing, nextOffset, message };
}

async function passages(contents: Contents, { query, maxChars = PAGE_BYTES }: Json) {
  const { found, skipped } = await contents.find(query);
  const best = pageList(found.slice(0, BEST).map(({ where, text }) => ({ where, text })), maxChars);
  const said = found.length
    ? `The best ${best.length} of ${grouped(found.length)} matching passages.`
    : "Nothing matches. Try other words, or a part of one.";
  const message = skipped.length ? `${said} Not searched: ${listed(skipped)}.` : said;
  return { notice: UNTRUSTED, version: contents.version, passages: best, message };
}

async function attachmentText(contents: Contents, name: string): Promise<string> {
  const { state, version } = contents;
  const items: Json[] = state.attachments ?? [];
  const item = items.find((each) => [each.name, each.id].includes(name.trim()));
  if (item) return new TextDecoder().decode(await contents.bytes(item));
  if (name.trim() === NAME && conversationOf(state).length) {
    return renderConversation(state, await contents.conversation());
  }
  throw new Refusal(
    "unknown_attachment",
    `Version ${version} has no attachment “${excerpt(name)}”. Ask for one that is listed.`,
    { attachments: items.slice(0, 20).map(({ name }) => excerpt(name)) },
  );
}

async function attachmentPage(contents: Contents, given: Json) {
  const { attachment, offset = 0, maxChars = PAGE_CHARS } = given;
  const { version } = contents;
  const whole = await attachmentText(contents, attachment);
  const [position, room] = [offset % STRIDE, Math.max(maxChars - FOOTER_CHARS, 300)];
  const text = pageText(whole, position, room);
  const result = { notice: UNTRUSTED, version, attachment, text };
  const remain = lengthOf(whole) - position - lengthOf(text);
  if (remain <= 0) return result;
  const nextOffset = version * STRIDE + position + lengthOf(text);
  const message = `${grouped(remain)} characters remain. Call read_handoff again with offset ` +
    `${nextOffset} and the same attachment; maxChars asks for longer pages.`;
  return { ...result, nextOffset, message };
}

/** From `position`, what fits in `budget` bytes of JSON: whole lines, unless one is too long. */
function pageText(text: string, position: number, budget: number): string {
  const rest = sliceOf(text, position, budget);
  const fits = (end: number) => jsonSize(sliceOf(rest, 0, end)) <= budget;
  const page = sliceOf(rest, 0, largest(1, budget, fits));
  const lines = page.slice(0, page.lastIndexOf("\n") + 1);
  const isCut = position + lengthOf(page) < lengthOf(text);
  return isCut && 2 * lengthOf(lines) > lengthOf(page) ? lines : page;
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
