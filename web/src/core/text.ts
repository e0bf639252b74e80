/** Other people's text. Lengths and offsets count code points, as in Python. */

import { MAX_DEPTH } from "spec/constants/page.ts";
import { Refusal } from "./refusal.ts";

// deno-lint-ignore no-explicit-any
export type Json = Record<string, any>;

export function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function decodeJson(data: Uint8Array | string): unknown {
  let value;
  try {
    const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
    value = JSON.parse(typeof data === "string" ? data : decoder.decode(data));
  } catch (error) {
    throw notJson((error as Error).message);
  }
  checkDepth(value);
  // Python cannot read these, and both clients must agree on what is sound.
  if (!isWellFormed(value)) throw notJson("it holds a lone surrogate");
  return value;
}

/** Refuses what parsers read differently: a field that is given twice, or a huge number. */
export function decodeStrictly(data: Uint8Array): unknown {
  const value = decodeJson(data);
  const bare = new TextDecoder().decode(data).replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, "");
  if (bare.split(":").length - 1 !== countFields(value) || /\d{20}|e[+-]?\d{3}/i.test(bare)) {
    throw notJson("it repeats a field or holds a huge number");
  }
  return value;
}

function countFields(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  const inner = Object.values(value);
  return inner.reduce((sum, each) => sum + countFields(each), isObject(value) ? inner.length : 0);
}

const notJson = (why: string) =>
  new Refusal("invalid_input", `This is not valid JSON (${why}). Mend it.`);

function isWellFormed(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed();
  return Object.entries(value ?? {}).every((pair) => pair.every(isWellFormed));
}

export function checkDepth(value: unknown, depth = 0): void {
  if (typeof value !== "object" || value === null) return;
  if (depth >= MAX_DEPTH) {
    throw new Refusal("too_large", `This nests more than ${MAX_DEPTH} levels deep. Flatten it.`);
  }
  for (const inner of Object.values(value)) checkDepth(inner, depth + 1);
}

/** The fields of `object` that `keep` accepts. */
export function only(object: Json, keep: (key: string, value: unknown) => unknown): Json {
  return Object.fromEntries(Object.entries(object).filter(([key, value]) => keep(key, value)));
}

/** `value` with every Space Key in its texts removed. Markdown may have escaped an underscore. */
export function withoutSpaceKeys<T>(value: T): T {
  if (typeof value === "string") {
    return value.replace(/onward\\?_sk\\?_[\w-]{16,}/gi, "[removed Space Key]") as T;
  }
  if (Array.isArray(value)) return value.map(withoutSpaceKeys) as T;
  if (!isObject(value) || value instanceof Uint8Array) return value;
  return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, withoutSpaceKeys(v)])) as T;
}

export const isEmpty = (value: unknown) =>
  typeof value === "object" ? !Object.keys(value ?? {}).length : !value;

export const unique = <T>(values: Iterable<T>): T[] => [...new Set(values)];

export function same(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false;
  const keys = Object.keys(a);
  return Array.isArray(a) === Array.isArray(b) && keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && same((a as Json)[key], (b as Json)[key]));
}

export function lengthOf(text: string): number {
  return text.length - (text.match(/[\ud800-\udbff][\udc00-\udfff]/g)?.length ?? 0);
}

export function sliceOf(text: string, start: number, count: number): string {
  const skip = (at: number, points: number) => {
    for (; points > 0 && at < text.length; points--) at += text.codePointAt(at)! > 0xffff ? 2 : 1;
    return at;
  };
  const from = skip(0, start);
  return text.slice(from, skip(from, count));
}

/** The start of `text`, on one line. */
export function excerpt(text: string, limit = 80): string {
  const start = sliceOf(text, 0, limit * 4);
  const line = start.trim().split(/\s+/).join(" ");
  return lengthOf(line) <= limit && start === text ? line : sliceOf(line, 0, limit - 1) + "…";
}

export function isoTime(milliseconds: number): string {
  return new Date(milliseconds).toISOString().slice(0, 19) + "Z";
}

export const grouped = (count: number) => count.toLocaleString("en-US");

export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
