/** What a tab keeps over a reload: forms that are half filled in, and the place on a board. */

import { NAME } from "../../client/storage.ts";

// For a browser that refuses session storage.
const memory = new Map<string, unknown>();

export function recall<T>(key: string): T | undefined {
  if (memory.has(key)) return memory.get(key) as T;
  try {
    return JSON.parse(sessionStorage.getItem(`${NAME} ${key}`) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** Undefined erases it. */
export function keep(key: string, value: unknown): void {
  memory.set(key, value);
  try {
    if (value === undefined) sessionStorage.removeItem(`${NAME} ${key}`);
    else sessionStorage.setItem(`${NAME} ${key}`, JSON.stringify(value));
  } catch {
    // It lasts until the next reload.
  }
}
