/** What the agents said, reported and were given, chosen passage by passage. */

import {
  CUT,
  FETCHED,
  INSTRUCTIONS,
  KINDS,
  LAST_MESSAGE_CHARS,
  LEAD_IN,
  LEARNED,
  MAX_PASSAGES,
  NAME,
  PASSAGE_CHARS,
} from "spec/constants/briefing.ts";
import * as ranks from "spec/constants/ranks.ts";
import { type Said, speaker } from "../conversation.ts";
import { agentsOf, hopLabel, hopOf } from "../hops.ts";
import { bareLines, endsOf, repeats, sentences, split } from "../passages.ts";
import { asText } from "../state.ts";
import { has } from "../strings.ts";
import { type Json, lengthOf, unique } from "../text.ts";
import { bullet, newestFirst, type Offer } from "./fitting.ts";
import { idOf } from "./requests.ts";
import { summaryOf } from "./written.ts";

const WEIGHTS = new Map(Object.entries(KINDS));

interface Passage {
  offer: Omit<Offer, "rank">;
  text: string;
  weight: number;
  names: string[];
  concludes: boolean;
  canWait: boolean;
}

const namesIn = (text: string) => unique(text.match(NAME) ?? []);

export function* findings(state: Json, entries: Said[]): Generator<Offer> {
  const found = withoutRepeats(
    state,
    entries,
    [...passagesOf(state, entries)].slice(-MAX_PASSAGES),
  );
  const named = new Set<string>([
    ...(state.requests ?? []).flatMap((each: Json) => namesIn(each.text)),
    ...entries.flatMap(({ files }) => files.map((path) => path.split("/").at(-1))),
  ]);
  const newsIn = ({ names }: Passage) => names.filter((name) => !named.has(name)).length;
  const valued = (index: number) => {
    const { weight, offer } = found[index];
    return {
      index,
      value: weight * (1 + 150 * newsIn(found[index]) / (lengthOf(offer.text) + 80)),
    };
  };
  type Valued = ReturnType<typeof valued>;
  const worstFirst = (a: Valued, b: Valued) => a.value - b.value || b.index - a.index;
  // Values only fall as more is named, so one that is still the best after a recount is the best.
  const waiting = found.map((_, index) => valued(index)).sort(worstFirst);
  for (let order = 0; waiting.length;) {
    const now = valued(waiting.pop()!.index);
    if (waiting.length && now.value < waiting.at(-1)!.value) {
      waiting.splice(waiting.findLastIndex((each) => worstFirst(each, now) < 0) + 1, 0, now);
      continue;
    }
    const passage = found[now.index];
    const isNews = newsIn(passage) > 0;
    for (const name of passage.names) named.add(name);
    const narrates = isNarration(passage.offer.text.slice(2));
    if (narrates && !isNews) continue;
    let rank = isNews || passage.weight > 0.5 ? ranks.FINDINGS : ranks.REMAINDER;
    if (narrates) rank = ranks.BACKGROUND;
    if (passage.canWait) rank = ranks.REMAINDER;
    if (passage.concludes) rank = ranks.CONCLUSIONS;
    const share = passage.concludes ? 0.7 : 0.97;
    yield { ...passage.offer, rank: rank + ++order / (found.length + 1), share };
  }
  yield* ofHopsWithoutConversation(state, entries);
}

/** Of a plan or a table that was written out several times, the latest copy. */
function withoutRepeats(state: Json, entries: Said[], found: Passage[]): Passage[] {
  const plans = (state.requests ?? []).filter(({ kind }: Json) => kind === "plan");
  const approved = new Set(plans.map(({ id }: Json) => id));
  const known = new Set(
    entries.filter((entry) => entry.kind === "request" && approved.has(idOf(entry)))
      .flatMap(({ text }) => bareLines(compact(text))),
  );
  const kept = [];
  for (const passage of found.toReversed()) {
    if (repeats(passage.text, known)) continue;
    kept.push(passage);
    for (const line of bareLines(passage.text)) known.add(line);
  }
  return kept.reverse();
}

/** Whether it only announces the next step. */
function isNarration(text: string): boolean {
  if (lengthOf(text) > 200 || has(text, LEARNED)) return false;
  const said = sentences(text);
  const leadsIn = (each: string) => each.search(LEAD_IN) === 0 || each.endsWith(":");
  return leadsIn(said.at(-1) ?? "") && said.every((each) => leadsIn(each) || lengthOf(each) < 15);
}

