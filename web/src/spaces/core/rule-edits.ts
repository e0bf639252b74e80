/**
 * Writing rules: what typed patterns stand for, which rules miss their aim, what a change allows.
 * It follows Python's `core/space/rule_edits.py`, and both run spec/vectors/rules.json.
 */

import { unique } from "../../core/text.ts";
import type { Roster, Rule, Task } from "./events.ts";
import * as members from "./members.ts";
import { matches, pathOf, ruling, takers } from "./rules.ts";

// An ask or deny rule fits in any folder already, and these would keep it from the top one.
const ANY_FOLDER = /^(?:\/|\*\*\/)+(?=[^/])/;
const PLAIN_NAME = /(?:^|\/)\.?[^./]+$/;
const ORDER = ["allow", "ask", "deny"];

/**
 * Why rule `number` does less than it seems to. `first` is the earlier rule that causes it.
 * `never`: that one fits all that this one does. `partly`: it is laxer, and fits some of that.
 * `folder`: a folder was stored as typed, and so fits nothing inside it.
 */
export interface Flaw {
  number: number;
  kind: "never" | "partly" | "folder";
  first: number;
}

const trimmed = (text: string) => text.replace(/^[ \t\r\n]+|[ \t\r\n]+$/g, "");

/** The rule to store for one that a person typed. */
export function asMeant(rule: Rule): Rule {
  const files = rule.files.map((each) => trimmed(each).replaceAll("\\", "/")).filter(Boolean)
    .flatMap((each) => patternsOf(each, rule.effect !== "allow"));
  const kept = files.filter((each) => !(each.endsWith("/") && files.includes(each.slice(0, -1))));
  return { ...rule, deliverable: trimmed(rule.deliverable), files: unique(kept) };
}

function patternsOf(typed: string, restrains: boolean): string[] {
  if (!restrains) return [typed.endsWith("/") ? `${typed}*` : typed];
  typed = typed.replace(ANY_FOLDER, "");
  // A request can name the folder itself, as well as a file in it.
  if (/\/\*?$/.test(typed)) {
    const folder = typed.replace(/\*$/, "");
    return [`${folder}*`, folder];
  }
  const mayBeFolder = !typed.includes("*") && PLAIN_NAME.test(typed);
  return mayBeFolder ? [typed, `${typed}/*`] : [typed];
}

/** Without the pattern for a folder itself, which goes with the one for what is in it. */
export function asShown(rule: Rule): Rule {
  const implied = (each: string) => each.endsWith("/") && rule.files.includes(`${each}*`);
  return { ...rule, files: rule.files.filter((each) => !implied(each)) };
}

export function flaws(space: Roster, rules: Rule[]): Flaw[] {
  return rules.flatMap((rule, index) => {
    const [number, earlier, found] = [index + 1, rules.slice(0, index), [] as Flaw[]];
    const covering = (each: Rule) => covers(space, each, rule);
    const first = earlier.findIndex((each) => covering(each) || undercuts(space, each, rule)) + 1;
    if (first) found.push({ number, kind: earlier.some(covering) ? "never" : "partly", first });
    if (asShown(rule).files.some((each) => /[\\/]$/.test(each))) {
      found.push({ number, kind: "folder", first: 0 });
    }
    return found;
  });
}

/** For the asker, the agent and the deliverable: whether `wide` fits all that `narrow` does. */
function includes(space: Roster, wide: Rule, narrow: Rule): boolean[] {
  return [
    ["", narrow.from, members.named(space, narrow.from)?.owner].includes(wide.from),
    ["", narrow.agent].includes(wide.agent),
    ["", members.lower(narrow.deliverable)].includes(members.lower(wide.deliverable)),
  ];
}

function covers(space: Roster, wide: Rule, narrow: Rule): boolean {
  if (includes(space, wide, narrow).includes(false)) return false;
  if (!wide.files.length) return true;
  // An allow rule needs every file to match, and the others only one.
  if (!narrow.files.length || (wide.effect === "allow" && narrow.effect !== "allow")) return false;
  const patterns = reach(wide);
  return narrow.files.every((each) => patterns.some((pattern) => matches(pattern, pathOf(each))));
}

/** A laxer rule that is narrower in every way is an exception, and was meant to come first. */
function undercuts(space: Roster, first: Rule, later: Rule): boolean {
  if (ORDER.indexOf(first.effect) >= ORDER.indexOf(later.effect)) return false;
  const [inside, around] = [includes(space, later, first), includes(space, first, later)];
  if (!inside.every((one, i) => one || around[i])) return false;
  if (!later.files.length) return inside.includes(false);
  // One request can name a file for each of two rules, unless the first needs all to match.
  if (first.effect !== "allow" || !first.files.length) return true;
  const theirs = reach(later);
  return !covers(space, later, first) && reach(first).some((a) => theirs.some((b) => meet(a, b)));
}

function reach(rule: Rule): string[] {
  const patterns = rule.files.map(pathOf);
  return rule.effect === "allow" ? patterns : patterns.flatMap((each) => [each, `*/${each}`]);
}

/** Whether some path matches both patterns. */
function meet(one: string, other: string): boolean {
  if (!one.includes("*") || !other.includes("*")) return matches(one, other) || matches(other, one);
  const [a, b] = [one.split("*"), other.split("*")];
  const starts = a[0].startsWith(b[0]) || b[0].startsWith(a[0]);
  return starts && (a.at(-1)!.endsWith(b.at(-1)!) || b.at(-1)!.endsWith(a.at(-1)!));
}

/** By task, those of `owner`'s members that these rules would newly let take it. */
export function letThrough(space: Roster, tasks: Task[], owner: string, rules: Rule[]) {
  const after = members.rules(space, members.named(space, owner)!, { rules });
  return tasks.filter(({ state }) => state === "open").map((task) => ({
    task,
    names: takers(space, task)
      .filter((each) => ruling(space, task, each) !== "allow")
      .filter((each) => ruling(after, task, each) === "allow")
      .map(({ name }) => name),
  })).filter(({ names }) => names.length);
}
