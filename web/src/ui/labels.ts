/** What the page calls things. */

import { asText } from "../core/state.ts";
import { capitalized } from "../core/text.ts";

const WORDS = new Map([
  ["todo", "To do"],
  ["url", "URL"],
  ["conclusion", "Its last message (its own claim)"],
  ["sha256", "SHA-256"],
]);

const ORIGINS = new Map([
  ["human", "by hand"],
  ["cli", "through the CLI or API"],
  ["mcp", "through MCP"],
  ["webmcp", "through WebMCP"],
  ["hosted", "through the relay's /mcp"],
]);

export const BASES = new Map([
  ["agent", "Agent's claim"],
  ["user", "The user said so"],
  ["observed", "Observed"],
]);

/** A field's name or one of its fixed values, as words. */
export function spoken(value: unknown): string {
  const text = asText(value);
  return WORDS.get(text) ??
    capitalized(text.replace(/_|(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase());
}

export const spokenOrigin = (origin: string) => ORIGINS.get(origin) ?? origin;

export function spokenSize(bytes: number): string {
  const step = bytes >= 1e6 ? 2 : bytes >= 1e3 ? 1 : 0;
  return `${Number((bytes / 1000 ** step).toFixed(1))} ${["bytes", "kB", "MB"][step]}`;
}
