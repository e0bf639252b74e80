/** State as Markdown, for a person to read or to paste into any agent. */

import {
  BASES as BASIS_WORDS,
  DERIVED,
  NEWER,
  STOP_FIELDS,
  TAGS,
  UNREMARKABLE,
} from "spec/constants/page.ts";
import { agentsOf, hopLabel, hopOf, letterOf } from "./hops.ts";
import { type Section, SECTIONS } from "./spec.ts";
import { asText, factsOf, isDerived } from "./state.ts";
import { capitalized, isEmpty, type Json, only } from "./text.ts";
import { unknownPart, unknownSections } from "./unknown.ts";

/** Where it stopped, in the order of its fields. */
const inOrder = (stop: Json) =>
  STOP_FIELDS.filter((key) => key in stop)
    .map((key) => [key, stop[key]]);

export const BASES = new Map(Object.entries(BASIS_WORDS));

export const HEADING = `## (${
  Object.values(SECTIONS).map(({ title }) => title).join("|")
}|${NEWER}) *`;
// JavaScript's own ^ and $ also match at other line ends than "\n".
export const [START, END] = ["(?<![^\\n])", "(?![^\\n])"];

/** A version under the title by which it is known again when it is imported. */
export const renderPrintout = (entry: { seq: number; seal: string }, state: Json) =>
  `# Handoff, version ${entry.seq}, seal ${entry.seal}\n\n${renderState(state)}`;

export function renderState(state: Json): string {
  const present = Object.values(SECTIONS).filter(({ name }) => !isEmpty(state[name]));
  const agents = agentsOf(state);
  const blocks = present.map((section) => {
    let value = state[section.name];
    if (section.shape === "list") {
      value = bullets(value.map((item: Json) => renderItem(section, item, agents)));
    } else if (section.shape === "record") {
      const [known, newer] = apart(section, value);
      const facts = section.name === "stop" ? inOrder(known) : factsOf(known);
      value = bullets([
        ...facts.map(([key, text]) => `${key}: ${asText(text)}`),
        ...newer,
      ]);
    } else if (section.name === "objective" && isDerived(state)) {
      value += `\n\n(${DERIVED})`;
    }
    if (section.shape === "text" && section.name !== "markdown") {
      // A line of a text must not pass for a section. The document is last, so it cannot.
      value = value.replace(new RegExp(`${START}(?=\\\\*${HEADING}\\r?${END})`, "g"), "\\");
    }
    return `## ${section.title}\n\n${value}`;
  });
  const unknown = unknownSections(state);
  if (!isEmpty(unknown)) {
    blocks.splice(state.markdown ? -1 : blocks.length, 0, `## ${NEWER}\n\n${asText(unknown)}`);
  }
  return blocks.join("\n\n");
}

/** The known fields, and a line of JSON for any others, which cannot pass for known text. */
function apart(section: Section, fields: Json): [Json, string[]] {
  const unknown = unknownPart(section, fields);
  const known = only(fields, (key) => !Object.hasOwn(unknown, key));
  return [known, isEmpty(unknown) ? [] : [`${NEWER}: ${asText(unknown)}`]];
}

function renderItem(section: Section, fields: Json, agents: Map<number, string>): string {
  const { name, primary } = section;
  const [item, newer] = apart(section, fields);
  const words = name === "tasks" ? [item.status === "done" ? "[x]" : "[ ]"] : [];
  for (const key of TAGS.filter((key) => key in item && !UNREMARKABLE.includes(item[key]))) {
    words.push(`**${asText(item[key]).replaceAll("_", " ")}:**`);
  }
  const text: string = item[primary];
  const hop = agents.size > 1 && letterOf(item) && hopLabel(hopOf(item), agents);
  const marks = `(${[BASES.get(item.basis), hop, `id ${item.id}`].filter(Boolean).join(", ")})`;
  // The marks follow a one-line text, but lead a longer one, which may end in a code fence.
  words.push(text.includes("\n") ? `${marks}\n${text}` : `${text} ${marks}`);
  const details = Object.keys(item)
    .filter((key) => !["id", "basis", "sha256", primary, ...TAGS].includes(key))
    .map((key) =>
      key === "output" && asText(item[key]).includes("\n")
        ? `\nOutput:\n${fenced(asText(item[key]))}`
        : `\n${capitalized(key.toLowerCase())}: ${asText(item[key])}`
    );
  return [words.join(" ") + details.join(""), ...newer].join("\n");
}

export function fenced(text: string): string {
  const longest = (text.match(/``+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${text}\n${fence}`;
}

const bullets = (texts: string[]) =>
  texts.map((text) => `- ${text.replaceAll("\n", "\n  ")}`).join("\n");
