/** Operations that were made for one version, carried onto a later one. As core/rebasing.py. */

import { changesBetween, inBrief, revision } from "./diff.ts";
import { type Answers, answerTo, following, merge, type Overlap } from "./merge.ts";
import { type Applied, applyOperations, placeOf } from "./operations.ts";
import { Refusal } from "./refusal.ts";
import { OPERATIONS, SECTIONS } from "./spec.ts";
import { excerpt, type Json, same } from "./text.ts";

export const sectionOf = ({ op, section }: Json): string => section || OPERATIONS[op].section;

const placesOf = (all: { section: string; id: string }[]) =>
  new Set(all.map(({ section, id }) => placeOf(section, id)));

/** `mine` is what was made of `base`. The result may be written only if nothing is `unanswered`. */
export function rebased(base: Json, mine: Applied, current: Json, answers: Answers = []) {
  // What is appended to the document belongs at its end, whatever that is by now.
  const own = mine.operations.filter((each) => sectionOf(each) === "markdown");
  const appends = own.length && own.every(({ op }) => op === "append_markdown");
  const meant = appends ? { ...mine.state, markdown: base.markdown } : mine.state;
  const { state: merged, overlaps } = merge(base, meant, current, following(answers));
  const state = appends ? applyOperations(merged, own).state : merged;
  const unanswered = overlaps.filter((each) => !answerTo(each, answers));
  const overruled = overlaps.filter((each) => answerTo(each, answers) === "theirs");
  if (!unanswered.length) {
    const met = placesOf(changesBetween(base, current)).intersection(mine.touched);
    if (met.size && same(state, current)) {
      throw new Refusal("no_change", "No version was written: the latest would stay as it is.");
    }
    // Two changes that each fit may pass a limit together.
    applyOperations(current, revision(current, state, "merged").operations);
  }
  const changed = placesOf(changesBetween(current, state));
  const undone = overruled.filter(({ section, id }) => !changed.has(placeOf(section, id)))
    .flatMap((each) => subjectOf(base, each));
  const reasons = mine.reasons.filter(({ text }) => !undone.includes(text));
  return { applied: { ...mine, state, reasons }, unanswered, overruled };
}

/** The item that overlaps, if it is one, as a reason names it. */
function subjectOf(state: Json, { section, id }: Overlap): string[] {
  const { shape, primary } = SECTIONS[section] ?? {};
  const item = shape === "list" && state[section]?.find((each: Json) => each.id === id);
  return item ? [excerpt(item[primary])] : [];
}

/** For a write on the first of `versions`, when the handoff is at the second. */
export class StaleBase extends Refusal {
  constructor(
    [old, now]: number[],
    readonly base: Json,
    current: Json,
    readonly overlaps: Overlap[] = [],
  ) {
    const [theirs, places] = [changesBetween(base, current), placesOf(overlaps)];
    const conflicts = theirs
      .filter(({ section, id }) => places.has(placeOf(section, id)) || places.has(placeOf(section)))
      .map(inBrief);
    const advice = overlaps.length
      ? "because your changes overlap what is listed in conflicts"
      : "or set rebase, which goes through unless you changed the same fields or lines";
    super(
      "stale_base",
      `Nothing was written: this is based on version ${old}, and the handoff is now at ${now}. ` +
        `Read what changed and contribute against version ${now}, ${advice}.`,
      { currentVersion: now, changes: theirs.map(inBrief), ...overlaps.length && { conflicts } },
    );
  }
}
