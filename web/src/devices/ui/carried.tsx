/** A handoff that lives on my machines. A browser can read it, and no more. */

import "../../ui/loaded.ts";
import { Byline } from "../../ui/byline.tsx";
import { Notice, Problem, useLoaded } from "../../ui/controls.tsx";
import { Objective, Sections } from "../../ui/sections.tsx";
import { type Elsewhere, elsewhere } from "../elsewhere.ts";
import { readCarried } from "../parcels.ts";
import { Advice, inWords } from "./parts.tsx";

export function Carried({ reference }: { reference: string }) {
  if (!elsewhere.value) return null;
  const item = elsewhere.value.find((each) => each.reference === reference && each.carried);
  if (item) return <Opened item={item} />;
  return (
    <div class="stack narrow" role="alert">
      <h1>None of your devices lists this handoff</h1>
      <p class="lead">It has expired or was revoked, or the device that has it was removed.</p>
    </div>
  );
}

function Opened({ item }: { item: Elsewhere }) {
  const { value, refusal } = useLoaded(() => readCarried(item), [
    item.parcels[0]?.secret,
    item.hash,
  ]);
  if (refusal) return <Problem refusal={refusal} />;
  if (!value) return <p class="muted" role="status">Decrypting…</p>;
  const { entry, state, attachment } = value;
  const advice = "This is the last version that was synced. To continue it, or to read its " +
    `conversation, use the command there: \`onward resume ${item.reference}\``;
  return (
    <div class="stack">
      <header class="stack tight">
        <Objective state={state} />
        <div class="row meta">
          <span>
            Version {entry.seq} by <Byline entry={entry} />
          </span>
        </div>
      </header>
      <Notice title={`This handoff is kept on ${inWords(item.on)}, so it is read-only here`}>
        <p>
          <Advice text={advice} />
        </p>
      </Notice>
      <Sections state={state} attachment={attachment} />
    </div>
  );
}
