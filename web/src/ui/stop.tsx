/** Where the latest captured session stopped. */

import { agentsOf, hopLabel, hopOf } from "../core/hops.ts";
import { capitalized } from "../core/render.ts";
import { asText } from "../core/state.ts";
import type { Json } from "../core/text.ts";
import { AsTyped, Folded, Output } from "./items.tsx";
import { spoken } from "./labels.ts";
import { Prose } from "./markdown.tsx";

// What waits for someone comes before what only explains.
const FACTS = new Map([
  ["question", "The agent asks"],
  ["git", "Unfinished in git"],
  ["request", "Working on"],
  ["answering", "Before that, the agent claimed"],
  ["done", "Done since"],
  ["check", "Latest check or error"],
]);
const STATUSES = new Map([["waiting", "Waiting for the user"], ["answered", "Turn ended"]]);
const SHOWN_ELSEWHERE = ["hop", "status", "reason", "output"];
const FOLDED_CHARS = 500;

export function Stop({ state }: { state: Json }) {
  const fact = (key: string) => asText(state.stop[key] ?? "");
  const [hop, status] = [hopOf({ id: fact("hop") }), fact("status")];
  const keys = [...new Set([...FACTS.keys(), ...Object.keys(state.stop)])]
    .filter((key) => fact(key) && !SHOWN_ELSEWHERE.includes(key));
  const shown = (key: string) =>
    key === "question" || key === "answering"
      ? <Prose text={fact(key)} />
      : key === "request"
      ? <AsTyped text={fact(key)} />
      : <WithCode text={fact(key)} />;
  return (
    <section class="stop stack tight" aria-label="Where it stopped">
      <h2>
        Where it stopped
        {hop > 0 && <small>{capitalized(hopLabel(hop, agentsOf(state)))}</small>}
      </h2>
      <div class="row">
        {status && (
          <span class="tag" data-value={status}>{STATUSES.get(status) ?? spoken(status)}</span>
        )}
        <WithCode text={fact("reason")} />
      </div>
      <dl class="facts">
        {keys.flatMap((key) => [
          <dt key={`name ${key}`}>{FACTS.get(key) ?? spoken(key)}</dt>,
          <dd key={key}>
            <Folded long={fact(key).length > FOLDED_CHARS}>{shown(key)}</Folded>
          </dd>,
        ])}
      </dl>
      {fact("output") && <Output text={fact("output")} open />}
    </section>
  );
}

/** Capture puts commands in backticks. Nothing else in its texts is markup: they hold paths. */
function WithCode({ text }: { text: string }) {
  const runs = text.split(/`([^`\n]+)`/);
  return (
    <p class="verbatim" dir="auto">
      {runs.map((run, at) => at % 2 ? <code key={at}>{run}</code> : run)}
    </p>
  );
}
