/** What a board keeps over a reload, for code that should not render anew when it changes. */

import { keptInTab } from "../../client/tab-storage.ts";

export const recall = <T>(key: string) => keptInTab<T | undefined>(key, undefined).peek();

/** Undefined erases it. */
export function keep(key: string, value: unknown): void {
  keptInTab<unknown>(key, undefined).value = value;
}
