/** A note that was typed without Markdown, or copied from a page that had rendered it. */

import rules from "spec/notes.json" with { type: "json" };
import { labelled, LISTS, topic, unbracketed } from "./note-topics.ts";

const GREETING = new RegExp(`^(?:${rules.greeting})$`);
const ITEM = /^[ \t]*([-*+]|[0-9]{1,9}[.)])[ \t]/;
const MARKED = /^(?:#{1,6} |===)/;
const FENCE = /^[ \t]*(```|~~~)/;
const NO_HEADING = /^[\s#|<]|[.。?？]$/;
const REASON = /^([^*:：]{1,200})(?:: |：)/u;

/** The lines as Markdown, and whether some were taken for items that had no mark. */
export function marked(lines: string[]): [string[], boolean] {
  const headings: { start: number; about: string }[] = [];
  let [fenced, hasMarks] = [false, false];
  for (const [start, line] of lines.entries()) {
    fenced = fenced !== FENCE.test(line);
    hasMarks ||= !fenced && MARKED.test(line);
    const about = !fenced && headingOf(line);
    if (about) headings.push({ start, about });
  }
  const lists = headings.filter(({ about }) => LISTS[about]).map(({ start }) => lines[start]);
  // One short word on a line, such as "Next", may be prose.
  const unmarked = !hasMarks && (lists.length > 1 || lists.some((x) => /.{9}|[^ -~]/.test(x)));
  const result = [...lines];
  let [guessed, titled] = [false, false];
  for (const [i, { start, about }] of headings.entries()) {
    const below = lines.slice(start + 1, headings[i + 1]?.start)
      .flatMap((line, n) => line.trim() ? [start + 1 + n] : []);
    if (!below.length) continue;
    const listed = ITEM.test(lines[below[0]]);
    if (!listed && (!unmarked || lines[start + 1].startsWith("---"))) continue;
    result[start] = `\n**${lines[start].replace(/^[*_ ]+|[*_ ]+$/g, "")}**\n`;
    titled = unmarked;
    if (!listed && LISTS[about]) guessed = markItems(result, below, about) || guessed;
  }
  if (titled) markTitle(result, headings[0].start);
  return [result, guessed];
}

function headingOf(line: string): string {
  if (!line || line.length > 80 || ITEM.test(line) || NO_HEADING.test(line)) return "";
  const about = labelled(line)[0] ? "" : topic(line) || topic(unbracketed(line));
  return LISTS[about] || ["objective", "summary", "aside"].includes(about) ? about : "";
}

/** The items are one run of lines, or else stand apart each by itself. */
function markItems(lines: string[], below: number[], about: string): boolean {
  const [run, margin] = [below[1] === below[0] + 1, lines[below[0]].search(/\S/)];
  let count = 0;
  for (const [i, number] of below.entries()) {
    let text = lines[number].trim();
    const joined = below[i + 1] === number + 1;
    const ends = (text.endsWith(":") || !run) && topic(text) === "offer";
    if (ends || FENCE.test(text) || joined && !run) break;
    if (["decisions", "ruledOut"].includes(about)) text = text.replace(REASON, "**$1:** ");
    const nested = lines[number].search(/\S/) > margin;
    lines[number] = (nested ? "  " : "") + (ITEM.test(text) ? text : `- ${text}`);
    count++;
    if (run && !joined) break;
  }
  return count > 0;
}

function markTitle(lines: string[], end: number): void {
  for (const [number, line] of lines.slice(0, end).entries()) {
    if (line.length > 300 || ITEM.test(line) || FENCE.test(line) || labelled(line)[0]) return;
    if (GREETING.test(line.trim().toLowerCase())) continue;
    lines[number] = `# ${line.trim()}`;
    return;
  }
}
