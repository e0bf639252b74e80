/** Asks what stands where two sides changed the same thing: one place at a time. */

import { useId, useRef, useState } from "preact/hooks";
import { ORDER, TAGS } from "spec/constants/page.ts";
import { type Answers, answerTo, type Overlap, type Side } from "../core/merge.ts";
import { asText } from "../core/state.ts";
import { excerpt, isObject, type Json } from "../core/text.ts";
import { sectionNamed } from "../core/unknown.ts";
import { Button } from "./controls.tsx";
import { BASES, spoken, spokenSize } from "./labels.ts";

interface Props {
  overlaps: Overlap[];
  /** Each side's heading, and the button that keeps it. */
  sides: Record<"mine" | "theirs", [string, string]>;
  /** For the texts of the items that an overlap names by id. */
  state: Json;
  onAnswered(answers: Answers): unknown;
}

export function Overlaps({ overlaps, sides, state, onAnswered }: Props) {
  const [answers, setAnswers] = useState<Answers>([]);
  const [forAll, setForAll] = useState(false);
  const heading = useRef<HTMLParagraphElement>(null);
  const id = useId();
  const open = overlaps.filter((each) => !answerTo(each, answers));
  // Editing can take away the last open one, and leave only answers to confirm.
  const asked = open[0] ?? overlaps.at(-1)!;
  const keep = (side: Side) => {
    const these = forAll && open.length ? open : [asked];
    const all = [...these.map((each) => [each, side]), ...answers] as Answers;
    if (these.length >= open.length) return onAnswered(all);
    setAnswers(all);
    heading.current!.focus();
  };
  const number = overlaps.indexOf(asked) + 1;
  return (
    <div class="overlap stack tight" role="group" aria-labelledby={id}>
      <p class="label" id={id} ref={heading} tabIndex={-1}>
        {overlaps.length > 1 && `${number} of ${overlaps.length}: `}
        {placeName(asked, state)}
      </p>
      {"base" in asked && (
        <details>
          <summary>Before either change</summary>
          <Value overlap={asked} value={asked.base} state={state} />
        </details>
      )}
      <div class="sides">
        {(["mine", "theirs"] as const).map((side) => (
          <div key={side} class="side">
            <small>{sides[side][0]}</small>
            <Value overlap={asked} value={asked[side]} state={state} />
            <Button action={() => keep(side)}>{sides[side][1]}</Button>
          </div>
        ))}
      </div>
      <div class="row">
        {canKeepBoth(asked) && !forAll && <Button action={() => keep("both")}>Keep both</Button>}
        {answers.length > 0 && (
          <Button
            class="quiet"
            action={() => (setAnswers(answers.slice(1)), heading.current!.focus())}
          >
            Back
          </Button>
        )}
        {(open.length > 2 || forAll) && (
          <label class="row">
            <input type="checkbox" checked={forAll} onChange={() => setForAll(!forAll)} />
            The same choice for all {open.length}
          </label>
        )}
      </div>
    </div>
  );
}

/** Not for an item's one line, such as a title, which two lines would not improve. */
const canKeepBoth = ({ section, field, line, mine, theirs }: Overlap) =>
  Boolean(line && mine !== undefined && theirs !== undefined) &&
  field !== sectionNamed(section).primary && sectionNamed(section).shape !== "record";

function itemText(state: Json, name: string, id: string): string {
  const item = state[name]?.find((each: Json) => each.id === id);
  return item?.[sectionNamed(name).primary] ?? "";
}

function placeName({ section, id, field, line }: Overlap, state: Json): string {
  const { title, shape, primary } = sectionNamed(section);
  if (id === ORDER) return `${title}, their order`;
  if (section === "attachments" && !id) return "The conversation";
  const item = shape === "list" && itemText(state, section, id);
  return [
    title,
    item && `“${excerpt(item, 60)}”`,
    shape === "record" && id && spoken(id).toLowerCase(),
    field && field !== primary && spoken(field).toLowerCase(),
    line && (line > 1 || section === "markdown") && `line ${line}`,
  ].filter(Boolean).join(", ");
}

function Value({ overlap, value, state }: { overlap: Overlap; value: unknown; state: Json }) {
  const text = value === undefined ? "" : valueText(overlap, value, state);
  if (!text.trim()) {
    return <p class="value muted">{text || value === "" ? "A blank line" : "Removed"}</p>;
  }
  const literal = overlap.section === "markdown" ? "literal" : "";
  // It can scroll, so a keyboard must reach it.
  const long = text.length > 300 || text.split("\n").length > 8;
  return <p class={`value ${literal}`} dir="auto" tabIndex={long ? 0 : undefined}>{text}</p>;
}

function valueText({ section: name, id, field }: Overlap, value: unknown, state: Json): string {
  const section = sectionNamed(name);
  if (section.shape === "text") return asText(value);
  if (id === ORDER) {
    return (value as string[]).map((each, i) => `${i + 1}. ${itemText(state, name, each)}`).join(
      "\n",
    );
  }
  if (name === "attachments" && !id) {
    const size = (value as Json[]).reduce((sum, part) => sum + (Number(part.size) || 0), 0);
    return size ? `${spokenSize(size)} of conversation` : "No conversation";
  }
  if (field || !isObject(value)) return fieldText(field ?? "", value);
  const details = Object.entries(value).filter(([key]) => key !== "id" && key !== section.primary)
    .map(([key, each]) =>
      `${spoken(key)}: ${fieldText(section.shape === "list" ? key : "", each)}`
    );
  return [value[section.primary], ...details].filter(Boolean).join("\n");
}

function fieldText(key: string, value: unknown): string {
  if (key === "basis") return BASES.get(asText(value)) ?? spoken(value);
  return TAGS.includes(key) ? spoken(value) : asText(value);
}
