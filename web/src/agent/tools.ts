/** The page's tools, as a host sees them. What runs them loads on demand. */

import { asRefusal } from "../core/refusal.ts";
import { PAGE_TOOLS } from "../core/spec.ts";
import type { Json } from "../core/text.ts";
import { fetched } from "../ui/controls.tsx";
import { loadForOffline, loadTools } from "../ui/features.tsx";
import type { Tool } from "./host.ts";

// A host lets calls overlap. One at a time, each sees what the one before it did.
let turn: Promise<Json> = Promise.resolve({});

export const TOOLS: Tool[] = PAGE_TOOLS.map((descriptor) => ({
  ...descriptor,
  name: descriptor.name,
  execute: (input) => turn = turn.then(() => call(descriptor, input ?? {})),
}));

/** A host hides what is thrown, so a refusal is a result too. */
function call(descriptor: Json, input: unknown): Promise<Json> {
  loadForOffline();
  return fetched(loadTools()).then(
    (tools) => tools.call(descriptor, input),
    (error) => asRefusal(error).asResult(),
  );
}
