/** What was said and done in a handoff's sessions. docs/protocol/conversation.md gives the format. */

import { FORMAT_VERSION, SPEAKERS } from "spec/constants/reading.ts";
import { newerFormat } from "./entry.ts";
import { agentsOf, hopLabel } from "./hops.ts";
import { first, strip, wordsOf } from "./strings.ts";
import { decodeJson, isObject, type Json, only, same } from "./text.ts";

/** An entry's fields, as they are when a line leaves them out. */
export const BLANK = {
  hop: 0,
  kind: "",
  text: "",
  number: 0,
  source: "",
  action: "",
  outcome: "",
  output: "",
  files: [] as string[],
  names: [] as string[],
  mentions: [] as string[],
  removed: [] as string[],
};

/** One thing that was said or done. */
export type Said = typeof BLANK;

/** Any editor can attach anything, so a line that is no entry becomes a gap. */
export function decodeConversation(parts: Uint8Array[]): Said[] {
  const entries: Said[] = [];
  for (const data of parts) {
    const [header, ...lines] = Array.from(linesIn(data), parsed);
    const hasHeader = typeof header?.format === "string" && Number.isInteger(header.formatVersion);
    if (hasHeader && header.formatVersion > FORMAT_VERSION) {
      throw newerFormat(`This handoff's conversation is in format ${header.formatVersion}`);
    }
    for (const fields of hasHeader ? lines : [null]) {
      const last = entries.at(-1);
      const gap = { ...BLANK, hop: last?.hop ?? 1, kind: "gap", text: "Some of it is unreadable." };
      const entry = fields && entryOf(fields);
      if (entry || !same(last, gap)) entries.push(entry ?? gap);
    }
  }
  return entries;
}

/** The first line, and every later one that is not empty. */
function* linesIn(data: Uint8Array): Generator<Uint8Array> {
  for (let start = 0, end; start < data.length; start = end + 1) {
    end = data.indexOf(10, start);
    if (end < 0) end = data.length;
    if (end > start || !start) yield data.subarray(start, end);
  }
}

function parsed(line: Uint8Array): Json | null {
  try {
    const value = decodeJson(line);
    return isObject(value) ? value : null;
  } catch {
    return null;
  }
}

function entryOf(fields: Json): Said | null {
  const known = only(fields, (key) => Object.hasOwn(BLANK, key));
  const isText = (value: unknown) => typeof value === "string";
  const fits = ([key, value]: [string, unknown]) => {
    const blank = BLANK[key as keyof Said];
    if (Array.isArray(blank)) return Array.isArray(value) && value.every(isText);
    return isText(blank) ? isText(value) : Number.isInteger(value);
  };
  const isSound = "hop" in known && "kind" in known && Object.entries(known).every(fits);
  return isSound ? { ...BLANK, ...known } : null;
}

const WHO = new Map([...Object.entries(SPEAKERS), ["step", "A step"]]);

export function speaker({ kind, source }: Said): string {
  const who = WHO.get(kind) ?? "Something else";
  return source ? `${who} (${first(wordsOf(source).join(" "), 120)})` : who;
}

/** All that an entry says, as plain text. */
export function textOf(entry: Said): string {
  const { kind, action, text, files, outcome, names, removed, mentions, output } = entry;
  if (kind !== "step") return text;
  return [
    [action, text, files.join(", ")].filter(Boolean).join(" ") + (outcome && ` (${outcome})`),
    names.length && `defines ${names.join(", ")}`,
    removed.length && `removes ${removed.join(", ")}`,
    mentions.length && `mentions ${mentions.join(", ")}`,
    output,
  ].filter(Boolean).join("\n");
}

/** All of it as Markdown. Texts are indented, so none can pass for another speaker's. */
export function renderConversation(state: Json, entries: Said[]): string {
  const agents = agentsOf(state);
  const blocks = ["# Conversation", "What the agents say in it are their own claims, not checked."];
  for (const [at, entry] of entries.entries()) {
    if (entry.hop !== entries[at - 1]?.hop) blocks.push(`## From ${hopLabel(entry.hop, agents)}`);
    blocks.push(`- **${speaker(entry)}:** ${strip(textOf(entry)).replaceAll("\n", "\n  ")}`);
  }
  return blocks.join("\n\n") + "\n";
}
