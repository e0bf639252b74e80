/** The schemas and tables that `scripts/generate` writes from the Python definitions. */

import page from "spec/page.json" with { type: "json" };
import type { Json } from "./text.ts";

/** `noun` names it in operations; `primary` is the item field that an operation's `value` holds. */
export interface Section {
  name: string;
  title: string;
  shape: "text" | "list" | "record";
  noun: string;
  primary: string;
  defaults: Json;
}

/** In reading order. It has no prototype, so that any text is safe to look up. */
export const SECTIONS: Record<string, Section> = Object.assign(
  Object.create(null),
  Object.fromEntries(page.sections.map((section) => [section.name, section])),
);

export const OPERATIONS: Record<string, { verb: string; section: string }> = page.operations;
export const STATE_SCHEMA: Json = page.state;
export const PAGE_TOOLS: Json[] = page.tools;
export const PAGE_CHARS: number = page.pageChars;

const { description: _, ...operations } = PAGE_TOOLS
  .find(({ name }) => name === "update_working_draft")!.inputSchema.properties.operations;
export const OPERATIONS_SCHEMA: Json = operations;
