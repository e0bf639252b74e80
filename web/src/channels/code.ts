/** A channel's code: a nameplate, five secret letters and a check letter. */

import { ALPHABET, MAX_LINK_CHARS } from "spec/constants/page.ts";
import { asTyped, parseRelay } from "../core/links.ts";
import { Refusal } from "../core/refusal.ts";

const LINK = /^([\w.:/~[\]-]+?)\/(?:c\/?(?:\?[^#\s]*)?#|#|(?=[^/#]*$))/;
const AFTER_LINK = /^[\p{L}\p{N}]{3}(?:[^\p{L}\p{N}]{0,3}[\p{L}\p{N}]{3}){2}(?![\p{L}\p{N}])/u;

export interface Code {
  nameplate: string;
  secret: string;
  /** If the code came as a link. */
  relay: string | null;
}

function checkLetter(letters: string): string {
  const total = [...letters].reduce((sum, each, i) => sum + (i + 1) * ALPHABET.indexOf(each), 0);
  return ALPHABET[total % ALPHABET.length];
}

export function spell(nameplate: string, secret: string): string {
  return (nameplate + secret + checkLetter(nameplate + secret)).match(/.../g)!.join("-");
}

/** A browser never sends what follows the '#'. */
export const linkOf = (relay: string, code: string) => `${relay}/c#${code}`;

/** A code in any case and with any separators, or its link. It finds a typo by itself. */
export function parseCode(typed: string): Code {
  let text = asTyped(typed.slice(0, MAX_LINK_CHARS));
  if (text.includes("/h/")) {
    throw invalid("That is a handoff's link, which needs no pairing. Open it as it is.");
  }
  // Of a Markdown link, the target.
  text = text.split("](").at(-1)!;
  const found = text.split(/[\s\x85<("'`*]/).map((word) => LINK.exec(word)).find(Boolean);
  if (found) {
    text = text.slice(text.indexOf(found[0]) + found[0].length);
    text = AFTER_LINK.exec(text)?.[0] ?? text;
  }
  const relay = found ? parseRelay(found[1]) : null;
  const letters: string[] = text.toLowerCase().match(/[\p{L}\p{N}]/gu) ?? [];
  if (letters.length !== 9) {
    throw invalid(
      `A channel's code has nine letters, like abc-def-ghj, and this has ${letters.length}. ` +
        (letters.length === 8
          ? "Check for a missing letter; a one-shot code goes in the box on the home page."
          : "Copy the code or its link again."),
    );
  }
  const body = letters.slice(0, -1).join("");
  if (!letters.every((each) => ALPHABET.includes(each)) || checkLetter(body) !== letters[8]) {
    throw new Refusal(
      "mistyped_code",
      "This code has a typo (codes hold no digit and no i, l or o). Nothing was sent, so the " +
        "real code still works. Check each letter and try again.",
    );
  }
  return { nameplate: body.slice(0, 3), secret: body.slice(3), relay };
}

const invalid = (message: string) => new Refusal("invalid_code", message);
