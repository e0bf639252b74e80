/** What a heading or a label in a note is about, by Python's tables. */

import rules from "spec/notes.json" with { type: "json" };
import { type Json, sliceOf } from "./text.ts";

/** The section that the lists in some place go to, and the fields that they get there. */
export type Meaning = [section: string, fields: Json] | undefined;

export const LISTS: Record<string, Meaning> = rules.lists as Json;

const ENGLISH = Object.entries(rules.english)
  .map(([about, pattern]) => ({ about, pattern: new RegExp(`^(?:${pattern})$`) }));
const TRANSLATIONS = new Map(Object.entries(rules.translations));
const QUALIFIED = new RegExp(`^((${rules.qualifiers}) )+`);
const LABELLED = /^(?:\*\*)?([^\n:：*]{1,40})(?:[:：]\*\*|\*\*[:：]|:(?= )|：) ?(.+)$/su;

function phraseOf(title: string): string {
  const plain = sliceOf(title, 0, 200).normalize("NFKD").toLowerCase()
    .replace(/[\u0300-\u036f'’]/g, "").replaceAll("ı", "i");
  return (plain.normalize().match(/\p{L}+/gu) ?? []).join(" ").replace(QUALIFIED, "");
}

/** Of the title as a whole. Empty if it has none. */
export function topic(title: string): string {
  const phrase = phraseOf(title);
  const english = ENGLISH.find(({ pattern }) => pattern.test(phrase));
  return english?.about ?? TRANSLATIONS.get(phrase) ?? "";
}

export const unbracketed = (title: string) =>
  sliceOf(title, 0, 200).replace(/[(（][^()（）]*[)）]/g, "");

/** Also of its first words, as in "Next steps (in order)" or "Decisions & reasons". */
export function leadingTopic(title: string): string {
  const bare = unbracketed(title).toLowerCase();
  return topic(title) || topic(bare) || topic(bare.split(/[/&:：,—–]| and | - | for /)[0]);
}

/** The topic and the rest of a text such as "**Goal:** ship it", or else none and all of it. */
export function labelled(text: string): [string, string] {
  const found = LABELLED.exec(text);
  const about = found && topic(found[1]);
  return about ? [about, found[2]] : ["", text];
}
