/** Cutting prose at the places where a reader would: paragraphs, lines and sentences. */

import { ASKS, ASKS_WITHIN, FENCED, QUESTION_CHARS, SENTENCE_END } from "spec/constants/reading.ts";
import { first, has, last, strip, stripEnd } from "./strings.ts";
import { lengthOf } from "./text.ts";

export const sentences = (text: string) => text.split(SENTENCE_END).map(strip).filter(Boolean);

/** Passages of at most `limit` characters, each ending at the best break in its second half. */
export function split(text: string, limit: number): string[] {
  const passages = [];
  for (let window; (window = first(text, limit)).length < text.length;) {
    const half = first(window, Math.floor(limit / 2)).length;
    const breaks = ["\n\n", "\n", "。", ". ", " "].map((mark) => window!.lastIndexOf(mark));
    const end = (breaks.find((at) => at >= half) ?? window.length - 1) + 1;
    passages.push(window.slice(0, end));
    text = text.slice(end);
  }
  return [...passages, text].map(strip).filter(Boolean);
}

/** At most `limit` characters, with a mark if there was more. */
export function startOf(whole: string, limit: number): string {
  const text = strip(whole);
  if (first(text, limit) === text) return text;
  const window = first(text, limit - 1);
  const at = Math.max(window.lastIndexOf(" "), window.lastIndexOf("\n"));
  const isLate = at > 0 && at >= first(window, Math.floor(limit * 4 / 5)).length;
  return stripEnd(isLate ? window.slice(0, at) : window) + "…";
}

const reversed = (text: string) => [...text].reverse().join("");

export const endOf = (text: string, limit: number) =>
  reversed(startOf(reversed(last(text, limit * 2)), limit));

/** The start and the end, since a long text tends to close with its point. */
export function endsOf(whole: string, limit: number): string {
  const text = strip(whole);
  if (lengthOf(text) <= limit) return text;
  return `${startOf(text, Math.floor(limit * 2 / 3))}\n${endOf(text, Math.floor(limit / 3) - 1)}`;
}

export const bareLines = (text: string) => text.split("\n").map(strip);

/** Whether three quarters of it are lines that are `known`. */
export function repeats(text: string, known: Set<string>): boolean {
  const lines = bareLines(text);
  const repeated = lines.filter((line) => known.has(line));
  return 4 * lengthOf(repeated.join("")) >= 3 * lengthOf(lines.join(""));
}

/** What a message asks as it closes, with any options that follow. Empty if it asks nothing. */
export function questionIn(message: string): string {
  const paragraphs = strip(last(message, 6_000).replace(FENCED, "")).split("\n\n");
  for (const [back, paragraph] of paragraphs.slice(-3).reverse().entries()) {
    if (has(paragraph, ASKS) || (!back && has(paragraph, ASKS_WITHIN))) {
      const following = paragraphs.slice(paragraphs.length - back).join("\n");
      return strip(`${endOf(paragraph, QUESTION_CHARS)}\n${startOf(following, QUESTION_CHARS)}`);
    }
  }
  return "";
}
