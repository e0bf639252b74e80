/** The user's requests, each short reply with the question that it answered. */

import {
  LONGER,
  OPENING_CHARS,
  PATH,
  REQUEST,
  RULE,
  SHORT_REPLY_CHARS,
} from "spec/constants/briefing.ts";
import * as ranks from "spec/constants/ranks.ts";
import type { Said } from "../conversation.ts";
import { agentsOf, hopLabel, hopOf } from "../hops.ts";
import { endOf, questionIn, sentences, startOf } from "../passages.ts";
import { first, has, strip, wordsOf } from "../strings.ts";
import { type Json, lengthOf, sliceOf } from "../text.ts";
import { bullet, newestFirst, type Offer } from "./fitting.ts";

/** The id that a request's entry has in the state. */
export const idOf = ({ hop, number }: Said) => `h${hop}${REQUEST}${number}`;

type Length = [rank: number, share: number, shown: string, asked: string];

export function* requests(state: Json, entries: Said[]): Generator<Offer> {
  const [all, agents, told] = [state.requests ?? [], agentsOf(state), toldIn(entries)];
  for (const [index, request] of all.entries()) {
    const [whole, before] = told.get(request.id) ?? ["", ""];
    let text = strip(request.text);
    // The state cuts a long request sooner than the conversation does.
    const isCut = lengthOf(whole) > lengthOf(text) && lengthOf(text) > 3_000;
    if (isCut && whole.startsWith(first(text, 3_000))) text = whole;
    const size = lengthOf(text);
    const isReply = size < SHORT_REPLY_CHARS && request.kind !== "answer";
    const question = size < 4 * SHORT_REPLY_CHARS ? questionIn(before) : "";
    let mark = request.kind === "plan" ? "(a plan that the user approved) " : "";
    if (agents.size > 1 && hopOf(request)) mark = `(${hopLabel(hopOf(request), agents)}) ${mark}`;
    // A pasted file's path says little, so the opening goes on past it.
    const path = text.search(PATH) ? "" : text.match(PATH)![0];
    const opening = startOf(text, OPENING_CHARS + lengthOf(path));
    const lengths: Length[] = [
      [ranks.REQUEST_OPENINGS, 1, opening, ""],
      [ranks.QUESTIONS_ANSWERED, 0.8, opening, isReply ? question : ""],
      [ranks.REQUESTS, 0.8, shortened(text, 700), question],
      ...LONGER.map((n): Length => [ranks.LONG_REQUESTS, 0.75, shortened(text, n), question]),
      [ranks.WHOLE_REQUESTS, 1, text, question],
    ];
    // Rules tend to be set at the start, so the first request counts as the newest.
    const isEarlyOrRule = index === 0 || (size < 700 && has(text, RULE));
    for (const [step, [rank, share, shown, asked]] of lengths.entries()) {
      const place = isEarlyOrRule ? rank : newestFirst(rank, index, all.length);
      const reply = asked && `\n(in reply to the agent's: ${wordsOf(asked).join(" ")})`;
      yield {
        // Long requests grow in turn, so that one cannot take the room of all.
        rank: rank + (step + place - rank) / lengths.length,
        section: "requests",
        place: [index],
        text: `${index + 1}. ${bullet(mark + shown + reply).slice(2)}`,
        whole: shown === text && asked === question,
        share,
      };
    }
  }
}

/** Each request's text, and the message that it followed. */
function toldIn(entries: Said[]): Map<string, [string, string]> {
  const [told, said] = [new Map<string, [string, string]>(), new Map<number, string>()];
  for (const entry of entries) {
    if (entry.kind === "message") said.set(entry.hop, entry.text);
    if (entry.kind !== "request") continue;
    told.set(idOf(entry), [strip(entry.text), said.get(entry.hop) ?? ""]);
    said.delete(entry.hop);
  }
  return told;
}

/** Both ends, and between them the sentences that sound like rules. */
function shortened(text: string, limit: number): string {
  if (lengthOf(text) <= limit) return text;
  const fifths = (count: number) => Math.floor(limit * count / 5);
  const middle = sliceOf(text, fifths(2), lengthOf(text) - Math.ceil(limit / 5) - fifths(2));
  const found = sentences(middle).slice(1, -1)
    .filter((each) => lengthOf(each) < 300 && has(each, RULE));
  const rules = startOf(found.join("\n"), Math.floor(limit / 3));
  const start = startOf(text, fifths(4) - lengthOf(rules));
  return [start, rules, endOf(text, fifths(1))].filter(Boolean).join("\n");
}
