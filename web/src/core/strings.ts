/** Python's idea of white space, lines and slices, for results that must equal Python's. */

import { CONTROLS } from "spec/constants/page.ts";
import { toHex, utf8 } from "./bytes.ts";
import { lengthOf, sliceOf } from "./text.ts";

const SPACE = "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005" +
  "\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000";
// deno-lint-ignore no-control-regex
const LINE_END = /\r\n|[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]/;
const SPACES = new RegExp(`[${SPACE}]+`);

export function stripEnd(text: string): string {
  let end = text.length;
  while (end && SPACE.includes(text[end - 1])) end--;
  return text.slice(0, end);
}

export function strip(text: string): string {
  let start = 0;
  while (start < text.length && SPACE.includes(text[start])) start++;
  return stripEnd(text.slice(start));
}

export const wordsOf = (text: string) => text.split(SPACES).filter(Boolean);

export const linesOf = (text: string) => text.split(LINE_END);

export const first = (text: string, count: number) => sliceOf(text, 0, count);

export const last = (text: string, count: number) =>
  sliceOf(text, Math.max(lengthOf(text) - count, 0), count);

/** Unlike `test`, it keeps no place in a global pattern. */
export const has = (text: string, pattern: RegExp) => text.search(pattern) >= 0;

/** Control characters spelled as JSON escapes, so that they cannot drive a terminal. */
export const printable = (text: string) =>
  text.replace(CONTROLS, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** By code point, which is also the order of UTF-8. JavaScript's own order is UTF-16's. */
export function sorted(texts: string[]): string[] {
  const keyed = texts.map((text) => ({ text, key: toHex(utf8(text)) }));
  return keyed.sort((a, b) => a.key < b.key ? -1 : Number(a.key > b.key)).map(({ text }) => text);
}