function* passagesOf(state: Json, entries: Said[]): Generator<Passage> {
  const agents = agentsOf(state);
  const numbers = new Map(state.requests?.map(({ id }: Json, at: number) => [id, at + 1]));
  const last = endsOf(summaryOf(state).message, LAST_MESSAGE_CHARS);
  const { answering = "", done = "" } = state.stop ?? {};
  const shown = compact([last, answering, done].map(asText).join("\n"));
  const closing = closingIn(entries);
  const turns = new Map<number, [number, string]>();
  const seen = new Set<string>();
  const lastRequest = Math.max(entries.findLastIndex(({ kind }) => kind === "request"), 0);
  const lastPlan = entries.findLastIndex(({ kind, source }) => kind === "plan" && source);
  for (const [index, entry] of entries.entries()) {
    const { hop, kind } = entry;
    const who = agents.size > 1 ? ` (${hopLabel(hop, agents)})` : "";
    const number = kind === "request" && numbers.get(idOf(entry));
    if (number) turns.set(hop, [index, `On request ${number}${who}:`]);
    if (!WEIGHTS.has(kind) || seen.has(entry.text)) continue;
    seen.add(entry.text);
    if (!turns.has(hop)) turns.set(hop, [index, `Before any request${who}:`]);
    const [turn, lead] = turns.get(hop)!;
    const weight = WEIGHTS.get(kind)! * (0.4 + 0.6 * 0.5 ** ((entries.length - index) / 80));
    // The plan that still holds is among the tasks.
    if (kind === "plan" && !entry.source) continue;
    const pieces = split(compact(entry.text), PASSAGE_CHARS);
    let count = kind === "plan" && index < lastPlan ? 1 : pieces.length;
    if (kind === "instructions") count = index > lastRequest ? INSTRUCTIONS : 1;
    const [opening, later] = kind === "message"
      ? ["", "… "]
      : [`${speaker(entry)}: `, `(${kind}, continued) `];
    for (const [at, text] of pieces.slice(0, count).entries()) {
      if (kind === "message" && shown.includes(text)) continue;
      const more = (closing.has(index) ? 1.5 : 1) * (has(text, LEARNED) ? 1.4 : 1);
      const line = bullet((at ? later : opening) + text);
      const isCut = (at + 1 === count && count < pieces.length) || text.endsWith(CUT);
      yield {
        offer: { section: "findings", place: [turn, index, at], text: line, whole: !isCut, lead },
        text,
        weight: weight * more / (1 + at / 12),
        names: namesIn(text),
        concludes: at === 0 && (closing.has(index) || kind !== "message"),
        canWait: kind === "fetched" && at >= FETCHED,
      };
    }
  }
}

/** Without the Markdown that only draws: fences, rules and the padding of tables. */
const compact = (text: string) =>
  text.replace(/(?<![^\n])(?:[ \t]*(?:```[\p{L}\p{N}_]*|[-|: ]{3,})[ \t]*(?![^\n])|#{1,6} )/gu, "")
    // A link to a local file repeats the file's name, after the folders of somebody's machine.
    .replace(/\[([^\]\n]{1,200})\]\(<?\/[^)\n]{1,400}\)/gu, "$1")
    .replace(/(?<=\S) {2,}/g, " ");

/** The places of the messages that closed a turn. */
function closingIn(entries: Said[]): Set<number> {
  const [closing, last] = [[] as number[], new Map<number, number>()];
  for (const [index, { kind, hop }] of entries.entries()) {
    if (kind === "message") last.set(hop, index);
    if (kind !== "request" || !last.has(hop)) continue;
    closing.push(last.get(hop)!);
    last.delete(hop);
  }
  return new Set([...closing, ...last.values()]);
}

function* ofHopsWithoutConversation(state: Json, entries: Said[]): Generator<Offer> {
  const [told, listed] = [new Set(entries.map(({ hop }) => hop)), state.hops ?? []];
  const agents = agentsOf(state);
  for (const [index, item] of listed.entries()) {
    if (!item.conclusion || told.has(hopOf(item)) || item.id === state.stop?.hop) continue;
    yield {
      rank: newestFirst(ranks.CONCLUSIONS, index, listed.length),
      section: "findings",
      place: [-1, index],
      text: bullet(asText(item.conclusion)),
      lead: `At the end (${hopLabel(hopOf(item), agents)}):`,
    };
  }
}
