/**
 * Undo for one text box. A browser forgets its own when a script changes the text, as an agent's
 * edit or a merge does. This one takes back what the person typed, and leaves what others wrote.
 */

import { sharedEnds } from "../core/lines.ts";
import { carried } from "./caret.ts";

const MAX_STEPS = 200;
const MAX_CHARS = 20_000_000;

interface Step {
  before: string;
  after: string;
  /** The `inputType` that made it. */
  kind?: string;
}

export class UndoHistory {
  #steps = { undo: [] as Step[], redo: [] as Step[] };

  /** Letters that are typed or deleted in a row are one step, up to the next space. */
  typed(before: string, after: string, { inputType: kind, data }: InputEvent): void {
    const steps = this.#steps.undo;
    const last = steps.at(-1);
    const byLetter = /^(insert(Composition)?Text|deleteContent\w+)$/.test(kind) && data !== " ";
    if (byLetter && last?.kind === kind && last.after === before && adjoins(last, after)) {
      last.after = after;
    } else steps.push({ before, after, kind });
    const room = Math.max(1, Math.min(MAX_STEPS, Math.floor(MAX_CHARS / (after.length + 1))));
    this.#steps = { undo: steps.slice(-room), redo: [] };
  }

  /** The text and its caret after one step back or forward from `now`, if there is one. */
  step(way: "undo" | "redo", now: string): { text: string; caret: number } | undefined {
    const step = this.#steps[way].pop();
    if (!step) return;
    const { before, after } = step;
    const [head, tail] = sharedEnds(before, after);
    const [taken, put] = [before, after].map((text) => text.slice(head, text.length - tail));
    const [start, end] = [head, after.length - tail].map((at) => carried(after, now, at));
    const at = [start, end - put.length].find((at) => at >= 0 && now.startsWith(put, at));
    // Where someone wrote over the person's words, those come back first.
    if (at === undefined) this.#steps[way].push(step);
    const [from, to, words] = at === undefined
      ? [start, Math.max(start, end), put]
      : [at, at + put.length, taken];
    const text = now.slice(0, from) + words + now.slice(to);
    this.#steps[way === "undo" ? "redo" : "undo"].push({ before: now, after: text });
    return { text, caret: from + words.length };
  }
}

/** Whether the next change is where the last one was, so that no untouched text lies between. */
function adjoins({ before, after }: Step, next: string): boolean {
  const [head, tail] = sharedEnds(before, after);
  const [nextHead, nextTail] = sharedEnds(after, next);
  return nextHead <= after.length - tail && after.length - nextTail >= head;
}
