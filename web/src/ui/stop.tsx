/** Where the latest captured session stopped. */

import { agentsOf, hopLabel, hopOf } from "../core/hops.ts";
import { asText } from "../core/state.ts";
import { capitalized, type Json } from "../core/text.ts";
import { Folded } from "./items.tsx";
import { spoken } from "./labels.ts";
import { AsTyped, visible } from "./typed.tsx";

// What waits for someone comes before what only explains.
const FACTS = new Map([
  ["question", "The agent asks"],
  ["git", "Unfinished in git"],
  ["request", "Working on"],
  ["check", "Latest check or error"],
  ["output", "Its output"],
  ["done", "Done since the request"],
  ["answering", "Before the request, the agent claimed"],
]);
const STATUSES = new Map([["waiting", "Waiting for the user"], ["answered", "Turn ended"]]);
const SHOWN_ELSEWHERE = ["hop", "status", "reason"];
const FOLDED_CHARS = 500;

/** `asOf` is the version that it dates from, if that is an earlier one. */
export function Stop({ state, asOf }: { state: Json; asOf?: number }) {
  const fact = (key: string) => asText(state.stop[key] ?? "");
  const [hop, status] = [hopOf({ id: fact("hop") }), fact("status")];
  const source = [hop && hopLabel(hop, agentsOf(state)), asOf && `as of version ${asOf}`];
  const keys = [...new Set([...FACTS.keys(), ...Object.keys(state.stop)])]
    .filter((key) => fact(key) && !SHOWN_ELSEWHERE.includes(key));
  const shown = (key: string) =>
    key === "output"
      ? <pre class="verbatim">{visible(fact(key))}</pre>
      : <AsTyped text={fact(key)} />;
  return (
    <section class="stop stack tight" aria-label="Where it stopped">
      <h2>
        Where it stopped
        <small>{capitalized(source.filter(Boolean).join(", "))}</small>
      </h2>
      <div class="row">
        {status && (
          <span class="tag" data-value={status}>{STATUSES.get(status) ?? spoken(status)}</span>
        )}
        <AsTyped text={fact("reason")} />
      </div>
      <dl class="facts">
        {keys.flatMap((key) => [
          <dt key={`name ${key}`}>{FACTS.get(key) ?? spoken(key)}</dt>,
          <dd key={key}>
            <Folded long={fact(key).length > FOLDED_CHARS}>{shown(key)}</Folded>
          </dd>,
        ])}
      </dl>
    </section>
  );
}
