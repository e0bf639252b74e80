/** Filling a budget by value: offers are taken best first, then laid out in reading order. */

import { linesOf, printable, strip, stripEnd } from "../strings.ts";
import { lengthOf, unique } from "../text.ts";

/** One length of the block at `place`. core/briefing/fitting.py explains the fields. */
export interface Offer {
  rank: number;
  section: string;
  place: number[];
  text: string;
  whole?: boolean;
  share?: number;
  lead?: string;
  follows?: boolean;
}

/** `missing` and `shortened` have the section of each such block. */
export interface Fitted {
  text: string;
  missing: string[];
  shortened: string[];
}

/** Within a rank, a fraction below 1 puts newer before older. */
export const newestFirst = (rank: number, index: number, count: number) =>
  rank + (count - 1 - index) / (count + 1);

/** Later lines are indented, so that nobody's text can pass for a heading or another item. */
export const bullet = (text: string) =>
  "- " + linesOf(strip(text)).map(stripEnd).filter(Boolean).join("\n  ");

/** At most `room` characters. `openings` are each section's, in order. */
export function fit(offers: Offer[], openings: Map<string, string>, room: number): Fitted {
  const ranked = offers.toSorted((a, b) => a.rank - b.rank);
  const keyOf = ({ section, place }: Offer) => `${section} ${place}`;
  const taken = new Map<string, Offer>();
  const paid = new Set<string>();
  let used = 0;
  // The second pass spends what the shares held back and nothing else wanted.
  for (const keepsShares of [true, false]) {
    for (const offer of ranked) {
      const { section, place, lead, whole = true, share = 1 } = offer;
      const old = taken.get(keyOf(offer));
      const grown = lengthOf(offer.text) - (old ? lengthOf(old.text) : -1);
      const limit = keepsShares ? room * share : room;
      if (used + grown > limit || (old && (old.whole || (grown <= 0 && !whole)))) continue;
      if (offer.follows && !taken.has(keyOf({ ...offer, place: [place[0] - 1] }))) continue;
      const text = printable(offer.text);
      const lines = new Map([[section, lengthOf(openings.get(section)!) + 3]]);
      if (lead) lines.set(`${section} ${lead}`, lengthOf(lead) + 2);
      let cost = grown + text.length - offer.text.length;
      for (const [line, size] of lines) cost += paid.has(line) ? 0 : size;
      if (used + cost > limit) continue;
      used += cost;
      for (const line of lines.keys()) paid.add(line);
      taken.set(keyOf(offer), { ...offer, text, whole });
    }
  }
  const blocks = [...taken.values()];
  const own = (name: string) => blocks.filter(({ section }) => section === name);
  return {
    text: [...openings].map(([name, opening]) => laidOut(opening, own(name))).join(""),
    missing: unique(ranked.map(keyOf)).filter((key) => !taken.has(key))
      .map((key) => key.split(" ")[0]),
    shortened: blocks.filter(({ whole }) => !whole).map(({ section }) => section),
  };
}

function byPlace({ place: a }: Offer, { place: b }: Offer): number {
  const at = a.findIndex((each, index) => index < b.length && each !== b[index]);
  return at < 0 ? a.length - b.length : a[at] - b[at];
}

function laidOut(opening: string, blocks: Offer[]): string {
  const lines: string[] = [];
  for (const [at, { lead, text }] of blocks.sort(byPlace).entries()) {
    if (lead && lead !== blocks[at - 1]?.lead) lines.push(at ? `\n${lead}` : lead);
    lines.push(text);
  }
  return lines.length ? `\n${opening}\n\n${lines.join("\n")}\n` : "";
}
