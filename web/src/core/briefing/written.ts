/** The state's own sections: where it stopped, and whatever somebody wrote. */

import {
  COMPACTED,
  DETAILS,
  DOCUMENT_PASSAGE_CHARS,
  LAST_MESSAGE_CHARS,
  LISTS,
  MESSAGE,
  QUESTION,
  UNFINISHED,
} from "spec/constants/briefing.ts";
import * as ranks from "spec/constants/ranks.ts";
import type { Said } from "../conversation.ts";
import { partNumber } from "../conversation-parts.ts";
import { agentsOf, hopLabel, hopOf, letterOf } from "../hops.ts";
import { endsOf, split, startOf } from "../passages.ts";
import { fenced } from "../render.ts";
import { SECTIONS } from "../spec.ts";
import { asText } from "../state.ts";
import { first, linesOf, strip, stripEnd } from "../strings.ts";
import { grouped, type Json, lengthOf } from "../text.ts";
import { listed, unknownNames } from "../unknown.ts";
import { bullet, type Offer } from "./fitting.ts";

/** A summary holds what somebody wrote, and after it what capture took from the agent. */
export function summaryOf({ summary = "" }: Json) {
  const [rest, ...compacted] = summary.split(COMPACTED);
  const [written, ...message] = rest.split(MESSAGE);
  return {
    written: stripEnd(written),
    message: strip(message.join(MESSAGE)),
    compacted: strip(compacted.join(COMPACTED)),
  };
}

export function* stop(state: Json, entries: Said[]): Generator<Offer> {
  const fact = (key: string) => asText(state.stop?.[key] ?? "");
  const hop = hopOf({ id: fact("hop") });
  const who = hopLabel(hop, agentsOf(state));
  const later = stepsAfterLastMessage(entries, hop);
  const when = later ? `; ${grouped(later)} step${later === 1 ? "" : "s"} came after it` : "";
  const { message } = summaryOf(state);
  const isRepeated = fact("answering").includes(startOf(message, 200).replace(/.$/su, ""));
  const lines: [string, string, number, number][] = [
    ["The request being worked on", fact("request"), 300, 1_000],
    [`Why it ended (${who})`, fact("reason"), 300, 1_000],
    ["Unfinished in git", fact("git"), 300, 1_000],
    ["Waiting for the user's answer to", fact("question"), 400, 1_000],
    ["Before that request the agent had said", fact("answering"), 300, 2_500],
    ["Done since that request", fact("done"), 300, 4_000],
    ["The latest check or error", fact("check"), 300, 1_000],
    ["Its output", fact("output"), 300, 2_000],
    [
      `The agent's last message (its own claim${when})`,
      isRepeated ? "" : message,
      400,
      LAST_MESSAGE_CHARS,
    ],
  ];
  for (const [index, [label, given, short, long]] of lines.entries()) {
    const text = strip(given);
    if (!text) continue;
    const sizes = [
      [ranks.STOP + index / 100, index < 4 ? 1 : 0.4, short],
      [ranks.STOP_DETAIL, 0.55, long],
      [ranks.WHOLE_REQUESTS, 1, lengthOf(text)],
    ];
    for (const [rank, share, limit] of sizes) {
      const shown = endsOf(text, limit);
      const line = bullet(
        `${label}:${label === "Its output" ? `\n${fenced(shown)}` : ` ${shown}`}`,
      );
      yield { rank, section: "stop", place: [index], text: line, whole: shown === text, share };
    }
  }
}

function stepsAfterLastMessage(entries: Said[], hop: number): number {
  const kinds = entries.filter((each) => each.hop === hop).map(({ kind }) => kind);
  const last = kinds.lastIndexOf("message");
  return last < 0 ? 0 : kinds.slice(last).filter((kind) => kind === "step").length;
}

