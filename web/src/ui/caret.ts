/** Where a caret belongs after somebody else has changed the text around it. */

import { diffWordsWithSpace } from "diff";
import { sharedEnds } from "../core/lines.ts";

export function carried(before: string, after: string, offset: number): number {
  const [head, tail] = sharedEnds(before, after);
  if (offset <= head) return offset;
  if (offset >= before.length - tail) return offset + after.length - before.length;

  // There are changes on both sides of the caret.
  const middle = (text: string) => text.slice(head, text.length - tail);
  let [old, moved] = [head, head];
  for (const part of diffWordsWithSpace(middle(before), middle(after), { timeout: 100 }) ?? []) {
    const { length } = part.value;
    if (!part.added && old + length >= offset) return moved + (part.removed ? 0 : offset - old);
    if (!part.added) old += length;
    if (!part.removed) moved += length;
  }
  return Math.min(offset, after.length - tail);
}
