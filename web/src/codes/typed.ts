/** A code as people type or paste it. */

import { CODE_LETTERS, MAX_TYPED_CHARS } from "spec/constants/page.ts";
import { asTyped, parseRelay, unquote } from "../core/links.ts";
import { Refusal } from "../core/refusal.ts";

const RELAY =
  /(?:https?:\/\/[^\s\x85<>()"'`]+|[\p{L}\p{N}_.:-]+(?:\/[\p{L}\p{N}_.~-]+)*)(?=\n?$)/iu;

const notACode = (message: string) => new Refusal("not_found_or_expired", message);
export const lettersOf = (text: string) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** Anything but eight letters stops here: a link's key or a channel's code must not be sent. */
export function parseCode(typed: string): { relay: string | null; letters: string } {
  if (typed.length > MAX_TYPED_CHARS) {
    throw notACode("That is too long to be a code. Enter the code or its link alone.");
  }
  const text = unquote(asTyped(typed)).split("](").at(-1)!;
  if (/\/h\/[a-z2-7]{26}/i.test(text)) {
    throw notACode("That is a handoff's link. Open it in the address bar.");
  }
  const path = text.includes("/") ? text.split(/[?#]/)[0] : text;
  const letters = path.split("/").map(lettersOf).findLast(Boolean) ?? "";
  if (letters.length === CODE_LETTERS + 1 || text.includes("/c#")) {
    throw notACode(
      "A code has eight letters, and that has nine, like a channel's. Count again, or enter it " +
        "on the page for channels.",
    );
  }
  if (letters.length !== CODE_LETTERS) {
    throw notACode(`A code has eight letters, and that has ${letters.length}. Check it.`);
  }
  const before = path.includes("/") ? path.replace(/\/[^/]*[^\p{L}\p{N}]*$/u, "") : "";
  const named = RELAY.exec(before.replace(/\/api\/codes$/, ""));
  return { relay: named && parseRelay(named[0]), letters };
}
