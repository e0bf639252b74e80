/**
 * The briefing: any handoff, fitted to a budget by value. This folder follows Python's
 * core/briefing file by file, and spec/vectors/briefing.json holds it to the same text.
 */

import { BRIEFLY_BINDING, CHARS_PER_TOKEN, SECTIONS } from "spec/constants/briefing.ts";
import { BINDING } from "spec/constants/reading.ts";
import type { Said } from "../conversation.ts";
import { first, printable } from "../strings.ts";
import { excerpt, grouped, type Json, lengthOf } from "../text.ts";
import { findings } from "./findings.ts";
import { bullet, fit, type Fitted } from "./fitting.ts";
import { requests } from "./requests.ts";
import { commands, files } from "./work.ts";
import { sections, stop } from "./written.ts";

const OPENINGS = new Map(SECTIONS.map(([name, title]) => [name, `## ${title}`]));

/** Markdown of at most `budget` tokens. `facts` are what the handoff cannot know, and they lead. */
export function briefing(state: Json, entries: Said[], budget: number, facts: string[]): string {
  const room = budget * CHARS_PER_TOKEN;
  const head = headOf(facts, room);
  const offers = [stop, sections, requests, findings, files, commands]
    .flatMap((offered) => [...offered(state, entries)]);
  for (let reserved = 0;;) {
    const fitted = fit(offers, OPENINGS, room - lengthOf(head) - reserved);
    const closing = closingOf(fitted, entries.length > 0, Math.floor(room / 4));
    if (closing.length <= reserved) return first(head + fitted.text + closing, room);
    reserved = closing.length;
  }
}

function headOf(facts: string[], room: number): string {
  let head = `# Briefing\n\n${room >= 1_600 ? BINDING : BRIEFLY_BINDING}\n`;
  for (const [index, fact] of facts.entries()) {
    const line = printable(`${index ? "" : "\n"}${bullet(fact)}\n`);
    if (lengthOf(head + line) > room / 3) break;
    head += line;
  }
  return head;
}

function closingOf(fitted: Fitted, hasTalk: boolean, room: number): string {
  const missing = SECTIONS.flatMap(([name, , noun]) => {
    const count = fitted.missing.filter((section) => section === name).length;
    return count ? [`${noun} (${grouped(count)})`] : [];
  });
  const texts = fitted.shortened.filter((section) => section === "findings").length;
  const others = fitted.shortened.length - texts;
  if (texts) {
    missing.push(`the rest of fetched pages, skills or other long texts (${grouped(texts)})`);
  }
  if (others) missing.push(`parts of other items (${grouped(others)})`);
  if (!missing.length && !hasTalk) return "\nNothing was left out.\n";
  const what = missing.join(", ") || "only routine steps and narration";
  const ways = ["read_handoff with query finds passages", "with no budget it gives every section"];
  if (hasTalk) ways.push('attachment "conversation" is all that was said');
  const urgent = fitted.missing.includes("constraints")
    ? " Read all constraints before you act."
    : "";
  const ending = `\n## Left out\n\nLeft out: ${what}.${urgent} ${ways.join("; ")}.\n`;
  if (ending.length <= room) return ending;
  return `\nLeft out: ${excerpt(what, Math.max(room - 120, 20))}.${urgent} ${ways[0]}.\n`;
}
