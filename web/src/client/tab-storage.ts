/** What a person is in the middle of. It outlives a reload and a change of screen, but not the tab. */

import { type Signal, signal } from "@preact/signals";
import { isEmpty } from "../core/text.ts";
import { NAME } from "./storage.ts";

const signals = new Map<string, Signal<unknown>>();
const unstored = new Set<string>();

addEventListener("beforeunload", (event) => {
  if (unstored.size) event.preventDefault();
});

/** The same signal for the same name. An empty value is erased. */
export function keptInTab<T>(name: string, empty: T): Signal<T> {
  const key = `${NAME} ${name}`;
  if (!signals.has(key)) {
    const kept = signal(read(key) ?? empty);
    kept.subscribe((value) => write(key, value));
    signals.set(key, kept);
  }
  return signals.get(key) as Signal<T>;
}

function read(key: string): unknown {
  try {
    return JSON.parse(sessionStorage.getItem(key) ?? "null");
  } catch {
    return null;
  }
}

function write(key: string, value: unknown): void {
  unstored.delete(key);
  try {
    // First, so that an older text does not come back if this one does not fit.
    sessionStorage.removeItem(key);
    if (!isEmpty(value)) sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    if (!isEmpty(value)) unstored.add(key);
  }
}
