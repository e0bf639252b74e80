/** Runs a call of one of the page's tools. Loaded on demand. */

import "../ui/loaded.ts";
import { pageList } from "../core/paging.ts";
import { asRefusal } from "../core/refusal.ts";
import { checked } from "../core/schema.ts";
import { PAGE_CHARS } from "../core/spec.ts";
import { isObject, type Json } from "../core/text.ts";
import { fetched } from "../ui/controls.tsx";
import { unsupported } from "../ui/opening.ts";
import { getDraft, stageDraft, updateDraft } from "./drafting.ts";
import {
  getReceipt,
  handbackSettings,
  stageContribution,
  stageHandoff,
  staging,
} from "./writing.ts";

// On demand: these need the relay anyway, while the draft must work without it.
const reading = () => fetched(import("./reading.ts"));

// A tool whose name starts with `stage_` returns the gate's receipt, which `staging` takes from there.
const RUNS: Record<string, (given: Json) => Promise<Json>> = {
  stage_handoff: stageHandoff,
  get_handoff_receipt: getReceipt,
  read_handoff: async (given) => (await reading()).readHandoff(given),
  stage_contribution: stageContribution,
  get_handoff_history: async (given) => (await reading()).getHistory(given),
  handback_settings: handbackSettings,
  get_working_draft: getDraft,
  update_working_draft: updateDraft,
  stage_working_draft: stageDraft,
};

/** A host checks nothing and hides what is thrown, so a refusal is a result too. */
export async function call({ name, inputSchema }: Json, input: unknown): Promise<Json> {
  try {
    const refusal = unsupported();
    if (refusal) throw refusal;
    // Handback's spelling of never; any other null means that the argument is absent.
    if (isObject(input) && input.retentionDays === null) input = { ...input, retentionDays: 0 };
    const run = () => RUNS[name](checked(input, inputSchema, `the arguments of ${name}`));
    return await (name.startsWith("stage_") ? staging(run) : run());
  } catch (error) {
    return fitted(asRefusal(error).asResult());
  }
}

/** A refusal with its lists cut to what a host will show. */
function fitted(result: Json): Json {
  const lists = Object.keys(result).filter((key) => Array.isArray(result[key]));
  for (const key of lists) {
    const rows = result[key];
    result[key] = pageList(rows, PAGE_CHARS / lists.length);
    if (result[key].length < rows.length) {
      result[`${key}NotShown`] = rows.length - result[key].length;
    }
  }
  return result;
}