export function* sections(state: Json, entries: Said[]): Generator<Offer> {
  for (const [name, rank] of Object.entries(LISTS)) yield* items(state, name, rank);
  if (state.stop?.plan) {
    const text = bullet(startOf(asText(state.stop.plan), 300));
    yield { rank: ranks.STOP_DETAIL, section: "tasks", place: [-1], text };
  }
  const summary = summaryOf(state);
  const { objective = "", handoffNote = "", markdown = "" } = state;
  if (objective !== state.capture?.derivedObjective || !state.stop) {
    yield* quoted("objective", objective, ranks.STOP, ranks.STOP_DETAIL);
  }
  yield* quoted("handoffNote", handoffNote, ranks.STOP_DETAIL, ranks.WRITTEN);
  yield* quoted("summary", summary.written, ranks.STOP_DETAIL, ranks.WRITTEN);
  // Beside a capture or fields taken from it, the document repeats much.
  const isAll = !["tasks", "summary", "requests"].some((name) => name in state);
  const rank = isAll ? ranks.WRITTEN : ranks.FINDINGS;
  yield* quoted("markdown", markdown, rank, rank);
  const latest = entries.findLast(({ kind }) => kind === "summary")?.text ?? summary.compacted;
  yield* quoted("compacted", latest, ranks.OLD_SUMMARIES, ranks.OLD_SUMMARIES);
  const facts = Object.entries(state.workspace ?? {}).map(([k, v]) => `${k}: ${asText(v)}`);
  if (facts.length) {
    const text = bullet(startOf(facts.join(", "), 400));
    yield { rank: ranks.OPEN_WORK, section: "workspace", place: [0], text };
  }
  const newer = listed(unknownNames(state));
  if (newer) {
    const text = bullet(`From a newer Onward, shown only in the whole handoff: ${newer}`);
    yield { rank: ranks.OPEN_WORK, section: "workspace", place: [2], text, whole: false };
  }
  for (const [index, each] of (state.attachments ?? []).entries()) {
    if (partNumber(each)) continue;
    const caveat = each.caveat ? ` — ${startOf(asText(each.caveat), 200)}` : "";
    const text = bullet(`Attachment: ${startOf(each.name, 200)}${caveat}`);
    yield {
      rank: caveat ? ranks.OPEN_WORK : ranks.WRITTEN,
      section: "workspace",
      place: [1, index],
      text,
    };
  }
}

function* items(state: Json, section: string, rank: number): Generator<Offer> {
  const [all, agents] = [state[section] ?? [], agentsOf(state)];
  for (const [index, item] of all.entries()) {
    // Where it stopped has said these.
    if (state.stop && [UNFINISHED, QUESTION].includes(letterOf(item))) continue;
    const detail = item[(DETAILS as Json)[section] ?? ""];
    const text = strip(item[SECTIONS[section].primary]) + (detail ? ` — ${asText(detail)}` : "");
    const tag = section === "tasks" ? item.status ?? "todo" : item.kind;
    let mark = tag ? `[${first(asText(tag).replaceAll("_", " "), 20)}] ` : "";
    if (agents.size > 1 && hopOf(item)) mark += `(${hopLabel(hopOf(item), agents)}) `;
    const own = (tag === "done" ? ranks.CONCLUSIONS : rank) + index / (all.length + 1);
    // A constraint that is cut could say the opposite.
    const short = section === "constraints" ? text : startOf(text, 240);
    const [place, share] = [[index], section === "constraints" ? 1 : 0.9];
    yield { rank: own, section, place, text: bullet(mark + short), whole: short === text, share };
    yield { rank: Math.max(own, ranks.CONCLUSIONS), section, place, text: bullet(mark + text) };
  }
}

/** As much of its start as fits, quoted so that its headings are not taken for ours. */
function quoted(section: string, text: string, opening: number, rest: number): Offer[] {
  return split(text, DOCUMENT_PASSAGE_CHARS).map((piece, index, pieces) => ({
    rank: index ? rest + index / pieces.length : opening,
    section,
    place: [index],
    text: linesOf(piece).map((line) => stripEnd(`> ${line}`)).join("\n"),
    follows: index > 0,
  }));
}
