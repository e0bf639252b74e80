/** A chatbot's reply: what was asked for is in a code block, with a few words around it. */

import { MAX_CHATTER } from "spec/constants/notes.ts";

const OPENING = /^[ \t]*(`{3,}|~{3,})[ \t]*(?![ \t])([\w+-]*)(?: [^`\n]*)?\t*\r?\n/m;
const STRUCTURE = /^(?:#|[-*] |\d+\. )/m;
// A closing offer, as "Would you like me to:" with its bullets. A short label is a note's own.
const OFFER =
  /^(?:[^#\n]{16,}|.*[^\0-~].*|I can.*)[:：?？]\**\s*(?:^(?:[-*]|\d+\.) (?!\[).*\s*)+/gm;

/** Nothing unless the code block is all there is, but for a little plain prose and an offer. */
export function unwrapped(text: string) {
  text = text.trim();
  const opening = OPENING.exec(text.slice(0, MAX_CHATTER));
  if (!opening) return undefined;
  const [start, end] = [opening.index + opening[0].length, text.lastIndexOf(`\n${opening[1]}`)];
  const [before, after] = [text.slice(0, opening.index), text.slice(end + 1 + opening[1].length)];
  const chatter = before + after;
  if (end < start || chatter.length > MAX_CHATTER) return undefined;
  if (STRUCTURE.test(before + after.replace(OFFER, ""))) return undefined;
  const [language, content] = [opening[2].toLowerCase(), text.slice(start, end)];
  // With no language it may be a script, whose comments look like titles.
  const plain = ["", "text", "plaintext"].includes(language) && content.includes("\n## ");
  const isNote = plain || ["markdown", "md"].includes(language);
  return { language, content, chatter, before, after, isNote };
}

/** A reply with its note out of the code block, to be shown formatted. Other text stays as it is. */
export function unfenced(text: string): string {
  const reply = unwrapped(text);
  return reply?.isNote ? [reply.before, reply.content, reply.after].join("\n\n") : text;
}
