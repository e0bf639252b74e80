/** A handoff's words in any script, for finding it among others. */

import { ACCENTS, BOOKKEEPING, TAGS, UNSPACED } from "spec/constants/page.ts";
import { SECTIONS } from "./spec.ts";
import { asText } from "./state.ts";
import { type Json, lengthOf, unique } from "./text.ts";

const NO_WORDS = [...BOOKKEEPING, ...TAGS, "hop"];

/** Without case, accents or width. Upper case first, which spells out letters such as ß. */
export const folded = (text: string) =>
  text.normalize("NFKD").toUpperCase().toLowerCase().replaceAll("ς", "σ").replace(ACCENTS, "")
    .normalize("NFC");

function split(text: string): string[] {
  const plain = folded(unique(text.split(/\s+/)).join(" "));
  return unique(plain.replace(UNSPACED, " $& ").match(/[\p{L}\p{M}\p{N}]+/gu) ?? []);
}

/** The words of `texts`, each once and with a space on both sides. */
export const wordsIn = (texts: string[]) => ` ${split(texts.join(" ")).join(" ")} `;

export function wordsOfState(state: Json): string {
  const fields = (each: Json) =>
    Object.keys(each).filter((key) => !NO_WORDS.includes(key)).map((key) => asText(each[key]));
  const texts = Object.keys(SECTIONS).flatMap((name) => state[name] ?? [])
    .flatMap((each) => typeof each === "string" ? each : fields(each));
  return wordsIn(texts);
}

/** Three letters match inside a word, two at its start, and one only by itself. */
export function termsOf(query: string): string[] {
  return split(query).map((word) => {
    // Where no spaces part the words, one can start at any character.
    if (lengthOf(word) > 2 || word.search(UNSPACED) === 0) return word;
    return lengthOf(word) === 2 ? ` ${word}` : ` ${word} `;
  });
}
