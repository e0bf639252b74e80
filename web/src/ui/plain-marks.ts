/**
 * Marks that Markdown would swallow, but that belong to a path, a glob or a sum: `__init__.py`,
 * `*.ts and 2*3`, `\\nas\share\_logs`, `~5 to~10`.
 */

import type { Token } from "marked";

const JOINED_BEFORE = /[a-z\d/\\.]$/i;
const JOINED_AFTER = /^(?:[a-z\d/\\(]|\.[a-z\d])/i;
const DUNDER = /^__\w+__$/;
const GLOB = /^\*+(?:\/|\.\w)/;
// In Markdown only punctuation follows a backslash.
const WINDOWS_PATH = /\\[a-z\d]/i;
const NEARBY_TOKENS = 8;

/** Whether the marks of the token at `at` are part of the text. */
export function hasPlainMarks(tokens: Token[], at: number): boolean {
  const { type, raw } = tokens[at];
  if (!["em", "strong", "del", "escape"].includes(type)) return false;
  const between = (from: number, to: number) =>
    tokens.slice(Math.max(from, 0), to).map((each) => each.raw).join("");
  const before = between(at - NEARBY_TOKENS, at).slice(-200);
  const after = between(at + 1, at + NEARBY_TOKENS).slice(0, 200);
  if (type === "escape") {
    return WINDOWS_PATH.test(`${before.split(/\s/).at(-1)}${raw}${after.split(/\s/)[0]}`);
  }
  if (type === "del" && !raw.startsWith("~~")) return true;
  return JOINED_BEFORE.test(before) || JOINED_AFTER.test(after) || DUNDER.test(raw) ||
    GLOB.test(raw);
}
